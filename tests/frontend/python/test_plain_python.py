"""Python's own ways with records and sequences: dataclasses, named tuples, `min` and `max`."""

import textwrap

import numpy as np
import pytest

import isoshade as iso
from isoshade.frontend.python.probe import compile_probe
from support.python_judge import check, define

HELPERS = """
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

class Ray(NamedTuple):
    start: vec2
    length: float = 2.0

    def end(self):
        return self.start + self.length

class Size(NamedTuple):
    width: int
    height: int

@dataclass(slots=True)
class Random:
    state: uint
    at: vec2 = field(default_factory=lambda: vec2(1))

    def next(self):
        self.state = self.state * 747796405 + 2891336453
        return self.state >> 8

@dataclass(frozen=True)
class Settings:
    steps: int
    gain: float

@dataclass
class Named:
    name: str
    gain: float

@dataclass(eq=False)
class Unique:
    number: int

@dataclass
class Checked:
    number: int

    def __post_init__(self):
        self.number += 1

SIZES = [Size(1, 2), Size(3, 4)]
LOOSE = [Size(0.5, 1.5), Size(2.5, 3.5)]
SETTINGS, NAMED = Settings(3, 1), Named("x", 0.5)

def ramp(settings: Settings, named: Named, n):
    return [n * settings.gain * named.gain] * settings.steps
"""


def function(body):
    return define(f"{HELPERS}\ndef f(n):\n{textwrap.indent(body.replace('; ', chr(10)), '    ')}\n")["f"]


ACCEPTED = [
    "ray = Ray(vec2(n)); start, length = ray; return ray, ray.end(), ray[-1], len(ray), start, length",
    "s = Size(n, 2); return s._replace(height=n), s[n % 2], sum(s), s == (1, 2), s < Size(1, 3), s + (1,)",
    "t = 0\nfor w, h in SIZES:\n    t += w * h * n\n"
    "for side in Size(n, 1):\n    t += side\nreturn t, SIZES[n % 2].width",
    "return LOOSE[n % 2][0], vec2(*Size(n, 1)), vec2(SIZES[0]), SIZES[1]._replace(width=n)",
    "r = Random(uint(n)); q = iso.copy(r); r.at.x = 3; return r.next(), r.next(), q.next(), r.at, q.at",
    "s = Settings(n, 0.5); return replace(s, gain=2.0), s == Settings(1, 0.5), bool(s)",
    "t = 0\nfor each in (SETTINGS, SETTINGS):\n    t += len([n] * each.steps)\nreturn t",
    "return ramp(SETTINGS, NAMED, n)",
    "x, y = (n * k for k in range(2)); return vec3(*(n + k for k in range(3))), x, y",
    "return min((n, 2), (1, 3), (1, 2.5))[0], max([(n % 2, n), (1, 1)]), (n, 1) <= (1, 1), [n] < [1, 0]",
    "return min(n, -2, 1, key=abs), max(range(4), key=lambda k: -abs(k - n)), min([], default=n)",
    "return min([vec2(n), vec2(1, 2), vec2(2, 1)], key=iso.length), "
    "max(SIZES, key=lambda s: s.width * (1 - n))",
    "return min((Ray(vec2(k), abs(k - n) * 1.0) for k in range(3)), "
    "key=lambda ray: (ray.length, -ray.start.x))",
    "h = uint(0xFFFFFFFE)\nfor i in range(-1, n):\n    h = (h + i) * 3 ^ (2 * i + 1)\n"
    "    h = i - h\nreturn h",
    "h = uint(n)\nfor i, (j, k) in enumerate(product(range(2), range(n))):\n"
    "    h = h * 31 + i + j * k\nreturn h",
    "mixed = lambda seed, k: seed * 3 + k; h = uint(n)\nfor i in range(-2, 2):\n"
    "    h = mixed(h, i)\nreturn h",
    "t = 0\nfor i in range(1, 4):\n    t += uint(n) < i\nreturn t, (n * 2654435761 & 0xFFFFFFFF) >> 16",
    "return uint(3) ** iso.max(n - 1, 0), ivec2(2, 3) ** (n & 3), ivec2(2) ** iso.max(ivec2(n, -n), 0)",
]

REFUSED = {
    "s = Settings(n, 0.5); s.gain = 1.0; return s": "is frozen",
    "s = Size(n, 1); s.width = 1; return s": "a tuple cannot be changed",
    "return Size(n, 0.5)": "field `height` of Size",
    "return Ray(ivec2(n))": "field `start` of Ray",
    "return Random(1).next() + uint(n)": "may still be a plain int",
    "return Unique(n) == Unique(1)": "eq=False",
    "return Checked(n)": "cannot define `__post_init__`",
    "return Named('x', n)": "in the field `Named.name`",
    "return min((n, vec2(1)), (1, vec2(2)))": "key=",
    "h = uint(1) if n else 5\nfor i in range(-9, 0):\n    h += i\nreturn h": "may still be a plain int",
    "mixed = lambda seed, k: seed + k; h = uint(n)\nfor i in range(2):\n    h = mixed(h, i)\n"
    "return mixed(h, 2**n)": "cannot mix int and uint",
    "return uint(2) ** n": "may be negative",
    "return ivec2(2) ** n": "may be negative",
    "return 2 ** ivec2(n)": "may be negative",
}


@pytest.mark.parametrize("body", ACCEPTED)
def test_it_gives_pythons_answer(body, device):
    check(function(body), [(n,) for n in range(4)], device)


@pytest.mark.parametrize(("body", "reason"), REFUSED.items())
def test_what_python_would_do_otherwise_is_refused(body, reason):
    with pytest.raises(iso.ShaderError, match=reason):
        compile_probe(function(body), [(0,)])


def test_plain_classes_are_uniforms_and_elements(device):
    names = define(
        HELPERS + "@iso.compute\n"
        "def shader(id: iso.GlobalId, sizes: iso.Storage[Size], settings: iso.Uniform[Settings]):\n"
        "    sizes[id.x] = Size(sizes[id.x].height, settings.steps)\n"
    )
    sizes = device.buffer(np.array(names["SIZES"], iso.dtype(names["Size"])))
    device.kernel(names["shader"]).run(2, sizes=sizes, settings=names["SETTINGS"])
    assert sizes.read().tolist() == [(2, 3), (4, 3)]


def test_the_host_passes_plain_objects_as_they_are_at_each_call(device):
    names = define(
        HELPERS + "@iso.compute\n"
        "def shader(given: iso.Storage[Random], extra: iso.Uniform[Random], out: iso.Storage[uint]):\n"
        "    out[0] = given[1].state + extra.state\n"
    )
    given, extra = [names["Random"](iso.uint(k)) for k in (1, 2)], names["Random"](iso.uint(10))
    kernel, out = device.kernel(names["shader"]), device.buffer(np.zeros(1, np.uint32))
    for state in (10, 20):
        extra.state = iso.uint(state)
        kernel.run(1, given=given, extra=extra, out=out)
        assert out.read().tolist() == [state + 2]
