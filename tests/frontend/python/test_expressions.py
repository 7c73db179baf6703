"""Expressions mean what CPython says."""

# ruff: noqa: B002, C410, C419, SIM208
import math
from enum import IntEnum

import numpy as np

import isoshade as iso
from isoshade import ivec2, mat2, mat3, uint, uvec2, vec2, vec3, vec4
from support.python_judge import Programs, check, grid

programs = Programs()
on = programs.on
SIGNED = grid((-7, 7, 0, 6, -2147483647), (3, -3, -2, 1))


@on(*SIGNED)
def sign_of_int_division(a, b):
    return a % b, a // b, divmod(a, b), a / b


@on(*grid((-7.5, 7.5, 0.0, 6.0), (2.0, -2.0, 0.25)))
def sign_of_float_division(a, b):
    return a % b, a // b, divmod(a, b)


@on(0)
def division_of_literals(zero):
    return -7 % 3, 7 // -2, -7.5 % 2.0, 7 / 2, (7 + zero) / 2, (zero - 7) % 3, 2**40 / 2**38


@on(*grid((-2.0, 1.5, 0.5), (0, 3, 10)))
def powers(x, n):
    return x**2, x**3, x**-1, (-2.0) ** 2, 2**n, n**2, x**n, (n + 1) ** -2, pow(n, 3), abs(x) ** 0.5


@on(2.5, 3.5, -1.5, -0.5, -2.5, 0.49)
def rounding(x):
    whole = round(x), int(x), math.floor(x), math.ceil(x), math.trunc(x)
    return whole, [number << 1 for number in whole]


@on(*grid((-9, 0, 5, 1 << 20), (0, 1, 7)))
def bits(a, n):
    return a << n, a >> n, a & n, a | n, a ^ n, ~a, +a, -a


@on(*grid((5, -5), (31, 32, 40)))
def long_shifts(a, n):
    return a >> n, 0 << n


@on(*grid((False, True), (False, True)))
def bools_in_arithmetic(p, q):
    logic = p & q, p | q, p ^ q, p == q, p != q, p < q, not p
    return logic, p + q, p - q, p * 2.5, -p, +p, p << 2, max(p, q), sum((p, q, True)), p == 1, (5, 6)[p]


@on(*grid((uint(0), uint(7), uint(0xFFFFFFF0)), (uint(3), uint(0x80000001))))
def uints_wrap(a, b):
    return a + b, a - b, a * b, a // b, a % b, -a, ~a, a >> 4, a << 4, a < b, a / b


@on(uint(0), uint(123456789), uint(0xFFFFFFFF))
def literals_adopt_uint(h):
    prime = 0x9E3779B9
    h = h * 747796405 + 2891336453
    h = ((h >> ((h >> 28) + 4)) ^ h) * prime
    return h, h & 0xFFFFFFFF, h == 0xFFFFFFFF, 1 - h, h / 2**32, uvec2(h, 0xFFFFFFFF) * prime


def less_ten(x: uint):
    return x - 10


@on(uint(5))
def a_literal_argument_stays_an_int(u):
    return less_ten(u), less_ten(5), less_ten(uint(5))


@on(*grid((1.5, -2.0), (3.0,), (0.25,)))
def printing_keeps_structure(a, b, c):
    return -(-a), a - (b - c), a / (b * c), a - -b, (a + b) * c, -(a**2), (-a) ** 2, not (not (a < b))


@on((1.0, 0))
def printing_keeps_values(one, zero):
    floats = one * 1e20, one * 1e-30 * 1e20, math.inf, -math.inf * one, one * 16777216.0
    return floats, zero + -2147483648, zero + 2147483647, uint(zero) + 0xFFFFFFFF


@on(*grid((1, 2, 3), (1, 2, 3), (2.0, 2.5)))
def chains(a, b, c):
    return a < b < c, a <= b <= c, a == b != c, 0 < a < b < 4, a > b >= c, 1 < 2 < a


@on(*grid((0, 2), (0.0, -0.5)))
def numbers_as_conditions(n, x):
    both = 1 if n and x else 0
    either = 1 if n or x else 0
    return both, either, not n, not x, bool(n), bool(x), 1.5 if not (n or x > 1) else 2


@on(-1, 0, 1)
def conditional_expressions(n):
    vector = vec2(1, 2) if n > 0 else vec2(3)
    pair = (n, 0.5) if n else (7, 1)
    items = [n, 1] if n < 0 else [2, 3]
    return 1 if n else 0.5, vector, pair, items, -1 if n < 0 else 1 if n > 0 else 0, 6 // n if n else 0


