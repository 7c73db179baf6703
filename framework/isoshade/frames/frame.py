"""What a scene's draw function is told about each frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from isoshade import api


class Event(NamedTuple):
    """One thing that the user did. The manual says what `value`, `x` and `y` hold for each kind."""

    kind: Literal["press", "release", "move", "look", "scroll", "text", "drop"]
    value: str = ""
    x: float = 0.0
    y: float = 0.0


class LiveWindow(Protocol):
    """What a draw function may change of the window that it is shown in."""

    captured: bool  # whether the cursor is hidden and held, so that it moves without limit
    fullscreen: bool
    kept: dict[Any, Any]  # outlives a reload
    taken_keys: set[str]  # those that the scene needs, so that they do not pause it or save a screenshot

    def gui(self) -> Any: ...


class Mouse(NamedTuple):
    """The pointer, in the target's pixels from the top left."""

    x: float = 0.0
    y: float = 0.0


@dataclass(slots=True, eq=False)
class Frame:
    """Away from a window, the inputs keep their defaults."""

    target: api.Target  # holds what the previous frame left in it
    time: float = 0.0  # in seconds
    dt: float = 0.0  # since the previous frame; 0 in the first
    index: int = 0  # frames drawn before this one
    mouse: Mouse = Mouse()  # noqa: RUF009 (immutable)
    scroll: float = 0.0  # wheel notches since the window opened
    keys: frozenset[str] = frozenset()  # the keys and mouse buttons held down
    drag: tuple[float, float] = (0.0, 0.0)  # how far the pointer has moved with its left button down
    look: tuple[float, float] = (0.0, 0.0)  # how far it has moved while captured
    events: tuple[Event, ...] = ()  # since the previous frame, in order
    input_dt: float = 0.0  # the real seconds in which they came, even if the clock is held still
    window: LiveWindow | None = None

    @property
    def text(self) -> str:
        """What was typed since the previous frame."""
        return "".join(event.value for event in self.events if event.kind == "text")

    @property
    def dropped(self) -> list[str]:
        """The paths of the files that were dropped on the window since the previous frame."""
        return [event.value for event in self.events if event.kind == "drop"]

    @property
    def gui(self) -> Any:
        """Dear ImGui's module, ready for this frame's widgets. None away from a window."""
        return self.window.gui() if self.window else None


class _DrawWithParameters(Protocol):
    def __call__(self, frame: Frame, /, *positional: Any, **parameters: Any) -> None: ...


# The plain form is named apart, so that a type checker can infer the argument of a lambda.
Draw: TypeAlias = Callable[[Frame], None] | _DrawWithParameters
