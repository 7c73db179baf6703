"""One compilation, and the function that it is building."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Flag
from typing import Any, NamedTuple, TypeAlias, TypeVar

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.barriers import checked_barriers
from isoshade.frontend.limits import PastLimit
from isoshade.frontend.python import limits
from isoshade.frontend.python.checks.literals import Literals
from isoshade.frontend.python.checks.sharing import Sharing
from isoshade.frontend.python.checks.widened import WidenedInts
from isoshade.frontend.python.integers.marks import Marks
from isoshade.frontend.python.integers.widening import with_python_ints
from isoshade.frontend.python.model.failures import combined
from isoshade.frontend.python.model.flow import Flow, Junction
from isoshade.frontend.python.model.foresight import Foresight
from isoshade.frontend.python.model.kinds import Kind, ir_type
from isoshade.frontend.python.model.values import (
    FAILED,
    Cell,
    Closure,
    NameScope,
    Runtime,
    Value,
    load,
)
from isoshade.frontend.python.source import SourceFile
from isoshade.ir.builder import Builder

_DEEPEST = limits.NESTING.most
_Result = TypeVar("_Result")

Statements: TypeAlias = list[ir.Statement]
Rules: TypeAlias = Mapping[type[ast.AST], Callable[["PythonFrame", Any], Any]]


class Specialisation(NamedTuple):
    """A helper, compiled for one shape of arguments."""

    function: ir.Function
    result: Value  # with a placeholder for each run-time part
    parts: list[ir.Variable]  # the placeholders
    kind: Kind | None  # of all the parts together
    has_effects: bool
    changes_objects: bool
    inlined_calls: int
    arguments: object  # kept alive, because the key holds their ids
    returning_arguments: ir.Function | None = None  # what to call if it changes them: see `references.py`


@dataclass(eq=False)
class PythonProgram:
    """What the functions of one shader share."""

    stage: ir.Stage
    rules: Rules
    files: list[SourceFile]
    variables: list[ir.Variable] = field(default_factory=list)
    sharing: Sharing = field(default_factory=Sharing)
    literals: Literals = field(default_factory=Literals)
    widened: WidenedInts = field(default_factory=WidenedInts)
    integers: Marks = field(default_factory=Marks)
    closures: dict[object, Closure] = field(default_factory=dict)
    specialisations: dict[Hashable, Specialisation] = field(default_factory=dict)
    failures: dict[Hashable, tuple[ShaderError, object]] = field(default_factory=dict)  # with the arguments
    active: list[Hashable] = field(default_factory=list)  # the helpers being compiled
    constants: dict[int, tuple[object, Runtime]] = field(default_factory=dict)  # by the object's id
    tables: dict[ir.Expression, Runtime] = field(default_factory=dict)
    never_negative: set[ir.Variable] = field(default_factory=set)
    counters: set[ir.Variable] = field(default_factory=set)  # of loops
    counts: set[ir.Variable | ir.Expression] = field(default_factory=set)  # see `counts.py`
    is_library: bool = False  # whether the framework wrote the code: see `library.py`
    ir_callees: set[ir.Function] = field(default_factory=set)  # those that library code calls
    has_barrier: bool = False
    has_gradient: bool = False
    lacks_point_size: bool = False  # a fragment shader takes a struct with a `PointSize` field
    has_flags: bool = False
    inversion: Span | None = None
    depth: int = 0
    unrolled: int = 0

    def note_int(self, number: object = None, inversion: Span | None = None) -> None:
        """Notes a run-time constant or `~`. An `IntFlag` redefines `~`, so a shader cannot have both."""
        self.has_flags |= isinstance(number, Flag)
        self.inversion = self.inversion or inversion
        if self.has_flags and self.inversion:
            raise ShaderError(
                "this shader uses an `IntFlag`, and cannot tell whether this `~` is a flag's or an int's",
                self.inversion,
                "write `x ^ -1` for an int, or `x ^ ALL_FLAGS`",
            )

    def finished(self, entry: ir.Function) -> ir.Function:
        """`entry`, after the checks that need all of the program, with Python's ints and its gradients."""
        self.literals.check(entry)
        self.widened.check(entry)
        entry = with_python_ints(checked_barriers(entry) if self.has_barrier else entry, self.integers)
        if not self.has_gradient:
            return entry
        from isoshade import autodiff  # most programs never need it

        return autodiff.with_gradients(entry)

    def unroll(self, count: int) -> None:
        self.unrolled += count
        limits.UNROLLED.check(self.unrolled)


@dataclass(eq=False)
class LoopExits:
    """Where `break` and `continue` lead."""

    broken: Junction
    continued: Junction
    flag: Runtime | None  # set by `break`, if an `else` or a later unrolled round must be skipped
    unrolled: bool = False
    jumps: int = 0


