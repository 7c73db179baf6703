"""Random work gives the same picture here as on the drivers, which share no code with this back end."""

from contextlib import ExitStack

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import isoshade as iso
from support.soups import label, place, soup

SIZE = 131, 97


@pytest.fixture(scope="module")
def drivers(backends):
    with ExitStack() as stack:
        opened = [stack.enter_context(iso.open(name)) for name in backends if name != "numpy"]
        if not opened:
            pytest.skip("--backend leaves nothing to compare with")
        yield opened


def drawn(device, vertices, samples=1, **state):
    target = device.target(*SIZE, format={"color": "rgba8", "label": "r32i"}, depth=True, samples=samples)
    target.draw(device.pipeline(place, label, depth_test="less", **state), **vertices)
    return target["color"].read().astype(int), target["label"].read()[..., 0], target.depth.read()


def on_edges(labels):
    around = sliding_window_view(np.pad(labels, 1, constant_values=10**6), (3, 3))
    return around.min(axis=(2, 3)) != around.max(axis=(2, 3))


def assert_agree(device, drivers, vertices, **options):
    colors, labels, depths = drawn(device, vertices, **options)
    assert len(np.unique(labels)) > 3
    for driver in drivers:
        their_colors, their_labels, their_depths = drawn(driver, vertices, **options)
        differs = (abs(colors - their_colors).max(axis=2) > 1) | (abs(depths - their_depths) > 1 / 255)
        differs |= labels != their_labels
        edges = on_edges(labels) | on_edges(their_labels)
        assert not (differs & ~edges).any(), f"{driver.backend}: (y, x) = {np.argwhere(differs & ~edges)[0]}"
        assert differs.sum() <= 0.02 * edges.sum(), f"{driver.backend}: {differs.sum()} of {edges.sum()}"


@pytest.mark.parametrize("topology", ["triangles", "triangle_strip"])
@pytest.mark.parametrize("seed", range(8))
def test_random_triangle_soups_some_behind_the_eye(device, drivers, seed, topology):
    vertices = soup(60, seed, reach=1.5)
    vertices["point"][::7] *= (1, 1, -1, -1)
    vertices["point"][3::11, 2] *= 2
    assert_agree(device, drivers, vertices, topology=topology, cull=[None, "back", "front"][seed % 3])


@pytest.mark.parametrize("seed", range(3))
def test_multisampled_soups(device, drivers, seed):
    assert_agree(device, drivers, soup(45, seed), samples=4)


@pytest.mark.parametrize("topology", ["lines", "line_strip"])
def test_lines(device, drivers, topology):
    vertices = soup(60)
    vertices["point"][::7, 2] *= -1
    assert_agree(device, drivers, vertices, topology=topology)


def test_points(device, drivers):
    assert_agree(device, drivers, soup(500), topology="points")
