"""Makes OpenGL follow Vulkan's conventions.

Nothing is flipped: a framebuffer's row 0 is the picture's top row, until it is blitted to a window.
"""

import moderngl

from isoshade_gl.raw import enums as GL
from isoshade_gl.raw.functions import Functions


def has_clip_control(gl: Functions, version: int) -> bool:
    """Without it, vertex shaders turn depth from 0..1 into -1..1."""
    if version >= 450:
        return True
    return gl.has_extension("GL_ARB_clip_control")


def adopt(gl: Functions, mgl: moderngl.Context) -> None:
    """Sets the state that never changes."""
    mgl.front_face = "cw"  # OpenGL sees the picture upside down
    gl.PointParameteri(GL.POINT_SPRITE_COORD_ORIGIN, GL.LOWER_LEFT)
    for capability in (GL.FRAMEBUFFER_SRGB, GL.PROGRAM_POINT_SIZE, GL.TEXTURE_CUBE_MAP_SEAMLESS):
        gl.Enable(capability)
    for capability in (GL.DITHER, GL.PRIMITIVE_RESTART):
        gl.Disable(capability)
    for alignment in (GL.PACK_ALIGNMENT, GL.UNPACK_ALIGNMENT):
        gl.PixelStorei(alignment, 1)
    if has_clip_control(gl, mgl.version_code):
        gl.ClipControl(GL.LOWER_LEFT, GL.ZERO_TO_ONE)
