"""An array that was read is the caller's, whatever happens next."""

import gc
import pickle

import numpy as np
import pytest

import isoshade as iso
from isoshade.runtime import readback


def filled(target, value):
    target.clear(value / 255)
    return target


def test_kept_frames_and_their_slices_never_change(backend):
    with iso.open(backend) as device:
        target = device.target(33, 17)
        kept = {}
        for value in range(60):
            pixels = filled(target, value).read()
            if value % 3 == 0:
                kept[value] = pixels if value % 2 else pixels[5:, ::2]
    gc.collect()
    assert all((pixels == value).all() for value, pixels in kept.items())
    assert (pickle.loads(pickle.dumps(kept[9])) == 9).all()
    kept[3][:] = 0


def test_a_dropped_frames_memory_is_used_again(device):
    target = device.target(64, 64)
    assert len({target.read().ctypes.data for _ in range(10)}) == 1


def test_async_reads_give_their_own_frames_in_any_order(device):
    target = device.target(300, 300)
    for _ in range(2):
        pending = [filled(target, value).read_async() for value in range(40)]
        del pending[::2]
        assert [read.result()[-1, -1, 0] for read in reversed(pending)] == list(range(39, 0, -2))


def test_a_read_under_way_survives_close(backend):
    with iso.open(backend) as device:
        pending = filled(device.target(8, 8), 7).read_async()
    assert (pending.result() == 7).all()


def test_the_pool_stays_under_its_cap_and_forgotten_frames_stay_whole(device, monkeypatch):
    monkeypatch.setattr(readback, "POOL_BYTES", 5 << 14)
    target, kept = device.target(64, 64), []
    for value in range(20):
        target.read()
        kept.append(filled(target, value).read())
        assert device._queue._blocks._bytes <= 5 << 14
    assert (filled(device.target(200, 200), 99).read() == 99).all()
    assert [np.unique(pixels).tolist() for pixels in kept] == [[value] for value in range(20)]


def test_a_read_whose_batch_failed_gives_an_error_and_no_pixels(device, monkeypatch):
    target = filled(device.target(2, 2), 5)
    device.flush()
    pending = target.read_async()

    def exhausted(commands, wait):
        raise iso.Error("out of device memory")

    with monkeypatch.context() as patch:
        patch.setattr(device.driver, "submit", exhausted)
        with pytest.raises(iso.Error, match="out of device memory"):
            device.flush()
    with pytest.raises(iso.Error, match="the read did not finish: out of device memory"):
        pending.result()
    assert (target.read() == 5).all()
