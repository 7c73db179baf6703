"""Random work gives the same picture here as on the drivers, which share no code with this back end."""

from contextlib import ExitStack

import pytest

import isoshade as iso
from support.soups import assert_agree, soup


@pytest.fixture(scope="module")
def drivers(backends):
    with ExitStack() as stack:
        opened = [stack.enter_context(iso.open(name)) for name in backends if name != "numpy"]
        if not opened:
            pytest.skip("--backend leaves nothing to compare with")
        yield opened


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
