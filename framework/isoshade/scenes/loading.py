"""Finds a scene, or any other object, in a user's file."""

import linecache
import sys
from collections.abc import Callable
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from isoshade import plugins
from isoshade.errors import Error, nearest
from isoshade.scenes.definition import Scene

_folders: set[Path] = set()  # those that hold a loaded file
_names: dict[Path, str] = {}  # each loaded file's module name


def find_scene(reference: str) -> Scene:
    """The scene that a registered name, or `file.py[:name]`, stands for."""
    path, name = split_reference(reference)
    if path is None:
        return plugins.scene(reference)
    found: Scene = find_in_file(path, name, "scene", lambda value: isinstance(value, Scene))
    return found


def split_reference(reference: str) -> tuple[Path | None, str | None]:
    """The two parts of `file.py[:name]`. Neither is there if the text has another form."""
    if reference.endswith(".py"):
        return Path(reference), None
    file, _, name = reference.rpartition(":")
    return (Path(file), name or None) if file.endswith(".py") else (None, None)


def find_in_file(path: Path, name: str | None, noun: str, fits: Callable[[object], bool]) -> Any:
    """The object of that name, or else the only one that fits. The file's own go before imported ones."""
    members = vars(run_file(path))
    fitting = {key: value for key, value in members.items() if fits(value)}
    if name in fitting:
        return fitting[name]
    if name in members:
        raise Error(f"{name!r} in {path} is not a {noun}: {nearest(name, list(fitting))}")
    if name is not None:
        raise Error(f"{path} has no {noun} named {name!r}: {nearest(name, list(fitting))}")
    if not fitting:
        raise Error(f"{path} defines no {noun}")
    own = {key: value for key, value in fitting.items() if _module_of(value) == members["__name__"]}
    first, *others = choices = own or fitting
    if any(choices[other] is not choices[first] for other in others):
        raise Error(f"{path} has more than one {noun}; add one of {', '.join(f':{key}' for key in choices)}")
    return choices[first]


def _module_of(value: object) -> str | None:
    return getattr(value.setup if isinstance(value, Scene) else value, "__module__", None)


def run_file(path: Path) -> ModuleType:
    """Runs a file afresh, as a module that can import its siblings."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    path = path.resolve()
    _folders.add(path.parent)
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    name = _names.setdefault(path, _free_module_name(path))
    spec = spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    linecache.cache.pop(str(path), None)
    # Not through the loader: its bytecode cache misses two saves within a second.
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def _free_module_name(path: Path) -> str:
    """The name by which its siblings would import the file, unless that means another module."""
    if path.stem.isidentifier() and path.stem not in sys.modules:
        spec = find_spec(path.stem)
        if spec is None or spec.origin == str(path):
            return path.stem
    return f"_isoshade_file_{len(_names)}"


def is_users(module_name: str, file: str) -> bool:
    """Whether a module is a loaded file, or was imported from beside one."""
    path, package = Path(file), module_name.partition(".")[0]
    return any(path.parent == folder or path.is_relative_to(folder / package) for folder in _folders)
