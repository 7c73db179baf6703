"""Host tensors of a dtype that numpy lacks, in each place where the renderer takes numbers."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import models


def picture(device, given):
    """Every number is exact in bfloat16."""
    texels = given(np.arange(12).reshape(2, 2, 3) / 16)
    material = models.Material(
        color=given([0.5, 1, 0.25]),
        emissive=given([0.125, 0, 0]),
        roughness=given(0.5),
        color_map=models.Map(texels, transform=given([[2, 0, 0], [0, 1, 0.25]])),
    )
    corners = given([(-1, -1, 0), (-1, 1, 0), (1, 1, 0)])
    details = {
        "normals": given([(0, 0, -1)] * 3),
        "uv": given(np.eye(3, 2)),
        "colors": given(np.ones((3, 3))),
    }
    model = models.Model(corners, [(0, 1, 2)], **details, material=material).moved(given([0.25, 0, 0]))
    around = {"background": given([0.5, 0.25, 0]), "environment": given([0.25, 0.5, 0.25])}
    target = models.Renderer(device, [model, model], (16, 16), images=["color"], **around).draw(
        given([[16, 0, 8], [0, 16, 8], [0, 0, 1]]),
        given(np.eye(4) + 4 * np.outer((0, 0, 1, 0), (0, 0, 0, 1))),
        [given(np.eye(4)), given(np.diag([-1, -1, 1, 1]))],
        lights=[models.DirectionalLight(given([0, 0.5, 1]), given([1, 1, 0.5]), given(2))],
        visible=given([1, 1]),
        vertices=[None, corners],
        color_maps=[None, texels],
    )
    return target["color"].read()


def test_bfloat16_gives_the_same_picture_as_float32(device):
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    narrow = picture(device, lambda values: torch.tensor(np.array(values), dtype=torch.bfloat16))
    assert len(np.unique(narrow)) > 20
    assert np.array_equal(narrow, picture(device, lambda values: np.array(values, np.float32)))


def test_a_material_refuses_a_tensor_whose_gradient_it_would_lose(device):
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    material = models.Material(color=torch.ones(3, requires_grad=True))
    with pytest.raises(iso.Error):
        models.Renderer(device, [models.Model(np.eye(3), [(0, 1, 2)], material=material)], (4, 4))
