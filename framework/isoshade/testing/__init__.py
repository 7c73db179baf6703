"""Tools for testing shaders and scenes: expectations, image comparison and parity."""

from isoshade.pictures.comparing import Difference, Pixels, Tolerance, assert_image, compare
from isoshade.scenes.expectations import (
    Area,
    At,
    Box,
    Brighter,
    Check,
    ColorRule,
    Holds,
    Probe,
    Reference,
    mostly,
    project,
)
from isoshade.testing.evaluate import evaluate, evaluate_many
from isoshade.testing.parity import Outcome, assert_scene, check_parity

__all__ = [
    "Area",
    "At",
    "Box",
    "Brighter",
    "Check",
    "ColorRule",
    "Difference",
    "Holds",
    "Outcome",
    "Pixels",
    "Probe",
    "Reference",
    "Tolerance",
    "assert_image",
    "assert_scene",
    "check_parity",
    "compare",
    "evaluate",
    "evaluate_many",
    "mostly",
    "project",
]
