"""Coverage, clipping and the order of fragments, against rules worked out in the plainest way."""

import operator
import tracemalloc
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec2, vec4
from support.soups import Varyings, at_pixels, place, soup

SIZE = 16
SAMPLES = {1: [(4, 4)], 4: [(3, 1), (7, 3), (1, 5), (5, 7)]}  # in eighths of a pixel


@iso.fragment
def colored(v: Varyings) -> vec4:
    return v.color


def counted(device, points, samples=1, size=SIZE, **state):
    """How many of each pixel's samples are covered, summed over the primitives."""
    target = device.target(size, size, format="r32f", samples=samples)
    pipeline = device.pipeline(place, colored, blend="add", **state)
    target.draw(pipeline, point=points, color=np.ones((len(points), 4)))
    return target.read()[..., 0] * samples


def covers(triangle, x, y):
    """The top-left rule: a sample on an edge counts as a little to the right, and less than that down."""
    x, y = x + Fraction(1, 10**4), y + Fraction(1, 10**8)
    edges = zip(triangle, triangle[1:] + triangle[:1], strict=True)
    sides = [(bx - ax) * (y - ay) - (by - ay) * (x - ax) for (ax, ay), (bx, by) in edges]
    return min(sides) > 0 or max(sides) < 0


@pytest.mark.parametrize("samples", [1, 4])
def test_triangles_follow_the_top_left_rule(device, samples):
    eighths = np.random.default_rng(0).integers(-2, 18, (24, 3, 2)) * 4 + (samples > 1)
    expected = np.zeros((8, 8))
    for triangle, x, y, (dx, dy) in product(eighths.tolist(), range(8), range(8), SAMPLES[samples]):
        expected[y, x] += covers(triangle, 8 * x + dx, 8 * y + dy)
    assert (counted(device, at_pixels(eighths / 8, 8), samples, 8) == expected).all()


@pytest.mark.parametrize(("past_the_centre", "covered"), [(0.4 / 256, 1), (0.6 / 256, 0)])
def test_vertices_snap_to_a_256th_of_a_pixel(device, past_the_centre, covered):
    left = 3.5 + past_the_centre
    assert counted(device, at_pixels([(left, 0), (left, 16), (16, 8)], SIZE))[8, 3] == covered


def diamonds_left(start, end):
    """The pixels of the diamond-exit rule, with the nudge that the specification gives the ends."""
    nudge = Fraction(1, 10**4)
    start, end = ((x - nudge, y - nudge**2) for x, y in (start, end))
    for x, y in product(range(8), repeat=2):
        a, b = ([Fraction(p[0] - 4 * x - 2), Fraction(p[1] - 4 * y - 2)] for p in (start, end))
        bends = [p / (p - q) for p, q in zip(a, b, strict=True) if p * q < 0]
        nearest = min(sum(abs(p + (q - p) * t) for p, q in zip(a, b, strict=True)) for t in (0, 1, *bends))
        if nearest < 2 <= sum(map(abs, b)):
            yield y, x


def test_lines_follow_the_diamond_exit_rule(device):
    """The ends lie on quarters of a pixel, so most are ties."""
    for quarters in np.random.default_rng(0).integers(-3, 36, (12, 20, 2, 2)):
        expected = np.zeros((8, 8))
        for start, end in quarters.tolist():
            for pixel in diamonds_left(start, end):
                expected[pixel] += 1
        assert (counted(device, at_pixels(quarters / 4, 8), size=8, topology="lines") == expected).all()


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("reach", [3, 1e4, 1e9, 1e30])
def test_a_fan_that_reaches_far_outside_covers_each_sample_once(device, reach, samples):
    angles = np.linspace(0, 2 * np.pi, 11, endpoint=False) + 0.1
    rim = np.column_stack([reach * np.cos(angles), reach * np.sin(angles), np.full(11, 0.5), np.ones(11)])
    fan = np.stack([np.tile((0.1, -0.2, 0.5, 1), (11, 1)), rim, np.roll(rim, 1, axis=0)], axis=1)
    assert (counted(device, fan.reshape(-1, 4), samples) == samples).all()


