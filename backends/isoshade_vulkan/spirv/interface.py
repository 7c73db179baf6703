"""The variables outside functions. Resources are declared when they are first used."""

from typing import NamedTuple

from isoshade import ir
from isoshade_vulkan.spirv.binary import SpirvBinary
from isoshade_vulkan.spirv.numbers import BuiltIn, Capability, Decoration, Op, StorageClass

PUSH_BYTES = 128  # what every Vulkan device offers

_BUILTINS = {
    ir.Builtin.VERTEX_INDEX: BuiltIn.VertexIndex,
    ir.Builtin.INSTANCE_INDEX: BuiltIn.InstanceIndex,
    ir.Builtin.LAYER: BuiltIn.Layer,
    ir.Builtin.POSITION: BuiltIn.Position,
    ir.Builtin.POINT_SIZE: BuiltIn.PointSize,
    ir.Builtin.FRAG_COORD: BuiltIn.FragCoord,
    ir.Builtin.FRONT_FACING: BuiltIn.FrontFacing,
    ir.Builtin.POINT_COORD: BuiltIn.PointCoord,
    ir.Builtin.PRIMITIVE_INDEX: BuiltIn.PrimitiveId,
    ir.Builtin.BARYCENTRIC: BuiltIn.BaryCoordKHR,
    ir.Builtin.FRAG_DEPTH: BuiltIn.FragDepth,
    ir.Builtin.LOCAL_ID: BuiltIn.LocalInvocationId,
    ir.Builtin.GROUP_ID: BuiltIn.WorkgroupId,
}
_INTERPOLATIONS = {"flat": Decoration.Flat, "linear": Decoration.NoPerspective}


class Place(NamedTuple):
    """A variable, and the ids of the indices that lead to a part of it."""

    storage: int
    variable: int
    path: tuple[int, ...] = ()


def _end_of(uniform: ir.Variable) -> int:
    assert uniform.offset is not None
    return uniform.offset + ir.padded(uniform.type)[0]


