"""Joins users' lowered shaders to the rasteriser's code, to make kernels that see nothing but memory."""
