"""Splits a long array variable into several.

llvmpipe zeroes each variable with one run of stores, which takes LLVM a time that grows with the square
of its length. This takes the variables that `large_arrays` has left with no use as a whole.
"""

from collections import Counter
from dataclasses import replace

from isoshade import ir
from isoshade.compiler.layout import Leaf
from isoshade.compiler.workarounds.calls import CallHoister
from isoshade.ir import Assign, Block, Expression, Load, Variable
from isoshade.ir.build import element, load, primitive

_WORDS_IN_A_PIECE = 512  # each access touches every piece, so fewer pieces run faster


def split_long_arrays(module: ir.Module) -> ir.Module:
    nodes = list(ir.walk(*module.entry.body, calls=True))
    uses = Counter(node.variable for node in nodes if isinstance(node, Load) and not node.variable.zeroed)
    uses.subtract(
        node.base.variable for node in nodes if isinstance(node, ir.Index) and isinstance(node.base, Load)
    )
    for node in nodes:
        if isinstance(node, ir.Loop):  # where no statement can be put ahead of a read
            uses.update(
                each.variable for each in ir.walk(node.condition, *node.step) if isinstance(each, Load)
            )
        elif isinstance(node, ir.Invoke) and node.result:
            uses[node.result] += 1
    pieces = {old: _pieces(old) for old, others in uses.items() if not (others or old.zeroed)}
    pieces = {old: new for old, new in pieces.items() if len(new) > 1}
    variables = tuple(new for old in module.variables for new in pieces.get(old, [old]))
    return replace(_ArraySplitter(pieces).module(module), variables=variables) if pieces else module


def _pieces(variable: Variable) -> list[Variable]:
    type = variable.type
    if not (isinstance(type, ir.Array) and isinstance(type.element, Leaf) and type.length):
        return [variable]
    length = _piece_length(type.element)
    return [replace(variable, type=ir.Array(type.element, length)) for _ in range(0, type.length, length)]


def _piece_length(item: ir.Type) -> int:
    """A power of two."""
    return _WORDS_IN_A_PIECE >> (ir.size_of(item) - 1).bit_length()


class _ArraySplitter(CallHoister):
    def __init__(self, pieces: dict[Variable, list[Variable]]) -> None:
        super().__init__()
        self._pieces = pieces

    def statement(self, old: ir.Statement) -> Block:
        if not isinstance(old, Assign) or ir.root_of(old.place) not in self._pieces:
            return super().statement(old)
        value = self._saved(self.expression(old.value))
        return tuple(ir.If(test, (Assign(place, value),)) for test, place in self._candidates(old.place))

    def expression(self, old: Expression) -> Expression:
        if not (
            isinstance(old, ir.Index) and isinstance(old.base, Load) and old.base.variable in self._pieces
        ):
            return super().expression(old)
        item = load(Variable("item", old.type))
        reads = [ir.If(test, (Assign(item, place),)) for test, place in self._candidates(old)]
        self.ahead += reads
        return item

    def _candidates(self, place: Expression) -> list[tuple[Expression, Expression]]:
        """For each piece, the test of whether `place` lies in it, and where it then is."""
        assert isinstance(place, ir.Index | ir.Swizzle)
        if isinstance(place, ir.Index):
            place = replace(place, index=self._saved(self.expression(place.index)))
        if not isinstance(place.base, Load):
            return [(test, replace(place, base=base)) for test, base in self._candidates(place.base)]
        assert isinstance(place, ir.Index)
        length = _piece_length(place.type)
        number, within = (
            primitive("shr", place.index, length.bit_length() - 1),
            primitive("bit_and", place.index, length - 1),
        )
        pieces = self._pieces[place.base.variable]
        return [(primitive("eq", number, n), element(load(piece), within)) for n, piece in enumerate(pieces)]

    def _saved(self, value: Expression) -> Expression:
        saved = load(Variable("saved", value.type))
        self.ahead.append(Assign(saved, value))
        return saved
