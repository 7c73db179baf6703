"""Atomic updates. The lanes of a gang take their turns in order, or as one where they share an address."""

from isoshade import ir
from isoshade_llvm.emitter.access import LoadsAndStores
from isoshade_llvm.emitter.layout import Place, size_of
from isoshade_llvm.emitter.values import TRUE, TYPE_NAMES, ZEROS, Value

_PRIMITIVES = {"add": "add", "min": "min", "max": "max", "and": "bit_and", "or": "bit_or", "xor": "bit_xor"}


def atomic(
    code: LoadsAndStores, kind: ir.AtomicKind, place: Place, operands: list[Value], mask: Value
) -> Value:
    """Gives the value that each lane found."""
    place, scalar = code.addressed(place), operands[0].scalar
    if code.lanes == 1:
        return _update(code, kind, place, place.index, operands)
    if kind in ("add", "or") and place.index.is_uniform and scalar is not ir.FLOAT:
        return _update_together(code, kind, place, operands[0], mask)
    found = code.allocate(code.vector(scalar))
    with code.each_lane(mask) as lane:
        index = code.lane(place.index, lane)
        old = _update(code, kind, place, index, [code.lane(each, lane) for each in operands])
        slot = code.pure(f"getelementptr {TYPE_NAMES[scalar]}, {found}, i32 {lane}")
        code.do(f"store {code.typed(old)}, ptr {slot}")
    return Value(scalar, code.fresh(f"load {code.vector(scalar)}, {found}"), True)


def _update_together(
    code: LoadsAndStores, kind: ir.AtomicKind, place: Place, amount: Value, mask: Value
) -> Value:
    """Updates once, by all the amounts. Each lane finds the old value, updated by the lanes before it."""
    zero, vector, name = ZEROS[amount.scalar], code.vector(amount.scalar), _PRIMITIVES[kind]

    def moved_up(value: Value, lanes: int) -> Value:
        picks = [code.lanes + lane - lanes for lane in range(code.lanes)]
        return Value(amount.scalar, code.shuffle(vector, "zeroinitializer", value.text, picks), True)

    running = code.widened(code.choose(mask, amount, zero))._replace(stride=0)
    for power in range(code.lanes.bit_length() - 1):
        running = code.apply(name, running, moved_up(running, 1 << power))
    old = _update(code, kind, place, place.index, [code.lane(running, str(code.lanes - 1))])
    return code.apply(name, old, moved_up(running, 1))


def _update(
    code: LoadsAndStores, kind: ir.AtomicKind, place: Place, index: Value, operands: list[Value]
) -> Value:
    scalar, on_cpu = operands[0].scalar, code.lanes > 1
    type, pointer = TYPE_NAMES[scalar], code.pointer(place, index)
    if on_cpu and place.memory.kind == "shared":  # one thread runs the whole workgroup
        old = Value(scalar, code.fresh(f"load {type}, {pointer}"))
        code.do(f"store {code.typed(_updated(code, kind, old, operands))}, {pointer}")
        return old
    scope = (
        "" if on_cpu else 'syncscope("block") ' if place.memory.kind == "shared" else 'syncscope("device") '
    )
    listed = ", ".join(map(code.typed, operands))
    if kind == "compare_exchange":
        pair = code.fresh(f"cmpxchg {pointer}, {listed} {scope}monotonic monotonic")
        return Value(scalar, code.pure(f"extractvalue {{{type}, i1}} {pair}, 0"))
    name = (
        "xchg"
        if kind == "exchange"
        else "fadd"
        if scalar is ir.FLOAT
        else f"u{kind}"
        if kind in ("min", "max") and not scalar.is_signed
        else kind
    )

    def locked() -> list[str]:
        return [code.fresh(f"atomicrmw {name} {pointer}, {listed} {scope}monotonic")]

    if not on_cpu or kind not in ("min", "max", "and", "or"):
        return Value(scalar, locked()[0])
    # These often change nothing, and a plain load spares the core from taking the cache line for itself.
    seen = Value(scalar, code.fresh(f"load atomic {type}, {pointer} monotonic, align {size_of(scalar)}"))
    changes = code.apply("ne", _updated(code, kind, seen, operands), seen)
    return Value(scalar, code.either(changes.text, type, locked, lambda: [seen.text])[0])


def _updated(code: LoadsAndStores, kind: ir.AtomicKind, old: Value, operands: list[Value]) -> Value:
    if kind in _PRIMITIVES:
        return code.apply(_PRIMITIVES[kind], old, operands[0])
    matches = TRUE if kind == "exchange" else code.apply("eq", old, operands[0])
    return code.choose(matches, operands[-1], old)
