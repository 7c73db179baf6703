"""The integer fields of a buffer of structs keep their values, as a plain buffer's integers do."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import ivec2, uint, vec4

LARGE = 3_000_000_000


@iso.struct
class Inner:
    pair: ivec2


@iso.struct
class Item:
    weight: float
    count: uint
    inner: Inner


@iso.struct
class SignedItem:
    weight: float
    count: int
    inner: Inner


@iso.struct
class Count:
    count: float


@iso.compute
def total(items: iso.Storage[Item], out: iso.Storage[float]) -> None:
    out[0] = float(items[0].count) + float(items[0].inner.pair.y)


@iso.compute
def store_large(items: iso.Storage[Item]) -> None:
    items[0].count = uint(LARGE)
    items[0].inner.pair = ivec2(-1, 2)


@iso.compute
def store_negative(items: iso.Storage[SignedItem]) -> None:
    items[0].count = -5


@iso.struct
class Point:
    position: iso.Position
    shade: float


@iso.vertex
def from_uint(count: uint) -> Point:
    return Point(vec4(0, 0, 0, 1), float(count))


@iso.vertex
def from_float(count: float) -> Point:
    return Point(vec4(0, 0, 0, 1), count)


@iso.vertex
def from_struct(count: Count) -> Point:
    return Point(vec4(0, 0, 0, 1), count.count)


@iso.fragment
def shaded(shade: float) -> vec4:
    return vec4(shade)


def items(count, pair=(0, 0), counts="i4", pairs="u4"):
    dtype = [("weight", "f8"), ("count", counts), ("inner", [("pair", pairs, 2)])]
    return np.array([(-0.5, count, (pair,))], dtype)


def drawer(device, vertex):
    target = device.target(1, 1, format="r32f")
    pipeline = device.pipeline(vertex, shaded, topology="points")

    def draw(count):
        target.draw(pipeline, count=count)
        return target.read().item()

    return draw


@pytest.mark.parametrize("counts", ["i1", "i4", ">i4", "i8"])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        ((-1, (0, 0)), "`count` in `items` holds -1, which does not fit uint32"),
        ((1, (0, LARGE)), f"`pair` in `inner` in `items` holds {LARGE}, which does not fit int32"),
    ],
)
def test_a_field_that_does_not_fit_is_refused_as_in_an_array(device, counts, values, message):
    good, bad = items(3, (0, 4), counts), items(*values, counts)
    kernel, out = device.kernel(total), device.buffer([0.0])
    buffer = device.buffer(np.concatenate([good, good]).astype(good.dtype))
    for rows in (1, 2):
        for _ in range(2):
            kernel.run(1, items=buffer, out=out)
        assert out.read().item() == 7
        buffer.write(bad.repeat(rows))
        for given in (bad, buffer, device.buffer(bad)):
            with pytest.raises(iso.Error, match=message):
                kernel.run(1, items=given, out=out)
        buffer.write(good.repeat(rows))


def test_only_the_fields_that_change_sign_are_checked(device):
    kernel, out = device.kernel(total), device.buffer([0.0])
    for given, expected in ((items(3, (-1, -9), pairs="i4"), -6), (items(-1)[:0], 0)):
        kernel.run(1, items=device.buffer(given), out=out)
        assert out.read().item() == expected


def test_a_field_is_checked_as_an_attribute(device):
    draw, buffer = drawer(device, from_uint), device.buffer(items(3, (-1, -1), pairs="i4"))
    assert draw(buffer["count"]) == 3
    buffer.write(items(-1))
    with pytest.raises(iso.Error, match="`count` holds -1, which does not fit uint32"):
        draw(buffer["count"])


def test_a_64_bit_field_holds_what_was_stored_as_either_sign(device):
    buffer, draw = device.buffer(items(0, counts="i8", pairs="i8")), drawer(device, from_float)
    kernels = {LARGE: device.kernel(store_large), -5: device.kernel(store_negative)}
    for value in [*kernels, *kernels, LARGE]:
        kernels[value].run(1, items=buffer)
        expected = items(value, (-1, 2), "i8", "i8")
        assert buffer.read().dtype == expected.dtype and buffer.read() == expected
        assert draw(buffer["count"]) == pytest.approx(value)
    buffer.write(items(-7))
    assert buffer.read()["count"] == draw(buffer["count"]) == -7


def test_a_struct_attribute_converts_a_64_bit_field_by_the_sign_that_was_stored(device):
    @iso.struct
    class Unsigned:
        count: uint

    @iso.compute
    def store(counts: iso.Storage[Unsigned]) -> None:
        counts[0].count = uint(LARGE)

    buffer, draw = device.buffer(np.array([(2,)], [("count", "i8")])), drawer(device, from_struct)
    assert draw(buffer) == 2
    device.kernel(store).run(1, counts=buffer)
    assert draw(buffer) == pytest.approx(LARGE)


def test_a_negative_that_was_stored_is_not_read_from_an_unsigned_64_bit_field(device):
    buffer = device.buffer(items(0, counts="u8"))
    device.kernel(store_negative).run(1, items=buffer)
    with pytest.raises(iso.Error, match="`count` in the buffer holds -5, which does not fit uint64"):
        buffer.read()


@iso.struct
class Weighed:
    weight: float
    count: iso.uint


@iso.compute
def count_far(items: iso.Storage[Weighed]) -> None:
    items[0].count = iso.uint(3_000_000_000)


def test_structs_with_a_gradient_can_replace_those_whose_sign_was_stored(device):
    values = np.array([(1.5, 2)], [("weight", "f8"), ("count", "i8")])
    items = device.buffer(values)
    device.kernel(count_far).run(1, items=items)
    found, pullback = iso.vjp(lambda given: items.write(given) or items, values)
    assert found.tolist() == [(1.5, 2)]
    assert pullback(values)[0]["weight"].tolist() == [1.5]
