"""Packs a scene for a worker that may not have its file: a script, a notebook, another machine.

Shaders compile from source, so the source travels with the functions.
"""

import ast
import linecache
import marshal
import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from isoshade.errors import Error
from isoshade.frames.base import SceneBase
from isoshade.userfiles.running import users_modules

_registry_lock = threading.Lock()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also lists the functions that are pickled with their code, and not by name."""

    def __init__(self, file: BytesIO) -> None:
        super().__init__(file)
        self.functions: list[FunctionType] = []

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would erase the name of its file
            return marshal.loads, (marshal.dumps(value),)
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            self.functions.append(value)
        return reduced


def pack(scene: SceneBase) -> bytes:
    """A series of pickles: the scene, each function with its annotations' globals, then the sources."""
    file = BytesIO()
    pickler = _Pickler(file)
    sources: dict[str, list[str]] = {}
    try:
        with _users_modules_by_value():
            pickler.dump(scene)
            for function in pickler.functions:  # the list grows as more functions are pickled
                name = function.__code__.co_filename
                lines = sources.setdefault(name, linecache.getlines(name))
                names = _annotation_names("".join(lines)) & function.__globals__.keys()
                pickler.dump((function, {name: function.__globals__[name] for name in names}))
        pickler.dump(sources)
    except (pickle.PicklingError, TypeError) as error:
        raise Error(
            f"scene {scene.name!r} uses something that cannot be sent to a worker: {error}"
        ) from error
    return file.getvalue()


def unpack(data: bytes) -> SceneBase:
    unpickler = pickle.Unpickler(BytesIO(data))
    scene: SceneBase = unpickler.load()
    while isinstance(part := unpickler.load(), tuple):
        function, names = part
        function.__globals__.update(names)
    for name, lines in part.items():
        if linecache.getlines(name) != lines:
            linecache.cache[name] = (sum(map(len, lines)), None, lines, name)
    return scene


@lru_cache(16)
def _annotation_names(source: str) -> frozenset[str]:
    """cloudpickle takes the globals that bytecode uses. The compiler also reads annotations."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # a file in mid-edit; the compiler reports it if a shader lives there
        return frozenset()
    pending = [getattr(node, "annotation", None) or getattr(node, "returns", None) for node in ast.walk(tree)]
    names = set()
    for annotation in filter(None, pending):
        for node in ast.walk(annotation):
            if isinstance(node, ast.Name):
                names.add(node.id)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                names |= _annotation_names(f"_: {node.value}")
    return frozenset(names)


@contextmanager
def _users_modules_by_value() -> Iterator[None]:
    """Workers can import what is installed, but not a file that was loaded by its path, nor its siblings."""
    with _registry_lock:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [module for name, module in users_modules().items() if name not in registered]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
