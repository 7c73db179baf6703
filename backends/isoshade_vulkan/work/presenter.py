"""Shows images in a window: acquires a swapchain image, copies to it on the device, and presents it."""

from collections.abc import Mapping, Set
from typing import Any

from isoshade.backend import FORMATS, CopyImage, FormatUse, ImageSpec, Present, Surface
from isoshade_vulkan.device.api import NULL, CData, DestructionStack, array, check, ffi, lib, new
from isoshade_vulkan.device.calls import raw
from isoshade_vulkan.objects.images import COPY_DESTINATION, COPY_SOURCE, UNDEFINED, Image
from isoshade_vulkan.objects.memory import MemoryAllocator
from isoshade_vulkan.objects.scopes import COPY
from isoshade_vulkan.work.copies import copy_image
from isoshade_vulkan.work.ordering import image_barrier
from isoshade_vulkan.work.queue import SubmissionQueue
from isoshade_vulkan.work.submission import Submission
from isoshade_vulkan.work.swapchain import Swapchain, surface_format, window_size

FRAMES_IN_FLIGHT = 2

_ACQUIRE_NANOSECONDS = 500_000_000  # a hidden window may never free an image; its frames are dropped
_ATTEMPTS = 3  # at a swapchain that fits a window while it is being resized
_COLOR_LAYER = (lib.VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1)
_PRESENTABLE = lib.VK_IMAGE_LAYOUT_PRESENT_SRC_KHR


