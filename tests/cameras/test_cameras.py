"""Cameras, judged by where points land."""

from math import inf, nan, pi, radians, tan
from types import SimpleNamespace

import numpy as np
import pytest

import isoshade as iso


def project(matrix, point):
    assert (matrix.shape, matrix.dtype) == ((4, 4), np.float32)
    *position, w = matrix @ (*point, 1)
    assert w > 0
    return np.array(position) / w


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-5)


def frame(size=(200, 100), **inputs):
    return iso.Frame(SimpleNamespace(size=size), **inputs)


@pytest.mark.parametrize(("distance", "depth"), [(0.5, 0), (20, 1)])
def test_the_frustums_corners_are_those_of_clip_space(distance, depth):
    matrix, up = iso.perspective(radians(60), 2, 0.5, 20), distance * tan(radians(30))
    close(project(matrix, (2 * up, up, -distance)), (1, -1, depth))  # up in the world is the picture's top
    close(project(matrix, (-2 * up, -up, -distance)), (-1, 1, depth))


def test_the_far_plane_may_be_infinite():
    matrix = iso.perspective(1, 1, 0.5, inf)
    close([project(matrix, (0, 0, -distance))[2] for distance in (0.5, 1, 1e9)], (0, 0.5, 1))


def test_an_orthographic_box_fills_clip_space():
    matrix = iso.orthographic(-1, 3, 2, 7, -4, 6)
    close(project(matrix, (-1, 7, 4)), (-1, -1, 0))
    close(project(matrix, (3, 2, -6)), (1, 1, 1))
    close(project(iso.orthographic(0, 800, 600, 0, 0, 1), (200, 0, 0)), (-0.5, -1, 0))  # pixels, y down


@pytest.mark.parametrize("seed", range(5))
def test_look_at_is_a_rigid_motion_that_faces_the_target(seed):
    eye, target, up = np.random.default_rng(seed).normal(size=(3, 3))
    view = iso.look_at(eye, target, up)
    close(project(view, eye), (0, 0, 0))
    close(project(view, target), (0, 0, -np.linalg.norm(eye - target)))
    sideways, upward, _ = project(view, eye + up)
    assert abs(sideways) < 1e-5 < upward
    close(view[:3, :3] @ view[:3, :3].T, np.eye(3))
    close(np.linalg.det(view), 1)


def test_an_untouched_orbit_looks_from_its_eye():
    eye, target = iso.vec3(4, 3, -2), (1, 1, 1)
    orbit = iso.Orbit(eye, target, fov=1, near=0.1, far=50)
    close(orbit.eye(frame()), (4, 3, -2))
    close(orbit.matrix(frame()), iso.perspective(1, 2, 0.1, 50) @ iso.look_at(eye, target))


def test_what_is_near_follows_the_drag():
    orbit, nearest = iso.Orbit(), (0, 0, 1)
    x, y, _ = project(orbit.matrix(frame(drag=(30, 0))), nearest)
    assert x > 0.1 > abs(y)
    x, y, _ = project(orbit.matrix(frame(drag=(0, 30))), nearest)
    assert y > 0.1 > abs(x)
    close(orbit.eye(frame(drag=(50 * pi, 0))), (-3, 0, 0))
    close(orbit.eye(frame()), (0, 0, 3))  # none of that stays with it


@pytest.mark.parametrize("eye", [(0, 5, 0), (0, -5, 0), (3, 0, 4)])
@pytest.mark.parametrize("drag", [(0, 0), (0, 50 * pi), (777, -999)])
@pytest.mark.parametrize("scroll", [0, 7, -1e6, 1e6])
def test_an_orbit_always_faces_its_target(eye, drag, scroll):
    orbit, now = iso.Orbit(eye), frame(drag=drag, scroll=scroll)
    x, y, depth = project(orbit.matrix(now), (0, 0, 0))
    close((x, y), (0, 0))
    assert 0 < depth < 1
    assert np.linalg.norm(orbit.eye(now)) == pytest.approx(5 / 1.1 ** np.clip(scroll, -100, 100))


@pytest.mark.parametrize("planes", [{"near": 1}, {"far": 10}, {"far": inf}])
def test_one_given_plane_holds_at_any_zoom(planes):
    for scroll in (-100, 0, 100):
        assert np.isfinite(iso.Orbit(**planes).projection(frame(scroll=scroll))).all()


@iso.vertex
def place(position: iso.vec3, camera: iso.Uniform[iso.mat4]) -> iso.vec4:
    return camera @ iso.vec4(position, 1)


@iso.fragment
def paint(color: iso.Uniform[iso.vec4]) -> iso.vec4:
    return color


