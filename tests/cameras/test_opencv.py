"""OpenCV's cameras, against its projection formula."""

import math

import numpy as np
import pytest

import isoshade as iso
from isoshade import mat4, vec3, vec4

SIZE = (64, 48)
K = np.array([[70, 6, 25.3], [0, 55, 30.8], [0, 0, 1]])
EXTRINSICS = np.array([[0.6, 0, -0.8, 0.1], [0.48, -0.8, 0.36, 0.2], [-0.64, -0.6, -0.48, 4], [0, 0, 0, 1]])
CORNERS = np.array([(-1, -1, 0.3), (1.5, -1, 0), (0, 1.5, -0.2)])


def project(points):
    seen = points @ EXTRINSICS[:3, :3].T + EXTRINSICS[:3, 3]
    return (seen / seen[..., 2:]) @ K[:2].T


@iso.struct
class Corner:
    clip: iso.Position
    world: vec3


@iso.vertex
def place(position: vec3, camera: iso.Uniform[mat4]) -> Corner:
    return Corner(camera @ vec4(position, 1), position)


@iso.fragment
def locate(world: vec3) -> vec4:
    return vec4(world, 1)


@pytest.mark.parametrize("far", [10, math.inf])
def test_each_pixel_shows_the_point_that_opencv_projects_to_its_centre(device, far):
    target = device.target(*SIZE, format="rgba32f", depth=True)
    camera = iso.pinhole(K, SIZE, 1, far) @ iso.opencv_view(EXTRINSICS)
    pipeline = device.pipeline(place, locate, depth_test="less", cull="back")
    target.draw(pipeline, position=CORNERS, camera=camera)
    shown = target.read()
    covered = shown[..., 3] == 1
    assert covered.sum() > 200
    assert abs(project(shown[covered, :3]) - np.argwhere(covered)[:, ::-1]).max() < 0.01

    distance = iso.depth_to_distance(target.depth.read(), 1, far)
    assert not distance[~covered].any()
    assert abs(iso.unproject(distance, K, EXTRINSICS)[covered] - shown[covered, :3]).max() < 1e-3


def test_a_centred_pinhole_is_a_perspective():
    centred = [[24, 0, 31.5], [0, 24, 23.5], [0, 0, 1]]
    assert np.allclose(iso.pinhole(centred, SIZE, 1, 9), iso.perspective(math.pi / 2, 4 / 3, 1, 9))


def test_a_leading_axis_gives_each_camera_its_own():
    lenses, views = np.stack([K, K * [[2], [2], [1]]]), np.stack([EXTRINSICS, np.eye(4)])
    depths, nears = np.random.default_rng(0).random((2, 3, 4)), [1, 2]
    distances = iso.depth_to_distance(depths, nears, 9)
    for n in range(2):
        assert (iso.pinhole(lenses, SIZE, nears, 9)[n] == iso.pinhole(lenses[n], SIZE, nears[n], 9)).all()
        assert (iso.opencv_view(views)[n] == iso.opencv_view(views[n, :3])).all()
        assert (distances[n] == iso.depth_to_distance(depths[n], nears[n], 9)).all()
        alone = iso.unproject(distances[n], lenses[n], views[n])
        assert np.allclose(iso.unproject(distances[..., None], lenses, views)[n], alone)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: iso.pinhole(K.T, SIZE, 1, 9), "is it transposed"),
        (lambda: iso.pinhole(np.eye(4), SIZE, 1, 9), r"3x3 matrix .* \(4, 4\)"),
        (lambda: iso.pinhole([K, K * [[1], [-1], [1]]], SIZE, 1, 9), r"focal lengths .* \(in camera 1\)"),
        (lambda: iso.pinhole(K, 64, 1, 9), "size must be"),
        (lambda: iso.pinhole(K, SIZE, 9, 1), "far must be beyond near"),
        (lambda: iso.opencv_view(EXTRINSICS.T), "is it transposed"),
        (lambda: iso.opencv_view(np.zeros((3, 4))), "no inverse"),
        (lambda: iso.opencv_view(EXTRINSICS * np.nan), "finite"),
        (lambda: iso.unproject(np.ones((3, 4, 5)), [K, K]), "equally many cameras"),
    ],
)
def test_a_bad_camera_is_named(call, message):
    with pytest.raises(iso.Error, match=message):
        call()
