"""Memory, descriptors and batches are reused, bounded, and all given back."""

import numpy as np
import pytest

import isoshade as iso
from isoshade.backend import BufferRange, ReadBuffer, ReadImage, WriteBuffer
from isoshade_vulkan import spirv
from isoshade_vulkan.objects import descriptors, memory
from isoshade_vulkan.work import queue, staging
from support.gl_kit import driver_of, painted
from support.vulkan_rig import Canvas, Rig, adder, block, floats


def test_many_small_buffers_share_a_few_allocations_and_no_bytes(monkeypatch, spy):
    monkeypatch.setenv("ISOSHADE_VALIDATE", "0")
    with Rig() as rig:
        sizes = np.random.default_rng(0).integers(1, 1000, 20_000)
        buffers = [rig.driver.create_buffer(4 * int(size)) for size in sizes]
        assert spy.calls["vkAllocateMemory"] < 100
        rig.run(*(WriteBuffer(each, 0, floats(n) * (each.size // 4)) for n, each in enumerate(buffers)))
        for number in range(0, len(buffers), 97):
            assert (rig.values(BufferRange(buffers[number], 0, buffers[number].size)) == number).all()


@pytest.mark.parametrize("kind", ["native", "minimal"])
def test_fast_maths_is_forbidden_if_the_device_can_do_without(monkeypatch, pose_as, kind):
    emit, codes = spirv.emit, []
    monkeypatch.setattr(spirv, "emit", lambda *given, **more: codes.append(emit(*given, **more)) or codes[-1])
    pose_as(kind)
    with iso.open("vulkan") as device:
        assert painted(device, np.inf) == np.inf
        controls = driver_of(device).device.physical.more_properties("FloatControlsProperties")
        can = kind == "native" and bool(controls.shaderSignedZeroInfNanPreserveFloat32)
    assert {b"SPV_KHR_float_controls" in code for code in codes} == {can}


def test_released_memory_is_reused_and_what_lies_idle_is_capped(monkeypatch, spy, rig):
    monkeypatch.setattr(memory, "IDLE_BYTES", 8 << 20)
    for _ in range(10):
        rig.driver.release(rig.driver.create_buffer(3 << 20))
    assert spy.calls["vkAllocateMemory"] == 1
    for each in [rig.driver.create_buffer(size << 20) for size in range(3, 13)]:
        rig.driver.release(each)
    assert rig.inner.memory.allocations <= 2


def test_idle_staging_pages_are_capped(monkeypatch, spy, rig):
    monkeypatch.setattr(staging, "IDLE_BYTES", 4 << 20)
    source = rig.buffer(np.zeros(8 << 20, "u1"))
    before = spy.calls["vkCreateBuffer"] - spy.calls["vkDestroyBuffer"]
    for size in range(2, 9):
        rig.values(source._replace(size=size << 20))
    assert spy.calls["vkCreateBuffer"] - spy.calls["vkDestroyBuffer"] <= before + 1


def test_a_size_class_wastes_at_most_an_eighth():
    for size in np.geomspace(2048, 1 << 33, 500).astype(int).tolist():
        assert size <= memory.size_class(size) <= size * 1.125
        assert memory.size_class(size) % memory.ALIGNMENT == 0


def test_a_discrete_card_gets_each_placement_its_best_memory(rig):
    local, plain, cached, protected = 1, 6, 8, 32
    chooser = memory.MemoryAllocator(rig.inner.device)
    chooser.type_flags = [0, local | protected, local | plain, local, plain, plain | cached, 2 | cached]
    assert chooser.types_for("device", 0x7F)[:2] == [3, 2]
    assert chooser.types_for("download", 0x7F) == [5, 6, 4, 2]  # reading the card's own memory is slowest
    assert chooser.types_for("upload", 0b1011111) == [4, 2]


def test_a_long_run_makes_no_more_objects_than_a_short_one(spy, each_rig):
    canvas, size = Canvas(each_rig, 128, 128), 128 * 128 * 4
    pipeline, blocks = canvas.pipeline(), [block(size, n % 2) for n in range(2 * queue.MOST_BATCHES)]

    def run(laps):
        for into in blocks * laps:
            draw = canvas.draw(pipeline, floats(1, 1, 1, 1))
            write = WriteBuffer(canvas.whole.buffer, 0, bytes(48))
            finish = each_rig.driver.submit(
                [write, canvas.clear(draw), ReadImage(canvas.images[0], 0, size, into)], False
            )
        finish()
        return spy.alive()

    assert run(4) == run(6)


def test_descriptor_sets_are_reused_and_never_rewritten_in_flight(monkeypatch, spy, rig):
    monkeypatch.setattr(descriptors, "REMEMBERED", 8)
    kernel, terms = rig.driver.create_kernel(adder()), rig.buffer(np.float32([0.5]))
    spy.watch(rig.inner.device)
    rig.run(*[rig.add(kernel, terms, rig.buffer(np.float32([0])), 0)] * 10)
    assert spy.calls["update_set"] == 1
    pools = []
    for _ in range(4):
        sums = [BufferRange(rig.driver.create_buffer(4), 0, 4) for _ in range(30)]
        rig.run(*(rig.add(kernel, terms, each, n) for n, each in enumerate(sums)))
        assert [rig.values(each).item() for each in sums] == [n + 0.5 for n in range(30)]
        for each in sums:
            rig.driver.release(each.buffer)
        pools.append(spy.calls["vkCreateDescriptorPool"])
    assert pools[0] == pools[-1]


def test_close_destroys_everything_with_work_in_flight(pose_as, spy):
    pose_as("discrete")
    with Rig() as rig:
        canvas, source = Canvas(rig, 4, 4, depth=True, samples=4), rig.buffer(np.zeros(1 << 15, "f4"))
        commands = [
            canvas.clear(canvas.draw(canvas.pipeline(), floats(1, 1, 1, 1))),
            rig.add(rig.driver.create_kernel(adder()), canvas.whole, rig.buffer(np.zeros(12, "f4")), 1),
            ReadBuffer(source, block(source.size, reused=True)),
            ReadBuffer(source, block(source.size)),
        ]
        rig.driver.submit(commands, False)
        assert spy.alive() > 20
    assert spy.alive() == 0
