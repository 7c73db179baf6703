"""`from_dlpack` and `read(out=)`."""

import ctypes
import gc
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import isoshade as iso
from isoshade.tensors import pool
from support.tensor_libraries import Jax, PlainTensor, inside

NUMBERS = np.arange(2 * 3 * 5 * 4).reshape(2, 3, 5, 4)


def assert_same(found, expected):
    assert_array_equal(found, expected, strict=True)


def test_a_tensor_is_what_read_gives(pair):
    device, library = pair
    formats = {"color": "rgba8", "id": "r32i", "half": "rg16f", "byte": "r8"}
    target, batch = device.target(5, 3, format=formats, depth=True), device.target(5, 3, depth=True, batch=4)
    target.clear((1, 0.2, 0, 1), id=-7, half=0.5, byte=1, depth=0.25)
    batch.clear(0.6)
    stack = device.texture(NUMBERS[..., :1].astype("u1"), kind="array", mipmaps=True)
    exporters = [target, target.depth, *[target[name] for name in formats], batch, batch.depth, stack]
    exporters += [stack.target(layer=1), stack.target(layer=1, level=1)["color"]]
    for exporter in exporters:
        assert_same(library.values(library.from_dlpack(exporter)), exporter.read())


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i2", "i4", "u4", "i8", "f2", "f4", "f8"])
def test_a_buffer_keeps_its_dtype_and_shape(pair, dtype):
    device, library = pair
    for values in (NUMBERS - 60 * (dtype[0] != "u")).astype(dtype), np.zeros((0, 3), dtype):
        assert_same(library.values(library.from_dlpack(device.buffer(values))), values)


def test_a_tensor_is_the_callers_own_and_outlives_its_device(pair):
    device, library = pair
    buffer = device.buffer(np.ones(9, "f4"))
    first, second = library.from_dlpack(buffer), library.from_dlpack(buffer)
    if not isinstance(library, Jax):
        library.fill(second, 5)
    assert_same(buffer.read(), np.ones(9, "f4"))
    buffer.write(np.zeros(9))
    device.close()
    gc.collect()
    assert_same(library.values(first), np.ones(9, "f4"))
    with pytest.raises(iso.Error, match="closed"):
        library.from_dlpack(buffer)


def test_a_tensor_may_be_dropped_while_its_stream_still_needs_it(pair):
    device, library = pair
    target, copies = device.target(1024, 1024, format="r32i"), []
    library.clone(library.from_dlpack(target))
    with library.late_stream():
        for number in range(12):
            target.clear(number)
            copies.append(library.clone(library.from_dlpack(target)))
    assert [set(np.unique(library.values(copy))) for copy in copies] == [{number} for number in range(12)]


def test_both_kinds_of_capsule_and_the_options(pair):
    device, _ = pair
    buffer = device.buffer(NUMBERS.astype("f4"))
    place = buffer.__dlpack_device__()
    legacy, versioned = buffer.__dlpack__(), buffer.__dlpack__(max_version=(1, 9), dl_device=place, copy=True)
    assert (inside(versioned).major, inside(versioned).flags) == (1, 2)  # a copy, and writable
    for tensor in inside(legacy), inside(versioned).tensor:
        assert (tensor.device_type, tensor.device_id, tensor.ndim, tensor.code, tensor.bits) == (
            *place,
            4,
            2,
            32,
        )
    assert "versioned" not in repr(buffer.__dlpack__(max_version=(0, 8)))
    assert_same(np.from_dlpack(buffer, device="cpu"), buffer.read())
    for options, message in [
        ({"copy": False}, "always a copy"),
        ({"dl_device": (2, 9)}, "cannot be exported to"),
        ({"dl_device": (1, 0), "stream": 5}, "has no stream"),
    ]:
        with pytest.raises(BufferError, match=message) as caught:
            buffer.__dlpack__(**options)
        assert isinstance(caught.value, iso.Error)
    with pytest.raises(BufferError, match="a tensor cannot hold"):
        device.buffer(np.zeros(2, [("x", "f4")])).__dlpack__()
    buffer.release()
    with pytest.raises(iso.Error, match="released"):
        buffer.__dlpack__()


def test_read_fills_a_tensor_of_any_stride(pair):
    device, library = pair
    texture = device.texture(NUMBERS[0].astype("u1"), mipmaps=True)
    whole = library.tensor(np.zeros((4, 3, 11), "u1"))
    out = library.view(whole, lambda array: array[:, :, 1::2].swapaxes(0, 1).swapaxes(1, 2))
    if isinstance(library, Jax):
        with pytest.raises(iso.Error, match="cannot be changed"):
            texture.read(out=out)
        return
    assert texture.read(out=out) is out
    assert_same(library.values(out), texture.read())
    assert not library.values(whole)[:, :, ::2].any()
    buffer, target = device.buffer(NUMBERS - 9), device.target(2, 2, format="r32f")
    target.clear(3)
    for read in buffer.read, target.read, lambda **out: texture.read(1, **out):
        assert_same(library.values(read(out=library.tensor(np.zeros_like(read())))), read())


def test_read_keeps_its_place_in_the_callers_stream(pair):
    device, library = pair
    buffer, out = device.buffer(np.ones(1 << 16, "f4")), library.tensor(np.zeros(1 << 16, "f4"))
    with library.late_stream():
        library.fill(out, 7)
        before = library.clone(out)
        after = library.clone(buffer.read(out=out))
    assert (set(library.values(before)), set(library.values(after))) == ({7}, {1})


