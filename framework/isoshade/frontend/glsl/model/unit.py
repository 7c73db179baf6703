"""What belongs to the whole shader: its global names, its variables and its functions."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from isoshade import ir
from isoshade.errors import Span
from isoshade.frontend.glsl.dialect import Dialect
from isoshade.frontend.glsl.model.values import Value
from isoshade.frontend.glsl.text import syntax

Mode: TypeAlias = Literal["in", "out", "inout"]


class FunctionParameter(NamedTuple):
    type: ir.Type
    mode: Mode = "in"
    const: bool = False


class Compiled(NamedTuple):
    """A function in the IR. It returns its result and then its `out` parameters, in a struct if several."""

    function: ir.Function
    effects: bool
    depth: int  # of its nesting, with that of what it calls
    call_depth: int  # the most functions, itself included, that call each other in turn
    calls: int  # how many there would be with every function inlined


@dataclass(eq=False)
class UserFunction:
    node: syntax.Function  # the definition, once there is one
    parameters: tuple[FunctionParameter, ...]
    result: ir.Type | None
    declared: int  # when, as `TranslationUnit.clock` counts
    defined: int = 0
    compiled: dict[Hashable, Compiled] = field(default_factory=dict)  # for each set of samplers passed
    compiling: bool = False


@dataclass
class Overloads:
    by_types: dict[tuple[ir.Type | None, ...], UserFunction] = field(default_factory=dict)


class TypeName(NamedTuple):
    named: ir.Type


Symbol: TypeAlias = Value | Overloads | TypeName


@dataclass
class TranslationUnit:
    stage: ir.Stage
    dialect: Dialect
    per_instance: frozenset[str]
    repeated_names: set[str]  # a block's member with one of these is called `instance.member`
    one_output: bool
    # Bodies are compiled after all that is global, and see only what was declared before them.
    clock: int = 0
    globals: dict[str, tuple[int, Symbol]] = field(default_factory=dict)
    variables: list[ir.Variable] = field(default_factory=list)
    read_only: set[ir.Variable] = field(default_factory=set)  # besides those in a read-only space
    coherent: set[ir.Variable] = field(default_factory=set)  # declared so, or `volatile`
    # The atomics, fences and barriers, by name.
    ordering: list[tuple[str, Span]] = field(default_factory=list)
    members: set[str] = field(default_factory=set)  # as in `ir.Module`
    workgroup: tuple[int, int, int] | None = None
    steps: int = 0
    _made: dict[Hashable, ir.Variable] = field(default_factory=dict)

    def add(self, variable: ir.Variable) -> ir.Variable:
        self.variables.append(variable)
        return variable

    def add_memory(self, variable: ir.Variable, qualifiers: frozenset[str]) -> ir.Variable:
        if "readonly" in qualifiers:
            self.read_only.add(variable)
        if qualifiers & {"coherent", "volatile"}:
            self.coherent.add(variable)
        return self.add(variable)

    def once(self, key: Hashable, variable: ir.Variable) -> ir.Variable:
        """The first variable that was added under `key`."""
        if key not in self._made:
            self._made[key] = self.add(variable)
        return self._made[key]
