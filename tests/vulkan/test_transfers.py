"""Writes and reads give the same bytes by every route."""

import numpy as np
import pytest

from isoshade.backend import ALL_FORMATS, BufferRange, ReadBuffer, ReadImage, WriteBuffer, WriteImage
from isoshade_vulkan.device.api import lib
from isoshade_vulkan.device.physical import HOST_IMPORT
from isoshade_vulkan.objects import memory
from isoshade_vulkan.work import queue, transfers
from support.vulkan_rig import Canvas, Rig, adder, block, flat, floats


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("reused", [False, True])
@pytest.mark.parametrize("per_batch", [1, 8])
def test_a_stream_keeps_each_frame_though_the_next_draws_over_it(each_rig, reused, per_batch):
    canvas, size = Canvas(each_rig, 161, 129), 161 * 129 * 4
    pipeline = canvas.pipeline()
    blocks = [block(size, reused) for _ in range(40)]
    for lap in range(2):
        commands = []
        for number, into in enumerate(blocks):
            commands.append(canvas.clear(canvas.draw(pipeline, floats(number / 255, lap, 0, 1))))
            commands.append(ReadImage(canvas.images[0], 0, size, into))
        starts = range(0, len(commands), 2 * per_batch)
        waits = [each_rig.driver.submit(commands[at : at + 2 * per_batch], False) for at in starts]
        for finish in waits:
            finish()
        for number, into in enumerate(blocks):
            assert (into.data[:size].reshape(-1, 4) == (number, 255 * lap, 0, 255)).all()
    for into in blocks[::2]:  # `close` forgets the rest
        each_rig.driver.release(into)


def test_reads_by_both_queues_mix_in_one_batch(each_rig):
    data = noise(300_000)
    source = each_rig.buffer(data)
    spans = [(4, 8), (1000, 200_000), (0, 300_000), (299_996, 4)]
    reads = [
        ReadBuffer(BufferRange(source.buffer, *span), block(span[1], n == 2)) for n, span in enumerate(spans)
    ]
    each_rig.driver.submit([*reads, WriteBuffer(source.buffer, 0, bytes(300_000))], False)()
    for read, (offset, size) in zip(reads, spans, strict=True):
        assert np.array_equal(read.into.data[:size], data[offset : offset + size])
    assert not each_rig.values(source).any()


@pytest.mark.parametrize(
    ("wait", "size", "submits"), [(False, 1 << 18, 2), (True, 1 << 18, 1), (False, 64, 1)]
)
def test_only_large_reads_that_nobody_waits_for_use_the_copy_queue(pose_as, spy, wait, size, submits):
    pose_as("discrete")
    with Rig() as rig:
        source = rig.buffer(noise(size))
        spy.watch(rig.inner.device)
        rig.driver.submit([ReadBuffer(source, into := block(size))], wait)()
        assert spy.calls["submit"] == submits
        assert np.array_equal(into.data[:size], noise(size))


def test_a_reused_block_is_imported_once_and_written_directly(spy, rig):
    if HOST_IMPORT not in rig.inner.device.physical.extensions:
        pytest.skip(f"the device lacks {HOST_IMPORT}")
    source, into = rig.buffer(noise(8192)), block(8192, reused=True)
    before = spy.calls["vkAllocateMemory"]
    for _ in range(3):
        into.data[:] = 0
        finish = rig.driver.submit([ReadBuffer(source, into)], True)
        rig.inner.device.wait_idle()
        assert np.array_equal(into.data, noise(8192))  # before `finish` could have copied it
        finish()
    assert spy.calls["vkAllocateMemory"] == before + 1
    rig.driver.release(into)
    assert spy.calls["vkFreeMemory"] == 1


def test_a_failed_import_falls_back_and_is_not_tried_again(spy, rig):
    source, into, tries = rig.buffer(noise(4096)), block(4096, reused=True), []
    rig.values(source)  # makes the staging memory
    alive = spy.alive()

    def refuse(name):
        if name == "vkAllocateMemory":
            tries.append(name)
            return lib.VK_ERROR_INVALID_EXTERNAL_HANDLE

    spy.result_for = refuse
    for _ in range(2):
        into.data[:] = 0
        rig.run(ReadBuffer(source, into))
        assert np.array_equal(into.data, noise(4096))
    assert len(tries) <= 1
    assert spy.alive() == alive


