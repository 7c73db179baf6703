"""Variables that may be None, and ints that become floats."""

import textwrap

import pytest

import isoshade as iso
from isoshade.frontend.python.probe import compile_probe
from isoshade.testing.evaluate import evaluate_many
from support.python_judge import check, define

HELPERS = """
@iso.struct
class Hit:
    t: float
    at: vec2

def find(n: int) -> Hit | None:
    if n % 3 == 0:
        return None
    return Hit(5 - n, vec2(n))

def half(n) -> int | None:
    if n % 2 == 0:
        return n // 2

def pair(n):
    if n > 1:
        return None, 1
    return find(n + 1), 2

def distance(hit: Hit):
    return -1.0 if hit is None else hit.t

def push(hit):
    if hit is not None:
        hit.t += 1
"""


def function(body):
    return define(f"{HELPERS}\ndef f(n):\n{textwrap.indent(body.replace('; ', chr(10)), '    ')}\n")["f"]


ACCEPTED = [
    "return find(n), half(n), pair(n)",
    "h = find(n)\nif h is None:\n    return -1.0\nreturn h.t",
    "h = find(n)\nif not h:\n    h = Hit(1, vec2(2))\nh.t += 1; return h",
    "h = find(n); return h is not None and h.t > 3, h is None or h.t > 3, h.at if h else vec2(9)",
    "best = None\nfor k in range(n):\n    h = find(k)\n"
    "    if h is not None and (best is None or h.t < best.t):\n        best = h\nreturn best",
    "best: Hit | None = None\nfor k in range(n):\n    if (h := find(k)) and h.t > 3:\n"
    "        best = h\nreturn best",
    "last = None; total = 0\nfor k in range(n):\n    if last is not None:\n        total += last\n"
    "    last = k * k\nreturn total, last",
    "x = None\nif n > 1:\n    x = 0.5\nreturn x",
    "x = n\nif n > 1:\n    x = None\nreturn x",
    "x = None\nif n > 1:\n    x = 3\nreturn (lambda: -1 if x is None else x)()",
    "h = find(n); t = 0.0\nwhile h is not None:\n    t += h.t\n    n += 1\n    h = find(n)\nreturn t",
    "h = None\nwhile h is None:\n    h = find(n)\n    n += 1\nreturn h.t",
    "h, k = pair(n); return distance(h) + k",
    "k = half(n); return bool(k), k or 7, k == 1, k != 0, k == None, k == half(n * n), k in (None, 2)",
    "return find(n) or find(n + 1), isinstance(find(n), Hit), find(n) == find(2 * n)",
    "return (n if n > 2 else None), [half(n), None, 3][n % 3]",
    "return sum(h.t if h is not None else 0 for h in [find(n), find(n + 1)])",
    "h = find(n); push(h); push(h); return h",
    "h = find(3 * n + 1); assert h is not None; return h.t",
    "h = find(n)\nmatch h:\n    case None:\n        return 0.0\n    case _:\n        return h.t",
    "total = 0\nfor k in range(n):\n    total += 0.5\nreturn total * 1.0",
    "total = 0; xs = [1, 2]; first = xs[total]; total += 0.5; return first, total",
    "k = 16777217 + n\nfor _ in range(n):\n    k += 2\nodd = k % 2\n"
    "if n:\n    k = k / 2\nreturn odd, k * 1.0",
    "a = b = 0\nfor k in range(n):\n    b += a\n    a += 0.25\nreturn a * 1.0, b * 1.0",
    "n /= 2; return n",
    "x = None; t = 0\nif n == 1:\n    x = 1\n    return x\nfor k in range(n):\n"
    "    t += 0 if x is None else x\n    x = k\nreturn t",
    "best = None\nfor k in range(n):\n    best = k if best is None else best + 0.5\n"
    "return -1.0 if best is None else best * 1.0",
]

MAY_BE_NONE = [
    "return find(n).t",
    "return half(n) + 1",
    "return vec2(half(n))",
    "h = find(n)\nif h is None:\n    n = 1\nreturn h.t",
    "h = find(n)\nif h is not None:\n    h = find(n + 1)\n    return h.t\nreturn 0.0",
    "h = find(n); t = 0.0\nif h:\n    for k in range(n):\n        t += h.t\n        h = find(k)\nreturn t",
    "h = find(n); ok = h is not None and h.t > 1; return h.t",
    "h = find(n)\nif h and not (h := find(n + 1)):\n    return h.t\nreturn 0.0",
    "h = find(n)\nif h is not None or n > 1:\n    return h.t\nreturn 0.0",
    "a, b = half(n); return a",
]


@pytest.mark.parametrize("body", ACCEPTED)
def test_a_variable_holds_what_python_has(body, device):
    check(function(body), [(n,) for n in range(6)], device)


@pytest.mark.parametrize("body", MAY_BE_NONE)
def test_a_value_that_may_be_none_must_be_tested(body):
    with pytest.raises(iso.ShaderError, match="may be None"):
        compile_probe(function(body), [(0,)])


def test_an_argument_may_be_none_in_some_rows(device):
    def scaled(x: float | None):
        return None if x is None else x * 2

    assert evaluate_many(scaled, [(1,), (None,)], backend=device) == [2.0, None]


def test_a_name_that_is_never_read_takes_any_type(device):
    def f(n: int):
        total = 0
        for k in range(2):
            _, (a, _), _ = iso.vec2(n), (n + k, 0.5), None
            total += a
        return total

    assert iso.testing.evaluate(f, 3, backend=device) == 7