@on(0, 1, 4)
def membership(n):
    return n in (1, 2, 3), n not in [0, 4], n in range(2, 5), n is None, 2 in (n, 2), n == "one"


@on((vec3(1, 2, 3), vec3(1, 2, 3)), (vec3(1, 2, 3), vec3(3, 2, 1)))
def comparing_composites(a, b):
    pairs = (a.x, a.y) == (b.x, b.y), [a, b] == [b, a], (a.x,) == (a.x, a.y), (a.x, 2.0) != (1, 2)
    return a == b, a != b, a < b, +(a < b), any(a < b), all(a <= b), any(a - b), pairs


@on(vec4(1, 2, 3, 4))
def swizzles(v):
    c = iso.copy(v)
    c.zx = v.xy
    c.w += 5
    c.xy = c.yx
    c[1] *= 2
    return v.wzyx, v.rg, v.stp, v.xxx.yz, v[-1], c, vec4(v.xy, *v.zw), vec2(v), ivec2(v.zw), len(v)


@on(*range(-3, 3))
def run_time_indices(i):
    v, items, m = vec3(1, 2, 3), [10, 20, 30], mat3(1, 2, 3, 4, 5, 6, 7, 8, 9)
    v[i] = 7
    items[i] += 1
    m[i][i] = 0.5
    m[-1].x = 20
    return v, v[i], items, items[-1], items[i], m, m[i], (1, 2.5, 3)[i], range(5, 11, 2)[i]


@iso.struct
class Light:
    color: vec3
    power: float = 2.0


POINTS = (vec2(1, 2), vec2(3, 4), vec2(5, 6))
LIGHTS = [Light(vec3(1, 0, 0)), Light(vec3(0, 1, 0), 5), Light(vec3(0, 0, 1), 7)]
RECORDS = ((1, 0.5), (2, 1.5), (3, 2.5))
WEIGHTS = (1, 0.5, 0.25)
GRID = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]


@on(*range(-3, 3))
def constant_tables(i):
    return POINTS[i], POINTS[-1], LIGHTS[i], LIGHTS[i].color.y, RECORDS[i], WEIGHTS[i], GRID[i][-1 - i]


ROWS = np.array([[1.0, 2.0], [3.0, 4.0]])


@on(0, 1, -1)
def numpy_arrays_read_as_in_mathematics(i):
    v = vec2(i, 1)
    return (
        ROWS @ v,
        v @ ROWS,
        mat2(ROWS) @ v,
        ROWS[i][0],
        ROWS[i, 1],
        ROWS[0, 1],
        vec2(ROWS[i]),
        (ROWS @ ROWS) @ v,
    )


@on(1.5)
def sequences(x):
    items = [x, 2, 3] + [4.0] * 2
    first, *middle, last = items
    return items, first, middle, last, items[1:3], items[::-1], (x,) * 2 + (1,), tuple(items), list((x, x))


@on(1.5, -2.0)
def comprehensions(x):
    count = 3
    i = 100
    powers = [x**i for i in range(count)]
    products = [a * b for a in powers for b in (1, 2) if b > 1]
    table = [[x * i + j for j in range(i, i + 2)] for i in range(2)]
    return i, powers, products, table, [i * p for i, p in enumerate(reversed(powers), 1)]


@on(vec3(1, -2, 3))
def reductions(v):
    extremes = min(v), max(v), min(v.x, 0, v.z), max(c * c for c in v)
    sums = sum(v), sum(a * b for a, b in zip(v, v.zyx, strict=True)), sum([v, v]), sum((1, 2), 0.5)
    return extremes, sums, math.prod(v), any(c < 0 for c in v), all([c > 0 for c in v]), abs(v)


@on(0.5, 2.0)
def math_functions(x):
    return (
        math.sqrt(x),
        math.hypot(x, 2),
        math.pi * x,
        math.factorial(4) * x,
        iso.clamp(x, 0, 1),
        math.isnan(x),
    )


@on(3, -1)
def assignment_expressions(n):
    total = n + (n := n * 2) + n
    if (half := total // 2) > 0:
        return half, [(last := k * n) for k in range(3)], last
    return total, [0, 0, 0], n


class Mode(IntEnum):
    OFF = 0
    ADD = 1
    SCALE = 5


@on(0, 1, 5)
def int_enums(n):
    mode = Mode(n)
    return mode == Mode.ADD, mode + 1, mode.value, Mode.SCALE * 0.5, mode in (Mode.OFF, Mode.SCALE), len(Mode)


@on(0.5)
def a_very_long_sum(x):
    return sum(x * k for k in range(600)), all(x < k for k in range(1, 300))


@programs.each()
def test_agrees_with_cpython(function, rows, device):
    check(function, rows, device)
