"""Python shares objects where a GPU copies: a store gives Python's answer, or is refused."""

import random
import textwrap

import pytest

import isoshade as iso
from isoshade import vec2
from isoshade.frontend.python.probe import compile_probe
from isoshade.testing.evaluate import evaluate_many
from support.python_judge import check, define, difference

HELPERS = """
from dataclasses import replace
@iso.struct
class Body:
    pos: vec2
    vel: vec2

ORIGIN = vec2(0, 0)
BODIES = [Body(vec2(1), vec2(2)), Body(vec2(3), vec2(4))]

def same(v):
    return v

def either(a, b, c):
    return a if c else b

def wrapped(v):
    return Body(v, vec2(9))

def doubled(x):
    v = vec2(x)
    return Body(v, v)

def moved(body):
    body = iso.copy(body)
    body.pos.x += 1
    return body

def origin():
    return ORIGIN
"""


def function(body):
    lines = textwrap.indent(body.replace("; ", "\n"), "    ")
    return define(f"{HELPERS}\ndef f(n):\n    a = vec2(n, 2)\n{lines}\n")["f"]


ACCEPTED = [
    "a.x = 5; return a",
    "b = a; c = b; b = vec2(0); c.x = 5; return a",
    "b = a; b.x = 5; return b",
    "b = a; b.x = 5; a = vec2(7); return a, b",
    "b = a; b.x = 5; return a.y, b",
    "b = iso.copy(a); b.x = 5; return a, b",
    "b = vec2(a); b.x = 5; return a, b",
    "b = +a; b.x = 5; return a, b",
    "b = a.xy; b.x = 5; return a, b",
    "b = a; b += 1; b.x = 5; return a, b",
    "b = a; a = a * 2; b.x = 5; return a, b",
    "b = ORIGIN * 2; b.x = 5; return b, ORIGIN",
    "b = ORIGIN.yx; b.x = 5; return b, ORIGIN",
    "b = iso.copy(BODIES[n]); b.pos.x = 5; return b, BODIES[n]",
    "b = a; a, b = vec2(1), a; a.x = 3; return a, b",
    "b = vec2(1); a, b = b, a; a.x = 3; return a, b",
    "x = a.x; a.x = 5; return x, a",
    "p = Body(a, vec2(1)); p.vel.x = 5; return a, p",
    "p = Body(a, a); p.pos = vec2(1); p.pos.x = 5; return a, p",
    "p = wrapped(a); p.vel.x = 5; return a, p",
    "p = Body(a, a); q = moved(p); q.vel.y = 5; return p, q",
    "xs = [vec2(0) for _ in range(3)]; xs[n].x = 5; return xs",
    "xs = [a] * 3; xs[n] = vec2(5); return xs, a",
    "xs = iso.copy([a] * 3); xs[n].x = 5; return xs, a",
    "xs = [[0] * 2 for _ in range(2)]; xs[n][0] = 5; return xs",
    "xs = [1, 2]; ys = xs[:]; zs = list(xs); xs[n] = 5; return xs, ys, zs",
    "xs = [a, vec2(1)]; old = xs[n]; xs[n] = vec2(5); return old, xs",
    "xs = [vec2(n), vec2(1)]; v = xs[n]; v.x = 5; xs[n] = v; return xs",
    "ps = [Body(vec2(k), vec2(n)) for k in range(3)]\n"
    "for i in range(3):\n    p = ps[i]\n    p.vel += 1\n    p.vel.y = ps[0].pos.x\n    ps[i] = p\nreturn ps",
    "xs = [a, a]\nfor i in range(2):\n    c = vec2(0)\n    c.x = i\n    xs[i] = c\nreturn xs",
    "m = mat2(a, a); m[0].x = 5; m[1] = a; m[1].y = 6; return m, a",
    "t = (a, 1); t[0].x = 5; return t",
    "t = (a, 1); u = (t[0].x, 2); t[0].x, t[0].y = t[0].y, t[0].x; return t, u",
    "m = mat2(a, a); c = vec2(m); c.x = 5; return m, c",
    "b = a\nif n:\n    b.x = 5\n    return b\nreturn a",
    "b = a; b.x = 5; return a",
    "b = a; a[n] = 5; return b.x",
    "b = c = vec2(0); b.x = 5; return c",
    "xs = [1, 2]; ys = xs; ys[0] = 5; return xs",
    "xs = [vec2(0), vec2(1)]; old = xs[n]; xs[0].x = 5; return old",
    "xs = [vec2(0), vec2(1)]\nfor v in xs:\n    v.x = 5\nreturn xs",
    "xs = [vec2(0), vec2(1)]; v = xs[n]; v.x = 5; n = 1 - n; xs[n] = v; return xs",
    "b = a; t = 0.0\nfor i in range(2):\n    t += a.x\n    b.x = 5\nreturn t",
    "m = mat2(1); c = m[0]; c.x = 5; return m",
    "b = a; look = lambda: b.x; a.x = 5; return look()",
    "xs = [vec2(0), vec2(1)]\nfor i, v in enumerate(xs):\n    v.x += i\nfor v in xs:\n    v.y = n\nreturn xs",
    "b = vec2(1)\nfor v in (a, b, a):\n    v.x += 1\nreturn a, b",
    "t = ([vec2(0), vec2(1)], 1)\nfor v in t[0]:\n    v.x = 5\nreturn t",
    "xs = [vec2(0), vec2(1)]\nfor i in range(2):\n    v = xs[i]\n    v.x += 1\nv = xs[n]; v.y = 5; return xs",
]

