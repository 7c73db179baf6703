"""Users' kernels that have textures or storage images, which the compute driver knows nothing of."""

from collections.abc import Callable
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


class ImageKernel:
    """It is compiled for each set of formats and samplers that it meets."""

    def __init__(self, program: Program, create_kernel: Callable[[Program], Handle]) -> None:
        self._program, self._create_kernel = program, create_kernel
        self._variants: dict[tuple[ImageAccess, ...], tuple[Handle, Struct]] = {}

    def handles(self) -> list[Handle]:
        return [kernel for kernel, _ in self._variants.values()]

    def dispatch(self, command: Dispatch) -> Dispatch:
        bindings = command.bindings
        accesses = accesses_of(bindings)
        if accesses not in self._variants:
            self._variants[accesses] = self._compile(accesses)
        kernel, packer = self._variants[accesses]
        uniforms = packer.pack(*[number for image in images_in(bindings) for number in image.view])
        sampled = [image.first.buffer for image, _ in bindings.textures]
        stored = [image.first.buffer for image in bindings.images]
        addressed = (*command.addressed, *sampled), (*command.stored, *stored)
        return Dispatch(
            kernel,
            uniforms + command.uniforms,
            Bindings(bindings.buffers),
            command.groups,
            command.indirect,
            *addressed,
        )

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