def test_a_block_that_misses_the_import_alignment_is_copied(pose_as, spy):
    pose_as("native", import_alignment=1 << 16)
    with Rig() as rig:
        source, into = rig.buffer(noise(4096)), block(4096, reused=True)
        rig.values(source)
        before = spy.calls["vkCreateBuffer"]
        rig.run(ReadBuffer(source, into))
        assert np.array_equal(into.data, noise(4096))
        assert spy.calls["vkCreateBuffer"] == before


def test_memory_that_is_not_coherent_is_invalidated_before_it_is_read(spy, rig, monkeypatch):
    sources = [rig.buffer(noise(size)) for size in (4, 1000, 3_000_004)]
    monkeypatch.setattr(memory, "_COHERENT", 0)
    for source in sources:
        assert np.array_equal(rig.values(source, "u1"), noise(source.size))
    assert spy.calls["vkInvalidateMappedMemoryRanges"] == len(sources)


def test_each_command_sees_the_writes_before_it_and_none_after(each_rig):
    kernel = each_rig.driver.create_kernel(adder())
    a, b, c = (each_rig.buffer(np.zeros(4, "f4")) for _ in range(3))
    early = block(16)
    each_rig.run(
        WriteBuffer(a.buffer, 0, floats(1, 2, 3, 4)),
        WriteBuffer(a.buffer, 4, floats(20)),
        each_rig.add(kernel, a, b, 0.5),
        WriteBuffer(a.buffer, 0, floats(7, 7, 7, 7)),
        ReadBuffer(b, early),
        each_rig.add(kernel, b, c, 100),
        each_rig.add(kernel, a, b, 1),
    )
    assert early.data[:16].view("f4").tolist() == [1.5, 20.5, 3.5, 4.5]
    assert each_rig.values(c).tolist() == [101.5, 120.5, 103.5, 104.5]
    assert each_rig.values(b).tolist() == [8] * 4


def test_a_write_does_not_overtake_a_batch_in_flight(each_rig):
    source = each_rig.buffer(noise(1 << 22))
    finish = each_rig.driver.submit([ReadBuffer(source, into := block(1 << 22))], False)
    last = each_rig.driver.submit([WriteBuffer(source.buffer, 0, bytes(1 << 22))], False)
    finish()
    last()
    assert np.array_equal(into.data, noise(1 << 22))


def test_a_large_write_goes_in_chunks_with_bounded_staging(pose_as, spy, monkeypatch):
    pose_as("discrete")
    monkeypatch.setattr(transfers, "CHUNK_BYTES", 3 << 20)
    monkeypatch.setattr(queue, "MOST_STAGED_BYTES", 6 << 20)
    data = noise((31 << 20) + 12)
    with Rig() as rig:
        handle = rig.driver.create_buffer(data.nbytes + 8)
        spy.watch(rig.inner.device)
        before = spy.calls["vkCreateBuffer"]
        rig.run(WriteBuffer(handle, 8, data))
        assert spy.calls["submit"] == 11
        assert spy.calls["vkCreateBuffer"] - before <= 4
        assert np.array_equal(rig.values(BufferRange(handle, 8, data.nbytes), "u1"), data)


@pytest.mark.parametrize("chunk", [16, 200, 1000, 1 << 20])
@pytest.mark.parametrize("kind", ["array", "3d"])
def test_a_box_lands_in_its_place_however_it_is_cut(rig, monkeypatch, kind, chunk):
    monkeypatch.setattr(transfers, "CHUNK_BYTES", chunk)
    image = rig.image(kind, "rg8", 39, 27, 14, 2)
    width, height, layers = image.spec.extent(1)
    expected, box = noise(layers, height, width, 2), noise(5, 11, 17, 2)
    rig.run(
        WriteImage(image, 1, (0, 0, 0), (width, height, layers), flat(expected)),
        WriteImage(image, 1, (2, 1, 2), (17, 11, 5), box.tobytes()),
    )
    expected[2:7, 1:12, 2:19] = box
    assert np.array_equal(rig.texels(image, 1), expected)


def test_every_declared_colour_format_round_trips(rig):
    for name in rig.driver.info.formats.keys() - {"depth32f"}:
        format = ALL_FORMATS[name]
        texels = noise(6, 3, 3, format.channels).astype(format.dtype)
        assert np.array_equal(rig.texels(rig.image("cube", name, 3, 3, 6, texels=texels)), texels), name
