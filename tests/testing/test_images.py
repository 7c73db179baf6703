import numpy as np
import pytest
from PIL import Image

import isoshade as iso
from isoshade.testing import Tolerance, assert_image, compare

HARDWARE = Tolerance().on(hardware=True)
LEFT, RIGHT = (200, 40, 40, 255), (20, 40, 90, 255)


def halves():
    """Its edge is two pixels wide and a hundred long, so hardware may differ in four pixels."""
    pixels = np.empty((100, 20, 4), np.uint8)
    pixels[:, :10], pixels[:, 10:] = LEFT, RIGHT
    return pixels


def changed(where, color):
    pixels = halves()
    pixels[where] = color
    return pixels


def test_one_level_is_rounding_and_two_are_not():
    assert compare(halves() - 1, halves()).failure is None
    assert compare(halves() - 2, halves(), HARDWARE).failure


def test_a_failure_says_where_and_by_how_much():
    assert compare(changed(np.s_[7, 3], (0, 40, 40, 255)), halves()).failure == (
        "1 of 2000 pixels differ by more than 1; "
        "the worst, (3, 7), is (0, 40, 40, 255) and should be (200, 40, 40, 255)"
    )


def test_only_hardware_may_give_an_edge_pixel_to_the_other_side():
    pixels = changed(np.s_[5:9, 10], LEFT)
    assert compare(pixels, halves(), HARDWARE)[1:] == (4, None)
    assert compare(pixels, halves(), Tolerance().on(hardware=False)).failure


def test_a_coarse_grid_excuses_a_few_pixels_in_slivers_and_no_broad_patch():
    coarse = Tolerance().on(hardware=False, subpixel_bits=4)
    assert compare(changed(np.s_[5:12, 11], LEFT), halves(), coarse)[1:] == (7, None)
    assert compare(changed(np.s_[5:13, 11], LEFT), halves(), coarse).failure
    patch = changed(np.s_[5:10, 14:19], LEFT)
    assert "the worst, (16, 7)," in compare(patch, halves(), coarse._replace(edges=1)).failure
    assert Tolerance().on(hardware=False, subpixel_bits=8) == Tolerance()


@pytest.mark.parametrize(
    "pixels",
    [
        changed(np.s_[5:10, 10], LEFT),
        changed(np.s_[5, 11], LEFT),
        changed(np.s_[5, 10], (100, 255, 60, 255)),
        changed(np.s_[5, 10], (20, 40, 90, 0)),
    ],
    ids=["too many", "off the edge", "a foreign colour", "alpha"],
)
def test_the_edge_allowance_excuses_nothing_broader(pixels):
    assert compare(pixels, halves(), HARDWARE).failure


def test_a_smooth_gradient_has_no_edges():
    ramp = np.tile(np.arange(0, 250, 5, dtype=np.uint8), (50, 1))
    moved = ramp.copy()
    moved[3, 3] += 5
    assert compare(moved, ramp, HARDWARE).failure


def test_a_float_level_is_a_255th_and_integers_are_exact():
    grey = np.full((2, 2, 1), 0.5, np.float32)
    assert compare(grey + 0.003, grey).failure is None
    assert compare(grey + 0.005, grey).failure
    ids = np.full((2, 2, 1), 2**30, np.int32)
    assert compare(ids + 1, ids).failure


@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_nan_and_infinity_equal_only_themselves(odd):
    plain = np.zeros((3, 3, 1), np.float32)
    pixels = plain.copy()
    pixels[1, 1] = odd
    assert compare(pixels, pixels, HARDWARE).failure is None
    assert compare(pixels, plain, HARDWARE).failure
    assert compare(plain, pixels).failure


def test_shapes_must_agree_even_where_they_would_broadcast():
    assert compare(halves()[:1], halves()).failure == "the picture's shape is (1, 20, 4), not (100, 20, 4)"


def test_assert_image_saves_its_evidence_only_on_failure(tmp_path):
    Image.fromarray(halves()).save(tmp_path / "good.png")
    evidence = tmp_path / "evidence"
    assert_image(halves(), tmp_path / "good.png", save_to=evidence)
    assert_image(halves() / 255, tmp_path / "good.png", save_to=evidence)
    assert not evidence.exists()
    wrong = changed(np.s_[7, 3], RIGHT)
    with pytest.raises(AssertionError, match=r"\(3, 7\)"):
        assert_image(wrong, tmp_path / "good.png", save_to=evidence)
    assert np.array_equal(Image.open(evidence / "actual.png"), wrong)
    assert np.array_equal(Image.open(evidence / "expected.png"), halves())
    assert np.argwhere(Image.open(evidence / "difference.png")).tolist() == [[7, 3]]


def test_a_missing_reference_is_an_error(tmp_path):
    with pytest.raises(iso.Error, match=r"cannot read the reference picture .*absent\.png"):
        assert_image(halves(), tmp_path / "absent.png")


def test_a_number_is_a_tolerance_in_levels():
    assert_image(halves() - 3, halves(), tolerance=3)
    assert compare(halves() - 1, halves(), 0).failure
    assert iso.testing.At(0, tolerance=3).tolerance == Tolerance(levels=3)


@pytest.mark.parametrize("tolerance", [np.nan, Tolerance(np.nan), Tolerance(edges=-1), "loose", (1, 2)])
def test_a_tolerance_that_means_nothing_is_refused(tolerance):
    with pytest.raises(iso.Error, match="a tolerance is"):
        compare(halves(), halves(), tolerance)


@pytest.mark.parametrize(
    "picture", [None, halves()[:0], np.stack([halves()] * 2), np.zeros((2, 2, 5)), [1, 2]]
)
def test_what_is_not_a_picture_is_refused(picture):
    with pytest.raises(iso.Error, match="the actual picture"):
        assert_image(picture, picture)


def test_a_reference_file_loses_nothing_on_the_way(tmp_path):
    path, grey = tmp_path / "reference.png", np.full((4, 4, 1), 76, np.uint8)
    Image.new("RGB", (4, 4), (76, 76, 76)).save(path)
    assert_image(grey, path)
    Image.new("RGB", (4, 4), (255, 0, 0)).save(path)  # as bright as that grey
    with pytest.raises(AssertionError, match=r"should be \(255, 0, 0, 255\)"):
        assert_image(grey, path, save_to=tmp_path)
    Image.fromarray(np.full((4, 4), 300, np.uint16)).save(path)
    with pytest.raises(AssertionError, match=r"should be \(0.0045777\)"):
        assert_image(grey, path, save_to=tmp_path)
