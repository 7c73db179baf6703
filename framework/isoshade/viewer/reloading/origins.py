"""Works out how to make a scene again, given only the object that `show` was called on."""

import sys
import threading
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import count
from multiprocessing import parent_process
from pathlib import Path
from types import ModuleType

from isoshade.errors import Error
from isoshade.frames.base import SceneBase
from isoshade.userfiles.running import compile_file, instead_of_show
from isoshade.viewer.reloading.sources import Sources

_NOT_MAIN = "_isoshade_script"

_shows = count()  # a script may show several scenes in turn


def origin_of(scene: SceneBase, sources: Sources) -> Callable[[], SceneBase] | None:
    """A function that runs as little of the program as will give the scene, or None if no file will."""
    if threading.current_thread() is not threading.main_thread() or parent_process():
        return None  # run again, the program would start another of these, with another window
    earlier_shows = next(_shows)
    modules = sources.modules()
    main = modules.get("__main__")
    for name, module in modules.items():
        if module is not main and (variable := _variable(module, scene)):
            return partial(_from_module, name, variable, earlier_shows)
    if main is None or main.__file__ is None:
        return None
    script = Path(main.__file__).absolute()
    return partial(_from_script, script, main.__package__, _variable(main, scene), earlier_shows)


def _variable(module: ModuleType, scene: SceneBase) -> str | None:
    return next((name for name, value in vars(module).items() if value is scene), None)


def _from_module(name: str, variable: str, earlier_shows: int) -> SceneBase:
    scene = _until_show(partial(import_module, name), earlier_shows) or getattr(
        sys.modules[name], variable, None
    )
    if not isinstance(scene, SceneBase):
        raise Error(f"the module {name} no longer has a scene named {variable!r}")
    return scene


def _from_script(path: Path, package: str | None, variable: str | None, earlier_shows: int) -> SceneBase:
    """What is under `if __name__ == "__main__"` runs again only if the scene is made there."""
    code = compile_file(path)
    for name in (_NOT_MAIN, "__main__") if variable else ("__main__",):
        module = sys.modules[name] = ModuleType(name)
        module.__file__, module.__package__ = str(path), package
        scene = _until_show(partial(exec, code, vars(module)), earlier_shows) or vars(module).get(
            variable or ""
        )
        if isinstance(scene, SceneBase):
            return scene
    raise Error(f"{path} no longer shows a scene")


class _Reached(BaseException):
    """Stops a script at its call to `show`: what comes after is for when the window has closed."""

    def __init__(self, scene: SceneBase) -> None:
        self.scene = scene


def _until_show(run: Callable[[], object], earlier_shows: int) -> SceneBase | None:
    calls = count()

    def intercept(scene: SceneBase) -> None:
        if next(calls) >= earlier_shows:
            raise _Reached(scene)

    token = instead_of_show.set(intercept)
    try:
        run()
    except _Reached as reached:
        return reached.scene
    finally:
        instead_of_show.reset(token)
    return None
