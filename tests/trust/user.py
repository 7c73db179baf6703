"""A user who does anything at all. Each public method is one step, whose details come from `random`."""

from trust.draws import DrawSteps
from trust.pullbacks import GradientSteps
from trust.renderers import RendererSteps
from trust.toys import ToySteps


class User(DrawSteps, GradientSteps, RendererSteps, ToySteps):
    """All the steps share one device on each back end, and the objects on it."""
