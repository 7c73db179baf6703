"""The `scene` decorator, and everything that can be done with its result."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from copy import copy
from typing import TYPE_CHECKING, Any, cast, overload

from isoshade import api
from isoshade.api.checks import finite, flag, listed, positive, whole
from isoshade.errors import Error, shown
from isoshade.frames.arguments import (
    Names,
    ParameterValues,
    Size,
    checked_size,
    image_names,
    parameter_values,
)
from isoshade.frames.base import DEFAULT_SIZE, SceneBase, color_formats
from isoshade.frames.devices import DeviceChoice
from isoshade.frames.frame import Draw
from isoshade.frames.stream import Images, at_nearest_steps, check_steps, prepare, stream, timeline
from isoshade.userfiles.running import instead_of_show

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from numpy.typing import NDArray

    from isoshade.api import Device
    from isoshade.api.opening import Raster
    from isoshade.debug import Fragment
    from isoshade.notebook.widget import SceneWidget
    from isoshade.recording.clip import Clip
    from isoshade.scenes.expectations import At


class Scene(SceneBase):
    """A function that sets a device up and returns a draw function, with the target that it expects."""

    def __init__(
        self,
        setup: Callable[[Device], Draw],
        *,
        name: str | None = None,
        size: Size = DEFAULT_SIZE,
        format: str | Mapping[str, str] = "rgba8",
        depth: bool = False,
        stencil: bool = False,
        samples: int = 1,
        period: float | None = None,
        step: float | None = None,
        expect: Iterable[At] = (),
    ) -> None:
        super().__init__(
            setup,
            name=name,
            size=size,
            format=format,
            depth=depth,
            stencil=stencil,
            samples=samples,
            period=period,
            step=step,
        )
        self.expect = _checked_expectations(expect)

    @overload
    def render(
        self,
        time: float = 0.0,
        *,
        params: ParameterValues | None = None,
        size: Size | None = None,
        images: None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
        raster: Raster | None = None,
    ) -> NDArray[Any]: ...
    @overload
    def render(
        self,
        time: float = 0.0,
        *,
        params: ParameterValues | None = None,
        size: Size | None = None,
        images: Iterable[str],
        backend: str | Device | None = None,
        device: str | int | None = None,
        raster: Raster | None = None,
    ) -> Images: ...
    def render(
        self,
        time: float = 0.0,
        *,
        params: ParameterValues | None = None,
        size: Size | None = None,
        images: Iterable[str] | None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
        raster: Raster | None = None,
    ) -> NDArray[Any] | Images:
        """One picture. A scene with a `step` draws the frames before it first.

        `backend` is a name, or an open device, which stays open.
        """
        time, values = finite(time, "a time"), parameter_values(params)
        size, names = self._size(size), self._image_names(images)
        with DeviceChoice(backend, device, raster).opened() as open_device:
            prepared = prepare(self, open_device, size, names)
            (frame,) = prepared.play([prepared.run_up_to(time, values)])
        return cast("NDArray[Any] | Images", frame)

    @overload
    def frames(
        self,
        times: Iterable[float | ParameterValues],
        *,
        params: ParameterValues | None = None,
        size: Size | None = None,
        images: None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
        raster: Raster | None = None,
        executor: Executor | None = None,
        ahead: int | None = None,
    ) -> Generator[NDArray[Any], None, None]: ...
    @overload
    def frames(
        self,
        times: Iterable[float | ParameterValues],
        *,
        params: ParameterValues | None = None,
        size: Size | None = None,
        images: Iterable[str],
        backend: str | Device | None = None,
        device: str | int | None = None,
        raster: Raster | None = None,
        executor: Executor | None = None,
        ahead: int | None = None,
    ) -> Generator[Images, None, None]: ...
    @overload
    def frames(
        self,
        times: Iterable[float | ParameterValues],
        *,
        params: ParameterValues | None = None,
        size: Size | None = None,
        images: Iterable[str] | None = None,
        tensors: Callable[[Any], Any],
        backend: str | Device | None = None,
        device: str | int | None = None,
        raster: Raster | None = None,
        executor: Executor | None = None,
        ahead: int | None = None,
    ) -> Generator[Any, None, None]: ...
    def frames(
        self,
        times: Iterable[float | ParameterValues],
        *,
        params: ParameterValues | None = None,
        size: Size | None = None,
        images: Iterable[str] | None = None,
        tensors: Callable[[Any], Any] | None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
        raster: Raster | None = None,
        executor: Executor | None = None,
        ahead: int | None = None,
    ) -> Generator[Any, None, None]:
        """The picture at each time, in order. A few frames are drawn ahead; `times` may be endless.

        A dict in place of a time gives that frame's parameters, and its "time". `params` hold for all frames.

        With `images`, each frame is a dict of the arrays of those names. "depth" is the depth image,
        and the image of a scene with one format is "color".

        `tensors` is a library's `from_dlpack`, such as `torch.from_dlpack`. Each image is then its tensor.

        With an `executor`, each of its workers opens a device and sets the scene up for itself.
        `ahead` bounds the tasks in flight; by default it is twice this machine's cores.
        """
        if not isinstance(times, Iterable) or isinstance(times, Mapping) or getattr(times, "ndim", 1) == 0:
            raise Error(f"frames() takes an iterable of times, not {shown(times)}")
        if tensors is not None and not callable(tensors):
            raise Error(f"`tensors=` takes a function such as `torch.from_dlpack`, not {shown(tensors)}")
        choice = DeviceChoice(backend, device, raster)
        names, ticks = self._image_names(images), timeline(times, parameter_values(params))
        if executor is None:
            if ahead is not None:
                raise Error("`ahead=` bounds the tasks of an `executor=`, and there is none")
            return stream(self, ticks, self._size(size), names, choice, tensors)
        if isinstance(backend, api.Device):
            raise Error("workers open devices of their own: with `executor=`, give `backend=` a name")
        if self.step:
            raise Error(
                f"scene {self.name!r} keeps state, so workers cannot share its frames: drop `executor=`"
            )
        if not hasattr(executor, "submit"):
            raise Error(f"`executor=` takes a concurrent.futures.Executor, not {shown(executor)}")
        from isoshade.frames.workers import spread

        ahead = 2 * (os.cpu_count() or 1) if ahead is None else whole(ahead, "ahead", 1)
        unchecked = copy(self)
        unchecked.expect = ()  # workers do not need these, which may hold large pictures
        return spread(unchecked, ticks, self._size(size), names, choice, executor, ahead, tensors)

    def debug_pixel(
        self,
        x: int,
        y: int,
        *,
        time: float = 0.0,
        params: ParameterValues | None = None,
        size: Size | None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
        raster: Raster | None = None,
        log: Callable[[str], object] | None = None,
    ) -> list[Fragment]:
        """Draws one frame, and calls the Python fragment function for each fragment that covers a pixel.

        `log`, such as `print`, is told of each call and of how it ends.
        """
        from isoshade.debug import debug_frame

        with DeviceChoice(backend, device, raster).opened() as open_device:
            return debug_frame(prepare(self, open_device, size), time, parameter_values(params), x, y, log)[0]

    def show(
        self,
        *,
        params: ParameterValues | None = None,
        size: Size | None = None,
        time: float | None = None,
        frames: int | None = None,
        backend: str | None = None,
        device: str | int | None = None,
        raster: Raster | None = None,
        reload: bool = True,
    ) -> None:
        """Plays the scene in a window, 800x600 by default, until that is closed or `frames` are drawn.

        `time` holds the clock still. With `reload`, saving one of the program's files shows the change.
        """
        if substitute := instead_of_show.get():
            return substitute(self)
        from isoshade.viewer.player import ShowOptions
        from isoshade.viewer.show import show_scene

        show_scene(
            self,
            ShowOptions(size, time, frames, backend, device, raster, parameter_values(params)),
            flag(reload, "`reload`"),
        )

    def widget(
        self,
        *,
        params: ParameterValues | None = None,
        size: Size | None = None,
        backend: str | None = None,
        device: str | int | None = None,
        raster: Raster | None = None,
    ) -> SceneWidget:
        """Plays the scene in a notebook, with the mouse, the keyboard and its parameters' controls."""
        from functools import partial
        from importlib.util import find_spec

        if isinstance(backend, api.Device):
            raise Error("a widget opens a device of its own: give `backend=` a name")
        if find_spec("anywidget") is None:
            raise Error("a widget needs the optional extra isoshade[notebook]: pip install anywidget")
        from isoshade.notebook.session import Session
        from isoshade.notebook.widget import SceneWidget

        size, choice = self._size(size), DeviceChoice(backend, device, raster)
        return SceneWidget(partial(Session, self, size, choice, parameter_values(params)), size)

    def record(
        self,
        path: str | os.PathLike[str],
        *,
        frames: int = 120,
        fps: float = 30,
        params: ParameterValues | None = None,
        size: Size | None = None,
        backend: str | Device | None = None,
        device: str | int | None = None,
        raster: Raster | None = None,
        executor: Executor | None = None,
        ahead: int | None = None,
        progress: bool = True,
    ) -> Clip:
        """Writes a .gif, .apng or .mp4 file, or numbered pictures named like `frames/%04d.png`.

        The frames cover the scene's period exactly, if it has one, and are otherwise `1 / fps` apart.
        A scene with a `step` takes all its steps, whatever `fps` is.
        `progress` shows a bar if standard error is a terminal.
        """
        from pathlib import Path

        from isoshade.recording.clip import MOST_FRAMES, write_clip
        from isoshade.recording.encoders import ClipSpec

        if not isinstance(path, str | os.PathLike):
            raise Error(f"record() takes the name of a file, not {shown(path)}")
        destination = Path(path).absolute()  # the scene may change folder
        spec = ClipSpec(
            destination, whole(frames, "frames", 1, MOST_FRAMES), positive(fps, "fps"), self._size(size)
        )
        period, step = self.period, self.step

        def time_of(index: int) -> float:
            return period * index / spec.frames if period else index / spec.fps

        times = drawn = map(time_of, range(spec.frames))
        if step:
            check_steps(time_of(1), step)
            drawn = map(step.__mul__, range(round(time_of(spec.frames - 1) / step) + 1))
        pictures = self.frames(
            drawn,
            params=params,
            size=size,
            backend=backend,
            device=device,
            raster=raster,
            executor=executor,
            ahead=ahead,
        )
        with closing(pictures):
            kept = at_nearest_steps(pictures, times, step) if step else pictures
            return write_clip(spec, kept, flag(progress, "`progress`"))

    def _repr_png_(self) -> bytes:
        from isoshade.pictures.writing import preview_png

        return preview_png(self.render())

    def _image_names(self, images: Iterable[str] | None) -> Names | None:
        known = [*color_formats(self), *(["depth"] if self.depth else [])]
        return None if images is None else image_names(images, known)

    def _size(self, size: Size | None) -> Size:
        return self.size if size is None else checked_size(size)


def _checked_expectations(expect: Iterable[At]) -> tuple[At, ...]:
    moments = tuple(listed(expect, "`expect`")) if isinstance(expect, Iterable) else (expect,)
    if moments:
        from isoshade.scenes.expectations import At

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
    stencil: bool = False,
    samples: int = 1,
    period: float | None = None,
    step: float | None = None,
    expect: Iterable[At] = (),
) -> Callable[[Callable[[Device], Draw]], Scene]: ...
def scene(
    setup: Callable[[Device], Draw] | None = None, /, **options: Any
) -> Scene | Callable[[Callable[[Device], Draw]], Scene]:
    """Makes a `Scene` of a function that takes a device and returns a draw function.

    With several images in `format`, the first is the picture. `period` is the number of seconds after
    which the scene repeats. A scene whose frames build on each other gives `step`, the seconds
    between them. `expect` lists what must hold on every back end.
    """
    if setup is None:
        return lambda function: Scene(function, **options)
    return Scene(setup, **options)
