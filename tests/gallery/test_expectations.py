"""The same checks as `isoshade parity`, and proof that they can fail."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import isoshade as iso
import isoshade_gallery
from isoshade import plugins, vec4
from isoshade.testing import Probe, Reference, assert_scene, check_parity, compare
from isoshade_gallery.spin import COLORS, POSITIONS, Varyings, shade, spin, turn

SHARED_REFERENCE = Path(__file__).parents[3] / "shared" / "reference"


@pytest.mark.parametrize("name", isoshade_gallery.SCENES)
def test_every_back_end_meets_the_expectations_and_agrees_with_the_others(name, backends):
    scene = plugins.scene(name)
    assert scene.__doc__
    assert any(not isinstance(check, Reference) for moment in scene.expect for check in moment.checks)
    assert_scene(scene, *backends)


@pytest.mark.skipif(not SHARED_REFERENCE.is_dir(), reason="no ../shared beside the checkout")
def test_the_reference_pictures_are_those_made_with_other_tools():
    originals = list(SHARED_REFERENCE.glob("*.png"))
    assert len(originals) == 6
    for original in originals:
        assert (isoshade_gallery.REFERENCE / original.name).read_bytes() == original.read_bytes()


@iso.vertex
def upside_down(index: iso.VertexIndex, angle: iso.Uniform[float]) -> Varyings:
    p = POSITIONS[index]
    c, s = iso.cos(angle), iso.sin(angle)
    return Varyings(vec4(p.x * c - p.y * s, -(p.x * s + p.y * c), 0, 1), COLORS[index])


def failures(device, vertex=turn, format="rgba8_srgb", angle=lambda time: time):
    """What spin's expectations say of a variant of it."""

    @iso.scene(size=spin.size, format=format, expect=spin.expect)
    def variant(device):
        pipeline = device.pipeline(vertex, shade)

        def draw(frame):
            frame.target.clear((0.1, 0.1, 0.15, 1))
            frame.target.draw(pipeline, 3, angle=angle(frame.time))

        return draw

    [outcome] = check_parity(variant, [device])
    return "\n".join(outcome.failures)


def test_the_faithful_variant_passes(device):
    assert failures(device) == ""


def test_a_flipped_picture_fails(device):
    found = failures(device, vertex=upside_down)
    assert "should be mostly red, because y points down" in found
    assert found.count("against spin_") == 4


def test_missing_srgb_fails(device):
    found = failures(device, format="rgba8")
    assert "38, 255) and should be (89, 89, 108, 255), because the clear colour is encoded as sRGB" in found
    assert found.count("against spin_") == 4


def test_an_ignored_angle_fails(device):
    found = failures(device, angle=lambda time: 0.0)
    assert "at time 0," not in found
    assert "because half a turn takes the first corner to the bottom" in found
    assert found.count("against spin_") == 3


@pytest.mark.parametrize("name", ["spin", "rgb", "legacy"])
@pytest.mark.parametrize("subpixel_bits", [4, 8])
def test_the_hardware_tolerance_excuses_no_flip_shift_or_tint(name, subpixel_bits):
    scene = plugins.scene(name)
    moment = scene.expect[0]
    tolerance = moment.tolerance.on(hardware=True, subpixel_bits=subpixel_bits)
    [reference] = (check for check in moment.checks if isinstance(check, Reference))
    good = np.asarray(Image.open(reference.source))
    assert not any(check.failure(good, tolerance) for check in moment.checks)
    assert any(check.failure(good[::-1], tolerance) for check in moment.checks if isinstance(check, Probe))
    for bad in (
        good[::-1],
        good[:, ::-1],
        np.roll(good, 1, 0),
        np.roll(good, 1, 1),
        good ^ np.uint8([2, 0, 0, 0]),
    ):
        assert reference.failure(bad, tolerance)


@pytest.mark.parametrize("name", ["instancing", "particles"])
def test_nor_does_a_coarse_grid_in_a_picture_that_is_full_of_edges(name):
    scene = plugins.scene(name)
    good, tolerance = scene.render(), scene.expect[0].tolerance.on(hardware=True, subpixel_bits=4)
    for bad in good[::-1], np.roll(good, 1, 0), np.roll(good, 1, 1), good ^ np.uint8([4, 0, 0, 0]):
        assert compare(bad, good, tolerance).failure
