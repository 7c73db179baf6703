"""The hooks. `wgpu` is slow to import, so that waits until a device is wanted."""

from collections.abc import Sequence

from isoshade.backend import Adapter, Backend, CodeTarget, Driver, hookimpl
from isoshade_wgpu.wgsl import emit


@hookimpl
def isoshade_backends() -> list[Backend]:
    # With a rank past 90 it opens only by name, so installing it changes no other program.
    return [Backend("wgpu", api_version=1, adapters=_adapters, open=_open, rank=100)]


@hookimpl
def isoshade_code_targets() -> list[CodeTarget]:
    return [CodeTarget("wgsl", api_version=1, emit=emit)]


def _adapters() -> Sequence[Adapter]:
    from isoshade_wgpu.adapters import find_adapters

    return list(find_adapters())


def _open(adapter: Adapter | None) -> Driver:
    from isoshade_wgpu.driver import WgpuDriver

    return WgpuDriver(adapter)
