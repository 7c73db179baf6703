"""The GLSL front end. The compiler, and the libraries under it, are imported at the first use."""

from isoshade.frontend.glsl.shader import STAGES, GlslShader, glsl

__all__ = ["STAGES", "GlslShader", "glsl"]
