"""Programs with no regard for types: any value, in any place that Python's syntax allows."""

import collections
import decimal
import enum
import fractions
import functools
import math
import operator
import re
import warnings

import numpy as np

import isoshade as iso
from fuzz import judge, library
from isoshade.ir.validate import InvalidModule
from isoshade.lang.reflection import is_struct
from isoshade.testing import evaluate
from support.python_judge import define


class Plain:
    size = 2

    def __call__(self, value):
        return value

    @property
    def broken(self):
        raise KeyError("broken")


NAMES = {
    **vars(library),
    "np": np,
    "operator": operator,
    "partial": functools.partial,
    "PLAIN": Plain(),
    "PAIR": collections.namedtuple("Pair", "x y")(1, 2.5),
    "TABLE": {"x": 1, 0: 2.5},
    "SET": frozenset({1, 2}),
    "LIST": [3, 1],
    "HALF": fractions.Fraction(1, 2),
    "TENTH": decimal.Decimal("0.1"),
    "Colour": enum.Enum("Colour", "RED GREEN"),
    "Bits": enum.IntFlag("Bits", "ONE TWO"),
    "ROW": np.array([1.0, 2.0]),
    "SQUARE": np.array([[1, 2], [3, 4]]),
    "SCALAR": np.array(2.0),
    "EMPTY": np.zeros(0),
    "BYTE": np.uint8(200),
    "SINGLE": np.float32(1.5),
}
HEADER = "def program(i, x, b, u, v, n, m, p, xs, t):"
ARGUMENTS = (
    *(-3, 2.5, True, iso.uint(7), iso.vec2(1.5, -2), iso.ivec2(3, -4), iso.mat2(1, 2, 3, 5)),
    *(library.Point(iso.vec2(1, 2)), [2, 0, 1], (1, 0.5)),
)

_NUMBERS = ["i", "x", "b", "u", "v", "n", "m", "-i", "not b", "v < 0", "0", "1", "2", "-1", "0.5", "True"]
_ODD = """
    p; xs; t; None; ...; 'x'; b'x'; ''; (); []; [[]]; (i,); [x, i]; (v, v); (i, None); [p, p]; [xs, xs]
    (1, 2); range(0); iso.discard()
    2**31; 2**40; 10**400; -0.0; 1e39; math.inf; uint(3); vec2(1); vec3(x); mat2(2); uvec2(u); range(3)
    range(-i); range(2**40); zip(xs, t); zip(); enumerate(xs); reversed(xs); same; lambda: i; p.moved; abs
    iso.sin; math; int; vec2; Point; Mode; Mode.ON; Colour.RED; Bits.TWO; ORIGIN; CORNERS; PLAIN; PAIR; TABLE
    SET; LIST; HALF; TENTH; ROW; SQUARE; SCALAR; EMPTY; BYTE; SINGLE; NotImplemented; iso.Storage
"""
VALUES = _NUMBERS * 4 + re.split(r"\s*[;\n]\s*", _ODD.strip())

# Not those that would read, write or run something if CPython were to call them.
_BUILTINS = """abs all any bin bool bytes callable chr complex dict divmod enumerate filter float frozenset
getattr hasattr hash int isinstance issubclass iter len list map max min next object ord pow range repr
reversed round set slice sorted str sum tuple type zip"""
CALLABLES = [
    *_BUILTINS.split() * 2,
    *(f"math.{name}" for name in dir(math) if not name.startswith("_")),
    *(f"iso.{name}" for name in iso.lang.__all__),
    *["Point", "Body", "Mode", "same", "twice", "adder", "p.moved", "PLAIN", "np.sin", "np.float32"],
    *[
        "operator.add",
        "partial(max, 1)",
        "'a b'.split",
        "TABLE.get",
        "LIST.index",
        "xs.count",
        "x.is_integer",
    ],
]
_OPERATORS = "+ - * / // % ** @ << >> & | ^"
_COMPARISONS = ["==", "!=", "<", ">=", "is", "is not", "in", "not in", "and", "or"]
_ATTRIBUTES = "x yx xyzw real value name at height T size broken __class__ __len__ _values start shape"

