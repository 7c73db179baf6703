"""The GLSL front end. The compiler, and the libraries under it, are imported at the first use."""

from isoshade.frontend.glsl.shader import SUFFIXES, GlslShader, glsl

__all__ = ["SUFFIXES", "GlslShader", "glsl"]
