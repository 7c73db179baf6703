"""Records copies and fills that stay on the device.

On a chip built for compute, kernels do those of buffers. Hopper's main queue takes about 100 µs to copy a
1080p frame, where its thousands of shader cores need about 10. Even a small copy costs it 3 µs to turn to.
"""

from struct import Struct

from isoshade import ir
from isoshade.backend import (
    BufferRange,
    CopyBuffer,
    CopyBufferToImage,
    CopyImage,
    CopyImageToBuffer,
    FillBuffer,
    Surface,
    copy_kernel,
)
from isoshade_vulkan.device.api import DestructionStack
from isoshade_vulkan.device.calls import Calls, wide
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.objects.images import COPY_DESTINATION, COPY_SOURCE, Samplers
from isoshade_vulkan.objects.pipelines import Kernel
from isoshade_vulkan.work.submission import Submission, pack_buffer_copy, pack_buffer_offset

MOST_GROUPS = 65535  # in one dispatch, on any device

_UVEC4 = ir.Vector(ir.UINT, 4)
_pack_image_copy = Struct("4I3i4I3i3I").pack  # VkImageCopy


def copy_image(calls: Calls, submission: Submission, command: CopyImage) -> None:
    """Vulkan copies the bytes, so the formats need only have one size."""
    source, image = command.source.image, command.destination.image
    submission.order.lay_out(source, COPY_SOURCE)
    submission.order.lay_out(image, COPY_DESTINATION)
    submission.order.copy(command.reads(), command.writes())
    width, height, _ = source.spec.extent(command.source.level)
    region = _pack_image_copy(*_start_of(command.source), *_start_of(command.destination), width, height, 1)
    calls.copy_image(submission.commands, source.raw, COPY_SOURCE, image.raw, COPY_DESTINATION, 1, region)


def _start_of(surface: Surface) -> tuple[int, ...]:
    """Its `VkImageSubresourceLayers`, and then its offset."""
    image, level, layer = surface
    layer, depth = (0, layer) if image.spec.kind == "3d" else (layer, 0)
    return image.attachment.aspect, level, layer, 1, 0, 0, depth


class Copies(DestructionStack):
    def __init__(self, device: Device, samplers: Samplers) -> None:
        super().__init__()
        self._device, self._calls, self._samplers = device, device.calls, samplers
        self.uses_kernels = device.traits.copies_with_kernels
        self._kernels: dict[tuple[bool, ir.Type], Kernel] = {}

    def copy_buffer(self, submission: Submission, command: CopyBuffer) -> None:
        source, destination = command.source, command.destination
        submission.order.needs_host_barrier = True
        if self.uses_kernels:
            submission.order.dispatch(command.reads(), command.writes())
            self.run_kernel(submission, destination, source)
        else:
            submission.order.copy(command.reads(), command.writes())
            region = pack_buffer_copy(source.offset, destination.offset, source.size)
            self._calls.copy_buffer(submission.commands, source.buffer.raw, destination.buffer.raw, 1, region)

    def fill_buffer(self, submission: Submission, command: FillBuffer) -> None:
        buffer, offset, size = command.destination
        submission.order.needs_host_barrier = True
        if self.uses_kernels:
            submission.order.dispatch(command.reads(), command.writes())
            self.run_kernel(submission, command.destination, None, command.word)
        else:
            submission.order.copy(command.reads(), command.writes())
            self._calls.fill_buffer(submission.commands, buffer.raw, wide(offset), wide(size), command.word)

    def buffer_to_image(self, submission: Submission, command: CopyBufferToImage) -> None:
        image, (buffer, offset, _) = command.image, command.source
        submission.order.lay_out(image, COPY_DESTINATION)
        submission.order.copy(command.reads(), command.writes())
        region = pack_buffer_offset(offset) + image.layers_region(command.level, command.layers)
        self._calls.copy_to_image(submission.commands, buffer.raw, image.raw, COPY_DESTINATION, 1, region)

    def image_to_buffer(self, submission: Submission, command: CopyImageToBuffer) -> None:
        image, (buffer, offset, _) = command.image, command.destination
        submission.order.needs_host_barrier = True
        submission.order.lay_out(image, COPY_SOURCE)
        submission.order.copy(command.reads(), command.writes())
        region = pack_buffer_offset(offset) + image.layers_region(command.level, command.layers)
        self._calls.copy_from_image(submission.commands, image.raw, COPY_SOURCE, buffer.raw, 1, region)

    def run_kernel(
        self, submission: Submission, destination: BufferRange, source: BufferRange | None, word: int = 0
    ) -> None:
        """Copies `source`, or else fills with `word`. The caller has placed any barrier."""
        calls, commands, size = self._calls, submission.commands, destination.size
        into = destination.buffer.device_address + destination.offset
        out_of = 0 if source is None else source.buffer.device_address + source.offset
        type, stride = (ir.UINT, 4) if (into | out_of | size) % 16 else (_UVEC4, 16)
        kernel = self._kernel(source is None, type)
        submission.kernel = kernel
        calls.bind_pipeline(commands, kernel.point, kernel.raw)
        step = MOST_GROUPS * copy_kernel.GROUP * stride
        for done in range(0, size, step):
            count = min(size - done, step) // stride
            uniforms = copy_kernel.UNIFORMS.pack(into + done, out_of + done, word, count)
            calls.push(commands, kernel.layout, kernel.stages, 0, len(uniforms), uniforms)
            calls.dispatch(commands, -(-count // copy_kernel.GROUP), 1, 1)

    def _kernel(self, fills: bool, type: ir.Type) -> Kernel:
        if (fills, type) not in self._kernels:
            kernel = Kernel(self._device, self._samplers, copy_kernel.program(fills, type))
            self.defer(kernel.destroy)
            self._kernels[fills, type] = kernel
        return self._kernels[fills, type]
