"""The sums of what many pixels add to the words of one buffer."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import Storage, vec2, vec4
from isoshade.gradients import memory
from isoshade.gradients.kernels import spool, sums
from isoshade.gradients.kernels.words import MOST_INVOCATIONS

WIDTH, HEIGHT = 21, 10  # not whole tiles
PIXELS = np.arange(WIDTH * HEIGHT).reshape(HEIGHT, WIDTH)


@iso.fragment
def by_run(at: iso.FragCoord, table: Storage[float]) -> float:
    return table[(int(at.y) * WIDTH + int(at.x)) // 50]


@iso.fragment
def in_a_loop(at: iso.FragCoord, table: Storage[float]) -> float:
    total = 0.0
    for number in range(int(at.x) % 5):
        total += table[number]
    return total


@iso.fragment
def in_a_long_loop(at: iso.FragCoord, table: Storage[float]) -> float:
    total = 0.0
    for number in range(3 + int(at.x)):
        total += table[number // 100]
    return total


@iso.fragment
def many_places(at: iso.FragCoord, table: Storage[vec4]) -> float:
    return sum([iso.dot(table[int(at.x) % 2 + number], vec4(1, 2, 3, 4)) for number in range(13)], 0.0)


def gradient(device, shader, table, weights):
    pipeline, target = device.pipeline(iso.fullscreen, shader), device.target(WIDTH, HEIGHT, format="r32f")
    _, pullback = iso.vjp(lambda table: target.draw(pipeline, 3, table=table) or target, table)
    return pullback(weights[..., None])[0]


def test_each_word_keeps_its_own_scale_and_its_own_infinities(device):
    weights = np.array([1e-30, -1e30, 1, 1, 1])[PIXELS // 50]
    weights.flat[[120, 150, 199]] = -np.inf, np.inf, -np.inf
    found = gradient(device, by_run, np.ones(5), weights)
    assert found == pytest.approx([50e-30, -50e30, -np.inf, np.nan, 10], rel=1e-6, abs=0, nan_ok=True)


def test_reads_in_a_loop(device):
    expected = [PIXELS[:, np.arange(WIDTH) % 5 > number].sum() for number in range(4)]
    assert gradient(device, in_a_loop, np.ones(4), 1.0 * PIXELS).tolist() == expected


def test_a_sum_that_would_wrap_round_is_not_a_number(device, monkeypatch):
    zeros_within = memory.zeros_within

    def nearly_full(device, words, dtype):
        """The sums of the last word come last. They stand for billions of earlier amounts."""
        buffer = zeros_within(device, words, dtype)
        buffer.write(np.array([-1, 2**31 - 1], "i4"), words - 2)
        return buffer

    monkeypatch.setattr(memory, "zeros_within", nearly_full)
    found = gradient(device, in_a_long_loop, np.ones(1), np.ones((HEIGHT, WIDTH)))
    assert np.isnan(found).all()


@pytest.mark.parametrize("invocations", [2**26, 2**26 + 1, MOST_INVOCATIONS])
def test_the_sums_that_are_not_checked_have_room_for_the_largest_run(invocations):
    sharing = -(-invocations // sums._copies_of(1 << 30, invocations))
    assert sharing * sums.MOST_ADDED_TOGETHER * 2**30 <= 2**62


def test_more_reads_than_wait_for_the_end_of_the_kernel(device):
    even, odd = PIXELS[:, ::2].sum(), PIXELS[:, 1::2].sum()
    expected = np.outer([even, *[even + odd] * 12, odd], (1, 2, 3, 4))
    assert np.array_equal(gradient(device, many_places, np.ones((14, 4)), 1.0 * PIXELS), expected)


@iso.vertex
def placed(at: vec2) -> vec4:
    return vec4(at, 0.5, 1)


@iso.fragment
def tinted(at: iso.FragCoord, tint: iso.Uniform[float]) -> float:
    return tint * at.x


def test_without_exact_the_gradient_is_close(device):
    target, found = device.target(WIDTH, HEIGHT, format="r32f"), []
    for exact in True, False:
        pipeline = device.pipeline(placed, tinted, exact=exact)

        def picture(at, tint, pipeline=pipeline):
            target.clear()
            target.draw(pipeline, at=at, tint=tint)
            return target

        pixels, pullback = iso.vjp(picture, np.array([[-0.8, -0.7], [0.9, -0.5], [0.1, 0.8]]), 2.0)
        found.append(np.append(*pullback(pixels)))
    assert found[0].all() and found[1] == pytest.approx(found[0], rel=1e-4)


def test_edges_that_overflow_the_spool_give_the_same_bits(device, monkeypatch):
    pipeline, target = device.pipeline(placed, tinted), device.target(WIDTH, HEIGHT, format="r32f")

    def picture(at):
        target.clear()
        target.draw(pipeline, at=at, tint=2.0)
        return target

    pixels, pullback = iso.vjp(picture, np.array([[-0.8, -0.7], [0.9, -0.5], [0.1, 0.8]]))
    (expected,) = pullback(pixels)
    for room in range(1, 60):  # one of these is filled exactly
        monkeypatch.setattr(spool, "MOST_ENTRIES", room)
        assert expected.all() and np.array_equal(pullback(pixels)[0], expected)


@iso.fragment
def numbered(number: iso.PrimitiveIndex) -> float:
    return number * 37 % 101 / 100


@pytest.mark.parametrize("blend", [None, "alpha"])
def test_any_number_of_edges_gives_the_bits_of_a_full_second_pass(device, monkeypatch, blend):
    """The edges go from fewer than the kernel has invocations, to more than the spool's buffer can hold."""
    pipeline, target = device.pipeline(placed, numbered, blend=blend), device.target(32, 33, format="r32f")
    random = np.random.default_rng(0)
    corners = (random.uniform(-1, 1, (1500, 1, 2)) + random.uniform(-0.2, 0.2, (1500, 3, 2))).reshape(-1, 2)

    def picture(at):
        target.clear()
        target.draw(pipeline, at=at)
        return target

    def gradient(triangles):
        pixels, pullback = iso.vjp(picture, corners[: 3 * triangles])
        return pullback(pixels - 0.5)[0]

    found = {triangles: gradient(triangles) for triangles in (20, 100, 200, 250, 300, 600, 1500)}
    monkeypatch.setattr(spool, "MOST_ENTRIES", 1)
    for triangles, each in found.items():
        assert each.any() and np.array_equal(each, gradient(triangles))


