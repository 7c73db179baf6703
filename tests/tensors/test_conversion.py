"""The kernels that convert elements and strides, against numpy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import isoshade as iso
from isoshade.backend import copy_kernel
from isoshade.ir.validate import validate
from isoshade.tensors import conversion
from isoshade.tensors.elements import OF_CODE, minifloat_values
from support.tensor_libraries import PlainTensor

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def awkward(dtype):
    """Random bits at every scale, and the numbers at which rounding ties, overflows or goes subnormal."""
    dtype, random = np.dtype(dtype), np.random.default_rng(1)
    if dtype.kind == "b":
        return random.random(64) < 0.5
    bits = np.frombuffer(random.bytes(4096 * dtype.itemsize), dtype)
    if dtype.kind != "f":
        scaled = bits >> random.integers(0, 8 * dtype.itemsize, len(bits)).astype(dtype)
        ties = [
            (2**24 + odd << shift) + more for odd in (1, 3) for shift in (0, 7, 38) for more in (-1, 0, 1)
        ]
        limits = np.iinfo(dtype)
        return np.r_[scaled, np.array([n for n in (*ties, limits.min, limits.max) if n <= limits.max], dtype)]
    scaled = random.normal(size=4096) * 2.0 ** random.integers(-160, 135, 4096)
    ties = [
        1 + 2.0**-24,
        1 + 3 * 2.0**-24,
        2.0**-150,
        3 * 2.0**-150,
        2.0**128 - 2.0**103,
        1 + 2.0**-11,
        65520,
    ]
    near = np.outer(ties, [1 - 2.0**-52, 1, 1 + 2.0**-52]).ravel()
    with np.errstate(all="ignore"):
        return np.r_[bits, np.r_[scaled, near, -near, 0.0, -0.0, np.inf, -np.inf, 2**24 + 1].astype(dtype)]


def assert_same_bits(found, expected):
    assert_array_equal(found, expected, strict=True)
    assert_array_equal(np.signbit(found)[found == 0], np.signbit(expected)[found == 0])


@pytest.mark.parametrize("dtype", DTYPES)
def test_floats_are_rounded_as_numpy_does(on_gpu, dtype):
    device, library = on_gpu
    values = awkward(dtype)[None]
    for format, wanted in ("r32f", "f4"), ("r16f", "f2"):
        with np.errstate(all="ignore"):
            expected = values.astype(wanted)
        assert_same_bits(device.texture(library.tensor(values), format=format).read()[..., 0], expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_integers_are_the_nearest_that_fit(on_gpu, dtype):
    device, library = on_gpu
    values = awkward(dtype)
    exact = [0 if n != n else int(max(min(n, 2**40), -(2**40))) for n in values.tolist()]
    for wanted in "i4", "u4", "i1", "?":
        buffer = device.buffer(np.zeros(len(values), wanted))
        buffer.write(library.tensor(values))
        if wanted == "?":
            assert_array_equal(buffer.read(), values != 0)
        else:
            assert_array_equal(buffer.read(), np.clip(exact, np.iinfo(wanted).min, np.iinfo(wanted).max))


def test_every_float_widens_exactly(on_gpu):
    device, library = on_gpu
    values = awkward("f4")
    buffer = device.buffer(np.zeros(len(values)))
    buffer.write(library.tensor(values))
    with np.errstate(all="ignore"):
        assert_same_bits(library.values(library.from_dlpack(buffer)), values.astype("f8"))


def test_bfloat16(pair):
    device, library = pair
    values = np.array([[0, -1.5, 2.0**100], [2.0**-120, 255, np.inf]], "f4")
    assert_same_bits(device.buffer(library.view(library.bfloat16(values), lambda t: t.T)).read(), values.T)


@pytest.mark.parametrize(
    ("code", "one", "largest", "least", "not_numbers"),
    [
        (7, 0x30, 15.5, 2**-6, 30),
        (8, 0x38, 240, 2**-9, 14),
        (9, 0x58, 30, 2**-13, 1),
        (10, 0x38, 448, 2**-9, 2),
        (11, 0x40, 240, 2**-10, 1),
        (12, 0x3C, 57344, 2**-16, 6),
        (13, 0x40, 57344, 2**-17, 1),
    ],
)
def test_floats_of_8_bits(pretend, code, one, largest, least, not_numbers):
    device, library, _ = pretend
    for place in (1, 0), library.place:
        values = device.buffer(PlainTensor(np.arange(256, dtype="u1"), code, place)).read()
        assert (values[one], values[one + 128], values[1]) == (1, -1, least)
        assert (values[np.isfinite(values)].max(), np.isnan(values).sum()) == (largest, not_numbers)
        assert_array_equal(values, minifloat_values(OF_CODE[code, 8]))


@pytest.mark.parametrize("most_elements", [1 << 30, 7])
def test_any_strides(pretend, monkeypatch, most_elements):
    monkeypatch.setattr(conversion, "MOST_ELEMENTS", most_elements)
    device, library, _ = pretend
    random = np.random.default_rng(2)
    for axes in [1, 2, 3, 4, 5, 6, 7] * 3:
        shape = random.integers(1, 5, axes)
        array = random.integers(99, size=shape).transpose(random.permutation(axes))
        array = array[tuple(slice(None, None, random.choice([1, 1, -1, 2])) for _ in range(axes))]
        for view in array, np.broadcast_to(array[..., None], (*array.shape, 2)):
            assert_array_equal(
                device.buffer(PlainTensor(view, None, library.place)).read(), view, strict=True
            )


def test_other_numbers_are_refused(pair):
    device, library = pair
    with pytest.raises(iso.Error, match="a device holds floats, integers and bools"):
        device.buffer(library.tensor(np.zeros(2, "c8")))


def test_the_kernel_that_makes_several_copies_is_valid():
    validate(copy_kernel.program_for_several().modules[0], lowered=True)
