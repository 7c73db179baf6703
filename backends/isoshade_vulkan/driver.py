"""The driver: routes the protocol's calls to the parts that carry them out."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

from isoshade import ir
from isoshade.backend import (
    Adapter,
    Command,
    CopyBuffer,
    CopyBufferToImage,
    CopyImage,
    CopyImageToBuffer,
    Dispatch,
    FillBuffer,
    Handle,
    HostBlock,
    ImageSpec,
    PipelineSpec,
    Present,
    Program,
    ReadBuffer,
    ReadImage,
    RenderPass,
    TargetSpec,
    WriteBuffer,
    WriteImage,
)
from isoshade_vulkan.device.api import CData, DestructionStack
from isoshade_vulkan.device.info import driver_info
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.objects.buffers import ANY_USAGE, Buffer
from isoshade_vulkan.objects.images import Image, Samplers
from isoshade_vulkan.objects.memory import MemoryAllocator
from isoshade_vulkan.objects.passes import RenderPasses
from isoshade_vulkan.objects.pipelines import GraphicsPipeline, Kernel
from isoshade_vulkan.objects.resolves import Resolves
from isoshade_vulkan.work.copies import Copies, copy_image
from isoshade_vulkan.work.queue import SubmissionQueue
from isoshade_vulkan.work.replays import Replays
from isoshade_vulkan.work.shaders import ShaderCommands
from isoshade_vulkan.work.submission import Submission
from isoshade_vulkan.work.transfers import OVERLAPPED_BYTES, Transfers

_NO_SIZES = range(0)
_SHORT_KERNEL_NODES = 400


class VulkanDriver:
    def __init__(
        self, parts: DestructionStack, adapter: Adapter, device: Device, window: Any, surface: CData
    ) -> None:
        self._parts, self.device, self.instance = parts, device, device.physical.instance
        self._objects: dict[DestructionStack, None] = {}  # an ordered set of those not yet released
        self._recorders: dict[type, Callable[[Submission, Any], None]] = {}
        self.info = driver_info(device, adapter)
        self._assemble()
        if window is not None:
            self._attach(window, surface)

    def create_buffer(self, size: int) -> Handle:
        return self._keep(
            Buffer(self.memory, size, ANY_USAGE, "mapped" if self.device.traits.mappable else "device")
        )

    def create_image(self, spec: ImageSpec) -> Handle:
        return self._keep(Image(self.memory, spec, self.info.formats[spec.format.name]))

    def create_target(self, spec: TargetSpec) -> Handle:
        return self._keep(self._resolves.target(spec))

    def create_pipeline(self, spec: PipelineSpec) -> Handle:
        return self._keep(GraphicsPipeline(self.device, self._samplers, self._passes, spec))

    def create_kernel(self, program: Program) -> Handle:
        # A long kernel is not worth compiling twice, so it takes its uniforms from the start in the way
        # that replay needs. So do those that use addresses, which are the rasteriser's and come every frame.
        [module] = program.modules
        is_long = any(islice(ir.walk(*module.entry.body, calls=True), _SHORT_KERNEL_NODES, None))
        push = not (is_long or any(variable.address for variable in module.variables))
        return self._keep(Kernel(self.device, self._samplers, program, push))

    def address_of(self, buffer: Buffer) -> int:
        return buffer.device_address

    def submit(self, commands: Sequence[Command], wait: bool) -> Callable[[], None] | None:
        queue = self._queue
        self._transfers.overlapped = _NO_SIZES if wait else self._overlapped
        try:
            if commands and type(commands[0]) is WriteBuffer and not queue.in_flight:
                commands = self._transfers.write_in_place(commands)
            if commands and not self._replays.send(commands):
                self._record(commands)
                submission = queue.submission
                if submission is not None and not submission.empty:
                    queue.send(submission)
        except BaseException:
            queue.abandon()
            raise
        return partial(queue.finish, queue.in_flight[-1].serial) if queue.in_flight else None

    def release(self, handle: Handle) -> None:
        self._replays.forget()
        if isinstance(handle, HostBlock):
            self._transfers.imports.release(handle)
        else:
            handle.destroy()
            del self._objects[handle]

    def close(self) -> None:
        self.device.wait_idle()
        while self._objects:
            self._objects.popitem()[0].destroy()
        self._parts.destroy()

    def _record(self, commands: Sequence[Command]) -> None:
        queue, recorders = self._queue, self._recorders
        for command in commands:
            recorders[type(command)](queue.current(), command)

    def _keep(self, made: DestructionStack) -> DestructionStack:
        self._objects[made] = None
        return made

    def _assemble(self) -> None:
        device = self.device
        self._overlapped = _NO_SIZES if device.traits.copy_family is None else OVERLAPPED_BYTES
        self.memory = MemoryAllocator(device)
        self._parts.defer(self.memory.trim)
        self._samplers, self._passes, self._queue = (
            Samplers(device),
            RenderPasses(device),
            SubmissionQueue(device),
        )
        copies = Copies(device, self._samplers)
        self._transfers = transfers = Transfers(self.memory, self._queue, copies)
        self._resolves = Resolves(self.memory, self._samplers, self._passes)
        for part in (self._samplers, self._passes, self._resolves, copies, transfers, self._queue):
            self._parts.defer(part.destroy)
        self._replays = Replays(self.memory, self._queue, transfers, self._record)
        shaders = ShaderCommands(device, transfers.uploads)
        self._recorders |= {
            RenderPass: shaders.render,
            Dispatch: shaders.dispatch,
            WriteBuffer: transfers.write_buffer,
            WriteImage: transfers.write_image,
            ReadBuffer: transfers.read_buffer,
            ReadImage: transfers.read_image,
            CopyBuffer: copies.copy_buffer,
            FillBuffer: copies.fill_buffer,
            CopyBufferToImage: copies.buffer_to_image,
            CopyImageToBuffer: copies.image_to_buffer,
            CopyImage: partial(copy_image, device.calls),
        }

    def _attach(self, window: Any, surface: CData) -> None:
        from isoshade_vulkan.work.presenter import Presenter

        presenter = Presenter(self.memory, self._queue, self.info.formats, window, surface)
        self._parts.defer(presenter.destroy)
        self._recorders[Present] = presenter.present
