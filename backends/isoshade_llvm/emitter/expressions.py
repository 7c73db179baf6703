"""Expressions, and assignments to the places that they name."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import reduce
from typing import TypeAlias

from isoshade import ir
from isoshade.ir import Space
from isoshade_llvm.drivers import POINTER_BYTES, uniforms_offset
from isoshade_llvm.emitter.access import LoadsAndStores
from isoshade_llvm.emitter.flow import ControlFlow, Leaves
from isoshade_llvm.emitter.layout import Memory, Place, is_bulky, leaves_of, size_of
from isoshade_llvm.emitter.unit import Unit
from isoshade_llvm.emitter.values import TRUE, Value, constant, integer

# A value that is in memory stays there until its leaves are needed. A bulky one's never are.
Datum: TypeAlias = Leaves | Place

_ARGUMENTS = Memory("uniform", "ptr %arguments", read_only=True)


class Expressions(ABC):
    def __init__(self, unit: Unit, code: LoadsAndStores, mask: Value) -> None:
        self.unit = unit
        self.code = code
        self.flow = ControlFlow(code, mask)
        self.exact = True
        self._local_memory: dict[Hashable, Memory] = {}

    @abstractmethod
    def call(self, site: ir.Call | ir.Invoke) -> Datum: ...

    def leaves(self, node: ir.Expression) -> Leaves:
        datum = self.evaluate(node)
        return self.code.load(datum, self.flow.mask) if isinstance(datum, Place) else datum

    def copied(self, node: ir.Expression) -> Datum:
        return self.evaluate(node) if is_bulky(node.type) else self.leaves(node)

    def evaluate(self, node: ir.Expression) -> Datum:
        match node:
            case ir.Load():
                return self.variable(node.variable)
            case ir.Operation():
                return self._operation(node)
            case ir.Constant():
                return self._constant(node)
            case ir.Swizzle():
                vector = self.leaves(node.base)
                return [vector[number] for number in node.components]
            case ir.Field():
                base = self.evaluate(node.base)
                if isinstance(base, Place):
                    return self.code.part(base, node.number)
                return base[_span(node.base.type, node.number)]
            case ir.Index():
                return self._element(node)
            case ir.Construct():
                return self._construct(node)
        assert isinstance(node, ir.Call), f"a kernel for LLVM has no {type(node).__name__}"
        return self.call(node)

    def variable(self, variable: ir.Variable) -> Datum:
        match variable.space:
            case Space.LOCAL | Space.PRIVATE | Space.INPUT:
                return self.local(variable, variable.type) if is_bulky(variable.type) else self.flow[variable]
            case Space.UNIFORM:
                return Place(
                    variable.type, _ARGUMENTS, uniforms_offset(self.unit.program) + (variable.offset or 0)
                )
            case Space.CONSTANT:
                return self._constant(variable)
            case Space.SHARED:
                return Place(
                    variable.type, Memory("shared", self.unit.machine.shared_memory(self.code, variable))
                )
        return Place(variable.type, self._storage(variable))

    def local(self, owner: Hashable, type: ir.Type) -> Place:
        """The memory of a bulky variable, or of an expression's bulky result."""
        if owner not in self._local_memory:
            pointer = self.unit.machine.local_memory(self.code, size_of(type) * self.code.lanes)
            self._local_memory[owner] = Memory("local", pointer)
        return Place(type, self._local_memory[owner])

    def zero(self, variable: ir.Variable) -> None:
        pointer, size = self.local(variable, variable.type).memory.pointer, size_of(variable.type)
        self.code.do(f"call void @llvm.memset({pointer}, i8 0, i64 {size * self.code.lanes}, i1 false)")

    def _storage(self, variable: ir.Variable) -> Memory:
        code, type, program = self.code, self.unit.machine.global_pointer, self.unit.program
        if variable.address is None:
            number = [each.binding for each in program.buffers].index(variable.binding)
            (address,) = code.load(Place(ir.UINT64, _ARGUMENTS, POINTER_BYTES * number), TRUE)
            # A buffer that is only read under this name may be bound under another that is written.
            read_only = not any(each.written for each in program.buffers) and not variable.written
        else:
            (address,) = self.leaves(ir.Load(ir.UINT64, variable.address))
            read_only = not variable.written
        if not address.is_uniform:
            return Memory("storage", f"{type} null", read_only, code.widened(address))
        return Memory("storage", f"{type} " + code.pure(f"inttoptr i64 {address.text} to {type}"), read_only)

    def _constant(self, source: ir.Constant | ir.Variable) -> Datum:
        if is_bulky(source.type):
            return self.unit.table(source)
        assert source.value is not None
        return list(map(constant, leaves_of(source.type), ir.numbers_in(source.value)))

    def _construct(self, node: ir.Construct) -> Datum:
        if not is_bulky(node.type):
            leaves = [leaf for argument in node.arguments for leaf in self.leaves(argument)]
            return leaves * ir.size_of(node.type) if len(leaves) == 1 else leaves
        place = self.local(node, node.type)
        for number, argument in enumerate(node.arguments):
            self.code.store(self.code.part(place, number), self.copied(argument), self.flow.mask)
        return place

    def _element(self, node: ir.Index) -> Datum:
        code, base, (index,) = self.code, self.evaluate(node.base), self.leaves(node.index)
        if isinstance(base, Place):
            if not isinstance(node.base.type, ir.Vector):
                return code.element(base, index)
            base = code.load(base, self.flow.mask)
        size = len(leaves_of(node.type))
        result = base[:size]
        for number in range(1, len(base) // size):
            wanted = code.apply("eq", index, integer(number))
            result = [code.choose(wanted, base[number * size + n], other) for n, other in enumerate(result)]
        return result

    def _operation(self, node: ir.Operation) -> Leaves:
        code, name = self.code, node.name
        operands = [self.leaves(argument) for argument in node.arguments]
        if name in ("any", "all"):
            return [reduce(lambda a, b: code.apply("or" if name == "any" else "and", a, b), operands[0])]
        return [self._component(name, ir.scalar_of(node.type), each) for each in zip(*operands, strict=True)]

    def _component(self, name: str, scalar: ir.Scalar, operands: Sequence[Value]) -> Value:
        code = self.code
        match name:
            case "choose":
                return code.choose(*operands)
            case "convert":
                return code.convert(operands[0], scalar)
            case "bitcast":
                return code.bitcast(operands[0], scalar)
        if not self.exact and name in self.unit.machine.approximated:
            return self.unit.machine.approximate(code, name, operands)
        return code.apply(name, *operands, exact=self.exact)

    # Assignments.

    def place(self, node: ir.Expression) -> Place:
        """Where a place that is in memory is, down to one component of a vector."""
        match node:
            case ir.Index():
                return self.code.element(self.place(node.base), self.leaves(node.index)[0])
            case ir.Field(number=number) | ir.Swizzle(components=(number,)):
                return self.code.part(self.place(node.base), number)
        place = self.evaluate(node)
        assert isinstance(place, Place)
        return place

    def assign(self, node: ir.Expression, datum: Datum) -> None:
        root = ir.root_of(node)
        assert root is not None
        if root.space in (Space.LOCAL, Space.PRIVATE) and not is_bulky(root.type):
            assert not isinstance(datum, Place)
            self._update(node, datum)
        elif isinstance(node, ir.Swizzle):
            assert not isinstance(datum, Place)
            vector = self.place(node.base)
            for number, leaf in zip(node.components, datum, strict=True):
                self.code.store(self.code.part(vector, number), [leaf], self.flow.mask)
        else:
            self.code.store(self.place(node), datum, self.flow.mask)

    def _update(self, node: ir.Expression, new: Leaves) -> None:
        """Gives a variable that is in registers a value of which this part is `new`."""
        if isinstance(node, ir.Load):
            self.flow[node.variable] = new
            return
        assert isinstance(node, ir.Field | ir.Swizzle | ir.Index)
        whole = list(self.leaves(node.base))
        if isinstance(node, ir.Field):
            whole[_span(node.base.type, node.number)] = new
        elif isinstance(node, ir.Swizzle):
            for number, leaf in zip(node.components, new, strict=True):
                whole[number] = leaf
        else:
            (index,) = self.leaves(node.index)
            for number, old in enumerate(whole):
                wanted = self.code.apply("eq", index, integer(number // len(new)))
                whole[number] = self.code.choose(wanted, new[number % len(new)], old)
        self._update(node.base, whole)


def _span(struct: ir.Type, number: int) -> slice:
    """The leaves of one field."""
    counts = [len(leaves_of(part)) for part in ir.parts_of(struct)[: number + 1]]
    return slice(sum(counts[:-1]), sum(counts))
