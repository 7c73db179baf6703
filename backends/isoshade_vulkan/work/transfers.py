"""Records writes from the host and reads to it."""

from collections.abc import Iterator, Sequence
from functools import partial

from isoshade.backend import (
    BufferRange,
    Command,
    Copier,
    HostBlock,
    ReadBuffer,
    ReadImage,
    WriteBuffer,
    WriteImage,
)
from isoshade_vulkan.device.api import DestructionStack, address, ffi, lib
from isoshade_vulkan.objects.buffers import COPY_USAGE, UPLOAD_USAGE, Buffer, ImportedBlock, Imports
from isoshade_vulkan.objects.images import COPY_DESTINATION, COPY_SOURCE, Triple
from isoshade_vulkan.objects.memory import MemoryAllocator
from isoshade_vulkan.work.copies import Copies
from isoshade_vulkan.work.queue import SubmissionQueue
from isoshade_vulkan.work.staging import StagingRing
from isoshade_vulkan.work.submission import Submission, bytes_view, pack_buffer_copy, pack_buffer_offset

CHUNK_BYTES = 16 << 20  # the device copies one chunk of a large write while the host fills the next
# Reads of these sizes gain from the copy queue: smaller ones take less time than the hand-over,
# and larger ones would double a great deal of memory.
OVERLAPPED_BYTES = range(64 << 10, 128 << 20)
THREADED_BYTES = 1 << 20


class Transfers(DestructionStack):
    def __init__(self, memory: MemoryAllocator, queue: SubmissionQueue, copies: Copies) -> None:
        super().__init__()
        self._copies = copies
        self._memory, self._queue, self._calls = memory, queue, memory.device.calls
        self.overlapped = range(0)  # the sizes of the reads that go to the host by the copy queue
        self.imports = Imports(memory)
        self._copier = Copier()
        self.defer(self._copier.close)
        self.uploads = StagingRing(memory, UPLOAD_USAGE, "upload", shared=False)
        self._downloads = StagingRing(memory, COPY_USAGE, "download", shared=True)
        self._snapshots = StagingRing(
            memory, COPY_USAGE | lib.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, "device", shared=True
        )
        for part in (self.imports, self.uploads, self._downloads, self._snapshots):
            self.defer(part.destroy)

    def write_in_place(self, commands: Sequence[Command]) -> Sequence[Command]:
        """With the device idle, does the first writes straight into its memory. Returns what is left."""
        done = 0
        for command in commands:
            if type(command) is not WriteBuffer or not command.buffer.view:
                break
            self._copy(command.buffer.view[command.offset :], bytes_view(command.data))
            done += 1
        return commands[done:]

    def write_buffer(self, submission: Submission, command: WriteBuffer) -> None:
        buffer, data = command.buffer, bytes_view(command.data)
        for start in range(0, len(data), CHUNK_BYTES):
            chunk = data[start : start + CHUNK_BYTES]
            submission = self._with_room(submission)
            page, offset = submission.stage(self.uploads, chunk, self._copy)
            submission.order.copy(command.reads(), command.writes())
            submission.order.needs_host_barrier = True
            region = pack_buffer_copy(offset, command.offset + start, len(chunk))
            self._calls.copy_buffer(submission.commands, page.raw, buffer.raw, 1, region)

    def write_image(self, submission: Submission, command: WriteImage) -> None:
        image, data = command.image, bytes_view(command.data)
        texel_size = image.spec.format.texel_size
        for origin, extent in _chunks(command.origin, command.extent, texel_size):
            size = extent[0] * extent[1] * extent[2] * texel_size
            submission = self._with_room(submission)
            page, offset = submission.stage(self.uploads, data[:size], self._copy)
            data = data[size:]
            submission.order.lay_out(image, COPY_DESTINATION)
            submission.order.copy(command.reads(), command.writes())
            region = pack_buffer_offset(offset) + image.region(command.level, origin, extent)
            self._calls.copy_to_image(submission.commands, page.raw, image.raw, COPY_DESTINATION, 1, region)

    def read_buffer(self, submission: Submission, command: ReadBuffer) -> None:
        buffer, start, size = command.source
        destination, offset = self._destination(submission, command.into, size)
        is_overlapped = size in self.overlapped
        if self._copies.uses_kernels and (is_overlapped or isinstance(destination, ImportedBlock)):
            submission.order.dispatch(command.reads(), () if is_overlapped else (destination,))
            submission.order.needs_host_barrier |= not is_overlapped
            self._copies.run_kernel(submission, BufferRange(destination, offset, size), command.source)
            return
        submission.order.read(command.reads())
        self._calls.copy_buffer(
            submission.commands, buffer.raw, destination.raw, 1, pack_buffer_copy(start, offset, size)
        )

    def read_image(self, submission: Submission, command: ReadImage) -> None:
        image = command.image
        destination, offset = self._destination(submission, command.into, command.size)
        submission.order.lay_out(image, COPY_SOURCE)
        submission.order.read(command.reads())
        region = pack_buffer_offset(offset) + image.layers_region(
            command.level, command.layers, command.region
        )
        self._calls.copy_from_image(submission.commands, image.raw, COPY_SOURCE, destination.raw, 1, region)

    def _copy(self, destination: memoryview, source: memoryview) -> None:
        """To or from mapped memory. A small copy keeps the GIL, which can be slow to get back."""
        if len(source) < THREADED_BYTES:
            destination[: len(source)] = source
        else:
            into, out_of = (address(ffi.from_buffer(each)) for each in (destination, source))
            self._copier.copy([(into, out_of, len(source))])

    def _with_room(self, submission: Submission) -> Submission:
        if submission.staged < CHUNK_BYTES or submission.replayed:
            return submission
        self._queue.send(submission)
        return self._queue.current()

    def _destination(
        self, submission: Submission, block: HostBlock, size: int
    ) -> tuple[Buffer | ImportedBlock, int]:
        """The buffer and offset to which the main queue copies, so that the bytes end up in `block`."""
        imported = self.imports.known.get(block)
        if imported is None and block.reused:
            imported = self.imports.add(block)
        host: Buffer | ImportedBlock
        if imported is not None:
            host, offset = imported, 0
        else:
            page, offset = submission.borrow(self._downloads, size)
            host = page
            submission.pending_reads.append(partial(self._deliver, page, offset, size, block))
        if size not in self.overlapped:
            return host, offset
        # A snapshot in device memory lets the next batch overwrite the source while this crosses the bus.
        snapshot, start = submission.borrow(self._snapshots, size)
        submission.host_copies.append((snapshot.raw, pack_buffer_copy(start, offset, size)))
        submission.host_buffers.append(host.raw)
        return snapshot, start

    def _deliver(self, page: Buffer, offset: int, size: int, block: HostBlock) -> None:
        self._memory.invalidate(page.slot, offset, size)
        self._copy(block.data.data, page.view[offset : offset + size])


def _chunks(origin: Triple, extent: Triple, texel_size: int) -> Iterator[tuple[Triple, Triple]]:
    """Cuts a box into runs of layers, or of rows, of at most a chunk each."""
    (x, y, z), (width, height, layers) = origin, extent
    rows = max(CHUNK_BYTES // (width * texel_size), 1)
    step = max(rows // height, 1)
    for layer in range(0, layers, step):
        for row in range(0, height, rows):
            yield (x, y + row, z + layer), (width, min(rows, height - row), min(step, layers - layer))
