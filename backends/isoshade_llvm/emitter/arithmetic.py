"""The primitive operations, on one component of each operand."""

import operator
from collections.abc import Callable, Sequence

from isoshade.ir import BOOL, FLOAT, INT, Scalar
from isoshade_llvm.emitter.code import Code
from isoshade_llvm.emitter.values import FALSE, TRUE, TYPE_NAMES, ZEROS, NanBits, Value, constant

_WIDEST_STRIDE = 1 << 16  # so that the lanes of an index in range never wrap around

# What is worked out here is what decides the shape of the code: counters, indices and their guards.
_FOLDS: dict[str, Callable[[int, int], int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "lt", "le", "gt", "ge", "eq", "ne")},
    "min": min,
    "max": max,
}
_IDENTITIES = frozenset({("mul", 1), *((name, 0) for name in ("add", "sub", "bit_or", "bit_xor"))})
_COMPARISONS = frozenset({"lt", "le", "gt", "ge", "eq", "ne"})

# An instruction, or the name of an intrinsic.
_ON_FLOATS = {
    **{name: f"f{name}" for name in ("add", "sub", "mul", "div", "neg")},
    **{name: f"llvm.{name}" for name in ("floor", "ceil", "trunc", "sqrt", "fma")},
    "abs": "llvm.fabs",
    "round_even": "llvm.roundeven",
    "min": "llvm.minimumnum",  # a NaN gives way to the other operand, and -0 is less than 0
    "max": "llvm.maximumnum",
}
_ON_BITS = {
    **{name: name for name in ("add", "sub", "mul", "shl")},
    **{f"bit_{name}": name for name in ("and", "or", "xor")},
    "popcount": "llvm.ctpop",
    "reverse_bits": "llvm.bitreverse",
}
_ON_SIGNED = _ON_BITS | {"quotient": "sdiv", "shr": "ashr", "min": "llvm.smin", "max": "llvm.smax"}
_ON_UNSIGNED = _ON_BITS | {"quotient": "udiv", "shr": "lshr", "min": "llvm.umin", "max": "llvm.umax"}


