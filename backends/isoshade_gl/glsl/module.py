"""A whole shader."""

from isoshade import ir
from isoshade_gl.glsl.names import LAYER_OUTPUT, POINT_SCALE
from isoshade_gl.glsl.statements import write_function
from isoshade_gl.glsl.unit import ShaderText

# Doubling is exact, so this rounds once whether or not the driver fuses it.
_REMAP_DEPTH = "gl_Position.z = 2.0 * gl_Position.z - gl_Position.w;"


def emit(
    module: ir.Module,
    version: int = 410,
    *,
    remap_depth: bool = False,
    scale_points: bool = False,
    const_tables: bool = True,
    atomic_counters: bool = False,
) -> str:
    """The GLSL of a lowered module, in `version` or the first after it that has what the module needs.

    Give the stages of one program the same `version`. With `remap_depth`, a vertex shader turns its
    depth from 0..1 into -1..1, for a driver without clip control. Nothing has a `binding`: see
    `UNIFORM_BLOCK` and `resource_name`. Without `const_tables`, constant arrays are plain globals:
    NVIDIA's compiler can read a local array in place of a `const` one. With `scale_points`, a vertex
    shader for points multiplies x and y by the uniform `POINT_SCALE`. With `atomic_counters`, the one
    buffer is only ever counted up, and is declared in a way that needs no storage buffers.
    """
    has_barycentric = any(variable.builtin is ir.Builtin.BARYCENTRIC for variable in module.variables)
    version = max(version, 450) if has_barycentric else version
    unit = ShaderText(module, version, const_tables, atomic_counters)
    *helpers, entry = ir.functions_of(module.entry)
    for helper in helpers:
        write_function(unit, helper, unit.namer.name(helper.name))
    outputs = [variable for variable in module.variables if variable.space is ir.Space.OUTPUT]
    adjustments = [_REMAP_DEPTH] if remap_depth and module.stage == "vertex" else []
    if scale_points and any(output.builtin is ir.Builtin.POINT_SIZE for output in outputs):
        unit.definitions.append(f"uniform vec2 {POINT_SCALE};")
        adjustments.append(f"gl_Position.xy *= {POINT_SCALE};")
    if adjustments:
        name = unit.namer.name(entry.name)
        write_function(unit, entry, name, outputs)
        lines = "".join(f"    {line}\n" for line in (f"{name}();", *adjustments))
        unit.definitions.append(f"void main() {{\n{lines}}}")
    else:
        write_function(unit, entry, "main", outputs)

    # Declaring a variable can call for a struct or a table, so these come first.
    uniforms, variables = unit.interface.uniform_block(), unit.interface.declarations()
    sections = [f"#version {max(version, 430) if unit.interface.needs_430() else version} core"]
    if unit.interface.counters:
        sections.append("#extension GL_ARB_shader_atomic_counters : require")
    if any(output.builtin is ir.Builtin.LAYER for output in outputs):
        sections.append(f"#extension {LAYER_OUTPUT} : require")
    if has_barycentric:
        sections.append("#extension GL_EXT_fragment_shader_barycentric : require")
    if module.stage == "compute":
        assert module.workgroup is not None
        x, y, z = module.workgroup
        sections.append(f"layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;")
    sections += [*unit.values.structs, "\n".join(unit.values.tables), uniforms, "\n".join(variables)]
    return "\n\n".join(filter(None, sections + unit.definitions)) + "\n"
