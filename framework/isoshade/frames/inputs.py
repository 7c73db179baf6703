"""Adds a window's or a browser's events up into the inputs of a frame."""

from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

from isoshade.frames.frame import Event, Mouse


class UserInput(NamedTuple):
    """The fields of `Frame` that come from the keyboard and the mouse."""

    mouse: Mouse = Mouse()
    scroll: float = 0.0
    keys: frozenset[str] = frozenset()
    drag: tuple[float, float] = (0.0, 0.0)
    look: tuple[float, float] = (0.0, 0.0)
    events: tuple[Event, ...] = ()
    input_dt: float = 0.0


class InputState:
    def __init__(self) -> None:
        self.latest = UserInput()
        self._held: set[str] = set()
        self._updated_at: float | None = None

    def update(self, events: Sequence[Event], pixels_per_unit: float = 1) -> None:
        """A tap between two updates counts as held. `drag` is in the screen's units, and not in pixels."""
        mouse, scroll, _, drag, look, *_ = self.latest
        tapped = set()
        for kind, value, x, y in events:
            if kind == "press":
                self._held.add(value)
                tapped.add(value)
            elif kind == "release":
                self._held.discard(value)
            elif kind == "move":
                if "mouse_left" in self._held:
                    drag = (
                        drag[0] + (x - mouse.x) / pixels_per_unit,
                        drag[1] + (y - mouse.y) / pixels_per_unit,
                    )
                mouse = Mouse(x, y)
            elif kind == "look":
                look = look[0] + x, look[1] + y
            elif kind == "scroll":
                scroll += y
        before, self._updated_at = self._updated_at, perf_counter()
        seconds = 0.0 if before is None else self._updated_at - before
        self.latest = UserInput(
            mouse, scroll, frozenset(self._held | tapped), drag, look, tuple(events), seconds
        )
