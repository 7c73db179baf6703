"""Zeroes, copies and passes large arrays in loops.

llvmpipe turns each of those into a store for every number and lane, and the time that LLVM takes over
a run of stores grows faster than its length: 400 floats take seconds.

That holds only for arrays that are indexed at run time. Mesa keeps the others in registers, and
loops would force them into memory.
"""

from dataclasses import replace
from functools import partial

from isoshade import ir
from isoshade.compiler.indices import count_in, count_up, with_saved_indices
from isoshade.compiler.layout import is_large
from isoshade.compiler.workarounds.calls import CallHoister
from isoshade.ir import INT, Assign, Block, Expression, Function, Space, Variable
from isoshade.ir.build import constant, element, load, part, primitive

_HOLDERS = (ir.Load, ir.Construct, ir.Constant)
_FEWEST_ROUNDS = 33  # one more than Mesa unrolls
_MOST_STORES = 12  # to build an array: each is slow to compile, and fewer are slower to run


def move_large_arrays_in_loops(module: ir.Module) -> ir.Module:
    nodes = list(ir.walk(*module.entry.body, calls=True))
    indexed = {
        node.base.type
        for node in nodes
        if isinstance(node, ir.Index) and not isinstance(node.index, ir.Constant)
    }
    held = {node.type for node in nodes if isinstance(node, _HOLDERS)}
    if not any(_is_moved(type, indexed) for type in held):
        return module
    headers = [part for node in nodes if isinstance(node, ir.Loop) for part in (node.condition, *node.step)]
    mover = _Mover(indexed, set(ir.walk(*headers, calls=True)))
    entry = mover.module(module).entry
    variables = [mover.variable(variable) for variable in module.variables]
    zeroes = [
        each for new in variables if new.space is Space.PRIVATE and not new.zeroed for each in _zero(new)
    ]
    return replace(
        module,
        variables=(*variables, *mover.slots.values()),
        entry=replace(entry, body=(*zeroes, *entry.body)),
    )


def _is_moved(type: ir.Type, indexed: set[ir.Type]) -> bool:
    def holds_indexed(whole: ir.Type) -> bool:
        if isinstance(whole, ir.Array):
            return whole in indexed or holds_indexed(whole.element)
        return isinstance(whole, ir.Struct) and any(map(holds_indexed, ir.parts_of(whole)))

    return is_large(type) and holds_indexed(type)


class _Mover(CallHoister):
    """A large parameter or result becomes a private variable, which is safe since nothing is recursive."""

    def __init__(self, indexed: set[ir.Type], in_headers: set[ir.Node]) -> None:
        super().__init__()
        self._moves = partial(_is_moved, indexed=indexed)
        self.slots: dict[Variable | Function, Variable] = {}  # by parameter, or by function for its result
        self._must_stay_pure = {node.function for node in in_headers if isinstance(node, ir.Call | ir.Invoke)}
        self._variables: dict[Variable, Variable] = {}
        self._result: Variable | None = None
        self._in_header = False

    def variable(self, old: Variable) -> Variable:
        if old not in self._variables:
            is_moved = old.space in (Space.LOCAL, Space.PRIVATE) and self._moves(old.type)
            self._variables[old] = replace(old, zeroed=False) if is_moved else old
        return self._variables[old]

    def new_function(self, old: Function) -> Function:
        by_slot = old not in self._must_stay_pure
        for parameter in old.parameters:
            moved = by_slot and self._moves(parameter.type)
            self._variables[parameter] = self._slot(old, parameter, parameter.type) if moved else parameter
        self._result = (
            self._slot(old, old, old.result) if by_slot and old.result and self._moves(old.result) else None
        )
        large = [local for local in ir.locals_of(old) if self._moves(local.type)]
        zeroes = [
            each
            for local in large
            if not _is_assigned_first(local, old.body)
            for each in _zero(self.variable(local))
        ]
        result = None if self._result else old.result
        parameters = tuple(parameter for parameter in old.parameters if self.variable(parameter) is parameter)
        return replace(old, parameters=parameters, result=result, body=(*zeroes, *self.block(old.body)))

    def _slot(self, function: Function, key: Variable | Function, type: ir.Type) -> Variable:
        self.impure.add(function)
        return self.slots.setdefault(key, Variable(key.name, type, Space.PRIVATE, zeroed=False))

    def statement(self, old: ir.Statement) -> Block:
        match old:
            case Assign() if self._moves(old.place.type):
                value = self.expression(old.value)
                return _copy(self.expression(old.place), value)
            case ir.Return(value=value) if value and self._result:
                return *_copy(load(self._result), self.expression(value)), ir.Return()
            case ir.Loop():
                self._in_header = True  # where nothing can be put ahead
                condition, step = self.expression(old.condition), tuple(map(self.assign, old.step))
                self._in_header = False
                return (replace(old, condition=condition, body=self.block(old.body), step=step),)
            case ir.Invoke() if old.function not in self.impure:
                return self.invoke(old)
        return super().statement(old)

    def invoke(self, old: ir.Invoke) -> Block:
        function, result = self.function(old.function), old.result and self.variable(old.result)
        before: list[ir.Statement] = []
        arguments = []
        for parameter, argument in zip(old.function.parameters, self.each(old.arguments), strict=True):
            if parameter in function.parameters:
                arguments.append(argument)
            else:
                before += _copy(load(self.slots[parameter]), argument)
        slot = self.slots.get(old.function)
        after = _copy(load(result), load(slot)) if result and slot else ()
        return *before, ir.Invoke(function, tuple(arguments), None if slot else result, old.span), *after

    def expression(self, old: Expression) -> Expression:
        if isinstance(old, ir.Load):
            return load(self.variable(old.variable))
        new = super().expression(old)
        if isinstance(new, ir.Construct) and self._moves(new.type) and not self._in_header:
            built = load(Variable("built", new.type, zeroed=False))
            self.ahead += _build(built, new.arguments)
            return built
        return new


