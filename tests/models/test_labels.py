"""Labels against a ray cast and OpenCV's projection formula, and colours against their own arithmetic."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import models

SIZE = (48, 36)
K = np.array([[50, 3, 21.3], [0, 45, 19.6], [0, 0, 1]])
SQUARE = np.array([(-1, -1, 0), (-1, 1, 0), (1, 1, 0), (1, -1, 0)])  # its front is towards -z


def moved(x=0, y=0, z=0, scale=(1, 1, 1)):
    pose = np.diag([*scale, 1.0])
    pose[:3, 3] = x, y, z
    return pose


def square(**material):
    return models.Model(
        SQUARE, [(0, 1, 2, 3)], uv=SQUARE[:, :2] / 2 + 0.5, material=models.Material(**material)
    )


def cast_rays(triangles):
    """For each pixel, the nearest triangle or -1, its distance, and the weights of its corners."""
    rows, columns = np.indices(SIZE[::-1])
    rays = np.stack([columns, rows, np.ones_like(rows)], -1) @ np.linalg.inv(K).T
    weights = np.einsum("tij,yxj->yxti", np.linalg.inv(triangles.mT), rays)
    distances = np.where((weights >= 0).all(-1), 1 / weights.sum(-1), np.inf)
    nearest, distance = distances.argmin(-1), distances.min(-1)
    return np.where(distance < np.inf, nearest, -1), distance, weights[rows, columns, nearest]


@pytest.mark.parametrize(("unit", "antialias"), [(1, False), (1000, True)])
def test_labels_agree_with_a_ray_cast(device, unit, antialias):
    soups = np.random.default_rng(1).uniform(-unit, unit, (2, 18, 3))
    poses = np.array([moved(x=unit / 2), moved(x=-unit / 2, scale=(-1, 1.2, 0.8))])
    view, later = (iso.opencv_view(iso.look_at(np.multiply(eye, unit))) for eye in ((1, 1, 3), (1.3, 1, 3)))
    meshes = [models.Model(soup, np.arange(18).reshape(6, 3)) for soup in soups]
    renderer = models.Renderer(device, meshes, SIZE, antialias=antialias)
    target = renderer.draw(K, view, poses, next_extrinsics=later, next_poses=poses[::-1])

    def seen(matrices):
        return (soups @ matrices[:, :3, :3].mT + matrices[:, None, :3, 3]).reshape(12, 3, 3)

    triangles = seen(view @ poses)
    nearest, distance, weights = cast_rays(triangles)
    face, instance = target["face"].read()[..., 0], target["instance"].read()[..., 0]
    agrees = np.where(face < 0, instance, instance * 6 + face) == nearest
    hit = agrees & (nearest >= 0)
    assert (~agrees).sum() <= 3 and hit.sum() > 400  # a centre within rounding of an edge may go either way
    assert not target["distance"].read()[face < 0].any()
    assert np.allclose(target["distance"].read()[hit, 0], distance[hit], rtol=2e-3)

    corners, drawn = triangles[nearest[hit]], target["barycentric"].read()[hit, :3]
    assert np.median(abs(drawn - weights[hit] * distance[hit, None])) < 1e-3
    pixels = np.argwhere(hit)[:, ::-1]
    now, then = (
        np.einsum("pc,pcj->pj", drawn, x[nearest[hit]]) @ K.T for x in (triangles, seen(later @ poses[::-1]))
    )
    assert abs(now[:, :2] / now[:, 2:] - pixels).max() < 0.01
    assert abs(then[:, :2] / then[:, 2:] - pixels - target["flow"].read()[hit]).max() < 0.01
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) * -np.sign(np.linalg.det(corners))[:, None]
    assert np.allclose(target["normal"].read()[hit, :3], normals, atol=1e-4)


def test_a_cut_out_has_straight_alpha(device):
    renderer = models.Renderer(
        device, [square(color=(1, 0, 1), unlit=True)], SIZE, images=["color"], antialias=True
    )
    color = renderer.draw(K, moved(z=4)).read()
    assert len(np.unique(color[..., 3])) > 2
    assert (color[color[..., 3] > 0, :3] == (255, 0, 255)).all()


def test_each_picture_of_a_batch_sorts_its_own_blended_surfaces(device):
    panes = [square(color=color, alpha="blend", unlit=True) for color in ((1, 0, 0, 0.5), (0, 0, 1, 0.5))]
    renderer = models.Renderer(device, panes, SIZE, images=["color"], color_format="rgba32f")
    poses = np.array([moved(z=3), moved(z=4)])
    color = renderer.draw(K, np.eye(4), [poses, poses[::-1]]).read()[:, 18, 24]
    assert np.allclose(color, [(2 / 3, 0, 1 / 3, 0.75), (1 / 3, 0, 2 / 3, 0.75)], atol=2e-3)


def test_each_picture_chooses_its_model_and_texture_and_may_be_mirrored(device):
    paints = [np.full((2, 2, 3), color, np.uint8) for color in ((200, 0, 0), (0, 100, 0))]
    choices = [square(color_map=paints, unlit=True, double_sided=False), square(color=(0, 0, 1), unlit=True)]
    poses = [[moved(z=3, scale=scale)] * 2 for scale in ((1, 1, 1), (-1, 1, 1), (1, 1, 1), (-1, 1, -1))]
    target = models.Renderer(device, choices, SIZE, images=["color", "instance"]).draw(
        K,
        np.eye(4),
        poses,
        visible=np.eye(2, dtype=bool)[[0, 0, 1, 0]],
        textures=[(0, 0), (1, 0), (0, 0), (0, 0)],
    )
    assert target["instance"].read()[:, 18, 24, 0].tolist() == [0, 0, 1, -1]
    assert abs(target.read()[:3, 18, 24, :3] - np.diag([200, 100, 255])).max() <= 1


def test_lights_fall_off_and_cast_shadows(device):
    renderer = models.Renderer(
        device,
        [square()] * 2,
        (41, 41),
        images=["color"],
        color_format="rgba32f",
        environment=0.1,
        shade=models.lambert,
    )
    lights = [
        models.DirectionalLight((1, 0, 1), (1, 0, 0), np.pi, shadows=True),
        models.PointLight((0, 2, 2), (0, 1, 0), [8 * np.pi] * 3, shadows=True),
    ]
    # Each picture has a small square in the way of one light, or of none.
    poses = [[moved(z=4), moved(x, y, 3, (0.3,) * 3)] for x, y in ((1, 0), (-1, 0), (0, 1))]
    color = renderer.draw([[30, 0, 20], [0, 30, 20], [0, 0, 1]], np.eye(4), poses, lights=lights).read()
    assert np.allclose(color[:, 20, 20, :2], 0.1 + 0.5**0.5 * np.array([(1, 1), (0, 1), (1, 0)]), atol=5e-3)


def test_a_panorama_lights_a_surface_from_the_side_that_it_faces(device):
    panorama = np.zeros((8, 16, 3), np.float32)
    panorama[:, 4:12] = 2
    renderer = models.Renderer(
        device,
        [square()],
        SIZE,
        images=["color"],
        color_format="rgba32f",
        environment=panorama,
        shade=models.lambert,
    )
    color = renderer.draw(K, [moved(z=3), moved(z=3, scale=(-1, 1, -1))], lights=[]).read()
    assert np.allclose(color[:, 18, 24, 0], (2, 0), atol=0.1)


def test_a_point_cloud_numbers_its_points(device):
    cloud = models.Model([(0, 0, 2), (0.2, 0, 2)], colors=np.array([(255, 0, 0), (0, 128, 0)], np.uint8))
    target = models.Renderer(device, [cloud], SIZE).draw(K, np.eye(4))
    assert target["face"].read()[20, (21, 26), 0].tolist() == [0, 1]
    assert abs(target.read()[20, 26] - np.array((0, 128, 0, 255))).max() <= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"poses": np.eye(4)}, r"shape \(1, 4, 4\)"),
        ({"poses": [moved(z=1).T]}, "transposed"),
        ({"visible": [[1]] * 2, "textures": [[0]] * 3}, "visible is for 2 pictures, but textures is for 3"),
        ({"lights": models.PointLight((0, 0, 0))}, "lights must be a list"),
        ({"lights": [models.PointLight((0, 0, 0))] * 65}, "limit of 64"),
        ({"textures": [1]}, "number 1 of model 0, which has 1"),
    ],
)
def test_a_bad_argument_is_named(device, arguments, message):
    with pytest.raises(iso.Error, match=message):
        models.Renderer(device, [square()], SIZE).draw(K, np.eye(4), **arguments)
