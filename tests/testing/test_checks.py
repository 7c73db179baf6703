import numpy as np
import pytest

import isoshade as iso
from isoshade import plugins
from isoshade.testing import (
    Area,
    At,
    Box,
    Brighter,
    Holds,
    Probe,
    Reference,
    Tolerance,
    assert_scene,
    check_parity,
    mostly,
    project,
)
from support.sample_scenes import Watched, WatchedDriver, clock

# Black, with a red block three wide and two high whose top left is (4, 1).
PICTURE = np.zeros((5, 8, 4), np.uint8)
PICTURE[1:3, 4:7] = (240, 30, 0, 255)


@pytest.mark.parametrize(
    ("true", "false", "message"),
    [
        (Probe((4, 1), (241, 29)), Probe((4, 1), (242, 30)), "is (240, 30, 0, 255) and should be (242, 30)"),
        (Probe((6.9, 2.9), mostly("red")), Probe((7.0, 2.9), mostly("red")), "pixel (7, 2) is (0, 0, 0, 0)"),
        (
            Probe((4, 1), mostly("red", 209)),
            Probe((4, 1), mostly("red", 210), "so"),
            "mostly red, because so",
        ),
        (Probe(Box(4, 1, 3, 2), mostly("red")), Probe(Box(4, 1, 3, 3), mostly("red")), "pixel (4, 3)"),
        (Brighter((4, 1), (0, 0), by=89), Brighter((4, 1), (0, 0), by=90), "90 at (4, 1) and 0 at (0, 0)"),
        (Area(mostly("red"), 6), Area(mostly("red"), 7), "6 pixels are mostly red and 7 should be"),
        (Reference(lambda: PICTURE), Reference(lambda: PICTURE[::-1]), "6 of 40 pixels differ"),
        (Holds("", np.any), Holds("all is lit", np.all), "it is not true that all is lit"),
    ],
)
def test_each_check_passes_and_fails(true, false, message):
    assert true.failure(PICTURE, Tolerance()) is None
    assert message in false.failure(PICTURE, Tolerance())


@pytest.mark.parametrize("place", [(-1, 0), (8, 0), (0, 5), Box(6, 0, 3, 1), Box(0, 0, 0, 1)])
def test_a_place_outside_the_picture_never_passes(place):
    with pytest.raises(iso.Error, match="empty or outside the 8x5 picture"):
        Probe(place, (0, 0, 0)).failure(PICTURE, Tolerance())


def test_project_divides_by_w_and_keeps_y_pointing_down():
    matrix = np.diag([1.0, 1, 1, 2])
    assert project(matrix, (1, -2, 0), (200, 100)) == (150, 0)
    with pytest.raises(iso.Error, match="behind the camera"):
        project(-matrix, (1, -2, 0), (200, 100))


def clock_expecting(*moments):
    return iso.Scene(clock.setup, size=clock.size, format=clock.format, expect=moments)


def test_steps_run_a_scene_up_to_its_time(device):
    corner = Probe((8, 8), (2.0, 0.5, 4))
    assert_scene(clock_expecting(At(2, corner, steps=4, size=(9, 9))), device)
    with pytest.raises(
        AssertionError, match=rf"clock on {device.backend}: at time 2, pixel \(8, 8\) is \(2, 0, 0"
    ):
        assert_scene(clock_expecting(At(2, corner, size=(9, 9))), device)


class Reddening(WatchedDriver):
    def submit(self, commands, wait):
        for command in commands:
            if hasattr(command, "clear_colors"):
                command.clear_colors = ((9.0, 0.0, 0.0, 1.0),)
        return super().submit(commands, wait)


def test_back_ends_are_compared_even_without_expectations(device):
    with plugins.added(Watched(device.backend, Reddening)), iso.open("watched") as wrong:
        right, red = check_parity(clock, [device, wrong])
    assert right.failures == []
    [failure] = red.failures
    assert failure.startswith(f"at time 0, against {device.backend}, 6 of 6 pixels differ")


def test_what_a_back_end_lacks_is_reported_apart_and_fails_an_assertion(device):
    huge = iso.Scene(clock.setup, size=(1 << 20, 1))
    [outcome] = check_parity(huge, [device])
    assert outcome.unsupported
    assert outcome.failures == []
    with pytest.raises(AssertionError):
        assert_scene(huge, device)


def test_checks_must_sit_in_a_moment():
    with pytest.raises(iso.Error, match=r"takes a list of isoshade\.testing\.At"):
        clock_expecting(Probe((0, 0), (0,)))
    with pytest.raises(iso.Error, match="takes a time and then checks"):
        At(0, [Probe((0, 0), (0,))])
