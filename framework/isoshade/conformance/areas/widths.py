"""Integers of 8, 16 and 64 bits, against Python's own."""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import product

import numpy as np

import isoshade as iso
from isoshade import ir
from isoshade.backend import BufferRange, Capability
from isoshade.conformance.case import case
from isoshade.conformance.direct import INVOCATION, LANE, LANES, DirectDriver, at, dispatch, storage
from isoshade.conformance.judging import Array, expect
from isoshade.ir.build import cast, constant, load, part, primitive

_NUMBERS = [0, 1, -1, 2**31, 2**32 - 1, 2**63, 2**63 - 1, 0x9E3779B97F4A7C15]
_BINARY: dict[str, Callable[[int, int], int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "lt", "le", "gt", "ge", "eq", "ne")},
    "min": min,
    "max": max,
    "bit_and": operator.and_,
    "bit_or": operator.or_,
    "bit_xor": operator.xor,
    "shl": operator.lshift,
    "shr": operator.rshift,
}
_UNARY: dict[str, Callable[[int], int]] = {"bit_not": operator.invert, "neg": operator.neg, "abs": abs}


def _held(numbers: Iterable[int], scalar: ir.Scalar) -> Array:
    """The numbers, wrapped to fit."""
    unsigned = np.array([number % 2**scalar.bits for number in numbers], f"u{scalar.bits // 8}")
    return unsigned.view(f"i{unsigned.itemsize}") if scalar.is_signed else unsigned


def _expect_bytes(what: str, driver: DirectDriver, held: BufferRange, wanted: Array) -> None:
    """By element and byte, since `expect` would round 64-bit numbers."""
    expect(what, driver.read(held, np.uint8).reshape(len(wanted), -1), wanted[:, None].view(np.uint8))


@case("int64", each=[ir.INT64, ir.UINT64])
def each_primitive(device: iso.Device, scalar: ir.Scalar) -> None:
    left, right = (_held(column, scalar) for column in zip(*product(_NUMBERS, repeat=2), strict=True))
    a, b, results = at(storage(scalar, 1)), at(storage(scalar, 2)), storage(scalar, 3, written=True)
    rows: dict[str, tuple[ir.Expression, Iterable[int]]] = {}
    for name, binary in _BINARY.items():
        shifts = name in ("shl", "shr")
        value = primitive(name, a, primitive("bit_and", b, 63) if shifts else b)
        if value.type is ir.BOOL:
            value = primitive("choose", value, constant(scalar, 1), constant(scalar, 0))
        rows[name] = value, map(binary, left.tolist(), (right & 63 if shifts else right).tolist())
    for name in _UNARY if scalar.is_signed else ["bit_not"]:
        rows[name] = primitive(name, a), map(_UNARY[name], left.tolist())
    other = ir.UINT64 if scalar.is_signed else ir.INT64
    halved = primitive("shr", cast("bitcast", a, other), 1)
    rows["bitcast"] = cast("bitcast", halved, scalar), (n >> 1 for n in _held(left.tolist(), other).tolist())
    count = len(left)
    body = [
        ir.Assign(at(results, primitive("add", INVOCATION, row * count)), value)
        for row, (value, _) in enumerate(rows.values())
    ]
    with DirectDriver(device, "int64", "compute") as driver:
        made = driver.buffer(np.zeros(len(rows) * count, np.uint64))
        driver.run(dispatch(driver.kernel(body), count, driver.buffer(left), driver.buffer(right), made))
        for row, (name, (_, wanted)) in enumerate(rows.items()):
            found = BufferRange(made.buffer, row * left.nbytes, left.nbytes)
            _expect_bytes(name, driver, found, _held(wanted, scalar))


def _check_conversions(
    device: iso.Device, scalar: ir.Scalar, others: list[ir.Scalar], *needs: Capability
) -> None:
    with DirectDriver(device, *needs, "compute") as driver:
        for source, target in [pair for other in others for pair in ((scalar, other), (other, scalar))]:
            given, made = _held(_NUMBERS, source), driver.buffer(_held([7] * LANES, target))
            store = ir.Assign(
                at(storage(target, 2, written=True)), cast("convert", at(storage(source, 1)), target)
            )
            driver.run(dispatch(driver.kernel([store]), LANES, driver.buffer(given), made))
            _expect_bytes(f"{source} as {target}", driver, made, _held(given.tolist(), target))


