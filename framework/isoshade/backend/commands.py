"""Work, as plain data. Each command stands alone, and sees all that those before it did.

Barriers between commands are the driver's job. None is needed between the draws of one pass: a draw
that stores to a buffer or image has its pass to itself. No command is empty or out of range, and
none samples an image that it draws or stores to. Every command describes itself: see `Described`.
"""

import marshal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from isoshade.backend.specs import Handle, Program, Sampler, Surface

if TYPE_CHECKING:
    import numpy as np

# Contiguous bytes that stay as they are only until `submit` returns.
Bytes: TypeAlias = "bytes | np.ndarray[tuple[int], np.dtype[np.uint8]]"

Rect: TypeAlias = tuple[int, int, int, int]  # x, y, width, height, from the top left
Key: TypeAlias = tuple[object, ...]
ProgramOf: TypeAlias = Callable[[Handle], Program | None]  # from a pipeline or a kernel, if it is known

_handle = itemgetter(0)  # of a buffer's range, or of a texture with its sampler
_BITS_ONLY = 2  # the version of marshal that writes a float's bits, and nothing of its identity


class BufferRange(NamedTuple):
    buffer: Handle
    offset: int  # a multiple of 4; of 256 when bound as storage
    size: int


class Bindings(NamedTuple):
    """One entry for each of the program's variables of that kind."""

    buffers: tuple[BufferRange, ...] = ()
    textures: tuple[tuple[Handle, Sampler], ...] = ()
    images: tuple[Handle, ...] = ()  # level 0

    def reads(self) -> list[Handle]:
        return [*map(_handle, (*self.buffers, *self.textures)), *self.images]

    def writes(self, program: Program | None = None) -> list[Handle]:
        """What the program stores to. Without it, all that any program could."""
        handles = [*map(_handle, self.buffers), *self.images]
        if program is None:
            return handles
        variables = (*program.buffers, *program.images)
        return [handle for handle, variable in zip(handles, variables, strict=True) if variable.written]


class HostBlock:
    """Page-aligned host memory for reads to land in, whose size is a multiple of the page size.

    Blocks are pooled. Once `reused` is true a block is likely to keep coming, and is worth importing
    so that the device writes it directly. Each such block is passed to `Driver.release` in the end.
    """

    __slots__ = ("address", "data", "reused")

    def __init__(self, data: "np.ndarray[tuple[int], np.dtype[np.uint8]]") -> None:
        self.data = data
        self.address: int = data.ctypes.data
        self.reused = False


class Described:
    """What every command says of itself, so that replay, barriers and the tracking of lost contents
    need not know one kind of command from another.
    """

    __slots__ = ()

    def reads(self) -> Sequence[Handle]:
        """The buffers and images that it may read."""
        return ()

    def writes(self, program_of: ProgramOf | None = None) -> Sequence[Handle]:
        """The buffers and images that it may change. A target stands for its images.

        Without `program_of`, all storage that is bound counts, though the shader may only read it.
        """
        return ()

    def key(self) -> Key:
        """Commands with equal keys differ only in their `payload`, and in the block that a read fills.

        It holds handles, so it can be compared and hashed if the driver's handles can.
        """
        raise NotImplementedError

    def payload(self) -> Sequence[Bytes]:
        """The bytes that it carries to the device: uniform records, or the data of a write."""
        return ()


@dataclass(slots=True, eq=False)
class Draw:
    """All of a draw but its uniforms. It never changes, and a draw that comes again is as a rule the
    same object, so a driver may remember what it has worked out for one.

    `indices` are uint32. With `indirect`, the counts come instead from its 20-byte records of five
    words: (count, instances, first, 0, 0); any indices then start at offset 0.
    """

    pipeline: Handle
    bindings: Bindings
    attributes: tuple[BufferRange, ...]
    count: int
    instances: int
    first: int  # the first vertex, or the first index
    indices: BufferRange | None
    indirect: BufferRange | None
    viewport: Rect  # may reach outside the target
    scissor: Rect  # inside both the target and the viewport

    def reads(self) -> list[Handle]:
        ranges = (*self.attributes, self.indices, self.indirect)
        return [*self.bindings.reads(), *(held.buffer for held in ranges if held is not None)]


