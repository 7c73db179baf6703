"""Atomics and barriers."""

from collections import Counter
from collections.abc import Sequence

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.glsl.model.frame import GlslFrame, Operand
from isoshade.frontend.glsl.model.unit import TranslationUnit
from isoshade.frontend.glsl.model.values import VOID, Value

ATOMICS: dict[str, ir.AtomicKind] = {
    "atomicAdd": "add",
    "atomicMin": "min",
    "atomicMax": "max",
    "atomicAnd": "and",
    "atomicOr": "or",
    "atomicXor": "xor",
    "atomicExchange": "exchange",
    "atomicCompSwap": "compare_exchange",
}
_DEVICE_FENCES = ("memoryBarrier", "memoryBarrierBuffer", "memoryBarrierImage")
_FENCES = (*_DEVICE_FENCES, "memoryBarrierShared", "groupMemoryBarrier")
NAMES = (*ATOMICS, *_FENCES, "barrier")


def call(frame: GlslFrame, name: str, operands: Sequence[Operand], span: Span) -> Value:
    count = 3 if name == "atomicCompSwap" else 2 if name in ATOMICS else 0
    if len(operands) != count:
        raise ShaderError(f"`{name}` takes {count} arguments, but was given {len(operands)}")
    frame.unit.ordering.append((name, span))
    if name in ATOMICS:
        return _atomic(frame, name, operands, span)
    if name == "barrier":
        if frame.unit.stage != "compute":
            raise ShaderError("`barrier` is for compute shaders only")
        frame.effects = True
        frame.emit(ir.Barrier(span))
    return VOID


def check_fences(unit: TranslationUnit, entry: ir.Function) -> None:
    """Refuses a fence that the shader may rely on, since none is emitted.

    A fence orders only shared and coherent memory. Beside a `barrier()`, which orders all memory for
    the workgroup, it adds nothing, unless an atomic then tells other workgroups that the data is ready.
    """
    fences = [(place, name, span) for place, (name, span) in enumerate(unit.ordering) if name in _FENCES]
    if not fences:
        return
    nodes = list(ir.walk(*entry.body, calls=True))
    exchanged = _stored_and_loaded(nodes)
    coherent = [variable for variable in exchanged if variable in unit.coherent]
    shared = [variable for variable in exchanged if variable.space is ir.Space.SHARED]
    counters = [ir.root_of(node.place) for node in nodes if isinstance(node, ir.Atomic)]
    signals_other_groups = any(not each or each.space is not ir.Space.SHARED for each in counters)
    for place, name, span in fences:
        if not _is_beside_barrier(unit.ordering, place):
            at_risk = shared + coherent
        else:
            at_risk = coherent if name in _DEVICE_FENCES and signals_other_groups else []
        if at_risk:
            raise ShaderError(
                f"handing `{at_risk[0].name}` to other invocations with `{name}` is not supported",
                span,
                "use `barrier()` within a workgroup, and a second run between workgroups; "
                "if nothing is handed over, remove this call",
            )


def _is_beside_barrier(calls: list[tuple[str, Span]], place: int) -> bool:
    sides = range(place, -1, -1), range(place, len(calls))
    nearest = (next((calls[n][0] for n in side if calls[n][0] not in _FENCES), None) for side in sides)
    return "barrier" in nearest


def _stored_and_loaded(nodes: list[ir.Node]) -> list[ir.Variable]:
    """The variables that see both, not counting atomics."""
    loads: Counter[ir.Variable | None] = Counter()
    stored: dict[ir.Variable | None, None] = {}
    for node in nodes:
        if isinstance(node, ir.Load) or (isinstance(node, ir.TextureRead) and node.method == "load"):
            loads[node.variable] += 1
        elif isinstance(node, ir.Assign | ir.Atomic):
            loads[ir.root_of(node.place)] -= 1  # its place is written as a load
        if isinstance(node, ir.Assign | ir.ImageStore):
            stored[ir.root_of(node.place) if isinstance(node, ir.Assign) else node.variable] = None
    return [variable for variable in stored if variable and loads[variable] > 0]


def _atomic(frame: GlslFrame, name: str, operands: Sequence[Operand], span: Span) -> Value:
    place = frame.place(operands[0])
    root = ir.root_of(place)
    types = (ir.INT, ir.UINT, ir.FLOAT) if name == "atomicAdd" else (ir.INT, ir.UINT)
    if not root or root.space not in (ir.Space.STORAGE, ir.Space.SHARED) or place.type not in types:
        kinds = "an int, uint or float" if ir.FLOAT in types else "an int or uint"
        raise ShaderError(f"`{name}` works on {kinds} in a buffer or in shared memory")
    values = frame.in_order(operands[1:])
    if operands[0].mark < frame.mark():
        place = frame.pinned(place, operands[0].mark)
    arguments = tuple(frame.coerced(frame.data(value), place.type) for value in values)
    old = frame.new_temporary(place.type, "old")
    frame.emit(ir.Atomic(ATOMICS[name], place, arguments, old.variable, span))
    return old
