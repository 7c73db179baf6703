"""What is reloaded, and what reloading leaves behind."""

import gc
import sys
from collections import Counter
from importlib import import_module
from types import ModuleType, SimpleNamespace

import pytest

import isoshade as iso
from isoshade import plugins
from isoshade.backend import hookimpl
from isoshade.viewer.reloading import Sources, sources
from support.command_line import succeeds
from support.live import plain

HELPER = """\
import numpy as np
import isoshade as iso

@iso.struct
class Look:
    red: float

@iso.fragment
def tint(look: iso.Uniform[Look], data: iso.Storage[float]) -> iso.vec4:
    return iso.vec4(look.red * data[0])

BALLAST = type("Ballast", (), {})()
"""
SETUP = (
    "tint, helper.data = device.pipeline(iso.fullscreen, helper.tint), device.buffer(helper.np.ones(9, 'f'))"
)
DRAW = "frame.target.draw(tint, 3, look=helper.Look(1), data=helper.data); referee.drew(frame, {n})"
TOP = "import sys, helper, referee; sys.path.insert(0, 'extra')"


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(sources, "_POLL_SECONDS", 0)
    monkeypatch.setattr(sources, "_SETTLE_SECONDS", 0)


class CountingDriver:
    def __init__(self, driver, alive):
        self._driver, self._alive = driver, alive

    def __getattr__(self, name):
        method = getattr(self._driver, name)
        if not name.startswith("create_"):
            return method

        def create(spec):
            handle = method(spec)
            self._alive[id(handle)] = name, handle
            return handle

        return create

    def release(self, handle):
        self._alive.pop(id(handle), None)
        self._driver.release(handle)


@pytest.mark.needs("display")
def test_reloads_leak_nothing(glfw, workdir, monkeypatch):
    alive, counts, real = {}, [], plugins.backend("vulkan")
    windows = real.windows._replace(open=lambda *given: CountingDriver(real.windows.open(*given), alive))
    counted = real._replace(name="counted", windows=windows)

    def save(n, broken=False):
        failure = "; 1 / 0" * broken
        (workdir / "scene.py").write_text(plain(n, top=TOP, setup=SETUP, draw=DRAW.format(n=n) + failure))

    def drew(frame, n):
        if frame.index == 1:
            save(-1, broken=True)
        if frame.index == 2:
            frame.target.device.wait()
            kinds = Counter(type(each).__name__ for each in gc.get_objects())
            held = {name: kinds[name] for name in ("Ballast", "module", "Scene", "SourceFile", "Pipeline")}
            on_device = Counter(kind for kind, _ in alive.values())
            counts.append((held, on_device, len(sys.modules), len(sys.path), len(sys.meta_path)))
            if n == 6:
                raise KeyboardInterrupt
            save(n + 1)

    monkeypatch.setitem(sys.modules, "referee", SimpleNamespace(drew=drew))
    (workdir / "helper.py").write_text(HELPER)
    save(0)
    plugin = ModuleType("counting")
    plugin.isoshade_backends = hookimpl(lambda: [counted], specname="isoshade_backends")
    finders, ours = list(sys.meta_path), sys.modules["support.live"]
    with plugins.added(plugin), pytest.raises(AssertionError, match="Aborted"):
        succeeds("show", "scene.py", "--backend", "counted", "--size", "8x8", "--frames", 100)
    assert len(counts) == 7
    assert counts[2:] == [counts[2]] * 5
    held, on_device, *_ = counts[2]
    assert on_device["create_target"] == 2  # the scene's, and that of the one to fall back on
    assert 2 <= held["Ballast"] <= 3  # the last struct of each name is remembered, even a broken save's
    assert (sys.meta_path, sys.modules["support.live"]) == (finders, ours)


def test_only_the_users_modules_are_watched_or_forgotten(workdir):
    files = {"mine": "code", "wheel_in_venv": "venv/lib/site-packages", "wheel_elsewhere": "target"}
    for name, folder in files.items():
        (workdir / folder).mkdir(parents=True)
        (workdir / folder / f"{name}.py").write_text("")
        sys.path.append(str(workdir / folder))
    (workdir / "target" / "wheel_elsewhere-1.dist-info").mkdir()
    others = ["wheel_in_venv", "wheel_elsewhere", "isoshade", "isoshade.api", "isoshade_gl", "numpy", "json"]
    with Sources() as watched:
        before = {name: import_module(name) for name in ["mine", *others]}
        for name in others[:2]:
            (workdir / files[name] / f"{name}.py").write_text("changed = True")
        assert not watched.changed()
        (workdir / "code" / "mine.py").write_text("changed = True")
        assert watched.changed()
        assert not watched.changed()
        watched.forget()
        assert import_module("mine").changed
        assert all(sys.modules[name] is before[name] for name in others)


def test_a_save_in_progress_is_left_to_finish(workdir, monkeypatch):
    file, steps = workdir / "scene.py", ["half", "half and the rest"]
    file.write_text("old")
    monkeypatch.setattr(sources, "sleep", lambda _: steps and file.write_text(steps.pop(0)))
    with Sources() as watched:
        watched.watch(file)
        file.unlink()
        assert [watched.changed() for _ in range(4)] == [False, False, True, False]


@pytest.mark.needs("display")
def test_a_scene_with_no_file_to_mend_raises(glfw):
    @iso.scene
    def failing(device):
        return lambda frame: 1 / (frame.index - 2)

    with pytest.raises(ZeroDivisionError):
        failing.show(size=(8, 8), reload=False)
