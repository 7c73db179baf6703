"""The instructions that compute values and addresses within one function."""

from collections.abc import Callable
from typing import Any, NamedTuple

from isoshade import ir
from isoshade.ir.build import cast, constant, load, primitive
from isoshade_vulkan.spirv.binary import Multisampled, SpirvBinary, instruction
from isoshade_vulkan.spirv.interface import Interface, Place
from isoshade_vulkan.spirv.numbers import (
    Capability,
    Decoration,
    Glsl,
    ImageOperands,
    MemoryAccess,
    Op,
    StorageClass,
)
from isoshade_vulkan.spirv.primitives import CONVERSIONS, CORE, DERIVATIVES, EXTENDED, FLOAT_ARITHMETIC

# Other invocations may be storing to a vector's other components here.
_CONTENDED = (ir.Space.STORAGE, ir.Space.SHARED)
_MOST_PARAMETERS = 255  # one of the specification's universal limits


def packed_parameters(function: ir.Function) -> ir.Struct | None:
    """The struct that a function takes in place of its parameters, if it has more than SPIR-V allows."""
    if len(function.parameters) <= _MOST_PARAMETERS:
        return None
    return ir.Struct("Arguments", tuple((f"_{n}", each.type) for n, each in enumerate(function.parameters)))


_NARROW = (ir.UINT8, ir.UINT16)
_UNSIGNED = {ir.INT: ir.UINT, ir.INT64: ir.UINT64}


class ModuleContext(NamedTuple):
    """What the functions of a module share."""

    binary: SpirvBinary
    interface: Interface
    extended_set: int
    function_id: Callable[[ir.Function], int]


