"""How a row states its derivative. `isoshade.autodiff` reads it.

| `Row.derivative` | Means |
|---|---|
| A function | Of the result and the arguments, giving each argument's slope, component by component |
| `OfPart` | The same, for the one part of a tuple that is not flat |
| `"formula"` | Its expansion is plain arithmetic, so the derivative of that is right |
| `"flat"` | It changes only in steps |
| `"bits"` | It hides a float in an integer, where no gradient can follow it |
| `None` | It has none. A row that gives no floats is flat, and need not say so |
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from isoshade.operations.terms import Operand

Slopes: TypeAlias = Callable[..., "Operand | tuple[Operand, ...]"]


class OfPart(NamedTuple):
    number: int
    slopes: Slopes


Derivative: TypeAlias = Slopes | OfPart | Literal["formula", "flat", "bits"] | None
