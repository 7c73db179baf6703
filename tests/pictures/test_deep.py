import numpy as np
import pytest

import isoshade as iso
from isoshade.pictures.reading import read_picture


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_png_keeps_16_bits(tmp_path, channels):
    levels = np.random.default_rng(0).integers(0, 65536, (3, 5, channels))
    for pixels in (levels, levels / 65535):
        iso.save_picture(tmp_path / "a.png", pixels, bits=16)
        assert (read_picture(tmp_path / "a.png") == levels).all()


@pytest.mark.parametrize("value", [-1, 65536, 1.5, np.nan])
def test_a_measurement_that_16_bits_cannot_hold_is_refused(tmp_path, value):
    with pytest.raises(iso.Error, match="16-bit PNG holds"):
        iso.save_picture(tmp_path / "a.png", np.full((2, 2), value), bits=16)


@pytest.mark.needs("extras")
def test_an_exr_keeps_floats(tmp_path):
    import OpenEXR

    pixels = np.random.default_rng(0).normal(0, 100, (3, 5, 4)).astype(np.float32)
    iso.save_picture(tmp_path / "a.EXR", pixels)
    assert (OpenEXR.File(str(tmp_path / "a.EXR")).channels()["RGBA"].pixels == pixels).all()


@pytest.mark.needs("extras")
@pytest.mark.parametrize("number", [1e300, np.uint64(2**24 + 1)])
def test_an_exr_refuses_a_number_that_it_would_change(tmp_path, number):
    with pytest.raises(iso.Error, match="cannot hold"):
        iso.save_picture(tmp_path / "a.exr", np.full((1, 1), number))
