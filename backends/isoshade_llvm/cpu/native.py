"""Compiles LLVM IR for a CPU, and loads the result into this process."""

import ctypes
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import count
from typing import NamedTuple

import llvmlite.binding as llvm

from isoshade import BackendUnavailable
from isoshade.backend import Adapter
from isoshade_llvm.toolchain import optimised, target_machine


class Processor(NamedTuple):
    triple: str
    name: str
    features: str

    @property
    def architecture(self) -> str:
        return self.triple.partition("-")[0].replace("arm64", "aarch64")

    @property
    def lanes(self) -> int:
        """The invocations that run side by side: one register of AVX-512 or AVX2, or two of NEON."""
        return 16 if "+avx512bw" in self.features.split(",") else 8

    @property
    def is_windows(self) -> bool:
        """There llvmlite has only LLVM's older linker, which may put code and its data gigabytes apart."""
        return "-windows" in self.triple

    def machine(self) -> llvm.TargetMachine:
        if self.is_windows:  # ELF, as that linker's COFF needs unwind tables to lie close above the code
            return target_machine(f"{self.triple}-elf", self.name, self.features, "large")
        return target_machine(*self)


@cache
def host() -> Processor:
    processor = Processor(llvm.get_process_triple(), llvm.get_host_cpu_name(), "")
    if processor.architecture not in ("x86_64", "aarch64"):
        raise BackendUnavailable(f"it runs on x86-64 and AArch64, and this is {processor.architecture}")
    return processor._replace(features=llvm.get_host_cpu_features().flatten())


def adapter() -> Adapter:
    return Adapter(0, f"CPU ({host().architecture}, {host().name})", hardware=False)


def compiled(text: str, processor: Processor, thorough: bool = False, coroutines: bool = False) -> bytes:
    """An object file."""
    machine = processor.machine()
    with optimised(text, machine, thorough, coroutines) as module:
        code: bytes = machine.emit_object(module)
    return code


def _c_imports() -> dict[str, int]:
    """C's functions that the process does not have under their own names."""
    if sys.platform != "win32":
        return {}
    return {"timespec_get": ctypes.cast(ctypes.cdll.ucrtbase["_timespec64_get"], ctypes.c_void_p).value or 0}


class JitLinker:
    def __init__(self) -> None:
        self._jit = llvm.create_lljit_compiler(host().machine(), use_jit_link=not host().is_windows)
        self._numbers = count()

    def load(self, code: bytes, imports: Mapping[str, int], exports: Iterable[str]) -> llvm.ResourceTracker:
        """The code stays until the result is closed, and that gives the address of each export."""
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for name, address in {**_c_imports(), **imports}.items():
            builder.import_symbol(name, address)
        for name in exports:
            builder.export_symbol(name)
        return builder.link(self._jit, f"library{next(self._numbers)}")

    def close(self) -> None:
        self._jit.close()
