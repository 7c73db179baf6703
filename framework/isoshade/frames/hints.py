"""What `Annotated` may add to a scene's parameter, to choose its control."""

from dataclasses import dataclass

from isoshade.api.checks import finite
from isoshade.errors import Error


@dataclass(frozen=True)
class Slider:
    """For a number or a vector. It bounds the control, and not the values that a program passes."""

    low: float
    high: float

    def __post_init__(self) -> None:
        if finite(self.low, "a slider's low end") >= finite(self.high, "a slider's high end"):
            raise Error(f"a slider runs from low to high, not from {self.low} to {self.high}")


@dataclass(frozen=True)
class ColorPicker:
    """For a `vec3` or a `vec4` whose components run from 0 to 1."""
