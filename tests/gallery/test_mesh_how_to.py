"""The program in docs/meshes.md, against rays cast at the model's geometry."""

from runpy import run_path

import numpy as np
import pytest

from support.project import python_blocks

pytestmark = pytest.mark.needs("extras")

# Boxes, by name: their sides, turn about (1, 2, 3), centre and colour.
BOXES = {
    "slab": ((3, 0.3, 2), 0.0, (10, -1, 5), (200, 200, 200)),
    "tower": ((0.6, 2.5, 0.6), 0.3, (9.4, 0, 5), (250, 40, 20)),
    "brick": ((1, 0.7, 0.5), 1.1, (10.8, 0.1, 5.4), (20, 90, 240)),
}


def write_model():
    """Returns each box's matrix from the unit cube to the world."""
    import trimesh

    model, matrices = trimesh.Scene(), {}
    for name, (sides, turn, center, color) in BOXES.items():
        matrices[name] = trimesh.transformations.rotation_matrix(turn, (1, 2, 3)) @ np.diag([*sides, 1])
        matrices[name][:3, 3] = center
        box = trimesh.creation.box()
        if name == "brick":
            material = trimesh.visual.material.PBRMaterial(baseColorFactor=(*color, 255))
            box.visual = trimesh.visual.TextureVisuals(material=material)
        else:
            box.visual.vertex_colors = color
        model.add_geometry(box, node_name=name, transform=matrices[name])
    model.export("model.glb")
    return matrices


def cast(to_camera, shift):
    """Where each pixel's ray enters a unit cube, and how squarely that face meets the camera's axis."""
    rows, columns = np.indices((240, 320)) + 0.5 + np.reshape(shift, (2, 1, 1))
    focal = 120 / np.tan(np.radians(20))
    to_cube = np.linalg.inv(to_camera)
    rays = np.dstack([columns - 160, 120 - rows, np.full_like(rows, -focal)]) / focal @ to_cube[:3, :3].T
    near, far = ((side * np.sign(rays) - to_cube[:3, 3]) / rays for side in (-0.5, 0.5))
    facing = abs(to_cube[:3, 2]) / np.linalg.norm(to_cube[:3, :3], axis=1)
    return np.where(near.max(2) < far.min(2), near.max(2), np.inf), facing[near.argmax(2)]


def expected(view, boxes, shift=(0, 0)):
    distances, facings = np.stack([cast(view @ matrix, shift) for matrix, _ in boxes], axis=1)
    ids = np.where(np.isfinite(distances).any(0), distances.argmin(0), -1)
    facing = np.take_along_axis(facings, ids[None], 0)[0] * (ids >= 0)
    colors = np.array([color for _, color in boxes] + [(0, 0, 0)])[ids] * (0.3 + 0.7 * facing[..., None])
    return ids, distances.min(0), colors


def test_the_arrays_match_the_geometry(backend, workdir, monkeypatch):
    monkeypatch.setenv("ISOSHADE_BACKEND", backend)
    matrices = write_model()
    [program] = python_blocks("docs/meshes.md")
    (workdir / "views.py").write_text(program)
    result = run_path("views.py")
    names = [mesh.metadata["node"] for mesh in result["model"].dump()]
    boxes = [(matrices[name], BOXES[name][3]) for name in names]
    assert len(result["views"]) == 8
    for view in result["views"][::3]:
        ids, distance, colors = expected(view["view"], boxes)
        # Vertices snap to 1/256 of a pixel, so a centre as near as this to an edge may fall on either side.
        nearby = [expected(view["view"], boxes, (y, x))[2] for y in (-0.01, 0.01) for x in (-0.01, 0.01)]
        certain = (np.array(nearby) == colors).all(axis=(0, 3))
        assert certain.mean() > 0.999 and set(ids.flat) == {-1, 0, 1, 2}
        assert (view["id"].dtype, view["distance"].dtype) == (np.int32, np.float32)
        np.testing.assert_array_equal(view["id"][certain, 0], ids[certain])
        np.testing.assert_allclose(view["distance"][certain, 0], distance[certain], rtol=1e-3)
        np.testing.assert_allclose(view["color"][certain, :3], colors[certain], atol=1)
        np.testing.assert_array_equal(view["color"][..., 3] > 0, view["id"][..., 0] >= 0)
