"""Ints that pass 32 bits on the way to a result that fits."""

from random import Random

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir, ivec2, uint, vec2
from isoshade.testing import evaluate_many
from support.python_judge import Programs, define, difference, grid

EDGES = (0, 1, -1, 7, -12345, 65536, 46341, 2**31 - 1, -(2**31), 1103515245)
_random = Random(13)
PAIRS = grid(EDGES, EDGES) + [
    tuple(_random.randrange(-(2**31), 2**31) >> _random.choice((0, 0, 9, 20)) for _ in "ab")
    for _ in range(150)
]
TRIPLES = [(a, b, c or 3) for (a, b), (c, _) in zip(PAIRS, PAIRS[::-1], strict=True)]


def fits(result):
    if isinstance(result, tuple):
        return all(map(fits, result))
    return -(2**31) <= result < 2**31 if type(result) is int else abs(result) < 1e38


def agree(function, rows, device):
    """On each row for which CPython has an answer that fits."""
    expected = {}
    for row in rows:
        try:
            expected[row] = function(*row)
        except (ArithmeticError, ValueError):
            continue
    expected = {row: result for row, result in expected.items() if fits(result)}
    assert len(expected) >= len(rows) / 8
    found = evaluate_many(function, list(expected), backend=device)
    assert [
        (row, why) for row, x in zip(expected, found, strict=True) if (why := difference(x, expected[row]))
    ] == []


@pytest.mark.parametrize(
    "expression",
    [
        "a * b % c, (a * 1103515245 + 12345) % 2147483647, a * b % -7, a * b * c % 1024",
        "a * b // c",
        "a * b // 2**30 // 4, a * b >> 32, a * b >> (c & 63) & 255, (a * b * c >> 61) % 5",
        "a * b / c, float(a * b * c), a * b * 0.5, (vec2(1) * (a * b)).x, math.sqrt(a * a + b * b)",
        "a * b < c, a * b >= b * c, a * a == b * b, a * 65536 != 0, bool(a * 65536), a * b > 0.5",
        "(a + b) // 2, (a - b) % c, a + b < c, a + 1 > a, (a + b + c) / 3",
        "-a > 0, abs(a) % 10, a // -1 > 0",
        "min(a * b, c) % 9, max(a * b, a * c, 0) % 11, abs(a * b) % c, min(abs(a * b), 255)",
        "(a << 20) % c, (a << (b & 63)) >> (b & 63), (1 << (a & 127) >> 1) > b, a & 1 << (b & 63) != 0",
        "a**2 % c, a**3 // 7 % 1000, a**7 % 11, a ** (b & 3) > c, 3 ** (a & 63) // 5 % 7, a**12 % c",
        "a ** (b & 1023) % c, 2 ** (a & 255) % (b * c) % 13",
        "(a * b ^ c) % 10, (a * b | c) % 10, (a * b & a * c) % 10, ~(a * b) % 10",
        "a * b * c // (b * c + 1) % 99, a % (b * c) % 99, a * b % (b * c) % 99, a // (b * c)",
        "a * b * c * a * b * c * a * b % 1000003, a * b * c * a * b * c * a // (a * b * c * c + 1) % 5",
        "math.isqrt(a * a + b * b) // 2, math.gcd(a * b, c) // 2, math.lcm(a, b) % 1001",
        "(a * b if c > 0 else a * c) % 7, (a * b, 1)[c & 1] % 7, (a * 65536, 1.0) == (b * 65536, 1.0)",
        "divmod(a * b, c)[1], sum([a, b, c]) // 3, math.prod((a, b, c)) % 17",
        "(a * 2654435761 & 0xFFFFFFFF) >> 16, a * b % 2**32 / 2**32, a * b // 2**40, a * b % (2**61 - 1) % 9",
        "a * b < 2**40, a != 2**31, min(a * b, -(2**33)) % 7, a * 0x9E3779B9 & 255, uint(a & 0xFFFFFFFF)",
        "round(a * b) % 3, int(a * b) % 3",
        "int(uint(a)) % 10, int(uint(a)) > b, int(uint(a) >> 1) * 2 // 3, uint(a * b >> 20)",
        "c >> a * a, 0.5 ** (a * a), (-1) ** (a * a + 1), math.ldexp(1.0, -a * a)",
        "iso.min(a * b, c), iso.abs(a * b) % 7, iso.clamp(a * b, -5, 5), iso.select(c > 0, a * b, 0) % 7",
        "(ivec2(a, b) * c % 7).x, ivec2(a * b >> 8).x % 7, len(range(a, b, 5))",
    ],
)
def test_an_expression(device, expression):
    agree(define(f"def f(a, b, c):\n    return {expression}")["f"], TRIPLES, device)


