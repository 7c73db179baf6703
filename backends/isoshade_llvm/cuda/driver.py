"""The driver. Everything runs in order on one stream, but for the copies that finish large reads."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from cuda.bindings import driver as cu

from isoshade import BackendUnavailable, Error
from isoshade.backend import Adapter, Handle, HostBlock, Move, Program, ReadBuffer, WriteBuffer
from isoshade_llvm.cuda.api import Context, checked
from isoshade_llvm.cuda.graphs import Graphs
from isoshade_llvm.cuda.launching import Kernel, Launcher, Work
from isoshade_llvm.cuda.memory import Allocator, Buffer
from isoshade_llvm.cuda.reads import Read, Reader
from isoshade_llvm.cuda.tensors import CudaExchange
from isoshade_llvm.cuda.writes import Writer
from isoshade_llvm.drivers import driver_info

_TRANSFERS = frozenset((ReadBuffer, WriteBuffer))
# An event costs the host as much as a launch. So batches that nobody is about to wait for share one.
_BATCHES_FOR_AN_EVENT = 3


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
        launcher = Launcher(context, self.allocator)
        self._graphs = Graphs(context, launcher)
        self.tensors = CudaExchange(context, launcher)
        self._kernels: set[Kernel] = set()
        self._next_event: list[Any] = []  # the latest batches hold this list, which is still empty
        self._batches_unmarked = 0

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

    def submit(self, commands: Sequence[Any], wait: bool) -> Callable[[], None]:
        context, reader = self.context, self._reader
        work: list[Work] = []  # gathered, so that it can start as one graph
        copies: list[Move] = []  # small reads in a row, which share launches
        reads: list[Read] = []
        is_awaited = wait
        with context:
            try:
                for command in commands:
                    if type(command) is ReadBuffer:
                        is_awaited = True
                        if copy := reader.as_copy(command):
                            copies.append(copy)
                            continue
                    if copies:
                        work += reader.dispatches(copies)
                    if type(command) not in _TRANSFERS:
                        work.append(command)
                    else:
                        self._graphs.start(work)
                        work.clear()
                        if type(command) is WriteBuffer:
                            self._writer.write(command)
                        elif read := reader.start(command, wait):
                            reads.append(read)
                self._graphs.start(work + reader.dispatches(copies) if copies else work)
                event = self._next_event
                self._batches_unmarked += 1
                if is_awaited or self._batches_unmarked >= _BATCHES_FOR_AN_EVENT:
                    self._mark(reads)
                return partial(self._finish, event, reads)
            except BaseException:
                context.synchronise()
                reader.drop(reads)
                raise

    def _mark(self, reads: list[Read]) -> None:
        """Gives the latest batches their event. Ctrl-C cannot split the one statement."""
        self._next_event[:], self._next_event, self._batches_unmarked = [self._reader.send(reads)], [], 0

    def _finish(self, event: list[Any], reads: list[Read]) -> None:
        """Takes from the lists what it has waited for, as it is called again after Ctrl-C."""
        if event is self._next_event:
            with self.context:
                self._mark([])
        if event:
            checked(cu.cuEventSynchronize(event[0]))  # an event knows its own context
            self.context.recycle(event.pop())
        if reads:
            with self.context:
                self._reader.finish(reads)

    def release(self, handle: Handle) -> None:
        with self.context:
            if isinstance(handle, HostBlock):
                self._reader.forget(handle)
                return
            self._graphs.forget(handle)
            if isinstance(handle, Kernel):
                self._kernels.remove(handle)
                handle.close()
            else:
                self.allocator.free(handle)

    def close(self) -> None:
        with self.context:
            with suppress(Error):  # a lost device has nothing left to wait for
                self.context.synchronise()
            self._graphs.close()
            for kernel in self._kernels:
                kernel.close()
            self._reader.close()
            self._writer.close()
            self.allocator.close()
        self.context.close()
