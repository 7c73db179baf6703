"""What each call on an image does while it is taped. Each makes the real call, and records its steps."""

from collections.abc import Callable
from functools import partial
from typing import Any

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.calls.mipmaps import build_mipmaps
from isoshade.api.core.textures import TextureCore
from isoshade.api.data.pixels import layered
from isoshade.api.device import Device
from isoshade.api.images import Target, Texture
from isoshade.errors import Error, Unsupported
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Adjoints, Route, Slot
from isoshade.gradients.arguments import Argument, is_array_of_floats
from isoshade.gradients.draws.drawing import draw, moving_depths, use_for_images
from isoshade.gradients.draws.inputs import TEXELS
from isoshade.gradients.draws.outputs import DEPTH, layers_of
from isoshade.gradients.draws.passes import end_passes, passes_of, pending_of, settle
from isoshade.gradients.draws.samples import followed_targets, sample_targets
from isoshade.gradients.draws.texels import Layers
from isoshade.gradients.draws.writes import Source, new_source, record_mipmaps, record_write
from isoshade.gradients.tape import Tape

_WORD_FORMATS = "r32f", "rg32f", "rgba32f"


def seed_image(tape: Tape, resource: Target | Texture) -> Callable[[Adjoints, Buffer], None] | None:
    """For an output: what adds its gradient to its image's adjoint, unless it depends on no argument."""
    layers = _layers_in(resource)
    settle(tape, layers.image)
    if (slot := tape.slot(layers.image)) is None:
        return None
    if layers.image.spec.format.is_unorm:
        raise Error(
            f"{resource!r} is read as whole numbers, which have no gradient; "
            'give it a format of floats, such as `format="rgba32f"`'
        )
    return partial(_seed, slot, None if layers.is_all else layers.start)


def _seed(slot: Slot, start: int | None, adjoints: Adjoints, gradient: Buffer) -> None:
    if start is None:
        adjoints.give(slot, gradient)
    else:
        memory.add(adjoints[slot], gradient, into_start=start)


def _layers_in(resource: Target | Texture) -> Layers:
    """Those that `read` gives."""
    resource.core.check()
    if isinstance(resource, Target):
        return layers_of(resource.core, 0 if resource.core.colors else DEPTH)
    return Layers.of(resource.core.image, resource.core.part)


def _clear(tape: Tape, target: Target, color: object = 0, /, **by_name: object) -> None:
    core = target.core
    core.check()
    values = [by_name.get(name, 0 if number else color) for number, name in enumerate(core.colors)]
    cleared = [layers_of(core, number) for number, value in enumerate(values) if value is not None]
    if clears_depth := core.depth and ("depth" in core.colors or by_name.get("depth", 1) is not None):
        cleared.append(layers_of(core, DEPTH))
    for layers in cleared:
        pending_of(tape).pop(layers.image, None)
    whole = {layers.image for layers in cleared if layers.is_all}
    passes = passes_of(tape)
    lost = [each for each in passes if whole >= set(each.images)]  # these need no snapshot
    end_passes(tape, [layers.image for layers in cleared], but=lost)
    target.clear(color, **by_name)
    passes[:] = [each for each in passes if each not in lost]
    for layers in cleared:
        record_write(tape, layers, (0, 0), layers.extent[:2], None)
    if clears_depth:
        moving_depths(tape).pop(core.images[DEPTH], None)
    if target.samples > 1 and target.device.info.raster == "kernels":
        for each in sample_targets(target):
            _clear(tape, each, color, **by_name)
        if len(cleared) == len(core.images) and by_name.get("stencil", 0) is not None:
            followed_targets(tape).add(core)


def _new_texture(tape: Tape, device: Device, array: object, **options: Any) -> Texture:
    if isinstance(array, Target | Texture | Buffer) and _has_slot(tape, array):
        raise Unsupported(
            f"{array!r} depends on an argument, so it cannot make a texture; use `texture.write`"
        )
    texture = device.texture(tape.plain(array), **options)
    if tape.route(array, None):
        _record(tape, texture, array, (0, 0, 0), 0)
    return texture


