"""The driver. Everything runs in order on one stream, but for the copies that finish large reads."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from cuda.bindings import driver as cu

from isoshade import BackendUnavailable, Error
from isoshade.backend import (
    Adapter,
    Command,
    CopyBuffer,
    Dispatch,
    FillBuffer,
    Handle,
    HostBlock,
    Program,
    ReadBuffer,
    WriteBuffer,
)
from isoshade_llvm.cuda.api import Context, checked
from isoshade_llvm.cuda.launching import Kernel, Launcher
from isoshade_llvm.cuda.memory import Allocator, Buffer
from isoshade_llvm.cuda.tensors import CudaExchange
from isoshade_llvm.cuda.transfers import Read, Reader, Writer
from isoshade_llvm.drivers import address_in, driver_info


class CudaDriver:
    def __init__(self, adapter: Adapter) -> None:
        try:
            with ExitStack() as undo:
                self.context = context = Context(adapter)
                undo.callback(context.close)
                with context:
                    self.allocator = Allocator(context)
                    self._reader = Reader(context, self.allocator)
                undo.pop_all()
        except Error as error:
            raise BackendUnavailable(f"{adapter.name} cannot be opened: {error}") from None
        major, minor = divmod(checked(cu.cuDriverGetVersion()) // 10, 100)
        info = driver_info(adapter, f"CUDA {major}.{minor}")
        self.info = info._replace(tensors=True)
        self._writer = Writer(context)
        self._launcher = Launcher(context, self.allocator)
        self.tensors = CudaExchange(context, self._launcher)
        self._kernels: set[Kernel] = set()

    def create_buffer(self, size: int) -> Buffer:
        with self.context:
            return self.allocator.allocate(size)

    def address_of(self, buffer: Buffer) -> int:
        return buffer.address

    def create_kernel(self, program: Program) -> Kernel:
        with self.context:
            kernel = Kernel(self.context, program)
        self._kernels.add(kernel)
        return kernel

    def submit(self, commands: Sequence[Command], wait: bool) -> Callable[[], None]:
        context, launch = self.context, self._launcher.launch
        reads: list[Read] = []
        with context:
            try:
                for command in commands:
                    if type(command) is Dispatch:
                        launch(command)
                    elif not isinstance(command, ReadBuffer):
                        self._transfer(command)
                    elif read := self._reader.start(command, wait):
                        reads.append(read)
                return partial(self._finish, [self._reader.send(reads)], reads)
            except BaseException:
                context.synchronise()
                self._reader.drop(reads)
                raise

    def _transfer(self, command: Command) -> None:
        stream = self.context.stream
        match command:
            case WriteBuffer():
                self._writer.write(command)
            case CopyBuffer(source, destination):
                checked(
                    cu.cuMemcpyDtoDAsync(address_in(destination), address_in(source), source.size, stream)
                )
            case FillBuffer(destination, word):
                checked(cu.cuMemsetD32Async(address_in(destination), word, destination.size // 4, stream))

    def _finish(self, events: list[Any], reads: list[Read]) -> None:
        """Takes from the lists what it has waited for, as it is called again after Ctrl-C."""
        with self.context:
            while events:
                checked(cu.cuEventSynchronize(events[-1]))
                self.context.recycle(events.pop())
            if reads:
                self._reader.finish(reads)

    def release(self, handle: Handle) -> None:
        with self.context:
            if isinstance(handle, HostBlock):
                self._reader.forget(handle)
            elif isinstance(handle, Kernel):
                self._kernels.remove(handle)
                handle.close()
            else:
                self.allocator.free(handle)

    def close(self) -> None:
        with self.context:
            with suppress(Error):  # a lost device has nothing left to wait for
                self.context.synchronise()
            for kernel in self._kernels:
                kernel.close()
            self._reader.close()
            self._writer.close()
            self.allocator.close()
        self.context.close()
