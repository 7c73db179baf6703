"""What every window has: a device, inputs, and a way to show a picture."""

from collections.abc import Callable
from contextlib import ExitStack

from isoshade.api import Target, Texture
from isoshade.api.opening import Raster
from isoshade.errors import Error, shown
from isoshade.frames.arguments import Size
from isoshade.frames.frame import Frame
from isoshade.viewer.clock import Pacer
from isoshade.viewer.controls import Controls, UserInput
from isoshade.viewer.display import Display
from isoshade.viewer.opening import open_window
from isoshade.viewer.shared_memory import shared_memory

# How long to sleep on events when there is nothing to draw. Ctrl-C and saved files wait for as long.
IDLE_SECONDS = 0.1


class Screen:
    def __init__(
        self, size: Size, title: str, backend: str | None, device: int | str | None, raster: Raster | None
    ) -> None:
        with ExitStack() as stack:
            self.native, self.device, self._presenter = open_window(stack, size, backend, device, raster)
            self._controls = Controls(self.native.handle)
            self._display = Display(self._presenter)
            software = not self._presenter.info.adapter.hardware
            self._shared = shared_memory(stack, self.native.handle) if software else None
            self._pacer = Pacer() if software else None
            self.native.set_title(title)
            self.native.show()
            self._stack = stack.pop_all()
        self.size = size  # in pixels; a minimised window keeps its last size
        self.visible = True
        self.inputs = UserInput()
        self.pressed: list[str] = []  # the keys that went down between the last two polls
        self._measure()

    def poll(self, idle: bool = False) -> bool:
        """Takes in events, waiting a little for one if `idle` or minimised. False when asked to close."""
        self.native.handle_events(IDLE_SECONDS if idle or not self.visible else 0)
        self._measure()
        self.inputs, self.pressed = self._controls.take(self.size)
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

    def present(self, picture: Target | Texture) -> None:
        colors = self._display.prepare(self.image_of(picture))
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
        self.device.close()  # first, as on the wrong thread it refuses before anything is destroyed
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
        frame = Frame(self.target, time, dt, self._index, **self._screen.inputs._asdict())
        self._time, self._index = time, self._index + 1
        return frame
