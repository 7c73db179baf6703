"""What a case is, and how one is declared."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from isoshade import Device
from isoshade.backend import Capability, DriverInfo, Format, FormatUse

_Decorator: TypeAlias = Callable[[Callable[..., None]], None]


class Case(NamedTuple):
    """`run` raises if the device does something wrong."""

    name: str
    subject: Capability | tuple[Format, FormatUse] | None  # None is what every back end does
    run: Callable[[Device], None]

    @property
    def capability(self) -> str:
        """The heading that it is reported under."""
        if isinstance(self.subject, tuple):
            return f"formats:{self.subject[1]}"
        return self.subject or "core"

    def declared_by(self, info: DriverInfo) -> bool:
        if isinstance(self.subject, tuple):
            format, use = self.subject
            return use in info.formats.get(format.name, ())
        return self.subject is None or self.subject in info.capabilities


REGISTERED: list[Case] = []


def case(capability: Capability | None = None, *, each: Iterable[Any] = ()) -> _Decorator:
    """Registers a function of a device: once, or with each value as its second argument."""

    def register(function: Callable[..., None]) -> None:
        for arguments in [(value,) for value in each] or [()]:
            _add(function, capability, arguments, list(map(_label, arguments)))

    return register


def format_case(use: FormatUse, formats: Iterable[Format]) -> _Decorator:
    """Registers a function of a device and a format, for each format."""

    def register(function: Callable[..., None]) -> None:
        for format in formats:
            _add(function, (format, use), (format,), [format.name])

    return register


def _label(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else getattr(value, "__name__", str(value))


def _add(
    function: Callable[..., None],
    subject: Capability | tuple[Format, FormatUse] | None,
    arguments: tuple[Any, ...],
    labels: list[str],
) -> None:
    area = function.__module__.rpartition(".")[2]
    name = f"{area}.{function.__name__}" + "".join(f"[{label}]" for label in labels)
    REGISTERED.append(Case(name, subject, lambda device: function(device, *arguments)))