@case("int64", each=[ir.INT64, ir.UINT64])
def conversions_extend_by_the_sign_or_truncate(device: iso.Device, scalar: ir.Scalar) -> None:
    _check_conversions(device, scalar, [ir.INT, ir.UINT, ir.UINT64], "int64")


@case("narrow_storage", each=[ir.UINT8, ir.UINT16])
def narrow_elements_convert(device: iso.Device, scalar: ir.Scalar) -> None:
    wide = [ir.INT64] if "int64" in device.info.capabilities else []
    _check_conversions(device, scalar, [ir.INT, ir.UINT, ir.UINT16, *wide], "narrow_storage")


@case("narrow_storage", each=[ir.UINT8, ir.UINT16])
def a_narrow_store_spares_its_neighbours(device: iso.Device, scalar: ir.Scalar) -> None:
    wanted = _held(range(3 * LANES), scalar)
    place = at(storage(scalar, 1, written=True), primitive("mul", INVOCATION, 3))
    with DirectDriver(device, "narrow_storage", "compute") as driver:
        made = driver.buffer(wanted)
        driver.run(dispatch(driver.kernel([ir.Assign(place, constant(scalar, 200))]), LANES, made))
        wanted[::3] = 200
        _expect_bytes("every third element", driver, made, wanted)


@case("int64")
def wide_uniforms_fields_and_shared_memory(device: iso.Device) -> None:
    step = ir.Variable("step", ir.INT, ir.Space.UNIFORM, offset=0)
    start = ir.Variable("start", ir.INT64, ir.Space.UNIFORM, offset=8)
    pair = ir.Struct("Pair", (("flag", ir.BOOL), ("wide", ir.INT64)))
    shared = ir.Variable("pairs", ir.Array(pair, LANES), ir.Space.SHARED)
    own = primitive("add", load(start), cast("convert", primitive("mul", LANE, load(step)), ir.INT64))
    body: list[ir.Statement] = [
        ir.Assign(at(shared, LANE), ir.Construct(pair, (constant(ir.BOOL, True), own))),
        ir.Barrier(),
        ir.Assign(at(storage(ir.INT64, 1, written=True)), part(at(shared, primitive("bit_xor", LANE, 1)), 1)),
    ]
    with DirectDriver(device, "int64", "compute") as driver:
        made = driver.buffer(np.zeros(LANES, np.int64))
        record = np.array([-3, 2**40 + 5], np.int64).tobytes()
        driver.run(dispatch(driver.kernel(body), LANES, made, uniforms=record))
        _expect_bytes("each neighbour's number", driver, made, 2**40 + 5 - 3 * (np.arange(LANES) ^ 1))


@case("int64_atomics", each=["add", "min", "max", "exchange", "compare_exchange"])
def each_atomic(device: iso.Device, kind: ir.AtomicKind) -> None:
    """Each invocation updates a cell of its own, and then one that all share."""
    start, given = 2**63 + 2**32 - 2, _held(_NUMBERS, ir.UINT64).tolist()
    cells, old = storage(ir.UINT64, 2, written=True), ir.Variable("old", ir.UINT64)
    new = at(storage(ir.UINT64, 1))
    arguments = (constant(ir.UINT64, start), new) if kind == "compare_exchange" else (new,)
    body: list[ir.Statement] = [
        ir.Atomic(kind, at(cells), arguments, old),
        ir.Assign(at(storage(ir.UINT64, 3, written=True)), load(old)),
        ir.Atomic(kind, at(cells, constant(ir.INT, LANES)), arguments, old),
    ]
    combine = _BINARY.get(kind, lambda _, new: new)
    with DirectDriver(device, "int64_atomics", "compute") as driver:
        operands, made, found = (
            driver.buffer(_held(each, ir.UINT64)) for each in (given, [start] * 9, given)
        )
        driver.run(dispatch(driver.kernel(body), LANES, operands, made, found))
        _expect_bytes("the old values", driver, found, _held([start] * LANES, ir.UINT64))
        common = reduce(combine, given, start)
        if kind not in _BINARY and (winner := int(driver.read(made, np.uint64)[-1])) in given:
            common = winner  # any invocation's exchange may be the one that lasts
        _expect_bytes(
            "the cells", driver, made, _held([*(combine(start, n) for n in given), common], ir.UINT64)
        )
