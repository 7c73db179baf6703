"""The `cuda` driver's ordering and failures, against a fake of NVIDIA's driver."""

import ctypes
import gc

import numpy as np
import pytest

import isoshade as iso
from isoshade import plugins
from isoshade.backend import BufferRange, FillBuffer
from support.drivers import innermost
from support.fake_cuda import OUT_OF_MEMORY
from support.tensor_libraries import inside

LARGE = 1 << 18  # words


def test_any_gpu_opens_by_number(cuda):
    assert [each.name for each in plugins.backend("cuda").adapters()] == ["Fake 0", "Fake 1"]
    with iso.open("cuda", 1):
        assert "context 1" in cuda.held
        assert "current" not in cuda.held


@pytest.mark.parametrize("words", [4, LARGE, 52 * LARGE, 65 * LARGE + 3])
def test_a_read_has_the_contents_of_its_moment_while_later_writes_go_on(cuda, words):
    values = np.zeros(words, np.uint32)
    with iso.open("cuda") as device:
        buffer = device.buffer(values)
        for first in (0, 3):  # the second time, the blocks are pinned
            reads = []
            for number in range(first, first + 3):
                values[:] = number
                buffer.write(values)
                reads.append(buffer.read_async())
                device.flush()
            assert [set(np.unique(read.result())) for read in reads] == [{first}, {first + 1}, {first + 2}]


@pytest.mark.parametrize("batches", range(1, 9))
def test_waiting_for_a_batch_finishes_it_though_batches_share_events(cuda, batches):
    with iso.open("cuda") as device:
        driver = innermost(device.driver)
        word = BufferRange(driver.create_buffer(4), 0, 4)
        waits = [driver.submit([FillBuffer(word, number)], False) for number in range(batches)]
        for number, wait in enumerate(waits):
            wait()
            assert number <= ctypes.c_uint32.from_address(word.buffer.address).value < number + 3


def test_a_stream_of_reads_uses_its_snapshots_again_and_frees_them_at_its_end(cuda):
    with iso.open("cuda") as device:
        buffers = [device.buffer(np.zeros(words, np.uint32)) for words in (LARGE, 2 * LARGE)]
        room, pending, sizes, allocate = cuda.room, [], [], cuda.cuMemAllocFromPoolAsync
        cuda.cuMemAllocFromPoolAsync = lambda size, *rest: sizes.append(size) or allocate(size, *rest)
        for number in range(23):
            if number < 20:
                for buffer in buffers:
                    buffer.write(np.full(len(buffer), number, np.uint32))
                pending.append([buffer.read_async() for buffer in buffers])
                device.flush()
            if number >= 3:
                assert {value for read in pending.pop(0) for value in np.unique(read.result())} == {
                    number - 3
                }
        assert len(sizes) <= 10
        assert cuda.room == room


def test_writes_make_do_with_little_pinned_memory(cuda):
    allocate, given = cuda.cuMemHostAlloc, []

    def one_small_chunk(size, flags):
        if flags and (given or size > 16 << 20):
            return OUT_OF_MEMORY
        given.extend([size] if flags else [])
        return allocate(size, flags)

    cuda.cuMemHostAlloc = one_small_chunk
    with iso.open("cuda") as device:
        for words in LARGE // 2, 35 * LARGE, LARGE // 2:
            values = np.arange(words, dtype=np.uint32)
            assert np.array_equal(device.buffer(values).read(), values)


def test_a_full_gpu_refuses_a_buffer_and_can_still_be_read(cuda):
    with iso.open("cuda") as device:
        buffer = device.buffer(np.arange(LARGE, dtype=np.uint32))
        cuda.room = 0
        with pytest.raises(iso.Error, match="the GPU is out of memory"):
            device.buffer(np.zeros(LARGE, np.uint32))
        read = buffer.read_async()
        device.flush()
        np.testing.assert_array_equal(read.result(), np.arange(LARGE))


def test_dropped_buffers_and_finished_reads_give_their_memory_back(cuda):
    with iso.open("cuda") as device:
        room = cuda.room
        for _ in range(5):
            read = device.buffer(np.zeros(LARGE, np.uint32)).read_async()
            device.flush()
            read.result()
        device.wait()
        assert cuda.room == room


def test_a_fault_in_a_kernel_loses_the_device(cuda):
    with iso.open("cuda") as device:
        buffer = device.buffer(np.zeros(4, np.uint32))
        cuda.failure = cuda.CUresult.CUDA_ERROR_ILLEGAL_ADDRESS
        with pytest.raises(iso.DeviceLost, match="CUDA_ERROR_ILLEGAL_ADDRESS"):
            buffer.read()


@pytest.mark.parametrize("version", [12040, 12050])
def test_another_librarys_stream_waits_for_ours_and_ours_for_it(cuda, version):
    cuda.cuDriverGetVersion = lambda: (0, version)
    theirs, ours = np.ones(1, "u4"), np.zeros(1, "u4")
    with iso.open("cuda") as device:
        exchange = device.driver.tensors
        cuda.foreign.add(lambda: theirs.fill(2))
        exchange.wait_for_others()
        exchange.copy(ours.ctypes.data, theirs.ctypes.data, 4)
        exchange.hold_others()
        assert ours[0] == (0 if version >= 12050 else 2)  # only an old driver makes the host wait
        cuda.foreign.add(lambda: theirs.fill(3))
        cuda.cuStreamSynchronize(cuda.foreign)
        assert (ours[0], theirs[0]) == (2, 3)


def test_an_exported_tensor_keeps_its_memory_and_the_context(cuda):
    with iso.open("cuda", 1) as device:
        buffer = device.buffer(np.full(2 << 20, 7, "u4"))
        cuda.room, room = 0, cuda.room
        with pytest.raises(iso.Error, match="out of memory for a tensor"):
            buffer.__dlpack__()
        cuda.room = room
        with pytest.raises(iso.Error, match="a CUDA stream is"):
            buffer.__dlpack__(stream="default")
        capsule = buffer.__dlpack__()
        cuda.cuStreamSynchronize(cuda.foreign)
        tensor = inside(capsule)
        assert (tensor.device_type, tensor.device_id, ctypes.c_uint32.from_address(tensor.data).value) == (
            2,
            1,
            7,
        )
    gc.collect()
    assert set(cuda.held) >= {tensor.data, "context 1"}
    del capsule


def test_memory_that_the_gpu_cannot_map_is_still_read_and_is_unpinned(cuda):
    cuda.cuMemHostGetDevicePointer = lambda *_: (cuda.CUresult.CUDA_ERROR_INVALID_VALUE, None)
    with iso.open("cuda") as device:
        buffer = device.buffer([1, 2])
        assert [buffer.read().tolist() for _ in range(3)] == [[1, 2]] * 3
