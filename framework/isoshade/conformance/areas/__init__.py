"""The cases, one module for each area. Importing a module registers its cases."""

from isoshade.conformance.areas import (  # noqa: F401
    addresses,
    arrays,
    atomics,
    batches,
    blending,
    clipping,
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
    sharing,
    stencil,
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
