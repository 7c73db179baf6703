"""Long chains of conditions give the right answer. Mesa's software drivers ignore those nested past 80."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir
from isoshade.compiler.workarounds.nesting import flatten_nesting
from isoshade.ir import INT, Builtin, Space
from support.build_ir import (
    BREAK,
    CONTINUE,
    IVEC3,
    assign,
    count,
    function,
    give,
    index,
    local,
    module,
    op,
    swizzle,
    when,
)

CASES = 90
ID = ir.Variable("id", IVEC3, Space.INPUT, builtin=Builtin.GLOBAL_ID)
RESULTS = ir.Variable("results", ir.Array(INT, None), Space.STORAGE)


def store(value):
    """A driver cannot turn a branch that holds this into a selection."""
    return assign(index(RESULTS, swizzle(ID, "x")), value)


def chain(x, action, after=()):
    block = action(CASES)
    for case in reversed(range(CASES)):
        block = [when(op("le", x, case), action(case), block), *after]
    return block


def elifs(x):
    return chain(x, lambda case: [store(case)])


def elifs_that_return(x):
    return chain(x, lambda case: [store(case), give()])


def elifs_with_a_result(x):
    given, result = local("given", INT), local("result", INT)
    helper = function("helper", [given], INT, *chain(given, lambda case: [store(0), give(case)]))
    return [ir.Invoke(helper, (x,), result), store(result)]


def work_after_each_branch(x):
    total = local("total", INT)
    branches = chain(x, lambda case: [store(-2)], after=[assign(total, op("add", total, 1))])
    return [*branches, store(op("choose", op("lt", x, CASES), op("sub", total, 1), total))]


def nested_ifs(x):
    block = []
    for case in reversed(range(CASES)):
        block = [when(op("gt", x, case), [store(case + 1), *block])]
    return [store(0), *block]


def early_returns(x):
    return [*(when(op("le", x, case), [store(case), give()]) for case in range(CASES)), store(CASES)]


def early_returns_with_a_result(x):
    given, result = local("given", INT), local("result", INT)
    tests = [when(op("le", given, case), [store(0), give(case)]) for case in range(CASES)]
    return [ir.Invoke(function("helper", [given], INT, *tests, give(CASES)), (x,), result), store(result)]


def in_a_loop(jump, chained):
    def shape(x):
        i = local("i", INT)
        if chained:
            body = chain(i, lambda case: [store(case), *jump])
        else:
            body = [*(when(op("le", i, case), [store(case), *jump]) for case in range(CASES)), store(CASES)]
        if jump == [BREAK]:
            body = [when(op("lt", i, x), [CONTINUE]), *body]
        return count(i, op("add", x, 1), body)

    return shape


def exits_from_nested_loops(x):
    i, j = local("i", INT), local("j", INT)
    inner = [when(op("lt", i, x), [BREAK]), when(op("lt", j, 2), [CONTINUE]), *elifs_that_return(i)]
    return [*count(i, 2 * CASES, [*count(j, 4, inner), store(-2)]), store(-3)]


def through_calls(x):
    """No one function is deep."""
    given, inner = local("given", INT), None
    for first in reversed(range(0, CASES, 15)):
        rest = [ir.Invoke(inner, (ir.Load(INT, given),))] if inner else [store(CASES)]
        tests = [when(op("le", given, case), [store(case), give()]) for case in range(first, first + 15)]
        inner = function("helper", [given], None, *tests, *rest)
        given = local("given", INT)
    return [ir.Invoke(inner, (x,))]


SHAPES = {
    **{
        shape.__name__: shape
        for shape in (
            elifs,
            elifs_that_return,
            elifs_with_a_result,
            work_after_each_branch,
            nested_ifs,
            early_returns,
            early_returns_with_a_result,
            exits_from_nested_loops,
            through_calls,
        )
    },
    "elifs_in_a_loop": in_a_loop([], chained=True),
    "elifs_that_break": in_a_loop([BREAK], chained=True),
    "elifs_that_continue": in_a_loop([CONTINUE], chained=True),
    "breaks": in_a_loop([BREAK], chained=False),
    "continues": in_a_loop([CONTINUE], chained=False),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_invocation_takes_its_own_branch(device, shape):
    shader = replace(module("compute", *SHAPES[shape](swizzle(ID, "x"))), workgroup=None)
    results = device.buffer(np.full(CASES + 1, -1, np.int32))
    device.kernel(SimpleNamespace(to_ir=lambda: shader)).run(CASES + 1, results=results)
    assert results.read().tolist() == list(range(CASES + 1))


def test_nesting_that_cannot_be_flattened_is_refused():
    x, inner = swizzle(ID, "x"), function("last", [], None, store(0))
    for level in range(80):
        inner = function("helper", [], None, when(op("gt", x, level), [ir.Invoke(inner, ())]))
    shader = module("compute", ir.Invoke(inner, ()))
    with pytest.raises(iso.ShaderError, match="76 levels"):
        iso.compile(SimpleNamespace(to_ir=lambda: shader), "spirv")


def test_many_shallow_helpers_are_left_as_they_are():
    x = swizzle(ID, "x")
    helpers = [function("helper", [], None, when(op("gt", x, case), [store(case)])) for case in range(CASES)]
    shader = module("compute", *(ir.Invoke(helper, ()) for helper in helpers))
    assert flatten_nesting(shader) is shader
