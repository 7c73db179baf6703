"""The cases, one module for each area. Importing a module registers its cases."""

from isoshade.conformance.areas import (  # noqa: F401
    addresses,
    arrays,
    atomics,
    batches,
    blending,
    compute,
    control,
    conventions,
    copies,
    depth,
    formats,
    geometry,
    indirect,
    lifetimes,
    limits,
    multisampling,
    ordering,
    primitives,
    ranges,
    sampling,
    storage,
    targets,
    textures,
    uniforms,
    widths,
)
from isoshade.conformance.case import REGISTERED

ALL = tuple(REGISTERED)
