"""Every way of reading and writing gives the same values, and a frame makes few calls."""

import ctypes
import signal

import numpy as np
import pytest

import isoshade as iso
from isoshade_gl.raw import enums as GL
from isoshade_gl.work import reads, staging, writes
from support.gl_kit import WHITE, WHOLE, driver_of, paint, place


def open_as(hardware):
    """A device that reads in the way that suits hardware, or software, whichever it is."""
    device = iso.open("gl")
    driver_of(device)._staging.useful = hardware
    return device


@pytest.fixture(params=[True, False], ids=["as hardware", "as software"])
def device(request):
    with open_as(request.param) as opened:
        yield opened


@pytest.mark.parametrize("per_batch", [1, 3, 100])
def test_each_read_sees_its_own_moment(device, per_batch):
    target, buffer = device.target(3, 5, format="r32i"), device.buffer(np.int32([0, 0]))
    cube = device.texture(np.zeros((6, 2, 2, 1), "u1"), kind="cube")
    faces, started = np.arange(24, dtype="u1").reshape(6, 2, 2, 1), []
    for n in range(20):
        target.clear(n)
        buffer.write(np.int32([n, -n]))
        cube.write(faces + n)
        started.append([each.read_async() for each in (target, buffer, cube)])
        if n % per_batch == 0:
            device.flush()
        if n % 7 == 0:
            assert (target.read() == n).all()
    for n, (pixels, numbers, texels) in reversed(list(enumerate(started))):
        assert (pixels.result() == n).all()
        assert numbers.result().tolist() == [n, -n]
        assert np.array_equal(texels.result(), faces + n)


def test_reads_of_odd_sizes_arrive_together(device, monkeypatch):
    monkeypatch.setattr(reads, "_QUICK_SECONDS", float("inf"))
    random = np.random.default_rng(0)
    sources = [
        random.integers(0, 256, (3, 5, 1), "u1"),
        random.random((700, 333, 4), "f4"),
        random.random((1, 1, 1), "f4").astype("f2"),
        random.integers(0, 256, (1025, 1023, 4), "u1"),
    ]
    held = [*map(device.texture, sources), device.buffer(sources[1])]
    for _ in range(2):  # the second time with no fence
        started = [each.read_async() for each in held]
        assert all(map(np.array_equal, (each.result() for each in started), [*sources, sources[1]]))


@pytest.mark.parametrize("pool_bytes", [staging.POOL_BYTES, 0])
def test_large_writes_land_in_order(device, monkeypatch, pool_bytes):
    monkeypatch.setattr(staging, "POOL_BYTES", pool_bytes)
    words = np.arange(writes.STAGED_BUFFER_BYTES // 4 + 1, dtype="i4")
    texels = words[: 6 * 201 * 201].view("u1").reshape(6, 201, 201, 4)
    assert texels.nbytes >= writes.STAGED_IMAGE_BYTES
    buffer, small = device.buffer(np.zeros(len(words) + 2, "i4")), device.texture(texels[0, :2, :2])
    layered = [device.texture(0 * texels, kind=kind) for kind in ("cube", "array", "3d")]
    started = []
    for n in range(3):
        buffer.write(words + n, start=1)
        for each in layered:
            each.write(texels + n)
        small.write(texels[n, :2, :2])
        started.append([each.read_async() for each in (buffer, small, *layered)])
    for n, results in enumerate(started):
        expected = [np.pad(words + n, 1), texels[n, :2, :2], *[texels + n] * 3]
        assert all(map(np.array_equal, (each.result() for each in results), expected))


@pytest.mark.parametrize("after", ["MapBufferRange", "GetBufferParameteriv", "UnmapBuffer"])
def test_ctrl_c_while_a_staging_buffer_is_mapped_spoils_nothing(monkeypatch, after):
    with open_as(True) as device:
        gl, target = driver_of(device)._gl, device.target(512, 512, format="r32i")
        target.clear(1)
        started, real = target.read_async(), getattr(gl, after)
        device.flush()
        with monkeypatch.context() as patch:
            patch.setattr(gl, after, lambda *given: (real(*given), signal.raise_signal(signal.SIGINT)))
            with pytest.raises(KeyboardInterrupt):
                started.result()
        target.clear(2)
        later = target.read_async()
        device.flush()
        assert (started.result() == 1).all() and (later.result() == 2).all()


def test_staging_buffers_are_capped_in_bytes(monkeypatch):
    monkeypatch.setattr(staging, "POOL_BYTES", 64 << 10)
    with open_as(True) as device:
        pool = driver_of(device)._staging
        for side in (8, 64, 32, 128, 256, 64):
            target, started = device.target(side, side, format="r32i"), []
            for n in range(30):
                target.clear(n)
                started.append(target.read_async())
            assert [set(each.result().ravel()) for each in started] == [{n} for n in range(30)]
            idle = sum(each.size for buffers in pool._idle.values() for each in buffers)
            assert idle == pool._bytes <= 64 << 10
            assert idle or side == 256  # which is larger than the whole pool


def test_ctrl_c_interrupts_a_wait_and_the_read_survives_later_work(device, monkeypatch):
    gl, target = driver_of(device)._gl, device.target(2, 2, format="r32i")
    target.clear(1)
    started = target.read_async()

    def busy(*_):
        signal.raise_signal(signal.SIGINT)
        return GL.TIMEOUT_EXPIRED

    with monkeypatch.context() as patch:
        patch.setattr(gl, "ClientWaitSync", busy)
        with pytest.raises(KeyboardInterrupt):
            started.result()
    target.clear(2)
    assert (target.read() == 2).all()
    assert (started.result() == 1).all()


def test_a_read_whose_wait_failed_is_never_done_later(device, monkeypatch):
    driver, target = driver_of(device), device.target(2, 2, format="r32i")
    driver._staging.useful = False  # so that the read is put off
    started = target.read_async()
    with monkeypatch.context() as patch:
        patch.setattr(driver._gl, "ClientWaitSync", lambda *_: driver._gl.Viewport(0, 0, -1, -1))
        with pytest.raises(iso.DeviceLost, match="GL_INVALID_VALUE"):
            started.result()
    assert driver._reader.deferring is None
    with pytest.raises(iso.DeviceLost):
        started.result()


def test_the_calls_that_block_release_the_gil(device):
    gl, keeps_gil = driver_of(device)._gl, ctypes.pythonapi._func_flags_ & ~ctypes.CDLL._func_flags_
    assert gl.Viewport._flags_ & keeps_gil
    for function in (gl.ClientWaitSync, gl.Finish, gl.ReadPixels, gl.GetTexImage, gl.MapBufferRange):
        assert not function._flags_ & keeps_gil


@pytest.mark.parametrize("hardware", [True, False])
def test_a_steady_frame_makes_only_the_raw_calls_that_it_needs(calls, monkeypatch, hardware):
    monkeypatch.setattr(reads, "_QUICK_SECONDS", float("inf"))
    with open_as(hardware) as device:
        if hardware:
            driver_of(device)._state.queued_writes = None
        target, whole = device.target(8, 8), device.buffer(WHOLE)
        pipeline = device.pipeline(place, paint, blend="alpha", cull="front")
        for _ in range(3):
            calls.clear()
            target.clear((0, 0, 1, 1))
            target.draw(pipeline, point=whole, color=WHITE)
            assert (target.read() == 255).all()
        needed = {"ClearBufferfv", "DrawArraysInstanced", "ReadPixels", "GetError"}
        assert set(calls) == (needed if hardware else needed | {"FenceSync", "ClientWaitSync", "DeleteSync"})
        assert calls["ClearBufferfv"] == calls["ReadPixels"] == 1
