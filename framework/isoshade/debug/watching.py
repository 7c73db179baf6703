"""Watches the draws to a target, and reports on the fragments that cover one pixel."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from isoshade.api import Pipeline, Target
from isoshade.api.calls.draws import PipelineCore
from isoshade.api.checks import whole
from isoshade.api.core.targets import ViewCore
from isoshade.api.data.arrays import Array
from isoshade.debug.calls import FragmentCaller
from isoshade.debug.capture import capture
from isoshade.debug.quads import Quad
from isoshade.debug.resources import ResourceReader
from isoshade.errors import Discarded, Error, shown

if TYPE_CHECKING:
    from isoshade.frames.arguments import ParameterValues
    from isoshade.frames.stream import PreparedScene

Log: TypeAlias = Callable[[str], object] | None


@dataclass(frozen=True)
class Fragment:
    """One fragment that covers the pixel, whether or not it then passes the depth test."""

    draw: int  # which draw to the target it is of, from 1
    shader: str
    inputs: dict[str, Any]  # the varyings and built-in inputs, by name
    called: bool  # false if the shader is not written in Python
    result: Any = None
    discarded: bool = False


@contextmanager
def debug_pixel(target: Target, x: int, y: int, *, log: Log = None) -> Iterator[list[Fragment]]:
    """Within the block, each draw to `target` also calls its Python fragment function for one pixel.

    Gives a list that the fragments are added to. `log`, such as `print`, is told of each as it runs.
    """
    if not isinstance(target, Target):
        raise Error(f"a pixel is debugged on a target, not on {shown(target)}")
    if log is not None and not callable(log):
        raise Error(f"`log` must be a function, such as `print`, not {shown(log)}")
    target.core.check()
    width, height = target.size
    pixel = whole(x, "the pixel's x", 0, width - 1), whole(y, "the pixel's y", 0, height - 1)
    for capability in ("fragment_stores", "compute"):
        target.core.queue.abilities.require(capability, "debugging a pixel")
    watcher = _PixelWatcher(target, pixel, log or (lambda line: None))
    with target.core.watched_by(watcher):
        yield watcher.fragments


def debug_frame(
    scene: PreparedScene, time: float, params: ParameterValues, x: int, y: int, log: Log
) -> tuple[list[Fragment], Array]:
    """The fragments of one pixel of a scene's frame, and the picture."""
    tick = scene.run_up_to(time, params)
    with debug_pixel(scene.target, x, y, log=log) as fragments:
        (pixels,) = scene.play([tick])
    return fragments, pixels


class _PixelWatcher:
    def __init__(self, target: Target, pixel: tuple[int, int], log: Callable[[str], object]) -> None:
        self.fragments: list[Fragment] = []
        self._target = target
        self._pixel = pixel
        self._log = log
        self._reader = ResourceReader(target.device)
        self._probes: dict[PipelineCore, Pipeline] = {}
        self._draws = 0

    def __call__(self, view: ViewCore, pipeline: PipelineCore, geometry: Any, inputs: dict[str, Any]) -> None:
        if any(probe.core.has_form(pipeline) for probe in self._probes.values()):
            return
        self._draws += 1
        (x, y), (left, top, width, height) = self._pixel, view.scissor
        if pipeline.fragment is None or not (left <= x < left + width and top <= y < top + height):
            return
        alone = self._target.view(viewport=view.viewport, scissor=(x, y, 1, 1))
        caller = FragmentCaller(pipeline, inputs, self._reader)
        for quad in capture(alone, pipeline, self._probes, geometry, inputs):
            self.fragments.append(self._run(caller, quad))

    def _run(self, caller: FragmentCaller, quad: Quad) -> Fragment:
        name, inputs = caller.name, caller.named(quad.lanes[0])
        listed = ", ".join(f"{key}={value!r}" for key, value in inputs.items())
        self._log(f"fragment {len(self.fragments) + 1}, of draw {self._draws}: {name}({listed})")
        if not caller.is_python:
            self._log("  was not called, as it is not written in Python")
            return Fragment(self._draws, name, inputs, called=False)
        try:
            result = caller.call(quad)
        except Discarded:
            self._log("  discarded")
            return Fragment(self._draws, name, inputs, called=True, discarded=True)
        self._log(f"  returned {result!r}")
        return Fragment(self._draws, name, inputs, called=True, result=result)
