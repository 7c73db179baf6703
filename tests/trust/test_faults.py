"""Failures that are injected under the public API. None may show contents that no call produced."""

import gc
import re
from contextlib import contextmanager
from itertools import count

import numpy as np
import pytest

import isoshade as iso
from isoshade_gl.raw import enums as GL
from support.drivers import innermost
from support.host_shaders import COVER, doubled, looked_up, placed, solid
from support.interrupts import interrupted_at
from support.vulkan_rig import Spy


def driver_of(device):
    driver = device._queue.driver
    return innermost(driver)


@contextmanager
def failing_after(commands, device, error):
    """Within the block, a batch runs only that many of its commands."""
    driver = driver_of(device)
    submit = driver.submit

    def partly(batch, wait):
        if finish := submit(batch[:commands], True):
            finish()
        raise error

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(driver, "submit", partly)
        yield


class Work:
    """One of each thing that a batch can change. Round `n` leaves each of them all `n`."""

    def __init__(self, device, samples=1):
        self.device, self.kernel = device, device.kernel(doubled)
        self.painting = device.pipeline(placed, solid)
        self.copying = device.pipeline(iso.fullscreen, looked_up)
        self.source, self.result = (device.buffer(np.zeros(4, "f4")) for _ in range(2))
        self.texture = device.texture(np.zeros((2, 2), "f4"), filter="nearest")
        self.target, self.copy = (device.target(2, 2, format="r32f", samples=samples) for _ in range(2))
        self.things = self.source, self.result, self.texture, self.target, self.copy

    def queue(self, n, draws=1):
        self.source.write(np.full(4, n, "f4"))
        self.kernel.run(4, source=np.full(4, n / 2, "f4"), result=self.result)
        self.texture.write(np.full((2, 2), n, "f4"))
        for _ in range(draws):
            self.target.draw(self.painting, 3, position=self.corners, color=(n, 0, 0, 0))
        self.copy.draw(self.copying, 3, image=self.texture)

    def refill(self):
        self.corners = self.device.buffer(COVER)
        for buffer in (self.source, self.result):
            buffer.write(np.zeros(4))
        self.texture.write(np.zeros((2, 2)))
        self.target.clear()
        self.copy.clear()

    def contents(self):
        """The number in each thing, or None where it is refused as lost."""
        return [_content(thing) for thing in self.things]


def _content(thing):
    try:
        [number] = np.unique(thing.read())
    except iso.Error as error:
        assert "lost its contents" in str(error)
        return None
    return number


def started(device, **options):
    work = Work(device, **options)
    work.refill()
    work.queue(1)
    assert work.contents() == [1] * 5
    return work


