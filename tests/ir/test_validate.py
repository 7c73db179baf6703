"""Each rule fires on the smallest module that breaks it."""

import pickle
from dataclasses import replace
from typing import get_args

import pytest

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.ir import BOOL, FLOAT, INT, UINT, Builtin, Space
from isoshade.ir.validate import DEEPEST_BLOCK, DEEPEST_EXPRESSION, InvalidModule, Rule, validate
from support.build_ir import (
    BREAK,
    CONTINUE,
    DISCARD,
    IVEC2,
    IVEC3,
    VEC2,
    VEC3,
    VEC4,
    assign,
    buffer,
    call,
    each,
    expression,
    function,
    give,
    index,
    local,
    loop,
    make,
    module,
    op,
    swizzle,
    uniform,
    when,
)

x, i, c, v = local("x", FLOAT), local("i", INT), local("c", BOOL), local("v", VEC2)
TEXEL, PIXEL = local("texel", VEC4), local("pixel", IVEC2)
ONE = expression(1)
INTS, FLOATS = buffer("ints", INT), buffer("floats", FLOAT)
PRIVATE = ir.Variable("private", INT, Space.PRIVATE)
TEXTURE = ir.Variable("texture", ir.Texture("2d"), Space.TEXTURE, binding=1)
IMAGE = ir.Variable("image", ir.Image("2d", FLOAT, "rgba8"), Space.IMAGE, binding=1, written=True)
POSITION = ir.Variable("position", VEC4, Space.OUTPUT, builtin=Builtin.POSITION)
VARYING = ir.Variable("varying", FLOAT, Space.OUTPUT, location=0)
WIDE, ADDRESS = local("wide", ir.UINT64), ir.Variable("address", ir.UINT64, Space.PRIVATE)
ADDRESSED, BYTE = replace(INTS, binding=None, address=WIDE), index(buffer("bytes", ir.UINT8), 0)
ANSWER = function("answer", [], INT, give(42))
STORES = function("stores", [], INT, assign(PRIVATE, 1), give(1))


def does(*body, stage="vertex"):
    return module(stage, *body)


def uses(value, stage="vertex"):
    value = expression(value)
    return module(stage, assign(local("kept", value.type), value))


def declares(*variables, stage="vertex"):
    return module(stage, variables=variables)


def invokes(helper, stage="vertex"):
    return module(stage, ir.Invoke(helper, ()))


def sample(method, *arguments, variable=TEXTURE):
    return ir.TextureRead(VEC4, method, variable, each(arguments))


def recursive():
    helper = function("again", [], None)
    object.__setattr__(helper, "body", (ir.Invoke(helper, ()),))
    return helper


def nested_expression(depth):
    value = expression(x)
    for _ in range(depth - 1):
        value = op("neg", value)
    return uses(value)


def nested_blocks(depth):
    statement = assign(x, 1.0)
    for _ in range(depth):
        statement = when(c, [], [statement])
    return does(statement)


