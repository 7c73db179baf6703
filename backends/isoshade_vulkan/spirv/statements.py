"""A function's statements, as structured blocks."""

from collections.abc import Sequence
from typing import NamedTuple

from isoshade import ir
from isoshade.ir.build import load, part
from isoshade_vulkan.spirv.binary import instruction
from isoshade_vulkan.spirv.expressions import Expressions, ModuleContext, packed_parameters
from isoshade_vulkan.spirv.numbers import Capability, MemorySemantics, Op, Scope, StorageClass
from isoshade_vulkan.spirv.primitives import ATOMICS

_NO_HINT = 0
_SHARED_SEMANTICS = MemorySemantics.AcquireRelease | MemorySemantics.WorkgroupMemory
_BARRIER_SEMANTICS = _SHARED_SEMANTICS | MemorySemantics.UniformMemory | MemorySemantics.ImageMemory


def write_function(context: ModuleContext, function: ir.Function, zeroed: Sequence[ir.Variable] = ()) -> None:
    """Appends `function` to the module. It starts by setting the variables in `zeroed` to zero."""
    binary, body = context.binary, Expressions(context, function.exact)
    result = binary.result_type(function)
    parameters, statements = function.parameters, function.body
    if packed := packed_parameters(function):
        whole = ir.Variable("arguments", packed)
        unpacking = [ir.Assign(load(each), part(load(whole), n)) for n, each in enumerate(parameters)]
        parameters, statements = (whole,), (*unpacking, *statements)
    types = [binary.type(parameter.type) for parameter in parameters]
    signature, own_id = binary.shared_type(Op.TypeFunction, result, *types), context.function_id(function)
    binary.name(own_id, function.name)
    binary.functions += instruction(Op.Function, result, own_id, _NO_HINT, signature)
    for parameter, type in zip(parameters, types, strict=True):
        argument = binary.new_id()
        binary.functions += instruction(Op.FunctionParameter, type, argument)
        body.store(body.place_of(parameter), parameter.type, argument)
    for variable in zeroed:
        body.store(body.place_of(variable), variable.type, binary.zero(variable.type))
    if _Statements(context, body).block(statements):
        body.do(Op.Return if function.result is None else Op.Unreachable)
    binary.functions += instruction(Op.Label, binary.new_id())
    binary.functions += body.variables
    binary.functions += body.code
    binary.functions += instruction(Op.FunctionEnd)


class _Exits(NamedTuple):
    """The labels that `break` and `continue` go to."""

    merge: int
    step: int


