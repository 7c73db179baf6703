"""The keywords of a draw or a dispatch, checked against what the shaders declare."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.data.arrays import dtype_of
from isoshade.api.planning.elements import Elements, elements_of
from isoshade.api.planning.packing import DECLINED, checked_words, pack, quick_packers
from isoshade.api.texture import Texture
from isoshade.backend import DEPTH, Bindings, Handle, Sampler
from isoshade.compiler import Implicit, Linked, ResourceVariant, Source, element_of
from isoshade.errors import Error, nearest, shown
from isoshade.lang.reflection import python_value
from isoshade.runtime.queue import Queue

_GEOMETRY = ("vertices", "indices", "instances", "first", "indirect")


class Bound(NamedTuple):
    """The buffers, textures and images of one call. Nothing is uploaded until `bindings`."""

    buffers: dict[str, Elements]
    textures: dict[str, Texture]
    samplers: tuple[Sampler, ...]
    images: dict[str, Texture]
    bottom_up: frozenset[str]

    @property
    def variant(self) -> ResourceVariant:
        sources = tuple([elements.sources[0] for elements in self.buffers.values()])
        formats = tuple([image.format for image in self.images.values()])
        return ResourceVariant(sources, formats, self.bottom_up)

    @property
    def facts(self) -> dict[tuple[str, Implicit], object]:
        lengths = {(name, Implicit.LENGTH): elements.length for name, elements in self.buffers.items()}
        return {
            **lengths,
            **{(name, Implicit.TOP_LEVEL): texture.levels - 1 for name, texture in self.textures.items()},
        }


class Inputs:
    def __init__(self, queue: Queue, linked: Linked) -> None:
        _check_abilities(queue, linked)
        self.linked = linked
        self._queue = queue
        self._fields = [field for field in linked.uniforms if not field.implicit]
        self._facts = [(field, quick_packers(field)[0]) for field in linked.uniforms if field.implicit]
        self._defaults = {
            name: _default(variable.type, variable.value)
            for name, variable in linked.inputs.items()
            if variable.value is not None
        }
        self._unused = {name for module in linked.modules for name in module.unused} - linked.inputs.keys()
        self._members = {full: full.split(".")[1] for module in linked.modules for full in module.members}
        # GLSL's `light.maps[0]` can also be passed within `light.maps`, or within `light`.
        self._wholes = {
            name[:at]
            for name in (*linked.inputs, *self._unused, *self._members)
            for at, letter in enumerate(name)
            if letter in ".["
        } - {*linked.inputs, *self._members.values()}
        self.packers = tuple((field.name, *quick_packers(field)) for field in self._fields)
        # The inputs that a plan depends on: all but the values in the uniform block.
        self.planned = tuple(
            name for name in linked.inputs if all(name != field.name for field in self._fields)
        )

    def complete(self, given: dict[str, Any]) -> dict[str, Any]:
        """Adds the defaults, and refuses a name that is unknown or missing."""
        declared = self.linked.inputs
        inputs = self._defaults | given
        if inputs.keys() == declared.keys():
            return inputs
        inputs = dict(given)
        for name in inputs.keys() & self._wholes:
            inputs.update(_parts_of(name, inputs.pop(name), self._wholes))
        self._settle_members(inputs)
        inputs = self._defaults | inputs
        for name in inputs.keys() & self._unused:
            del inputs[name]
        if inputs.keys() == declared.keys():
            return inputs
        shaders = " and ".join(f"`{module.name}`" for module in self.linked.modules if module.name)
        for name in inputs:
            if name not in declared and name in _GEOMETRY and self.linked.modules[0].stage == "vertex":
                raise Error(
                    f"every keyword is a shader input; write `draw(pipeline, iso.Geometry({name}=...))`"
                )
            if name not in declared:
                known = [*declared, *sorted(self._unused)]
                raise Error(f"`{name}` is not an input of {shaders}; {nearest(name, known)}")
        missing = ", ".join(f"`{name}` ({declared[name].type})" for name in declared if name not in inputs)
        raise Error(f"a value is missing for {missing}, among the inputs of {shaders}")

    def _settle_members(self, inputs: dict[str, Any]) -> None:
        """A block's member is `instance.name` or `name`. The latter serves every block that has one."""
        known = self.linked.inputs.keys() | self._unused
        for full, name in self._members.items():
            if full in known:
                if name in inputs:
                    inputs.setdefault(full, inputs[name])
            elif full in inputs:
                if name in inputs:
                    raise Error(f"`{full}` and `{name}` are one input, so pass only one of them")
                inputs[name] = inputs.pop(full)
        for name in set(self._members.values()) - known:
            inputs.pop(name, None)

    def record(self, inputs: Mapping[str, Any]) -> bytes:
        """The user's part of the uniform block."""
        record = b""
        for field, (name, packer, _) in zip(self._fields, self.packers, strict=True):
            try:
                record += packer(inputs[name])
            except DECLINED:
                record += pack(field, inputs[name])
        return record

    def facts(self, known: Mapping[tuple[str, Any], object]) -> bytes:
        """The rest of the block."""
        return b"".join([packer(known[field.name, field.implicit]) for field, packer in self._facts])

    def bind(self, inputs: Mapping[str, Any], drawn_to: tuple[Handle, ...] = ()) -> Bound:
        linked = self.linked
        buffers = {v.name: self._buffer(v, inputs[v.name]) for v in linked.buffers}
        textures = {v.name: self._image(v, inputs[v.name]) for v in linked.textures}
        images = {v.name: self._image(v, inputs[v.name]) for v in linked.images}
        for name, texture in (*textures.items(), *images.items()):
            handle = texture._owner.handle
            if any(handle is other for other in drawn_to):
                raise Error(f"`{name}` is an image of the target being drawn to; draw to another target")
            if name in textures and any(handle is image._owner.handle for image in images.values()):
                raise Error(f"`{name}` is also passed as a storage image; one call cannot use it both ways")
        samplers = tuple([self._sampler(v, textures[v.name]) for v in linked.textures])
        turned = (textures | images).items() if linked.gl_clip_space else ()
        return Bound(buffers, textures, samplers, images, frozenset([n for n, each in turned if each._drawn]))

    def bindings(self, bound: Bound) -> Bindings:
        for variable, elements in zip(self.linked.buffers, bound.buffers.values(), strict=True):
            if variable.name in self.linked.written and isinstance(elements.holder, Buffer):
                elements.holder._lend_to_shader(dtype_of(element_of(variable)).base)
        return Bindings(
            tuple([elements.range(self._queue) for elements in bound.buffers.values()]),
            tuple(
                zip(
                    [texture._owner.handle for texture in bound.textures.values()],
                    bound.samplers,
                    strict=True,
                )
            ),
            tuple([image._owner.handle for image in bound.images.values()]),
        )

    def _buffer(self, variable: ir.Variable, value: object) -> Elements:
        what = f"`{variable.name}`"
        if variable.space is ir.Space.UNIFORM:
            data = np.frombuffer(checked_words(variable.type, value, f"the uniform {what}"), np.uint8)
            elements = Elements(data, 1, 0, len(data), (Source.DECLARED,))
        else:
            elements = elements_of(self._queue, value, element_of(variable), what, attribute=False)
        if variable.name in self.linked.written:
            if not isinstance(value, Buffer):
                raise Error(
                    f"the shader stores to {what}, so it must be a buffer: pass `device.buffer(array)`"
                )
            if elements.sources != (Source.DECLARED,):
                raise Error(
                    f"the shader stores floats to {what}, but it holds {value.dtype}; make it of floats"
                )
        self._queue.abilities.within(
            "storage_bytes", elements.length * elements.stride, f"the size of {what} in bytes"
        )
        return elements

    def _image(self, variable: ir.Variable, value: Any) -> Texture:
        what, wanted = f"`{variable.name}`", variable.type
        assert isinstance(wanted, ir.Texture | ir.Image)
        compares = isinstance(wanted, ir.Texture) and wanted.compare
        if not hasattr(value, "_as_texture") and not isinstance(value, Texture):
            raise Error(
                f"{what} must be a texture or a target, not {shown(value)}; `device.texture` makes one"
            )
        value._check(self._queue, what)
        texture: Texture = value if isinstance(value, Texture) else value._as_texture(compares)
        texture._check_contents(self._queue, what)
        if variable.name in self.linked.written:
            texture._check_changeable(what)
            self._queue.losses.note_use(texture._owner.handle, texture._owner.handle)
        spec = texture._spec
        if (
            spec.kind != wanted.kind
            or spec.format.scalar is not wanted.scalar
            or (compares and spec.format is not DEPTH)
        ):
            raise Error(
                f"{what} is {texture!r}, but the shader declares a {wanted}; "
                "`device.texture` takes `kind` and `format`"
            )
        self._queue.abilities.require_format(
            spec.format, "store" if isinstance(wanted, ir.Image) else "sample"
        )
        return texture

    def _sampler(self, variable: ir.Variable, texture: Texture) -> Sampler:
        assert isinstance(variable.type, ir.Texture)
        filter, wrap, _ = texture._sampler
        depths = texture._spec.format is DEPTH and not variable.type.compare  # not every driver filters them
        if depths or variable.type.scalar is not ir.FLOAT:
            filter = "nearest"
        elif filter == "linear" and not variable.type.compare:
            self._queue.abilities.require_format(texture._spec.format, "filter")
        return Sampler(filter, wrap, variable.type.compare)


