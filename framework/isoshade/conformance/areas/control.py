"""The IR's statements and composite values, on run-time operands. CPython says what is right."""

from collections.abc import Callable
from itertools import product
from typing import TypeAlias

import numpy as np

import isoshade as iso
from isoshade import ir, ivec2, ivec4, mat2, vec2, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect
from isoshade.conformance.rig import Probed, X, Y, canvas, column, probe, red, show
from isoshade.ir import BOOL, FLOAT, INT

_Function: TypeAlias = Callable[[int, int], ivec4]

# Neighbouring invocations take different paths.
_ROWS = list(product((-3, 0, 1, 2, 5, 9), (-2, 0, 1, 3, 4, 7)))


@iso.struct
class _Cell:
    weight: int
    corner: ivec2
    lit: bool


_CELLS = (_Cell(3, ivec2(1, 2), True), _Cell(-4, ivec2(5, 6), False), _Cell(9, ivec2(-7, 8), True))


def branches(a: int, b: int) -> ivec4:
    if a < 0:
        kind = 1
    elif a == b:
        kind = 2
    elif b > 2 and a % 2 == 1:
        kind = 3 if a > b else 4
    else:
        kind = 5
    return ivec4(kind, int(a > 0 or b > 0), int(not a < b < 5), max(a, b))


def loops(a: int, b: int) -> ivec4:
    total = 0
    for i in range(a):
        if i == b:
            continue
        for j in range(i, 0, -1):
            if j < b:
                break
            total += i * j
    steps, n = 0, abs(a * b) + 1
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    for k in range(b, a, 2):
        if k == 3:
            break
    else:
        steps += 1000
    return ivec4(total, steps, n, 0)


def _first_factor(n: int) -> int:
    for factor in range(2, n):
        if n % factor == 0:
            return factor
    n += 100
    return n


def calls(a: int, b: int) -> ivec4:
    if b < 0:
        return ivec4(-1)
    return ivec4(_first_factor(a + b), _first_factor(_first_factor(a) + 2), a, b)


def composites(a: int, b: int) -> ivec4:
    counts = [0, 0, 0, 0, 0]
    for i in range(b):
        counts[(a + i * i) % 5] += i + 1
    cell = iso.copy(_CELLS[a % 3])
    cell.corner.yx = ivec2(cell.corner.x + b, cell.weight)
    vector = ivec4(1, 2, 3, 4)
    vector[b % 4] = a
    matrix = mat2(1, 2, 3, 4)
    matrix[a % 2] = vec2(b, a)
    turned = matrix @ vec2(10, 1)
    return ivec4(
        counts[b % 5], cell.corner[a % 2] * int(cell.lit), vector[a % 4], int(turned.x * 100 + turned.y)
    )


_FUNCTIONS = (branches, loops, calls, composites)


def _judge(stage: str, got: Array, function: _Function) -> None:
    for (a, b), result in zip(_ROWS, got, strict=True):
        expect(f"{function.__name__}({a}, {b}) in a {stage} shader", result, list(function(a, b)))


@case(each=_FUNCTIONS)
def fragment_stage(device: iso.Device, function: _Function) -> None:
    @iso.fragment
    def shader(v: Probed) -> ivec4:
        return function(int(v.at.x), int(v.at.y))

    _judge("fragment", probe(device, shader, _ROWS, "rgba32i"), function)


@case(each=_FUNCTIONS)
def vertex_stage(device: iso.Device, function: _Function) -> None:
    @iso.vertex
    def shader(index: iso.VertexIndex, number: iso.InstanceIndex, row: iso.PerInstance[ivec2]) -> Probed:
        return Probed(column(index, number, len(_ROWS)), vec4(function(row.x, row.y)))

    target = device.target(len(_ROWS), 1, format="rgba32f")
    target.draw(device.pipeline(shader, show, topology="triangle_strip"), 4, row=_ROWS)
    _judge("vertex", target.read()[0], function)


@case("compute", each=_FUNCTIONS)
def compute_stage(device: iso.Device, function: _Function) -> None:
    @iso.compute
    def shader(id: iso.GlobalId, rows: iso.Storage[ivec2], results: iso.Storage[ivec4]) -> None:
        results[id.x] = function(rows[id.x].x, rows[id.x].y)

    results = device.buffer(np.zeros((len(_ROWS), 4), np.int32))
    device.kernel(shader).run(len(_ROWS), rows=_ROWS, results=results)
    _judge("compute", results.read(), function)


def _drop_multiples(number: int) -> None:
    for factor in range(3, 5):
        if number % factor == 0:
            iso.discard()


@iso.fragment
def _holey(pixel: iso.FragCoord) -> vec4:
    _drop_multiples(int(pixel.x + pixel.y))
    return vec4(1)


@case()
def discard_drops_color_and_depth(device: iso.Device) -> None:
    target = canvas(device, depth=True)
    target.draw(device.pipeline(iso.fullscreen, _holey, depth_test="less"), 3)
    kept = ((X + Y) % 3 != 0) & ((X + Y) % 4 != 0)
    expect("the colour", red(target), kept)
    expect("the depth", target.depth.read(), ~kept)


_OUTPUT = ir.Variable("", INT, ir.Space.OUTPUT)
_PIXEL = ir.Variable("pixel", ir.Vector(FLOAT, 4), ir.Space.INPUT, builtin=ir.Builtin.FRAG_COORD)
_COLUMN = ir.Operation(INT, "convert", (ir.Swizzle(FLOAT, ir.Load(_PIXEL.type, _PIXEL), (0,)),))


def _columns(device: iso.Device, count: int, body: ir.Block, *variables: ir.Variable) -> Array:
    module = ir.Module(
        "built", "fragment", (_OUTPUT, _PIXEL, *variables), ir.Function("main", (), None, body)
    )
    target = device.target(count, 1, format="rgba32i")
    target.draw(device.pipeline(iso.fullscreen, ir.Prebuilt(module)), 3)
    return target.read()[0, :, 0]


def _increase(variable: ir.Variable, by: ir.Expression) -> ir.Assign:
    return ir.Assign(ir.Load(INT, variable), ir.Operation(INT, "add", (ir.Load(INT, variable), by)))


@case()
def variables_start_as_zero(device: iso.Device) -> None:
    local, counter = ir.Variable("local", INT), ir.Variable("counter", INT)
    private, one = ir.Variable("private", INT, ir.Space.PRIVATE), ir.Constant(INT, 1)
    count = ir.Function("count", (), None, (_increase(local, one), _increase(private, ir.Load(INT, local))))
    more = ir.Operation(BOOL, "lt", (ir.Load(INT, counter), _COLUMN))
    loop = ir.Loop(more, (ir.Invoke(count, ()),), (_increase(counter, one),))
    got = _columns(device, 8, (loop, _increase(_OUTPUT, ir.Load(INT, private))), private)
    expect("a count made from a local, a private and an output that are never set", got, range(8))


@case()
def a_long_chain_of_branches(device: iso.Device) -> None:
    chain: ir.Block = ()
    for number in reversed(range(100)):
        reached = ir.Operation(BOOL, "le", (_COLUMN, ir.Constant(INT, number)))
        chain = (ir.If(reached, (_increase(_OUTPUT, ir.Constant(INT, number * number % 97)),), chain),)
    expect(
        "the branch taken, of 100",
        _columns(device, 100, chain),
        np.arange(100) ** 2 % 97,
    )
