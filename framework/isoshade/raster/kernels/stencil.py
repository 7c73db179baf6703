"""The stencil test."""

from isoshade.backend import Stencil, StencilOperation
from isoshade.lang import uvec4
from isoshade.raster.kernels import attachments
from isoshade.raster.kernels.variant import Variant


def passes_and_updates(variant: Variant, index: int, is_front: bool, passes_depth: bool) -> bool:
    """Whether a sample passes both this test and that of its depth."""
    if variant.stencil is None or variant.stencil_sides is None:
        return passes_depth
    front, back = variant.stencil_sides
    stored = int(attachments.load(variant.stencil, index).x)
    passes, changed = (
        _tested(front, stored, passes_depth) if is_front else _tested(back, stored, passes_depth)
    )
    if changed != stored:
        attachments.store(variant.stencil, index, uvec4(changed))
    return passes and passes_depth


def _tested(side: Stencil, stored: int, passes_depth: bool) -> tuple[bool, int]:
    """Whether the stencil test passes, and the value to store."""

    def after(operation: StencilOperation) -> int:
        return _operated(operation, stored, side.reference) & side.write_mask | stored & ~side.write_mask

    passes = attachments.passes(side.test, side.reference & side.read_mask, stored & side.read_mask)
    if not passes:
        return False, after(side.on_fail)
    return True, after(side.on_pass) if passes_depth else after(side.on_depth_fail)


def _operated(operation: StencilOperation, stored: int, reference: int) -> int:
    match operation:
        case "zero":
            return 0
        case "replace":
            return reference
        case "invert":
            return ~stored
        case "increment":
            return min(stored + 1, 255)
        case "decrement":
            return max(stored - 1, 0)
        case "increment_wrap":
            return stored + 1
        case "decrement_wrap":
            return stored - 1
    return stored
