import ast
from dataclasses import replace

import pytest

from isoshade import ir
from isoshade.ir import BOOL, FLOAT, INT, Builtin, Space
from isoshade.ir.printer import print_module
from support.build_ir import (
    BREAK,
    CONTINUE,
    IVEC2,
    IVEC3,
    VEC2,
    VEC4,
    assign,
    buffer,
    call,
    count,
    each,
    field,
    function,
    give,
    index,
    local,
    make,
    module,
    op,
    swizzle,
    uint,
    when,
)

EXPECTED = """\
class Body:
    at: vec2
    _class: float[2]

id: Input[ivec3]  # builtin=global_id
start: Constant[Body] = Body(vec2(0.5, -1.0), [0.0, 2.0])
counts: Storage[int]  # binding=1, written=True
picture: Image['2d float image']  # format=rgba8

def speed(body: Body) -> float:
    return length(body.at) * body._class[1]

def wait() -> None:
    barrier()
    return

@compute(workgroup=(8, 8, 1))
def shader() -> None:
    i: int
    i_2: int
    i = 0
    while i < len(counts):  # after each round: i = i + 1
        if speed(start) > 0.1:
            break
        elif i == id.x:
            pass
        else:
            continue
        i_2 = atomic_add(counts[i], 1)
    wait()
    picture.store(id.xy, vec4(picture.load(picture.size()).x))
"""


def test_a_module_with_every_node():
    body = ir.Struct("Body", (("at", VEC2), ("class", ir.Array(FLOAT, 2))))
    id = ir.Variable("id", IVEC3, Space.INPUT, builtin=Builtin.GLOBAL_ID)
    start = ir.Variable("start", body, Space.CONSTANT, value=((0.5, -1.0), (0.0, 2.0)))
    counts, picture = (
        buffer("counts", INT),
        ir.Variable("picture", ir.Image("2d", FLOAT, "rgba8"), Space.IMAGE),
    )
    one, i = local("body", body), local("i", INT)
    product = op("mul", op("length", field(one, 0), type=FLOAT), index(field(one, 1), 1))
    speed = function("speed", [one], FLOAT, give(product))
    steps = [
        when(
            op("gt", call(speed, start), 0.1), [BREAK], [when(op("eq", i, swizzle(id, "x")), [], [CONTINUE])]
        ),
        ir.Atomic("add", index(counts, i), each([1]), local("i", INT)),
    ]
    texel = ir.TextureRead(VEC4, "load", picture, (ir.TextureRead(IVEC2, "size", picture, ()),))
    shader = module(
        "compute",
        *count(i, ir.Length(INT, counts), steps),
        ir.Invoke(function("wait", [], None, ir.Barrier(), give()), ()),
        ir.ImageStore(picture, swizzle(id, "xy"), make(VEC4, swizzle(texel, "x"))),
        variables=[id, start, counts, picture],
    )
    text = print_module(replace(shader, workgroup=(8, 8, 1)))
    assert text == EXPECTED
    ast.parse(text)


a, b, c = local("a", FLOAT), local("b", FLOAT), local("c", BOOL)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (op("sub", op("sub", a, b), op("sub", a, b)), "a - b - (a - b)"),
        (op("mul", op("neg", op("add", a, b)), b), "-(a + b) * b"),
        (op("eq", op("lt", a, b), op("not", c)), "(a < b) == (not c)"),
        (op("and", op("or", c, c), op("not", c)), "(c or c) and not c"),
        (op("shl", uint(2**32 - 1), op("bitcast", a, type=ir.UINT)), "uint(4294967295) << bitcast[uint](a)"),
        (op("convert", op("max", 1e-40, float("-inf")), type=INT), "int(max(1e-40, -inf))"),
        (op("min", 3.4028235e38, -0.0), "min(3.4028235e+38, -0.0)"),
    ],
)
def test_expressions(value, text):
    assert print_module(module("vertex", assign(local("x", value.type), value))).endswith(f"x = {text}\n")
