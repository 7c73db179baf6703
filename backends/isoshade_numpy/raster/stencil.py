"""The stencil test. It and the depth test depend on each other, so they run together."""

from collections.abc import Callable

import numpy as np

from isoshade.backend import PipelineSpec, Stencil, StencilOperation
from isoshade_numpy.arrays import Array, Turns, pick
from isoshade_numpy.raster.depth import Samples, passes
from isoshade_numpy.raster.target import Target

# Each is given the stored values and the reference.
_OPERATIONS: dict[StencilOperation, Callable[[Array, int], Array]] = {
    "keep": lambda stored, _: stored,
    "zero": lambda stored, _: 0,
    "replace": lambda _, reference: reference,
    "invert": lambda stored, _: ~stored,
    "increment": lambda stored, _: np.minimum(stored + 1, 255),
    "decrement": lambda stored, _: np.maximum(stored - 1, 0),
    "increment_wrap": lambda stored, _: stored + 1,
    "decrement_wrap": lambda stored, _: stored - 1,
}


def passing_both_tests(spec: PipelineSpec, samples: Samples, is_front: Array, target: Target) -> Samples:
    """Takes samples that are sorted by address, and leaves those that pass both tests."""
    assert spec.stencil and target.depth
    depths, shown = target.depth.samples[:, 0], np.zeros(len(samples.address), bool)
    for turn in Turns(samples.address).rounds():
        at, depth = samples.address[turn], pick(samples.depth, turn)
        is_near = passes(spec.depth_test or "always", depth, depths[at])
        front, back = (_tested(side, target.stencil[at].astype(np.int32), is_near) for side in spec.stencil)
        is_passed, changed = (np.where(pick(is_front, turn), *pair) for pair in zip(front, back, strict=True))
        target.stencil[at], shown[turn] = changed, is_passed & is_near
        if spec.depth_write:
            depths[at] = np.where(shown[turn], depth, depths[at])
    return samples.where(shown)


def _tested(side: Stencil, stored: Array, is_near: Array) -> tuple[Array, Array]:
    is_passed = passes(side.test, side.reference & side.read_mask, stored & side.read_mask)
    failed, hidden, passed = (
        _OPERATIONS[name](stored, side.reference) for name in (side.on_fail, side.on_depth_fail, side.on_pass)
    )
    changed = np.where(is_passed, np.where(is_near, passed, hidden), failed)
    return is_passed, changed & side.write_mask | stored & ~side.write_mask
