"""Statements mean what CPython says."""

# ruff: noqa: B007, B020, B905
import itertools

import pytest

import isoshade as iso
from isoshade import uint, vec2, vec3
from support.python_judge import Programs, check, define, grid

programs = Programs()
on = programs.on


@on(*range(-1, 5))
def branches(n):
    if n < 0:
        return -1.0
    elif n == 0:
        x = 0.5
    elif n == 1:
        x = 1
    elif n == 2:
        return 20
    else:
        x = n * 2.0
    return x


@on(0, 1, 5, 9)
def continue_and_break(n):
    total = 0
    for i in range(n):
        if i % 2:
            continue
        for j in range(10):
            if j > i:
                break
            total += j + 1
        total *= 2
    return total


@on(0, 3, 50)
def return_inside_loops(n):
    for i in range(6):
        while n > 0:
            n -= 2
            if n == i:
                return i, n
    return -1, n


@on(0, 2, 9)
def loop_else(n):
    found = 0
    for i in range(5):
        if i == n:
            break
    else:
        found = 100
    k = 0
    while k < 4:
        k += 1
        if k == n:
            break
    else:
        found += 10
    for _ in range(n):
        pass
    else:
        found += 1
    return found, i, k


@on(0, 1, 2, 7)
def else_leaves_the_outer_loop(n):
    trace = 0
    for i in range(4):
        for j in range(3):
            if i + j == n:
                hit = j
                break
        else:
            if i == 2:
                break
            continue
        trace = trace * 10 + hit + 1
    return trace


@on(*grid((-3, 0, 4), (-4, 0, 7), (-3, -1, 1, 2)))
def ranges(start, stop, step):
    forward = backward = count = 0
    for i in range(start, stop, step):
        forward = forward * 3 + i
    for i in reversed(range(start, stop, step)):
        backward = backward * 3 + i
    for _ in range(stop, start, -2):
        count += 1
    return forward, backward, count, len(range(start, stop, step))


@on((2147483640, 2147483647, 5), (-2147483640, -2147483648, -5))
def ranges_near_the_ends_of_int(start, stop, step):
    count = 0
    for _ in range(start, stop, step):
        count += 1
    for _ in range(start, stop, 6):
        count += 10
    return count


@on(0, 3)
def range_is_evaluated_once(n):
    total, step = 0, 1 + n // 3
    for i in range(0, n, step):
        n += 1
        step += 1
        total += i + 1
    return total, n


@on(0, 4)
def loop_variable_is_an_ordinary_variable(n):
    total, i = 0, -5
    for i in range(n):
        total += i
        i *= 10
        total += i
    for j in range(3):
        for j in range(j + 1):
            total += 1
        total += j
    for k in range(0):
        total = k
    return total, i, j


@on(0, 1, 10)
def parallel_assignment(n):
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    items, i = [1, 2, 3], 0
    items[0], items[2] = items[2], items[0]
    i, items[i] = 1, 9
    x, y = v = vec2(a, b)
    (x, y), z = (y, x), x
    v.x, v.y = v.y, v.x
    return a, b, items, x, y, z, v


@on(1, 6, 27)
def while_true(n):
    steps = 0
    while True:
        last = n
        if n == 1:
            break
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps, last


def is_small(n):
    return n < 5


@on(0, 3, 8)
def while_with_a_costly_condition(n):
    total = 0
    while n >= 0 and is_small(n := n + 1):
        if n == 2:
            continue
        total += n
    else:
        total += 100
    return total, n


@on(2)
def loops_over_sequences(n):
    total, items = 0.0, [1.0, 2.0, 3.0]
    for x in (n, 2, 3):
        total = total * 2 + x
    for i, (x2, y) in enumerate(zip(items, reversed(vec2(5, n))), start=n):
        total += i * x2 * y
    for point in (vec2(1, n), vec2(3, 4)):
        total += point.y
    for a, b in ((1, 0.5), (n, 2.5)):
        total += a * b
    return total


@on(1.0)
def a_loop_sees_stores_but_not_rebinding(x):
    items, total = [x, 2.0, 3.0], 0.0
    for i, item in enumerate(items):
        items[(i + 1) % 3] = item * 10
        total += item
    others = [x, 5.0]
    for item in others:
        others = [0.0, 0.0]
        total += item
    return total, items, others


@on(0.5, 2.0, 9.0)
def loops_over_mixed_items(x):
    total = 0.0
    for function, weight in ((abs, 1), (iso.sqrt, 2), (lambda v: v * v, 3)):
        if function(x) > 8:
            break
        if x < weight:
            continue
        total += function(x) * weight
    else:
        total += 100
    for value in (x, vec2(x, 1), vec3(x)):
        total += iso.length(value)
    return total


@on(uint(1))
def loops_over_large_literals(h):
    for key in (0x9E3779B9, 0x85EBCA6B, 3):
        h = (h ^ key) * key
    return h


@on(*range(-1, 7))
def match_on_integers(n):
    result = 0
    for _ in range(2):
        match n + 1:
            case 0:
                break
            case 1 | 2:
                result += 10
            case 3 if result:
                return -1
            case 4:
                continue
            case other if other > 5:
                result += other
            case _:
                result += 1
        result *= 2
    return result


@on(0, 1)
def known_values_follow_the_path(n):
    size = 2
    size += 1
    items = [k * n for k in range(size)]
    if n:
        size = 7
    seen = 0
    last = 1
    for i in range(3):
        seen += last
        last = 5 + i
    return items, size, seen


@on(3)
def annotated_assignment(n):
    total: float = 0
    scale: float
    scale = n
    total += scale / 2
    scale *= 0.5
    return total, scale


@on(2.0)
def awkward_names(input):
    sample, main, gl_x, a__b, α, a_b, texture, float_, uniform = [input * k for k in range(9)]
    _, __, gl_Position, vec, out, Ω = [input + k for k in range(6)]
    return sample, main, gl_x, a__b, α, a_b, texture, float_, uniform, _, __, gl_Position, vec, out, Ω


@on(1.0)
def print_is_left_out(x):
    print("x is", x, f"{x:.2f} {iso.sqrt(x)!r}", repr(x), "%d" % (n := 3), "{}".format(x), sep=", ")  # noqa: UP031, UP032
    return x + n


@on(*grid((0, 1, 3), (-1, 2)))
def products_of_iterables(n, m):
    total, weights = 0, [1, n, m]
    for dx, dy in itertools.product(range(-1, 2), repeat=2):
        total = total * 2 + dx - 3 * dy
    for i, j, weight in itertools.product(range(n), range(m, 3), weights):
        weights[0] += 1  # the product holds a copy
        n, total = 9, total * 3 % 1000 + i * weight + j
        if j == 2 and i == 1:
            break
    for step, scale in itertools.product((1, vec2(2)), (2, 3)):
        total += int(iso.length(step * scale))
    return total, [a * b for a, b in itertools.product((n, m), range(2))], list(itertools.product(range(2)))


@programs.each()
def test_agrees_with_cpython(function, rows, device):
    check(function, rows, device)


@pytest.mark.parametrize("action", ["return {}", "x = {}"])
def test_a_long_chain_of_elif(action, device):
    arms = "".join(f"    elif n < {k}:\n        {action.format(k * k)}\n" for k in range(1, 200))
    source = f"def f(n):\n    if n < 0:\n        x = -1\n{arms}    else:\n        x = -2\n    return x\n"
    check(define(source)["f"], [(-1,), (0,), (13,), (198,), (500,)], device)
