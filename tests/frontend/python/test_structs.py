"""All that a dataclass can do means the same in a shader, or is refused."""

import dataclasses
from dataclasses import KW_ONLY, InitVar, dataclass, field, replace
from functools import partialmethod

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec2
from isoshade.testing import evaluate
from support.python_judge import Programs, check, define

programs = Programs()
ROWS = (0.5, 2.0, 7.0)


@iso.struct
class Base:
    a: float
    _: KW_ONLY
    b: float = 1.0


@iso.struct
class Child(Base):
    late: int = field(kw_only=True)
    c: float = 2.0


@iso.struct
class Odd:
    skipped: float = field(default=5.0, init=False)
    made: vec2 = field(default_factory=lambda: vec2(3), init=False)
    passed: InitVar[float]
    kept: float = 1.0
    note: float = field(default=0.0, compare=False)


@dataclass
class Plain:
    first: float


@iso.struct
class FromPlain(Plain):
    second: int = 3


@programs.on(*ROWS)
def keyword_only_fields(x):
    return Child(0.0, x, late=2), Child(x, b=x, late=1), replace(Child(1, late=4), b=x), FromPlain(x)


@programs.on(*ROWS)
def fields_that_the_constructor_skips_or_ignores(x):
    odd = Odd(9.0, x)
    odd.skipped = x
    return odd, Odd(x, 2, 3), replace(odd, passed=0.0, note=x)


@programs.on(*ROWS)
def fields_that_are_not_compared(x):
    one, other = Odd(0, 2.0, x), Odd(0, x, 9.0)
    return one == other, one != other, [one] == [other], one in (other, Odd(0, 7.0))


@iso.struct
class Left:
    a: float

    def __mul__(self, other):
        return 1.0

    def __add__(self, other):
        return 1.0

    def __radd__(self, other):
        return 2.0

    def __lt__(self, other):
        return 1.0

    def __gt__(self, other):
        return 2.0

    def __eq__(self, other):
        return self.a > 1

    def __floordiv__(self, other):
        return 1.0

    def __mod__(self, other):
        return 1.0

    def __divmod__(self, other):
        return self.a, 4.0


class Negating:
    def __neg__(self):
        return -self.a

    def __ne__(self, other):
        return self.a > 5


@iso.struct
class Right(Left, Negating):
    def __rmul__(self, other):
        return 2.0

    def __eq__(self, other):
        return self.a < 1


@programs.on(*ROWS)
def a_subclass_is_asked_first(x):
    left, right = Left(x), Right(x)
    return left * right, right * left, left + right, left < right, left == right, left != right, left != left


@programs.on(*ROWS)
def inherited_methods(x):
    return -Right(x), 1 + Right(x), divmod(Right(x), 2)


@programs.each()
def test_a_struct(device, function, rows):
    check(function, rows, device)


@iso.compute
def notes(odds: iso.Storage[Odd]) -> None:
    odds[0] = Odd(0.0, odds[0].skipped + odds[0].note)


def test_such_structs_in_a_buffer_on_the_cpu():
    odds = np.array([(1, (2, 3), 4, 6)], iso.dtype(Odd))
    notes(odds)
    assert [odds[0][each.name].tolist() for each in dataclasses.fields(Odd)] == [5, [3, 3], 7, 0]


@pytest.mark.parametrize(
    ("base", "members", "use", "message"),
    [
        ("def __post_init__(self): pass", "", "S(x)", "cannot take `__post_init__` from `B`"),
        ("def __new__(cls, a): return 1.0", "", "S(x)", "cannot take `__new__` from `B`"),
        ("def __getattribute__(self, name): return 1.0", "", "S(x)", "`__getattribute__` from `B`"),
        ("__slots__ = ('a',)", "", "S(x)", "`__slots__` from `B`"),
        ("a = property(lambda self: 1.0, print)", "", "S(x)", "also a property"),
        ("", "b: float = field(init=False)", "S(x)", "`init=False` and no default"),
        ("", "b: float = field(init=False, default=1)", "S(x, b=x)", "has `init=False`"),
        ("", "b: float = field(init=False, default=1)", "replace(S(x), b=x)", "has `init=False`"),
        ("", "b: float = field(kw_only=True)", "S(x, x)", "too many positional"),
        ("", "b: InitVar[float]", "replace(S(x, x))", "lacks `b`"),
        ("", "__eq__ = object.__eq__", "S(x) == S(x)", "not a plain method"),
        ("", "def __eq__(self, other): return NotImplemented", "S(x) == S(x)", "`NotImplemented`"),
        ("", "def __rmul__(self, other): return 1.0", "S(x) * S(x)", "cannot take"),
        ("", "__bool__ = partialmethod(lambda self, b: b, False)", "bool(S(x))", "not a plain method"),
        ("", "b = type('D', (), {'__get__': lambda *a: float(a[1] is None)})()", "S(x).b", "is a descriptor"),
    ],
)
def test_what_a_shader_cannot_honour_is_refused(base, members, use, message):
    text = f"class B:\n    {base or 'pass'}\n@iso.struct\nclass S(B):\n    a: float\n    {members}\n"
    text += f"def f(x):\n    return {use}"
    names = {"field": field, "replace": replace, "InitVar": InitVar, "partialmethod": partialmethod}
    with pytest.raises(iso.ShaderError, match=message):
        evaluate(define(text, **names)["f"], 1.0, backend="numpy")


def test_a_metaclass_or_a_second_decorator_is_refused():
    class Caching(type):
        def __call__(cls, *arguments):
            return None

    with pytest.raises(iso.ShaderError, match="`__call__` from `Caching`"):
        iso.struct(Caching("S", (), {"__annotations__": {"a": float}}))
    with pytest.raises(iso.ShaderError, match="a dataclass again"):
        dataclass(kw_only=True)(iso.struct(type("S", (), {"__annotations__": {"a": float}})))(1.0)


@dataclass(order=True)
class Ranked:
    first: float
    ignored: float = field(compare=False)
    last: int = 0


def test_an_ordered_dataclass_compares_its_fields_in_turn(device):
    def ranks(x: float):
        one, other = Ranked(x, 9.0, 1), Ranked(2.0, x, 1)
        return one < other, one <= other, one > Ranked(2.0, 0.0), one >= other, max(one, other).ignored

    check(ranks, [(x,) for x in ROWS], device)
