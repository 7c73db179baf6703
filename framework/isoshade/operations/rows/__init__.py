"""The rows of the table, a family to a module.

Both sides of a `choose` are evaluated, so the unused one must also keep to the primitives' ranges.
"""

from isoshade.operations.rows import (
    basic,
    common,
    division,
    exponential,
    geometric,
    integer,
    logic,
    matrix,
    packing,
    trigonometric,
)

__all__ = [
    "basic",
    "common",
    "division",
    "exponential",
    "geometric",
    "integer",
    "logic",
    "matrix",
    "packing",
    "trigonometric",
]