class Expressions:
    def __init__(self, context: ModuleContext, exact: bool) -> None:
        self._exact = exact
        self.variables: list[int] = []  # these must open the function's first block
        self.code: list[int] = []
        self._context = context
        self._binary = context.binary
        self._locals: dict[ir.Variable, Place] = {}

    # These two write most of a module, so they spare themselves the call to `instruction`.

    def do(self, opcode: int, *operands: int) -> None:
        self.code.append((len(operands) + 1) << 16 | opcode)
        self.code += operands

    def compute(self, opcode: int, type: int, *operands: int) -> int:
        result = self._binary.new_id()
        self.code += (len(operands) + 3) << 16 | opcode, type, result
        self.code += operands
        return result

    def value(self, node: ir.Expression) -> int:
        return _VALUES[type(node)](self, node)

    def call(self, function: ir.Function, arguments: tuple[ir.Expression, ...]) -> int:
        type = self._binary.result_type(function)
        callee = self._context.function_id(function)
        if packed := packed_parameters(function):
            arguments = (ir.Construct(packed, arguments),)
        return self.compute(Op.FunctionCall, type, callee, *map(self.value, arguments))

    def read(self, variable: ir.Variable) -> int:
        return self.load(self.place_of(variable), variable.type)

    def load(self, place: Place, type: ir.Type) -> int:
        type_id = self._binary.type(type)
        return self.compute(Op.Load, type_id, self.pointer(place, type_id), *_alignment(place, type))

    def store(self, place: Place, type: ir.Type, value: int) -> None:
        self.do(Op.Store, self.pointer(place, self._binary.type(type)), value, *_alignment(place, type))

    def pointer(self, place: Place, type: int) -> int:
        if not place.path:
            return place.variable
        pointer_type = self._binary.pointer_type(place.storage, type)
        return self.compute(Op.AccessChain, pointer_type, place.variable, *place.path)

    def place_of(self, variable: ir.Variable) -> Place:
        place = self._locals.get(variable)
        if place is None:
            if variable.space is not ir.Space.LOCAL:
                return self._context.interface.place(variable)
            zero = [self._binary.zero(variable.type)] if variable.zeroed else []
            place = self._locals[variable] = self._local(variable.type, *zero)
            self._binary.name(place.variable, variable.name)
        return place

    def place(self, node: ir.Expression) -> Place:
        """Where a value is. One that is in no variable is put in one."""
        if isinstance(node, ir.Load):
            return self.place_of(node.variable)
        if isinstance(node, ir.Index):
            return self._element(node)
        if isinstance(node, ir.Field):
            return self.part(self.place(node.base), node.number)
        if isinstance(node, ir.Swizzle) and len(node.components) == 1:
            return self.part(self.place(node.base), node.components[0])
        if isinstance(node, ir.Constant):
            return self._context.interface.table(node.type, node.value)
        return self._spill(node.type, self.value(node))

    def part(self, place: Place, number: int) -> Place:
        return Place(place.storage, place.variable, (*place.path, self._binary.integer(number)))

    def _element(self, node: ir.Index) -> Place:
        if isinstance(node.base, ir.Load) and node.base.variable.address is not None:
            return self._addressed_element(node.base.variable, node)
        base = self.place(node.base)
        if base.storage == StorageClass.PushConstant and not isinstance(node.index, ir.Constant):
            return self._spill(node.type, self._selected(base, node))
        return Place(base.storage, base.variable, (*base.path, self.value(node.index)))

    def _addressed_element(self, storage: ir.Variable, node: ir.Index) -> Place:
        """The offset is worked out in 64 bits, since a driver may index an array in 32."""
        assert storage.address is not None
        offset = primitive(
            "mul", cast("convert", cast("convert", node.index, ir.UINT), ir.UINT64), ir.padded(node.type)[0]
        )
        address = self.value(primitive("add", load(storage.address), offset))
        pointer = self.compute(
            Op.ConvertUToPtr, self._context.interface.element_pointer_type(storage), address
        )
        return self.part(Place(StorageClass.PhysicalStorageBuffer, pointer), 0)

    def _selected(self, base: Place, node: ir.Index) -> int:
        """Vulkan wants one index into push constants from all invocations, so all are read and one is
        chosen. NVIDIA's compiler can fail on an indexed copy.
        """
        binary, index, size = self._binary, self.value(node.index), ir.size_of(node.type)
        result, *others = (
            self.load(self.part(base, n), t) for n, t in enumerate(ir.parts_of(node.base.type))
        )
        for number, other in enumerate(others, 1):
            wanted = self.compute(Op.IEqual, binary.type(ir.BOOL), index, binary.integer(number))
            if size > 1:
                bools = binary.type(ir.Vector(ir.BOOL, size))
                wanted = self.compute(Op.CompositeConstruct, bools, *[wanted] * size)
            result = self.compute(Op.Select, binary.type(node.type), wanted, other, result)
        return result

    def _local(self, type: ir.Type, *initializer: int) -> Place:
        binary, storage = self._binary, StorageClass.Function
        pointer_type, result = binary.pointer_type(storage, binary.type(type)), binary.new_id()
        self.variables += instruction(Op.Variable, pointer_type, result, storage, *initializer)
        return Place(storage, result)

    def _spill(self, type: ir.Type, value: int) -> Place:
        place = self._local(type)
        self.store(place, type, value)
        return place

    def _constant(self, node: ir.Constant) -> int:
        if node.type in _NARROW:  # the capabilities for narrow storage allow no such constant
            return self._resize(self._binary.constant(ir.UINT, node.value), ir.UINT, ir.scalar_of(node.type))
        return self._binary.constant(node.type, node.value)

    def _load(self, node: ir.Load) -> int:
        variable = node.variable
        if place := self._locals.get(variable):
            return self.compute(Op.Load, self._binary.type(variable.type), place.variable)
        if variable.space is ir.Space.CONSTANT and variable.value is not None:
            return self._binary.constant(variable.type, variable.value)
        return self.read(variable)

    def _call(self, node: ir.Call) -> int:
        return self.call(node.function, node.arguments)

    def _operation(self, node: ir.Operation) -> int:
        binary, name = self._binary, node.name
        if name == "min" and (inside := _saturated(node)):
            return self._saturate(inside)
        operands = tuple(map(self.value, node.arguments))
        type, scalar = binary.type(node.type), ir.scalar_of(node.arguments[-1].type)
        if name in CORE:
            opcode = CORE[name][scalar]
            if name == "quotient" and isinstance(node.type, ir.Vector):
                return self._by_component(opcode, node.type, operands)
            result = self.compute(opcode, type, *operands)
            if opcode in FLOAT_ARITHMETIC and self._exact:
                binary.decorate(result, Decoration.NoContraction)
            elif opcode in DERIVATIVES:
                binary.capabilities.add(Capability.DerivativeControl)
            return result
        if name in EXTENDED:
            extended_set = self._context.extended_set
            return self.compute(Op.ExtInst, type, extended_set, EXTENDED[name][scalar], *operands)
        target = ir.scalar_of(node.type)
        if target is scalar:
            return operands[0]
        if target.bits != scalar.bits:
            return self._resize(operands[0], scalar, target)
        return self.compute(CONVERSIONS[scalar, target] if name == "convert" else Op.Bitcast, type, *operands)

    def _resize(self, value: int, source: ir.Scalar, target: ir.Scalar) -> int:
        """Converts an integer to another width. Narrow storage converts only to and from 32 bits."""
        if 32 not in (source.bits, target.bits):
            return self._resize(self._resize(value, source, ir.UINT), ir.UINT, target)
        type = self._binary.type(target)
        if source.is_signed and target.bits > source.bits:
            return self.compute(Op.SConvert, type, value)
        if not target.is_signed:
            return self.compute(Op.UConvert, type, value)
        return self.compute(Op.Bitcast, type, self._resize(value, source, _UNSIGNED[target]))

    def _saturate(self, node: ir.Expression) -> int:
        """NVIDIA clamps to 0..1 for nothing, but does not see that in an NMin of an NMax."""
        operands = map(self.value, (node, constant(node.type, 0), constant(node.type, 1)))
        type = self._binary.type(node.type)
        return self.compute(Op.ExtInst, type, self._context.extended_set, Glsl.NClamp, *operands)

    def _by_component(self, opcode: int, type: ir.Vector, operands: tuple[int, ...]) -> int:
        """NVIDIA takes `x / choose(c, a, b)` for `x / a` in every component, if any one of `b` is zero."""
        scalar, parts = self._binary.type(type.scalar), []
        for number in range(type.size):
            components = [self.compute(Op.CompositeExtract, scalar, operand, number) for operand in operands]
            parts.append(self.compute(opcode, scalar, *components))
        return self.compute(Op.CompositeConstruct, self._binary.type(type), *parts)

    def _construct(self, node: ir.Construct) -> int:
        parts = tuple(map(self.value, node.arguments))
        if isinstance(node.type, ir.Vector) and len(parts) == 1:
            if isinstance(node.arguments[0].type, ir.Vector):
                return parts[0]
            parts *= node.type.size
        return self.compute(Op.CompositeConstruct, self._binary.type(node.type), *parts)

    def _swizzle(self, node: ir.Swizzle) -> int:
        type, root = self._binary.type(node.type), ir.root_of(node.base)
        if root is not None and root.space in _CONTENDED and not isinstance(node.base, ir.Swizzle):
            vector, scalar = self.place(node.base), ir.scalar_of(node.type)
            parts = [self.load(self.part(vector, component), scalar) for component in node.components]
            return parts[0] if len(parts) == 1 else self.compute(Op.CompositeConstruct, type, *parts)
        base = self.value(node.base)
        if len(node.components) == 1:
            return self.compute(Op.CompositeExtract, type, base, *node.components)
        return self.compute(Op.VectorShuffle, type, base, base, *node.components)

    def _index(self, node: ir.Index) -> int:
        root = ir.root_of(node)
        if isinstance(node.base.type, ir.Vector) and (root is None or root.space not in _CONTENDED):
            operands = self.value(node.base), self.value(node.index)
            return self.compute(Op.VectorExtractDynamic, self._binary.type(node.type), *operands)
        return self.load(self._element(node), node.type)

    def _field(self, node: ir.Field) -> int:
        if isinstance(node.base, ir.Load | ir.Index | ir.Field):
            return self.load(self.place(node), node.type)
        type = self._binary.type(node.type)
        return self.compute(Op.CompositeExtract, type, self.value(node.base), node.number)

    def _texture_read(self, node: ir.TextureRead) -> int:
        binary, resource = self._binary, node.variable.type
        arguments = tuple(map(self.value, node.arguments))
        type, source = binary.type(node.type), self.read(node.variable)
        if isinstance(resource, ir.Texture) and node.method in ("fetch", "size"):
            source = self.compute(Op.Image, binary.image_type(resource), source)
        if node.method == "size":
            binary.capabilities.add(Capability.ImageQuery)
            opcode = Op.ImageQuerySizeLod if arguments else Op.ImageQuerySize
            return self.compute(opcode, type, source, *arguments)
        if node.method == "compare":
            level = ImageOperands.Lod, binary.constant(ir.FLOAT, 0.0)
            return self.compute(Op.ImageSampleDrefExplicitLod, type, source, *arguments, *level)
        opcode, *mask = _TEXEL_READS[node.method]
        if isinstance(resource, Multisampled):
            mask = [ImageOperands.Sample]
        return self.compute(opcode, type, source, arguments[0], *mask, *arguments[1:])