@pytest.mark.parametrize("topology", ["triangles", "lines", "points"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("axis", range(4))
def test_a_position_that_is_not_finite_drops_its_primitive_alone(device, axis, value, topology):
    points = soup(12)["point"]
    rest = counted(device, points[{"triangles": 3, "lines": 2, "points": 1}[topology] :], topology=topology)
    points[0, axis] = value
    assert rest.any()
    assert (counted(device, points, topology=topology) == rest).all()


@pytest.mark.parametrize("topology", ["triangles", "lines", "points"])
def test_positions_of_any_size_draw_without_a_warning(device, topology):
    values = np.array([0, 1e-45, 1e-20, 0.5, 1, 1e20, 3e38], "f4")
    points = np.random.default_rng(0).choice([*values, *-values], (6000, 4))
    assert counted(device, points, topology=topology).any()


def test_varyings_are_right_on_a_floor_that_passes_behind_the_eye(device):
    @iso.struct
    class Floor:
        position: iso.Position
        distance: float
        row: iso.NoPerspective[float]
        number: iso.Flat[float]

    @iso.vertex
    def floor(at: vec2, index: iso.VertexIndex) -> Floor:
        return Floor(vec4(at.x, 1, at.y - 0.01, at.y), at.y, 1 / at.y, index + 5)

    @iso.fragment
    def show(v: Floor, coord: iso.FragCoord) -> vec4:
        return vec4(v.distance, v.row, v.number, coord.w)

    target = device.target(SIZE, SIZE, format="rgba32f")
    target.draw(device.pipeline(floor, show), at=[(0, -50), (1000, 100), (-1000, 100)])
    above, below = np.split(target.read(), 2)
    rows = (np.arange(8)[:, None] + 0.5) / 8
    assert not above.any()
    expected = np.stack(np.broadcast_arrays(1 / rows, rows, np.full(SIZE, 5), rows), axis=2)
    np.testing.assert_allclose(below, expected, rtol=4e-3)  # the far edge moves as it snaps


@iso.fragment
def cut_out(v: Varyings) -> vec4:
    if v.color.a < 0.3:
        iso.discard()
    return v.color


@iso.struct
class Deep:
    color: vec4
    depth: iso.FragDepth


@iso.fragment
def deepened(v: Varyings) -> Deep:
    return Deep(v.color, 1 - v.position.z)


TESTS = {
    "never": lambda new, old: False,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "always": lambda new, old: True,
}


@pytest.mark.parametrize("shader", [colored, cut_out, deepened])
@pytest.mark.parametrize("write", [True, False])
@pytest.mark.parametrize("test", TESTS)
def test_overlapping_fragments_take_effect_in_order(device, test, write, shader):
    random = np.random.default_rng(0)
    pixels, depths = random.integers(0, 4, (300, 2)), random.integers(0, 9, 300) / 8
    colors = random.random((300, 4), "f4")
    for blend, samples in product((None, "premultiplied"), (1, 4)):
        expected, stored = np.zeros((4, 4, 4), "f2"), np.full((4, 4), 0.5)
        for (x, y), z, color in zip(
            pixels, 1 - depths if shader is deepened else depths, colors, strict=True
        ):
            if not (shader is cut_out and color[3] < 0.3) and TESTS[test](z, stored[y, x]):
                stored[y, x] = z if write else stored[y, x]
                expected[y, x] = color + expected[y, x].astype("f4") * (1 - color[3]) if blend else color
        target = device.target(4, 4, format="rgba16f", depth=True, samples=samples)
        target.clear(depth=0.5)
        state = {"topology": "points", "depth_test": test, "depth_write": write, "blend": blend}
        target.draw(
            device.pipeline(place, shader, **state), point=at_pixels(pixels + 0.5, 4, depths), color=colors
        )
        assert (target.read() == expected).all()
        assert (target.depth.read() == stored).all()


@pytest.mark.parametrize("indices", [None, [0, 1, 2, 2, 1, 0]])
def test_a_run_of_draws_equals_the_same_draws_one_at_a_time(device, indices):
    @iso.vertex
    def moved(point: vec4, by: iso.Uniform[vec2], copy: iso.InstanceIndex) -> vec4:
        return point + vec4(by * (copy + 1), 0, 0)

    @iso.fragment
    def tinted(tint: iso.Uniform[vec4], rounds: iso.Uniform[int]) -> vec4:
        total = vec4(0)
        for _ in range(rounds):
            total += tint / 4
        return total

    def picture(after_each):
        target, random = device.target(SIZE, SIZE), np.random.default_rng(0)
        pipeline, points = device.pipeline(moved, tinted, blend="alpha"), device.buffer(soup(3, 1)["point"])
        geometry = iso.Geometry(indices=indices and device.buffer(indices), instances=2)
        for n in range(50):
            target.draw(
                pipeline,
                geometry,
                point=points,
                by=random.normal(size=2),
                tint=random.random(4),
                rounds=n % 5,
            )
            after_each()
        return target.read()

    together = picture(lambda: None)
    assert len(np.unique(together)) > 30
    assert (together == picture(device.wait)).all()


def test_derivatives_have_helper_lanes_that_store_nothing(device):
    @iso.fragment
    def slopes(at: iso.FragCoord, count: iso.Storage[int]) -> vec4:
        iso.atomic_add(count, 0, 1)
        if at.x == 2.5:
            iso.discard()
        return vec4(iso.dfdx(at.x * at.x), iso.dfdy(at.x * at.y), 0, 1)

    points = at_pixels([(1, 1), (14, 3), (2, 15)], SIZE)
    target, count = device.target(SIZE, SIZE, format="rgba32f"), device.buffer([0])
    target.draw(device.pipeline(place, slopes), point=points, color=points, count=count)
    covered, x = counted(device, points), np.arange(SIZE)
    assert count.read()[0] == covered.sum()
    slope = np.column_stack(np.broadcast_arrays(2 * (x | 1), x + 0.5, 0, 1))
    assert (target.read() == slope * (covered * (x != 2))[..., None]).all()


@pytest.mark.parametrize(("vertices", "size"), [(3, 1024), (150_000, 4)])
def test_memory_does_not_grow_with_the_work(device, vertices, size):
    @iso.vertex
    def cover(index: iso.VertexIndex) -> vec4:
        return vec4(index % 3 // 2 * 4 - 1, index % 3 % 2 * 4 - 1, 0, 1)

    @iso.fragment
    def one(at: iso.FragCoord) -> vec4:
        return at * 0 + 1

    def peak(scale):
        target = device.target(size, size, format="r32f")
        tracemalloc.start()
        try:
            target.draw(device.pipeline(cover, one), vertices * scale)
            device.wait()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            assert (target.read() == 1).all()

    assert peak(4) < 1.2 * peak(1) < 40 << 20
