"""Lowers each access to a buffer or a uniform array to a call, which checks indices and finds words."""

from functools import reduce
from typing import NamedTuple

from isoshade import ir
from isoshade.compiler.indices import clamped, count_in, count_up, in_range
from isoshade.compiler.layout import Leaf, WordFormat, element_of, to_words, words_in
from isoshade.ir import INT, Expression, Function, Variable
from isoshade.ir.build import (
    TRUE,
    cast,
    component,
    components,
    constant,
    element,
    gathered,
    load,
    part,
    primitive,
)

# One step into a value: a field's number, a swizzle's components, or None for an index.
_Step = int | tuple[int, ...] | None


class WordOffset(NamedTuple):
    """Where a value lies: at the sum of index * stride over `terms`, plus `offset`, in words."""

    type: ir.Type
    terms: tuple[tuple[Expression, int], ...] = ()
    offset: int = 0
    pitch: int = 1  # between a vector's components, which is a whole row in a matrix's column

    def field(self, number: int) -> "WordOffset":
        types = ir.parts_of(self.type)
        return WordOffset(types[number], self.terms, self.offset + sum(map(words_in, types[:number])))

    def indexed(self, index: Expression) -> "WordOffset":
        match self.type:
            case ir.Array(inner):
                return WordOffset(inner, (*self.terms, (index, words_in(inner))), self.offset)
            case ir.Matrix(columns):
                return WordOffset(self.type.column, (*self.terms, (index, 1)), self.offset, columns)
        return WordOffset(ir.scalar_of(self.type), (*self.terms, (index, self.pitch)), self.offset)

    def word(self, component: int = 0) -> Expression:
        """The number of the word that holds a scalar, or one component of a vector."""
        return _sum(list(self.terms), self.offset + component * self.pitch)


