"""Works out how many vertices and instances a draw has, and refuses more than its attributes hold."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from isoshade.api.checks import whole
from isoshade.api.inputs.buffers import BufferSlot
from isoshade.errors import Error
from isoshade.operations import INT_MAX

Counts: TypeAlias = tuple[int, int, int]  # vertices, instances, and the first vertex
# The inputs that a count runs over, each with its place in a list of lengths.
Counted: TypeAlias = Sequence[tuple[int, BufferSlot]]


def checked_counts(given: Any, by_vertex: Counted, by_instance: Counted, lengths: list[int]) -> Counts:
    """`given` is the vertices, or all three counts. Any that is None is the length of the inputs."""
    vertices, instances, first = given if type(given) is tuple else (given, None, 0)
    if vertices is None and not by_vertex:
        raise Error("with no attributes to count, a draw needs the number of vertices: `draw(pipeline, 3)`")
    vertices = _checked_count(vertices, first, by_vertex, lengths, "vertices")
    if instances is None and not by_instance:
        return vertices, 1, first
    return vertices, _checked_count(instances, 0, by_instance, lengths, "instances"), first


def shortest(counted: Counted, lengths: list[int]) -> int:
    least = INT_MAX
    for place, _ in counted:
        if lengths[place] < least:
            least = lengths[place]
    return least


def constant_hint(counted: Counted, lengths: list[int]) -> str:
    """The end of an error's message, if an attribute has only one value."""
    return next((slot.constant_hint(True) for place, slot in counted if lengths[place] == 1), "")


def _checked_count(asked: int | None, first: int, counted: Counted, lengths: list[int], what: str) -> int:
    if asked is None:
        end = lengths[counted[0][0]]
        for place, _ in counted:
            if lengths[place] != end:
                listed = ", ".join(f"{slot.what} has {lengths[each]}" for each, slot in counted)
                advice = constant_hint(counted, lengths) or f"; make them equal, or give the number of {what}"
                raise Error(f"the attributes differ in length ({listed}){advice}")
        if first <= end:
            return end - first
        asked = 0
    if not 0 <= asked <= INT_MAX:
        whole(asked, f"`{what}`")
    for place, slot in counted:
        if first + asked > lengths[place]:
            raise Error(
                f"the draw needs {first + asked:,} {what}, but {slot.what} has {lengths[place]:,}"
                + slot.constant_hint(lengths[place] == 1)
            )
    if first + asked > INT_MAX:
        raise Error(f"the draw needs {first + asked:,} {what}; the limit is {INT_MAX:,}")
    return asked
