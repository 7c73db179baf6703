"""The user's modules, and the files that a scene was made from."""

import gc
import linecache
import os
import sys
import typing
from collections.abc import Mapping, Sequence
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, SourceFileLoader
from time import monotonic, sleep
from types import CodeType, ModuleType
from typing import Any, Self, TypeAlias

from isoshade.frontend.watching import on_read
from isoshade.viewer.reloading.ownership import Ownership

Modules: TypeAlias = dict[str, ModuleType]

# Polling sees a save however it is made: in place, by renaming, through a link or on a network drive.
_POLL_SECONDS = 0.1
_SETTLE_SECONDS = 0.05  # so that a file is not read between the steps of a save


class Sources:
    """Within its `with` block it sees each import, shader and picture. It leaves the modules unchanged."""

    def __init__(self) -> None:
        self._ownership = Ownership()
        self._stamps: dict[str, object] = {}  # each file's times and size, taken before it was read
        self._next_poll = 0.0

    def __enter__(self) -> Self:
        self._before = self.modules()
        for module in self._before.values():
            if file := vars(module).get("__file__"):
                self.watch(file)
        sys.meta_path.insert(0, self)
        self._reading = on_read.set(self.watch)
        return self

    def __exit__(self, *_: object) -> None:
        on_read.reset(self._reading)
        sys.meta_path.remove(self)
        sys.modules.update(self._before)

    def watch(self, file: str | os.PathLike[str]) -> None:
        """It need not exist yet."""
        file = os.path.abspath(file)
        if file not in self._stamps:
            self._stamps[file] = _stamp(file)

    def changed(self) -> bool:
        """Whether a save has finished since the last time that this said so. Cheap to ask often."""
        if monotonic() < self._next_poll:
            return False
        self._next_poll = monotonic() + _POLL_SECONDS
        if (stamps := self._current_stamps()) == self._stamps:
            return False
        sleep(_SETTLE_SECONDS)
        if stamps != self._current_stamps():
            return False
        self._stamps = stamps
        return True

    def _current_stamps(self) -> dict[str, object]:
        return {file: _stamp(file) for file in self._stamps}

    def is_users(self, namespace: Mapping[str, Any]) -> bool:
        """Whether these are the globals of one of the user's modules."""
        spec, file = namespace.get("__spec__"), namespace.get("__file__")
        name = getattr(spec, "name", "")
        if isinstance(file, str):
            return file.lower().endswith(".py") and self._ownership.owns(file, name)
        # A package with no __init__.py has no code, but holds on to its modules.
        folders = list(getattr(spec, "submodule_search_locations", None) or ())
        return bool(folders) and all(self._ownership.owns(folder, name) for folder in folders)

    def modules(self) -> Modules:
        everything = list(sys.modules.items())
        return {
            name: each for name, each in everything if type(each) is ModuleType and self.is_users(vars(each))
        }

    def forget(self) -> None:
        """Makes the next import of each of the user's modules run it afresh."""
        self.restore({})
        sys.path[:] = dict.fromkeys(sys.path)  # a scene that adds a folder does so each time
        invalidate_caches()
        for file in self._stamps:
            linecache.cache.pop(file, None)

    def restore(self, modules: Modules) -> None:
        for name in self.modules().keys() - {"__main__"}:
            del sys.modules[name]
        sys.modules.update(modules)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """As a finder it also learns of modules that fail to import, whose next save may fix the scene."""
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if (
                    spec.origin
                    and type(spec.loader) is SourceFileLoader
                    and self._ownership.owns(spec.origin, name)
                ):
                    self.watch(spec.origin)
                    spec.loader = _UncachedLoader(name, spec.origin)
                return spec
        for folder in sys.path if path is None else path:
            stem = os.path.join(folder, name.rpartition(".")[2])
            if self._ownership.owns(stem, name):
                self.watch(f"{stem}.py")
                self.watch(os.path.join(stem, "__init__.py"))
        return None


def free_old_modules() -> None:
    """A module refers to itself, so only the collector frees it, with the device memory that it holds."""
    # `typing` caches `Uniform[Struct]`, and so the struct's module. It has no public way to let go.
    for clear in getattr(typing, "_cleanups", ()):
        clear()
    gc.collect()


class _UncachedLoader(SourceFileLoader):
    """Cached bytecode goes by whole seconds and size, so it misses a quick change of one digit."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def _stamp(file: str) -> object:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
