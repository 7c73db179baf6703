"""Lowers a kernel. Workgroups run whole, so the invocations beyond the size asked for must do nothing."""

from dataclasses import replace
from math import prod
from typing import NamedTuple

from isoshade import ir
from isoshade.backend import Program
from isoshade.compiler.indices import count_in, count_up, in_range
from isoshade.compiler.layout import words_in
from isoshade.compiler.link import Linked
from isoshade.compiler.memory import WordAccess
from isoshade.compiler.resources import BoundResources, ResourceVariant
from isoshade.compiler.stage import StageBuilder
from isoshade.compiler.uniforms import Implicit
from isoshade.ir import INT, Builtin, Expression, Space, Variable
from isoshade.ir.build import FALSE, TRUE, cast, component, element, gathered, load, part, primitive

_IVEC3 = ir.Vector(INT, 3)
SIZE_WORD = 3  # after the three counts of groups
# A long line of workgroups is folded into rows of this many, since drivers limit each axis.
GROUPS_IN_A_ROW = 1 << 15


class ComputeVariant(NamedTuple):
    """What the code must know of a dispatch.

    `surplus` says that the size is not a whole number of workgroups, so some invocations must be kept
    from taking effect. On Mesa's software drivers, a tight loop behind that guard takes half as long again.
    """

    resources: ResourceVariant
    workgroup: tuple[int, int, int]
    surplus: bool = True
    # If so, one more buffer holds the size from word `SIZE_WORD` on, and the groups come in plain rows.
    indirect: bool = False


def default_workgroup(dimensions: int) -> tuple[int, int, int]:
    """128 invocations, which every driver allows."""
    return ((128, 1, 1), (16, 8, 1), (8, 4, 4))[dimensions - 1]


def lower_compute(linked: Linked, variant: ComputeVariant) -> Program:
    workgroup, surplus = variant.workgroup, variant.surplus
    resources = BoundResources(linked, variant.resources)
    stage = StageBuilder(replace(linked.modules[0], workgroup=workgroup), resources)
    size, first_group = resources.implicit(Implicit.SIZE), resources.implicit(Implicit.FIRST_GROUP)
    assert size is not None and first_group is not None
    if variant.indirect:
        counts = stage.declare(resources.bind_words("<size>"))
        size = cast("bitcast", gathered([part(counts, SIZE_WORD + axis) for axis in range(3)]), INT)
    ids = _ids(stage, size, None if variant.indirect else first_group, workgroup)
    for variable in stage.module.variables:
        if variable.builtin:
            stage.receive(variable, [ids[variable.builtin]])
    shared = {v: _shared_memory(stage, v) for v in stage.module.variables if v.space is Space.SHARED}
    _zero_shared(
        stage,
        [load(each) for each in shared.values() if each.zeroed],
        ids[Builtin.LOCAL_INDEX],
        prod(workgroup),
    )
    # The comparison is unsigned, since the last group's ids may pass 2**31.
    wanted = in_range(ids[Builtin.GLOBAL_ID], size) if surplus else TRUE
    if linked.barriers:  # a whole group must reach each barrier, so the surplus runs and stores nothing
        stage.body.active = stage.computed_once("active", wanted)
        stage.module = _deactivate_instead_of_returning(stage.module, stage.body.active)
    elif surplus:
        stage.prologue.append(ir.If(primitive("not", wanted), (ir.Return(),)))
    for variable, words in shared.items():
        if words is not variable:
            stage.body.memories[variable] = WordAccess(variable, words, active=stage.body.active)
    stage.bind_resources()
    return resources.program(stage.finish())


def _deactivate_instead_of_returning(module: ir.Module, active: Expression) -> ir.Module:
    body = list(module.entry.body)
    for number, statement in enumerate(body):
        match statement:
            case ir.If(then=(ir.Return(retires=True),)):
                body[number] = replace(statement, then=(ir.Assign(active, FALSE),))
    return replace(module, entry=replace(module.entry, body=tuple(body)))


def _ids(
    stage: StageBuilder, size: Expression, first_group: Expression | None, workgroup: tuple[int, int, int]
) -> dict[Builtin, Expression]:
    local, group = (
        stage.declare(Variable(builtin.value, _IVEC3, Space.INPUT, builtin=builtin))
        for builtin in (Builtin.LOCAL_ID, Builtin.GROUP_ID)
    )
    shape = ir.Constant(_IVEC3, workgroup)
    counts = primitive("add", primitive("quotient", primitive("sub", size, 1), shape), 1)
    group = primitive("add", group, first_group) if first_group else _unfolded(stage, group, counts)
    position = stage.computed_once("global_id", primitive("add", primitive("mul", group, shape), local))
    row = primitive("add", primitive("mul", component(local, 2), workgroup[1]), component(local, 1))
    return {
        Builtin.LOCAL_ID: local,
        Builtin.GROUP_ID: group,
        Builtin.GLOBAL_ID: position,
        Builtin.LOCAL_INDEX: primitive("add", primitive("mul", row, workgroup[0]), component(local, 0)),
        Builtin.GROUP_COUNT: counts,
    }


def _unfolded(stage: StageBuilder, folded: Expression, counts: Expression) -> Expression:
    """A group's place among `counts`, from its place in the rows. Those left over lie past the last z."""
    wide, high = component(counts, 0), component(counts, 1)
    row_start = primitive("mul", component(folded, 1), GROUPS_IN_A_ROW)
    number = stage.computed_once("group_number", primitive("add", row_start, component(folded, 0)))
    line = stage.computed_once("group_line", primitive("quotient", number, wide))
    z = primitive("quotient", line, high)
    x = primitive("sub", number, primitive("mul", line, wide))
    y = primitive("sub", line, primitive("mul", z, high))
    return stage.computed_once("group", gathered([x, y, z]))


def _shared_memory(stage: StageBuilder, variable: Variable) -> Variable:
    """Floats that are summed atomically are kept as words."""
    if variable.name not in stage.resources.linked.float_sums:
        return variable
    words = replace(variable, type=ir.Array(ir.UINT, words_in(variable.type)))
    stage.declare(words)
    return words


def _zero_shared(
    stage: StageBuilder, shared: list[Expression], local_index: Expression, invocations: int
) -> None:
    for memory in shared:
        counter = Variable("element", INT)
        is_array = isinstance(memory.type, ir.Array)
        place = element(memory, load(counter)) if is_array else memory
        zero = ir.Assign(place, load(Variable("zero", place.type)))
        stage.prologue += count_up(
            counter, local_index, count_in(memory.type) if is_array else 1, invocations, (zero,)
        )
    if shared:
        stage.prologue.append(ir.Barrier())
