"""Shaders that come with isoshade."""

from isoshade.frontend.python.decorators import vertex
from isoshade.lang import Position, VertexIndex, struct, vec2, vec4


@struct
class FullscreenVaryings:
    position: Position
    uv: vec2


@vertex
def fullscreen(index: VertexIndex) -> FullscreenVaryings:
    """Three vertices that cover the target, with a varying `uv` that is (0, 0) at the top left."""
    uv = vec2((index & 1) * 2, index & 2)
    return FullscreenVaryings(vec4(uv * 2 - 1, 0, 1), uv)