def _default(type: ir.Type, value: Any) -> object:
    """In a form that a caller could pass. A struct from GLSL has no Python class, so each is a dict."""
    if isinstance(type, ir.Struct):
        return {name: _default(field, part) for (name, field), part in zip(type.fields, value, strict=True)}
    if isinstance(type, ir.Array):
        return [_default(type.element, part) for part in value]
    return python_value(type, value)


def _parts_of(name: str, value: object, wholes: set[str]) -> dict[str, Any]:
    if name not in wholes:
        return {name: value}
    if isinstance(value, Mapping):
        parts = {f"{name}.{key}": part for key, part in value.items()}
    elif isinstance(value, list | tuple):
        parts = {f"{name}[{number}]": part for number, part in enumerate(value)}
    else:
        raise Error(f"`{name}` is made of several inputs, so pass a dict or a list, not {shown(value)}")
    return {
        key: leaf for inner, part in parts.items() for key, leaf in _parts_of(inner, part, wholes).items()
    }


def _check_abilities(queue: Queue, linked: Linked) -> None:
    abilities = queue.abilities
    for variable in linked.buffers:
        large = variable.space is ir.Space.UNIFORM
        abilities.require("storage", f"{'the large uniform' if large else 'the buffer'} `{variable.name}`")
    for variable in linked.textures:
        abilities.require("textures", f"the texture `{variable.name}`")
    for variable in linked.images:
        abilities.require("images", f"the storage image `{variable.name}`")
    if "vertex" in linked.storing:
        abilities.require("vertex_stores", "a store in a vertex shader")
    if "fragment" in linked.storing:
        abilities.require("fragment_stores", "a store in a fragment shader")
    abilities.within("uniform_bytes", linked.uniform_size, "the uniforms' size in bytes")
    abilities.within("buffers", len(linked.buffers), "the number of buffers")
    abilities.within("textures", len(linked.textures), "the number of textures")
    abilities.within("images", len(linked.images), "the number of storage images")
