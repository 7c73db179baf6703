"""How types and constants are written, and the structs and tables that they need declared."""

import struct
from collections.abc import Sequence

from isoshade import ir
from isoshade.ir import build

_SMALLEST_NORMAL = 2.0**-126
_LARGEST = (2 - 2.0**-23) * 2.0**127
_FROM_BITS = "uintBitsToFloat"
_LONGEST_LINE = 100


def scalar_literal(type: ir.Type, value: float) -> str:
    if type is ir.FLOAT:
        return _float_literal(value)
    if type is ir.BOOL:
        return "true" if value else "false"
    if type is ir.UINT:
        return f"{value:d}u"
    return "(-2147483647 - 1)" if value == -(2**31) else f"{value:d}"


def _float_literal(value: float) -> str:
    bits = struct.pack(">f", value)
    if any(bits) and not _SMALLEST_NORMAL <= abs(value) <= _LARGEST:
        # Infinity and NaN have no literal, and a compiler may read -0.0 or a denormal as zero.
        return f"{_FROM_BITS}(0x{bits.hex()}u)"
    short = float(f"{value:.6g}")
    return repr(short if struct.pack(">f", short) == bits else float(f"{value:.9g}"))


class ValueWriter:
    def __init__(self, namer: ir.Namer, const_tables: bool) -> None:
        self.structs: list[str] = []
        self.tables: list[str] = []
        self._namer, self._const_tables = namer, const_tables
        self._structs: dict[ir.Struct, tuple[str, list[str]]] = {}
        self._table_names: dict[str, str] = {}
        # Keyed by the value's identity, so that a table is read once however often it is used.
        self._seen: dict[tuple[ir.Type, int], tuple[str, ir.Value]] = {}
        self._zeros: dict[ir.Type, str] = {}

    def type(self, type: ir.Type) -> str:
        if isinstance(type, ir.Struct):
            return self._struct(type)[0]
        if isinstance(type, ir.Array):
            return f"{self.type(self._element(type))}[{type.length}]"
        return str(type)

    def declarator(self, type: ir.Type, name: str) -> str:
        if isinstance(type, ir.Array):
            return f"{self.type(self._element(type))} {name}[{type.length or ''}]"
        return f"{self.type(type)} {name}"

    def field(self, type: ir.Struct, number: int) -> str:
        return self._struct(type)[1][number]

    def unwrap(self, element: ir.Type) -> str:
        """What follows the index that picks such an element from an array."""
        return f".{self.field(self._wrapper(element), 0)}" if isinstance(element, ir.Array) else ""

    def construct(self, type: ir.Type, parts: Sequence[str]) -> str:
        if isinstance(type, ir.Array) and isinstance(type.element, ir.Array):
            wrapper = self.type(self._wrapper(type.element))
            parts = [f"{wrapper}({part})" for part in parts]
        return f"{self.type(type)}({', '.join(parts)})"

    def constant(self, type: ir.Type, value: ir.Value) -> str:
        return self.table(type, value, "table") if ir.holds_array(type) else self._literal(type, value)

    def zero(self, type: ir.Type) -> str:
        if type not in self._zeros:
            value = build.zero(type).value
            self._zeros[type] = (
                self.table(type, value, "zeros") if ir.holds_array(type) else self._literal(type, value)
            )
        return self._zeros[type]

    def table(self, type: ir.Type, value: ir.Value, wanted: str) -> str:
        """The name of the one global that holds a constant."""
        key = type, id(value)
        if key not in self._seen:
            text = self._literal(type, value)
            if text not in self._table_names:
                name = self._table_names[text] = self._namer.name(wanted)
                # glslang does not take a bit cast for the constant expression that it is.
                qualifier = "const " if self._const_tables and _FROM_BITS not in text else ""
                self.tables.append(f"{qualifier}{self.declarator(type, name)} = {_folded(text)};")
            self._seen[key] = self._table_names[text], value
        return self._seen[key][0]

    def _literal(self, type: ir.Type, value: ir.Value) -> str:
        if not isinstance(value, tuple):
            return scalar_literal(type, value)
        parts = list(map(self._literal, ir.parts_of(type), value))
        is_splat = isinstance(type, ir.Vector) and len(set(parts)) == 1
        return self.construct(type, parts[:1] if is_splat else parts)

    def _element(self, array: ir.Array) -> ir.Type:
        return self._wrapper(array.element) if isinstance(array.element, ir.Array) else array.element

    @staticmethod
    def _wrapper(inner: ir.Array) -> ir.Struct:
        """Arrays of arrays need GLSL 4.30, but arrays of structs that hold one do not."""
        return ir.Struct("Row", (("items", inner),))

    def _struct(self, type: ir.Struct) -> tuple[str, list[str]]:
        known = self._structs.get(type)
        if known is None:
            scope = self._namer.scope()
            known = self._structs[type] = self._namer.name(type.name), [scope.name(n) for n, _ in type.fields]
            members = "".join(f"    {text};\n" for text in map(self.declarator, ir.parts_of(type), known[1]))
            self.structs.append(f"struct {known[0]} {{\n{members}}};")
        return known


def _folded(text: str) -> str:
    """A long constructor, broken into lines after commas."""
    if len(text) <= _LONGEST_LINE:
        return text
    head, _, rest = text.partition("(")
    separator = "), " if "), " in rest else ", "
    lines = [""]
    for piece in rest[:-1].replace(separator, f"{separator}\n").split("\n"):
        if lines[-1] and len(lines[-1]) + len(piece) > _LONGEST_LINE:
            lines.append("")
        lines[-1] += piece
    return f"{head}(\n" + "".join(f"    {line.rstrip()}\n" for line in lines) + ")"
