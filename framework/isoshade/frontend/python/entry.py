"""Connects a shader's parameters and result to the inputs and outputs of its stage."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python import limits
from isoshade.frontend.python.calls import references
from isoshade.frontend.python.calls.helpers import closure_of
from isoshade.frontend.python.calls.specialising import run_body
from isoshade.frontend.python.model import data, kinds, names
from isoshade.frontend.python.model.foresight import Foresight, with_foresight
from isoshade.frontend.python.model.frame import PythonFrame, PythonProgram
from isoshade.frontend.python.model.kinds import Kind, StructKind, a
from isoshade.frontend.python.model.values import (
    ResourceValue,
    Runtime,
    Static,
    Value,
    describe,
    is_none,
    load,
)
from isoshade.frontend.python.source import SourceFile
from isoshade.frontend.python.syntax.rules import RULES
from isoshade.lang import reflection
from isoshade.lang.reflection import Declaration

_B = ir.Builtin
_INPUTS: dict[ir.Stage, tuple[ir.Builtin, ...]] = {
    "vertex": (_B.VERTEX_INDEX, _B.INSTANCE_INDEX, _B.BATCH_INDEX),
    "fragment": (
        _B.FRAG_COORD,
        _B.FRONT_FACING,
        _B.POINT_COORD,
        _B.BATCH_INDEX,
        _B.PRIMITIVE_INDEX,
        _B.BARYCENTRIC,
    ),
    "compute": (_B.GLOBAL_ID, _B.LOCAL_ID, _B.GROUP_ID, _B.LOCAL_INDEX, _B.GROUP_COUNT),
}
_OUTPUTS: dict[ir.Stage, tuple[ir.Builtin, ...]] = {
    "vertex": (_B.POSITION, _B.POINT_SIZE),
    "fragment": (_B.FRAG_DEPTH,),
}
_VEC4 = ir.Vector(ir.FLOAT, 4)


@contextmanager
def within_the_stack() -> Iterator[None]:
    """The limit on nesting assumes that the caller has left most of Python's stack."""
    try:
        yield
    except RecursionError:
        raise ShaderError(
            "the shader nests too deeply for Python's stack", help=limits.NESTING.help
        ) from None


def compile_shader(
    function: FunctionType,
    stage: ir.Stage,
    annotations: Callable[[], Mapping[str, Any]],
    files: list[SourceFile],
    workgroup: tuple[int, int, int] | None,
) -> ir.Module:
    def attempt(foresight: Foresight) -> ir.Module:
        program = PythonProgram(stage, RULES, files)
        entry = _StageSignature(program, function, annotations, foresight).compile()
        return ir.Module(entry.name, stage, tuple(program.variables), entry, workgroup, entry.span)

    with within_the_stack():
        return with_foresight(attempt)


