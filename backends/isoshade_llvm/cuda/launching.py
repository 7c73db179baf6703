"""Loading kernels, and launching them."""

import ctypes
from math import prod
from typing import Any, TypeAlias

from cuda.bindings import driver as cu

from isoshade import Unsupported
from isoshade.backend import CopyBuffer, Dispatch, FillBuffer, Program
from isoshade_llvm.caching import cached
from isoshade_llvm.cuda.api import Context, checked
from isoshade_llvm.cuda.memory import Allocator
from isoshade_llvm.cuda.parameters import PARAMETER_BYTES, fits_parameters
from isoshade_llvm.drivers import POINTER_BYTES, address_in, arguments_of

Work: TypeAlias = Dispatch | CopyBuffer | FillBuffer  # what needs nothing from the host once it has started

_LOCAL_BYTES = 511 << 10  # of the 512 KiB that a thread may have, with room for calls


class Kernel:
    def __init__(self, context: Context, program: Program) -> None:
        self.workgroup = program.modules[0].workgroup or (1, 1, 1)
        self.fits_parameters = fits_parameters(program)
        self._context = context
        self._program = program
        self._modules: list[Any] = []
        self._indirect: tuple[Any, int] | None = None
        self.function = self._load(indirect=False)

    def indirect(self) -> tuple[Any, int]:
        """CUDA cannot take a launch's size from memory. So this is a version that loops over the groups,
        and the number of its blocks that fills the GPU.
        """
        if self._indirect is None:
            function = self._load(indirect=True)
            resident = checked(
                cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(function, prod(self.workgroup), 0)
            )
            self._indirect = function, max(resident, 1) * self._context.multiprocessors
        return self._indirect

    def close(self) -> None:
        while self._modules:
            cu.cuModuleUnload(self._modules.pop())

    def _load(self, indirect: bool) -> Any:
        architecture, program = self._context.architecture, self._program

        def build() -> bytes:
            from isoshade_llvm.cuda.kernel import ptx  # a kernel from the cache needs no LLVM

            return ptx(program, architecture, indirect).encode() + b"\0"

        self._modules.append(
            checked(cu.cuModuleLoadData(cached(f"sm_{architecture} {indirect}", program, build)))
        )
        function = checked(cu.cuModuleGetFunction(self._modules[-1], b"run"))
        local = checked(
            cu.cuFuncGetAttribute(cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function)
        )
        if local > _LOCAL_BYTES:
            self.close()
            name = program.modules[0].name
            raise Unsupported(
                f"`{name}` has {local:,} bytes of variables, past CUDA's limit of {_LOCAL_BYTES:,}"
            )
        return function


class KernelParameters:
    """A kernel's two parameters. The driver copies them during a call, so one of these serves every call."""

    def __init__(self) -> None:
        self.arguments = ctypes.create_string_buffer(PARAMETER_BYTES)
        self._counts = ctypes.c_uint64()
        self._pointers = (ctypes.c_void_p * 2)(*map(ctypes.addressof, (self.arguments, self._counts)))
        self.address = ctypes.addressof(self._pointers)

    def prepare(self, dispatch: Dispatch) -> tuple[Any, tuple[int, int, int]]:
        """Sets all but the arguments, and gives the function and the blocks to launch."""
        if not dispatch.indirect:
            return dispatch.kernel.function, dispatch.groups
        function, blocks = dispatch.kernel.indirect()
        self._counts.value = address_in(dispatch.indirect)
        return function, (blocks, 1, 1)


class Launcher:
    """Starts one piece of work at a time."""

    def __init__(self, context: Context, allocator: Allocator) -> None:
        self._context = context
        self._allocator = allocator
        self._parameters = KernelParameters()

    def start(self, work: Work) -> None:
        stream = self._context.stream
        match work:
            case Dispatch():
                self.launch(work)
            case CopyBuffer(source, destination):
                checked(
                    cu.cuMemcpyDtoDAsync(address_in(destination), address_in(source), source.size, stream)
                )
            case FillBuffer(destination, word):
                checked(cu.cuMemsetD32Async(address_in(destination), word, destination.size // 4, stream))

    def launch(self, dispatch: Dispatch) -> None:
        kernel, arguments, stream = dispatch.kernel, arguments_of(dispatch), self._context.stream
        parameters, table = self._parameters, None
        function, blocks = parameters.prepare(dispatch)
        if not kernel.fits_parameters:
            table = self._allocator.allocate(len(arguments))
            checked(cu.cuMemcpyHtoDAsync(table.address, arguments, len(arguments), stream))
            arguments = table.address.to_bytes(POINTER_BYTES, "little")
        parameters.arguments.raw = arguments
        checked(cu.cuLaunchKernel(function, *blocks, *kernel.workgroup, 0, stream, parameters.address, 0))
        if table:
            self._allocator.free(table)
