"""A window for a program that owns its loop."""

from collections.abc import Iterator, Mapping
from typing import Self

from isoshade.api import Device, Target, Texture
from isoshade.api.opening import Raster
from isoshade.errors import Error, shown
from isoshade.frames.arguments import checked_size
from isoshade.frames.clock import Clock
from isoshade.frames.frame import Frame
from isoshade.viewer.screen import Canvas, Screen


class Window:
    """A resizable window with a device of its own. The last three options are as for `isoshade.open`.

    `backend` may be an open device instead, which several windows can share and which stays open.

    with iso.Window(800, 600) as window:
        for frame in window.frames():
            frame.target.clear((0, 0, 1, 1))
    """

    def __init__(
        self,
        width: int = 800,
        height: int = 600,
        *,
        title: str = "isoshade",
        format: str | Mapping[str, str] = "rgba8",
        depth: bool = False,
        stencil: bool = False,
        samples: int = 1,
        backend: str | Device | None = None,
        device: int | str | None = None,
        raster: Raster | None = None,
    ) -> None:
        self._title = _checked_title(title)
        self._screen = Screen(checked_size((width, height)), title, backend, device, raster)
        self.device: Device = self._screen.device
        self.closed = False
        self._clock = Clock()
        new_target = self.device.target
        try:
            self._canvas = Canvas(
                self._screen,
                lambda size: new_target(*size, format=format, depth=depth, stencil=stencil, samples=samples),
            )
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def target(self) -> Target:
        """What to draw to. After a resize, the next frame brings a new, blank one."""
        return self._canvas.target

    @property
    def title(self) -> str:
        return self._title

    @title.setter
    def title(self, title: str) -> None:
        self._check()
        self._title = _checked_title(title)
        self._screen.native.set_title(title)

    @property
    def captured(self) -> bool:
        """Whether the cursor is hidden and held, so that `frame.look` follows it without limit."""
        return self._screen.captured

    @captured.setter
    def captured(self, captured: bool) -> None:
        self._screen.captured = captured

    @property
    def fullscreen(self) -> bool:
        return self._screen.fullscreen

    @fullscreen.setter
    def fullscreen(self, fullscreen: bool) -> None:
        self._screen.fullscreen = fullscreen

    def frames(self) -> Iterator[Frame]:
        """Frames until the window is closed. Each is presented when the loop comes back for the next."""
        while frame := self.next_frame():
            yield frame
            if not self.closed:
                self.present()
                self._screen.pace()

    def next_frame(self) -> Frame | None:
        """Takes in events, and waits while minimised. None once the user or the program closes it."""
        if self.closed:
            return None
        self._check()
        while self._screen.poll():
            if self._screen.visible:
                return self._canvas.next_frame(self._clock.read())
        return None

    def present(self, picture: Target | Texture | None = None) -> None:
        """Shows the window's target, or another picture on its device, stretched to fit."""
        self._check()
        self._screen.present(self.target if picture is None else picture)

    def close(self) -> None:
        """Closes a device of its own too. Arrays that were read stay valid."""
        if not self.closed:
            self._screen.close()
            self.closed = True

    def _check(self) -> None:
        if self.closed:
            raise Error("this window is closed")
        self.device.core.guard.check()


def _checked_title(title: str) -> str:
    if not isinstance(title, str):
        raise Error(f"a window's title is a string, not {shown(title)}")
    return title