def test_read_fills_a_tensor_from_a_buffer_of_the_other_byte_order(pair):
    device, library = pair
    if isinstance(library, Jax):
        pytest.skip("JAX's arrays cannot be filled")
    numbers = np.array([1, 258, -3], np.int16)
    buffer = device.buffer(numbers.astype(numbers.dtype.newbyteorder()))
    assert_same(library.values(buffer.read(out=library.tensor(np.zeros_like(numbers)))), numbers)


def test_read_fills_an_array(device):
    buffer, out = device.buffer(NUMBERS), np.zeros(NUMBERS.shape[::-1], NUMBERS.dtype).T
    assert buffer.read(out=out) is out
    assert_same(out, NUMBERS)


def test_read_refuses_what_it_cannot_fill(pretend):
    device, library, _ = pretend
    buffer, frozen = device.buffer(np.ones(3, "f4")), np.zeros(3, "f4")
    frozen.flags.writeable = False
    repeated = np.lib.stride_tricks.as_strided(np.zeros(1, "f4"), (3,), (0,))
    for wrap in np.asarray, PlainTensor, lambda array: PlainTensor(array, None, library.place):
        for array, message in [
            (np.zeros(4, "f4"), r"must be float32 of shape \(3,\), not float32 of shape \(4,\)"),
            (np.zeros(3, "f8"), "not float64"),
            (frozen, "read-only|cannot be changed"),
            (repeated, "repeats one element"),
        ]:
            with pytest.raises(iso.Error, match=message):
                buffer.read(out=wrap(array))
    for other in [0, 0, 0], buffer:
        with pytest.raises(iso.Error, match="must be an array or a tensor"):
            buffer.read(out=other)


def test_a_loop_stops_allocating(pretend):
    device, library, exchange = pretend
    target = device.target(64, 64, depth=True)
    counts = []
    for _ in range(3):
        for _ in range(200):
            _held = [library.from_dlpack(each) for each in (target, target.depth)]
        counts.append(exchange.allocations)
    assert counts[0] == counts[2] and exchange.held_streams == [9]


def test_idle_memory_is_bounded_and_goes_with_the_device(pretend, monkeypatch):
    monkeypatch.setattr(pool, "_IDLE_BYTES", 8 << 20)
    device, library, exchange = pretend
    target = device.target(512, 512)
    tensors = [library.from_dlpack(target) for _ in range(40)]
    del tensors[1:]
    device.wait()
    assert exchange.allocated == 9 << 20
    device.close()
    assert exchange.allocated == 1 << 20
    tensors.clear()
    assert exchange.allocated == 0


def test_exhausted_memory_loses_nothing(pretend):
    device, library, exchange = pretend
    small, large = device.target(256, 256), device.target(512, 512)
    exchange.capacity = 1 << 20
    tensors = [library.from_dlpack(small) for _ in range(4)]
    large.clear(1)
    with pytest.raises(iso.Error, match="out of memory"):
        library.from_dlpack(large)
    tensors.clear()
    assert library.values(library.from_dlpack(large)).min() == 255


def test_the_deleter_runs_on_another_thread_without_the_gil(pretend):
    device, _, exchange = pretend
    capsule = device.target(2, 2).__dlpack__(max_version=(1, 0))
    managed, used = inside(capsule), b"used_dltensor_versioned"
    rename = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
    rename(("PyCapsule_SetName", ctypes.pythonapi))(capsule, used)
    device.close()
    assert exchange.allocated
    deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(managed.deleter)  # such a call lets go of the GIL
    thread = threading.Thread(target=deleter, args=[ctypes.addressof(managed)])
    thread.start()
    thread.join()
    assert not exchange.allocated


@pytest.mark.parametrize("closes", [False, True])
def test_the_deleter_keeps_an_exception_that_is_being_raised(pair, closes):
    device, library = pair
    target = device.target(2, 2)
    with pytest.raises(ZeroDivisionError):
        print(library.from_dlpack(target), target.__dlpack__(), closes and device.close(), 1 / 0)


def test_tensors_may_be_alive_at_exit():
    program = """
from support.tensor_libraries import pretend_gpu
device, library = pretend_gpu()
target = device.target(2, 2)
kept = [library.from_dlpack(target), target.__dlpack__()]
kept.append(kept)
"""
    command = [sys.executable, "-X", "dev", "-c", program]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, "")


def test_images_that_are_exported_together_share_a_launch(pretend):
    device, library, exchange = pretend
    target = device.target(9, 7, format={"color": "rgba8", "id": "r32i"}, depth=True)
    launches = []
    for number in range(3):
        target.clear(number / 2, id=number, depth=1 - number / 2)
        before, images = exchange.launches, (target["color"], target.depth, target["id"], target["id"])
        tensors = [library.from_dlpack(image) for image in images]
        launches.append(exchange.launches - before)
        library.fill(tensors[2], 9)  # the two of one image are apart
        for at in 0, 1, 3:
            assert_same(library.values(tensors[at]), images[at].read())
    assert launches == [3, 1, 1]  # the first copies of each frame start with its batch


@pytest.mark.parametrize("change", ["clear", "write", "large write", "tensor", "release"])
def test_a_copy_that_was_made_ahead_is_never_stale(on_gpu, change):
    device, library = on_gpu
    ones = np.ones((300, 300), "f4")
    first, second = device.target(2, 2), device.texture(ones * 0)
    for exporters in (first, second), (first,):
        device.wait()
        for exporter in exporters:
            library.from_dlpack(exporter)
    {
        "clear": lambda: second.target().clear(1),
        "write": lambda: second.write(ones[:2], at=(0, 0)),
        "large write": lambda: second.write(ones),
        "tensor": lambda: second.write(library.tensor(ones)),
        "release": second.release,
    }[change]()
    if change == "release":
        device.wait()
        assert not library.values(library.from_dlpack(first)).any()
    else:
        assert library.values(library.from_dlpack(second))[0, 0] == 1
