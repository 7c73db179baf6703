"""Vertices and colour maps that one draw gives, and gradients to them and to poses, cameras and lights."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import models

SIZE = (32, 24)
K = np.array([[30, 0, 15.6], [0, 30, 11.3], [0, 0, 1]])
VIEW = np.array([[1, 0, 0, 0.1], [0, 1, 0, 0], [0, 0, 1, 4], [0, 0, 0, 1]])
TENT = np.array([(-1, -1, 0), (-1, 1, 0), (1, 1, 0), (1, -1, 0), (0.1, 0.2, -0.6)])
FACES = np.array([(0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)])
TEXELS = np.random.default_rng(0).uniform(0.2, 0.9, (4, 4, 3)).astype(np.float32)


def smooth_normals(vertices):
    a, b, c = np.moveaxis(vertices[FACES], 1, 0)
    totals = np.zeros_like(vertices)
    np.add.at(totals, FACES, np.cross(b - a, c - a)[:, None])
    return totals


def tents(vertices):
    """A flat part and a smooth one."""
    flat, smooth = np.split(vertices, 2)
    parts = models.Part(flat, FACES), models.Part(smooth, FACES, normals=smooth_normals(smooth))
    return models.Model.from_parts(parts)


def test_new_vertices_draw_as_a_model_made_of_them(device):
    resting = np.concatenate([np.add(TENT, (x, 0, 0)) for x in (-1, 1)]) / 10
    moved = [resting * (8, 9, 20), resting * (5, 5, 60) + (0, 0.3, 0.2)]  # the second nearly meets the camera
    images = ["distance", "normal"]
    renderer = models.Renderer(device, [tents(resting)], SIZE, images=images)
    before = renderer.draw(K, VIEW)["distance"].read()
    batch = renderer.draw(K, VIEW, vertices=[moved])
    found = [batch[name].read() for name in images]
    for picture, vertices in enumerate(moved):
        expected = models.Renderer(device, [tents(vertices)], SIZE, images=images).draw(K, VIEW)
        assert expected["distance"].read().astype(bool).sum() > 50
        for name, pixels in zip(images, found, strict=True):
            assert np.allclose(pixels[picture], expected[name].read(), atol=1e-4)
    assert np.array_equal(renderer.draw(K, VIEW)["distance"].read(), before)


def test_a_mesh_at_rest_keeps_its_own_normals(device):
    model = models.Model(TENT, FACES, normals=TENT - (0, 0, 3))
    renderer = models.Renderer(device, [model], SIZE, images=["normal"])
    own = renderer.draw(K, VIEW).read()
    assert np.allclose(renderer.draw(K, VIEW, vertices=[TENT]).read(), own, atol=1e-5)


def test_a_normal_map_turns_with_new_vertices(device):
    square, turn = TENT[:4], np.array([[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    leaning = models.Material(normal_map=np.full((1, 1, 3), (230, 128, 200), np.uint8))
    frames = {"normals": [(0, 0, -1)] * 4, "tangents": [(1, 0, 0, 1)] * 4}
    model = models.Model(square, [(0, 1, 2, 3)], uv=square[:, :2], material=leaning, **frames)
    renderer = models.Renderer(device, [model], SIZE, images=["color"])
    resting, posed = renderer.draw(K, VIEW).read(), renderer.draw(K, VIEW, [turn]).read()
    assert iso.testing.compare(resting, posed, 10).failure
    iso.testing.assert_image(renderer.draw(K, VIEW, vertices=[square @ turn[:3, :3].T]).read(), posed)


def painted(**material):
    return models.Model(TENT, FACES, uv=TENT[:, :2] / 2 + 0.5, material=models.Material(**material))


def test_a_new_colour_map_draws_as_the_materials_own(device):
    picture = (TEXELS * 255).astype(np.uint8)
    own, other = (models.Map(each, filter="nearest") for each in (picture, picture[::-1]))
    expected = models.Renderer(device, [painted(color_map=own)], SIZE, images=["color"]).draw(K, VIEW).read()
    renderer = models.Renderer(device, [painted(color_map=other)], SIZE, images=["color"])
    assert np.array_equal(renderer.draw(K, VIEW, color_maps=[picture]).read(), expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"vertices": TENT}, "a list with an array or None for each of the 1 models"),
        ({"vertices": [TENT[:4]]}, r"vertices\[0\] must have the shape \(5, 3\)"),
        ({"vertices": [TENT * np.nan]}, "finite"),
        ({"color_maps": [TEXELS[0]]}, r"\(height, width, 3 or 4\), not the shape \(4, 3\)"),
        ({"color_maps": [TEXELS]}, "needs uv"),
    ],
)
def test_mistakes_are_named(given, message):
    with iso.open("numpy") as device, pytest.raises(iso.Error, match=message):
        models.Renderer(device, [models.Model(TENT, FACES)], SIZE).draw(K, VIEW, **given)


@pytest.fixture(scope="module")
def cpu():
    with iso.open("cpu") as device:
        yield device


@pytest.mark.needs("extras")
def test_gradients_agree_with_differences(cpu):
    """The tent fills the picture and is smooth, so the differences meet no steps."""
    model = models.Model(
        TENT, FACES, normals=smooth_normals(TENT), uv=TENT[:, :2] / 2 + 0.5, material=models.Material()
    )
    renderer = models.Renderer(cpu, [model], SIZE, images=["color"], color_format="rgba32f")
    start = {
        "K": K + np.diag([90, 90, 0]), "view": VIEW, "poses": np.eye(4)[None],
        "vertices": TENT, "texels": TEXELS, "position": np.array([1.0, -1, -3]), "intensity": np.array(9.0),
        "direction": np.array([0.3, 0.2, 1]), "color": np.array([1, 0.8, 0.6]),
    }  # fmt: skip

    def picture(x):
        lights = (
            models.PointLight(x["position"], intensity=x["intensity"]),
            models.DirectionalLight(x["direction"], x["color"], follows_camera=True),
        )
        return renderer.draw(
            x["K"], x["view"], x["poses"], lights=lights, vertices=[x["vertices"]], color_maps=[x["texels"]]
        )

    pixels, pullback = iso.vjp(picture, start)
    assert np.array_equal(pixels, picture(start).read())
    assert pixels[..., 3].all()
    weights = np.cos(np.indices(pixels.shape).T @ (0.1, 0.15, 1)).T
    (gradients,) = pullback(weights)
    random = np.random.default_rng(1)
    for name, value in start.items():
        step = random.uniform(0.5, 1, value.shape) * (0.5 if name == "K" else 0.01)
        if name in ("K", "view", "poses"):
            step[..., -1, :] = step[..., 1, 0] = 0
        above, below = (picture(start | {name: value + sign * step}).read() for sign in (1, -1))
        expected = ((above.astype(float) - below) * weights).sum() / 2
        assert (gradients[name] * step).sum() == pytest.approx(expected, rel=0.02), name


@pytest.mark.needs("extras")
def test_a_silhouette_pulls_on_a_batch_of_poses(cpu):
    square = models.Model(TENT[:4], [(0, 1, 2, 3)], material=models.Material(unlit=True))
    renderer = models.Renderer(cpu, [square], SIZE, images=["color"], color_format="rgba32f")
    poses = np.tile(np.eye(4), (2, 1, 1, 1))
    poses[1, 0, 2, 3] = 1
    pixels, pullback = iso.vjp(lambda poses: renderer.draw(K, VIEW, poses), poses)
    (gradient,) = pullback(np.ones_like(pixels) * (0, 0, 0, 1))
    distances = np.array([4, 5])
    assert gradient[:, 0, 2, 3] == pytest.approx(-2 * 60**2 / distances**3, rel=0.05)  # of the area


@pytest.mark.needs("extras")
def test_shadows_that_move_are_refused(cpu):
    renderer = models.Renderer(cpu, [painted()], SIZE, color_format="rgba32f")
    light = models.DirectionalLight((0, 0, 1), shadows=True)
    with pytest.raises(iso.Error, match=r"the shadows of lights\[0\] move"):
        iso.vjp(lambda poses: renderer.draw(K, VIEW, poses, lights=[light]), np.eye(4)[None])
