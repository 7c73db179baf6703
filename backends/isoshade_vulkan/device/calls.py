"""The functions that run for every frame or draw, called through ctypes.

cffi gives up the GIL at each call, so beside a busy thread every one of them waits out a switch
interval. These keep it. They declare no argument types, which makes them three times as fast and
leaves the types to the caller: an `int` is 32 bits, `wide` is 64, and a handle or pointer is
`raw`, `bytes` or None.
"""

import ctypes
from collections.abc import Callable
from typing import TypeAlias

from isoshade_vulkan.device.api import CData, address, lib

wide = ctypes.c_uint64

Function: TypeAlias = Callable[..., int]


class Raw(ctypes.c_void_p):
    source: CData  # kept alive


def raw(source: CData) -> Raw:
    """A cffi handle or pointer as an argument."""
    pointer = Raw(address(source))
    pointer.source = source
    return pointer


class Calls:
    def __init__(self, device: CData, keep_gil: bool) -> None:
        prototype = (ctypes.PYFUNCTYPE if keep_gil else ctypes.CFUNCTYPE)(ctypes.c_int)

        def entry(name: str) -> Function:
            return prototype(address(lib.vkGetDeviceProcAddr(device, name.encode())))

        self.begin = entry("vkBeginCommandBuffer")
        self.end = entry("vkEndCommandBuffer")
        self.submit = entry("vkQueueSubmit")
        self.fence_status = entry("vkGetFenceStatus")
        self.reset_fences = entry("vkResetFences")
        self.update_set = entry("vkUpdateDescriptorSetWithTemplate")
        self.barrier = entry("vkCmdPipelineBarrier")
        self.begin_pass = entry("vkCmdBeginRenderPass")
        self.end_pass = entry("vkCmdEndRenderPass")
        self.bind_pipeline = entry("vkCmdBindPipeline")
        self.bind_sets = entry("vkCmdBindDescriptorSets")
        self.bind_vertices = entry("vkCmdBindVertexBuffers")
        self.bind_indices = entry("vkCmdBindIndexBuffer")
        self.set_viewport = entry("vkCmdSetViewport")
        self.set_scissor = entry("vkCmdSetScissor")
        self.push = entry("vkCmdPushConstants")
        self.draw = entry("vkCmdDraw")
        self.draw_indexed = entry("vkCmdDrawIndexed")
        self.draw_indirect = entry("vkCmdDrawIndirect")
        self.draw_indexed_indirect = entry("vkCmdDrawIndexedIndirect")
        self.dispatch = entry("vkCmdDispatch")
        self.dispatch_indirect = entry("vkCmdDispatchIndirect")
        self.fill_buffer = entry("vkCmdFillBuffer")
        self.copy_buffer = entry("vkCmdCopyBuffer")
        self.copy_image = entry("vkCmdCopyImage")
        self.copy_to_image = entry("vkCmdCopyBufferToImage")
        self.copy_from_image = entry("vkCmdCopyImageToBuffer")