class WordAccess:
    """A variable whose value lies in `words`, an array of scalars or vectors.

    With a `picture`, `words` holds such a value for each picture of a batch.
    """

    def __init__(
        self,
        variable: Variable,
        words: Variable,
        length: Expression | None = None,
        source: WordFormat = WordFormat.DECLARED,
        active: Expression | None = None,
        picture: Expression | None = None,
    ) -> None:
        assert isinstance(words.type, ir.Array)
        self._variable = variable
        self._words = load(words)
        self._scalar = ir.scalar_of(words.type.element)
        self._width = ir.size_of(words.type.element)
        self._source = source
        self._active = active
        self._functions: dict[tuple[str, tuple[_Step, ...]], Function] = {}
        self._whole = WordOffset(variable.type)
        if picture:
            first = primitive("mul", picture, length) if length else picture
            self._whole = WordOffset(variable.type, ((first, words_in(element_of(variable))),))
        self.length = length

    def read(self, place: Expression, indices: tuple[Expression, ...]) -> Expression:
        """`indices` are those in `place`, outermost container first, already lowered."""
        return ir.Call(place.type, self._function("load", place), indices, place.span)

    def write(self, place: Expression, indices: tuple[Expression, ...], value: Expression) -> ir.Invoke:
        return ir.Invoke(self._function("store", place), (*indices, value), None, place.span)

    def update(self, atomic: ir.Atomic, arguments: tuple[Expression, ...]) -> ir.Invoke:
        """`arguments` are the place's indices, then the atomic's own."""
        return ir.Invoke(
            self._function(atomic.kind, atomic.place, atomic), arguments, atomic.result, atomic.span
        )

    def _function(self, verb: str, place: Expression, atomic: ir.Atomic | None = None) -> Function:
        steps = _steps_to(place)
        if (verb, steps) not in self._functions:
            self._functions[verb, steps] = self._accessor(verb, steps, place.type, atomic)
        return self._functions[verb, steps]

    def _accessor(
        self, verb: str, steps: tuple[_Step, ...], type: ir.Type, atomic: ir.Atomic | None
    ) -> Function:
        name = f"{verb}_{self._variable.name}"
        region = self._whole
        bounds: list[tuple[Variable, Expression | int]] = []
        chosen: tuple[int, ...] | None = None
        for step in steps:
            if step is None:
                index = Variable("index", INT)
                bounds.append((index, count_in(region.type) or self.length or 0))
                region = region.indexed(load(index))
            elif isinstance(step, int):
                assert isinstance(region.type, ir.Struct)
                name += f"_{region.type.fields[step][0]}"
                region = region.field(step)
            else:
                chosen = step
        indices = tuple(index for index, _ in bounds)
        value = Variable("value", type)
        clamps = [ir.Assign(load(index), clamped(load(index), count)) for index, count in bounds]
        if verb == "load":
            copy = self._copy(load(value), region, False, chosen)
            return Function(name, indices, type, (*clamps, *copy, ir.Return(load(value))))
        checks = [self._active] if self._active else []
        if self._variable.space is not ir.Space.SHARED:  # out of range, only a buffer skips the store
            checks, clamps = [*(in_range(load(index), count) for index, count in bounds), *checks], []
        allowed = reduce(lambda a, b: primitive("and", a, b), checks or [TRUE])
        if atomic is None:
            store = ir.If(allowed, self._copy(load(value), region, True, chosen))
            return Function(name, (*indices, value), None, (*clamps, store))
        operands = (Variable("expected", type), value)[-len(atomic.arguments) :]
        word = self._word(region, chosen[0] if chosen else 0)
        update = ir.If(allowed, self._atomically(atomic.kind, word, tuple(map(load, operands))))
        return Function(
            name,
            (*indices, *operands),
            type,
            (*clamps, update, ir.Return(skipped_result(atomic, load(operands[0])))),
        )

    def _atomically(
        self, kind: ir.AtomicKind, word: Expression, operands: tuple[Expression, ...]
    ) -> ir.Block:
        scalar = ir.scalar_of(operands[0].type)
        if scalar is ir.FLOAT:
            before = Variable("old", scalar)
            return ir.Atomic(kind, word, operands, before), ir.Return(load(before))
        old = Variable("old", self._scalar)
        result = ir.Return(cast("bitcast", load(old), scalar))
        if scalar is self._scalar or kind not in ("min", "max"):
            words = tuple(to_words(each, self._scalar) for each in operands)
            return ir.Atomic(kind, word, words, old), result
        # The words have the other signedness, so the driver's own comparison would be wrong.
        return compare_exchange_loop(kind, word, operands[0], old), result

    def _copy(
        self, local: Expression, region: WordOffset, store: bool, chosen: tuple[int, ...] | None = None
    ) -> ir.Block:
        """Statements that copy a region to a local place, or from it."""
        type = region.type
        if isinstance(type, Leaf):
            return self._copy_leaf(local, region, store, chosen or tuple(range(ir.size_of(type))))
        if isinstance(type, ir.Array):
            counter = Variable("element", INT)
            body = self._copy(element(local, load(counter)), region.indexed(load(counter)), store)
            return count_up(counter, constant(INT, 0), count_in(type), 1, body)
        if isinstance(type, ir.Matrix):
            parts = [
                WordOffset(type.column, region.terms, region.offset + n, type.columns)
                for n in range(type.columns)
            ]
        else:
            parts = [region.field(n) for n in range(len(ir.parts_of(type)))]
        return tuple(
            each for n, inner in enumerate(parts) for each in self._copy(part(local, n), inner, store)
        )

    def _copy_leaf(
        self, local: Expression, region: WordOffset, store: bool, chosen: tuple[int, ...]
    ) -> ir.Block:
        whole = self._aligned(region) and region.offset % self._width == 0 and region.pitch == 1
        if whole and chosen == tuple(range(self._width)):
            pairs = [(self._slot(region, region.offset), local)]
        else:  # word by word, since another invocation may be storing to the rest
            pairs = [(self._word(region, number), component(local, n)) for n, number in enumerate(chosen)]
        if store:
            return tuple(ir.Assign(words, to_words(value, self._scalar)) for words, value in pairs)
        fetched = gathered([words for words, _ in pairs])
        return (ir.Assign(local, self._source.read(fetched, ir.scalar_of(local.type))),)

    def _aligned(self, region: WordOffset) -> bool:
        return all(stride % self._width == 0 for _, stride in region.terms)

    def _slot(self, region: WordOffset, offset: int) -> Expression:
        terms = [(index, stride // self._width) for index, stride in region.terms]
        return element(self._words, _sum(terms, offset // self._width))

    def _word(self, region: WordOffset, number: int) -> Expression:
        offset = region.offset + number * region.pitch
        if self._aligned(region):
            slot = self._slot(region, offset)
            return slot if self._width == 1 else components(slot, offset % self._width)
        at = region.word(number)
        slot = element(self._words, primitive("shr", at, self._width.bit_length() - 1))
        return element(slot, primitive("bit_and", at, self._width - 1))


def compare_exchange_loop(name: str, word: Expression, operand: Expression, old: Variable) -> ir.Loop:
    """An atomic update by the primitive `name`, as exchanges. `old` starts as a guess of the word's bits."""
    scalar, seen = ir.scalar_of(word.type), Variable("seen", word.type)
    wanted = to_words(
        primitive(name, cast("bitcast", load(old), ir.scalar_of(operand.type)), operand), scalar
    )
    attempt = (
        ir.Atomic("compare_exchange", word, (load(old), wanted), seen),
        ir.If(primitive("eq", load(seen), load(old)), (ir.Jump("break"),)),
        ir.Assign(load(old), load(seen)),
    )
    return ir.Loop(TRUE, attempt)


def skipped_result(atomic: ir.Atomic, first_argument: Expression) -> Expression:
    """The result of an atomic that does not happen. An exchange claims success, to end a retry loop."""
    return first_argument if atomic.kind == "compare_exchange" else constant(atomic.result.type, 0)


def indices_in(place: Expression) -> tuple[Expression, ...]:
    if isinstance(place, ir.Index):
        return (*indices_in(place.base), place.index)
    return indices_in(place.base) if isinstance(place, ir.Field | ir.Swizzle) else ()


def _steps_to(place: Expression) -> tuple[_Step, ...]:
    match place:
        case ir.Index():
            return (*_steps_to(place.base), None)
        case ir.Field():
            return (*_steps_to(place.base), place.number)
        case ir.Swizzle():
            return (*_steps_to(place.base), place.components)
    return ()


def _sum(terms: list[tuple[Expression, int]], offset: int) -> Expression:
    products = [index if stride == 1 else primitive("mul", index, stride) for index, stride in terms]
    if offset or not products:
        products.append(constant(INT, offset))
    return reduce(lambda total, product: primitive("add", total, product), products)
