"""Compiles a parsed shader into a module: the global declarations in order, then the functions' bodies."""

from collections import Counter
from dataclasses import replace

from isoshade import ir
from isoshade.errors import ShaderError, nearest
from isoshade.frontend.barriers import checked_barriers
from isoshade.frontend.glsl import limits
from isoshade.frontend.glsl.code import calls, switches  # noqa: F401 (they hold rules)
from isoshade.frontend.glsl.code.functions import compiled, declare_function
from isoshade.frontend.glsl.code.interface import declare_block, declare_global, separate_inputs
from isoshade.frontend.glsl.code.statements import evaluation
from isoshade.frontend.glsl.code.typenames import names_a_type
from isoshade.frontend.glsl.dialect import Dialect
from isoshade.frontend.glsl.library.memory import check_fences
from isoshade.frontend.glsl.library.variables import built_in
from isoshade.frontend.glsl.model.frame import GlslFrame, pointing_at
from isoshade.frontend.glsl.model.types import holds_opaque, numbers_in
from isoshade.frontend.glsl.model.unit import Overloads, TranslationUnit
from isoshade.frontend.glsl.text import syntax
from isoshade.frontend.glsl.text.source import scan
from isoshade.ir import Space

_FROM_THE_HOST = (Space.UNIFORM, Space.STORAGE, Space.TEXTURE, Space.IMAGE)
_NAME_VARIABLES = ir.Load | ir.TextureRead | ir.Length | ir.ImageStore


def compile_statements(
    name: str,
    statements: list[syntax.Statement],
    stage: ir.Stage,
    dialect: Dialect,
    per_instance: frozenset[str],
) -> ir.Module:
    unit = TranslationUnit(
        stage, dialect, per_instance, _repeated_names(statements), _outputs_in(statements) == 1
    )
    top = GlslFrame(unit)
    for statement in statements:
        unit.clock += 1
        top.height = 0
        top.run(statement, _global)
    _compile_bodies(top)
    _, mains = unit.globals.get("main", (0, None))
    if not isinstance(mains, Overloads):
        shadertoy = "`isoshade show`, `render` and `record` run a `mainImage` file as it is"
        help = shadertoy if "mainImage" in unit.globals else None
        raise ShaderError(f"{name} has no `void main()`", help=help)
    with pointing_at(mains.by_types[()].node.token):
        main = compiled(unit, mains.by_types[()], (), 0).function
    if stage == "vertex":
        built_in(unit, scan("gl_Position")[0])
    return _module(name, unit, replace(main, body=(*top.body, *main.body)))


def _repeated_names(statements: list[syntax.Statement]) -> set[str]:
    """The names that more than one input or output would go by."""
    declared: list[tuple[str, bool]] = []
    for statement in statements:
        if isinstance(statement, syntax.InterfaceBlock | syntax.Declaration):
            words = {qualifier.token.value for qualifier in statement.qualifiers}
            members = statement.members if isinstance(statement, syntax.InterfaceBlock) else [statement]
            if words & {"uniform", "buffer", "in", "out", "attribute", "varying"}:
                declared += [(x.token.value, "out" in words) for each in members for x in each.declarators]
    return {name for (name, _), count in Counter(declared).items() if count > 1}


def _outputs_in(statements: list[syntax.Statement]) -> int:
    declarations = (each for each in statements if isinstance(each, syntax.Declaration))
    return sum(
        len(each.declarators) for each in declarations for x in each.qualifiers if x.token.value == "out"
    )


def _global(frame: GlslFrame, node: syntax.Statement) -> None:
    match node:
        case syntax.Function():
            declare_function(frame, node)
        case syntax.Declaration():
            declare_global(frame, node)
        case syntax.InterfaceBlock():
            declare_block(frame, node)
        case syntax.Evaluation(_, expression) if expression is None or names_a_type(frame, expression):
            evaluation(frame, node)
        case _:
            raise ShaderError("only declarations can stand outside a function")


def _compile_bodies(top: GlslFrame) -> None:
    """Also checks the functions that nothing calls. In source order, most callees are ready in time."""
    symbols = [symbol for _, symbol in top.unit.globals.values() if isinstance(symbol, Overloads)]
    defined = [overload for symbol in symbols for overload in symbol.by_types.values() if overload.defined]
    for overload in sorted(defined, key=lambda overload: overload.defined):
        token = overload.node.token
        opaque = [each.type for each in overload.parameters if holds_opaque(each.type)]
        with pointing_at(token):
            stand_ins = [separate_inputs(top, "", token, type, lambda variable: variable) for type in opaque]
            compiled(top.unit, overload, stand_ins, 0)


def _module(name: str, unit: TranslationUnit, entry: ir.Function) -> ir.Module:
    """Keeps the variables that `main` reaches, and a vertex shader's outputs for the next stage."""
    used, barriers = set(), False
    for node in ir.walk(*entry.body, calls=True):
        if isinstance(node, _NAME_VARIABLES):
            used.add(node.variable)
        elif isinstance(node, ir.Barrier):
            barriers = True
    for variable in used:
        if variable.space is not Space.STORAGE and isinstance(variable.type, ir.Array | ir.Struct):
            limits.VALUE.check(numbers_in(variable.type), variable.span)
    check_fences(unit, entry)
    if barriers:
        entry = checked_barriers(entry)
    vertex = unit.stage == "vertex"
    attributes = [v for v in unit.variables if vertex and v.space is Space.INPUT and not v.builtin]
    for unknown in sorted(unit.per_instance - {v.name for v in attributes}):
        raise ShaderError(
            f"{name} has no attribute `{unknown}`; {nearest(unknown, [v.name for v in attributes])}"
        )
    kept = tuple(v for v in unit.variables if v in used or (vertex and v.space is Space.OUTPUT))
    passed = {v.name for v in (*attributes, *(v for v in unit.variables if v.space in _FROM_THE_HOST))}
    workgroup = (unit.workgroup or (1, 1, 1)) if unit.stage == "compute" else None
    unused = frozenset(passed - {v.name for v in kept if v.space in (*_FROM_THE_HOST, Space.INPUT)})
    members = frozenset(unit.members)
    return ir.Module(
        name, unit.stage, kept, entry, workgroup, entry.span, unused, members, vertex, flat_follows_api=True
    )
