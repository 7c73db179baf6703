"""The OpenGL calls and constants that moderngl lacks, or wraps in a way that does not fit."""
