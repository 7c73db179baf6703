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
    corners,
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
    samplers,
    sampling,
    storage,
    sums,
    targets,
    textures,
    transfers,
    uniforms,
    widths,
)
from isoshade.conformance.case import REGISTERED

ALL = tuple(REGISTERED)
