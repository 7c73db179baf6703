"""The threads that run a batch. What they do is in `pool.ll`, which describes the records made here."""

import ctypes
import os
import struct
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from string import Template

from isoshade import Error
from isoshade_llvm.caching import cached
from isoshade_llvm.cpu import native
from isoshade_llvm.cpu.memory import Buffer

_PIECE_BYTES = 128 << 10

_STEP = struct.Struct("<QQ4I")
_TRANSFER = struct.Struct("<QQ4I3Q")

# What differs between processors: a hint that a thread is spinning, and the mode of float arithmetic, which
# another library may have set to flush denormals. Each has its default mode beside it.
_X86 = """
define internal void @pause() nounwind {
  call void @llvm.x86.sse2.pause()
  ret void
}
define internal i64 @set_float_mode(i64 %new) nounwind {
  %mode = alloca i64
  store i64 0, ptr %mode
  call void @llvm.x86.sse.stmxcsr(ptr %mode)
  %old = load i64, ptr %mode
  store i64 %new, ptr %mode
  call void @llvm.x86.sse.ldmxcsr(ptr %mode)
  ret i64 %old
}"""
_ARM = """
define internal void @pause() nounwind {
  call void @llvm.aarch64.hint(i32 1)
  ret void
}
define internal i64 @set_float_mode(i64 %new) nounwind {
  %old = call i64 @llvm.aarch64.get.fpcr()
  call void @llvm.aarch64.set.fpcr(i64 %new)
  ret i64 %old
}"""
_ARCHITECTURES = {"x86_64": (_X86, 0x1F80), "aarch64": (_ARM, 0)}

_PYTHON_FUNCTIONS = (
    "PyThread_acquire_lock_timed",
    "PyThread_release_lock",
    "PyEval_SaveThread",
    "PyEval_RestoreThread",
    "PyErr_CheckSignals",
)
_new_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
_take_lock = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(
    ("PyThread_acquire_lock", ctypes.pythonapi)
)
_free_lock = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyThread_free_lock", ctypes.pythonapi))


class _PoolRecord(ctypes.Structure):
    _fields_ = (("native", ctypes.c_int64 * 24), ("count", ctypes.c_int64), ("workers", ctypes.c_void_p))


class _Worker(ctypes.Structure):
    _fields_ = (
        ("native", ctypes.c_int64),
        ("pool", ctypes.c_void_p),
        ("scratch", ctypes.c_void_p),
        ("lock", ctypes.c_void_p),
        ("more_native", ctypes.c_int64 * 12),
    )


def pool_text(architecture: str) -> str:
    functions, float_mode = _ARCHITECTURES[architecture]
    template = Template(Path(__file__).with_suffix(".ll").read_text())
    return template.substitute(DEFAULT_FLOAT_MODE=float_mode, PIECE_BYTES=_PIECE_BYTES) + functions


def dispatch_step(function: int, groups: tuple[int, int, int], indirect: int, arguments: bytes) -> bytes:
    padding = bytes(-len(arguments) % 8)
    return (
        _STEP.pack(function, indirect, *groups, _STEP.size + len(arguments) + len(padding))
        + arguments
        + padding
    )


def transfer_step(function: int, destination: int, source: int, size: int) -> bytes:
    """`function` is a pool's `copy`, or its `fill`, whose source is the word itself."""
    pieces = -(-size // _PIECE_BYTES)
    return _TRANSFER.pack(function, 0, pieces, 1, 1, _TRANSFER.size, destination, source, size)


def usable_cores() -> int:
    if chosen := os.environ.get("ISOSHADE_THREADS"):
        if not chosen.isdecimal() or not 1 <= int(chosen) <= 4096:
            raise Error(f"ISOSHADE_THREADS must be a number from 1 to 4096, not {chosen!r}")
        return int(chosen)
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class ThreadPool:
    def __init__(self, linker: native.JitLinker) -> None:
        host, count = native.host(), usable_cores()
        code = cached(
            str(host), None, lambda: native.compiled(pool_text(host.architecture), host, thorough=True)
        )
        imports = {
            name: ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0
            for name in _PYTHON_FUNCTIONS
        }
        self._library = linker.load(
            code, imports, ("lead", "serve", "dismiss", "isoshade_poll", "copy", "fill")
        )
        self.copy: int = self._library["copy"]
        self.fill: int = self._library["fill"]
        self.kernel_imports: dict[str, int] = {"isoshade_poll": self._library["isoshade_poll"]}
        # `lead` is called with the GIL, and ctypes raises whatever a signal handler left it.
        self._lead = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)(
            self._library["lead"]
        )
        self._workers = (_Worker * count)()
        self._shared = _PoolRecord(count=count, workers=ctypes.addressof(self._workers))
        self._scratch: list[Buffer] = []  # one, unless Ctrl-C came as it was being replaced
        self._scratch_bytes = 0  # for each worker
        self._threads: list[threading.Thread] = []
        for worker in self._workers:
            worker.pool, worker.lock = ctypes.addressof(self._shared), _new_lock()
            _take_lock(worker.lock, 1)

    def start(self) -> None:
        with suppress(RuntimeError):  # the process may have no more threads, and those that it has will do
            for worker in self._workers[1:]:
                thread = threading.Thread(
                    target=self._serve, args=(worker,), name="isoshade-cpu", daemon=True
                )
                self._threads.append(thread)
                thread.start()

    def reserve(self, size: int) -> None:
        """Gives each worker at least that much scratch memory."""
        size += -size % 64
        if size > self._scratch_bytes:
            self._scratch.append(scratch := Buffer(size * len(self._workers)))
            for number, worker in enumerate(self._workers):
                worker.scratch = scratch.address + number * size
            self._scratch, self._scratch_bytes = [scratch], size

    def run(self, steps: bytearray) -> None:
        self._lead(self._workers, ctypes.byref(ctypes.c_char.from_buffer(steps)), len(steps))

    def close(self) -> None:
        for worker in self._workers[1:]:
            self._function("dismiss")(ctypes.addressof(worker))
        for thread in self._threads:
            if thread.ident is not None:
                thread.join()
        for worker in self._workers:
            _free_lock(worker.lock)
        self._scratch.clear()
        self._library.close()

    def _serve(self, worker: _Worker) -> None:
        """The thread holds the pool, and so its code, for as long as it runs."""
        self._function("serve")(ctypes.addressof(worker))

    def _function(self, name: str) -> Callable[[int], None]:
        return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._library[name])
