"""Runs a user's file afresh, and knows which of the loaded modules are the user's own."""

import linecache
import os
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from importlib import invalidate_caches
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source, find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from isoshade.errors import Error

# Set while a file is run only to get at its scene. `Scene.show` then calls this, and opens no window.
instead_of_show: ContextVar[Callable[[Any], None] | None] = ContextVar("instead_of_show", default=None)

_files: dict[str, int] = {}  # each loaded file, and a number for it


def run_file(path: Path) -> ModuleType:
    """Runs a file afresh, as a module that can import its siblings. They too are run afresh."""
    code = compile_file(path)
    path = path.resolve()
    _files.setdefault(str(path), len(_files))
    _import_from(path.parent)
    name = _free_module_name(path)
    spec = spec_from_file_location(name, path, loader=SourceFileLoader(name, str(path)))
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    token = instead_of_show.set(lambda scene: None)
    try:
        exec(code, vars(module))
    finally:
        instead_of_show.reset(token)
    return module


def compile_file(path: Path) -> CodeType:
    """Not through a loader: its bytecode cache misses two saves within a second."""
    try:
        source = decode_source(path.read_bytes())
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    except (SyntaxError, UnicodeDecodeError) as error:
        raise Error(f"cannot read {path}: save it as UTF-8 ({error})") from None
    return compile(source, path.resolve(), "exec", dont_inherit=True)


def _import_from(folder: Path) -> None:
    """Puts a folder first on the path, and forgets the user's modules that would hide what is in it."""
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    invalidate_caches()
    for name, module in users_modules().items():
        package = name.partition(".")[0]
        if (folder / package).is_dir() or (folder / f"{package}.py").exists():
            del sys.modules[name]
        linecache.cache.pop(module.__file__ or "", None)


def _free_module_name(path: Path) -> str:
    """The name by which its siblings would import the file, unless that means another module."""
    if path.stem.isidentifier() and path.stem not in sys.modules:
        spec = find_spec(path.stem)
        if spec and spec.origin == str(path):
            return path.stem
    return f"_isoshade_file_{_files[str(path)]}"


def users_modules() -> dict[str, ModuleType]:
    """The loaded files, and the modules that were imported from beside them."""
    modules = {name: module for name, module in list(sys.modules.items()) if type(module) is ModuleType}
    return {name: module for name, module in modules.items() if name != "__main__" and is_users(vars(module))}


def is_users(namespace: Mapping[str, Any]) -> bool:
    """Whether these globals are those of a loaded file, or of a module imported from beside one."""
    name, file = namespace.get("__name__") or "", namespace.get("__file__") or ""
    package = name.partition(".")[0]
    if package == "isoshade" or not file.lower().endswith(".py"):
        return False
    # The folder on the path that the module was found in: "a.b" is a/b.py or a/b/__init__.py.
    folder = (
        file.removesuffix(".py").removesuffix(f"{os.sep}__init__").removesuffix(name.replace(".", os.sep))
    )
    return file in _files or any(folder == os.path.join(os.path.dirname(path), "") for path in _files)
