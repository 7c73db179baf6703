"""The one uniform block of a program: the user's values, then the implicit ones that lowering needs."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from isoshade import ir
from isoshade.compiler.layout import WordFormat, leaves_of, word_scalar, words_in
from isoshade.ir import Space, Variable


class Implicit(Enum):
    """A uniform that no shader declares: lowering adds it, and the host fills it in at each call."""

    LENGTH = "length"  # of a buffer, in elements
    TOP_LEVEL = "top_level"  # of a texture
    TARGET_HEIGHT = "target_height"
    PITCH = "pitch"  # of an attribute: its elements in each picture of a batch
    FIRST_PICTURE = "first_picture"  # a large batch is drawn in parts
    FIRST_LAYER = "first_layer"  # where that picture lies in its image
    PICTURES = "pictures"  # in the part
    FIRST_VERTEX = "first_vertex"  # or the first index, of a draw that is unindexed
    SCISSOR = "scissor"  # one edge of it
    SIZE = "size"  # of a dispatch, in invocations
    FIRST_GROUP = "first_group"  # a large dispatch is run in parts


class UniformField(NamedTuple):
    """The bytes of the block that hold one value, with the padding after it."""

    name: str  # of the input, or of the one that an implicit uniform describes
    implicit: Implicit | None
    type: ir.Type
    members: tuple[Variable, ...]  # its leaves, or one array of its words if it holds an array
    size: int

    @property
    def starts(self) -> list[int]:
        """Where each member starts within the field, in bytes."""
        offsets = [member.offset or 0 for member in self.members]
        return [offset - offsets[0] for offset in offsets]


def lay_out(values: Iterable[tuple[str, Implicit | None, ir.Type]]) -> tuple[UniformField, ...]:
    """Places values in order, by the rules of std140."""
    end = 0
    placed = []
    for name, implicit, type in values:
        label = f"{name}_{implicit.value}".lstrip("_") if implicit else name
        members = []
        for member_name, member_type in _members(label, type):
            size, alignment = ir.padded(member_type)
            offset = end + -end % alignment
            members.append(Variable(member_name, member_type, Space.UNIFORM, offset=offset))
            end = offset + size
        placed.append((name, implicit, type, tuple(members)))
    bounds = [*(members[0].offset or 0 for *_, members in placed), end]
    return tuple(UniformField(*field, bounds[n + 1] - bounds[n]) for n, field in enumerate(placed))


def _members(name: str, type: ir.Type) -> list[tuple[str, ir.Type]]:
    if ir.holds_array(type):
        return [(name, ir.Array(ir.Vector(word_scalar(type), 4), -(-words_in(type) // 4)))]
    return [
        (leaf_name, ir.shaped(WordFormat.DECLARED.scalar(ir.scalar_of(leaf)), ir.size_of(leaf)))
        for leaf_name, leaf in leaves_of(type, name)
    ]
