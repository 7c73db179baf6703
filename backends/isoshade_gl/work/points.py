"""Keeps a point whose centre is outside the viewport, which OpenGL would drop with all of its pixels.

Points are drawn in a wider viewport, and the vertex shader shrinks their positions to match. The
scissor still cuts them at the real edge.
"""

from collections.abc import Callable

from isoshade.backend import Rect
from isoshade_gl.device.state import ContextState
from isoshade_gl.raw import enums as GL


class PointDrawer:
    def __init__(self, state: ContextState) -> None:
        self._state = state
        self._reach = int(state.mgl.info["GL_POINT_SIZE_RANGE"][1]) // 2 + 1
        self._longest_side = state.gl.integer(GL.MAX_VIEWPORT_DIMS)

    def draw(self, scale_location: int, viewport: Rect, render: Callable[[], None]) -> None:
        x, y, width, height = viewport
        left, top = self._margin(x, width), self._margin(y, height)
        wider = x - left, y - top, width + 2 * left, height + 2 * top
        self._state.set_viewport(wider)
        self._state.gl.Uniform2f(scale_location, width / wider[2], height / wider[3])
        render()

    def _margin(self, start: int, length: int) -> int:
        """An even length grows by a power of two, so that shrinking a position rounds nothing."""
        wider = length + 2 * self._reach
        if length % 2 == 0:
            wider = length << ((wider - 1) // length).bit_length()
        longest = self._longest_side
        return max(min((min(wider, longest) - length) // 2, start + longest), 0)
