"""Replaces a shader's textures and storage images with calls to the rasteriser's own sampling."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from isoshade import ir
from isoshade.ir import FLOAT, Expression, Function, Variable
from isoshade.ir.build import constant, load, primitive
from isoshade.lang import reflection
from isoshade.raster.kernels import memory, sampling
from isoshade.raster.kernels.sampling import ImageAccess
from isoshade.raster.kernels.uniforms import UniformBlock
from isoshade.raster.linking.copying import Renaming
from isoshade.raster.linking.modules import lowered

_VIEW = reflection.type_of(sampling.ImageView)
_METHODS = {
    "size": sampling.size,
    "fetch": sampling.fetch,
    "load": sampling.fetch,
    "compare": sampling.compare,
}

# Most pipelines sample in the same few ways.
_compiled = lru_cache(maxsize=256)(lowered)


class ImageUniforms(NamedTuple):
    access: ImageAccess
    size: Variable  # these two are members of a block
    address: Variable


def add_image(block: UniformBlock, name: str, access: ImageAccess) -> ImageUniforms:
    return ImageUniforms(access, block.add(f"{name}_size", ir.Vector(ir.INT, 4)), block.add(name, ir.UINT64))


class Embedding(Renaming):
    """Copies a shader for use in a kernel. `variables` says which of the kernel's stand for its own."""

    def __init__(self, images: Mapping[int | None, ImageUniforms], all_exact: bool = False) -> None:
        self.variables: dict[Variable, Variable] = {}
        super().__init__(self.variables, all_exact)
        self._images = images  # by binding

    def statement(self, old: ir.Statement) -> ir.Block:
        if isinstance(old, ir.Atomic) and (texel := ir.texel_of(old.place)):
            return (self._atomic(old, texel),)
        if not isinstance(old, ir.ImageStore):
            return super().statement(old)
        access, view = self._image(old.variable)
        arguments = view, *self.each((old.at, old.value))
        return (ir.Invoke(_compiled(sampling.store, access, *[each.type for each in arguments]), arguments),)

    def expression(self, old: Expression) -> Expression:
        if not isinstance(old, ir.TextureRead):
            return super().expression(old)
        access, view = self._image(old.variable)
        arguments = (view,) if old.method == "size" else (view, *self.each(old.arguments))
        function = _cached_reader(_compiled, old.method, access, tuple(each.type for each in arguments))
        return ir.Call(old.type, function, arguments)

    def _atomic(self, old: ir.Atomic, texel: ir.TextureRead) -> ir.Invoke:
        (access, view), (at, *operands) = (
            self._image(texel.variable),
            self.each(texel.arguments + old.arguments),
        )
        address = ir.Call(
            ir.UINT64, _compiled(sampling.texel_address, access, view.type, at.type), (view, at)
        )
        update = memory.texel_updater(old.kind, access.codec.format.scalar)
        return ir.Invoke(update, (address, constant(ir.INT, 0), *operands), self.variable(old.result))

    def _image(self, variable: Variable) -> tuple[ImageAccess, Expression]:
        image = self._images[variable.binding]
        return image.access, ir.Construct(_VIEW, self.each((load(image.address), load(image.size))))


def texture_reader(
    compiled: Callable[..., Function],
    method: ir.TextureMethod,
    access: ImageAccess,
    types: tuple[ir.Type, ...],
) -> Function:
    """Takes a view, and then the method's own arguments. `compiled` turns library code into the IR."""
    if method in _METHODS:
        return compiled(_METHODS[method], access, *types)
    parameters = tuple(
        Variable(name, type) for name, type in zip(("image", "at", "a", "b"), types, strict=False)
    )
    view, at, *rest = map(load, parameters)
    detail: Expression = constant(FLOAT, 0)
    if method == "level":
        detail = rest[0]
    elif access.has_levels:
        gradients = rest if method == "gradient" else [primitive(name, at) for name in ("dfdx", "dfdy")]
        arguments = (view, at, *gradients)
        finder = compiled(sampling.level_of_detail, access, *[each.type for each in arguments])
        detail = ir.Call(FLOAT, finder, arguments)
        detail = primitive("add", detail, rest[0]) if method == "bias" else detail
    sample = compiled(sampling.sample, access, view.type, at.type, FLOAT)
    assert sample.result is not None
    return Function(
        method, parameters, sample.result, (ir.Return(ir.Call(sample.result, sample, (view, at, detail))),)
    )


_cached_reader = lru_cache(maxsize=256)(texture_reader)
