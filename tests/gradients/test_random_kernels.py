"""The gradients of random chains of kernels agree with differences, taken in float64 on CPython.

`python -m gradients.test_random_kernels FIRST_SEED COUNT [BACKEND]`, run from `tests`, tries more of them.
"""

import sys
from collections import Counter
from random import Random
from string import Formatter

import numpy as np
import pytest

import isoshade as iso
from support.differences import error_of
from support.kernel_judge import gradients_on, judged_gradients
from support.python_judge import define

INVOCATIONS = 3
LIBRARY = """
from typing import Annotated
from isoshade import GlobalId, Storage, Uniform

@iso.struct
class Body:
    at: vec2
    age: int
    mass: float

def stir(cells, at, by):
    if cells[at] > by:
        cells[at] = iso.sin(cells[at] * by)
        return by
    cells[at] += by
    return iso.cos(cells[at])

def walk(table, start, limit):
    total = 0.0
    for step in range(5):
        total += table[start + step] ** 2
        if total > limit:
            break
    return total
"""
# An invocation reads `table` anywhere, and adds to `sums` anywhere. Of the others, it keeps to its own part.
HEADER = """
def {name}(
    at: GlobalId, table: Storage[float], cells: Storage[float], sums: Storage[float], paths: Storage[vec3],
    bodies: Storage[Body], frames: Storage[mat2], counts: Storage[int], gain: Uniform[float],
    turn: Uniform[mat2], weights: Uniform[Annotated[list[vec4], iso.Length(17)]],
) -> None:
    i = at.x
    a, b, v, n = table[i], gain, vec2(0.5, gain), i
"""
FORMS = {
    "cell": ["cells[2 * i]", "cells[2 * i + 1]", "cells[2 * i + ({int} & 1)]"],
    "place": [
        *("a", "b", "v.x", "v[{int} & 1]", "{cell}", "{cell}", "paths[i].y", "paths[i][{int} & 1]"),
        *("bodies[i].mass", "bodies[i].at.y", "frames[i][{int} & 1].x", "frames[i][0][1]"),
    ],
    "pair_place": ["v", "paths[i].zx", "bodies[i].at", "frames[i][{int} & 1]"],
    "int": ["n", "i", "1", "counts[i]", "bodies[i].age", "int({float} * 3)", "(n + {int})", "(2 - {int})"],
    "float": [
        *("{place}", "{place}", "gain", "0.75", "table[{int}]", "weights[{int} & 15].z", "turn[1].x"),
        *("iso.sin({float})", "{float} * {float}", "({float} + {float})", "iso.dot({pair}, {pair})"),
        *("({float} if {test} else {float})", "stir(cells, 2 * i + ({int} & 1), {float})"),
        *("walk(table, {int}, {float})", "len(table) * 0.1 * {float}", "iso.length(paths[i])"),
    ],
    "pair": [
        "{pair_place}", "v", "vec2({float}, {float})", "(turn @ {pair})", "(frames[i] @ {pair})",
        "paths[i].yy",
    ],
    "test": ["{float} > {float}", "{int} & 1 == 0", "n < 2", "({test} and {test})", "({test} or {test})"],
    "statement": [
        *("{place} = iso.tanh({float})", "{place} += iso.sin({float})", "{place} *= iso.cos({float})") * 2,
        *("{pair_place} = iso.tanh({pair})", "{pair_place} += iso.sin({pair})", "n = {int} & 7"),
        *("iso.atomic_add(sums, {int}, {float})", "n = iso.atomic_add(counts, i, 1) & 3", "counts[i] += 1"),
        *("bodies[i] = Body(iso.sin({pair}), n, iso.sin({float}))", "a, b = b, stir(cells, 2 * i, a)"),
        *("paths[i] = iso.sin(vec3({pair}, {float}))", "frames[i] = iso.transpose(frames[i]) @ turn"),
        "paths[i + 3].x = {float}",
    ],
}  # fmt: skip


