"""Kernels that stretch a driver."""

import numpy as np
import pytest

from isoshade import Error, ir
from isoshade.backend import BufferRange, FillBuffer, ReadBuffer, WriteBuffer
from isoshade.conformance.direct import host_block
from isoshade.ir import INT, Space
from support.build_ir import (
    BREAK,
    IVEC4,
    assign,
    buffer,
    call,
    count,
    function,
    give,
    index,
    local,
    loop,
    make,
    op,
    swizzle,
    uniform,
    when,
)
from support.llvm_kit import GROUP_ID, LANE, LOCAL_ID, finish, invocation, program, run

OUT = buffer("out", INT)


@pytest.mark.parametrize("workgroup", [(8, 1, 1), (1, 1, 1), (3, 5, 2), (16, 3, 1), (1, 9, 1), (4, 2, 64)])
def test_every_invocation_of_every_group_runs_once(driver, workgroup):
    groups, at = (5, 3, 2), 0
    for axis, side, many in reversed(list(zip("xyz", workgroup, groups, strict=True))):
        place = op("add", op("mul", swizzle(GROUP_ID, axis), side), swizzle(LOCAL_ID, axis))
        at = op("add", op("mul", at, side * many), place)
    kernel = program(assign(index(OUT, at), op("add", index(OUT, at), at)), workgroup=workgroup)
    total = np.prod(groups) * np.prod(workgroup)
    np.testing.assert_array_equal(
        run(driver, kernel, groups, np.ones(total, np.int32))[0], 1 + np.arange(total)
    )


@pytest.mark.parametrize("barriers", [0, 1])
def test_the_largest_array_fits_in_every_invocation(driver, barriers):
    table, n, at = local("table", ir.Array(INT, 65536)), local("n", INT), invocation(24)
    body = [
        *count(n, 60000, [assign(index(table, n), op("add", n, at))]),
        *[ir.Barrier()] * barriers,
        assign(index(OUT, at), op("add", index(table, op("mul", at, 500)), index(table, 65535))),
    ]
    (found,) = run(driver, program(*body, workgroup=(24, 1, 1)), 4, np.zeros(96, np.int32))
    np.testing.assert_array_equal(found, np.arange(96) * 501)


def test_arrays_are_copied_into_and_out_of_helpers(driver):
    kind = ir.Array(INT, 40)
    given, n, own = local("given", kind), local("n", INT), local("own", kind)
    bumped = function(
        "bumped",
        [given, n],
        kind,
        when(op("lt", n, 3), [give(given)]),
        assign(index(given, n), op("add", index(given, n), 100)),
        give(given),
    )
    twice = index(call(bumped, call(bumped, own, LANE), 5), LANE)
    body = assign(own, make(kind, *range(40))), assign(index(OUT, LANE), op("add", twice, index(own, LANE)))
    assert run(driver, program(*body), 1, np.zeros(8, np.int32))[0].tolist() == [
        0,
        2,
        4,
        106,
        108,
        210,
        112,
        114,
    ]


@pytest.mark.parametrize("vectors", [255, 256, 4096])
def test_uniforms_of_any_size_arrive(driver, vectors):
    table, at = uniform("table", ir.Array(IVEC4, vectors)), invocation(8)
    kernel = program(assign(index(OUT, at), swizzle(index(table, op("sub", vectors - 1, at)), "w")))
    values = np.arange(4 * vectors, dtype=np.int32)
    (found,) = run(driver, kernel, 8, np.zeros(64, np.int32), uniforms=values.tobytes())
    np.testing.assert_array_equal(found, values[::-4][:64])


def test_deep_nests_of_divergent_loops_compile(driver):
    total = local("total", INT)
    body = [assign(total, op("add", total, 1))]
    for depth in range(60):
        n = local("n", INT)
        again = op("gt", n, op("choose", op("eq", LANE, depth % 20), 1, 0))
        body = [assign(n, 0), loop(True, [when(again, [BREAK]), *body], [assign(n, op("add", n, 1))])]
    kernel = program(*body, assign(index(OUT, LANE), total), workgroup=(24, 1, 1))
    assert run(driver, kernel, 1, np.zeros(24, np.int32))[0].tolist() == [8] * 20 + [1] * 4


def test_calls_that_double_at_each_level_are_not_all_inlined(driver):
    helper = function("leaf", [x := local("x", INT)], INT, give(op("add", x, 1)))
    for _ in range(17):
        helper = function("twice", [x := local("x", INT)], INT, give(call(helper, call(helper, x))))
    (found,) = run(driver, program(assign(index(OUT, LANE), call(helper, LANE))), 1, np.zeros(8, np.int32))
    np.testing.assert_array_equal(found, np.arange(8) + 2**17)


def test_a_long_chain_of_calls_compiles(driver):
    helper = function("leaf", [x := local("x", INT)], INT, give(x))
    for _ in range(300):
        x = local("x", INT)
        helper = function(
            "next", [x], INT, when(op("ge", x, 0), [give(call(helper, op("add", x, 1)))]), give(0)
        )
    (found,) = run(driver, program(assign(index(OUT, LANE), call(helper, LANE))), 1, np.zeros(8, np.int32))
    np.testing.assert_array_equal(found, np.arange(8) + 300)


def test_a_long_run_of_statements_is_split_and_runs_whole(driver):
    body = [assign(index(OUT, op("add", LANE, 8 * n)), op("add", LANE, 8 * n)) for n in range(1200)]
    np.testing.assert_array_equal(
        run(driver, program(*body), 1, np.zeros(9600, np.int32))[0], np.arange(9600)
    )