class Interface:
    def __init__(self, binary: SpirvBinary, module: ir.Module, push: bool) -> None:
        self.stored: set[ir.Variable | None] = set()
        self.has_barrier = False
        self._binary = binary
        self._push = push
        self._stage = module.stage
        self._uniforms = [variable for variable in module.variables if variable.space is ir.Space.UNIFORM]
        self._places: dict[ir.Variable, Place] = {}
        self._tables: dict[int, Place] = {}
        self._buffer_types: dict[ir.Variable, int] = {}
        self._addressed_types: dict[ir.Variable, int] = {}

    def place(self, variable: ir.Variable) -> Place:
        if variable not in self._places:
            if variable.space is ir.Space.UNIFORM:
                self._declare_uniforms()
            else:
                self._places[variable] = self._declare(variable)
        return self._places[variable]

    def table(self, type: ir.Type, value: ir.Value, name: str = "") -> Place:
        """The one variable that holds a constant: only a variable can be indexed at run time."""
        binary = self._binary
        constant = binary.constant(type, value)
        if constant not in self._tables:
            result = binary.global_variable(StorageClass.Private, binary.type(type), constant)
            binary.name(result, name)
            self._tables[constant] = Place(StorageClass.Private, result)
        return self._tables[constant]

    def element_pointer_type(self, variable: ir.Variable) -> int:
        """For storage that is reached by address: a pointer to a block that holds one element."""
        binary = self._binary
        if variable not in self._addressed_types:
            assert isinstance(variable.type, ir.Array)
            binary.capabilities.add(Capability.PhysicalStorageBufferAddresses)
            self._addressed_types[variable] = self._block(binary.type(variable.type.element))
        return binary.pointer_type(StorageClass.PhysicalStorageBuffer, self._addressed_types[variable])

    def decorate_access(self) -> None:
        """Marks buffers and images by what the stage does with them, once all its code is written.

        One that only another stage stores to is read-only here, or this stage would need the device
        feature for stores too.
        """
        for variable, place in self._places.items():
            if variable.space not in (ir.Space.STORAGE, ir.Space.IMAGE):
                continue
            if variable not in self.stored:
                decoration = Decoration.NonWritable
            elif self.has_barrier:
                decoration = Decoration.Coherent
            else:
                continue
            if variable.space is ir.Space.STORAGE:
                self._binary.decorate_member(self._buffer_types[variable], 0, decoration)
            else:
                self._binary.decorate(place.variable, decoration)
        # Another variable may store to the same memory, so these go by `written` instead.
        for variable, block in self._addressed_types.items():
            if not variable.written:
                self._binary.decorate_member(block, 0, Decoration.NonWritable)
            elif self.has_barrier:
                self._binary.decorate_member(block, 0, Decoration.Coherent)

    def _declare(self, variable: ir.Variable) -> Place:
        binary = self._binary
        match variable.space:
            case ir.Space.CONSTANT:
                assert variable.value is not None
                return self.table(variable.type, variable.value, variable.name)
            case ir.Space.STORAGE:
                place = self._buffer(variable)
            case ir.Space.PRIVATE:
                zero = [binary.zero(variable.type)] if variable.zeroed else []
                place = self._plain(StorageClass.Private, variable, *zero)
            case ir.Space.SHARED:
                place = self._plain(StorageClass.Workgroup, variable)
            case ir.Space.INPUT | ir.Space.OUTPUT:
                is_input = variable.space is ir.Space.INPUT
                place = self._plain(StorageClass.Input if is_input else StorageClass.Output, variable)
                self._connect(place.variable, variable)
            case _:
                place = self._plain(StorageClass.UniformConstant, variable)
        binary.name(place.variable, variable.name)
        if variable.binding is not None:
            self._bind(place.variable, variable.binding)
        return place

    def _plain(self, storage: int, variable: ir.Variable, *initializer: int) -> Place:
        binary = self._binary
        return Place(storage, binary.global_variable(storage, binary.type(variable.type), *initializer))

    def _bind(self, target: int, binding: int) -> None:
        self._binary.decorate(target, Decoration.DescriptorSet, 0)
        self._binary.decorate(target, Decoration.Binding, binding)

    def _connect(self, target: int, variable: ir.Variable) -> None:
        binary = self._binary
        if variable.builtin is not None:
            binary.decorate(target, Decoration.BuiltIn, _BUILTINS[variable.builtin])
            if variable.builtin is ir.Builtin.POSITION:
                binary.decorate(target, Decoration.Invariant)
            elif variable.builtin is ir.Builtin.LAYER:
                binary.capabilities.add(Capability.ShaderViewportIndexLayerEXT)
            elif variable.builtin is ir.Builtin.PRIMITIVE_INDEX:
                binary.capabilities.add(Capability.Geometry)
                binary.decorate(target, Decoration.Flat)
            elif variable.builtin is ir.Builtin.BARYCENTRIC:
                binary.capabilities.add(Capability.FragmentBarycentricKHR)
            return
        assert variable.location is not None
        binary.decorate(target, Decoration.Location, variable.location)
        is_varying = (variable.space is ir.Space.OUTPUT) == (self._stage == "vertex")
        if is_varying and variable.interpolation in _INTERPOLATIONS:
            binary.decorate(target, _INTERPOLATIONS[variable.interpolation])
        if is_varying and variable.centroid:
            binary.decorate(target, Decoration.Centroid)

    def _buffer(self, variable: ir.Variable) -> Place:
        binary = self._binary
        assert isinstance(variable.type, ir.Array)
        block = self._buffer_types[variable] = self._block(self._laid_out(variable.type))
        storage = StorageClass.StorageBuffer
        return Place(storage, binary.global_variable(storage, block), (binary.integer(0),))

    def _block(self, member: int) -> int:
        block = self._binary.distinct_type(Op.TypeStruct, member)
        self._binary.decorate(block, Decoration.Block)
        self._binary.decorate_member(block, 0, Decoration.Offset, 0)
        return block

    def _declare_uniforms(self) -> None:
        binary = self._binary
        members = [
            self._laid_out(uniform.type) if isinstance(uniform.type, ir.Array) else binary.type(uniform.type)
            for uniform in self._uniforms
        ]
        block = binary.distinct_type(Op.TypeStruct, *members)
        binary.name(block, "Uniforms")
        binary.decorate(block, Decoration.Block)
        pushed = self._push and _end_of(self._uniforms[-1]) <= PUSH_BYTES
        storage = StorageClass.PushConstant if pushed else StorageClass.Uniform
        result = binary.global_variable(storage, block)
        binary.name(result, "uniforms")
        if not pushed:
            self._bind(result, 0)
        for number, uniform in enumerate(self._uniforms):
            assert uniform.offset is not None
            binary.name_member(block, number, uniform.name)
            binary.decorate_member(block, number, Decoration.Offset, uniform.offset)
            self._places[uniform] = Place(storage, result, (binary.integer(number),))

    def _laid_out(self, array: ir.Array) -> int:
        """An array type with a stride, which Vulkan forbids on the arrays that functions hold."""
        binary = self._binary
        element = binary.type(array.element)
        if array.length is None:
            result = binary.distinct_type(Op.TypeRuntimeArray, element)
        else:
            result = binary.distinct_type(Op.TypeArray, element, binary.integer(array.length))
        binary.decorate(result, Decoration.ArrayStride, ir.padded(array.element)[0])
        return result
