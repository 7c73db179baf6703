"""Framebuffer objects. moderngl's cannot hold one level, layer or face of a texture."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from isoshade.errors import Error
from isoshade_gl.device.state import ContextState
from isoshade_gl.raw import enums as GL
from isoshade_gl.raw.functions import generate, names


class Attachment(NamedTuple):
    target: int  # the texture's, or a cube's face
    texture: int
    level: int = 0
    layer: int | None = 0  # None for all of an array's


def create_framebuffer(
    state: ContextState,
    cleanup: ExitStack,
    colors: Sequence[Attachment],
    depth: Attachment | None,
    stencil: bool = False,
) -> int:
    """It draws to all of its colour images, and reads from the first."""
    gl = state.gl
    name = generate(gl.GenFramebuffers)
    cleanup.callback(state.delete_framebuffer, name)
    state.draw_to(name)
    state.read_from(name)
    points = [GL.COLOR_ATTACHMENT0 + index for index in range(len(colors))]
    attachments = dict(zip(points, colors, strict=True))
    if depth:
        attachments[GL.DEPTH_STENCIL_ATTACHMENT if stencil else GL.DEPTH_ATTACHMENT] = depth
    for point, (target, texture, level, layer) in attachments.items():
        if layer is None:
            gl.FramebufferTexture(GL.DRAW_FRAMEBUFFER, point, texture, level)
        elif target in (GL.TEXTURE_2D_ARRAY, GL.TEXTURE_2D_MULTISAMPLE_ARRAY, GL.TEXTURE_3D):
            gl.FramebufferTextureLayer(GL.DRAW_FRAMEBUFFER, point, texture, level, layer)
        else:
            gl.FramebufferTexture2D(GL.DRAW_FRAMEBUFFER, point, target, texture, level)
    # Before 4.1, a framebuffer that names a colour image it lacks is incomplete.
    points = points or [GL.NONE]
    gl.DrawBuffers(len(points), names(*points))
    gl.ReadBuffer(points[0])
    status = gl.CheckFramebufferStatus(GL.DRAW_FRAMEBUFFER)
    if status != GL.FRAMEBUFFER_COMPLETE:
        gl.check("while making a framebuffer")  # exhausted memory is the likelier cause
        raise Error(f"OpenGL cannot draw to these images together (framebuffer status {status:#x})")
    return name
