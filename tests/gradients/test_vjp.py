"""`iso.vjp`: what its function may do with its arguments, and the forms of what goes in and comes out."""

import copy
import gc

import numpy as np
import pytest

import isoshade as iso
from isoshade import GlobalId, Storage, Uniform
from isoshade.api.core.buffers import BufferCore


@iso.compute
def scaled_squares(at: GlobalId, values: Storage[float], scale: Uniform[float], out: Storage[float]) -> None:
    out[at.x] = scale * values[at.x] ** 2


@pytest.mark.with_cpu
def test_a_buffer_and_a_uniform(device):
    kernel, out = device.kernel(scaled_squares), device.buffer(np.zeros(3, np.float32))

    def squares(values, scale):
        kernel.run(3, values=values, scale=scale, out=out)
        return out

    result, pullback = iso.vjp(squares, np.array([1.0, 2, 3]), 0.5)
    assert result.tolist() == [0.5, 2, 4.5]
    d_values, d_scale = pullback(np.array([1, 10, 100]))
    assert (d_values.tolist(), d_scale) == ([1, 20, 300], 941)


@pytest.fixture
def reference():
    with iso.open("numpy") as device:
        yield device


def squaring(device, size=2):
    kernel, out = device.kernel(scaled_squares), device.buffer(np.zeros(size, np.float32))

    def squares(values, scale=1.0):
        kernel.run(size, values=values, scale=scale, out=out)
        return out

    return squares


def test_a_pullback_keeps_its_own_values_and_changes_nothing(device):
    squares, values, weights = squaring(device), np.array([1.0, 2]), np.array([1, 1], np.float32)
    constants = device.buffer([3.0, 4.0])
    first, by_values = iso.vjp(squares, values)
    _, by_scale = iso.vjp(lambda scale: squares(constants, scale), 1.0)
    values[:] = 7
    constants.write([0.0, 0.0])
    out = squares(values)
    for _ in range(2):
        assert (by_values(weights)[0].tolist(), by_scale(weights)) == ([2, 4], (25,))
    assert (first.tolist(), out.read().tolist(), weights.tolist()) == ([1, 4], [49, 49], [1, 1])


def test_writes_and_copies(device):
    def function(whole, part):
        first, second = device.buffer(whole), device.buffer(np.zeros(6))
        first.write(part, start=1)
        first.write([9.0], start=3)
        second.write(first, start=2)
        first.write(np.zeros(4))
        assert not first.read().any()
        second.write(part)
        return second, first

    outputs, pullback = iso.vjp(function, np.array([1.0, 2, 3, 4]), np.array([5.0, 6]))
    assert outputs[0].tolist() == [5, 6, 1, 5, 6, 9]
    d_whole, d_part = pullback((2.0 ** np.arange(6), np.ones(4)))
    assert (d_whole.tolist(), d_part.tolist()) == ([4, 0, 0, 0], [1 + 8, 2 + 16])


def test_dicts_unused_arguments_and_missing_gradients(reference):
    squares = squaring(reference)

    def function(named, unused):
        return {"squares": squares(named["values"], named["more"]["scale"]), "count": reference.buffer([3])}

    outputs, pullback = iso.vjp(function, {"values": [1.0, 2], "more": {"scale": 2.0}}, np.ones((2, 1)))
    assert outputs["count"].tolist() == [3]
    named, unused = pullback({"squares": [1, 1], "count": None})
    assert (named["values"].tolist(), named["more"], unused.tolist()) == ([4, 8], {"scale": 5}, [[0], [0]])
    assert not pullback({"squares": None, "count": [1]})[0]["values"].any()
    assert iso.vjp(lambda _: squares([1.0, 2]), 1.0)[1]([1, 1]) == (0,)


@iso.struct
class Light:
    color: iso.vec2
    count: int
    power: float


@iso.compute
def lit(at: GlobalId, light: Uniform[Light], others: Storage[Light], out: Storage[float]) -> None:
    out[0] = iso.dot(light.color, others[0].color) * light.power * light.count + others[0].power ** 2


