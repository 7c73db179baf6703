"""Looks objects up across the plugins. The first to take a name keeps it, and built-ins come first."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from typing import Any, Generic, NamedTuple, TypeVar

from isoshade.backend import Backend, CodeTarget
from isoshade.errors import BackendUnavailable, Error, nearest
from isoshade.plugins.hookspecs import Scene
from isoshade.plugins.plugin import Plugin, Problem

Item = TypeVar("Item")

# Our own entry points, as pyproject.toml has them. A program that names a built-in then starts without
# `importlib.metadata`, which is slow to import.
BUILT_IN = {name: f"isoshade_{name}" for name in ("gallery", "gl", "llvm", "numpy", "vulkan")}

_added: list[Plugin] = []


@cache
def _built_in() -> list[Plugin]:
    return [Plugin(name, partial(import_module, module)) for name, module in BUILT_IN.items()]


@cache
def _installed() -> list[Plugin]:
    """Other packages' plugins. They are found late, since that reads a file of every installed package."""
    from importlib.metadata import entry_points

    points = sorted(entry_points(group="isoshade"), key=lambda point: point.name)
    return [Plugin(point.name, point.load) for point in points if BUILT_IN.get(point.name) != point.value]


def _plugins() -> Iterator[Plugin]:
    yield from _built_in()
    yield from (*_installed(), *_added)


@contextmanager
def added(plugin: object, name: str | None = None) -> Iterator[None]:
    """Within the block, an object or module with hooks counts as installed, for every thread."""
    entry = Plugin(name or getattr(plugin, "__name__", None) or type(plugin).__name__, lambda: plugin)
    _added.append(entry)
    try:
        yield
    finally:
        _added.remove(entry)


class _Catalogue(NamedTuple, Generic[Item]):
    """All that the plugins offer through one hook: back ends, code targets or scenes."""

    hook: str
    kind: type[Item]
    noun: str

    def scan(self, until: str | None = None) -> tuple[dict[str, Item], list[Problem]]:
        """Plugins after the one that has the name `until` stay unloaded."""
        found: dict[str, Item] = {}
        owners: dict[str, str] = {}
        problems: list[Problem] = []
        for plugin in _plugins():
            offer = plugin.offer(self.hook, self.kind)
            problems += [Problem(plugin.name, problem) for problem in offer.problems]
            for item in offer.objects:
                if item.name in found:
                    clash = f"offers a {self.noun} {item.name!r}, a name that {owners[item.name]!r} has taken"
                    problems.append(Problem(plugin.name, clash))
                else:
                    found[item.name], owners[item.name] = item, plugin.name
            if until in found:
                break
        return found, problems

    def find(self, name: str, error: type[Error] = Error) -> Item:
        if not isinstance(name, str):
            raise error(f"a {self.noun} goes by its name, not by a {type(name).__name__}")
        found, problems = self.scan(until=name)
        if name not in found:
            unknown = f"there is no {self.noun} named {name!r}: {nearest(name, list(found))}"
            raise error("\nnote: ".join([unknown, *map(str, problems)]))
        return found[name]


_BACKENDS = _Catalogue("isoshade_backends", Backend, "back end")
_CODE_TARGETS = _Catalogue("isoshade_code_targets", CodeTarget, "code target")
_SCENES = _Catalogue[Any]("isoshade_scenes", Scene, "scene")


def backends() -> Mapping[str, Backend]:
    """In order of rank."""
    return dict(sorted(_BACKENDS.scan()[0].items(), key=lambda item: item[1].rank))


def backend(name: str) -> Backend:
    return _BACKENDS.find(name, BackendUnavailable)


def code_targets() -> Mapping[str, CodeTarget]:
    return _CODE_TARGETS.scan()[0]


def code_target(name: str) -> CodeTarget:
    return _CODE_TARGETS.find(name)


def scenes() -> Mapping[str, Any]:
    """Each is an `isoshade.Scene`."""
    return _SCENES.scan()[0]


def scene(name: str) -> Any:
    return _SCENES.find(name)


def problems() -> list[Problem]:
    """Loads every plugin, and says what was ignored and why."""
    found = [*_BACKENDS.scan()[1], *_CODE_TARGETS.scan()[1], *_SCENES.scan()[1]]
    return list(dict.fromkeys(found))
