"""Operands for the rows of the table, and the comparison of a result with its judge's."""

import math
import random
from functools import cache
from itertools import islice, product

import numpy as np

from isoshade import ir
from isoshade.operations import OPERATIONS
from isoshade.operations.signatures import instances, overloads
from support.row_judges import JUDGES, LARGEST, ULP, signed

SMALLEST = 2.0**-126  # a device may flush anything less to zero

_SIZES = [
    0.0,
    1e-30,
    1e-8,
    6e-8,
    6.1e-5,
    1e-3,
    0.1,
    0.49999997,
    0.5,
    0.99999994,
    1.0,
    1.0000001,
    1.5,
    math.pi / 2,
]
_SIZES += [2.0, 2.5, 3.0, math.pi, 6.0, 7.5, 27.0, 89.0, 1000.0, 65504.0, 65520.0, 8388607.5, 2147483520.0]
_SIZES += [2.0**31, 3e9, 2.0**32, 1e20, LARGEST, math.inf]
_COUNTS = [0, 1, 2, 3, 7, 16, 31, 32, 33, 150, 0xFFFF, 0x10000, 2**24 + 1, 2**31 - 1]
EDGES = {
    ir.FLOAT: [float(np.float32(sign * size)) for size in _SIZES for sign in (1, -1)],
    ir.INT: [*_COUNTS, *(-count for count in _COUNTS[1:]), -(2**31)],
    ir.UINT: [*_COUNTS, 2**31, 2**31 + 1, 0x7C00FC01, 0x03FF8400, 2**32 - 1],
    ir.BOOL: [False, True],
}


def all_instances(name):
    anything = (ir.FLOAT, ir.Vector(ir.INT, 3), ir.Matrix(2, 3))
    return [list(instances(overload, anything)) for overload in overloads(OPERATIONS[name].signature)]


def some_instances(name):
    """Of each overload the smallest, and one other that varies from row to row."""
    return [x for each in all_instances(name) for x in (each[0], *each[1:][-1 - len(name) % 3 :][:1])]


def scalars_in(type):
    return [x for part in ir.parts_of(type) for x in scalars_in(part)] or [type]


def flattened(value):
    return [x for part in value for x in flattened(part)] if isinstance(value, tuple) else [value]


def nested(type, numbers):
    """A value of `type` from an iterator of numbers."""
    return tuple(nested(part, numbers) for part in ir.parts_of(type)) or next(numbers)


def _any_number(scalar, rng, moderate):
    if scalar is ir.FLOAT:
        if moderate:
            return float(np.float32(rng.choice([rng.uniform(-2, 2)] * 7 + [rng.choice([0, 1, -1])])))
        return float(np.float32(rng.uniform(-1, 1) * rng.choice([1, 2, 10, 100, 10 ** rng.uniform(-12, 12)])))
    if scalar is ir.BOOL:
        return rng.random() < 0.5
    number = rng.choice([rng.getrandbits(32), rng.randrange(17), rng.randrange(-40, 40)])
    return signed(number) if scalar is ir.INT else number % 2**32


@cache
def operands(name, types, count):
    """`count` random sets of operands, shuffled in with pairs of edge values."""
    rng = random.Random(f"{name}{types}")
    moderate = JUDGES[name].whole and name != "pack_half2x16"
    scalars = [scalars_in(type) for type in types]
    cases = [[[_any_number(x, rng, moderate) for x in each] for each in scalars] for _ in range(count)]
    if not moderate:
        # Every pair for scalars. A vector holds several at once, and runs the same formula.
        share = max(map(len, scalars)) ** -2.5 if scalars[1:] else 1
        for edges in product(*(EDGES[each[0]] for each in scalars[:2])):
            if rng.random() < share:
                case = [[rng.choice(EDGES[x]) for x in each] for each in scalars]
                for numbers, edge in zip(case, edges, strict=False):
                    numbers[0] = edge
                cases.append(case)
    if name == "equals":
        cases += [[first, [*first[:-1], second[-1]]] for first, second in cases] + [[x, x] for x, _ in cases]
    rng.shuffle(cases)
    return [[nested(*pair) for pair in zip(types, map(iter, case), strict=True)] for case in cases]


def _agrees(scalar, actual, expected, allowed):
    if scalar is not ir.FLOAT:
        return actual == {ir.INT: signed, ir.UINT: lambda x: x % 2**32, ir.BOOL: bool}[scalar](int(expected))
    if math.isnan(expected):
        return True
    if math.isinf(actual) or math.isinf(expected):
        actual, expected = (min(max(x, -LARGEST), LARGEST) for x in (actual, expected))
    relative, absolute = allowed
    return abs(actual - expected) <= abs(expected) * (relative + 0.5) * ULP + absolute + SMALLEST


def _verdicts(judge, scalar, arguments, scalars, actual):
    """Whether each number is right; none, if nothing is promised."""
    try:
        expected = judge.answer(str(scalar), *arguments) if judge.typed else judge.answer(*arguments)
        allowed = [x(*arguments) if callable(x) else x for x in (judge.ulps, judge.slack)]
    except (ArithmeticError, ValueError):
        return []
    expected = np.transpose(expected).ravel().tolist() if judge.whole else flattened(expected)
    triples = zip(scalars, actual, expected, strict=True)
    return [(_agrees(*triple, allowed), arguments, triple[1], triple[2]) for triple in triples]


def check(name, instance, cases, results):
    """Asserts that the flattened `results` are the judge's, and that it judged some."""
    judge, (types, result) = JUDGES[name], instance
    scalars, scalar = scalars_in(result), ir.scalar_of(types[0])
    verdicts = []
    for case, actual in zip(cases, results, strict=True):
        if judge.whole:
            arguments = [np.transpose(x) if isinstance(x, tuple) else x for x in case]
            verdicts += _verdicts(judge, scalar, arguments, scalars, actual)
            continue
        columns = list(map(flattened, case))
        width = max(map(len, columns))
        for lane in range(width):
            arguments = [column[lane % len(column)] for column in columns]
            verdicts += _verdicts(judge, scalar, arguments, scalars[lane::width], actual[lane::width])
    assert verdicts, f"nothing was judged for {name}{tuple(map(str, types))}"
    wrong = (f"{name}{tuple(x)} gave {got}, not {right}" for agrees, x, got, right in verdicts if not agrees)
    report = list(islice(wrong, 6))
    assert not report, "\n".join([", ".join(map(str, types)), *report])
