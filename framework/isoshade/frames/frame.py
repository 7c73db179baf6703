"""What a scene's draw function is told about each frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

from isoshade import api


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


class _DrawWithParameters(Protocol):
    def __call__(self, frame: Frame, /, *positional: Any, **parameters: Any) -> None: ...


# The plain form is named apart, so that a type checker can infer the argument of a lambda.
Draw: TypeAlias = Callable[[Frame], None] | _DrawWithParameters