programs = Programs()


@programs.on(*PAIRS)
def a_hash_that_is_masked_at_the_end(x, y):
    n = x * 374761393 + y * 668265263
    n = (n ^ (n >> 13)) * 1274126177
    return (n ^ (n >> 16)) & 0xFFFF


@programs.on(*PAIRS)
def generators_in_loops(seed, other):
    state = seed
    for _ in range(other & 15):
        seed = seed * 48271 % 2147483647
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
    return seed, state >> 16


@programs.on(*PAIRS)
def a_hash_that_is_masked_at_each_step(h, count):
    for i in range(count & 7):
        h = (h ^ i) * 0x85EBCA6B & 0xFFFFFFFF
        h ^= h >> 13
    return h / 2**32, h % 1000


@programs.on(*PAIRS)
def hashes_in_loops(a, b):
    short = masked = 5381
    for item in (a, b, a):
        short = short * 33 + item
    for _ in range(b & 63):
        masked = masked * 33 ^ a
    return short % 1009, masked >> 8 & 255


@programs.on(*PAIRS)
def totals(a, b):
    total = squares = run = 0
    for i in range(b & 7):
        for _ in range(3):
            total += a
            run = run + b if i != 2 else 0
        squares = a * a + squares
    return total // 32, squares / 3, run > 2**31 - 1


@programs.on(1, 27, 113383, 159487, 2**31 - 1)
def collatz(n):
    steps = 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


@programs.on(0, 5, 13, 20, 30)
def factorial_and_fibonacci(n):
    product, a, b = 1, 0, 1
    for i in range(1, n + 1):
        product *= i
        a, b = b, a + b
        a, b = b, a + b
    return 1 / product, product % 1009, a % 1000


@programs.on(*grid((0, 7, 150), (1000003, -97, 8)))
def remainders_of_products_with_no_bound(n, m):
    factorial, text, a, b = 1, 5381, 0, 1
    for i in range(1, n + 1):
        factorial *= i
        text = text * 33 - i if i % 3 else -text
        a, b = b, a * 3 + b
    return factorial % m, (text + 1) % 1009, a % 2147483647, b % 2147483647


@programs.on(*grid((0, 3, 2**31 - 1, -(2**31)), (2**30, 2**31 - 1)))
def ranges_past_32_bits(a, step):
    count = last = 0
    for i in range(a * 3, a * 3 + step * 3, step):
        count, last = count + 1, i % 1000
    for i in range(a, step * 5, 2**30):
        count, last = count + 1, last + i % 7
    for i in range(a * a, a * a + 2):
        last += i % 3
    return count, last


@iso.struct
class Moment:
    weight: float
    total: int

    def plus(self, n):
        return Moment(self.weight + 1, self.total + n * n)


def square(n):
    return n * n


@programs.on(*PAIRS)
def structs_lists_and_helpers(a, b):
    moments = [Moment(0, 0), Moment(0, 1).plus(a)]
    moments[b & 1].total += b * b
    pair = square(square(a)), moments[1].plus(b)
    return pair[0] % 1001, pair[1].total % 1001, moments[0] == Moment(0, 0), square(b) & 7


@programs.on(*PAIRS)
def a_list_that_becomes_wide(a, b):
    narrow = [Moment(1, a) for _ in range(5)]
    wide = iso.copy(narrow)
    wide[b % 5].total *= b
    return wide[a % 5].total % 1001, wide[4].weight, narrow[1].total