@pytest.mark.parametrize("error", [iso.Error("out of memory"), MemoryError(), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize("samples", [1, 4])
def test_what_a_failed_batch_would_have_changed_is_refused_until_it_is_filled(device, error, samples):
    work, bystander = started(device, samples=samples), device.buffer([5.0])
    for commands in range(7):
        earlier = work.target.read_async()
        device.flush()
        work.queue(2)
        work.kernel.run(1, source=bystander, result=work.result)
        later = work.target.read_async()
        raised = iso.Error if isinstance(error, Exception) else KeyboardInterrupt
        with failing_after(commands, device, error), pytest.raises(raised):
            device.flush()
        assert work.contents() == [None] * 5
        assert bystander.read().tolist() == [5] and (earlier.result() == 1).all()
        with pytest.raises(iso.Error, match="the read did not finish"):
            later.result()
        work.refill()
        assert work.contents() == [0] * 5
        work.queue(1)


def test_a_failed_read_or_upload_leaves_nothing_behind(device):
    work = started(device)
    blocks, large = len(device._queue._blocks._loans), np.ones(1 << 17, "f4")
    for _ in range(blocks + 3):
        with failing_after(0, device, iso.Error("out of memory")):
            with pytest.raises(iso.Error):
                work.target.read()
            with pytest.raises(iso.Error):
                work.kernel.run(4, source=large, result=work.result)
        gc.collect()  # the errors' tracebacks
        assert work.contents() == [1] * 5
    assert len(device._queue._blocks._loans) <= blocks + 1
    assert not device._queue.losses.reasons


def test_what_is_lost_cannot_reach_anything_else(device):
    work, fresh, sums = started(device), device.target(2, 2, depth=True), device.buffer(np.zeros(4, "f4"))
    over_texture, with_depth = work.texture.target(), device.target(2, 2, depth=True)
    uses = [
        lambda: fresh.draw(work.copying, 3, image=work.texture),
        lambda: fresh.draw(work.copying, 3, image=work.target),
        lambda: fresh.draw(work.painting, 2, position=work.source, color=(1, 1, 1, 1)),
        lambda: work.kernel.run(4, source=work.result, result=sums),
        lambda: work.target.view(scissor=(0, 0, 1, 1)).draw(work.copying, 3, image=fresh),
        lambda: with_depth.clear(depth=None),
        lambda: (work.source.write([1.0]), work.source.read_async()),
        lambda: work.texture.write([[1.0]], at=(0, 0)),
        work.target["color"].read_async,
        over_texture.read_async,
    ]
    for use in uses:
        use()
    device.wait()
    work.queue(2)
    with_depth.clear()
    with failing_after(0, device, KeyboardInterrupt()), pytest.raises(KeyboardInterrupt):
        device.flush()
    for use in uses:
        with pytest.raises(iso.Error, match=r"lost its contents .*it was interrupted"):
            use()


def interrupt_everywhere(device, moments):
    """Returns how many of the moments came before the end."""
    work = started(device)
    work.queue(1, draws=34)
    for tried, moment in enumerate(moments):
        work.refill()
        earlier = work.copy.read_async()
        device.flush()
        with interrupted_at(moment) as reached:
            work.queue(2, draws=34)
            work.target.read_async()
            device.flush()
            work.copy.read()
        found = work.contents()
        assert not earlier.result().any(), reached
        known = [number for number in found if number is not None]
        assert set(known) <= {0, 2} and known == sorted(known, reverse=True), (reached, found)
        work.refill()
        work.queue(3)
        assert work.contents() == [3] * 5, reached
        if not reached:
            return tried


def test_ctrl_c_at_any_moment_leaves_each_thing_old_or_new_or_refused(backend):
    device = iso.open(backend)
    assert interrupt_everywhere(device, count(0, 41 if backend == "numpy" else 7)) > 30
    try:
        device.close()
    except iso.Error as error:  # Ctrl-C can land between making a Vulkan object and noting it down
        assert set(re.findall(r"VUID-\w+", str(error))) == {"VUID-vkDestroyDevice"}


@contextmanager
def lost(device, monkeypatch, during):
    """The API itself reports the loss: of a submit, or of a wait."""
    driver = driver_of(device)
    with monkeypatch.context() as patch:
        if device.backend == "gl":
            patch.setattr(driver._gl, "GetError", lambda: GL.CONTEXT_LOST)
        elif device.backend == "vulkan":
            spy = Spy(patch)
            spy.watch(driver.device)
            failing = ["fence_status", "vkWaitForFences", *["submit"] * (during == "submit")]
            spy.result_for = dict.fromkeys(failing, spy.VK_ERROR_DEVICE_LOST).get
        else:
            patch.setattr(driver, "submit", _raise_lost)
        yield


def _raise_lost(*_):
    raise iso.DeviceLost("the device was lost")


@pytest.mark.parametrize("during", ["submit", "wait"])
def test_after_a_lost_device_every_call_is_one_error_and_close_works(backend, monkeypatch, during):
    device = iso.open(backend)
    work = started(device)
    kept, finished = work.target.read(), work.target.read_async()
    device.wait()
    work.queue(2)
    pending = work.target.read_async()
    if during == "wait" and backend in ("vulkan", "gl"):  # the others are made to fail only in a submit
        device.flush()
    calls = [pending.result, work.target.read, work.source.read, work.target.clear, device.flush, device.wait]
    calls += [
        lambda: work.queue(3),
        lambda: device.target(1, 1),
        lambda: device.kernel(doubled),
        pending.result,
    ]
    messages = set()
    with lost(device, monkeypatch, during):
        for call in calls:
            with pytest.raises(
                iso.DeviceLost, match=r"device was lost.*close this device and open"
            ) as caught:
                call()
            messages.add(str(caught.value))
        work.target.release()
        device.close()
    assert len(messages) == 1
    assert (kept == 1).all() and (finished.result() == 1).all()
    with iso.open(backend) as again:
        started(again)


@pytest.mark.parametrize("method", ["buffer", "image", "target", "pipeline", "kernel"])
def test_memory_that_runs_out_for_a_new_object_keeps_queued_work(device, monkeypatch, method):
    def exhausted(_):
        raise iso.Error("out of device memory")

    work = started(device)
    work.queue(2)
    with monkeypatch.context() as patch, pytest.raises(iso.Error, match="out of device memory"):
        driver = device.driver if device.info.raster == "kernels" else driver_of(device)
        patch.setattr(driver, f"create_{method}", exhausted)
        started(device)
    assert work.contents() == [2] * 5
    started(device)


def test_vulkan_memory_running_out_at_any_call_of_a_frame(monkeypatch):
    iso.open("vulkan").close()  # the first device makes an instance, which lasts
    spy, fallible = Spy(monkeypatch), ("vkCreate", "vkAllocate", "vkBind", "vkMap")
    with iso.open("vulkan") as device:
        spy.watch(driver_of(device).device)
        work = started(device)
        for failing in count():
            work.refill()
            device.wait()
            calls = count()
            spy.result_for = lambda name, calls=calls, failing=failing: (
                spy.VK_ERROR_OUT_OF_DEVICE_MEMORY
                if (name.startswith(fallible) or name in ("begin", "end", "submit"))
                and next(calls) >= failing
                else None
            )
            try:
                work.queue(2)
                made = device.target(3, 3, format="r32f", depth=True, samples=4)
                made.draw(work.copying, 3, image=work.copy)
                assert (made.read() == 2).all()
                break
            except iso.Error as error:
                assert "ran out of memory" in str(error)
            finally:
                spy.result_for = lambda _: None
            assert set(work.contents()) <= {2, None}
    assert failing > 10 and spy.alive() == 0


def test_reads_are_right_when_host_memory_cannot_be_imported(monkeypatch):
    from isoshade_vulkan.objects.memory import MemoryAllocator

    allocate, refusals = MemoryAllocator.allocate, []

    def no_import(memory, owner, size, kind, chain, imported=False):
        if imported:
            refusals.append(size)
            raise iso.Error("Vulkan failed while importing (VK_ERROR_INVALID_EXTERNAL_HANDLE)")
        return allocate(memory, owner, size, kind, chain)

    monkeypatch.setattr(MemoryAllocator, "allocate", no_import)
    with iso.open("vulkan") as device:
        target = device.target(200, 200, format="r32f")
        for value in range(8):
            target.clear(value)
            assert (target.read() == value).all() and (target.read_async().result() == value).all()
        assert refusals or driver_of(device).device.traits.import_alignment is None