class PythonFrame(Builder):
    """Errors raised without a span get that of the innermost node being compiled."""

    def __init__(
        self,
        program: PythonProgram,
        closure: Closure,
        on_return: Callable[[PythonFrame, Value], None],
        foresight: Foresight | None = None,
    ) -> None:
        super().__init__()
        self.program = program
        self.definition = definition = closure.definition
        self.on_return = on_return
        self.flow = Flow()
        self.scope = NameScope(
            closure.scope.function, closure.scope, self.flow.names, definition.sites, definition.rebound
        )
        self.node: ast.AST = definition.node
        self.variables: dict[str, Runtime] = {}
        self.foresight = foresight or Foresight()
        self.errors: dict[tuple[Span | None, str], ShaderError] = {}
        self.cells: dict[str, Cell] = {}
        self.exact_ints: dict[str, Runtime] = {}  # see `KnownVariable.as_int`
        self.given_none: set[str] = set()  # the names that were bound to None while they had no variable
        # The loops in which a name is taken to stay as it starts, with whether that is None or an int.
        self.assumed_narrow: dict[str, list[tuple[ast.stmt, bool]]] = {}
        self.temporaries: set[ir.Variable] = set()
        self.places: set[Runtime] = set()  # what `order.as_place` has given
        self.loops: list[LoopExits] = []
        self.about_to_rebind: set[str] = set()  # the names of the loop whose iterable is being evaluated
        self.wanted_generator: ast.AST | None = None  # the generator that a builtin is about to read
        self.changes_before: dict[ast.AST, int] = {}  # `changes`, as each generator started
        self.call: tuple[ast.Call, Sequence[Value]] | None = None  # the latest call, and its values
        self.changes = 0  # counts effects and `:=`, any of which could change an earlier operand
        self.has_effects = False
        self.changes_objects = False
        self.inlined_calls = 0

    @property
    def here(self) -> Span:
        return self.definition.file.span(self.node)

    def span(self, node: ast.AST) -> Span:
        return self.definition.file.span(node)

    def span_of(self, argument: Value) -> Span:
        """Where an argument of the call being compiled was written."""
        if self.call:
            call, (_, *values) = self.call
            written = [*call.args, *(keyword.value for keyword in call.keywords)]
            if len(written) == len(values) and argument in values:
                return self.span(written[values.index(argument)])
        return self.here

    def evaluate(self, node: ast.AST) -> Value:
        program, outer = self.program, self.node
        self.node = node
        program.depth += 1
        try:
            if program.depth > _DEEPEST:
                limits.NESTING.check(program.depth)
            value: Value = program.rules[type(node)](self, node)
        except ShaderError as error:
            error.span = error.span or self.here
            raise
        finally:
            self.node = outer
            program.depth -= 1
        return value

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            if not self.flow.reachable:
                break
            self.attempt(statement, self.evaluate, statement)

    def attempt(self, node: ast.AST, step: Callable[..., _Result], *arguments: Any) -> _Result | None:
        """Runs a step that compiles `node`. If it fails, this keeps the error for later and gives None."""
        body, loops = self.body, len(self.loops)
        try:
            return step(*arguments)
        except PastLimit:
            raise
        except ShaderError as error:
            self.errors.setdefault((error.span, error.message), error)
        self.body = body
        del self.loops[loops:]
        self.forget(node)
        if isinstance(node, ast.Return | ast.Raise):
            self.flow.reachable = False
        return None

    def forget(self, failed: ast.AST) -> None:
        """Makes any read of the names that `failed` binds a silent failure too."""
        for node in ast.walk(failed):
            match node:
                case ast.alias(name=module, asname=alias):
                    self.flow.set((alias or module).partition(".")[0], FAILED)
                case (
                    ast.Name(id=name, ctx=ast.Store())
                    | ast.FunctionDef(name=name)
                    | ast.ClassDef(name=name)
                    | ast.MatchAs(name=str(name))
                    | ast.arg(arg=name)
                ):
                    self.flow.set(name, FAILED)

    def raise_errors(self) -> None:
        if self.errors:
            raise combined(self.errors.values()) from None

    @contextmanager
    def at(self, node: ast.AST) -> Iterator[None]:
        """Points errors and new IR at `node`."""
        outer, self.node = self.node, node
        try:
            yield
        except ShaderError as error:
            error.span = error.span or self.here
            raise
        finally:
            self.node = outer

    def emit(self, statement: ir.Statement) -> None:
        if self.flow.reachable:
            super().emit(statement)

    def effect(self, statement: ir.Statement) -> None:
        self.emit(statement)
        self.changes += 1
        self.has_effects = True

    def leave(self, statement: ir.Jump | ir.Return) -> None:
        self.emit(statement)
        self.flow.reachable = False

    def assign(self, place: Runtime, expression: ir.Expression) -> None:
        self.emit(ir.Assign(place.expression, expression, self.here))

    def declare(self, name: str, kind: Kind) -> Runtime:
        return load(ir.Variable(name, ir_type(kind), span=self.here), kind)

    def new_temporary(self, type: ir.Type, name: str = "t", span: Span | None = None) -> ir.Load:
        """A variable that keeps its value for as long as anything can refer to it."""
        temporary = super().new_temporary(type, name, span)
        self.temporaries.add(temporary.variable)
        return temporary

    def temporary(self, name: str, kind: Kind) -> tuple[ir.Variable, Runtime]:
        temporary = self.new_temporary(ir_type(kind), name, self.here)
        return temporary.variable, Runtime(temporary, kind)

    def require_stage(self, stage: ir.Stage, what: str, help: str | None = None) -> None:
        if self.program.stage != stage:
            raise ShaderError(
                f"{what} works only in a {stage} shader, and this is a {self.program.stage} shader", help=help
            )