def filled(random, kind, depth=3):
    forms = FORMS[kind] if depth > 0 else [min(FORMS[kind], key=lambda form: form.count("{"))]
    parts = Formatter().parse(random.choice(forms))
    return "".join(text + (filled(random, hole, depth - 1) if hole else "") for text, hole, *_ in parts)


def block(random, level, in_loop=False):
    lines = []
    for _ in range(random.randint(1, 3 if level else 6)):
        chance, test = random.random(), filled(random, "test")
        if level < 2 and chance < 0.15:
            lines += [f"if {test}:", *block(random, level + 1, in_loop), "else:", *block(random, level + 1)]
        elif level < 2 and chance < 0.25:
            rounds = random.choice(["2", "n", "counts[i] & 3", "len(table) * (4 - i)" if not level else "3"])
            lines += [f"for _ in range({rounds}):", *block(random, level + 1, True)]
        elif level < 2 and chance < 0.3:
            name = f"round{level}"
            lines += [f"{name} = 0", f"while {name} < 3 and {test}:", f"    {name} += 1"]
            lines += block(random, level + 1, True)
        elif level and chance < 0.4:
            lines += [f"if {test}:", "    " + random.choice(["return", *["break", "continue"] * 3 * in_loop])]
        else:
            lines.append(filled(random, "statement"))
    return [f"    {line}" for line in lines]


def random_case(seed):
    """Source, the runs, and the inputs. `table` and `cells` change places from one run to the next."""
    random, numbers = Random(seed), np.random.default_rng(seed)
    names = ["first", "second"][: random.randint(1, 2)]
    ending = "    iso.atomic_add(sums, 0, a * b + v.x * v.y)\n"
    text = LIBRARY + "".join(
        HEADER.format(name=name) + "\n".join(block(random, 0)) + "\n" + ending for name in names
    )
    defined = define(text, f"random_{seed}.py")

    def floats(*shape):
        return numbers.uniform(-1, 1, shape).astype(np.float32)

    bodies = np.zeros(INVOCATIONS, iso.dtype(defined["Body"]))
    bodies["at"], bodies["age"], bodies["mass"] = floats(INVOCATIONS, 2), (2, 0, 1), floats(INVOCATIONS)
    buffers = {
        **{name: floats(2 * INVOCATIONS) for name in ("table", "cells", "sums")},
        "paths": floats(INVOCATIONS, 3),
        "bodies": bodies,
        "frames": floats(INVOCATIONS, 2, 2),
        "counts": np.array([1, 3, 0], np.int32),
    }
    uniforms = {"gain": floats(), "turn": floats(2, 2), "weights": floats(17, 4)}
    runs = [
        (defined[random.choice(names)], INVOCATIONS, {"table": "cells", "cells": "table"} if n % 2 else {})
        for n in range(random.randint(1, 3))
    ]
    varied = [name for name in (*buffers, *uniforms) if name != "counts" and random.random() < 0.7]
    return text, (runs, buffers, uniforms, varied or ["gain"])


def compare(seeds, device):
    counts = Counter()
    for seed in seeds:
        text, case = random_case(seed)
        if (expected := judged_gradients(*case)) is None:
            counts["too rough"] += 1
            continue
        try:
            found = gradients_on(device, *case)
            assert error_of(found, expected) < 1e-4, f"{found}, not {expected}"
        except Exception as error:
            error.add_note(f"seed {seed}:\n{text.removeprefix(LIBRARY)}")
            raise
        counts.update(programs=1, slopes=int(np.count_nonzero(expected)))
    return counts


def test_on_the_reference():
    with iso.open("numpy") as device:
        counts = compare(range(1, 9), device)
    assert counts["programs"] >= 7
    assert counts["slopes"] >= 25


@pytest.mark.with_cpu
def test_on_a_device(device):
    assert compare([20], device)["programs"] == 1


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    with iso.open(*sys.argv[3:] or ["numpy"]) as opened:
        print(compare(range(first, first + count), opened))
