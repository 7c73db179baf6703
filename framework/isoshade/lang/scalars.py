"""The one scalar type that Python lacks."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, SupportsFloat

from isoshade import ir
from isoshade.lang.constructors import components
from isoshade.lang.cpu import CLASSES, KINDS, attempt
from isoshade.operations.numbers import UINT_MAX, as_uint

__all__ = ["uint"]


def _wrapping(python: Callable[[int, int], int]) -> tuple[Any, Any]:
    """An operator, both ways round, whose integer results wrap. Floats and vectors answer for themselves."""

    def apply(x: Any, y: Any) -> Any:
        if isinstance(x, int) and isinstance(y, int):
            return int.__new__(uint, python(int(x), int(y)) & UINT_MAX)
        return NotImplemented

    return apply, lambda self, other: apply(other, self)


class uint(int):
    """A 32-bit unsigned integer. It wraps on the CPU as on a device; a float is clamped to its range."""

    __slots__ = ()

    def __new__(cls, value: SupportsFloat = 0, /) -> Self:
        number = value if isinstance(value, int | float) else components(ir.UINT, [value], 1)[0]
        return super().__new__(cls, as_uint(number))

    def __repr__(self) -> str:
        return f"uint({int(self)})"

    def __str__(self) -> str:
        return str(int(self))

    def __neg__(self) -> uint:
        return uint(-int(self))

    def __invert__(self) -> uint:
        return uint(~int(self))

    def __pos__(self) -> uint:
        return self

    __abs__ = __floor__ = __ceil__ = __trunc__ = __pos__

    if TYPE_CHECKING:
        # fmt: off
        def __add__(self, other: int, /) -> uint: ...
        def __sub__(self, other: int, /) -> uint: ...
        def __mul__(self, other: int, /) -> uint: ...
        def __floordiv__(self, other: int, /) -> uint: ...
        def __mod__(self, other: int, /) -> uint: ...
        def __and__(self, other: int, /) -> uint: ...
        def __or__(self, other: int, /) -> uint: ...
        def __xor__(self, other: int, /) -> uint: ...
        def __lshift__(self, other: int, /) -> uint: ...
        def __rshift__(self, other: int, /) -> uint: ...
        def __divmod__(self, other: int, /) -> tuple[uint, uint]: ...
        def __pow__(self, other: int, modulus: int | None = None, /) -> Any: ...
        def __radd__(self, other: int, /) -> uint: ...
        def __rsub__(self, other: int, /) -> uint: ...
        def __rmul__(self, other: int, /) -> uint: ...
        def __rfloordiv__(self, other: int, /) -> uint: ...
        def __rmod__(self, other: int, /) -> uint: ...
        def __rand__(self, other: int, /) -> uint: ...
        def __ror__(self, other: int, /) -> uint: ...
        def __rxor__(self, other: int, /) -> uint: ...
        def __rlshift__(self, other: int, /) -> uint: ...
        def __rrshift__(self, other: int, /) -> uint: ...
        # fmt: on
    else:
        __add__, __radd__ = _wrapping(operator.add)
        __sub__, __rsub__ = _wrapping(operator.sub)
        __mul__, __rmul__ = _wrapping(operator.mul)
        __floordiv__, __rfloordiv__ = _wrapping(operator.floordiv)
        __mod__, __rmod__ = _wrapping(operator.mod)
        __and__, __rand__ = _wrapping(operator.and_)
        __or__, __ror__ = _wrapping(operator.or_)
        __xor__, __rxor__ = _wrapping(operator.xor)
        __lshift__, __rlshift__ = _wrapping(lambda x, count: x << min(count, 32))
        __rshift__, __rrshift__ = _wrapping(operator.rshift)

        def __pow__(self, other, modulus=None):
            return attempt("pow", self, other) if modulus is None else uint(pow(int(self), other, modulus))

        def __rpow__(self, other):
            return attempt("pow", other, self)

        def __divmod__(self, other):
            return self // other, self % other

        def __rdivmod__(self, other):
            return other // self, other % self

        def __round__(self, digits=None):
            return uint(round(int(self), digits))


CLASSES[ir.UINT] = uint
KINDS[uint] = ir.UINT