class _Statements:
    """The methods that return a bool say whether control goes on, in a block that is still open."""

    def __init__(self, context: ModuleContext, body: Expressions) -> None:
        self._binary = context.binary
        self._interface = context.interface
        self._body = body
        self._loops: list[_Exits] = []
        self._reached: set[int] = set()

    def block(self, statements: ir.Block) -> bool:
        return all(map(self._statement, statements))

    def _statement(self, node: ir.Statement) -> bool:
        body = self._body
        match node:
            case ir.Assign():
                self._assign(node)
            case ir.If():
                return self._if(node)
            case ir.Loop():
                return self._loop(node)
            case ir.Return(value=value):
                if value is None:
                    body.do(Op.Return)
                else:
                    body.do(Op.ReturnValue, body.value(value))
                return False
            case ir.Jump():
                if node.kind == "discard":
                    body.do(Op.Kill)
                else:
                    self._branch(self._loops[-1].merge if node.kind == "break" else self._loops[-1].step)
                return False
            case ir.Invoke():
                result = body.call(node.function, node.arguments)
                if node.result is not None:
                    body.store(body.place_of(node.result), node.result.type, result)
            case ir.Atomic():
                self._atomic(node)
            case ir.ImageStore():
                self._interface.stored.add(node.variable)
                body.do(Op.ImageWrite, body.read(node.variable), body.value(node.at), body.value(node.value))
            case ir.Barrier():
                self._interface.has_barrier |= not node.shared_only
                semantics = _SHARED_SEMANTICS if node.shared_only else _BARRIER_SEMANTICS
                group = self._binary.constant(ir.UINT, Scope.Workgroup)
                body.do(Op.ControlBarrier, group, group, self._binary.constant(ir.UINT, semantics))
        return True

    def _assign(self, node: ir.Assign) -> None:
        body, place = self._body, node.place
        self._interface.stored.add(ir.root_of(place))
        value = body.value(node.value)
        if isinstance(place, ir.Swizzle) and isinstance(place.type, ir.Vector):
            vector, scalar = body.place(place.base), place.type.scalar
            for number, component in enumerate(place.components):
                part = body.compute(Op.CompositeExtract, self._binary.type(scalar), value, number)
                body.store(body.part(vector, component), scalar, part)
        else:
            body.store(body.place(place), place.type, value)

    def _atomic(self, node: ir.Atomic) -> None:
        binary, body, texel = self._binary, self._body, ir.texel_of(node.place)
        root = texel.variable if texel else ir.root_of(node.place)
        assert root is not None
        self._interface.stored.add(root)
        scalar = ir.scalar_of(node.place.type)
        type = binary.type(scalar)
        if scalar.bits == 64:
            binary.capabilities.add(Capability.Int64Atomics)
        if texel:
            at = self._interface.place(root).variable, body.value(texel.arguments[0]), binary.integer(0)
            pointer = body.compute(Op.ImageTexelPointer, binary.pointer_type(StorageClass.Image, type), *at)
        else:
            pointer = body.pointer(body.place(node.place), type)
        scope = binary.constant(ir.UINT, Scope.Workgroup if root.space is ir.Space.SHARED else Scope.Device)
        # A compare-exchange has semantics for each outcome, and takes the new value first.
        semantics = [binary.constant(ir.UINT, MemorySemantics.Relaxed)] * len(node.arguments)
        values = map(body.value, reversed(node.arguments))
        old = body.compute(ATOMICS[node.kind][scalar], type, pointer, scope, *semantics, *values)
        body.store(body.place_of(node.result), scalar, old)

    def _if(self, node: ir.If) -> bool:
        body, new_id = self._body, self._binary.new_id
        then, merge = new_id(), new_id()
        otherwise = new_id() if node.otherwise else merge
        condition = body.value(node.condition)
        body.do(Op.SelectionMerge, merge, _NO_HINT)
        self._fork(condition, then, otherwise)
        body.do(Op.Label, then)
        if self.block(node.then):
            self._branch(merge)
        if node.otherwise:
            body.do(Op.Label, otherwise)
            if self.block(node.otherwise):
                self._branch(merge)
        return self._merge(merge)

    def _loop(self, node: ir.Loop) -> bool:
        body, new_id = self._body, self._binary.new_id
        header, test, exits = new_id(), new_id(), _Exits(new_id(), new_id())
        self._branch(header)
        body.do(Op.Label, header)
        body.do(Op.LoopMerge, exits.merge, exits.step, _NO_HINT)
        self._branch(test)
        body.do(Op.Label, test)
        if not (isinstance(node.condition, ir.Constant) and node.condition.value):
            inside = new_id()
            self._fork(body.value(node.condition), inside, exits.merge)
            body.do(Op.Label, inside)
        self._loops.append(exits)
        if self.block(node.body):
            self._branch(exits.step)
        self._loops.pop()
        body.do(Op.Label, exits.step)
        if exits.step in self._reached:
            self.block(node.step)
        self._branch(header)
        return self._merge(exits.merge)

    def _branch(self, label: int) -> None:
        self._reached.add(label)
        self._body.do(Op.Branch, label)

    def _fork(self, condition: int, if_true: int, if_false: int) -> None:
        self._reached.update((if_true, if_false))
        self._body.do(Op.BranchConditional, condition, if_true, if_false)

    def _merge(self, label: int) -> bool:
        """Opens a construct's merge block, which must exist even if nothing leads there."""
        self._body.do(Op.Label, label)
        if label not in self._reached:
            self._body.do(Op.Unreachable)
        return label in self._reached
