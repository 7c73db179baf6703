"""Each function plays a scene through one interface, calls `run.stop()`, and returns the last picture."""

import os
import sys
from collections import deque
from collections.abc import Callable
from contextlib import closing
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image

import isoshade as iso
from isoshade import plugins
from isoshade.backend import hookimpl

from ..job import Skip, WrongResult
from .features import on_host, require

FPS = 60


class Run(NamedTuple):
    scene: iso.Scene
    frames: int
    backend: str
    raster: str | None
    from_dlpack: Callable | None  # if pictures are taken as tensors
    stop: Callable[[], None]

    @property
    def options(self):
        return {"backend": self.backend, "raster": self.raster}

    @property
    def times(self):
        return [index / FPS for index in range(self.frames)]


def api(run):
    with iso.open(run.backend, raster=run.raster) as device:
        draw, target = run.scene(device), run.scene.target(device)
        for index, time in enumerate(run.times):
            draw(iso.Frame(target, time, index=index))
            picture = run.from_dlpack(target) if run.from_dlpack else target.read()
        picture = on_host(picture)
        run.stop()
    return picture


def scene(run):
    with iso.open(run.backend, raster=run.raster) as device:
        [last] = deque(run.scene.frames(run.times, backend=device, tensors=run.from_dlpack), maxlen=1)
        picture = on_host(last)
        run.stop()
    return picture


def record(run):
    """`isoshade record`, to numbered PNG files."""
    _run_command(run, run.scene, "record", "-o", "frames/%06d.png")
    run.stop()
    return np.asarray(Image.open(f"frames/{run.frames - 1:06}.png"))


def show(run):
    """`isoshade show`. It gives no picture back, so the scene reads its own last one."""
    _require_display()
    pictures = []

    def after_draw(device, frame):
        if frame.index == run.frames - 1:
            pictures.append(frame.target.read())
            run.stop()

    _run_command(run, observed(run.scene, run.scene.size, after_draw), "show")
    return pictures[0]


def window(run):
    """A loop of one's own, to which isoshade adds no wait."""
    _require_display()
    with iso.Window(*run.scene.size, format=run.scene.format, depth=run.scene.depth, **run.options) as opened:
        draw = run.scene(opened.device)
        for _ in range(run.frames):
            draw(opened.next_frame())
            opened.present()
        opened.device.wait()
        run.stop()
        return opened.target.read()


def widget(run):
    """Sends the messages that a browser would, and takes the JPEG files that answer them."""
    require("anywidget")
    import anywidget
    import ipywidgets

    made, answer = [], {}
    ipywidgets.Widget.on_widget_constructed(made.append)
    request = {"method": "custom", "content": {"view": "benchmark", "events": [], "ended": []}}
    with closing(run.scene.widget(**run.options)):  # this draws the first frame
        [canvas] = (each for each in made if isinstance(each, anywidget.AnyWidget))
        [status] = (each for each in made if isinstance(each, ipywidgets.HTML))
        canvas.send = lambda _, buffers: answer.update(files=buffers)
        for _ in range(run.frames - 1):
            canvas.comm.handle_msg({"content": {"data": request}, "buffers": []})
            if not (files := answer.pop("files", None)):
                raise WrongResult(f"the widget sent no picture: {status.value}")
        run.stop()
    return np.asarray(Image.open(BytesIO(files[0])))


def observed(original, size, after_draw):
    """The same scene at `size`, which calls `after_draw(device, frame)` at the end of each frame."""

    def setup(device):
        draw = original(device)

        def draw_and_report(frame):
            draw(frame)
            after_draw(device, frame)

        return draw_and_report

    return iso.Scene(setup, name="scaling", size=size, format=original.format, depth=original.depth)


def _run_command(run, scene, command, *arguments):
    """The command runs in this process, and finds the scene by name, so that its frames can be timed."""
    from isoshade.cli import main

    options = run.options | {"frames": run.frames, "size": "{}x{}".format(*scene.size)}
    words = [f"--{name}={value}" for name, value in options.items() if value]
    with plugins.added(_ScenePlugin(scene)):
        main(["--traceback", command, scene.name, *words, *arguments], standalone_mode=False)


class _ScenePlugin:
    def __init__(self, scene):
        self._scene = scene

    @hookimpl
    def isoshade_scenes(self):
        return [self._scene]


def _require_display():
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise Skip("there is no display; xvfb-run gives one")
