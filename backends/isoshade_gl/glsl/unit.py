"""What the functions of one shader share."""

from isoshade import ir
from isoshade_gl.glsl.interface import Interface
from isoshade_gl.glsl.names import is_reserved
from isoshade_gl.glsl.values import ValueWriter

_COMPONENT_FORMS = {
    "choose": "{c}.{x} ? {a}.{x} : {b}.{x}",
    "and": "{a}.{x} && {b}.{x}",
    "or": "{a}.{x} || {b}.{x}",
}


class ShaderText:
    def __init__(self, module: ir.Module, version: int, const_tables: bool, atomic_counters: bool) -> None:
        self.version = version
        self.namer = ir.Namer(is_reserved)
        self.values = ValueWriter(self.namer, const_tables)
        self.interface = Interface(module, version, self.namer, self.values, atomic_counters)
        self.function_names: dict[ir.Function, str] = {}
        self.with_derivatives: set[ir.Function] = set()
        self.definitions: list[str] = []
        self._helpers: dict[tuple[str, ir.Vector], str] = {}

    def by_component(self, operation: str, type: ir.Vector) -> str:
        """The name of a function that does `choose`, `and` or `or` on vectors.

        GLSL has no such operators, and its `mix` takes only floats before 4.50.
        """
        if (operation, type) not in self._helpers:
            name = self._helpers[operation, type] = self.namer.name(f"{operation}_{type}")
            a, b, c = map(self.namer.scope().name, "abc")
            condition = f"bvec{type.size} {c}, " if operation == "choose" else ""
            form = _COMPONENT_FORMS[operation]
            parts = ", ".join(form.format(a=a, b=b, c=c, x=x) for x in "xyzw"[: type.size])
            self.definitions.append(
                f"{type} {name}({condition}{type} {a}, {type} {b}) {{\n    return {type}({parts});\n}}"
            )
        return self._helpers[operation, type]