@programs.each()
def test_a_program(device, function, rows):
    agree(function, rows, device)


def powers(base, k):
    p = base**k
    scaled = p * 4 + 1
    return (
        p,
        scaled,
        p * 0.5,
        p < 1,
        8 // p,
        int(scaled),
        min(p, 1),
        ivec2(scaled).x,
        vec2(p).x,
        uint(abs(scaled)),
    )


def test_a_power_that_turns_out_negative_is_a_float(device):
    rows = grid((2, -2, 1, 4), range(-3, 6))
    assert evaluate_many(powers, rows, backend=device) == [powers(*row) for row in rows]


@pytest.mark.parametrize("result", ["n & 0xFFFFFFFF", "iso.ivec2(square(n * 2654435761))", "(1, n % 2**32)"])
def test_a_large_literal_is_refused_where_its_result_may_not_fit(result):
    with pytest.raises(iso.ShaderError, match="does not fit in a 32-bit int"):
        evaluate_many(define(f"def f(n):\n    return {result}", square=square)["f"], [[1]], backend="numpy")


def ticket(counter, n):
    return iso.atomic_add(counter, 0, 1) * n * n


@iso.compute
def with_effects(n: iso.Uniform[int], counter: iso.Storage[int]) -> None:
    counter[1] = ticket(counter, n) % 1000
    counter[ticket(counter, n) % 2 + 2] = 2 ** counter[2]


def test_a_wide_result_of_a_helper_with_effects(device):
    counter = device.buffer(np.array([5, 0, 3, 0], np.int32))
    device.kernel(with_effects).run(1, n=123456789, counter=counter)
    assert counter.read().tolist() == [7, 5 * 123456789**2 % 1000, 8, 0]


@pytest.mark.parametrize(
    "step", ["h * 31 + i", "(h ^ i) * 16777619", "(h << 5) + h + i", "mixed(h)", "(h ^ i) * i"]
)
def test_a_hash_that_grows_without_end_is_refused(step):
    names = define(f"""
        def mixed(h):
            return (h ^ h >> 15) * 739982445
        def f(h):
            for i in range(h):
                h = {step}
            return h // 7 % 1000
    """)
    with pytest.raises(iso.ShaderError, match=r"(?s)high bits reach the result.*iso\.uint"):
        evaluate_many(names["f"], [[1]], backend="numpy")


@pytest.mark.parametrize(
    "body",
    [
        "out[id.y * w + id.x] = cells[(id.z * h + id.y) * w + id.x - 1]",
        "out[id.x // w * h + id.x % w] = cells[(id.x + 1) % len(cells)] + cells[id.x * w & 255]",
        "out[0] = cells[iso.clamp(id.x + h, 0, w - 1)] + cells[max(id.x - 1, 0)] * w",
        "for i in range(id.x, len(cells), w):\n    out[i * 2] += cells[i] * h",
        "for i in range(0, w, 2):\n    if i + 1 < h:\n        out[i] = i * h",
        "n = 0\nwhile cells[n] > 0:\n    n += 1\nout[0] = int(n / 2)",
        "n = 0\nfor i in range(9):\n    for j in range(900):\n        n += i * j % 7\nout[0] = n // 3",
        "size = 1\nfor i in range(8):\n    size *= 2\n    out[i] = w // size + 2**i % 3 * (h < 1 << i)",
        "x, y = w & 1023, h\nif 0 <= y < 1000:\n    out[0] = x * x + y * y < w",
    ],
)
def test_index_arithmetic_stays_in_32_bits(body):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    head = (
        "id: iso.GlobalId, w: iso.Uniform[int], h: iso.Uniform[int], cells: Storage[int], out: Storage[int]"
    )
    module = define(f"@iso.compute\ndef f({head}):\n{lines}", Storage=iso.Storage)["f"].to_ir()
    called = {function.name for function in ir.functions_of(module.entry)}
    assert called <= {"f", "wrap_index"}
