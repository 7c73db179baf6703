"""Checks the arguments for a new texture or target, and makes its core."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from isoshade import ir
from isoshade.api.calls.mipmaps import build_mipmaps
from isoshade.api.checks import allocating, flag, one_of, whole
from isoshade.api.core.images import DeviceImage
from isoshade.api.core.targets import DepthOption, TargetCore, blank_target
from isoshade.api.core.textures import TextureCore, check_size
from isoshade.api.data.pixels import color_format, layered, natural_format, shown_extent, texels
from isoshade.api.resource import Resource
from isoshade.backend import DEPTH, FORMATS, ImageSpec, Sampler
from isoshade.errors import Error, shown
from isoshade.runtime.queue import Queue

MOST_PICTURES = 1 << 20  # a driver may take far more memory for a small layer than its texels need


def depth_option(queue: Queue, depth: object, stencil: object) -> DepthOption:
    stencil = flag(stencil, "`stencil`")
    if stencil:
        queue.abilities.require("stencil", "a target with a stencil")
    core = depth.core if isinstance(depth, Resource) else None
    if isinstance(core, TargetCore):
        raise Error(
            f"`depth` must be True, False or a depth texture; to share that of {depth!r}, pass its `.depth`"
        )
    if not isinstance(core, TextureCore):
        has_depth = flag(depth, "`depth`")
        return "depth and stencil" if stencil else "depth" if has_depth else None
    core.check_argument(queue, "`depth`")
    if core.spec.format is not DEPTH:
        raise Error(f"`depth` must be True, False or a depth texture, not {depth!r}")
    if stencil and not core.image.spec.stencil:
        raise Error(
            "a stencil belongs to the depth image, so make the target that owns `depth` with `stencil=True`"
        )
    return core


@allocating
def new_texture(
    queue: Queue,
    picture: object,
    kind: ir.ImageKind,
    format_name: str | None,
    sampler: Sampler,
    srgb: bool,
    mipmaps: bool,
) -> TextureCore:
    queue.abilities.require("textures", "a texture")
    is_depth = isinstance(format_name, str) and format_name == DEPTH.name
    asked = None if format_name is None else DEPTH if is_depth else color_format(format_name)
    if asked is DEPTH:
        queue.abilities.require("depth_textures", "a depth texture from an array")
        if mipmaps or kind == "3d":
            raise Error("a depth texture is 2d, an array or a cube, and has no mipmaps")
    if srgb and format_name not in (None, "rgba8_srgb"):
        raise Error(f"`srgb=True` means the format rgba8_srgb, not {format_name}")
    asked = FORMATS["rgba8_srgb"] if srgb else asked
    array = layered(
        queue.tensors, picture, asked, one_of(kind, "texture kind", get_args(ir.ImageKind)) != "2d"
    )
    format = asked or natural_format(array)
    layers, height, width, _ = array.shape
    if not array.size:
        raise Error(
            f"a texture needs at least one texel, but this is {shown_extent((width, height, layers))}"
        )
    if kind == "cube" and (layers != 6 or width != height):
        raise Error(f"a cube needs 6 square faces, not {layers} of {width}x{height}")
    if mipmaps and format.scalar is not ir.FLOAT:
        raise Error(f"mipmaps are means, so the integer format {format.name} cannot have them")
    levels = max(width, height, layers if kind == "3d" else 1).bit_length() if mipmaps else 1
    spec = ImageSpec(kind, format, width, height, layers, levels)
    queue.abilities.require_format(format, "sample")
    check_size(queue, spec)
    data = texels(array, format)
    queue.collect_garbage()
    texture = TextureCore(queue, DeviceImage(queue, spec), sampler)
    texture.write(data, 0, (0, 0, 0))
    build_mipmaps(texture, data if isinstance(data, np.ndarray) else None)
    return texture


def new_target(
    queue: Queue,
    width: int,
    height: int,
    format: Any,
    depth: DepthOption,
    samples: int,
    batch: int | None,
    mipmaps: bool,
) -> TargetCore:
    size = whole(width, "the width", 1), whole(height, "the height", 1)
    given = format if isinstance(format, Mapping) else {} if format is None else {"color": format}
    if not all(isinstance(name, str) for name in given):
        raise Error(f"the names of a target's images must be strings, not {shown(list(given))}")
    formats = {name: color_format(each) for name, each in given.items()}
    if not formats and not depth:
        raise Error("a target needs a colour format, or `depth=True`")
    if (samples := whole(samples, "`samples`", 1)) not in (1, 4):
        raise Error(f"`samples` must be 1 or 4, not {samples}")
    if mipmaps and all(each.scalar is not ir.FLOAT for each in formats.values()):
        raise Error("mipmaps are means, so they need a colour image that does not hold integers")
    batch = None if batch is None else whole(batch, "`batch`", 1, MOST_PICTURES)
    return blank_target(
        queue, size, formats, depth, isinstance(format, Mapping) or not formats, samples, batch, mipmaps
    )
