"""Turns a shader's textures into buffers of texels, which the rasteriser's own code then samples.

So a gradient reaches the texels as it does any buffer, and passes through the filter to the coordinates.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from isoshade import ir, lang
from isoshade.api.core.textures import TextureCore
from isoshade.api.inputs.textures import ImageLayout
from isoshade.backend import ALL_FORMATS, Sampler
from isoshade.compiler.texels import TexelAccess
from isoshade.gradients.draws.kernels.library import uniform
from isoshade.gradients.draws.texels import Layers, level_starts
from isoshade.gradients.kernels.words import accessor, compiled, storage
from isoshade.ir.build import component, constant, load, primitive
from isoshade.lang import ivec3, ivec4, reflection
from isoshade.raster.kernels.sampling import ImageAccess
from isoshade.raster.kernels.texels import codec_for
from isoshade.raster.linking.images import texture_reader

_MOST_LEVELS = 32
_SUFFIXES = {ir.FLOAT: "32f", ir.INT: "32i", ir.UINT: "32u"}


class TextureForm(NamedTuple):
    """All that the code must know of a texture that is bound."""

    kind: ir.ImageKind
    channels: int
    sampler: Sampler
    has_levels: bool
    anisotropy: int
    is_bottom_up: bool
    is_by_picture: bool


def form_of(
    texture: TextureCore, layout: ImageLayout, gl_clip_space: bool, is_by_picture: bool
) -> TextureForm:
    spec, is_bottom_up = texture.spec, gl_clip_space and layout.is_framebuffer
    sampling = layout.sampler, spec.levels > 1, layout.anisotropy
    return TextureForm(spec.kind, spec.format.channels, *sampling, is_bottom_up, is_by_picture)


def texture_uniforms(name: str, texture: TextureCore) -> dict[str, Any]:
    """What says where its texels lie, in the buffer of all its image's."""
    spec = texture.spec
    starts = [Layers.of(texture.image, texture.part).start] if texture.part else level_starts(spec)
    return {
        _size_of(name).name: (spec.width, spec.height, spec.layers, spec.levels),
        _starts_of(name).name: starts + [0] * (_MOST_LEVELS - len(starts)),
    }


def _size_of(name: str) -> ir.Variable:
    size: ir.Variable = uniform(f"size of {name}", ivec4)
    return size


def _starts_of(name: str) -> ir.Variable:
    return ir.Variable(f"<levels of {name}>", ir.Array(ir.INT, _MOST_LEVELS), ir.Space.UNIFORM)


def textures_as_storage(
    module: ir.Module, entry: ir.Function, forms: Mapping[str, TextureForm], picture: ir.Expression
) -> ir.Function:
    """`entry`, with a buffer of the same name for each texture of `module`."""
    checked, stored = {}, {}
    for variable in module.variables:
        if isinstance(variable.type, ir.Texture):
            form, size = forms[variable.name], load(_size_of(variable.name))
            bound = replace(variable, type=replace(variable.type, kind=form.kind))
            top_level = primitive("sub", component(size, 3), 1)
            checked[variable] = TexelAccess(
                bound,
                top_level,
                None,
                form.is_bottom_up,
                form.sampler.filter == "nearest",
                picture if form.is_by_picture else None,
                form.anisotropy,
            )
            stored[bound] = _access(variable.name, variable.type.scalar, form), size
    return _Sampled(stored).function(_Checked(checked, module.stage).function(entry))


@lang.struct
class _StoredView:
    start: int
    size: ivec4


@dataclass(frozen=True)
class _StoredAccess(ImageAccess):
    texels: Any
    start_of: Any  # (level) -> word
    vector: Any  # the class of a texel

    def level(self, image: _StoredView, number: int) -> _StoredView:
        if not self.has_levels:
            return _StoredView(self.start_of(0), image.size)
        return _StoredView(self.start_of(number), self.level_size(image, number))

    def texel(self, level: _StoredView, at: ivec3) -> Any:
        channels = self.codec.format.channels
        index = level.start // channels + (at.z * level.size.y + at.y) * level.size.x + at.x
        return self.vector(self.texels[index], *(0, 0, 0, 1)[channels:])


def _access(name: str, scalar: ir.Scalar, form: TextureForm) -> _StoredAccess:
    codec = codec_for(ALL_FORMATS["rgba"[: form.channels] + _SUFFIXES[scalar]])
    vector = {ir.FLOAT: lang.vec4, ir.INT: lang.ivec4, ir.UINT: lang.uvec4}[scalar]
    place = storage(name, ir.shaped(scalar, form.channels)), accessor(_starts_of(name))
    return _StoredAccess(form.kind, codec, form.sampler, form.has_levels, *place, vector)


class _Checked(ir.Rewriter):
    """Does what lowering does: it keeps texels in range, and leaves only the reads that a driver has."""

    def __init__(self, accesses: Mapping[ir.Variable, TexelAccess], stage: ir.Stage) -> None:
        super().__init__()
        self._accesses, self._stage = accesses, stage

    def expression(self, old: ir.Expression) -> ir.Expression:
        if isinstance(old, ir.TextureRead):
            return self._accesses[old.variable].answer(old, self.each(old.arguments), self._stage)
        return super().expression(old)


class _Sampled(ir.Rewriter):
    def __init__(self, textures: Mapping[ir.Variable, tuple[_StoredAccess, ir.Expression]]) -> None:
        super().__init__()
        self._textures, self._reader = textures, cache(texture_reader)

    def expression(self, old: ir.Expression) -> ir.Expression:
        if isinstance(old, ir.Operation) and old.name == "rough_log2":  # which has no derivative
            return replace(old, name="log2", arguments=self.each(old.arguments))
        if not isinstance(old, ir.TextureRead):
            return super().expression(old)
        access, size = self._textures[old.variable]
        start = ir.Call(ir.INT, access.start_of, (constant(ir.INT, 0),))
        view = ir.Construct(reflection.type_of(_StoredView), (start, size))
        arguments = (view,) if old.method == "size" else (view, *self.each(old.arguments))
        function = self._reader(compiled, old.method, access, tuple(each.type for each in arguments))
        return ir.Call(old.type, function, arguments, old.span)
