"""What each local name holds at the point being compiled, and how paths meet."""

from __future__ import annotations

from isoshade import ir
from isoshade.frontend.python.model.values import (
    FAILED,
    VARIES,
    Binding,
    KnownVariable,
    Runtime,
    Static,
    key_of,
)


class Flow:
    """Changes are logged, so that joining a branch takes time only for the names that it assigns."""

    def __init__(self) -> None:
        self.names: dict[str, Binding | None] = {}
        self.reachable = True
        self.log: list[tuple[str, Binding | None]] = []  # a name, and what it held before

    def set(self, name: str, binding: Binding | None) -> None:
        old = self.names.get(name)
        if old is not binding:
            self.log.append((name, old))
            self.names[name] = binding

    def here(self) -> Junction:
        """The present state, to come back to."""
        junction = Junction(self)
        junction.add()
        return junction


class Junction:
    """A point that several paths lead to."""

    def __init__(self, flow: Flow) -> None:
        self.reached = False
        self._flow = flow
        self._seen = 0
        self._names: dict[str, Binding | None] = {}  # those that have changed since the first path

    def add(self) -> None:
        """Records that control comes here from the present point."""
        if not self._flow.reachable:
            return
        if self.reached:
            for name in self._catch_up():
                self._names[name] = _meet(self._names[name], self._flow.names[name])
        self._seen = len(self._flow.log)
        self.reached = True

    def resume(self) -> None:
        """Goes on from here, knowing only what holds on every path."""
        self._flow.reachable = self.reached
        if self.reached:
            self._catch_up()
            for name, binding in self._names.items():
                self._flow.set(name, binding)

    def _catch_up(self) -> list[str]:
        changes = self._flow.log[self._seen :]
        for name, old in changes:
            self._names.setdefault(name, old)
        return [name for name, _ in changes]


def variable_of(binding: Binding | None) -> Runtime | None:
    """The variable that holds a binding's value at run time, if one does."""
    if isinstance(binding, KnownVariable):
        return binding.variable
    return binding if isinstance(binding, Runtime) and isinstance(binding.expression, ir.Load) else None


def _meet(first: Binding | None, second: Binding | None) -> Binding | None:
    if first is second:
        return first
    if first is FAILED or second is FAILED:
        return FAILED
    if first is None or second is None:
        return None
    match first, second:
        case KnownVariable(as_int=Runtime() as exact, variable=home), KnownVariable(as_int=other) if (
            other is exact
        ):
            return KnownVariable(exact, home, exact)
    if (variable := variable_of(first)) and variable is variable_of(second):
        return variable
    if isinstance(first, Static) and isinstance(second, Static) and key_of(first) == key_of(second):
        return first
    return VARIES
