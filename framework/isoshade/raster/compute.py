"""Users' kernels that have textures or storage images, which the compute driver knows nothing of."""

from collections.abc import Callable
from dataclasses import dataclass
from struct import Struct

from isoshade import ir
from isoshade.backend import Bindings, Dispatch, Handle, Program
from isoshade.raster.images import Image
from isoshade.raster.kernels.sampling import ImageAccess
from isoshade.raster.kernels.uniforms import UniformBlock
from isoshade.raster.linking.images import Embedding, add_image
from isoshade.raster.linking.modules import program_of


def images_in(bindings: Bindings) -> list[Image]:
    return [*(image for image, _ in bindings.textures), *bindings.images]


def accesses_of(bindings: Bindings) -> tuple[ImageAccess, ...]:
    textures = [image.access(sampler) for image, sampler in bindings.textures]
    return *textures, *[image.access(None) for image in bindings.images]


@dataclass(slots=True)
class BoundImageKernel:
    """All of a run that depends on its bindings."""

    given: Bindings  # held, as they are known by their identity
    kernel: Handle
    views: bytes  # the start of its uniforms
    bindings: Bindings
    sampled: tuple[Handle, ...]
    stored: tuple[Handle, ...]

    def dispatch(self, run: Dispatch) -> Dispatch:
        addressed = run.addressed + self.sampled, run.stored + self.stored
        return Dispatch(
            self.kernel, self.views + run.uniforms, self.bindings, run.groups, run.indirect, *addressed
        )


class ImageKernel:
    """It is compiled for each set of formats and samplers that it meets."""

    def __init__(self, program: Program, create_kernel: Callable[[Program], Handle]) -> None:
        self._program, self._create_kernel = program, create_kernel
        self._variants: dict[tuple[ImageAccess, ...], tuple[Handle, Struct]] = {}

    def handles(self) -> list[Handle]:
        return [kernel for kernel, _ in self._variants.values()]

    def bound_to(self, bindings: Bindings) -> BoundImageKernel:
        accesses = accesses_of(bindings)
        if accesses not in self._variants:
            self._variants[accesses] = self._compile(accesses)
        kernel, packer = self._variants[accesses]
        return BoundImageKernel(
            bindings,
            kernel,
            packer.pack(*[number for image in images_in(bindings) for number in image.view]),
            Bindings(bindings.buffers),
            tuple(image.first.buffer for image, _ in bindings.textures),
            tuple(image.first.buffer for image in bindings.images),
        )

    @ir.deep_recursion()
    def _compile(self, accesses: tuple[ImageAccess, ...]) -> tuple[Handle, Struct]:
        program, block = self._program, UniformBlock()
        [module] = program.modules
        pairs = zip((*program.textures, *program.images), accesses, strict=True)
        embedding = Embedding({each.binding: add_image(block, each.name, access) for each, access in pairs})
        block.align()
        packer = block.packer()
        for variable in module.variables:
            if variable.space is ir.Space.UNIFORM:
                embedding.variables[variable] = block.add(variable.name, variable.type)
        assert module.workgroup is not None
        linked = program_of(embedding.function(module.entry), block, module.workgroup, program.buffers)
        return self._create_kernel(linked), packer
