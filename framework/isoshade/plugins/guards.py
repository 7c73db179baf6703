"""Wraps what a plugin offers, so that its failures are errors that name it, and stop nothing else."""

from collections.abc import Callable, Sequence
from typing import Any

from isoshade.backend import Adapter, Backend, CodeTarget, DriverInfo, Openers
from isoshade.errors import BackendUnavailable, Error

# A plugin that calls `sys.exit` must not end the program either. Ctrl-C still does.
FAILURES = (Exception, SystemExit)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def guarded_backend(backend: Backend) -> Backend:
    """However it fails to list or open its devices, it is unavailable, and the next can be tried."""

    def guard(
        function: Callable[..., Any], doing: str, wanted: str, fits: Callable[[Any], bool]
    ) -> Callable[..., Any]:
        return _guard(
            function, f"the {backend.name} back end failed to {doing}", wanted, fits, BackendUnavailable
        )

    def guard_open(function: Callable[..., Any]) -> Callable[..., Any]:
        if isinstance(function, Openers):
            return Openers(guard_open(function.plain), guard_open(function.for_kernels))
        return guard(function, "open", "a Driver", _is_driver)

    windows = backend.windows
    return backend._replace(
        adapters=guard(backend.adapters, "list its devices", "a list of Adapter", _are_adapters),
        open=guard_open(backend.open),
        windows=windows and windows._replace(open=guard_open(windows.open)),
    )


def guarded_code_target(target: CodeTarget) -> CodeTarget:
    failed = f"the code target {target.name!r} failed"
    return target._replace(
        emit=_guard(target.emit, failed, "str or bytes", lambda code: isinstance(code, str | bytes), Error)
    )


def _guard(
    function: Callable[..., Any], failed: str, wanted: str, fits: Callable[[Any], bool], kind: type[Error]
) -> Callable[..., Any]:
    def call(*arguments: object) -> Any:
        try:
            if fits(result := function(*arguments)):
                return result
        except kind:
            raise
        except FAILURES as error:
            raise kind(f"{failed}: {error if isinstance(error, Error) else describe(error)}") from error
        raise kind(f"{failed}: it returned {type(result).__name__}, not {wanted}")

    return call


def _is_driver(driver: object) -> bool:
    return isinstance(getattr(driver, "info", None), DriverInfo)


def _are_adapters(adapters: object) -> bool:
    return isinstance(adapters, Sequence) and all(isinstance(each, Adapter) for each in adapters)