REFUSED = [
    "xs = [vec2(0), vec2(1)]; v = xs[0]\nfor i in range(2):\n    v.x += 1\n    v = xs[1]\nreturn xs",
    "xs = [vec2(0), vec2(1)]; v = xs[n]; xs[0] = vec2(2); v.x = 5; return xs, v",
    "xs = [vec2(0), vec2(1)]; ys = xs; v = xs[n]; ys[0] = vec2(2); v.x = 5; return xs, v",
    "ps = [Body(vec2(0), vec2(1))]; p = ps[0]; v = p.pos; v.x = 5; q = ps[0].pos.x\n"
    "ps[0] = Body(vec2(2), vec2(3)); return q, v",
    "b = a if n else vec2(0); b.x = 5; return a",
    "b = iso.select(n > 0, a, vec2(0)); b.x = 5; return a",
    "b = iso.select(True, ORIGIN, vec2(0)); b.x = 5; return b",
    "b = same(a); b.x = 5; return a",
    "b = either(vec2(0), a, n); b.x = 5; return a",
    "b = ORIGIN; b.x = 5; return b",
    "b = a\nif n:\n    b = ORIGIN\nb.x = 5; return b",
    "b = origin(); b.x = 5; return b",
    "p = BODIES[n]; p.pos = a; return p",
    "p = Body(ORIGIN, a); p.pos.x = 5; return p",
    "xs = list(BODIES); xs[0].pos = a; return xs",
    "p = Body(a, vec2(0)); p.pos.x = 5; return a",
    "p = Body(a, a); p.pos.x = 5; return p",
    "q = replace(BODIES[0], pos=a); q.vel.x = 5; return q",
    "p = wrapped(a); a.x = 5; return p",
    "p = doubled(n); p.pos.x = 5; return p.vel",
    "p = Body(vec2(0), vec2(1)); p.vel = p.pos; p.vel.x = 5; return p",
    "xs = [a] * 3; xs[0].x = 5; return xs[1]",
    "xs = [vec2(0)] * 30; xs[0].x = 5; return xs[1]",
    "xs = [[0] * 2] * 2; xs[0][0] = 5; return xs",
    "xs = [v for v in (vec2(0),) for _ in range(2)]; xs[0].x = 5; return xs",
    "xs = [vec2(0), vec2(1)]; ys = xs[:]; ys[0].x = 5; return xs",
    "xs = [vec2(0), vec2(1)]\nfor i in range(2):\n    xs[i] = a\nxs[0].x = 5; return xs",
    "b = vec2(0); t = 0.0\nfor i in range(2):\n    b.x = i\n    t += a.x\n    b = a\nreturn t",
    "t = (a, 1); a.x = 5; return t",
    "a.xy.x = 5; return a",
    "look = lambda v=a: v.x; a.x = 5; return look()",
]


@pytest.mark.parametrize("body", ACCEPTED)
def test_a_store_that_no_other_name_sees(body, device):
    check(function(body), [(0,), (1,)], device)