@iso.struct
class Valued:
    position: iso.Position
    value: float


@iso.vertex
def valued(at: vec2, value: float, factor: iso.PerInstance[float]) -> Valued:
    return Valued(vec4(at, 0.5, 1), value * factor)


@iso.fragment
def shown(value: float) -> float:
    return value


@pytest.mark.parametrize(("pictures", "instances", "summed"), [(1, 1, 1), (2, 1, 2), (1, 2, 2)])
def test_an_attribute_is_summed_only_if_its_vertices_are_shaded_more_than_once(
    device, monkeypatch, pictures, instances, summed
):
    pipeline = device.pipeline(valued, shown)
    target, at = device.target(WIDTH, HEIGHT, format="r32f", batch=pictures), [(-1, -1), (3, -1), (-1, 3)]

    def picture(value):
        target.draw(pipeline, at=at, value=value, factor=np.ones(instances))
        return target

    pixels, pullback = iso.vjp(picture, np.ones(3))
    made, zeros_within = [], memory.zeros_within
    monkeypatch.setattr(memory, "zeros_within", lambda *given: made.append(1) or zeros_within(*given))
    assert pullback(pixels)[0] == pytest.approx(pixels.size * np.array([0.5, 0.25, 0.25]), rel=1e-5)
    assert len(made) == summed
