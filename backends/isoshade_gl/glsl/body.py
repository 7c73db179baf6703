"""The lines of one function, with each local declared as near as it can be to its uses."""

from typing import NamedTuple

from isoshade import ir
from isoshade_gl.glsl.interface import holds_struct
from isoshade_gl.glsl.unit import ShaderText

_INDENT = "    "


class _Site(NamedTuple):
    """Where a local is first assigned, and the scope that a declaration there would have."""

    line: int
    column: int
    scope: int


def is_float(type: ir.Type) -> bool:
    return isinstance(type, ir.Scalar | ir.Vector | ir.Matrix) and ir.scalar_of(type) is ir.FLOAT


class FunctionText:
    """The IR's locals last as long as the function, and start as zero. One that is assigned before
    it is read, and is not named outside that block, can be declared by the assignment instead.
    """

    def __init__(self, unit: ShaderText, parameters: tuple[ir.Variable, ...], exact: bool) -> None:
        self.exact = exact
        self.namer = unit.namer.scope()
        self._unit = unit
        self._parameters = frozenset(parameters)
        self._names = {parameter: self.namer.name(parameter.name) for parameter in parameters}
        self._sites: dict[ir.Variable, _Site] = {}
        self._lines: list[str] = []
        self._scopes = {0: None}  # those now open, innermost last
        self._scope_count = 1
        self.depth = 1

    def line(self, text: str) -> None:
        self._lines.append(_INDENT * self.depth + text)

    def open_scope(self) -> None:
        self._scopes[self._scope_count] = None
        self._scope_count += 1

    def close_scope(self) -> None:
        self._scopes.popitem()

    def name(self, variable: ir.Variable) -> str:
        if variable.space is not ir.Space.LOCAL:
            return self._unit.interface.name(variable)
        if variable not in self._names:
            self._names[variable] = self.namer.name(variable.name)
        elif (site := self._sites.get(variable)) and site.scope not in self._scopes:
            del self._sites[variable]
        return self._names[variable]

    def is_precise(self, variable: ir.Variable) -> bool:
        return (
            variable.space is ir.Space.LOCAL and variable not in self._parameters and is_float(variable.type)
        )

    def is_new(self, variable: ir.Variable) -> bool:
        """Whether this is a local that no code has named so far."""
        return variable.space is ir.Space.LOCAL and variable not in self._names

    def may_declare(self, variable: ir.Variable, before: str = "") -> None:
        """Notes that the next line first assigns `variable`, after the text `before`."""
        column = len(_INDENT) * self.depth + len(before)
        self._sites[variable] = _Site(len(self._lines), column, next(reversed(self._scopes)))

    def declarator(self, type: ir.Type, name: str) -> str:
        precise = self.exact and (is_float(type) or holds_struct(type))
        return "precise " * precise + self._unit.values.declarator(type, name)

    def parameter(self, variable: ir.Variable) -> str:
        declare = self.declarator if holds_struct(variable.type) else self._unit.values.declarator
        return declare(variable.type, self.name(variable))

    def text(self, prologue: list[str]) -> str:
        lines, top = self._lines, []
        for variable, name in self._names.items():
            if variable in self._parameters:
                continue
            declarator = self.declarator(variable.type, name)
            if site := self._sites.get(variable):
                line = lines[site.line]
                lines[site.line] = line[: site.column] + declarator + line[site.column + len(name) :]
            elif variable.zeroed:
                top.append(f"{declarator} = {self._unit.values.zero(variable.type)};")
            else:
                top.append(f"{declarator};")
        return "\n".join(["{", *(_INDENT + line for line in top + prologue), *lines, "}"])