def _is_assigned_first(local: Variable, body: Block) -> bool:
    """Whether the first statement to name `local` assigns all of it, and runs whenever the others do."""

    def names(node: ir.Node) -> bool:
        return any(isinstance(each, ir.Load) and each.variable is local for each in ir.walk(node))

    match next(filter(names, body), None):
        case Assign(place=ir.Load(variable=assigned), value=value):
            return assigned is local and not names(value)
    return False


def _zero(variable: Variable) -> Block:
    return _in_pieces(load(variable), None)


def _copy(place: Expression, value: Expression) -> Block:
    if not is_large(place.type):
        return (Assign(place, value),)
    saves: list[ir.Statement] = []
    place, value = with_saved_indices(place, saves), with_saved_indices(value, saves)
    if isinstance(value, ir.Call):  # by value, so it must not be made again for each piece
        return *saves, Assign(place, value)
    return *saves, *_in_pieces(place, value)


def _in_pieces(place: Expression, value: Expression | None) -> Block:
    """Assigns `value`, or else zero."""
    if not is_large(place.type):
        return (Assign(place, value or load(Variable("zero", place.type))),)
    if isinstance(place.type, ir.Array):
        counter = Variable("element", INT)
        body = _in_pieces(element(place, load(counter)), value and element(value, load(counter)))
        return count_up(counter, constant(INT, 0), count_in(place.type), 1, body)
    numbers = range(len(ir.parts_of(place.type)))
    return tuple(each for n in numbers for each in _in_pieces(part(place, n), value and part(value, n)))


def _build(place: Expression, items: tuple[Expression, ...]) -> Block:
    """Stores computed items. One store in a loop serves many, by choosing a different one in each round."""
    if not isinstance(place.type, ir.Array) or is_large(items[0].type) or len(items) < _FEWEST_ROUNDS:
        return tuple(each for n, item in enumerate(items) for each in _copy(part(place, n), item))
    rounds = max(_FEWEST_ROUNDS, -(-len(items) // _MOST_STORES))
    block: list[ir.Statement] = []
    for start in range(0, len(items), rounds):
        first = min(start, len(items) - rounds)  # the last loop overlaps the one before, to be as long
        counter, picked = Variable("round", INT), load(Variable("picked", items[0].type))
        body: list[ir.Statement] = []
        for number, item in enumerate(items[first : first + rounds]):
            saved = load(Variable("item", item.type))
            block.append(Assign(saved, item))
            body.append(ir.If(primitive("eq", load(counter), number), (Assign(picked, saved),)))
        body.append(Assign(element(place, primitive("add", load(counter), first)), picked))
        block += count_up(counter, constant(INT, 0), rounds, 1, tuple(body))
    return tuple(block)
