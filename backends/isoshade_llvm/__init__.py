"""Two compute-only back ends over one emitter: `cpu` runs native code, and `cuda` runs PTX."""

from collections.abc import Sequence
from importlib.util import find_spec

from isoshade import BackendUnavailable
from isoshade.backend import Adapter, Backend, ComputeDriver, hookimpl


@hookimpl
def isoshade_backends() -> list[Backend]:
    return [
        Backend("cuda", 1, _cuda_adapters, _open_cuda, rank=30),
        Backend("cpu", 1, _cpu_adapters, _open_cpu, rank=5, needs_driver=False),
    ]


def _require(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise BackendUnavailable(f'it needs an extra: pip install "isoshade[{extra}]"')


def _cpu_adapters() -> Sequence[Adapter]:
    _require("cpu", "llvmlite")
    from isoshade_llvm.cpu.native import adapter

    return [adapter()]


def _open_cpu(adapter: Adapter | None) -> ComputeDriver:
    _require("cpu", "llvmlite")
    from isoshade_llvm.cpu.driver import CpuDriver

    return CpuDriver()


def _cuda_adapters() -> Sequence[Adapter]:
    _require("cuda", "llvmlite", "cuda", "cuda.bindings")
    from isoshade_llvm.cuda.api import adapters

    return adapters()


def _open_cuda(adapter: Adapter | None) -> ComputeDriver:
    best = _cuda_adapters()[0]
    from isoshade_llvm.cuda.driver import CudaDriver

    return CudaDriver(adapter or best)