def _alignment(place: Place, type: ir.Type) -> tuple[int, ...]:
    """The operands with which a load or store by address must state its alignment."""
    if place.storage != StorageClass.PhysicalStorageBuffer:
        return ()
    return MemoryAccess.Aligned, ir.padded(type)[1]


def _saturated(least: ir.Operation) -> ir.Expression | None:
    """The float `x`, if `least` is `min(max(x, 0), 1)` or `min(max(0, x), 1)`."""
    match least.arguments:
        case ir.Operation(name="max", arguments=(x, y)), high if _is_all(high, 1):
            return x if _is_all(y, 0) else y if _is_all(x, 0) else None
    return None


def _is_all(node: ir.Expression, number: float) -> bool:
    is_float = ir.scalar_of(node.type) is ir.FLOAT
    return is_float and isinstance(node, ir.Constant) and node.value == constant(node.type, number).value


# The opcode, and what the arguments after the coordinates are.
_TEXEL_READS: dict[str, tuple[int, ...]] = {
    "sample": (Op.ImageSampleImplicitLod,),
    "bias": (Op.ImageSampleImplicitLod, ImageOperands.Bias),
    "level": (Op.ImageSampleExplicitLod, ImageOperands.Lod),
    "gradient": (Op.ImageSampleExplicitLod, ImageOperands.Grad),
    "fetch": (Op.ImageFetch, ImageOperands.Lod),
    "load": (Op.ImageRead,),
}

_VALUES: dict[type, Callable[[Expressions, Any], int]] = {
    ir.Constant: Expressions._constant,
    ir.Load: Expressions._load,
    ir.Operation: Expressions._operation,
    ir.Construct: Expressions._construct,
    ir.Swizzle: Expressions._swizzle,
    ir.Index: Expressions._index,
    ir.Field: Expressions._field,
    ir.Call: Expressions._call,
    ir.TextureRead: Expressions._texture_read,
}