class Presenter(DestructionStack):
    def __init__(
        self,
        memory: MemoryAllocator,
        queue: SubmissionQueue,
        formats: Mapping[str, Set[FormatUse]],
        window: Any,
        surface: CData,
    ) -> None:
        super().__init__()
        self._memory, self._device, self._queue, self._formats = memory, memory.device, queue, formats
        self._window, self._surface = window, surface
        self._format = surface_format(self._device, surface)
        self._acquire_image = self._device.entry("vkAcquireNextImageKHR")
        self._present_image = self._device.entry("vkQueuePresentKHR")
        self._swapchain: Swapchain | None = None
        self._stale = False
        self._encoded: Image | None = None
        self._serials = [0] * FRAMES_IN_FLIGHT  # the last batch to wait on each slot's semaphore
        self._slot = 0
        self._number = ffi.new("uint32_t*")
        stages = array("VkPipelineStageFlags", [COPY.stages])
        self._submit_info = raw(
            new(
                "SubmitInfo",
                waitSemaphoreCount=1,
                pWaitDstStageMask=stages,
                commandBufferCount=1,
                signalSemaphoreCount=1,
            )
        )
        self._present_info = new(
            "PresentInfoKHR", waitSemaphoreCount=1, swapchainCount=1, pImageIndices=self._number
        )
        self._to_copy = image_barrier(0, COPY.writes, oldLayout=UNDEFINED, newLayout=COPY_DESTINATION)
        self._to_present = image_barrier(COPY.writes, 0, oldLayout=COPY_DESTINATION, newLayout=_PRESENTABLE)
        self._blit = ffi.new("VkImageBlit*", {"srcSubresource": _COLOR_LAYER, "dstSubresource": _COLOR_LAYER})
        self.defer(self._destroy_images)

    def present(self, submission: Submission, command: Present) -> None:
        size = window_size(self._window)
        if not all(size):
            return
        self._queue.send(submission)  # the device draws while the host waits for an image
        self._queue.finish(self._serials[self._slot])
        swapchain, suboptimal = self._acquire(size)
        if swapchain is None:
            return
        self._stale = True  # if this frame fails, its image and semaphore can never be used again
        image, drawn = swapchain.frames[self._number[0]]
        submission = self._queue.current()
        self._record(submission, command.image, image, swapchain.size)
        submit, present = self._submit_info.source, self._present_info
        submit.pWaitSemaphores, submit.pCommandBuffers = swapchain.acquired[self._slot], submission.handles
        submit.pSignalSemaphores = present.pWaitSemaphores = drawn
        present.pSwapchains = swapchain.handles
        self._serials[self._slot] = submission.serial
        self._slot = (self._slot + 1) % FRAMES_IN_FLIGHT
        self._queue.send(submission, self._submit_info)
        result = self._present_image(self._queue.handle, present)
        if result != lib.VK_ERROR_OUT_OF_DATE_KHR:
            check(result, "presenting")
        self._stale = suboptimal or result != lib.VK_SUCCESS

    def _acquire(self, size: tuple[int, int]) -> tuple[Swapchain | None, bool]:
        """The swapchain whose image `_number` is acquired, if one is, and whether it is suboptimal."""
        for _ in range(_ATTEMPTS):
            swapchain = self._swapchain
            if swapchain is None or self._stale or swapchain.window_size != size:
                swapchain = self._rebuild(size)
            self._stale = True
            if not swapchain.frames:
                break
            semaphore = swapchain.acquired[self._slot][0]
            result = self._acquire_image(
                self._device.handle, swapchain.handle, _ACQUIRE_NANOSECONDS, semaphore, NULL, self._number
            )
            if result in (lib.VK_TIMEOUT, lib.VK_NOT_READY):
                self._stale = False
                break
            if result != lib.VK_ERROR_OUT_OF_DATE_KHR:
                check(result, "waiting for the window")
                return swapchain, result == lib.VK_SUBOPTIMAL_KHR
        return None, False

    def _rebuild(self, size: tuple[int, int]) -> Swapchain:
        self._queue.finish(max(self._serials))
        self._device.wait_idle()
        old, self._swapchain = self._swapchain, None
        try:
            self._swapchain = Swapchain(
                self._device, self._surface, self._format, size, old, FRAMES_IN_FLIGHT
            )
        finally:
            if old is not None:
                old.destroy()
        return self._swapchain

    def _record(
        self, submission: Submission, image: Image, destination: CData, size: tuple[int, int]
    ) -> None:
        source = self._as_encoded(submission, image) if image.spec.format.srgb else image
        spec, commands = source.spec, submission.handles[0]
        submission.order.lay_out(source, COPY_SOURCE)
        submission.order.read((source,))
        self._blit.srcOffsets[1], self._blit.dstOffsets[1] = (spec.width, spec.height, 1), (*size, 1)
        smooth = size != (spec.width, spec.height) and "filter" in self._formats[spec.format.name]
        filter = lib.VK_FILTER_LINEAR if smooth else lib.VK_FILTER_NEAREST
        self._to_copy.image = self._to_present.image = destination
        end = lib.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
        lib.vkCmdPipelineBarrier(commands, COPY.stages, COPY.stages, 0, 0, NULL, 0, NULL, 1, self._to_copy)
        lib.vkCmdBlitImage(
            commands, source.handle, COPY_SOURCE, destination, COPY_DESTINATION, 1, self._blit, filter
        )
        lib.vkCmdPipelineBarrier(commands, COPY.stages, end, 0, 0, NULL, 0, NULL, 1, self._to_present)

    def _as_encoded(self, submission: Submission, image: Image) -> Image:
        """An sRGB image's bytes in a plain one, as a blit would decode them."""
        spec = ImageSpec("2d", FORMATS["rgba8"], image.spec.width, image.spec.height)
        if self._encoded is not None and self._encoded.spec != spec:
            self._queue.finish(max(self._serials))
            self._encoded.destroy()
            self._encoded = None
        if self._encoded is None:
            self._encoded = Image(self._memory, spec, frozenset())
        copy_image(self._device.calls, submission, CopyImage(Surface(image), Surface(self._encoded)))
        return self._encoded

    def _destroy_images(self) -> None:
        for owner in (self._swapchain, self._encoded):
            if owner is not None:
                owner.destroy()
