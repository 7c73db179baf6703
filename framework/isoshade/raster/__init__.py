"""The graphics pipeline as kernels: a driver that wraps a compute driver, and adds graphics to it.

`kernels` is the pipeline itself, in the shader language. `linking` compiles users' shaders into it, and
`planning` decides which kernels a pass needs.
"""

from isoshade.raster.driver import RasterDriver

__all__ = ["RasterDriver"]