@pytest.mark.parametrize("body", REFUSED)
def test_a_store_that_another_name_could_see(body):
    with pytest.raises(iso.ShaderError, match=r"iso\.copy|changes nothing"):
        compile_probe(function(body), [(0,)])


def test_forgetting_dead_names_keeps_the_live_ones():
    many = "".join(f"    v{k} = vec2({k})\n    w{k} = v{k}\n    w{k}.x = 1\n" for k in range(30))
    loop = f"b = same(a); t = 0.0\nfor i in range(2):\n    t += a.x\n    b.x = 5\n{many}return t"
    with pytest.raises(iso.ShaderError, match="read later"):
        compile_probe(function(loop), [(0,)])


def random_body(rng):
    """Statements that shuffle and store into a few vectors, structs and lists."""

    def index():
        return rng.choice(["0", "1", "n", "k", "-1"])

    def body_place():
        return rng.choice(["p", "q", f"ps[{index()}]"])

    def vector_place():
        return rng.choice(
            ["a", "b", f"xs[{index()}]", f"ys[{index()}]", f"{body_place()}.pos", f"{body_place()}.vel"]
        )

    def vector():
        forms = ["{}", "{}", "{} + 1", "same({})", "either({}, {}, n)", "({} if k else {})", "iso.copy({})"]
        return rng.choice(forms).format(vector_place(), vector_place())

    def statement(depth):
        if depth < 2 and rng.random() < 0.25:
            head = rng.choice(["if n:", "if k:", "for k in range(2):"])
            inner = [statement(depth + 1) for _ in range(rng.randint(1, 3))]
            inner += [rng.choice(["if n: break", "if k: continue"])] * (head[0] == "f" and rng.random() < 0.3)
            return head + "\n" + textwrap.indent("\n".join(inner), "    ")
        body = rng.choice(
            [body_place(), f"Body({vector()}, {vector()})", f"wrapped({vector()})", "doubled(n)"]
        )
        return rng.choice(
            [
                f"{vector_place()} = {vector()}",
                f"{vector_place()} = {vector()}",
                f"{vector_place()}.x += {rng.randint(10, 99)}",
                f"{vector_place()}.x += {rng.randint(10, 99)}",
                f"{body_place()} = {body}",
                f"{vector_place()}, {vector_place()} = {vector()}, {vector()}",
                rng.choice(["xs = ys", "ys = xs[::-1]", f"xs = [{vector()}] * 2", "k = 1 - k"]),
            ]
        )

    start = (
        "k = 1 - n; b = vec2(3); p = Body(vec2(4), vec2(5)); q = Body(vec2(6), vec2(7)); "
        "xs = [vec2(8), vec2(9)]; ys = [vec2(1), vec2(2)]; ps = [Body(vec2(i), vec2(-i)) for i in range(2)]"
    )
    result = ", ".join(rng.sample(["a", "b", "p", "q", "xs", "ys", "ps"], rng.randint(1, 3)))
    return "\n".join([start, *(statement(0) for _ in range(rng.randint(2, 6))), f"return {result}"])


def agrees_or_is_refused(body, device):
    compiled = function(body)
    try:
        found = evaluate_many(compiled, [(0,), (1,)], backend=device)
    except iso.ShaderError as error:
        assert "iso.copy" in str(error), body
        return False
    assert not difference(found, [compiled(0), compiled(1)]), body
    return True


def test_random_shuffles_are_never_silently_different(device):
    rng = random.Random(4)
    accepted = sum(agrees_or_is_refused(random_body(rng), device) for _ in range(40))
    assert 10 < accepted < 40


def test_a_struct_of_varyings_is_an_object_too():
    shader = define(
        HELPERS + "@iso.fragment\ndef f(v: Body):\n    w = same(v)\n    w.pos = vec2(0)\n    return v.pos\n"
    )["f"]
    with pytest.raises(iso.ShaderError, match="read later"):
        shader.to_ir()


def test_a_shader_owns_its_inputs_on_the_cpu():
    @iso.fragment
    def stretch(uv: vec2) -> vec2:
        uv.x *= 2
        return uv

    given = vec2(1, 1)
    assert (stretch(given), given) == (vec2(2, 1), vec2(1, 1))
