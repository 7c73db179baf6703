"""Helpers that change their arguments give Python's answer, or are refused for aliasing."""

import textwrap

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec2
from isoshade.frontend.python.probe import compile_probe
from support.python_judge import check, define

HELPERS = """
@iso.struct
class Counter:
    state: int

    def next(self):
        self.state = self.state * 5 % 17 + 1
        return self.state

    def between(self, low, high):
        return low + self.next() % (high - low + 20)

    def __iadd__(self, amount):
        self.state += amount
        return self

@iso.struct
class Body:
    pos: vec2
    vel: vec2
    counter: Counter

    def move(self, by):
        self.pos.x += by.x + self.counter.next()

    def keep(self, v):
        self.vel = v

    def swap(self):
        self.pos, self.vel = self.vel, self.pos

    def take(self):
        old, self.pos = self.pos, vec2(0)
        return old

ORIGIN = vec2(0, 0)

def fold(p):
    p.yx = p * 2 + 1
    return p

def fold_then_scale(p):
    p.x += 1
    p = p * 2
    p.y = 7
    return p

def fold_in_turn(p):
    for _ in range(2):
        p.x += 1
        p = p * 2
    return p

def add_to(p, q):
    p.x += 1
    p.y += q.x

def both(p, q):
    p.x += 1
    q.x += 2

def fill(xs, k):
    for i in range(len(xs)):
        if i == k:
            return
        xs[i] = i + 10

def through_a_name(p):
    q = p
    q.x = 9

def same(v):
    return v

def twice(f):
    return f() * 100 + f()

def counting(start):
    def step():
        nonlocal start
        start += 1
        return start
    return step
"""


def function(body):
    lines = textwrap.indent(body.replace("; ", "\n"), "    ")
    start = "a = vec2(n, 2); r = Counter(n); b = Body(vec2(n), vec2(3), Counter(4))"
    return define(f"{HELPERS}\ndef f(n):\n    {start}\n{lines}\n")["f"]


ACCEPTED = [
    "return r.next(), r.next(), r",
    "return r.state + r.next() * r.state",
    "return r.between(r.next(), r.next()), r",
    "return vec3(*(r.next() for _ in range(3))), sum(r.next() for _ in range(2))",
    "t = 0\nwhile r.next() < 12 and t < 9:\n    t += 1\nreturn t, r",
    "x = n > 0 and r.next() > 2; y = r.next() if n else -1; return x, y, r",
    "r += 3; r.state += r.next(); return r",
    "xs = [0, 0, 0]; xs[r.state % 3] += r.next(); xs[r.next() % 3] = r.next(); return xs",
    "fold(a); return a",
    "a = fold(fold(a)); a = fold(a); return a",
    "return a + fold(a), a",
    "return a * 1 + fold(a)",
    "return fold(a * 2), fold(a.xy), fold(iso.copy(a)), a",
    "return fold_then_scale(a), a",
    "return fold_in_turn(a + 1), a",
    "b.move(b.vel); b.move(a); return b, a",
    "fold(b.pos); b.counter.next(); return b",
    "b.pos.x += b.counter.next(); return b",
    "b.keep(a); b.swap(); return b, a",
    "old = b.take(); return old, b",
    "xs = [vec2(1), vec2(2)]; fold(xs[n]); both(xs[0], xs[1]); return xs",
    "rs = [Counter(0), Counter(1)]; rs[rs[0].state].next(); return rs",
    "xs = [1, 2, 3]; fill(xs, n + 1); return xs",
    "m = mat2(1); fold(m[n]); return m",
    "t = (r, 1); return t[0].state, t[0].next(), t[0].state",
    "add_to(a, iso.copy(a)); return a",
    "return twice(lambda: r.next()), twice(r.next), r",
    "def poke():\n    a.x = 5\npoke(); return a",
    "def one():\n    return r.next()\ndef two():\n    return one() * r.next()\nreturn two(), r",
    "k = 0\ndef step():\n    nonlocal k\n    k += n + 1\n    return k\nreturn k, step(), k, twice(step), k",
    "def step():\n    nonlocal n\n    n = n * 2 + 1\nfor _ in range(3):\n    step()\n    n += 1\nreturn n",
    "k = 0\ndef outer():\n    def inner():\n        nonlocal k\n        k += 0.5\n    inner()\n    return k\n"
    "return outer(), outer(), k",
    "k = 1\ndef swap():\n    nonlocal k, n\n    k, n = n, k + n\nswap(); swap(); return k, n",
    "def reset():\n    nonlocal a\n    a = a + 1\nold = a; reset(); return old, a",
    "def rand():\n    nonlocal n\n    n = (n * 1664525 + 1013904223) & 0xFFFFFFFF\n    return n / 2**32\n"
    "return sum(rand() for _ in range(3))",
    "step = counting(n); return step(), step(), twice(step)",
    "add_to(a, a); return a",
    "both(a, a); return 0",
    "c = a; add_to(a, c); return a",
    "c = a; fold(a); return c",
    "xs = [vec2(1), vec2(2)]; both(xs[0], xs[n]); return xs",
    "through_a_name(a); return a",
    "xs = [vec2(1), vec2(2), vec2(3)]\nfor i in range(3):\n    for j in range(-1, 2):\n"
    "        add_to(xs[i], xs[j])\nreturn xs",
    "xs = [vec2(1), vec2(2)]; p, q = xs[n], xs[0]; both(p, q); return xs",
    "def mix(p, q, s):\n    p.x += s.x\n    q.x *= 2\n    return s.x\n"
    "xs = [vec2(1), vec2(2)]; return mix(xs[n], xs[0], xs[1 - n]), mix(xs[n], xs[n], xs[1]), xs",
    "rs = [Counter(n), Counter(3)]; return sum(each.next() for each in rs), rs",
    "counter = b.counter; return counter.next(), b.counter.next(), counter.next()",
]

