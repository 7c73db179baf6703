import gc
import platform
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import isoshade as iso
from support.host_shaders import COVER, looked_up, placed, solid, white


def in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_what_queued_work_uses_may_be_dropped_on_any_thread(device):
    target, held = device.target(4, 4), [device.pipeline(placed, white), device.buffer(COVER)]
    target.draw(held[0], position=held[1])
    in_thread(held.clear)
    device.buffer(np.zeros(6, "f4"))
    assert target.read().all()


def test_dropped_objects_are_released_with_each_target_before_its_images(device, monkeypatch):
    released, release = [], device._queue.driver.release

    def noting(handle):
        released.append(handle)
        release(handle)

    monkeypatch.setattr(device._queue.driver, "release", noting)
    target, pipeline, buffer = device.target(4, 4), device.pipeline(placed, white), device.buffer(COVER)
    target.draw(pipeline, position=buffer)
    target.cycle = target
    handle, image = target.core.handle, target["color"].core.image.handle
    del target, pipeline, buffer
    gc.collect()
    device.wait()
    assert len(released) == 4
    assert [each for each in released if each is handle or each is image] == [handle, image]


@pytest.mark.parametrize("victim", ["target", "pipeline", "buffer"])
def test_use_after_release_is_an_error(device, victim):
    made = {
        "target": device.target(4, 4),
        "pipeline": device.pipeline(placed, white),
        "buffer": device.buffer(COVER),
    }
    part = made["target"].view(scissor=(0, 0, 2, 2))
    part.draw(made["pipeline"], position=made["buffer"])
    made[victim].release()
    made[victim].release()
    for canvas in (part, made["target"]):
        with pytest.raises(iso.Error, match="has been released"):
            canvas.draw(made["pipeline"], position=made["buffer"])


def calls_on(device):
    target, pipeline, buffer = device.target(4, 4), device.pipeline(placed, white), device.buffer(COVER)
    calls = [
        lambda: target.draw(pipeline, position=buffer),
        target.clear,
        target.read,
        target.read_async,
        buffer.read,
        lambda: buffer.write(COVER),
        lambda: device.target(1, 1),
        lambda: device.texture(np.zeros((1, 1))),
        lambda: device.pipeline(placed, white),
        device.flush,
    ]
    for call in calls:
        call()
    return calls


def test_use_after_close_is_an_error(device):
    calls = calls_on(device)
    device.close()
    for call in calls:
        with pytest.raises(iso.Error, match="this device is closed"):
            call()


def test_use_from_another_thread_is_an_error(device):
    for call in (*calls_on(device), device.close):
        with pytest.raises(iso.Error, match="belongs to the thread that opened it"):
            in_thread(call)


def test_each_of_four_threads_can_have_a_device(backend):
    def render(value):
        with iso.open(backend) as device:
            target = device.target(8, 8)
            return {(target.clear(value / 255), target.read().max())[1] for _ in range(20)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(render, range(4))) == [{0}, {1}, {2}, {3}]


def test_two_devices_are_independent_and_share_nothing(device, backends):
    for name in backends:
        with iso.open(name) as other:
            mine, theirs = device.buffer(COVER), other.buffer([[7, 7]])
            assert (mine.read().tolist(), theirs.read().tolist()) == (COVER, [[7, 7]])
            with pytest.raises(iso.Error, match="`position` belongs to another device"):
                device.target(1, 1).draw(device.pipeline(placed, white), position=theirs)
            with pytest.raises(iso.Error, match="the pipeline belongs to another device"):
                device.target(1, 1).draw(other.pipeline(placed, white), position=mine)


def test_a_dropped_device_is_closed_when_the_next_one_opens(backend):
    target = iso.open(backend).target(2, 2)
    queue = target.core.queue
    iso.open(backend).close()
    assert not target.read().any()
    del target
    iso.open(backend).close()
    assert queue.guard.thread is None


UNCLOSED = """
import os, sys, isoshade as iso
target = iso.open(sys.argv[1]).target(900, 900)
pending = [target.read_async() for _ in range(4)]
if not os.fork():
    try:
        target.read()
    except iso.Error as error:
        print(error)
    sys.exit()
print(os.wait()[1], target.read().max())
pending = [target.read_async() for _ in range(4)]
"""


@pytest.mark.needs("posix")
def test_a_fork_is_refused_and_an_exit_without_close_is_clean(backend):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", UNCLOSED, backend]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == "this device was opened before a fork; open one in each process\n0 0\n"


FORKED_FROM_HARDWARE = """
import ctypes, os, sys, isoshade as iso
from isoshade.backend import Adapter
from isoshade.runtime import open_devices

libc = ctypes.CDLL(None)
device = iso.open(sys.argv[1])
open_devices.note_adapters([Adapter(0, "a card", True)])
libc["__cxa_atexit"](libc.puts, b"the driver's exit handler ran", None)
if not os.fork():
    for name in (None, "vulkan", "gl", "numpy"):
        try:
            print(iso.open(name).backend)
        except iso.BackendUnavailable as error:
            print("forked" in str(error) and "spawn" in str(error), flush=True)
    sys.stdout.flush()
    libc.puts(b"buffered by C")
    sys.exit(3)
print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
target = device.target(1, 1)
target.clear(1)
print(target.read().min(), flush=True)
os._exit(0)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="this needs glibc's exit handlers")
def test_a_child_of_a_process_that_used_hardware_leaves_the_driver_alone(backend):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", FORKED_FROM_HARDWARE, backend]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.stdout.splitlines() == [*["True"] * 3, "numpy", "buffered by C", "3", "255"], done.stderr


def test_a_dropped_object_takes_only_its_own_plans_with_it(device, monkeypatch):
    target, pipeline = device.target(4, 4), device.pipeline(placed, white)
    kept, dropped = device.buffer(COVER), device.buffer(COVER)
    for buffer in (kept, dropped):
        target.draw(pipeline, position=buffer)
    assert len(device.core.plans) == 2
    del buffer, dropped
    device.wait()
    assert len(device.core.plans) == 1
    monkeypatch.setattr(type(pipeline.core), "_bind", None)
    target.clear()
    target.draw(pipeline, position=kept)
    assert target.read().all()
    del pipeline
    device.wait()
    assert len(device.core.plans) == 0


def test_a_target_whose_image_is_released_is_refused_as_a_texture(device):
    source, target, pipeline = (
        device.target(4, 4),
        device.target(4, 4),
        device.pipeline(iso.fullscreen, looked_up),
    )
    target.draw(pipeline, 3, image=source)
    source["color"].release()
    with pytest.raises(iso.Error, match="`image` has been released"):
        target.draw(pipeline, 3, image=source)


def test_the_last_draw_does_not_keep_what_was_dropped():
    with iso.open("numpy") as device:
        target, pipeline, buffer = device.target(4, 4), device.pipeline(placed, white), device.buffer(COVER)
        target.draw(pipeline, position=buffer)
        handle = weakref.ref(buffer.core.range.buffer)
        del buffer
        device.wait()
        assert handle() is None


def test_a_drivers_buffers_need_no_hash(monkeypatch):
    with iso.open("numpy") as device:
        queue = device._queue
        monkeypatch.setattr(type(queue.driver.create_buffer(4)), "__hash__", None)
        queue.abilities.info = queue.abilities.info._replace(merge_draws=True)
        target, corners = device.target(4, 4), device.buffer(COVER)
        pipeline = device.pipeline(placed, solid, blend="add")
        for position in [np.float32(COVER)] * 3 + [corners] * 40:
            target.draw(pipeline, position=position, color=(1 / 255,) * 4)
        assert (target.read() == 43).all()