@dataclass(slots=True, eq=False)
class RenderPass(Described):
    """Clears whole images, then draws. An image whose clear value is None keeps its contents.

    Clear colours are already rounded to what their format can hold.
    """

    target: Handle
    clear_colors: tuple[tuple[float, float, float, float] | None, ...]  # linear; ints for integer images
    clear_depth: float | None
    draws: list[Draw]
    uniforms: list[bytes]  # a record for each draw
    clear_stencil: int | None = None

    def runs(self) -> Iterator[tuple[Draw, list[bytes]]]:
        """Each run of one draw, with its records."""
        draws, first = self.draws, 0
        assert len(draws) == len(self.uniforms)
        for end, draw in enumerate(draws, 1):
            if end == len(draws) or draws[end] is not draw:
                yield draw, self.uniforms[first:end]
                first = end

    def reads(self) -> list[Handle]:
        return [handle for draw in dict.fromkeys(self.draws) for handle in draw.reads()]

    def writes(self, program_of: ProgramOf | None = None) -> list[Handle]:
        handles = [self.target]
        for draw in dict.fromkeys(self.draws):
            handles += draw.bindings.writes(program_of(draw.pipeline) if program_of else None)
        return handles

    def key(self) -> Key:
        # Colours go by their bits, since -0.0 equals 0.0 and yet a float image keeps the sign.
        colors = marshal.dumps(self.clear_colors, _BITS_ONLY)
        return RenderPass, self.target, colors, self.clear_depth, self.clear_stencil, *self.draws

    def payload(self) -> list[bytes]:
        return self.uniforms


@dataclass(slots=True, eq=False)
class Dispatch(Described):
    """With `indirect`, the counts of groups come instead from its three words, and may be zero.

    `addressed` are the buffers that the kernel may read by address, and `stored` those that it may
    read and write so.
    """

    kernel: Handle
    uniforms: bytes
    bindings: Bindings
    groups: tuple[int, int, int]
    indirect: BufferRange | None = None
    addressed: tuple[Handle, ...] = ()
    stored: tuple[Handle, ...] = ()

    def reads(self) -> list[Handle]:
        counts = () if self.indirect is None else (self.indirect.buffer,)
        return [*self.bindings.reads(), *self.addressed, *self.stored, *counts]

    def writes(self, program_of: ProgramOf | None = None) -> list[Handle]:
        return [*self.bindings.writes(program_of(self.kernel) if program_of else None), *self.stored]

    def key(self) -> Key:
        return Dispatch, self.kernel, self.bindings, self.groups, self.indirect, self.addressed, self.stored

    def payload(self) -> tuple[bytes]:
        return (self.uniforms,)


@dataclass(slots=True, eq=False)
class WriteBuffer(Described):
    buffer: Handle
    offset: int  # like the length of `data`, a multiple of 4
    data: Bytes

    def writes(self, program_of: ProgramOf | None = None) -> tuple[Handle]:
        return (self.buffer,)

    def key(self) -> Key:
        return WriteBuffer, self.buffer, self.offset, len(self.data)

    def payload(self) -> tuple[Bytes]:
        return (self.data,)


@dataclass(slots=True, eq=False)
class WriteImage(Described):
    """Fills a box of one level of a colour image from packed rows, top row first.

    With the capability `depth_textures` it may be a depth image with no stencil, as may a copy's.
    """

    image: Handle
    level: int
    origin: tuple[int, int, int]  # x, y, layer
    extent: tuple[int, int, int]
    data: Bytes

    def writes(self, program_of: ProgramOf | None = None) -> tuple[Handle]:
        return (self.image,)

    def key(self) -> Key:
        return WriteImage, self.image, self.level, self.origin, self.extent

    def payload(self) -> tuple[Bytes]:
        return (self.data,)