ALWAYS_INVALID = {
    "address": [
        declares(replace(INTS, address=ADDRESS), ADDRESS),
        declares(replace(ADDRESSED, address=PRIVATE), PRIVATE),
    ],
    "argument-mismatch": [
        uses(call(ANSWER, 1)),
        uses(call(function("f", [x], INT, give(1)), 1)),
        uses(sample("level", v)),
        does(ir.Atomic("compare_exchange", index(INTS, 0), (ONE,), i)),
        does(ir.ImageStore(IMAGE, expression(v), expression(TEXEL))),
    ],
    "atomic-place": [
        does(ir.Atomic("xor", index(buffer("wides", ir.UINT64), 0), each([WIDE]), WIDE)),
        does(ir.Atomic("add", expression(PRIVATE), (ONE,), i)),
        does(ir.Atomic("max", index(FLOATS, 0), each([1.0]), x)),
    ],
    "builtin": [declares(replace(POSITION, type=VEC3)), declares(replace(POSITION, space=Space.INPUT))],
    "call-has-effects": [
        uses(call(STORES)),
        uses(call(function("indirect", [], INT, ir.Invoke(STORES, ()), give(1)))),
        uses(call(function("f", [], INT, DISCARD)), "fragment"),
        uses(call(function("f", [], INT, ir.Barrier(), give(1))), "compute"),
    ],
    "constant-value": [
        *(uses(ir.Constant(FLOAT, value)) for value in (0.1, 1e39, 1)),
        *(uses(ir.Constant(INT, value)) for value in (2**31, -(2**31) - 1, True, 1.0)),
        *(uses(ir.Constant(UINT, value)) for value in (-1, 2**32)),
        *(uses(ir.Constant(VEC2, value)) for value in (1.0, (1.0,), (1.0, 0.1))),
        uses(ir.Constant(BOOL, 1)),
        declares(ir.Variable("table", FLOAT, Space.CONSTANT)),
    ],
    "construct-parts": [
        *(uses(make(VEC3, *parts)) for parts in ((), (v,), (v, v), (x, x, i))),
        uses(make(ir.Matrix(2, 2), x, x, x, x)),
        uses(make(ir.Array(FLOAT, 2), x)),
        uses(make(FLOAT, x)),
    ],
    "entry-signature": [replace(does(), entry=ANSWER), replace(does(), entry=function("f", [x], None))],
    "jump-outside-loop": [
        does(BREAK),
        does(when(c, [CONTINUE])),
        does(loop(c, [ir.Invoke(function("f", [], None, BREAK), ())])),
    ],
    "malformed-type": [
        uses(local("a", type))
        for type in (
            ir.Vector(FLOAT, 5),
            ir.Matrix(1, 2),
            ir.Array(FLOAT, 0),
            ir.Array(FLOAT, None),
            ir.Struct("Empty", ()),
            ir.Struct("Holder", (("texture", TEXTURE.type),)),
        )
    ],
    "missing-return": [
        invokes(function("f", [], INT, *body))
        for body in ([], [when(c, [give(1)])], [loop(c, [give(1)])], [loop(True, [when(c, [BREAK])])])
    ],
    "no-such-part": [
        uses(swizzle(v, "z")),
        uses(ir.Swizzle(VEC2, expression(x), (0, 0))),
        uses(ir.Field(FLOAT, expression(v), 0)),
        uses(ir.Index(FLOAT, expression(x), ONE)),
    ],
    "not-a-local": [
        module("vertex", ir.Invoke(ANSWER, (), PRIVATE), variables=[PRIVATE]),
        does(ir.Invoke(function("f", [PRIVATE], None), (ONE,))),
    ],
    "not-a-place": [
        does(assign(1, 1)),
        does(assign(swizzle(v, "xx"), v)),
        does(assign(swizzle(swizzle(v, "yx"), "x"), x)),
        does(assign(index(swizzle(v, "yx"), i), x)),
    ],
    "not-a-value": [does(assign(x, variable)) for variable in (INTS, TEXTURE, IMAGE)],
    "read-only": [
        does(assign(uniform("u", INT), 1)),
        does(assign(ir.Variable("a", INT, Space.INPUT, location=0), 1)),
        does(assign(ir.Variable("k", INT, Space.CONSTANT, value=1), 1)),
    ],
    "recursion": [invokes(recursive())],
    "shared-local": [does(assign(x, 1.0), ir.Invoke(function("f", [], None, assign(x, 2.0)), ()))],
    "space-type": [
        declares(replace(INTS, type=ir.Array(INT, 4))),
        declares(replace(TEXTURE, type=IMAGE.type)),
        declares(replace(TEXTURE, type=ir.Texture("3d", compare=True))),
        declares(replace(IMAGE, type=ir.Image("cube"))),
    ],
    "texture-method": [
        uses(sample("compare", v, x)),
        uses(sample("load", PIXEL)),
        uses(sample("level", v, x, variable=IMAGE)),
        uses(sample("fetch", PIXEL, i, variable=replace(TEXTURE, type=ir.Texture("cube")))),
        does(ir.ImageStore(TEXTURE, expression(PIXEL), expression(TEXEL))),
    ],
    "too-deep": [nested_expression(5000), nested_blocks(5000)],
    "type-mismatch": [
        does(assign(x, 1)),
        does(when(1, [])),
        does(loop(x, [])),
        does(give(1)),
        invokes(function("f", [], INT, give())),
        does(ir.Invoke(ANSWER, (), x)),
        uses(ir.Load(INT, x)),
        uses(index(v, 1.0)),
        uses(ir.Call(INT, function("f", [], None), ())),
    ],
    "unlisted-variable": [module("vertex", assign(PRIVATE, 1), variables=[])],
    "unreachable": [does(give(), assign(x, 1.0)), does(loop(c, [BREAK, CONTINUE]))],
    "variable-list": [
        declares(x),
        declares(PRIVATE, PRIVATE),
        does(ir.Invoke(function("f", [i, i], None), (ONE, ONE))),
    ],
    "workgroup": [
        replace(does(), workgroup=(1, 1, 1)),
        replace(does(stage="compute"), workgroup=(8, 0, 1)),
    ],
    "wrong-stage": [
        does(DISCARD),
        does(ir.Barrier(), stage="fragment"),
        uses(op("dfdx", x)),
        uses(sample("bias", v, x)),
        declares(POSITION, stage="fragment"),
        declares(VARYING, stage="compute"),
        declares(ir.Variable("s", INT, Space.SHARED)),
    ],
}

