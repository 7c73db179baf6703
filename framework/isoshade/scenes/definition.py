"""The `scene` decorator, and everything that can be done with its result."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, cast, overload

from isoshade import api
from isoshade.api.checks import flag, listed, positive, whole
from isoshade.errors import Error, shown
from isoshade.scenes.arguments import Names, Size, checked_size, image_names
from isoshade.scenes.frame import Draw
from isoshade.scenes.stream import Images, Readbacks, Stage, opened, stream, timeline

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from numpy.typing import NDArray

    from isoshade.api import Device, Target
    from isoshade.debug import Fragment
    from isoshade.recording.clip import Clip
    from isoshade.testing import At

DEFAULT_SIZE = (800, 600)

# Set while a file is run only to get at its scene, when a call to `show` must open no window.
instead_of_show: ContextVar[Callable[[Scene], None] | None] = ContextVar("instead_of_show", default=None)


class Scene:
    """A function that sets a device up and returns a draw function, with the target that it expects."""

    def __init__(
        self,
        setup: Callable[[Device], Draw],
        *,
        name: str | None = None,
        size: Size = DEFAULT_SIZE,
        format: str | Mapping[str, str] = "rgba8",
        depth: bool = False,
        samples: int = 1,
        period: float | None = None,
        expect: Iterable[At] = (),
    ) -> None:
        if not callable(setup):
            raise Error(f"a scene is made from a function, not {shown(setup)}; its options go by keyword")
        if not isinstance(format, str | Mapping) or not format:
            raise Error(
                f"a scene's format is a name, or a dict of image names to formats, not {shown(format)}"
            )
        if not isinstance(name, str | None):
            raise Error(f"a scene's name is a string, not {shown(name)}")
        self.setup = setup
        self.name: str = name or str(getattr(setup, "__name__", "scene"))
        self.size = checked_size(size)
        self.format = format if isinstance(format, str) else dict(format)
        self.depth = flag(depth, "`depth`")
        self.samples = samples
        self.period = None if period is None else positive(period, "period")
        self.expect = _checked_expectations(expect)
        self.__doc__ = setup.__doc__

    def __repr__(self) -> str:
        return f"<scene {self.name!r}, {self.size[0]}x{self.size[1]}>"

    @property
    def summary(self) -> str:
        """The first line of the function's docstring."""
        return (self.__doc__ or "").strip().partition("\n")[0]

    def __call__(self, device: Device) -> Draw:
        """Sets the scene up on a device, for a program that owns its loop or nests scenes."""
        draw = self.setup(device)
        if not callable(draw):
            raise Error(f"scene {self.name!r} must return its draw function, but returned {shown(draw)}")
        return draw

    def target(self, device: Device, size: Size | None = None) -> Target:
        """A new target of the kind that the scene draws to."""
        if not isinstance(device, api.Device):
            raise Error(f"a scene's target is made on a device, from `iso.open()`, not on {shown(device)}")
        width, height = self._size(size)
        return device.target(width, height, format=self.format, depth=self.depth, samples=self.samples)

    def _stage(self, device: Device, size: Size | None = None, images: Names | None = None) -> Stage:
        """The scene, set up and ready to draw, and to read its picture or else the named images."""
        target, colors = self.target(device, size), self._colors
        if images is None:
            return Stage(device, self(device), target, target.read_async, [next(iter(colors.values()))])
        chosen = {name: target[name] if name in colors else target.depth for name in images}
        formats = [image.format for image in chosen.values()]
        return Stage(device, self(device), target, partial(Readbacks, chosen), formats)

    @overload
    def render(
        self,
        time: float = 0.0,
        *,
        size: Size | None = None,
        images: None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
    ) -> NDArray[Any]: ...
    @overload
    def render(
        self,
        time: float = 0.0,
        *,
        size: Size | None = None,
        images: Iterable[str],
        backend: str | Device | None = None,
        device: str | int | None = None,
    ) -> Images: ...
    def render(
        self,
        time: float = 0.0,
        *,
        size: Size | None = None,
        images: Iterable[str] | None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
    ) -> NDArray[Any] | Images:
        """One of `frames`. `backend` is a name, or an open device, which stays open."""
        frames = self.frames([time], size=size, images=images, backend=backend, device=device)
        (frame,) = cast("Iterable[NDArray[Any] | Images]", frames)
        return frame

    @overload
    def frames(
        self,
        times: Iterable[float],
        *,
        size: Size | None = None,
        images: None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
        executor: Executor | None = None,
        ahead: int | None = None,
    ) -> Generator[NDArray[Any], None, None]: ...
    @overload
    def frames(
        self,
        times: Iterable[float],
        *,
        size: Size | None = None,
        images: Iterable[str],
        backend: str | Device | None = None,
        device: str | int | None = None,
        executor: Executor | None = None,
        ahead: int | None = None,
    ) -> Generator[Images, None, None]: ...
    def frames(
        self,
        times: Iterable[float],
        *,
        size: Size | None = None,
        images: Iterable[str] | None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
        executor: Executor | None = None,
        ahead: int | None = None,
    ) -> Generator[NDArray[Any] | Images, None, None]:
        """The picture at each time, in order. A few frames are drawn ahead; `times` may be endless.

        With `images`, each frame is a dict of the arrays of those names. "depth" is the depth image,
        and the image of a scene with one format is "color".

        With an `executor`, each of its workers opens a device and sets the scene up for itself.
        `ahead` bounds the tasks in flight; by default it is twice this machine's cores.
        """
        if not isinstance(times, Iterable) or getattr(times, "ndim", 1) == 0:
            raise Error(f"frames() takes an iterable of times, not {shown(times)}")
        if device is not None and isinstance(backend, api.Device):
            raise Error("`device=` chooses what to open, and `backend=` is open already")
        known = [*self._colors, *(["depth"] if self.depth else [])]
        names = None if images is None else image_names(images, known)
        if executor is None:
            if ahead is not None:
                raise Error("`ahead=` bounds the tasks of an `executor=`, and there is none")
            return stream(self, timeline(times), self._size(size), names, backend, device)
        if isinstance(backend, api.Device):
            raise Error("workers open devices of their own: with `executor=`, give `backend=` a name")
        if not hasattr(executor, "submit"):
            raise Error(f"`executor=` takes a concurrent.futures.Executor, not {shown(executor)}")
        from isoshade.scenes.workers import spread

        ahead = 2 * (os.cpu_count() or 1) if ahead is None else whole(ahead, "ahead", 1)
        return spread(self, timeline(times), self._size(size), names, backend, device, executor, ahead)

    def debug_pixel(
        self,
        x: int,
        y: int,
        *,
        time: float = 0.0,
        size: Size | None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
        log: Callable[[str], object] | None = None,
    ) -> list[Fragment]:
        """Draws one frame, and calls the Python fragment function for each fragment that covers a pixel.

        `log`, such as `print`, is told of each call and of how it ends.
        """
        from isoshade.debug import debug_frame

        with opened(backend, device) as open_device:
            return debug_frame(self._stage(open_device, size), time, x, y, log)[0]

    def show(
        self,
        *,
        size: Size | None = None,
        time: float | None = None,
        frames: int | None = None,
        backend: str | None = None,
        device: str | int | None = None,
        reload: bool = True,
    ) -> None:
        """Plays the scene in a window, 800x600 by default, until that is closed or `frames` are drawn.

        `time` holds the clock still. With `reload`, saving one of the program's files shows the change.
        """
        if substitute := instead_of_show.get():
            return substitute(self)
        from isoshade.viewer.player import Options
        from isoshade.viewer.show import show_scene

        show_scene(self, Options(size, time, frames, backend, device), flag(reload, "`reload`"))

    def record(
        self,
        path: str | os.PathLike[str],
        *,
        frames: int = 120,
        fps: float = 30,
        size: Size | None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
        executor: Executor | None = None,
        ahead: int | None = None,
        progress: bool = True,
    ) -> Clip:
        """Writes a .gif, .apng or .mp4 file, or numbered pictures named like `frames/%04d.png`.

        The frames cover the scene's period exactly, if it has one, and are otherwise `1 / fps` apart.
        `progress` shows a bar if standard error is a terminal.
        """
        from pathlib import Path

        from isoshade.recording.clip import MOST_FRAMES, write_clip
        from isoshade.recording.encoders import Plan

        if not isinstance(path, str | os.PathLike):
            raise Error(f"record() takes the name of a file, not {shown(path)}")
        destination = Path(path).absolute()  # the scene may change folder
        plan = Plan(
            destination, whole(frames, "frames", 1, MOST_FRAMES), positive(fps, "fps"), self._size(size)
        )
        period = self.period
        times = (period * index / plan.frames if period else index / plan.fps for index in range(plan.frames))
        pictures = self.frames(
            times, size=size, backend=backend, device=device, executor=executor, ahead=ahead
        )
        with closing(pictures):
            return write_clip(plan, pictures, flag(progress, "`progress`"))

    def _repr_png_(self) -> bytes:
        from isoshade.pictures.writing import preview_png

        return preview_png(self.render())

    @property
    def _colors(self) -> Mapping[str, str]:
        return {"color": self.format} if isinstance(self.format, str) else self.format

    def _size(self, size: Size | None) -> Size:
        return self.size if size is None else checked_size(size)


