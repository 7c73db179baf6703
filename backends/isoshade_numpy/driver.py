"""The driver. Each command has run by the time that `submit` returns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import get_args

import numpy as np

from isoshade import Error
from isoshade.backend import (
    ALL_FORMATS,
    Adapter,
    Capability,
    Command,
    CopyBuffer,
    CopyBufferToImage,
    CopyImage,
    CopyImageToBuffer,
    Dispatch,
    DriverInfo,
    FillBuffer,
    Handle,
    ImageSpec,
    Limits,
    PipelineSpec,
    Program,
    ReadBuffer,
    ReadImage,
    RenderPass,
    TargetSpec,
    WriteBuffer,
    WriteImage,
)
from isoshade_numpy.arrays import Array
from isoshade_numpy.compute import Kernel
from isoshade_numpy.memory import OFFSET_BITS, Buffer, Image, bytes_in
from isoshade_numpy.raster.pipeline import Pipeline
from isoshade_numpy.raster.target import Target

# As generous as a desktop card, so that whatever runs there can be checked here.
_LIMITS = Limits(
    image_size=16384,
    image_size_3d=2048,
    image_layers=2048,
    buffer_bytes=(1 << 31) - 4,
    storage_bytes=(1 << 31) - 4,
    uniform_bytes=65536,
    attributes=32,
    varyings=32,
    color_images=8,
    textures=32,
    buffers=32,
    images=32,
    workgroup=(1024, 1024, 1024),
    workgroup_invocations=1024,
    shared_bytes=65536,
)


class NumpyDriver:
    def __init__(self, adapter: Adapter) -> None:
        formats = {name: format.uses for name, format in ALL_FORMATS.items()}
        capabilities = frozenset(get_args(Capability)) - {"batches"}
        version = f"numpy {np.__version__}"
        self.info = DriverInfo(
            adapter, version, capabilities, formats, _LIMITS, merge_draws=False, workarounds=frozenset()
        )

    def create_buffer(self, size: int) -> Buffer:
        with _computing():
            return Buffer(size)

    def create_image(self, spec: ImageSpec) -> Image:
        with _computing():
            return Image(spec)

    def create_target(self, spec: TargetSpec) -> Target:
        with _computing():
            return Target(spec)

    def create_pipeline(self, spec: PipelineSpec) -> Pipeline:
        with _computing():
            return Pipeline(spec)

    def create_kernel(self, program: Program) -> Kernel:
        with _computing():
            return Kernel(program)

    def address_of(self, buffer: Buffer) -> int:
        return buffer.serial << OFFSET_BITS

    def submit(self, commands: Sequence[Command], wait: bool) -> None:
        with _computing():
            for command in commands:
                _run(command)

    def release(self, handle: Handle) -> None:
        """The driver keeps no object, so each goes with its last reference."""

    def close(self) -> None:
        """No work is ever under way."""


@contextmanager
def _computing() -> Iterator[None]:
    """Overflow, NaN and division by zero are ordinary results in a shader."""
    try:
        with np.errstate(all="ignore"):
            yield
    except MemoryError as error:
        raise Error(f"the numpy back end is out of memory: {error}") from None


def _run(command: Command) -> None:
    match command:
        case RenderPass():
            command.target.clear(command.clear_colors, command.clear_depth, command.clear_stencil)
            for draw, records in command.runs():
                draw.pipeline.draw(draw, records, command.target)
            command.target.resolve()
        case Dispatch():
            command.kernel.run(command)
        case WriteBuffer():
            _copy(np.frombuffer(command.data, np.uint8), command.buffer.data[command.offset :])
        case WriteImage():
            (x, y, layer), (width, height, layers) = command.origin, command.extent
            box = command.image.level(command.level)[layer : layer + layers, y : y + height, x : x + width]
            box[...] = np.frombuffer(command.data, box.dtype).reshape(box.shape)
        case ReadBuffer():
            _copy(bytes_in(command.source), command.into.data)
        case ReadImage(region=(x, y, width, height)):
            layer = command.image.level(command.level)[command.layers.start if command.layers else 0]
            _copy(np.ravel(layer[y : y + height, x : x + width]).view(np.uint8), command.into.data)
        case ReadImage():
            _copy(command.image.packed(command.level, command.layers), command.into.data)
        case CopyBuffer():
            _copy(bytes_in(command.source), bytes_in(command.destination))
        case FillBuffer():
            bytes_in(command.destination).view(np.uint32).fill(command.word)
        case CopyBufferToImage():
            texels = command.image.packed(command.level, command.layers)
            _copy(bytes_in(command.source)[: len(texels)], texels)
        case CopyImageToBuffer():
            _copy(command.image.packed(command.level, command.layers), bytes_in(command.destination))
        case CopyImage((source, level, layer), (image, into_level, into_layer)):
            image.level(into_level)[into_layer] = source.level(level)[layer]
        case _:
            raise Error("the numpy back end has no window to present to")


def _copy(source: Array, destination: Array) -> None:
    destination[: len(source)] = source
