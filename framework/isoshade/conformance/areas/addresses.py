"""Storage that kernels reach by its device address."""

from dataclasses import replace

import numpy as np

import isoshade as iso
from isoshade import ir
from isoshade.conformance.case import case
from isoshade.conformance.direct import GROUP, INVOCATION, LANE, LANES, DirectDriver, at, dispatch, storage
from isoshade.conformance.judging import expect, noise
from isoshade.ir.build import components, constant, load, primitive

_FIRST = ir.Variable("first", ir.UINT64, ir.Space.UNIFORM, offset=0)
_SECOND = ir.Variable("second", ir.UINT64, ir.Space.UNIFORM, offset=8)


def _view(type: ir.Type, address: ir.Variable, written: bool = False) -> ir.Variable:
    return ir.Variable("view", ir.Array(type, None), ir.Space.STORAGE, address=address, written=written)


def _record(*addresses: int) -> bytes:
    return np.array(addresses, np.uint64).tobytes()


@case("addresses", each=[ir.UINT, ir.UINT64, ir.Vector(ir.INT, 2), ir.Vector(ir.UINT, 4)])
def elements_start_at_the_address(device: iso.Device, type: ir.Type) -> None:
    size = ir.padded(type)[0]
    given = noise(2 * LANES + 1, size).astype(np.uint8)
    copy = ir.Assign(at(_view(type, _SECOND, written=True)), at(_view(type, _FIRST)))
    with DirectDriver(device, "addresses", "compute") as driver:
        source, made = driver.buffer(given), driver.buffer(np.zeros_like(given))
        record = _record(driver.address_of(source) + size, driver.address_of(made))
        command = dispatch(driver.kernel([copy]), 2 * LANES, uniforms=record)
        driver.run(replace(command, addressed=(source.buffer,), stored=(made.buffer,)))
        expect("the bytes", driver.read(made, np.uint8), np.append(given[1:], [0] * size))


@case("addresses", each=[ir.Space.PRIVATE, ir.Space.LOCAL])
def each_invocation_has_its_own_address(device: iso.Device, space: ir.Space) -> None:
    """Those whose address is zero do not use it."""
    address, table = ir.Variable("address", ir.UINT64, space), at(storage(ir.UINT64, 1))
    words, local = _view(ir.UINT, address, written=True), space is ir.Space.LOCAL
    double = ir.Assign(at(words), primitive("mul", at(words), 2))
    function = ir.Function("double", (address,) if local else (), None, (double,))
    call: ir.Block = (ir.Invoke(function, (table,)),)
    if not local:
        call = ir.Assign(load(address), table), ir.Invoke(function, ())
    choices = noise(2 * LANES, below=3)
    with DirectDriver(device, "addresses", "compute") as driver:
        buffers = [driver.buffer(np.full(2 * LANES, start, np.uint32)) for start in (3, 5)]
        addresses = driver.buffer(np.array([*map(driver.address_of, buffers), 0], np.uint64)[choices])
        command = dispatch(driver.kernel([ir.If(primitive("ne", table, 0), call)]), 2 * LANES, addresses)
        driver.run(replace(command, stored=tuple(each.buffer for each in buffers)))
        for number, start in enumerate((3, 5)):
            expect(f"buffer {number}", driver.read(buffers[number]), start << (choices == number))


@case("addresses")
def views_of_one_buffer_see_each_others_stores(device: iso.Device) -> None:
    words, pairs = _view(ir.INT, _FIRST, written=True), _view(ir.Vector(ir.INT, 2), _FIRST, written=True)
    odd, old = at(words, primitive("add", primitive("mul", INVOCATION, 2), 1)), ir.Variable("old", ir.INT)
    body: list[ir.Statement] = [
        ir.Atomic("add", odd, (INVOCATION,), old),
        ir.Barrier(),
        ir.Assign(components(at(pairs), 0), components(at(pairs, primitive("bit_xor", INVOCATION, 1)), 1)),
    ]
    with DirectDriver(device, "addresses", "compute") as driver:
        made = driver.buffer(np.full(2 * LANES, 10, np.int32))
        command = dispatch(driver.kernel(body), LANES, uniforms=_record(driver.address_of(made)))
        driver.run(replace(command, stored=(made.buffer,)))
        lanes = np.arange(LANES)
        expect("the pairs", driver.read(made).reshape(-1, 2), 10 + np.stack([lanes ^ 1, lanes], 1))


@case("addresses")
def barriers_in_a_loop_whose_bound_is_in_memory(device: iso.Device) -> None:
    """Each round passes every invocation's number to the next, and groups go round differently often."""
    rounds, values = np.array([3, 0, 9, 1], np.int32), at(_view(ir.INT, _SECOND, written=True))
    shared, done = (
        ir.Variable("passed", ir.Array(ir.INT, LANES), ir.Space.SHARED),
        ir.Variable("done", ir.INT),
    )
    following = primitive("bit_and", primitive("add", LANE, 1), LANES - 1)
    loop = ir.Loop(
        primitive("lt", load(done), at(_view(ir.INT, _FIRST), GROUP)),
        (
            ir.Assign(at(shared, following), values),
            ir.Barrier(),
            ir.Assign(values, at(shared, LANE)),
            ir.Barrier(),
        ),
        (ir.Assign(load(done), primitive("add", load(done), constant(ir.INT, 1))),),
    )
    given = noise(len(rounds), LANES).astype(np.int32)
    with DirectDriver(device, "addresses", "compute") as driver:
        bounds, made = driver.buffer(rounds), driver.buffer(given)
        record = _record(driver.address_of(bounds), driver.address_of(made))
        command = dispatch(driver.kernel([loop]), given.size, uniforms=record)
        driver.run(replace(command, addressed=(bounds.buffer,), stored=(made.buffer,)))
        expect("the numbers", driver.read(made), np.concatenate([*map(np.roll, given, rounds)]))
