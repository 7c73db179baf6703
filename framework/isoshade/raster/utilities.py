"""The rasteriser's kernels that hold no user's shader. Each is compiled when it is first needed."""

from collections.abc import Callable
from inspect import signature
from struct import Struct
from typing import Any

from isoshade import ir
from isoshade.backend import Bindings, Dispatch, Format, Handle, Program
from isoshade.compiler import GROUPS_IN_A_ROW
from isoshade.ir.build import load
from isoshade.lang import reflection
from isoshade.raster.images import Plane, Target
from isoshade.raster.kernels import indirect, transfers
from isoshade.raster.kernels.texels import codec_for
from isoshade.raster.kernels.uniforms import UniformBlock
from isoshade.raster.linking.modules import lowered, program_of
from isoshade.raster.memory import BufferLocation

NO_BINDINGS = Bindings()
MOST_LAYERS = 65535  # in one launch: the least limit that any driver has on an axis


def groups_for(invocations: int, group_size: int, layers: int) -> tuple[int, int, int]:
    groups = -(-invocations // group_size)
    return min(groups, GROUPS_IN_A_ROW), -(-groups // GROUPS_IN_A_ROW), layers


class Utilities:
    def __init__(self, create_kernel: Callable[[Program], Handle]) -> None:
        self._create_kernel = create_kernel
        self._kernels: dict[tuple[object, ...], tuple[Handle, Struct]] = {}

    def fill(self, target: Target, plane: Plane, texel: tuple[int, ...]) -> list[Dispatch]:
        count, size = target.pixels * target.spec.layout.samples, target.picture_bytes(plane.format)

        def arguments(layer: int) -> tuple[int, ...]:
            return *texel, plane.samples.address + layer * size, count

        return self._over_layers(
            transfers.fill, plane.format, count, target.spec.pictures, arguments, None, plane.samples
        )

    def resolve(self, target: Target, plane: Plane) -> list[Dispatch]:
        size = target.pixels * plane.format.texel_size

        def arguments(layer: int) -> tuple[int, ...]:
            return (
                plane.samples.address + 4 * layer * size,
                plane.surface.address + layer * size,
                target.pixels,
            )

        layers = target.spec.pictures
        return self._over_layers(
            transfers.resolve, plane.format, target.pixels, layers, arguments, plane.samples, plane.surface
        )

    def copy(
        self,
        format: Format,
        source: BufferLocation,
        destination: BufferLocation,
        extent: tuple[int, int, int],
        sides: tuple[int, int],
    ) -> list[Dispatch]:
        """From packed rows, to a box of an image whose layers have these `sides`."""
        (width, height, layers), size = extent, format.texel_size
        count, layer_texels = width * height, sides[0] * sides[1]

        def arguments(layer: int) -> tuple[int, ...]:
            addresses = (
                source.address + layer * count * size,
                destination.address + layer * layer_texels * size,
            )
            return *addresses, count, width, sides[0], layer_texels

        return self._over_layers(transfers.copy, format, count, layers, arguments, source, destination)

    def gather(
        self,
        format: Format,
        source: BufferLocation,
        destination: BufferLocation,
        size: tuple[int, int],
        row: int,
    ) -> list[Dispatch]:
        """To packed rows, from a rectangle in rows of `row` texels."""
        count = size[0] * size[1]
        arguments = source.address, destination.address, count, size[0], row
        return self._over_layers(transfers.gather, format, count, 1, lambda _: arguments, source, destination)

    def list_commands(self, commands: BufferLocation, rows: BufferLocation, *numbers: int) -> Dispatch:
        kernel, packer = self.kernel(indirect.list_commands, indirect.THREADS)
        uniforms = packer.pack(commands.address, rows.address, *numbers)
        return Dispatch(kernel, uniforms, NO_BINDINGS, (1, 1, 1), None, (commands.buffer,), (rows.buffer,))

    def _over_layers(
        self,
        function: Callable[..., None],
        format: Format,
        count: int,
        layers: int,
        arguments: Callable[[int], tuple[int, ...]],
        source: BufferLocation | None,
        destination: BufferLocation,
    ) -> list[Dispatch]:
        kernel, packer = self.kernel(function, transfers.THREADS, codec_for(format))
        buffers = (source.buffer,) if source else (), (destination.buffer,)
        return [
            Dispatch(
                kernel,
                packer.pack(*arguments(first)),
                NO_BINDINGS,
                groups_for(count, transfers.THREADS, min(layers - first, MOST_LAYERS)),
                None,
                *buffers,
            )
            for first in range(0, layers, MOST_LAYERS)
        ]

    def kernel(self, function: Callable[..., None], threads: int, *known: Any) -> tuple[Handle, Struct]:
        """The function's parameters, after the `known` ones, are the kernel's uniforms."""
        if (function, *known) not in self._kernels:
            block = UniformBlock()
            for name, parameter in list(signature(function).parameters.items())[len(known) :]:
                block.add(name, reflection.type_of(parameter.annotation))
            call = lowered(function, *known, *[member.type for member in block.members])
            entry = ir.Function(call.name, (), None, (ir.Invoke(call, tuple(map(load, block.members))),))
            kernel = self._create_kernel(program_of(entry, block, (threads, 1, 1)))
            self._kernels[function, *known] = kernel, block.packer()
        return self._kernels[function, *known]
