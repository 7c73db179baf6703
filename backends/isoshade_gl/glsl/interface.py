"""The variables outside functions. Only the uniforms, and those that code mentions, are declared."""

from isoshade import ir
from isoshade_gl.glsl.names import UNIFORM_BLOCK, bound_name, resource_name, varying_name
from isoshade_gl.glsl.values import ValueWriter

_BUILTINS = {
    ir.Builtin.VERTEX_INDEX: "gl_VertexID",
    ir.Builtin.INSTANCE_INDEX: "gl_InstanceID",
    ir.Builtin.LAYER: "gl_Layer",
    ir.Builtin.POSITION: "gl_Position",
    ir.Builtin.POINT_SIZE: "gl_PointSize",
    ir.Builtin.FRAG_COORD: "gl_FragCoord",
    ir.Builtin.FRONT_FACING: "gl_FrontFacing",
    ir.Builtin.POINT_COORD: "gl_PointCoord",
    ir.Builtin.PRIMITIVE_INDEX: "gl_PrimitiveID",
    ir.Builtin.BARYCENTRIC: "gl_BaryCoordEXT",
    ir.Builtin.FRAG_DEPTH: "gl_FragDepth",
    ir.Builtin.LOCAL_ID: "ivec3(gl_LocalInvocationID)",
    ir.Builtin.GROUP_ID: "ivec3(gl_WorkGroupID)",
}
_INTERPOLATIONS = {"smooth": "", "flat": "flat ", "linear": "noperspective "}
_SCALAR_PREFIXES = {ir.FLOAT: "", ir.INT: "i", ir.UINT: "u"}
_KINDS = {"2d": "2D", "array": "2DArray", "3d": "3D", "cube": "Cube"}


def holds_struct(type: ir.Type) -> bool:
    """glslang never finishes tracing `precise` through `p = f(p.x)`, unless all of `p` is declared so."""
    return holds_struct(type.element) if isinstance(type, ir.Array) else isinstance(type, ir.Struct)


class Interface:
    def __init__(
        self, module: ir.Module, version: int, namer: ir.Namer, values: ValueWriter, atomic_counters: bool
    ) -> None:
        self.counters = [
            each for each in module.variables if atomic_counters and each.space is ir.Space.STORAGE
        ]
        self.has_barrier = False
        self._module = module
        self._namer = namer
        self._values = values
        # Decided by the version asked for, which both stages share, not by the one that each ends with.
        self._varyings_have_locations = version >= 410
        # Every stage names the uniforms first, so that the names agree.
        self._uniforms = [variable for variable in module.variables if variable.space is ir.Space.UNIFORM]
        self.names = {uniform: namer.name(uniform.name) for uniform in self._uniforms}

    def name(self, variable: ir.Variable) -> str:
        if variable not in self.names:
            self.names[variable] = self._choose_name(variable)
        return self.names[variable]

    def needs_430(self) -> bool:
        return self._module.stage == "compute" or any(
            variable.space in (ir.Space.STORAGE, ir.Space.IMAGE) and variable not in self.counters
            for variable in self.names
        )

    def uniform_block(self) -> str:
        members = "".join(f"    {self._declarator(uniform)};\n" for uniform in self._uniforms)
        return members and f"layout(std140) uniform {UNIFORM_BLOCK} {{\n{members}}};"

    def declarations(self) -> list[str]:
        used = (variable for variable in self._module.variables if variable in self.names)
        return [f"{text};" for text in map(self._declaration, used) if text]

    def _is_varying(self, variable: ir.Variable) -> bool:
        return variable.space is (ir.Space.OUTPUT if self._module.stage == "vertex" else ir.Space.INPUT)

    def _choose_name(self, variable: ir.Variable) -> str:
        if variable.builtin is not None:
            return _BUILTINS[variable.builtin]
        if variable.binding is not None:
            return bound_name(variable)
        if self._is_varying(variable):
            return varying_name(variable)
        if variable.space is ir.Space.CONSTANT:
            assert variable.value is not None
            return self._values.table(variable.type, variable.value, variable.name)
        return self._namer.name(variable.name or "frag_color")

    def _declarator(self, variable: ir.Variable) -> str:
        return self._values.declarator(variable.type, self.names[variable])

    def _declaration(self, variable: ir.Variable) -> str | None:
        type, name = variable.type, self.names[variable]
        if variable.builtin is not None:
            return f"invariant {name}" if variable.builtin is ir.Builtin.POSITION else None
        if isinstance(type, ir.Texture):
            shadow = "Shadow" if type.compare else ""
            return f"uniform {_SCALAR_PREFIXES[type.scalar]}sampler{_KINDS[type.kind]}{shadow} {name}"
        if isinstance(type, ir.Image):
            format = f"{type.format}i" if type.scalar is ir.UINT else type.format  # "r32u" is GLSL's "r32ui"
            image = f"{_SCALAR_PREFIXES[type.scalar]}image{_KINDS[type.kind]}"
            return f"layout({format}) {self._access(variable)}uniform {image} {name}"
        match variable.space:
            case ir.Space.INPUT | ir.Space.OUTPUT:
                return self._connection(variable)
            case ir.Space.STORAGE if variable in self.counters:
                return f"layout(binding = 0) uniform atomic_uint {name}"
            case ir.Space.STORAGE:
                block = f"{resource_name(variable)} {{ {self._declarator(variable)}; }}"
                return f"layout(std430) {self._access(variable)}buffer {block}"
            case ir.Space.SHARED:
                return f"shared {self._declarator(variable)}"
            case ir.Space.PRIVATE:
                precise = "precise " * holds_struct(type)
                zero = f" = {self._values.zero(type)}" if variable.zeroed else ""
                return f"{precise}{self._declarator(variable)}{zero}"
        return None

    def _connection(self, variable: ir.Variable) -> str:
        text = f"{'in' if variable.space is ir.Space.INPUT else 'out'} {self._declarator(variable)}"
        if self._is_varying(variable):
            text = _INTERPOLATIONS[variable.interpolation] + "centroid " * variable.centroid + text
            if not self._varyings_have_locations:
                return text
        return f"layout(location = {variable.location}) {text}"

    def _access(self, variable: ir.Variable) -> str:
        if not variable.written:
            return "readonly "
        return "coherent " if self.has_barrier else ""
