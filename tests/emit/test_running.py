"""Emitted code computes what its IR says, on real drivers. Operands come through buffers."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir
from isoshade.ir import BOOL, FLOAT, INT, UINT, Space
from support.build_ir import (
    BREAK,
    CONTINUE,
    VEC2,
    assign,
    call,
    count,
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
    when,
)

DTYPES = {FLOAT: np.float32, INT: np.int32, UINT: np.uint32, BOOL: np.bool_}
GIVEN, RESULTS = (ir.Variable(name, ir.Array(UINT, None), Space.STORAGE) for name in ("given", "results"))


@pytest.fixture(scope="module")
def device(backend):
    with iso.open(backend) as opened:
        yield opened


class Kernel:
    """One invocation that reads its operands' bits from one buffer, and writes its results' to another."""

    def __init__(self):
        self.body, self._given, self._results = [], [0], []

    def operand(self, scalar, *values):
        parts = []
        for bits in np.array(values, np.uint32 if scalar is BOOL else DTYPES[scalar]).view(np.uint32):
            word = index(GIVEN, len(self._given))
            self._given.append(bits)
            parts.append(
                op("ne", word, index(GIVEN, 0)) if scalar is BOOL else op("bitcast", word, type=scalar)
            )
        variable = local("operand", ir.shaped(scalar, len(values)))
        self.body.append(assign(variable, make(variable.type, *parts) if len(parts) > 1 else parts[0]))
        return variable

    def result(self, value):
        value = expression(value)
        size, scalar = ir.size_of(value.type), ir.scalar_of(value.type)
        start = sum(size for size, _ in self._results)
        self._results.append((size, scalar))
        for number in range(size):
            part = swizzle(value, "xyzw"[number]) if size > 1 else value
            word = op("bitcast", op("choose", part, 1, 0) if scalar is BOOL else part, type=UINT)
            self.body.append(assign(index(RESULTS, start + number), word))

    def run(self, device):
        shader = replace(module("compute", *self.body), workgroup=None)
        ends = np.cumsum([size for size, _ in self._results])
        results = device.buffer(np.full(ends[-1], 0xDEADBEEF, np.uint32))
        inputs = {"given": np.array(self._given, np.uint32)} if GIVEN in shader.variables else {}
        device.kernel(SimpleNamespace(to_ir=lambda: shader)).run(1, results=results, **inputs)
        return [
            words != 0 if scalar is BOOL else words.view(DTYPES[scalar])
            for words, (_, scalar) in zip(np.split(results.read(), ends[:-1]), self._results, strict=True)
        ]


def per_word(function):
    return lambda words: np.array([function(int(word)) for word in words])


MEANINGS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "quotient": lambda a, b: np.trunc(a / b),
    "min": np.minimum,
    "max": np.maximum,
    "neg": np.negative,
    "abs": np.abs,
    "bit_and": np.bitwise_and,
    "bit_or": np.bitwise_or,
    "bit_xor": np.bitwise_xor,
    "bit_not": np.invert,
    "shl": np.left_shift,
    "shr": np.right_shift,
    "popcount": np.bitwise_count,
    "reverse_bits": per_word(lambda word: int(f"{word:032b}"[::-1], 2)),
    "highest_bit": per_word(lambda word: word.bit_length() - 1),
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "any": np.any,
    "all": np.all,
    "choose": np.where,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round_even": np.rint,
}
# Drivers approximate these. The tolerance only has to tell one from another.
APPROXIMATE = {
    "sqrt": np.sqrt,
    "inversesqrt": lambda a: a**-0.5,
    "exp": np.exp,
    "exp2": np.exp2,
    "rough_log2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "positive_pow": np.power,
}
OPERANDS = {
    FLOAT: [(-2.5, 3.5, 0.25, 2.0), (4.0, -0.5, 0.25, 8.0)],
    INT: [(-7, 2**31 - 1, 3, 0), (2, 31, 3, 5)],
    UINT: [(2**32 - 7, 12, 3, 0), (2, 31, 3, 5)],
    BOOL: [(True, False, True, False), (False, False, True, True)],
}


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("scalar", OPERANDS, ids=str)
def test_primitives(device, scalar, size):
    kernel, expected = Kernel(), {}
    for name in sorted(ir.PRIMITIVES.keys() - {"convert", "bitcast", "dfdx", "dfdy"}):
        arity, scalars = ir.PRIMITIVES[name]
        if scalar not in scalars or (name in ("any", "all") and size == 1):
            continue
        columns = [(BOOL, OPERANDS[BOOL][1])] * (name == "choose") + [(scalar, v) for v in OPERANDS[scalar]]
        arrays = [(kind, np.array(values[:size], DTYPES[kind])) for kind, values in columns[:arity]]
        if name in APPROXIMATE:
            arrays[0] = FLOAT, np.abs(arrays[0][1])
        kernel.result(op(name, *(kernel.operand(kind, *values) for kind, values in arrays)))
        expected[name] = (MEANINGS | APPROXIMATE)[name](*(values for _, values in arrays))
    for (name, values), found in zip(expected.items(), kernel.run(device), strict=True):
        np.testing.assert_allclose(found, values, rtol=1e-3 * (name in APPROXIMATE), err_msg=name)


def test_conversions(device):
    cases = [
        (FLOAT, -2.75, INT, -2),
        (FLOAT, 3e9, UINT, 3 * 10**9),
        (INT, -7, FLOAT, -7.0),
        (UINT, 2**31, FLOAT, 2.0**31),
        (INT, -1, UINT, 2**32 - 1),
        (UINT, 2**32 - 1, INT, -1),
    ]
    kernel = Kernel()
    for source, value, target, _ in cases:
        kernel.result(op("convert", kernel.operand(source, value), type=target))
    assert np.concatenate(kernel.run(device)).tolist() == [case[-1] for case in cases]


def test_literals_keep_every_bit(device):
    floats = np.array(
        [0.1, 1e20, 1e-40, -0.0, np.inf, -np.inf, 3.4028235e38, 2.0**-126, 16777215], np.float32
    )
    kernel = Kernel()
    table = ir.Constant(ir.Array(FLOAT, len(floats)), tuple(floats.tolist()))
    for number, value in enumerate(table.value):
        kernel.result(value)
        kernel.result(index(table, kernel.operand(INT, number)))
    kernel.result(-(2**31))
    *found, least = kernel.run(device)
    assert np.concatenate(found).view(np.uint32).tolist() == floats.repeat(2).view(np.uint32).tolist()
    assert least == -(2**31)


def test_choose_never_blends(device):
    kernel = Kernel()
    condition = kernel.operand(BOOL, True, False)
    kernel.result(op("choose", condition, kernel.operand(FLOAT, 1, np.nan), kernel.operand(FLOAT, np.inf, 2)))
    assert kernel.run(device)[0].tolist() == [1, 2]


def lost(one, huge):
    """Zero when each step is rounded, and one when a compiler simplifies it."""
    return op("sub", op("add", one, huge), huge)


def as_an_argument(kernel, one, huge):
    given = local("given", FLOAT)
    return call(function("same", [given], FLOAT, give(given)), lost(one, huge))


def as_a_result(kernel, one, huge):
    parameters = local("one", FLOAT), local("huge", FLOAT)
    return call(function("lose", parameters, FLOAT, give(lost(*parameters))), one, huge)


def in_a_loop_header(kernel, one, huge):
    rounds = local("rounds", INT)
    step = assign(rounds, op("add", rounds, op("convert", op("add", lost(one, huge), 1.0), type=INT)))
    more = op("lt", op("add", op("convert", rounds, type=FLOAT), lost(one, huge)), 3.0)
    kernel.body.append(loop(more, [], [step]))
    return op("sub", rounds, 3)


CONTEXTS = {
    "store": lambda kernel, *operands: lost(*operands),
    "built-in": lambda kernel, *operands: op("floor", lost(*operands)),
    "condition": lambda kernel, *operands: op("gt", lost(*operands), 0.5),
    "choice": lambda kernel, one, huge: op(
        "mul", op("choose", op("gt", one, 0.5), lost(one, huge), 2.0), one
    ),
    "index": lambda kernel, *operands: index(make(VEC2, 0.0, 1.0), op("convert", lost(*operands), type=INT)),
    "argument": as_an_argument,
    "result": as_a_result,
    "loop": in_a_loop_header,
}


@pytest.mark.parametrize("context", CONTEXTS)
def test_float_operations_are_never_simplified(device, context):
    kernel = Kernel()
    kernel.result(CONTEXTS[context](kernel, kernel.operand(FLOAT, 1), kernel.operand(FLOAT, 1e10)))
    assert kernel.run(device) == [0]


def test_locals_are_zero_at_each_call_and_kept_between_rounds(device):
    kernel = Kernel()
    cells, at, i, total = local("cells", ir.Array(INT, 3)), *(local(name, INT) for name in "ait")
    raise_one = assign(index(cells, at), op("add", index(cells, at), 1))
    helper = function("helper", [at], INT, raise_one, give(index(cells, at)))
    body = [
        when(op("eq", i, 1), [CONTINUE], [when(op("eq", i, 4), [BREAK])]),
        assign(total, op("add", total, call(helper, kernel.operand(INT, 2)))),
    ]
    kernel.body += count(i, kernel.operand(INT, 10), body)
    kernel.result(total)
    kernel.result(i)
    kernel.result(ir.Variable("private", INT, Space.PRIVATE))
    assert kernel.run(device) == [3, 4, 0]


@pytest.mark.parametrize("scalar", [INT, UINT], ids=str)
def test_atomics(device, scalar):
    start = -6 if scalar is INT else 2**32 - 6
    cases = [
        ("add", [3], start + 3),
        ("min", [3], min(start, 3)),
        ("max", [3], max(start, 3)),
        ("and", [3], start & 3),
        ("or", [3], start | 3),
        ("xor", [3], start ^ 3),
        ("exchange", [3], 3),
        ("compare_exchange", [start, 3], 3),
        ("compare_exchange", [3, start], start),
    ]
    kernel, cell, old = Kernel(), ir.Variable("cell", scalar, Space.SHARED), local("old", scalar)
    for kind, values, _ in cases:
        first, *arguments = each([kernel.operand(scalar, value) for value in (start, *values)])
        kernel.body += [assign(cell, first), ir.Atomic(kind, expression(cell), tuple(arguments), old)]
        kernel.result(make(ir.Vector(scalar, 2), old, cell))
    assert [pair.tolist() for pair in kernel.run(device)] == [[start, new] for *_, new in cases]