def _checked_expectations(expect: Iterable[At]) -> tuple[At, ...]:
    moments = tuple(listed(expect, "`expect`")) if isinstance(expect, Iterable) else (expect,)
    if moments:
        from isoshade.testing import At

        for moment in moments:
            if not isinstance(moment, At):
                raise Error(f"`expect` takes a list of isoshade.testing.At(time, ...), not {shown(moment)}")
    return moments


@overload
def scene(setup: Callable[[Device], Draw], /) -> Scene: ...
@overload
def scene(
    *,
    name: str | None = None,
    size: Size = DEFAULT_SIZE,
    format: str | Mapping[str, str] = "rgba8",
    depth: bool = False,
    samples: int = 1,
    period: float | None = None,
    expect: Iterable[At] = (),
) -> Callable[[Callable[[Device], Draw]], Scene]: ...
def scene(
    setup: Callable[[Device], Draw] | None = None, /, **options: Any
) -> Scene | Callable[[Callable[[Device], Draw]], Scene]:
    """Makes a `Scene` of a function that takes a device and returns a draw function.

    With several images in `format`, the first is the picture. `period` is the number of seconds after
    which the scene repeats. `expect` lists what must hold on every back end.
    """
    if setup is None:
        return lambda function: Scene(function, **options)
    return Scene(setup, **options)