class Arithmetic(Code):
    def apply(self, name: str, *operands: Value, exact: bool = True) -> Value:
        """Any primitive but `choose`, `convert`, `bitcast` and those in `elementary`; or `fma`."""
        scalar = operands[0].scalar
        if scalar is BOOL:
            return self._logic(name, *operands)
        if scalar is not FLOAT and len(operands) == 2 and (simple := self._simplified(name, *operands)):
            return simple
        if name in _COMPARISONS:
            return self._compare(name, *operands)
        if scalar is not FLOAT:
            return self._on_integers(name, operands)
        result = self._instruction(_ON_FLOATS[name], operands, "" if exact else " contract")
        return Value(FLOAT, result.text, result.wide, 0, NanBits.COMPUTED if exact else NanBits.CANONICAL)

    def both(self, first: Value, second: Value) -> Value:
        return self._logic("and", first, second)

    def choose(self, condition: Value, then: Value, otherwise: Value) -> Value:
        if condition.known is not None or then == otherwise:
            return otherwise if condition.known == 0 else then
        shape = then.shape.joined(otherwise.shape)
        if condition.wide:
            shape = shape._replace(wide=True)
        first, second = self.typed(self.reshaped(then, shape)), self.typed(self.reshaped(otherwise, shape))
        return shape.named(self.pure(f"select {self.predicate(condition)}, {first}, {second}"))

    def convert(self, value: Value, scalar: Scalar) -> Value:
        source = value.scalar
        if source is scalar:
            return value
        if FLOAT in (source, scalar):
            signed = "s" if source.is_signed or scalar.is_signed else "u"
            result = self._cast(f"fpto{signed}i" if source is FLOAT else f"{signed}itofp", value, scalar)
            return self._frozen(result) if source is FLOAT else result
        if value.known is not None:
            return constant(scalar, value.known)
        if source.bits == scalar.bits:
            return value._replace(scalar=scalar)
        if source.bits > scalar.bits:
            return self._cast("trunc", value, scalar)
        result = self._cast("sext" if source.is_signed else "zext", value, scalar)
        return result._replace(extended=source) if source.bits == 32 else result

    def bitcast(self, value: Value, scalar: Scalar) -> Value:
        if value.scalar is scalar or FLOAT not in (value.scalar, scalar):
            return self.convert(value, scalar)
        result = self._cast("bitcast", self.with_final_bits(value), scalar)
        return result._replace(nan=NanBits.COPIED) if scalar is FLOAT else result

    def _cast(self, instruction: str, value: Value, scalar: Scalar) -> Value:
        value = value if value.is_uniform else self.widened(value)
        type = self.vector(scalar) if value.wide else TYPE_NAMES[scalar]
        return Value(scalar, self.pure(f"{instruction} {self.typed(value)} to {type}"), value.wide)

    def _frozen(self, value: Value) -> Value:
        """An operand out of range, as in a lane that is off, gives LLVM's poison, which must not spread."""
        return Value(value.scalar, self.pure(f"freeze {self.typed(value)}"), value.wide)

    def _alike(self, operands: Sequence[Value]) -> Sequence[Value]:
        for each in operands:
            if each.wide or each.stride:
                return [self.widened(operand) for operand in operands]
        return operands

    def _instruction(self, name: str, operands: Sequence[Value], flags: str = "", last: str = "") -> Value:
        operands = self._alike(operands)
        first = operands[0]
        type = self.type_of(first)
        if name.startswith("llvm."):
            listed = ", ".join([f"{type} {each.text}" for each in operands])
            text = self.pure(f"call{flags} {type} @{name}({listed}{last})")
        else:
            listed = ", ".join([each.text for each in operands])
            text = self.pure(f"{name}{flags} {type} {listed}", may_trap=name in ("sdiv", "udiv"))
        return Value(first.scalar, text, first.wide)

    def _compare(self, name: str, *operands: Value) -> Value:
        first, second = self._alike(operands)
        if first.scalar is FLOAT:
            test = "fcmp une" if name == "ne" else f"fcmp o{name}"
        else:
            test = f"icmp {'' if name in ('eq', 'ne') else 's' if first.scalar.is_signed else 'u'}{name}"
        return self.from_predicate(self.pure(f"{test} {self.typed(first)}, {second.text}"), first.wide)

    def _logic(self, name: str, first: Value, second: Value = TRUE) -> Value:
        if name == "eq":
            return self._logic("not", self._logic("ne", first, second))
        if first.known is not None:
            first, second = second, first
        if name in ("not", "ne"):
            if first.known is not None:
                return TRUE if first.known != second.known else FALSE
            return self._instruction("xor", (first, second))
        if second.known is None:
            return self._instruction(name, (first, second))
        if name == "and":
            return first if second.known else FALSE
        return TRUE if second.known else first

    def _simplified(self, name: str, first: Value, second: Value) -> Value | None:
        if first.known is not None and second.known is not None and name in _FOLDS:
            return constant(
                BOOL if name in _COMPARISONS else first.scalar, _FOLDS[name](first.known, second.known)
            )
        if name in ("add", "mul") and first.known is not None:
            first, second = second, first
        if (name, second.known) in _IDENTITIES:
            return first
        if name == "add" and first.wide and second.known is not None:
            root, added = first.sum_of or (first, 0)
            total = self._instruction("add", (first, second))
            return total._replace(stride=first.stride, sum_of=(root, added + second.known))
        stride = _stride_of(name, first, second)
        if stride is None:
            return None
        if first.wide or second.wide or name in ("min", "max"):
            return self._on_integers(name, (first, second))._replace(stride=stride)
        return Value(first.scalar, self.pure(f"{name} {self.typed(first)}, {second.text}"), stride=stride)

    def _on_integers(self, name: str, operands: Sequence[Value]) -> Value:
        first = operands[0]
        match name:
            case "neg":
                return self.apply("sub", ZEROS[first.scalar], first)
            case "bit_not":
                return self.apply("bit_xor", first, constant(first.scalar, -1))
            case "abs":
                return self._instruction("llvm.abs", operands, last=", i1 false")
            case "highest_bit":
                zeros = self._instruction("llvm.ctlz", operands, last=", i1 false")
                return self.apply("sub", constant(INT, 31), self.convert(zeros, INT))
            case "quotient" if operands[1].known in (None, -1) and not all(v.is_uniform for v in operands):
                return self._quotient_in_doubles(first, operands[1])
            case "mul" if all(each.extended or each.known is not None for each in operands):
                operands = [self._extended_again(each) for each in self._alike(operands)]
        result = self._instruction((_ON_SIGNED if first.scalar.is_signed else _ON_UNSIGNED)[name], operands)
        return self._frozen(result) if name in ("shl", "shr") and operands[1].known is None else result

    def _quotient_in_doubles(self, dividend: Value, divisor: Value) -> Value:
        """It is exact, has vector instructions, and does not trap on whatever a lane that is off holds."""
        sign, doubles = "s" if dividend.scalar.is_signed else "u", f"<{self.lanes} x double>"
        a, b = (
            self.pure(f"{sign}itofp {self.typed(self.widened(v))} to {doubles}") for v in (dividend, divisor)
        )
        ratio = self.pure(f"fdiv {doubles} {a}, {b}")
        text = self.pure(f"fpto{sign}i {doubles} {ratio} to {self.vector(dividend.scalar)}")
        return self._frozen(Value(dividend.scalar, text, True))

    def _extended_again(self, value: Value) -> Value:
        """LLVM picks instructions a block at a time, and may not see where a factor came from. In this
        form it always finds the multiplication of 32-bit factors, which is one instruction.
        """
        if not (value.wide and value.extended):
            return value
        if not value.extended.is_signed:
            return self._instruction("and", (value, constant(value.scalar, 0xFFFFFFFF)))
        half = constant(value.scalar, 32)
        return self._instruction("ashr", (self._instruction("shl", (value, half)), half))


def _stride_of(name: str, first: Value, second: Value) -> int | None:
    """The step between the lanes of an integer result, if its operands' steps tell, or suggest, one."""
    if not (first.stride or second.stride) or any(each.wide and not each.stride for each in (first, second)):
        return None
    if name in ("add", "sub"):
        stride = _FOLDS[name](first.stride, second.stride)
    elif name in ("mul", "shl") and second.known is not None:
        stride = first.stride * second.known if name == "mul" else first.stride << (second.known & 63)
    elif name in ("min", "max") and (first.is_uniform or second.is_uniform):
        stride = first.stride + second.stride  # a guess: an index is clamped, and is mostly in range
    else:
        return None
    return stride if abs(stride) <= _WIDEST_STRIDE else None
