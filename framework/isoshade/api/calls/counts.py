"""Works out how many vertices and instances a draw has, and refuses more than its attributes hold."""

from collections.abc import Sequence
from typing import TypeAlias

from isoshade.api.inputs.buffers import BufferSlot
from isoshade.errors import Error
from isoshade.operations import INT_MAX

Lengths: TypeAlias = Sequence[tuple[int, BufferSlot]]  # the inputs that a count runs over


def shortest(lengths: Lengths) -> int:
    least = INT_MAX
    for length, _ in lengths:
        if length < least:
            least = length
    return least


def constant_hint(lengths: Lengths) -> str:
    """The end of an error's message, if an attribute has only one value."""
    for length, slot in lengths:
        if length == 1:
            return slot.constant_hint(True)
    return ""


def checked_count(asked: int | None, first: int, lengths: Lengths, what: str) -> int:
    """`asked`, or else all that the inputs have from `first` on."""
    count = max(lengths[0][0] - first, 0) if asked is None else asked
    for length, slot in lengths:
        if asked is None and length != lengths[0][0]:
            listed = ", ".join(f"{each.what} has {size}" for size, each in lengths)
            advice = constant_hint(lengths) or f"; make them equal, or give the number of {what}"
            raise Error(f"the attributes differ in length ({listed}){advice}")
        if first + count > length:
            raise Error(
                f"the draw needs {first + count:,} {what}, but {slot.what} has {length:,}"
                + slot.constant_hint(length == 1)
            )
    if first + count > INT_MAX:
        raise Error(f"the draw needs {first + count:,} {what}; the limit is {INT_MAX:,}")
    return count
