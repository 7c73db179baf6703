"""One table of operations: their types, their values on the CPU, and their expansion into primitives."""

from isoshade.operations import rows as rows  # fills the table
from isoshade.operations.building import apply, construct, convert, folded, implicit, tuple_of
from isoshade.operations.numbers import INT_MAX
from isoshade.operations.rows.geometric import cpu_derivative
from isoshade.operations.signatures import sequence_type, tuple_type
from isoshade.operations.table import OPERATIONS, Row
from isoshade.operations.tracing import expand

__all__ = [
    "INT_MAX",
    "OPERATIONS",
    "Row",
    "apply",
    "construct",
    "convert",
    "cpu_derivative",
    "expand",
    "folded",
    "implicit",
    "sequence_type",
    "tuple_of",
    "tuple_type",
]
