"""A draw as kernels, in the shader language. Start with `shading.py`, and then `edges.py`."""
