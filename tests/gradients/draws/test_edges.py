"""Gradients through visibility, judged by what geometry says of areas."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import Uniform, vec2, vec3, vec4
from isoshade.gradients.draws.kernels.scanning import in_strips

SIDE = 128
PIXELS = SIDE / 2  # in a unit of clip space


@iso.struct
class Painted:
    position: iso.Position
    paint: float


@iso.vertex
def moved(at: vec3, paint: float, scale: Uniform[float], shift: Uniform[vec3]) -> Painted:
    return Painted(vec4(at * vec3(scale, scale, 0.25 * scale) + shift + vec3(0, 0, 0.5), 1), paint)


@iso.fragment
def painted(v: Painted) -> float:
    return v.paint


@pytest.fixture(scope="module")
def scene(device):
    """Draws a mesh among constant ones, and gives the gradients of the weighted sum of the picture."""
    pipelines = {test: device.pipeline(moved, painted, depth_test=test) for test in ("less", None)}
    target = device.target(SIDE, SIDE, format="r32f", depth=True)

    def gradients(mesh, paint=1.0, weights=1.0, before=(), after=(), test="less"):
        def draw(at, faces, paint, scale=1.0, shift=(0, 0, 0)):
            paint = np.broadcast_to(paint, len(at))
            target.draw(pipelines[test], faces, at=at, paint=paint, scale=scale, shift=shift)

        def picture(at, scale, shift):
            target.clear()
            [draw(*other) for other in before]
            draw(at, mesh[1], paint, scale, shift)
            [draw(*other) for other in after]
            return target

        pixels, pullback = iso.vjp(picture, mesh[0], 1.0, np.zeros(3))
        return pullback(np.ones_like(pixels) * np.atleast_3d(weights))

    return gradients


def sphere(rings, radius=0.6):
    around, down = np.meshgrid(np.linspace(0, 2 * np.pi, 2 * rings + 1), np.linspace(0, np.pi, rings + 1))
    at = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)], -1)
    grid = np.arange(around.size).reshape(around.shape)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:]
    return radius * at.reshape(-1, 3), np.stack([a, b, c, c, b, d], -1).reshape(-1, 3)


def plate(left, right, depth, slope=0.0):
    """It reaches past the top and the bottom."""
    at = np.array([(x, y, depth + slope * x) for x in (left, right) for y in (-2, 2)], float)
    return at, np.array([0, 1, 2, 2, 1, 3])


@pytest.mark.parametrize("test", ["less", None])
def test_each_corner_of_a_triangle(scene, test):
    at = np.array([[-0.7, -0.6, 0], [0.8, -0.3, 0.5], [0.1, 0.9, -0.4]])
    opposite = np.roll(at, -1, 0) - np.roll(at, -2, 0)
    expected = np.stack([opposite[:, 1], -opposite[:, 0], np.zeros(3)], -1) * PIXELS**2 / 2
    found = scene((at, np.arange(3)), test=test)[0]
    assert np.abs(found - expected).max() < 0.02 * np.abs(expected).max()


@pytest.mark.parametrize("rings", [24, 100, 400])  # the last has over 100 triangles to a pixel
def test_the_area_of_a_sphere(scene, rings):
    _, by_scale, by_shift = scene(sphere(rings))
    area = np.pi * (0.6 * PIXELS) ** 2
    assert by_scale == pytest.approx(2 * area, rel=0.05)
    assert np.abs(by_shift).max() < 0.02 * area


@pytest.mark.parametrize("rings", [24, 400])
def test_a_smooth_colour_is_counted_once(scene, rings):
    at, faces = sphere(rings)
    columns = (np.arange(SIDE) + 0.5) / PIXELS - 1
    _, _, by_shift = scene((at, faces), paint=2 + 3 * at[:, 0], weights=np.tile(columns, (SIDE, 1)))
    assert by_shift[0] == pytest.approx(2 * np.pi * (0.6 * PIXELS) ** 2, rel=0.05)  # the sum of its colours


@pytest.mark.parametrize("order", ["before", "after"])
def test_only_the_surface_in_front_moves_an_edge(scene, order):
    # The plate hides the left half of the sphere, or lies behind that.
    area, wall = np.pi * (0.6 * PIXELS) ** 2, plate(-2, 0, -1.5)
    assert scene(sphere(100), **{order: [(*wall, 5.0)]})[1] == pytest.approx(area, rel=0.05)
    assert scene(sphere(100), **{order: [(*wall, 5.0)]})[2][0] == pytest.approx(1.2 * PIXELS**2, rel=0.05)
    behind = scene(sphere(100), **{order: [(*plate(-2, 0, 1.5), 5.0)]})
    assert behind[1] == pytest.approx(area + (1 - 5) * area, rel=0.05)


def test_one_mesh_that_hides_itself(scene):
    (far, faces), near = sphere(200), sphere(200, 0.3)[0] + (0, 0, -1.2)
    both = np.concatenate([far, near]), np.concatenate([faces, faces + len(far)])
    by_vertex = scene(both, paint=np.repeat([1.0, 3.0], len(far)))[0]
    growth = (by_vertex[len(far) :, :2] * near[:, :2]).sum()
    assert growth == pytest.approx((3 - 1) * 2 * np.pi * (0.3 * PIXELS) ** 2, rel=0.05)


@pytest.mark.parametrize("rings", [40, 400])
def test_an_intersection_moves_with_depth(scene, rings):
    # A wall cuts the sphere in a disc whose area is pi (r^2 - d^2). Depth in clip space is a quarter of z.
    by_shift = scene(sphere(rings), before=[(*plate(-2, 2, -0.4), 0.0)])[2]
    assert by_shift[2] == pytest.approx(-np.pi * 2 * 0.4 * 4 * PIXELS**2, rel=0.05)


def test_an_intersection_within_one_draw_and_with_the_near_plane(scene):
    (first, faces), second = plate(-2, 2, 0.1, 0.5), plate(-2, 2, 0, -0.5)[0]
    both = np.concatenate([first, second]), np.concatenate([faces, faces + 4])
    by_vertex = scene(both, paint=np.repeat([1.0, 0.0], 4))[0]
    assert by_vertex[:, 2].reshape(2, 4).sum(1) == pytest.approx(np.array([-1, 1]) * SIDE * PIXELS, rel=0.02)
    assert scene(plate(-2, 2, -2.1, 1))[2][2] == pytest.approx(4 * SIDE * PIXELS, rel=0.02)


def test_a_seam_between_two_colours(scene):
    (left, faces), right = plate(-2, 0.1, 0), plate(0.1, 2, 0)[0]
    both = np.concatenate([left, right]), np.concatenate([faces, faces + 4])
    assert scene(both, paint=np.repeat([3.0, 1.0], 4))[2][0] == pytest.approx(2 * SIDE * PIXELS, rel=0.01)


@iso.struct
class Dot:
    position: iso.Position
    size: iso.PointSize


@iso.vertex
def dots(at: vec2, size: float) -> Dot:
    return Dot(vec4(at, 0.5, 1), size)


@iso.struct
class Ball:
    color: float
    depth: iso.FragDepth


@iso.fragment
def balls(within: iso.PointCoord, depth: Uniform[float]) -> Ball:
    out = iso.length(within * 2 - 1)
    if out > 1:
        iso.discard()
    return Ball(1.0, depth + 0.25 * out)


def test_points_that_discard_and_give_their_depth(device):
    pipeline = device.pipeline(dots, balls, topology="points", depth_test="less")
    target = device.target(SIDE, SIDE, format="r32f", depth=True)

    def gradients(wall):
        def picture(size, depth):
            target.clear(depth=wall)
            target.draw(pipeline, at=np.array([[0.01, 0.02]]), size=size, depth=depth)
            return target

        pixels, pullback = iso.vjp(picture, np.array([80.0]), 0.3)
        return pullback(np.ones_like(pixels))

    by_size, by_depth = gradients(wall=1)
    assert (by_size[0], by_depth) == (pytest.approx(np.pi * 40, rel=0.05), 0)
    # The cone comes through the wall in a disc of the radius 40 (wall - depth) / 0.25.
    by_size, by_depth = gradients(wall=0.5)
    assert by_size[0] == pytest.approx(np.pi * 40 * 0.8**2, rel=0.05)
    assert by_depth == pytest.approx(-2 * np.pi * 32 * 160, rel=0.05)


def test_a_strip_of_lines(device):
    pipeline, target = (
        device.pipeline(moved, painted, topology="line_strip"),
        device.target(SIDE, SIDE, format="r32f"),
    )
    at, paint = np.array([[-0.8, -0.3, 0], [0.1, 0.1, 0], [0.3, 0.9, 0]]), np.array([1.0, 2, 4])

    def picture(paint, shift):
        target.clear()
        target.draw(pipeline, at=at, paint=paint, scale=1.0, shift=shift)
        return target

    pixels, pullback = iso.vjp(picture, paint, np.zeros(3))
    assert pullback(np.ones_like(pixels))[0] @ paint == pytest.approx(pixels.sum(), rel=1e-4)
    pixels, pullback = iso.vjp(picture, np.ones(3), np.zeros(3))
    rows, columns = np.indices(pixels.shape)[:2]
    by_shift = pullback(columns + 2.0 * rows)[1]
    assert by_shift[:2] == pytest.approx(pixels.sum() * PIXELS * np.array([1, 2]), rel=0.05)


def test_every_step_gives_the_same_bits_and_takes_no_more_memory(device, scene, monkeypatch):
    at, faces = sphere(40)
    weights = np.random.default_rng(0).normal(size=(SIDE, SIDE))
    first = scene((at, faces), at[:, 0], weights)
    made = []
    monkeypatch.setattr(device.core.lifetimes, "own", lambda *handles: made.append(handles))
    for _ in range(4):
        assert all(map(np.array_equal, scene((at, faces), at[:, 0], weights), first))
    assert first[0].any() and not made


@iso.struct
class Faceted:
    position: iso.Position
    whole: int
    part: iso.Flat[float]


@iso.vertex
def faceted(at: vec2, whole: int, part: float) -> Faceted:
    return Faceted(vec4(at, 0.5, 1), whole, part)


@iso.fragment
def by_facet(v: Faceted) -> float:
    return v.whole + v.part


@pytest.mark.parametrize(("whole", "part"), [(2, 0), (0, 2), (0, 0)])
def test_a_seam_between_faces_that_share_vertices_but_not_flat_varyings(device, whole, part):
    pipeline, target = device.pipeline(faceted, by_facet), device.target(SIDE, SIDE, format="r32f")
    first = np.array([1, 0, 0, 0])  # the left face has these, and the right one zeros

    def picture(at):
        target.clear()
        target.draw(
            pipeline, np.array([0, 1, 2, 3, 2, 1]), at=at, whole=whole * first, part=1.0 * part * first
        )
        return target

    pixels, pullback = iso.vjp(picture, np.array([[-9, 0], [0.1, -3], [0.1, 3], [9, 0]]))
    expected = (whole + part) * SIDE * PIXELS
    assert pullback(np.ones_like(pixels))[0][:, 0].sum() == pytest.approx(expected, rel=0.01)


def test_longer_strips_give_the_same_gradient(scene, monkeypatch):
    at, faces = sphere(20, 1.1)
    weights = np.random.default_rng(0).uniform(0.5, 1, (SIDE, SIDE))
    by_pixel = scene((at, faces), 9 * at[:, 0], weights)[0]
    # The last strip is then shorter than the others.
    monkeypatch.setattr("isoshade.gradients.draws.kernels.scanning.STRIPS_TO_FILL", SIDE * SIDE // 7)
    assert in_strips((SIDE, SIDE, 1))[0] == (SIDE, 19, 1)
    by_strip = scene((at, faces), 9 * at[:, 0], weights)[0]
    assert by_pixel.any() and np.array_equal(by_strip, by_pixel)