class _StageSignature:
    def __init__(
        self,
        program: PythonProgram,
        function: FunctionType,
        annotations: Callable[[], Mapping[str, Any]],
        foresight: Foresight,
    ) -> None:
        self.program = program
        self.closure = closure_of(program, function)
        self.frame = PythonFrame(program, self.closure, self.on_return, foresight)
        with self.frame.at(self.frame.node):
            self.annotations = annotations()
        self.returned_nothing = False
        self.builtins: dict[ir.Builtin, ir.Variable] = {}
        self.result: Kind | None = None
        self.outputs: list[ir.Variable] = []

    def compile(self) -> ir.Function:
        frame, definition = self.frame, self.frame.definition
        node = definition.node
        for parameter in definition.parameters.values():
            frame.attempt(parameter, self.bind, parameter)
        if self.annotations.get("return") not in (None, type(None)):
            with frame.at(node if isinstance(node, ast.Lambda) else node.returns or node):
                declared = reflection.describe(self.annotations["return"])
                self.declare_result(kinds.kind_for(declared.type, self.annotations["return"]), declared)
        run_body(frame, lambda: self.result is not None or self.program.stage == "vertex")
        if frame.body and isinstance(frame.body[-1], ir.Return):
            frame.body.pop()
        entry = ir.Function(definition.name, (), None, tuple(frame.body), definition.span)
        if frame.changes_objects:
            references.checked(frame, entry)
        return self.program.finished(entry)

    def bind(self, parameter: ast.arg) -> None:
        frame, given = self.frame, self.frame.definition.node.args
        with frame.at(parameter):
            if parameter in (given.vararg, given.kwarg):
                raise ShaderError("a shader names each of its inputs", help="list the parameters")
            names.bind_parameter(frame, parameter.arg, self.parameter(parameter.arg), owned=False)

    def add(self, name: str, declared: Declaration, space: ir.Space, value: Any = None) -> ir.Variable:
        if declared.builtin in self.builtins and space is ir.Space.INPUT:
            return self.builtins[declared.builtin]
        variable = ir.Variable(
            name,
            declared.type,
            space,
            self.frame.here,
            builtin=declared.builtin,
            location=declared.location,
            interpolation=declared.interpolation,
            per_instance=declared.per_instance,
            value=value,
            centroid=declared.centroid,
            clips=declared.clips and space is ir.Space.OUTPUT,
        )
        self.program.variables.append(variable)
        if declared.builtin:
            self.builtins[declared.builtin] = variable
            self.program.never_negative.add(variable)
        return variable

    def parameter(self, name: str) -> Value:
        frame, stage = self.frame, self.program.stage
        if name not in self.annotations:
            raise ShaderError(
                f"`{name}` needs an annotation, to say where its value comes from",
                help=f"for one value from the host, write `{name}: iso.Uniform[float]`",
            )
        annotation = self.annotations[name]
        declared = reflection.describe(annotation)
        space, default = declared.space, self.closure.defaults.get(name)
        if default and space is not ir.Space.UNIFORM:
            raise ShaderError("only an `iso.Uniform` can have a default")
        if isinstance(declared.type, ir.Texture | ir.Image):
            assert space is not None
            return ResourceValue(self.add(name, declared, space), None)
        kind = kinds.kind_for(declared.type, annotation)
        if space is ir.Space.UNIFORM:
            value = _default(default, annotation, kind, frame) if isinstance(default, Static) else None
            return load(self.add(name, declared, space, value), kind)
        if space is ir.Space.SHARED:
            frame.require_stage("compute", "`iso.Shared`")
            if isinstance(kind, ir.Scalar):
                raise ShaderError(
                    "assigning a shared number would only rebind its name",
                    help=f"use a list of one: `iso.Shared[Annotated[list[{kind}], iso.Length(1)]]`",
                )
        if space is ir.Space.SHARED or space is ir.Space.STORAGE:
            return ResourceValue(self.add(name, declared, space), kind)
        if stage == "fragment" and isinstance(kind, StructKind) and space is None:
            fields = reflection.fields_of(kind.cls).items()
            parts = tuple(self.varying(field, each) for field, each in fields)
            return Runtime(ir.Construct(kind.type, parts, frame.here), kind)
        return load(self.input(name, declared), kind)

    def varying(self, name: str, declared: Declaration) -> ir.Expression:
        if declared.builtin is _B.POINT_SIZE:
            self.program.lacks_point_size = True
            return ir.Constant(ir.FLOAT, 1.0)
        return ir.Load(declared.type, self.input(name, declared), self.frame.here)

    def input(self, name: str, declared: Declaration) -> ir.Variable:
        stage = self.program.stage
        if stage == "fragment" and declared.builtin is _B.POSITION:
            declared = declared._replace(builtin=_B.FRAG_COORD)
        if declared.builtin and declared.builtin not in _INPUTS[stage]:
            raise ShaderError(
                f"a {stage} shader has no input {_spelled(declared.builtin)}",
                help=f"it has {', '.join(map(_spelled, _INPUTS[stage]))}",
            )
        if declared.per_instance:
            self.frame.require_stage("vertex", "`iso.PerInstance`", "pass it on as a varying")
        if stage == "compute" and not declared.builtin:
            raise ShaderError(
                "a compute shader has no attributes or varyings",
                help=f"write `iso.Uniform[{declared.type}]` for one value, or `iso.Storage[{declared.type}]`",
            )
        for other in self.program.variables:
            if (
                other.name == name
                and other.space is ir.Space.INPUT
                and not (other.builtin or declared.builtin)
            ):
                if other.type != declared.type:
                    raise ShaderError(f"`{name}` is both {a(other.type)} and {a(declared.type)}")
                return other
        return self.add(name, declared, ir.Space.INPUT)

    def declare_result(self, kind: Kind, declared: Declaration) -> None:
        stage = self.program.stage
        if stage == "compute":
            raise ShaderError("a compute shader returns nothing", help="store results in an `iso.Storage`")
        if isinstance(kind, StructKind):
            outputs = dict(reflection.fields_of(kind.cls))
        elif stage == "vertex" and kind == _VEC4:
            outputs = {"position": declared._replace(builtin=_B.POSITION)}
        elif stage == "fragment" and isinstance(kind, ir.Scalar | ir.Vector):
            outputs = {"": declared}
        else:
            wanted = "a vec4 position" if stage == "vertex" else "a number, a vector"
            raise ShaderError(
                f"a {stage} shader returns {wanted} or a struct, not {a(kind)}",
                help=kinds.conversion_help(kind, _VEC4) or "put the values in an `@iso.struct`",
            )
        builtins = [each.builtin for each in outputs.values() if each.builtin]
        for builtin in builtins:
            if builtin not in _OUTPUTS[stage] or builtins.count(builtin) > 1:
                count = "only one" if builtin in _OUTPUTS[stage] else "no"
                raise ShaderError(f"a {stage} shader has {count} output {_spelled(builtin)}")
        if stage == "fragment" and any(each.clips for each in outputs.values()):
            raise ShaderError(
                "a fragment shader has no output `iso.ClipDistance`", help="call `iso.discard()`"
            )
        if stage == "vertex" and _B.POSITION not in builtins:
            raise ShaderError(f"{kind} has no position", help="give it a field `position: iso.Position`")
        self.result = kind
        self.outputs = [self.add(name, each, ir.Space.OUTPUT) for name, each in outputs.items()]

    def on_return(self, frame: PythonFrame, value: Value) -> None:
        nothing = is_none(value)
        if self.result is None and (not nothing or self.program.stage == "vertex"):
            if "return" in self.annotations and self.program.stage == "fragment":
                raise ShaderError(f"the shader is declared to return None, but returns {describe(value)}")
            if self.returned_nothing:
                raise ShaderError(f"this returns {describe(value)}, but another path returns None")
            kind = data.kind_of(frame, value)
            self.declare_result(kind, Declaration(kinds.ir_type(kind)))
        self.returned_nothing = nothing
        if self.result is not None:
            result = data.materialise(frame, value, self.result, coerced=True)
            parts = [result.expression]
            if isinstance(result.kind, StructKind):
                made = result.expression
                whole = made if isinstance(made, ir.Construct) else None
                parts = [*whole.arguments] if whole else _fields(frame, result)
            for output, part in zip(self.outputs, parts, strict=True):
                frame.emit(ir.Assign(ir.Load(output.type, output), part, frame.here))
        frame.leave(ir.Return(None, frame.here))


def _fields(frame: PythonFrame, struct: Runtime) -> list[ir.Expression]:
    return [data.materialise(frame, field).expression for field in data.parts(frame, struct)]


def _default(default: Static, annotation: Any, kind: Kind, frame: PythonFrame) -> ir.Value:
    value = Static(data.in_python(reflection.coerce, default.obj, annotation))
    return data.constant_value(data.materialise(frame, value, kind, coerced=True).expression)


def _spelled(builtin: ir.Builtin) -> str:
    return f"`iso.{builtin.value.title().replace('_', '')}`"
