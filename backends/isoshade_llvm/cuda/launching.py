"""Loading kernels, and launching them."""

import ctypes
from math import prod
from typing import Any

from cuda.bindings import driver as cu

from isoshade import Unsupported
from isoshade.backend import Dispatch, Program
from isoshade_llvm.caching import cached
from isoshade_llvm.cuda.api import Context, checked
from isoshade_llvm.cuda.memory import Allocator
from isoshade_llvm.cuda.parameters import PARAMETER_BYTES, fits_parameters
from isoshade_llvm.drivers import POINTER_BYTES, address_in, arguments_of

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


class Launcher:
    def __init__(self, context: Context, allocator: Allocator) -> None:
        self._context = context
        self._allocator = allocator
        # The driver copies the parameters during the call, so one place serves every launch.
        self._arguments = ctypes.create_string_buffer(PARAMETER_BYTES)
        self._counts = ctypes.c_uint64()
        self._pointers = (ctypes.c_void_p * 2)(
            ctypes.addressof(self._arguments), ctypes.addressof(self._counts)
        )
        self._parameters = ctypes.addressof(self._pointers)

    def launch(self, dispatch: Dispatch) -> None:
        kernel, arguments, stream = dispatch.kernel, arguments_of(dispatch), self._context.stream
        function, groups, block = kernel.function, dispatch.groups, None
        if dispatch.indirect:
            function, blocks = kernel.indirect()
            groups, self._counts.value = (blocks, 1, 1), address_in(dispatch.indirect)
        if not kernel.fits_parameters:
            block = self._allocator.allocate(len(arguments))
            checked(cu.cuMemcpyHtoDAsync(block.address, arguments, len(arguments), stream))
            arguments = block.address.to_bytes(POINTER_BYTES, "little")
        self._arguments.raw = arguments
        checked(cu.cuLaunchKernel(function, *groups, *kernel.workgroup, 0, stream, self._parameters, 0))
        if block:
            self._allocator.free(block)