REFUSED = [
    "xs = [a, a]; both(xs[0], xs[n]); return xs",
    "b.move(b.pos); return b",
    "c = fold(a); fold(a); return c",
    "c = fold(a); c.x = 5; return a",
    "xs = [a] * 2; fold(xs[0]); return xs",
    "fold(same(a)); return a",
    "fold(a if n else b.pos); return a",
    "fold_in_turn(a); return a",
    "add_to(ORIGIN, a); return a",
    "b.keep(a); a.x = 5; return b",
    "b.keep(a); fold(b.vel); return a",
    "b.keep(ORIGIN); fold(b.vel); return b",
    "c = b.pos; b.swap(); fold(b.vel); return c",
    "c = b.pos; old = b.take(); old.x = 5; return c",
    "Body(a, vec2(0), r).move(vec2(1)); return r",
    "return sum(fold(a) for _ in range(2))",
]


@pytest.mark.parametrize("body", ACCEPTED)
def test_a_helper_changes_its_argument(body, device):
    check(function(body), [(0,), (1,)], device)


@pytest.mark.parametrize("body", REFUSED)
def test_a_change_that_another_name_could_see(body):
    with pytest.raises(iso.ShaderError, match="would also change"):
        compile_probe(function(body), [(0,)])


@iso.struct
class Cell:
    owner: int
    at: vec2

    def claim(self, who: int) -> None:
        if who == 3:
            self.owner = who
            self.at.x = -0.0


def test_a_method_stores_into_a_buffer_only_what_it_changes(device):
    @iso.compute
    def claim(id: iso.GlobalId, cells: iso.Storage[Cell]) -> None:
        cells[id.x // 8].claim(id.x)

    cells = device.buffer(np.zeros(2, iso.dtype(Cell)))
    device.kernel(claim).run(16, cells=cells)
    assert cells.read()["owner"].tolist() == [3, 0]
    assert np.signbit(cells.read()["at"]).tolist() == [[True, False], [False, False]]


def test_a_helper_cannot_change_an_element_of_a_buffer_that_it_also_reads():
    def pull(cell, cells):
        cell.owner = 1
        cell.at.x = cells[0].owner

    @iso.compute
    def shader(id: iso.GlobalId, cells: iso.Storage[Cell]) -> None:
        pull(cells[id.x], cells)

    with pytest.raises(iso.ShaderError, match="may reach in another way"):
        shader.to_ir()


def test_a_helper_changes_a_varying(device):
    def mirror(p):
        p.x = 1 - p.x

    @iso.fragment
    def shade(uv: vec2) -> vec2:
        mirror(uv)
        return uv

    target = device.target(2, 1, format="rg32f")
    target.draw(device.pipeline(iso.fullscreen, shade), 3)
    assert target.read().tolist() == [[[0.75, 0.5], [0.25, 0.5]]]
