"""A scene that is set up for a notebook, and draws a frame whenever it is asked."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from isoshade.frames.arguments import ParameterValues, Size
from isoshade.frames.base import SceneBase
from isoshade.frames.clock import Clock
from isoshade.frames.devices import DeviceChoice
from isoshade.frames.frame import Event, Frame
from isoshade.frames.inputs import InputState
from isoshade.frames.stream import prepare
from isoshade.pictures.writing import to_image

_JPEG_QUALITY = 90


@dataclass
class BrowserWindow:
    """The scene's `frame.window`. The browser is told of changes with each picture."""

    captured: bool = False
    fullscreen: bool = False
    kept: dict[Any, Any] = field(default_factory=dict)
    taken_keys: set[str] = field(default_factory=set)

    def gui(self) -> None:
        return None


class Session:
    """It holds a device, so it is made, drawn and closed on one thread."""

    def __init__(self, scene: SceneBase, size: Size, choice: DeviceChoice, params: ParameterValues) -> None:
        with ExitStack() as stack:
            self._scene = prepare(scene, stack.enter_context(choice.opened()), size)
            self.parameters = self._scene.parameters
            self.values = self.parameters.checked(params)
            self._clock, self._inputs = Clock(), InputState()
            self.window = BrowserWindow()
            self._index, self._time = 0, 0.0
            self._drawn_for: object = None
            self.draw((), playing=False, edits=0)
            self.close = stack.pop_all().close

    def draw(self, events: Sequence[Event], playing: bool, edits: int) -> bool:
        """Whether there is a new picture. A paused scene is drawn only when it is steered or edited."""
        if self._clock.paused == playing:
            self._clock.toggle()
        self._inputs.update(events)
        inputs = self._inputs.latest
        viewpoint = inputs.drag, inputs.scroll, inputs.look, edits
        if not playing and viewpoint == self._drawn_for:
            return False
        time, scene = self._clock.read(), self._scene
        with scene.device.timer() as timer:
            frame = Frame(
                scene.target, time, time - self._time, self._index, **inputs._asdict(), window=self.window
            )
            scene.draw(frame, **self.values)
        self._pixels, self.seconds = scene.target.read(), timer.seconds
        self._index, self._time, self._drawn_for = self._index + 1, time, viewpoint
        return True

    def encoded(self, exact: bool) -> bytes:
        """The last picture, opaque as in a window: a PNG, or else a JPEG, which is quicker to send."""
        file = BytesIO()
        to_image(self._pixels).convert("RGB").save(file, "png" if exact else "jpeg", quality=_JPEG_QUALITY)
        return file.getvalue()