# `$` is any value, and `$f` anything callable.
BODIES = [
    *(f"return $ {operator} $" for operator in _OPERATORS.split() + _COMPARISONS),
    *(f"w = $\nw {operator}= $\nreturn w" for operator in _OPERATORS.split()),
    *(f"return {operator} $" for operator in ("-", "+", "~", "not", "")),
    *(f"return $.{name}" for name in _ATTRIBUTES.split()),
    *["return $f($)", "return $f($, $)", "return $f($)", "return $f($, $)", "return $f($, $, $)"] * 8,
    *["return $f()", "return $f(*$)", "return $f(**$)", "return $f($, x=$)", "return $f($, start=$)"],
    *["return $($)", "return $()", "return $[$]", "return $[$:$]", "return $[::$]", "return $[$, $]"],
    *["return $ if $ else $", "return $ if b else $", "return $ < $ <= $", "return [$, $]", "return (*$, $)"],
    *["return [$, $][i % 2]", "return ($, $)[b]", "return [e for e in $]", "return $f(e for e in $)"],
    *["return [$ for e in xs if $]", "return (w := $)", "return iso.copy($)", "assert $, $\nreturn i"],
    "w, z = $\nreturn z",
    "w, *z = $\nreturn z",
    "w = $\nw[$] = $\nreturn w",
    "w = iso.copy($)\nw[0] = $\nreturn w",
    "w = iso.copy($)\nw.x = $\nreturn w",
    "w = iso.copy(p)\nw.at, w.count = $, $\nreturn w",
    "w: $f = $\nreturn w",
    "w = $\nif b:\n    w = $\nreturn w",
    "if not b:\n    return $\nreturn $",
    "w = $\nfor e in $:\n    w = e\nreturn w",
    "for e, g in $:\n    x += e\nelse:\n    return $\nreturn x",
    "for e in $f($):\n    x += e\nreturn x",
    "while $:\n    return $\nreturn $",
    "match $:\n    case 1 | -3 | 2.5: return 1\n    case None | True | 'x': return 2\nreturn 3",
    "def inner(w: $f = $, *more, z=$) -> $f:\n    return w\nreturn inner(*$)",
    "@$f\ndef inner():\n    return $\nreturn inner()",
]


def generate(random):
    def fill(hole):
        return random.choice(CALLABLES) if hole[1] else f"({random.choice(VALUES)})"

    return re.sub(r"\$(f?)", fill, random.choice(BODIES))


def function_of(body):
    with warnings.catch_warnings(action="ignore"):  # CPython can see that some of these are nonsense
        return define(HEADER + f"\n{body}".replace("\n", "\n    ") + "\n", "odd.py", **NAMES)["program"]


def _plain(value):
    """Without numpy's types, which `evaluate` does not give back."""
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _shape(value):
    if isinstance(value, list):
        return [*map(_shape, value)]
    return type(value) if hasattr(value, "_type") or is_struct(type(value)) else None


def _is_promised(body, answer):
    """Not past 32 bits, nor among the differences that the manual lists."""
    numbers = [number for number in judge.numbers_in(answer) if not isinstance(number, iso.uint)]
    fits = all(abs(number) < 2**31 for number in numbers) and not re.search(r"1e39|inf|2\*\*[34]", body)
    negative_power = re.search(r"\*\*=? \(i\)|pow\(.*\(i\)", body)
    return fits and not negative_power and not isinstance(answer, complex)


def outcome(body, device):
    """Either "refused" or "accepted". Any other end, or an answer that is not CPython's, is an exception."""
    function = function_of(body)
    try:
        with warnings.catch_warnings(action="ignore"):  # numpy's, about constants
            found = _plain(evaluate(function, *ARGUMENTS, backend=device))
    except InvalidModule:  # the front end let through what it should have explained
        raise
    except iso.ShaderError:
        return "refused"
    except iso.Discarded:
        return "accepted"
    try:
        with warnings.catch_warnings(action="error"):
            right = _plain(function(*iso.copy(ARGUMENTS)))
    except Exception:  # a shader cannot raise, so nothing is promised
        return "accepted"
    if _is_promised(body, right):
        assert _shape(found) == _shape(right), f"{found!r} is not shaped like {right!r}"
        np.testing.assert_allclose(judge.numbers_in(found), judge.numbers_in(right), rtol=1e-5, atol=1e-6)
    return "accepted"
