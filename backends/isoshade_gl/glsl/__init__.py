"""Lowered IR to readable GLSL, for OpenGL 4.0 and later."""

from isoshade_gl.glsl.module import emit
from isoshade_gl.glsl.names import LAYER_OUTPUT, POINT_SCALE, UNIFORM_BLOCK, resource_name

__all__ = ["LAYER_OUTPUT", "POINT_SCALE", "UNIFORM_BLOCK", "emit", "resource_name"]
