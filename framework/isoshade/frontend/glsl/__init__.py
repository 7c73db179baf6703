"""The GLSL front end. The compiler is imported at the first use."""

from isoshade.frontend.glsl.shader import GlslShader, glsl, is_glsl_name

__all__ = ["GlslShader", "glsl", "is_glsl_name"]
