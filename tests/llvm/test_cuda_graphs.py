"""Work that repeats on `cuda` starts as a graph, against a fake of NVIDIA's driver."""

import gc
import weakref
from itertools import combinations

import numpy as np
import pytest

import isoshade as iso
from isoshade import GlobalId, Storage, Uniform, ir
from isoshade.backend import Bindings, Dispatch, copy_kernel
from isoshade_llvm.cuda import graphs
from support.drivers import innermost

FRAMES = graphs.LEAST_LAUNCHES  # after which any work that repeats has its graph


@iso.compute
def scale(at: GlobalId, values: Storage[int], factor: Uniform[int]) -> None:
    values[at.x] *= factor


def test_each_launch_of_a_graph_has_its_own_uniforms_and_buffers(cuda):
    with iso.open("cuda") as device:
        kernel, expected = device.kernel(scale), []
        buffers = [device.buffer(np.zeros(64, "i4")) for _ in range(3)]
        for number in range(2 * FRAMES):
            before = cuda.launches
            for buffer, factor in (buffers[0], 7), (buffers[number % 3], number // 2):
                kernel.run(64, values=buffer, factor=factor)
                expected.append((buffer.core.range.buffer.address, factor))
            device.flush()
        assert cuda.launches - before == 1
        device.wait()
    assert [np.frombuffer(each, "u8, i4", 1).item() for each in cuda.runs] == expected


@pytest.mark.parametrize("room", [1 << 30, 0])
def test_copies_fills_and_small_reads_keep_their_order_in_a_graph(cuda, room):
    with iso.open("cuda") as device:
        source, copy = (device.buffer(np.zeros(300, "f4")) for _ in range(2))
        target, kept = device.target(5, 5, format="r32i"), []
        device.wait()
        cuda.room = room
        for number in range(2 * FRAMES):
            before = cuda.launches
            source.write(np.full(300, number, "f4"))
            reads = [copy.read_async()]
            copy.write(source)
            for value in 1, 2:
                target.clear(value)
                reads.append(target.read_async())
            reads.append(copy.read_async())
            kept.append([set(read.result().flat) for read in reads])
        assert cuda.launches - before == (1 if room else 3)
    assert kept == [[{max(number - 1, 0)}, {1}, {2}, {number}] for number in range(2 * FRAMES)]


def test_small_reads_in_a_row_share_launches(cuda):
    with iso.open("cuda") as device:
        arrays = [np.arange(1 + 37 * number, dtype="i4") + number for number in range(40)]
        buffers = [*map(device.buffer, arrays)]
        for _ in range(2):  # the second time, the blocks are pinned
            before = cuda.launches
            found = [read.result().tolist() for read in [each.read_async() for each in buffers]]
            assert found == [each.tolist() for each in arrays]
        assert cuda.launches - before == 3


def test_only_dispatches_that_share_no_memory_run_side_by_side(cuda):
    """The second way has the same kernels as the first, with other buffers."""
    apart = [((), (number,)) for number in range(24)]
    entangled = [
        ((number * 5 % 11,), (11 + number % 4, number % 11)[: 1 + number % 2]) for number in range(24)
    ]
    with iso.open("cuda") as device:
        driver = innermost(device.driver)
        kernel = driver.create_kernel(copy_kernel.program(True, ir.UINT))
        buffers = [driver.create_buffer(4) for _ in range(24)]
        for uses in apart, entangled:
            named = [[tuple(buffers[n] for n in numbers) for numbers in use] for use in uses]
            work = [Dispatch(kernel, bytes([n]), Bindings(), (1, 1, 1), None, *named[n]) for n in range(24)]
            for _ in range(graphs.LEAST_REPEATS):
                cuda.runs.clear()
                driver.submit(work, True)()
            order = [each[0] for each in cuda.runs]
            assert order != sorted(order) == [*range(24)]
            for (early, (read, stored)), (late, (reads, stores)) in combinations(enumerate(uses), 2):
                if {*stored} & {*reads, *stores} or {*read} & {*stores}:
                    assert order.index(early) < order.index(late)
        driver.release(buffers[12])
        [chain] = [each.order for each in cuda.held if hasattr(each, "order")]
        assert chain == sorted(chain)


def test_long_work_gets_a_graph_though_its_buffers_are_always_new(cuda):
    with iso.open("cuda") as device:
        driver = innermost(device.driver)
        kernel = driver.create_kernel(copy_kernel.program(True, ir.UINT))
        for _ in range(8):
            buffers, before = [driver.create_buffer(4) for _ in range(24)], cuda.launches
            driver.submit(
                [Dispatch(kernel, b"", Bindings(), (1, 1, 1), None, (), (b,)) for b in buffers], True
            )()
        assert cuda.launches - before == 1


def test_no_graph_outlives_what_it_uses_and_their_number_is_bounded(cuda, monkeypatch):
    monkeypatch.setattr(graphs, "MOST_GRAPHS", 3)

    def held():
        return sum(hasattr(each, "nodes") for each in cuda.held) // 2

    with iso.open("cuda") as device:
        kernel, buffer, counts = device.kernel(scale), device.buffer(np.zeros(8, "i4")), []
        for runs in range(FRAMES, FRAMES + 8):
            for _ in range(graphs.LEAST_REPEATS):
                for _ in range(runs):
                    kernel.run(8, values=buffer, factor=1)
                device.wait()
            counts.append(held())
        assert counts == [1, 2, 3, 3, 3, 3, 3, 3]
        device.buffer([0]).release()
        device.wait()
        assert held() == 3
        kernel.release()
        device.wait()
        assert not held()


def test_a_kernel_that_ran_too_seldom_for_a_graph_is_freed(cuda):
    with iso.open("cuda") as device:
        kernel, buffer = device.kernel(scale), device.buffer([1])
        for _ in range(2):
            kernel.run(1, values=buffer, factor=1)
        device.wait()
        [loaded] = map(weakref.ref, innermost(device.driver)._kernels)
        kernel.release()
        device.wait()
        gc.collect()
        assert loaded() is None


def test_a_graph_goes_with_a_buffer_that_it_copies(cuda):
    with iso.open("cuda") as device:
        first, second = device.buffer([0.0]), device.buffer([1.0])
        for _ in range(FRAMES):
            first.write(second)
            second.write(first)
            device.wait()
        assert any(hasattr(each, "nodes") for each in cuda.held)
        second.release()
        device.wait()
        assert not any(hasattr(each, "nodes") for each in cuda.held)