def lighting(device):
    kernel, out = device.kernel(lit), device.buffer([0.0])
    return lambda light, others: kernel.run(1, light=light, others=others, out=out) or out


def test_arguments_inside_structs_and_lists(device):
    run = lighting(device)

    def function(green, power):
        light = {"color": (3, green), "count": 2, "power": power}
        return run(light, [{"color": [green, 1], "count": 0, "power": power}])

    out, pullback = iso.vjp(function, 5.0, 7.0)
    assert (out.tolist(), pullback([1])) == ([20 * 14 + 49], (4 * 14, 40 + 14))


def test_structs_as_arguments(device):
    others = np.array([(3, 1, (10, 20))], [("power", "f8"), ("count", "i4"), ("color", "f4", 2)])
    _, pullback = iso.vjp(lighting(device), Light(iso.vec2(1, 2), 2, 0.5), others)
    d_light, d_others = pullback([1])
    assert [d_light[name].tolist() for name in ("color", "count", "power")] == [[10, 20], 0, 100]
    assert [d_others[name].tolist() for name in ("color", "count", "power")] == [[[1, 2]], [0], [6]]


def test_the_integers_of_a_struct_have_no_gradient(reference):
    lights = np.ones(1, iso.dtype(Light))
    (gradient,) = iso.vjp(reference.buffer, lights)[1](lights)
    assert (gradient["count"], gradient["power"]) == (0, 1)


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x * 2,
        lambda x: np.ones(2) + x,
        lambda x: x[0],
        lambda x: np.asarray(x),
        lambda x: np.sum(x),
        lambda x: float(x),
        lambda x: iso.vec2(*x),
        lambda x: x == 0,
        copy.deepcopy,
    ],
)
def test_an_argument_is_opaque(use):
    with pytest.raises(iso.Error, match="argument 1 is opaque"):
        iso.vjp(use, np.ones(2))


def test_an_argument_has_a_shape_but_no_methods():
    with pytest.raises(AttributeError, match="no `reshape`: argument 1 is opaque"):
        iso.vjp(lambda x: x.shape == (2,) and x.reshape(1, 2), np.ones(2))


@pytest.mark.parametrize(
    "read",
    [
        lambda out: out.read(),
        lambda out: out.read_async(),
        lambda out: out.read(out=np.zeros(2, "f4")),
        np.from_dlpack,
    ],
)
def test_what_depends_on_an_argument_cannot_be_read(read, reference):
    squares = squaring(reference)
    with pytest.raises(iso.Error, match="would lose its gradient"):
        iso.vjp(lambda values: read(squares(values)), np.ones(2))
    assert squares(np.ones(2)).read().tolist() == [1, 1]


def test_mistakes_are_named(reference):
    squares, run, escaped = squaring(reference), lighting(reference), []
    _, pullback = iso.vjp(lambda values: escaped.append(values) or squares(values), np.ones(2))
    _, of_two = iso.vjp(lambda values: (squares(values),) * 2, np.ones(2))
    assert of_two(([1, 0], [1, 1]))[0].tolist() == [4, 2]
    light = Light(iso.vec2(1), 1, 1)
    with iso.open("numpy") as other:
        mistakes = {
            "takes a function": lambda: iso.vjp(np.ones(2)),
            "holds int64, which has no gradient": lambda: iso.vjp(squares, np.ones(2, np.int64)),
            "must be an array or a tensor": lambda: iso.vjp(squares, reference.buffer([1.0])),
            "must return a buffer": lambda: iso.vjp(lambda values: values, 1.0),
            "inside the function of another": lambda: iso.vjp(lambda x: iso.vjp(squares, x), 1.0),
            "belongs to another call": lambda: iso.vjp(lambda x: squares(escaped[0], x), 1.0),
            "is opaque": lambda: squares(escaped[0]),
            "stays on one device": lambda: iso.vjp(lambda x: (squares(x), other.buffer(x)), np.ones(2)),
            "has integers": lambda: iso.vjp(lambda x: run({**vars(light), "count": x}, [light]), 1.0),
            "of their own kind": lambda: iso.vjp(reference.buffer([0, 0]).write, np.ones(2)),
            "`scale`": lambda: iso.vjp(squares, np.ones(2), np.ones(3)),
            r"must have the shape \(2,\), not \(3,\)": lambda: pullback(np.ones(3)),
            "for each of the 2 outputs": lambda: of_two(np.ones(2)),
        }
        for message, mistake in mistakes.items():
            with pytest.raises(iso.Error, match=message):
                mistake()
    reference.close()
    with pytest.raises(iso.Error, match="closed"):
        pullback(np.ones(2))


