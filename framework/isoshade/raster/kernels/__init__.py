"""The rasteriser's own code, in the shader language. `isoshade.frontend.python.library` compiles it.

Whatever is not a number, vector or struct is a compile-time value, so a condition on a `Variant`, a format
or a sampler costs nothing at run time.
"""