def _has_slot(tape: Tape, resource: Target | Texture | Buffer) -> bool:
    return bool(tape.slot(resource.core if isinstance(resource, Buffer) else _layers_in(resource).image))


def _write(tape: Tape, texture: Texture, array: Any, *, at: Any = None, level: int = 0) -> None:
    texture.core.check()
    if isinstance(array, Target | Texture):
        settle(tape, _layers_in(array).image)
    end_passes(tape, [texture.core.image])
    if at is None and type(level) is int and level == 0 and _has_layout(texture.core, array):
        _write_argument(tape, texture, array)
        return
    texture.write(tape.plain(array), at=at, level=level)
    x, y, layer, *_ = (*map(int, (0, 0) if at is None else at), 0)
    _record(tape, texture, array, (x, y, layer), int(level))


def _has_layout(texture: TextureCore, array: Any) -> bool:
    """Whether it is an argument whose words are those of all of level 0."""
    spec = texture.spec
    if not is_array_of_floats(array) or texture.part or texture.image.is_resolved:
        return False
    shape = spec.layers, spec.height, spec.width, spec.format.channels
    return spec.format.name in _WORD_FORMATS and array.shape == (shape[1:] if spec.kind == "2d" else shape)


def _write_argument(tape: Tape, texture: Texture, argument: Argument) -> None:
    """One copy of the argument serves for the write, and for the pullback of each draw that samples it."""
    use_for_images(tape, texture)
    core, texels, route = texture.core, tape.kept(argument), Route.to(argument.slot)
    core.fill_from(texels.core.range)
    build_mipmaps(core)
    layers = Layers.of(core.image, None)
    record_write(tape, layers, (0, 0), layers.extent[:2], Source(route, 0, core.spec.format.channels))
    record_mipmaps(tape, core)
    if core.spec.levels == 1:
        tape.once(core.image, TEXELS, lambda: texels)


def _record(tape: Tape, texture: Texture, array: object, at: tuple[int, int, int], level: int) -> None:
    """For a write that has been made."""
    core: TextureCore = texture.core
    if isinstance(array, Target | Texture):
        given = _layers_in(array)
        (width, height, layers), source = given.extent, new_source(tape, given.image, given)
    elif (route := tape.route(array, None)) or tape.slot(core.image):
        shape = layered(core.queue.tensors, tape.plain(array), core.spec.format, core.spec.kind != "2d").shape
        (layers, height, width), source = shape[:3], route and Source(route, 0, shape[3])
    else:
        tape.changed(core.image)
        return
    if source:
        use_for_images(tape, texture)
        moving_depths(tape)[core.image] = None  # should it be a depth image
        _refuse_conversion(core, given.image.spec.format if isinstance(array, Target | Texture) else None)
    level, layer = core.part or (level, at[2])
    record_write(
        tape, Layers(core.image, level, range(layer, layer + layers)), at[:2], (width, height), source
    )
    if level == 0 and width and height and layers:
        record_mipmaps(tape, core)


def _refuse_conversion(texture: TextureCore, source: Any) -> None:
    """A gradient passes through rounding as if there were none, but not through a change of scale."""
    format = texture.spec.format
    if format != source and (format.srgb or format.scalar is not ir.FLOAT or (source and source.is_unorm)):
        given = source.name if source else "floats"
        raise Unsupported(
            f"a gradient cannot pass from {given} to a texture of {format.name}; use a format of floats"
        )


def _build_mipmaps(tape: Tape, texture: Texture) -> None:
    texture.core.check()
    settle(tape, texture.core.image)
    end_passes(tape, [texture.core.image])
    texture.build_mipmaps()
    record_mipmaps(tape, texture.core)


HANDLERS: dict[str, Callable[..., Any]] = {
    "View.draw": draw,
    "Target.clear": _clear,
    "Device.texture": _new_texture,
    "Texture.write": _write,
    "Texture.build_mipmaps": _build_mipmaps,
}
