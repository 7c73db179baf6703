"""What every window has: a device, inputs, and a way to show a picture."""

from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from isoshade.api import Device, Target, Texture
from isoshade.api.checks import flag
from isoshade.api.opening import Raster
from isoshade.errors import Error, shown
from isoshade.frames.arguments import Size
from isoshade.frames.clock import Pacer
from isoshade.frames.frame import Frame
from isoshade.frames.inputs import InputState, UserInput
from isoshade.viewer.display import Display
from isoshade.viewer.listener import Listener
from isoshade.viewer.opening import open_window
from isoshade.viewer.shared_memory import shared_memory

if TYPE_CHECKING:
    from isoshade.viewer.gui.overlay import Overlay

# How long to sleep on events when there is nothing to draw. Ctrl-C and saved files wait for as long.
IDLE_SECONDS = 0.1


class Screen:
    def __init__(
        self,
        size: Size,
        title: str,
        backend: str | Device | None,
        device: int | str | None,
        raster: Raster | None,
    ) -> None:
        with ExitStack() as stack:
            self.native, self.device, self._presenter = open_window(stack, size, backend, device, raster)
            self._listener = Listener(self.native.handle)
            self._display = Display(self._presenter)
            software = not self._presenter.info.adapter.hardware
            self._shared = shared_memory(stack, self.native.handle) if software else None
            self._pacer = Pacer() if software else None
            self.native.set_title(title)
            self.native.show()
            self._stack = stack.pop_all()
        self.size = size  # in pixels; a minimised window keeps its last size
        self.visible = True
        self.kept: dict[Any, Any] = {}
        self.taken_keys: set[str] = set()
        self.hides_gui = False
        self.gui_requests = 0
        self._overlay: Overlay | None = None
        self._input_state = InputState()
        self._measure()

    @property
    def inputs(self) -> UserInput:
        return self._input_state.latest

    @property
    def captured(self) -> bool:
        return self._listener.captured

    @captured.setter
    def captured(self, captured: bool) -> None:
        self._presenter.core.guard.check()
        if flag(captured, "`captured`") != self.captured:
            self._listener.capture(bool(captured))

    @property
    def fullscreen(self) -> bool:
        self._presenter.core.guard.check()
        return self.native.is_fullscreen()

    @fullscreen.setter
    def fullscreen(self, fullscreen: bool) -> None:
        self._presenter.core.guard.check()
        self.native.set_fullscreen(flag(fullscreen, "`fullscreen`"))

    @property
    def shows_gui(self) -> bool:
        return bool(self._overlay and self._overlay.painter.lists) and not self.hides_gui

    @property
    def gui_is_busy(self) -> bool:
        return bool(self._overlay and self._overlay.is_busy)

    def gui(self) -> Any:
        """Dear ImGui, within this frame's panel."""
        self._presenter.core.guard.check()
        if self._overlay is None:
            if find_spec("imgui_bundle") is None:
                raise Error("controls need the optional extra isoshade[gui]: pip install imgui-bundle")
            from isoshade.viewer.gui.overlay import Overlay

            self._overlay = Overlay(self._presenter, self.native.density())
            self._stack.callback(self._overlay.close)
        self.gui_requests += 1
        return self._overlay.begin(self.size)

    def poll(self, idle: bool = False) -> bool:
        """Takes in events, waiting a little for one if `idle` or minimised. False when asked to close."""
        self.native.handle_events(IDLE_SECONDS if idle or not self.visible else 0)
        self._measure()
        events = self._listener.take(self.size[0])
        if self._overlay and not (self.hides_gui or self.captured):
            events = self._overlay.leftover(events)
        self._input_state.update(events, self._listener.pixels_per_unit)
        return not self.native.asked_to_close()

    def _measure(self) -> None:
        size = self.native.size()
        self.visible = all(size) and not self.native.minimised()
        if self.visible:
            self.size = size

    def image_of(self, picture: Target | Texture) -> Texture:
        if not isinstance(picture, Target | Texture):
            raise Error(f"a window shows a target or a texture, not {shown(picture)}")
        picture.core.check_argument(self.device.core, "the picture")
        image = Texture(self.device, picture.core.as_texture()) if isinstance(picture, Target) else picture
        if image.core.spec.kind != "2d":
            raise Error(
                f"a window shows a whole 2d image, and {picture!r} is not one; "
                "to show one layer, or one picture of a batch, pass `texture.target(layer=n)`"
            )
        return image

    def present(self, picture: Target | Texture, keep_gui: bool = False) -> None:
        colors = self._display.prepare(self.image_of(picture))
        if self._overlay:
            self._overlay.end(keep_gui)
            if self.shows_gui:
                colors = self._overlay.painter.over(colors, self.size)
        if self._shared:
            plain = colors.size == self.size and colors.format in ("rgba8", "rgba8_srgb")
            if plain and self._shared.show(colors.read()):
                return
            self._shared.close()  # for good, since a late frame from the driver could cover a newer one
            self._shared = None
        colors.core.present()

    def pace(self) -> None:
        """A software driver does not wait for the display, so a loop would keep every core busy."""
        if self._pacer:
            self._pacer.wait()

    def close(self) -> None:
        self._presenter.close()  # first, as on the wrong thread it refuses before anything is destroyed
        self._stack.close()


class Canvas:
    """Makes a screen's frames, on a target that follows its size."""

    def __init__(self, screen: Screen, new_target: Callable[[Size], Target]) -> None:
        self._screen = screen
        self._new_target = new_target
        self.target = new_target(screen.size)
        self._index = 0
        self._time = 0.0

    def next_frame(self, time: float) -> Frame:
        if self.target.size != self._screen.size:
            self.target = self._new_target(self._screen.size)
        dt = time - self._time if self._index else 0.0
        frame = Frame(
            self.target, time, dt, self._index, **self._screen.inputs._asdict(), window=self._screen
        )
        self._time, self._index = time, self._index + 1
        return frame
