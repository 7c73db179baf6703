"""Lowered IR to readable GLSL, for OpenGL 4.0 and later."""

from isoshade_gl.glsl.module import emit
from isoshade_gl.glsl.names import UNIFORM_BLOCK, resource_name

__all__ = ["UNIFORM_BLOCK", "emit", "resource_name"]
