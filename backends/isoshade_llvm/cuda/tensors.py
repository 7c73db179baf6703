"""Shares memory and ordering with the other libraries that use the GPU's primary context."""

import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from cuda.bindings import driver as cu

from isoshade import Error
from isoshade.backend import Dispatch
from isoshade_llvm.cuda.api import Context, OutOfMemory, checked
from isoshade_llvm.cuda.launching import Launcher

_DLPACK_CUDA = 2
_LEGACY_STREAM = 1  # DLPack's numbers for the default streams are also CUDA's handles for them
_NO_STREAM = -1
_CONTEXT_EVENTS_SINCE = 12050  # before this version, only the host can wait for a whole context


class ExportedBlock:
    """Plain device memory, which peers and other processes can map. It keeps the context alive."""

    def __init__(self, number: int, size: int) -> None:
        try:
            self.address = int(checked(cu.cuMemAlloc(size)))
        except OutOfMemory:
            raise OutOfMemory(f"the GPU is out of memory for a tensor of {size:,} bytes") from None
        device = checked(cu.cuDeviceGet(number))
        context = checked(cu.cuDevicePrimaryCtxRetain(device))
        weakref.finalize(self, _free, os.getpid(), device, context, self.address).atexit = False


def _free(process: int, device: Any, context: Any, address: int) -> None:
    """Runs on any thread. A failure means that the context is lost, and its memory with it."""
    if os.getpid() == process and not cu.cuCtxPushCurrent(context)[0]:
        cu.cuCtxSynchronize()
        cu.cuMemFree(address)
        cu.cuCtxPopCurrent()
        cu.cuDevicePrimaryCtxRelease(device)


class CudaExchange:
    """DLPack never says which stream a tensor will be used on next, and a stream that it once named may
    since have been destroyed. So where the other side's stream is not named, the whole context stands in.
    """

    def __init__(self, context: Context, launcher: Launcher) -> None:
        self.device = _DLPACK_CUDA, context.number
        self._context = context
        self._launcher = launcher
        self._shared_stream = _NO_STREAM  # the caller's stream that our work has moved to
        self._has_context_events = checked(cu.cuDriverGetVersion()) >= _CONTEXT_EVENTS_SINCE
        with context:
            # A wait is for what an event marked at the time, so each of these serves again at once.
            self._ours, self._theirs = context.mark(context.stream), context.mark(context.stream)

    def allocate(self, size: int) -> ExportedBlock:
        with self._context:
            return ExportedBlock(self._context.number, size)

    def import_with(self, ask: Callable[..., object]) -> object:
        with self._context:  # PyTorch exports only from the GPU that is current
            return ask(stream=int(self._context.stream))

    def copy(self, destination: int, source: int, size: int) -> None:
        with self._context:
            checked(cu.cuMemcpyDtoDAsync(destination, source, size, self._context.stream))

    def run(self, dispatches: Sequence[Dispatch]) -> None:
        with self._context:
            for dispatch in dispatches:
                self._launcher.launch(dispatch)

    def hold_stream(self, stream: int | None) -> None:
        if stream != self._shared_stream and (other := self._other_stream(stream)):
            with self._context:
                checked(cu.cuEventRecord(self._ours, self._context.stream))
                checked(cu.cuStreamWaitEvent(other, self._ours, 0))

    def wait_for_stream(self, stream: int | None) -> None:
        if stream != self._shared_stream and (other := self._other_stream(stream)):
            with self._context:
                checked(cu.cuEventRecord(self._theirs, other))
                checked(cu.cuStreamWaitEvent(self._context.stream, self._theirs, 0))

    def _other_stream(self, stream: int | None) -> int | None:
        """Its handle, unless it needs no ordering with ours.

        Passing work between streams takes longer than a small frame does. So once a caller is seen on the
        legacy stream, which is PyTorch's and CuPy's default and is never destroyed, our work moves there.
        """
        if stream is not None and (type(stream) is not int or stream < _NO_STREAM):
            raise Error(f"a CUDA stream is None, -1 or a handle, not {stream!r}")
        if stream and stream != _LEGACY_STREAM:
            return None if stream == _NO_STREAM else stream
        if self._shared_stream == _NO_STREAM:
            with self._context:
                self._context.move_to(cu.CUstream(_LEGACY_STREAM))
            self._shared_stream = _LEGACY_STREAM
        return None

    def hold_others(self) -> None:
        with self._context:
            if not self._has_context_events:
                checked(cu.cuStreamSynchronize(self._context.stream))
                return
            checked(cu.cuEventRecord(self._ours, self._context.stream))
            checked(cu.cuCtxWaitEvent(self._context.handle, self._ours))

    def wait_for_others(self) -> None:
        with self._context:
            if not self._has_context_events:
                checked(cu.cuCtxSynchronize())
                return
            checked(cu.cuCtxRecordEvent(self._context.handle, self._theirs))
            checked(cu.cuStreamWaitEvent(self._context.stream, self._theirs, 0))
