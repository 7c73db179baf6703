"""A saved picture keeps its numbers, or is refused."""

from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image

import isoshade as iso
from isoshade.pictures.writing import picture_writer
from isoshade.testing import assert_image
from isoshade.viewer.screenshots import save_screenshot


def saved(pixels, path):
    picture_writer(path)(pixels, path)
    return path


@pytest.mark.parametrize("dtype", ["f2", "f4", "i4", "u4", "u2", "i2"])
@pytest.mark.parametrize("channels", [1, 2, 4])
def test_a_tiff_keeps_the_numbers(tmp_path, channels, dtype):
    pixels = (np.arange(12 * channels).reshape(3, 4, channels) * 100.5).astype(dtype)
    path = saved(pixels, tmp_path / "a.TIF")
    assert np.array_equal(np.atleast_3d(tifffile.imread(path)), pixels)
    assert_image(pixels, path, tolerance=0)


@pytest.mark.parametrize("number", [2.5, -0.5, np.nan, np.inf])
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp"])
def test_one_channel_that_8_bits_cannot_hold_is_refused(tmp_path, suffix, number):
    with pytest.raises(iso.Error, match=r"\.tif"):
        saved(np.array([[[0.5], [number]]], "f4"), tmp_path / f"a{suffix}")


def test_grey_that_fits_and_bright_colours_are_saved(tmp_path):
    grey = saved(np.array([[[0.2], [1.000001]]], "f4"), tmp_path / "grey.png")
    assert np.asarray(Image.open(grey)).tolist() == [[51, 255]]
    bright = saved(np.array([[[4, 0.2, -1, 1]]], "f4"), tmp_path / "bright.png")
    assert np.asarray(Image.open(bright)).tolist() == [[[255, 51, 0, 255]]]


@iso.fragment
def metres(at: iso.FragCoord) -> float:
    return 2 + at.x


@iso.scene(size=(2, 2), format="r32f")
def distances(device):
    return lambda frame: frame.target.draw(device.pipeline(iso.fullscreen, metres), 3)


@pytest.mark.parametrize("name", ["a.gif", "a.apng", "%02d.png"])
def test_a_clip_of_metres_is_refused(tmp_path, name):
    with pytest.raises(iso.Error, match=r"from 2\.5 to 3\.5"):
        distances.record(tmp_path / name, frames=2, backend="numpy")
    assert not list(tmp_path.iterdir())


def test_a_notebook_shows_metres_stretched():
    assert np.asarray(Image.open(BytesIO(distances._repr_png_())))[0].tolist() == [0, 255]


def test_a_screenshot_of_metres_is_refused_and_one_of_levels_is_saved(workdir):
    with pytest.raises(iso.Error, match="only 0 to 1"):
        save_screenshot(np.full((1, 1, 1), 2.5, "f4"), "metres")
    with pytest.raises(iso.Error, match="numbers, not colours"):
        save_screenshot(np.full((1, 1, 1), 300, "i4"), "labels")
    assert not list(workdir.iterdir())
    path = save_screenshot(np.full((1, 1, 1), 51, "i4"), "levels")
    assert np.asarray(Image.open(path)).ravel().tolist() == [51, 51, 51, 255]