def test_a_helper_that_never_returns_may_go_uncalled(driver):
    stuck = function("stuck", [], INT, loop(True, []), give(1))
    value = ir.Variable("value", INT, Space.PRIVATE)
    body = when(op("gt", index(OUT, LANE), 0), [assign(value, op("add", call(stuck), LANE))])
    (found,) = run(
        driver, program(body, assign(index(OUT, LANE), op("sub", value, 1))), 1, np.zeros(8, np.int32)
    )
    assert found.tolist() == [-1] * 8


def test_each_atomic_addition_finds_a_value_of_its_own(driver):
    counter, old, at = buffer("counter", INT, 2), local("old", INT), invocation(32)
    take = ir.Atomic("add", index(counter, 0), (ir.Constant(INT, 1),), old)
    body = when(op("ne", op("bit_and", at, 3), 1), [take, assign(index(OUT, old), op("add", at, 1))])
    size = 1 << 18
    kernel = program(body, workgroup=(32, 1, 1))
    found, total = run(driver, kernel, size // 32, np.zeros(size * 3 // 4, np.int32), np.zeros(1, np.int32))
    assert total == len(found)
    np.testing.assert_array_equal(np.sort(found) - 1, np.flatnonzero(np.arange(size) % 4 != 1))


def test_large_transfers_keep_their_order(driver):
    data = np.arange(11_000_003, dtype=np.uint32)
    whole = BufferRange(driver.create_buffer(data.nbytes), 0, data.nbytes)
    blocks, waits = [host_block(data.nbytes) for _ in range(3)], []
    blocks[1].reused = True
    waits.append(
        driver.submit(
            [WriteBuffer(whole.buffer, 0, data.view(np.uint8)), ReadBuffer(whole, blocks[0])], False
        )
    )
    data += 1  # the driver is done with it
    for word, block in zip((7, 8), blocks[1:], strict=True):
        waits.append(
            driver.submit(
                [FillBuffer(whole._replace(offset=4, size=whole.size - 8), word), ReadBuffer(whole, block)],
                False,
            )
        )
    for wait in filter(None, waits):
        wait()
    first, *filled = (block.data[: data.nbytes].view(np.uint32) for block in blocks)
    np.testing.assert_array_equal(first, data - 1)
    for word, found in zip((7, 8), filled, strict=True):
        assert (found[0], found[-1], set(np.unique(found[1:-1]))) == (0, len(data) - 1, {word})
    driver.release(blocks[1])
    driver.release(whole.buffer)


def test_exhausted_memory_is_an_error_that_loses_nothing(driver):
    kept, block = BufferRange(driver.create_buffer(4), 0, 4), host_block(4)
    finish(driver, FillBuffer(kept, 42))
    with pytest.raises(Error, match="out of memory"):
        driver.create_buffer(1 << (40 if driver.info.adapter.hardware else 50))
    finish(driver, ReadBuffer(kept, block))
    assert block.data[0] == 42


@pytest.mark.parametrize("spread", [1, 7, 17, 33, 1000])
def test_lanes_load_their_own_words_however_close_those_lie(driver, spread):
    """Each group's lanes are ascending, descending or shuffled, from any place in a line, with some off."""
    random, words, places = np.random.default_rng(spread), buffer("words", INT, 2), buffer("places", INT, 3)
    steps = random.integers(0, spread, (96, 16))
    steps[::3], steps[1::3] = np.sort(steps[::3]), np.sort(steps[1::3])[:, ::-1]
    wanted = (
        np.where(random.random(steps.shape) < 0.2, -1, steps + np.arange(96)[:, None]).astype("i4").ravel()
    )
    at, values = invocation(16), random.integers(1, 1 << 30, 96 + spread, np.int32)
    load = assign(index(OUT, at), index(words, index(places, at)))
    kernel = program(when(op("ge", index(places, at), 0), [load]), workgroup=(16, 1, 1))
    found = run(driver, kernel, 96, np.zeros_like(wanted), values, wanted)[0]
    np.testing.assert_array_equal(found, np.where(wanted < 0, 0, values[wanted]))


def test_of_the_lanes_that_set_a_bit_only_one_finds_it_clear(driver):
    old, bit = local("old", INT), op("shl", 1, op("bit_and", LANE, 3))
    update = ir.Atomic("or", index(buffer("word", INT, 2), 0), (bit,), old)
    kernel = program(update, assign(index(OUT, LANE), op("bit_and", old, bit)), workgroup=(24, 1, 1))
    found, word = run(driver, kernel, 1, np.zeros(24, np.int32), np.array([64], np.int32))
    assert (word[0], (found.reshape(6, 4) == 0).sum(0).tolist()) == (79, [1, 1, 1, 1])


def test_what_may_trap_stays_behind_its_guard_in_a_loop(driver):
    n, divisor = local("n", INT), swizzle(GROUP_ID, "x")
    far = index(buffer("words", INT, 2), op("mul", op("sub", 1, divisor), 1 << 30))
    guarded = when(op("gt", divisor, 0), [assign(index(OUT, n), op("quotient", far, divisor))])
    kernel = program(*count(n, op("add", divisor, 2), [guarded]), workgroup=(1, 1, 1))
    assert run(driver, kernel, 2, np.zeros(3, np.int32), np.array([7], np.int32))[0].tolist() == [7, 7, 7]
