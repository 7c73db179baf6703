"""The driver. Each batch has run by the time that `submit` returns."""

import ctypes
from collections.abc import Sequence

import llvmlite
import numpy as np

from isoshade.backend import (
    Command,
    CopyBuffer,
    Dispatch,
    FillBuffer,
    Handle,
    Program,
    ReadBuffer,
    WriteBuffer,
)
from isoshade_llvm.caching import cached
from isoshade_llvm.cpu import native
from isoshade_llvm.cpu.memory import Buffer
from isoshade_llvm.cpu.pool import ThreadPool, dispatch_step, transfer_step
from isoshade_llvm.drivers import address_in, arguments_of, driver_info


class _Kernel:
    def __init__(self, program: Program, linker: native.JitLinker, pool: ThreadPool) -> None:
        code = cached(str(native.host()), program, lambda: compile_kernel(program, native.host()))
        self.library = linker.load(code, pool.kernel_imports, ("run", "scratch_bytes"))
        self.run: int = self.library["run"]
        pool.reserve(ctypes.CFUNCTYPE(ctypes.c_int64)(self.library["scratch_bytes"])())


def compile_kernel(program: Program, processor: native.Processor) -> bytes:
    from isoshade_llvm.cpu.kernel import kernel_text  # a kernel from the cache needs no emitter

    text, coroutines = kernel_text(program, processor.lanes)
    return native.compiled(text, processor, coroutines=coroutines)


class CpuDriver:
    def __init__(self) -> None:
        self.info = driver_info(native.adapter(), f"llvmlite {llvmlite.__version__}", native.host().lanes)
        self._linker = native.JitLinker()
        self._kernels: set[_Kernel] = set()
        self._pool = ThreadPool(self._linker)
        try:
            self._pool.start()
        except BaseException:
            self.close()
            raise

    def create_buffer(self, size: int) -> Buffer:
        return Buffer(size)

    def address_of(self, buffer: Buffer) -> int:
        return buffer.address

    def create_kernel(self, program: Program) -> _Kernel:
        kernel = _Kernel(program, self._linker, self._pool)
        self._kernels.add(kernel)
        return kernel

    def submit(self, commands: Sequence[Command], wait: bool) -> None:
        if commands:
            self._pool.run(bytearray().join(map(self._step, commands)))

    def _step(self, command: Command) -> bytes:
        pool = self._pool
        match command:
            case Dispatch():
                indirect = address_in(command.indirect) if command.indirect else 0
                return dispatch_step(command.kernel.run, command.groups, indirect, arguments_of(command))
            case WriteBuffer(buffer, offset, data):
                source = np.frombuffer(data, np.uint8).ctypes.data
                return transfer_step(pool.copy, buffer.address + offset, source, len(data))
            case ReadBuffer(source, into):
                return transfer_step(pool.copy, into.address, address_in(source), source.size)
            case CopyBuffer(source, destination):
                return transfer_step(pool.copy, address_in(destination), address_in(source), source.size)
        assert isinstance(command, FillBuffer)
        return transfer_step(
            pool.fill, address_in(command.destination), command.word, command.destination.size
        )

    def release(self, handle: Handle) -> None:
        """A buffer goes with its last reference."""
        if isinstance(handle, _Kernel):
            self._kernels.remove(handle)
            handle.library.close()

    def close(self) -> None:
        for kernel in list(self._kernels):
            self.release(kernel)
        self._pool.close()
        self._linker.close()
