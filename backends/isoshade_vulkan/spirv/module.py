"""A whole module: its entry point, and every function that this reaches."""

from isoshade import ir
from isoshade_vulkan.spirv.binary import SpirvBinary, instruction, string
from isoshade_vulkan.spirv.expressions import ModuleContext
from isoshade_vulkan.spirv.interface import Interface
from isoshade_vulkan.spirv.numbers import (
    AddressingModel,
    Capability,
    ExecutionMode,
    ExecutionModel,
    MemoryModel,
    Op,
)
from isoshade_vulkan.spirv.statements import write_function

_MODELS = {
    "vertex": ExecutionModel.Vertex,
    "fragment": ExecutionModel.Fragment,
    "compute": ExecutionModel.GLCompute,
}


def emit(module: ir.Module, *, push: bool = True, strict_floats: bool = False) -> bytes:
    """The SPIR-V of a lowered module. Its entry point is "main", and its descriptors are in set 0.

    The uniforms are push constants if `push` is set and they end within `PUSH_BYTES`, else a buffer at
    binding 0. `strict_floats` forbids a driver to assume that there is no NaN, infinity or negative zero,
    and needs `shaderSignedZeroInfNanPreserveFloat32`.
    """
    binary = SpirvBinary()
    interface = Interface(binary, module, push)
    ids: dict[ir.Function, int] = {}
    pending: list[ir.Function] = []

    def function_id(function: ir.Function) -> int:
        if function not in ids:
            ids[function] = binary.new_id()
            pending.append(function)
        return ids[function]

    context = ModuleContext(binary, interface, binary.new_id(), function_id)
    inputs = [variable for variable in module.variables if variable.space is ir.Space.INPUT]
    outputs = [variable for variable in module.variables if variable.space is ir.Space.OUTPUT]
    connections = [interface.place(variable).variable for variable in inputs + outputs]
    main = ids[module.entry] = binary.new_id()
    write_function(context, module.entry, zeroed=outputs)
    while pending:
        write_function(context, pending.pop())
    interface.decorate_access()

    binary.head += instruction(Op.ExtInstImport, context.extended_set, *string("GLSL.std.450"))
    by_address = Capability.PhysicalStorageBufferAddresses in binary.capabilities
    addressing = AddressingModel.PhysicalStorageBuffer64 if by_address else AddressingModel.Logical
    binary.head += instruction(Op.MemoryModel, addressing, MemoryModel.GLSL450)
    binary.head += instruction(Op.EntryPoint, _MODELS[module.stage], main, *string("main"), *connections)
    if module.stage == "fragment":
        binary.head += instruction(Op.ExecutionMode, main, ExecutionMode.OriginUpperLeft)
    if any(output.builtin is ir.Builtin.FRAG_DEPTH for output in outputs):
        binary.head += instruction(Op.ExecutionMode, main, ExecutionMode.DepthReplacing)
    if module.stage == "compute":
        assert module.workgroup is not None
        binary.head += instruction(Op.ExecutionMode, main, ExecutionMode.LocalSize, *module.workgroup)
    if strict_floats:
        binary.capabilities.add(Capability.SignedZeroInfNanPreserve)
        binary.head += instruction(Op.ExecutionMode, main, ExecutionMode.SignedZeroInfNanPreserve, 32)
    return binary.to_bytes()