def test_on_a_device_up_is_up_near_hides_far_and_fronts_are_kept(device):
    triangle = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)], "f")  # counter-clockwise, seen from +z
    target = device.target(40, 40, depth=True)
    pipeline = device.pipeline(place, paint, cull="back", depth_test="less")
    camera = iso.Orbit().matrix(iso.Frame(target))
    target.draw(pipeline, position=triangle, camera=camera, color=(1, 0, 0, 1))
    target.draw(pipeline, position=triangle * 3 - (0, 0, 1), camera=camera, color=(0, 1, 0, 1))
    pixels = target.read()
    assert pixels[17, 22].tolist() == [255, 0, 0, 255]
    assert pixels[8, 32].tolist() == [0, 255, 0, 255]
    assert not pixels[20:].any()
    assert not pixels[:, :20].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: iso.perspective(60, 1, 1, 2), r"radians\(60\)"),
        (lambda: iso.perspective(0, 1, 1, 2), "fov must be above zero"),
        (lambda: iso.perspective(5e-324, 1, 1, 2), "too extreme"),
        (lambda: iso.perspective(1, 0, 1, 2), "aspect must be above zero"),
        (lambda: iso.perspective(1, 1, 0, 2), "near must be above zero"),
        (lambda: iso.perspective(1, 1, 2, 2), "far must be beyond near"),
        (lambda: iso.perspective(1, 1, 2, nan), "far must be a finite number"),
        (lambda: iso.orthographic(1, 1, 0, 1, 0, 1), "left and right must differ"),
        (lambda: iso.orthographic(0, 1, 0, "1", 0, 1), "top must be a finite number"),
        (lambda: iso.orthographic(0, 1e-60, 0, 1, 0, 1), "too extreme"),
        (lambda: iso.look_at((1, 2, 3), (1, 2, 3)), "eye and target must differ"),
        (lambda: iso.look_at((0, 5, 0)), "lies along the line"),
        (lambda: iso.look_at((0, 0, 5), up=(0, 0, 0)), "up must be a direction"),
        (lambda: iso.look_at((0, 5)), "eye must be three numbers"),
        (lambda: iso.look_at((0, nan, 1)), "each component of eye must be a finite number"),
        (lambda: iso.Orbit((0, 0, 0)), "eye and target must differ"),
        (lambda: iso.Orbit(near=5, far=1), "far must be beyond near"),
        (lambda: iso.Orbit().matrix(0.5), "takes the Frame"),
    ],
)
def test_degenerate_cameras_are_refused(call, message):
    with pytest.raises(iso.Error, match=message):
        call()


def test_a_leading_axis_gives_a_matrix_for_each_camera():
    eyes, fovs, fars = (
        np.random.default_rng(0).normal(size=(5, 3)),
        np.linspace(0.5, 2, 5),
        [3, 4, 5, 6, np.inf],
    )
    for many, singly in [
        (iso.look_at(eyes, (0, 1, 0)), [iso.look_at(eye, (0, 1, 0)) for eye in eyes]),
        (iso.look_at((0, 0, 9), up=eyes.tolist()), [iso.look_at((0, 0, 9), up=up) for up in eyes]),
        (iso.look_at([iso.vec3(1, 2, 3)] * 3), [iso.look_at((1, 2, 3))] * 3),
        (
            iso.perspective(fovs, 2, 1, fars),
            [iso.perspective(a, 2, 1, b) for a, b in zip(fovs, fars, strict=True)],
        ),
        (iso.orthographic(-fovs, 1, 0, 2, 0, 3), [iso.orthographic(-x, 1, 0, 2, 0, 3) for x in fovs]),
    ]:
        assert many.dtype == np.float32
        np.testing.assert_array_equal(many, np.array(singly), strict=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: iso.look_at([(1, 0, 0), (0, 0, 0)]), r"must differ.*in camera 1"),
        (lambda: iso.look_at([(1, 0, 0), (0, 2, 0)]), r"lies along the line.*in camera 1"),
        (lambda: iso.look_at(np.ones((2, 3)), np.zeros((3, 3))), r"eye has the shape \(2, 3\), target has"),
        (lambda: iso.look_at(np.ones((3, 4))), "eye must be three numbers for each camera"),
        (lambda: iso.perspective([1, 60], 1, 1, 2), r"math.radians\(60\) \(in camera 1\)"),
        (lambda: iso.perspective(1, 1, [nan, 1], 2), r"near must be a finite number, not nan \(in camera 0"),
        (lambda: iso.Orbit(np.ones((3, 3))), "each component of eye must be a finite number"),
    ],
)
def test_one_bad_camera_among_many_is_named(call, message):
    with pytest.raises(iso.Error, match=message):
        call()
