"""Loads one plugin and calls its hooks. Whatever goes wrong in it becomes a `Problem`, not an exception."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pluggy

from isoshade.backend import API_VERSION, Backend, CodeTarget, WindowSupport
from isoshade.errors import nearest
from isoshade.plugins import hookspecs
from isoshade.plugins.guards import FAILURES, describe, guarded_backend, guarded_code_target


class Problem(NamedTuple):
    """Why a plugin, or a part of one, is ignored."""

    plugin: str
    message: str

    def __str__(self) -> str:
        return f"plugin {self.plugin!r} {self.message}"


class HookResult(NamedTuple):
    """The usable objects that one hook returned, and what was wrong with the rest."""

    objects: list[Any]
    problems: list[str]


class Plugin:
    """Loads on first use, and calls each hook at most once."""

    def __init__(self, name: str, load: Callable[[], object]) -> None:
        self.name = name
        self._load = load
        self._hooks: _Hooks | None = None

    def offer(self, hook: str, kind: type) -> HookResult:
        if self._hooks is None:
            self._hooks = _Hooks(self._load)
        return self._hooks.offer(hook, kind)


class _Hooks:
    """A manager for a single plugin, as pluggy would let one hook's exception cancel the others'."""

    def __init__(self, load: Callable[[], object]) -> None:
        self._manager = pluggy.PluginManager("isoshade")
        self._manager.add_hookspecs(hookspecs)
        self._results: dict[str, HookResult] = {}
        try:
            self._problems = self._register(load())
        except FAILURES as error:
            self._problems = [f"failed to load: {describe(error)}"]
            self._results = {hook: HookResult([], self._problems) for hook in hookspecs.HOOKS}

    def _register(self, plugin: object) -> list[str]:
        self._manager.register(plugin, "plugin")
        marked = [caller.name for caller in self._manager.get_hookcallers(plugin) or ()]
        problems = [
            f"has an unknown hook {name!r}: {nearest(name, hookspecs.HOOKS)}"
            for name in marked
            if name not in hookspecs.HOOKS
        ]
        problems += [
            f"defines {name} without `@isoshade.backend.hookimpl`"
            for name in hookspecs.HOOKS
            if name not in marked and hasattr(plugin, name)
        ]
        return problems if problems or marked else ["has no hooks"]

    def offer(self, hook: str, kind: type) -> HookResult:
        if hook not in self._results:
            self._results[hook] = self._call(hook, kind)
        return self._results[hook]

    def _call(self, hook: str, kind: type) -> HookResult:
        offer = HookResult([], list(self._problems))
        try:
            caller = getattr(self._manager.hook, hook)
            results = caller()  # pluggy drops a None
            if caller.get_hookimpls() and not results:
                offer.problems.append(f"returned nothing from {hook}, not a list of {kind.__name__}")
            for result in results:
                # A lone Backend is a tuple, and would be taken apart.
                if isinstance(result, kind | str) or not isinstance(result, Iterable):
                    wrong = type(result).__name__
                    offer.problems.append(f"returned {wrong} from {hook}, not a list of {kind.__name__}")
                    continue
                for item in result:
                    if problem := _problem_with(item, hook, kind):
                        offer.problems.append(problem)
                    else:
                        offer.objects.append(_guarded(item))
        except FAILURES as error:
            offer.problems.append(f"failed in {hook}: {describe(error)}")
        return offer


def _problem_with(item: object, hook: str, kind: type) -> str | None:
    if not isinstance(item, kind):
        return f"listed {type(item).__name__} in {hook}, not {kind.__name__}"
    if not isinstance(item, Backend | CodeTarget):
        return None
    if not isinstance(item.name, str) or not item.name:
        return f"returned a {kind.__name__} whose name is {item.name!r}"
    if item.api_version != API_VERSION:
        return f"wrote {item.name!r} for API version {item.api_version!r}; this isoshade has {API_VERSION}"
    functions = (item.adapters, item.open) if isinstance(item, Backend) else (item.emit,)
    if not all(map(callable, functions)):
        return f"gave {item.name!r} something that cannot be called where a function belongs"
    if isinstance(item, Backend) and not isinstance(item.rank, int):
        return f"gave {item.name!r} the rank {item.rank!r}, which is not an integer"
    if isinstance(item, Backend) and not isinstance(item.windows, WindowSupport | None):
        return f"gave {item.name!r} {type(item.windows).__name__} for `windows`, not WindowSupport"
    return None


def _guarded(item: object) -> object:
    if isinstance(item, Backend):
        return guarded_backend(item)
    return guarded_code_target(item) if isinstance(item, CodeTarget) else item
