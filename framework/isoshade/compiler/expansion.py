"""Replaces each operation with the primitives that it is made of."""

from collections.abc import Iterable

from isoshade import ir
from isoshade.operations import expand

# Expansions that lose at most low bits when fused. The rest, such as `%`, depend on each rounding.
# Those that never round are here since NVIDIA's OpenGL spreads `precise` from them to their arguments.
_SAFE_TO_FUSE = frozenset(
    """dot cross length distance normalize reflect refract faceforward matmul determinant inverse
    mix smoothstep fma fract pow float_pow log log2 atan atan2 asin acos
    to_int to_uint floor_int ceil_int trunc_int round_int""".split()  # noqa: SIM905
)


class Expander(ir.Rewriter):
    """Expands operations and changes nothing else: no index is clamped, and every variable stays.

    That is all the lowering that the framework's own kernels need. The functions in `lowered` are
    called as they are. Without `exact`, a driver may fuse and reorder float operations.
    """

    def __init__(self, exact: bool = True, lowered: Iterable[ir.Function] = ()) -> None:
        super().__init__(exact)
        self._functions.update({function: function for function in lowered})
        self._inexact_copies = None if exact else ir.OwnLocals(exact=False)

    def expression(self, old: ir.Expression) -> ir.Expression:
        if not isinstance(old, ir.Operation):
            return super().expression(old)
        operation = ir.Operation(old.type, old.name, self.each(old.arguments), old.span)
        last = old.arguments[-1].type
        if isinstance(last, ir.Scalar) and last.bits != 32:  # only primitives take these
            return operation
        new = expand(operation, self._exact)
        if self._inexact_copies and old.name in _SAFE_TO_FUSE and isinstance(new, ir.Call):
            return ir.Call(new.type, self._inexact_copies.function(new.function), new.arguments, new.span)
        return new