@iso.compute
def gathers(at: GlobalId, values: Storage[float], picks: Storage[iso.uint], out: Storage[float]) -> None:
    out[at.x] *= values[picks[at.x] & 3]


def test_later_steps_of_an_optimiser_take_no_more_memory(device, monkeypatch):
    kernel, out, made = device.kernel(gathers), device.buffer(np.ones(4)), []
    picks, values = np.array([1, 1, 2**32 - 1, 0]), np.ones(4)

    def function(values):
        out.write(values)
        kernel.run((4, 1), values=values, picks=picks, out=out)
        return out

    def steps(count):
        for _ in range(count):
            result, pullback = iso.vjp(function, values)
            assert pullback(result)[0].tolist() == [2, 3, 1, 2]
        device.wait()
        gc.collect()
        parts = "isoshade.api", "isoshade.gradients", "isoshade.runtime"  # a driver's replays settle later
        return sum(str(type(each).__module__).startswith(parts) for each in gc.get_objects())

    objects = steps(6)
    create = device.core.driver.create_buffer
    monkeypatch.setattr(device.core.driver, "create_buffer", lambda size: made.append(size) or create(size))
    assert steps(24) <= objects
    assert made == []


def test_buffers_of_sizes_that_do_not_come_again_are_freed(reference):
    def alive():
        reference.wait()
        gc.collect()
        return sum(type(each) is BufferCore for each in gc.get_objects())

    counts = []
    for size in range(1, 21):
        iso.vjp(reference.buffer, np.ones(size))[1](np.ones(size))
        counts += [alive()] if size % 10 == 0 else []
    assert counts[0] == counts[1]


@pytest.mark.needs("extras")
def test_tensors_on_the_device_never_visit_the_host(monkeypatch):
    from support.tensor_libraries import PlainTensor, pretend_gpu

    device, library = pretend_gpu()
    monkeypatch.setattr(PlainTensor, "__array_namespace__", lambda _: library, raising=False)
    monkeypatch.setattr(PlainTensor, "dtype", property(lambda self: self.array.dtype), raising=False)
    monkeypatch.setattr(device.core, "read", lambda *_: pytest.fail("the host read a buffer"))
    with device:
        values, scale = library.tensor([1.0, 2]), library.tensor(3.0)
        out, pullback = iso.vjp(squaring(device), values, scale)
        library.fill(values, 0)
        library.fill(scale, 0)
        found = [library.values(each).tolist() for each in (out, *pullback(library.tensor([1.0, 10])))]
    assert found == [[3, 12], [6, 120], 41]


def test_a_pullback_that_dies_in_a_cycle_leaves_the_pool_sound(device):
    kernel, out = device.kernel(scaled_squares), device.buffer(np.zeros(3, np.float32))

    def squares(values):
        kernel.run(3, values=values, scale=1.0, out=out)
        return out

    for _ in range(3):
        cycle = [iso.vjp(squares, np.array([1.0, 2, 3]))[1]]
        cycle.append(cycle)
        assert cycle[0](np.ones(3))[0].tolist() == [2, 4, 6]
        del cycle
        gc.collect()
        device.wait()