@dataclass(slots=True, eq=False)
class ReadBuffer(Described):
    source: BufferRange
    into: HostBlock

    @property
    def size(self) -> int:
        return self.source.size

    def reads(self) -> tuple[Handle]:
        return (self.source.buffer,)

    def key(self) -> Key:
        return ReadBuffer, self.source


@dataclass(slots=True, eq=False)
class ReadImage(Described):
    """Copies layers of one level, as `size` bytes of packed rows, top row first."""

    image: Handle
    level: int
    size: int
    into: HostBlock
    layers: range | None = None  # None for all; a range of step 1 needs the capability `layer_reads`
    region: Rect | None = None  # a part of one layer, with the capability `region_reads`

    def reads(self) -> tuple[Handle]:
        return (self.image,)

    def key(self) -> Key:
        return ReadImage, self.image, self.level, self.size, self.layers, self.region


@dataclass(slots=True, eq=False)
class CopyBuffer(Described):
    """The ranges have one size, a multiple of 4, and do not overlap."""

    source: BufferRange
    destination: BufferRange

    def reads(self) -> tuple[Handle]:
        return (self.source.buffer,)

    def writes(self, program_of: ProgramOf | None = None) -> tuple[Handle]:
        return (self.destination.buffer,)

    def key(self) -> Key:
        return CopyBuffer, self.source, self.destination


@dataclass(slots=True, eq=False)
class FillBuffer(Described):
    """Repeats an unsigned 32-bit word over a range whose size is a multiple of 4."""

    destination: BufferRange
    word: int

    def writes(self, program_of: ProgramOf | None = None) -> tuple[Handle]:
        return (self.destination.buffer,)

    def key(self) -> Key:
        return FillBuffer, self.destination, self.word


@dataclass(slots=True, eq=False)
class CopyBufferToImage(Described):
    """Fills whole layers of one level of a colour image from packed rows, at a multiple of 16 bytes."""

    source: BufferRange
    image: Handle
    level: int
    layers: range | None = None  # None for all

    def reads(self) -> tuple[Handle]:
        return (self.source.buffer,)

    def writes(self, program_of: ProgramOf | None = None) -> tuple[Handle]:
        return (self.image,)

    def key(self) -> Key:
        return CopyBufferToImage, self.source, self.image, self.level, self.layers


@dataclass(slots=True, eq=False)
class CopyImageToBuffer(Described):
    """Copies whole layers of one level as packed rows, to a multiple of 16 bytes."""

    image: Handle
    level: int
    destination: BufferRange
    layers: range | None = None  # None for all

    def reads(self) -> tuple[Handle]:
        return (self.image,)

    def writes(self, program_of: ProgramOf | None = None) -> tuple[Handle]:
        return (self.destination.buffer,)

    def key(self) -> Key:
        return CopyImageToBuffer, self.image, self.level, self.destination, self.layers


@dataclass(slots=True, eq=False)
class CopyImage(Described):
    """Copies a surface over one of the same size and format, in another image. Neither has a stencil."""

    source: Surface
    destination: Surface

    def reads(self) -> tuple[Handle]:
        return (self.source.image,)

    def writes(self, program_of: ProgramOf | None = None) -> tuple[Handle]:
        return (self.destination.image,)

    def key(self) -> Key:
        return CopyImage, self.source, self.destination


@dataclass(slots=True, eq=False)
class Present(Described):
    """Shows a 2d image of a float or 8-bit format in the driver's window, stretched to fill it.

    Stored values are shown as they are, clamped to 0..1. It is the last command of its batch, and
    does nothing while the window has no area.
    """

    image: Handle

    def reads(self) -> tuple[Handle]:
        return (self.image,)

    def key(self) -> Key:
        return Present, self.image


Command: TypeAlias = (
    RenderPass
    | Dispatch
    | WriteBuffer
    | WriteImage
    | ReadBuffer
    | ReadImage
    | CopyBuffer
    | FillBuffer
    | CopyBufferToImage
    | CopyImageToBuffer
    | CopyImage
    | Present
)
