"""Whatever fails is a clear error that leaks nothing and leaves the driver usable."""

import itertools
import signal

import numpy as np
import pytest

import isoshade as iso
from isoshade.backend import ReadBuffer, ReadImage, WriteBuffer, WriteImage
from isoshade_vulkan.device.api import lib
from support.vulkan_rig import Canvas, Rig, adder, block, floats

FALLIBLE = ("vkCreate", "vkAllocate", "vkBind", "vkMap", "begin", "end", "submit")


def work(rig):
    """Uses one of everything."""
    canvas, size = Canvas(rig, 128, 128, depth=True, samples=4), 128 * 128 * 4
    sums, into = rig.buffer(np.zeros(12, "f4")), block(size)
    commands = [
        rig.add(rig.driver.create_kernel(adder()), canvas.whole, sums, 1),
        canvas.clear(canvas.draw(canvas.pipeline(), floats(1, 0, 0, 1))),
        ReadImage(canvas.images[0], 0, size, into),
    ]
    rig.driver.submit(commands, False)()
    assert (into.data.reshape(-1, 4) == (255, 0, 0, 255)).all()
    assert rig.values(sums)[:4].tolist() == [0, 0, 1.5, 2]


def failing_from(call):
    """Memory runs out at the fallible call of this number, and stays out."""
    count = itertools.count()

    def result_for(name):
        if name.startswith(FALLIBLE) and not name.endswith("_pass") and next(count) >= call:
            return lib.VK_ERROR_OUT_OF_DEVICE_MEMORY

    return result_for


def test_memory_running_out_at_any_call(pose_as, spy):
    pose_as("discrete")
    for call in itertools.count():
        with Rig() as rig:
            spy.watch(rig.inner.device)
            spy.result_for = failing_from(call)
            try:
                work(rig)
                break
            except iso.Error as error:
                assert "ran out of memory" in str(error)
            finally:
                spy.result_for = lambda _: None
            work(rig)
        assert spy.alive() == 0, call
    assert call > 50


@pytest.mark.parametrize("failing", ["vkCreateImageView", "vkCreateFramebuffer", "vkCreateGraphicsPipelines"])
def test_a_failed_creation_leaves_nothing_behind(spy, rig, failing):
    canvas = Canvas(rig, 4, 4, depth=True, samples=4)
    alive = spy.alive()
    spy.result_for = {failing: lib.VK_ERROR_OUT_OF_HOST_MEMORY}.get
    with pytest.raises(iso.Error, match="ran out of memory while creating"):
        canvas.pipeline() if "Pipeline" in failing else rig.driver.create_target(canvas.target._spec)
    assert spy.alive() == alive


def test_a_failed_open_leaves_nothing_behind(spy):
    spy.result_for = {"vkCreateDevice": lib.VK_ERROR_INITIALIZATION_FAILED}.get
    with pytest.raises(iso.BackendUnavailable, match=r"opening a device .VK_ERROR_INITIALIZATION_FAILED"):
        Rig()
    assert spy.alive() == 0


def test_a_failed_submit_keeps_images_and_earlier_reads(spy, rig):
    texels = np.arange(16, dtype="u1")
    image, source = rig.image("2d", "r8", 4, 4, texels=texels), rig.buffer(texels)
    earlier = rig.driver.submit([ReadBuffer(source, into := block(16))], False)
    spy.watch(rig.inner.device)
    spy.result_for = {"submit": lib.VK_ERROR_OUT_OF_HOST_MEMORY}.get
    with pytest.raises(iso.Error, match="ran out of memory while submitting"):
        rig.run(WriteImage(image, 0, (0, 0, 0), (4, 4, 1), bytes(16)), ReadImage(image, 0, 16, block(16)))
    spy.result_for = lambda _: None
    earlier()
    assert np.array_equal(into.data[:16], texels)
    assert np.array_equal(rig.texels(image).ravel(), texels)


def test_the_allocation_count_is_never_passed(rig):
    rig.inner.device.limits.maxMemoryAllocationCount = 3
    buffers = [rig.driver.create_buffer(size << 20) for size in (1, 2, 3)]
    with pytest.raises(iso.Error, match="ran out of memory: the device allows 3 allocations"):
        rig.driver.create_buffer(4 << 20)
    rig.driver.release(buffers[0])
    rig.driver.create_buffer(4 << 20)  # in place of the idle slab


@pytest.mark.parametrize("poll", [False, True])
def test_a_lost_device_says_so_and_still_closes(pose_as, spy, poll):
    pose_as("native", poll=poll)
    with Rig() as rig:
        source = rig.buffer(np.zeros(4, "f4"))
        spy.watch(rig.inner.device)
        finish = rig.driver.submit([ReadBuffer(source, block(16))], True)
        spy.result_for = dict.fromkeys(
            ["fence_status", "vkWaitForFences", "submit"], lib.VK_ERROR_DEVICE_LOST
        ).get
        with pytest.raises(iso.Error, match="device was lost"):
            finish()
        with pytest.raises(iso.Error, match="device was lost"):
            rig.values(source)
    assert spy.alive() == 0


def test_ctrl_c_interrupts_a_wait_that_can_then_be_finished(pose_as, spy):
    pose_as("native", poll=False)
    sleeps = itertools.count()

    def slow(name):
        if name == "vkWaitForFences":
            if next(sleeps) == 3:
                signal.raise_signal(signal.SIGINT)
            return lib.VK_TIMEOUT

    with Rig() as rig:
        finish = rig.driver.submit([ReadBuffer(rig.buffer(np.float32([1, 2])), into := block(8))], True)
        spy.result_for = slow
        with pytest.raises(KeyboardInterrupt):
            finish()
        spy.result_for = lambda _: None
        finish()
        assert into.data[:8].view("f4").tolist() == [1, 2]


@pytest.mark.needs("validation")
def test_validation_catches_a_misuse(rig):
    source = rig.buffer(np.zeros(4, "f4"))
    with pytest.raises(iso.Error, match=r"(?s)Vulkan validation failed.*VUID-vkCmdCopyBuffer"):
        rig.run(ReadBuffer(source._replace(size=32), block(32)))  # past the buffer, but inside its slot
    assert rig.values(source).tolist() == [0] * 4


@pytest.mark.needs("validation")
def test_validation_catches_a_missing_barrier(rig, monkeypatch):
    source = rig.buffer(np.zeros(4, "f4"))
    monkeypatch.setattr(rig.inner.device.calls, "barrier", lambda *_: None)
    with pytest.raises(iso.Error, match=r"WRITE.AFTER.READ"):
        rig.run(ReadBuffer(source, block(16)), WriteBuffer(source.buffer, 0, bytes(16)))


@pytest.mark.needs("validation")
def test_validation_reports_a_leak_from_close_and_only_to_its_own_device(rig):
    with pytest.raises(iso.Error, match="VUID-vkDestroyDevice-device"), Rig() as leaky:
        del leaky.inner._objects[leaky.driver.create_kernel(adder())]
    assert rig.values(rig.buffer(np.float32([3]))).item() == 3
