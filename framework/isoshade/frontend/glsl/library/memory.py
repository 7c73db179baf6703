"""Atomics and barriers."""

from collections.abc import Sequence

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.glsl.model.frame import GlslFrame, Operand
from isoshade.frontend.glsl.model.values import VOID, Value

_ATOMICS: dict[str, ir.AtomicKind] = {
    "atomicAdd": "add",
    "atomicMin": "min",
    "atomicMax": "max",
    "atomicAnd": "and",
    "atomicOr": "or",
    "atomicXor": "xor",
    "atomicExchange": "exchange",
    "atomicCompSwap": "compare_exchange",
}
# The IR's barrier orders all memory, so the fences that shaders put before `barrier()` add nothing.
_FENCES = ("groupMemoryBarrier", *(f"memoryBarrier{kind}" for kind in ("", "Shared", "Buffer", "Image")))
NAMES = (*_ATOMICS, *_FENCES, "barrier")


def call(frame: GlslFrame, name: str, operands: Sequence[Operand], span: Span) -> Value:
    count = 3 if name == "atomicCompSwap" else 2 if name in _ATOMICS else 0
    if len(operands) != count:
        raise ShaderError(f"`{name}` takes {count} arguments, but was given {len(operands)}")
    if name in _ATOMICS:
        return _atomic(frame, name, operands, span)
    if name == "barrier":
        if frame.unit.stage != "compute":
            raise ShaderError("`barrier` is for compute shaders only")
        frame.effects = True
        frame.emit(ir.Barrier(span))
    return VOID


def _atomic(frame: GlslFrame, name: str, operands: Sequence[Operand], span: Span) -> Value:
    place = frame.place(operands[0])
    root = ir.root_of(place)
    if (
        not root
        or root.space not in (ir.Space.STORAGE, ir.Space.SHARED)
        or place.type not in (ir.INT, ir.UINT)
    ):
        raise ShaderError(f"`{name}` works on an int or uint in a buffer or in shared memory")
    values = frame.in_order(operands[1:])
    if operands[0].mark < frame.mark():
        place = frame.pinned(place, operands[0].mark)
    arguments = tuple(frame.coerced(frame.data(value), place.type) for value in values)
    old = frame.new_temporary(place.type, "old")
    frame.emit(ir.Atomic(_ATOMICS[name], place, arguments, old.variable, span))
    return old