INVALID_ONCE_LOWERED = {
    "argument-mismatch": [
        uses(op("add", x)),
        uses(op("add", x, v)),
        uses(op("div", i, i)),
        uses(op("add", *[local("m", ir.Matrix(2, 2))] * 2)),
        uses(op("lt", v, v, type=BOOL)),
        uses(op("choose", c, v, v)),
        uses(op("any", c)),
        uses(op("quotient", WIDE, WIDE)),
        uses(op("neg", WIDE)),
        uses(op("convert", WIDE, type=FLOAT)),
        uses(op("bitcast", WIDE, type=UINT)),
        does(assign(BYTE, op("add", BYTE, BYTE))),
        uses(op("convert", x, type=BOOL)),
    ],
    "binding": [
        declares(replace(INTS, binding=None)),
        declares(replace(INTS, binding=0)),
        declares(INTS, IMAGE),
    ],
    "builtin": [declares(POSITION, replace(POSITION))],
    "location": [declares(replace(VARYING, location=None)), declares(VARYING, replace(VARYING))],
    "not-a-value": [uses(uniform("table", ir.Array(VEC4, 2)))],
    "not-lowered": [
        uses(op("normalize", v)),
        uses(ir.Length(INT, INTS)),
        declares(ir.Variable("id", IVEC3, Space.INPUT, builtin=Builtin.GLOBAL_ID), stage="compute"),
        declares(buffer("points", VEC3)),
        *(declares(uniform("u", type)) for type in (BOOL, ir.Matrix(2, 2), ir.Array(FLOAT, 2))),
        *(declares(replace(VARYING, type=type)) for type in (INT, ir.Matrix(2, 2))),
        declares(replace(IMAGE, type=ir.Image("2d"))),
    ],
    "operand-range": [
        uses(op("quotient", i, 0)),
        uses(op("shl", i, 32)),
        uses(op("shl", WIDE, ir.Constant(ir.UINT64, 64))),
        uses(index(v, 2)),
        uses(index(INTS, -1)),
    ],
    "read-only": [does(assign(index(replace(INTS, written=False), 0), 1))],
    "uniform-layout": [
        declares(uniform("a", FLOAT, 4)),
        declares(uniform("a", FLOAT), uniform("b", VEC3, 4)),
        declares(uniform("a", VEC3), uniform("b", FLOAT, 16)),
    ],
    "workgroup": [replace(does(stage="compute"), workgroup=None)],
    "wrong-stage": [uses(sample("sample", v))],
}


def cases(table):
    return [
        pytest.param(rule, broken, id=f"{rule}-{number}")
        for rule, modules in table.items()
        for number, broken in enumerate(modules)
    ]


def broken_rule(shader, lowered):
    with pytest.raises(InvalidModule) as caught:
        validate(shader, lowered)
    return caught.value.rule


@pytest.mark.parametrize(("rule", "shader"), cases(ALWAYS_INVALID))
def test_rules_for_every_module(rule, shader):
    assert broken_rule(shader, lowered=False) == broken_rule(shader, lowered=True) == rule


@pytest.mark.parametrize(("rule", "shader"), cases(INVALID_ONCE_LOWERED))
def test_rules_for_lowered_modules(rule, shader):
    validate(shader)
    assert broken_rule(shader, lowered=True) == rule


@pytest.mark.parametrize("type", [ir.UINT8, ir.Array(ir.UINT16, 2), ir.Vector(ir.INT64, 2)])
def test_no_variable_is_narrow_or_a_wide_vector(type):
    assert broken_rule(uses(local("odd", type)), lowered=False) == "malformed-type"


def test_storage_at_a_local_address_belongs_to_one_function():
    reader = function("reader", [WIDE], INT, give(index(ADDRESSED, 0)))
    validate(uses(call(reader, ADDRESS)), lowered=True)
    both = op("add", call(reader, ADDRESS), index(ADDRESSED, 0))
    assert broken_rule(uses(both), lowered=True) == "shared-local"


def test_every_rule_has_a_case():
    assert {*ALWAYS_INVALID, *INVALID_ONCE_LOWERED} == set(get_args(Rule))


@pytest.mark.parametrize(
    ("nested", "limit"), [(nested_expression, DEEPEST_EXPRESSION), (nested_blocks, DEEPEST_BLOCK)]
)
def test_the_limits_are_exact(nested, limit):
    validate(nested(limit))
    assert broken_rule(nested(limit + 1), lowered=False) == "too-deep"


def test_the_error_points_at_the_source_and_survives_pickling():
    span = Span("demo.py", 7, 4, 17, "    iso.discard()")
    with pytest.raises(ShaderError) as caught:
        validate(does(when(c, [ir.Jump("discard", span)])))
    assert str(pickle.loads(pickle.dumps(caught.value))).splitlines() == [
        "`discard` is for fragment shaders only [wrong-stage]",
        " --> demo.py:7:5",
        "7 |     iso.discard()",
        "  |     ^^^^^^^^^^^^^",
    ]
