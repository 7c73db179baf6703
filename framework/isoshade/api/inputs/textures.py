"""The inputs that take a texture or a target: sampled textures, and storage images."""

from dataclasses import dataclass
from typing import Any, NoReturn

from isoshade import ir
from isoshade.api.core.images import Subresource
from isoshade.api.core.targets import TargetCore
from isoshade.api.core.textures import TextureCore
from isoshade.api.inputs.bound import Bound
from isoshade.api.resource import Resource
from isoshade.backend import DEPTH, Sampler
from isoshade.compiler import Linked
from isoshade.errors import Error, shown
from isoshade.runtime.queue import Queue


@dataclass(slots=True, eq=False)
class ImageLayout:
    """How a shader sees every texture of one form."""

    sampler: Sampler
    format: str
    is_framebuffer: bool
    anisotropy: int


class ImageSlot:
    """Each kind, format and sampler is checked against the shader's declaration once."""

    def __init__(self, queue: Queue, variable: ir.Variable, linked: Linked) -> None:
        assert isinstance(variable.type, ir.Texture | ir.Image)
        self.name = variable.name
        self.what = f"`{variable.name}`"
        self.written = variable.name in linked.written
        self._has_atomics = variable.name in linked.updated_images
        self._queue = queue
        self._type = variable.type
        self._by_picture = variable.name in linked.each  # if so, each picture of a batch sees one layer
        self._is_sampled = isinstance(variable.type, ir.Texture)
        self._compares = isinstance(variable.type, ir.Texture) and variable.type.compare
        self._layouts: dict[object, ImageLayout] = {}

    def as_array(self, value: object) -> NoReturn:
        raise Error(
            f"{self.what} must be a texture or a target, not {shown(value)}; `device.texture` makes one"
        )

    def texture_of(self, value: Any) -> TextureCore:
        given = texture = value.core if isinstance(value, Resource) else None
        if isinstance(given, TargetCore):
            given.check_argument(self._queue, self.what)
            texture = given.as_texture(self._compares)
        if not isinstance(texture, TextureCore):
            self.as_array(value)
        texture.check_argument(self._queue, self.what)
        return texture

    def bind(self, value: Any, bound: Bound, drawn_to: TargetCore | None) -> None:
        """Checks a value, and adds it to `bound`."""
        texture = self.texture_of(value)
        if self.written:
            texture.check_changeable(self.what)
        layout = self.layout_of(texture)
        image, part = texture.image, texture.part
        if drawn_to is not None and image in drawn_to.images:
            # One level may be read while another is drawn, as it is read through a copy.
            if part is None and isinstance(value.core, TargetCore) and not value.core.batch:
                part = Subresource()  # a target over level 0 is sampled without its mipmaps
            if part is None or part == drawn_to.part or image is not drawn_to.images[0] or drawn_to.batch:
                raise Error(f"{self.what} is an image of the target being drawn to; draw to another target")
        handle = image.handle
        if part is not None:
            handle = image.copy_of(part).handle
            bound.copies += ((image, part, self.written),)
            bound.handles.append(image.handle)
        elif len(image.owners) > 1 and not self._by_picture:
            what = f"without `iso.each`, the number of layers in {self.what}"
            self._queue.abilities.within("image_layers", image.spec.layers, what)
        if self.written:
            bound.changes += (image.note_change,)
        bound.layouts += (layout,)
        bound.handles.append(handle)
        if self._is_sampled:
            bound.textures += ((handle, layout.sampler),)
            bound.top_levels += (0 if part else image.spec.levels - 1,)
        else:
            bound.images += (handle,)

    def layout_of(self, texture: TextureCore) -> ImageLayout:
        return self._layouts.get(texture.form) or self._add_layout(texture)

    def _add_layout(self, texture: TextureCore) -> ImageLayout:
        wanted, spec, abilities = self._type, texture.spec, self._queue.abilities
        is_depth = spec.format is DEPTH
        if (
            spec.kind != ("array" if self._by_picture else wanted.kind)
            or spec.format.scalar is not wanted.scalar
            or (self._compares and not is_depth)
        ):
            is_stack = spec.kind == "array" and wanted.kind == "2d" and not self._by_picture
            hint = "; in a batch, `iso.each` gives each picture its own layer" if is_stack else ""
            raise Error(
                f"{self.what} is <Texture {spec.kind} {spec.width}x{spec.height} {spec.format.name}>, "
                f"but the shader declares a {wanted}; `device.texture` takes `kind` and `format`{hint}"
            )
        if self._has_atomics and spec.format.name not in ("r32i", "r32u"):
            raise Error(f"{self.what} has atomics, so it must be r32i or r32u, not {spec.format.name}")
        abilities.require_format(spec.format, "store" if isinstance(wanted, ir.Image) else "sample")
        if self._compares and spec.kind == "array":
            abilities.require("depth_arrays", f"comparing with the layers of {self.what}")
        sampler = texture.sampler._replace(compare=self._compares)
        if "border" in sampler.wraps and wanted.scalar is not ir.FLOAT:
            raise Error(f"{self.what} holds integers, which cannot have a border")
        if spec.kind == "cube":  # it has no edge to wrap at
            sampler = sampler._replace(wrap="clamp", other_wraps=None)
        # Not every driver can filter depths, though all can filter comparisons with them.
        if isinstance(wanted, ir.Image) or wanted.scalar is not ir.FLOAT or (is_depth and not self._compares):
            sampler = sampler._replace(filter="nearest")
        elif sampler.filter == "linear" and not self._compares:
            abilities.require_format(spec.format, "filter")
        is_stretched = spec.kind in ("2d", "array") and spec.levels > 1 and sampler.filter == "linear"
        layout = ImageLayout(
            sampler._replace(anisotropy=1),
            spec.format.name,
            texture.image.is_framebuffer,
            sampler.anisotropy if is_stretched else 1,
        )
        self._layouts[texture.form] = layout
        return layout
