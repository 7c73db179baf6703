"""Right values for the programs that some driver gets wrong when it is given them as they stand."""

import math

import numpy as np
import pytest

import isoshade as iso
from isoshade import ivec3, ivec4, mat2, mat4, uint, uvec4, vec2, vec3, vec4
from isoshade.backend import known_workarounds
from isoshade.compiler import Profile
from isoshade.testing import evaluate_many
from support.gl_kit import driver_of
from support.python_judge import Programs, check, grid

programs = Programs()
on = programs.on
TRIPLES = [(1, 2, 2), (5, -7, 3), (-4, 9, -20), (3, 3, 30), (-9, -2, -5), (-1, -30, 8)]


@on(*TRIPLES)
def greatest_of_a_negation(a, b, c):
    return max(a, -b, c)


@on(*TRIPLES)
def least_of_a_negation(a, b, c):
    return min(a, b * -1, c)


@on(*TRIPLES)
def greatest_of_a_negation_and_a_sum(a, b, c):
    return max(a, -b, c - 5)


@on(*TRIPLES)
def extremes_of_negated_vectors(a, b, c):
    return iso.max(iso.max(ivec3(a), -ivec3(b, c, a)), c), iso.clamp(-a, min(b, c), max(b, c))


@on(*TRIPLES)
def greatest_of_a_wrapped_negation(a, b, c):
    return max(uint(a), -uint(b), uint(c))


@on(*TRIPLES)
def negated_indices_and_bounds(a, b, c):
    items = [a, b, c, 4, 5]
    picked = items[-(a & 3)], items[max(min(-b, 4), 0)], items[min(-c, 2, a) % 5]
    return picked, max(min(a, -b), 0), max(max(min(a, -b), 0), -c), max(min(max(min(a, c), 0), -b), 0)


@on(-1.5, 0.0, 2.0)
def one_comparison_on_both_sides(x):
    def chosen(condition):
        if condition:
            return 1.0
        return 3.125

    same, v = iso.not_equal(vec2(x), vec2(0)), vec3(x)
    either, both = chosen(same.x or same.y), chosen(same.x and same.y)
    return either, both, chosen(any(v > 0)), chosen(all(v < 0)), chosen(v.x < 1 or v.z < 1), ivec3(v)


@on(*TRIPLES)
def chains_of_logic(a, b, c):
    many, others = [a] * 70, [a] * 69 + [b - 1]
    mixed = (a > 0 and b > 0 and c > 0) or a < b or not (b < c or c < 0 or a == 3)
    return (
        mixed,
        many == others,
        (ivec3(a, b, c) > 0) & (ivec3(c) > b) | (ivec3(a) < 0),
        all(ivec3(a, b, c) > 1),
    )


@on(*grid((29, -7, 11), (True, False)))
def division_by_a_choice_with_a_zero(x, first):
    quotient = ivec3(x) // (ivec3(1, 2, 3) if first else ivec3(4, 0, -1))
    return quotient.x, quotient.z


@on(0, 1, 6)
def an_inner_loop_resumes_where_it_stopped(rounds):
    down, up, level, total = 3, 0, 3.0, 0
    for _ in range(rounds):
        while down > 0:
            down -= 2
        while up < 3:
            up += 1
            total += rounds
        while level > 0:
            level -= 2
    return down, total, level


@on(0, 1, 6)
def an_inner_loop_with_two_tests_resumes(rounds):
    down, total = 5, 0
    for _ in range(rounds):
        fresh = 0
        while fresh < 2 and down > 0:
            fresh += 1
            down -= 2
        while down > -6 and total < 99:
            down -= 4
            total += rounds
    return down, total


@on(0, 1, 6)
def an_inner_loop_shrinks_its_own_limit(rounds):
    limit, total = 6, 0
    for _ in range(rounds):
        i = 0
        while i < limit:
            limit -= 2
            total += 1
    return limit, total


@on(-4, -1, 3, 7)
def a_loop_up_to_the_size_of_a_remainder(b):
    total = count = 0
    while True:
        if not count < abs(b % -3):
            break
        count += 1
        total += count
    for step in range(abs(b % -3)):
        total += step + 1
    return total


@on(*grid((2, 5), (-4, 0)))
def a_loop_that_tests_a_sum_of_its_counter(start, at):
    cells, total, count = [2, start, start], 1, 0
    while total & 1:
        count += 1
        cells[at % 6 - 3] += 1
        total += count
    return cells, total


@on(0, 1)
def a_swizzle_of_a_chosen_column(i):
    m, rows, wide = mat2(-4.0), [vec3(1), vec3(2)], mat4(3.0)
    m[i].yx = vec2(-1.5, 2)
    rows[i].zx = vec2(7, 8)
    wide[i + 1].wzx = wide[i + 1].xyz + 5
    return m, rows, wide


@on(0, 1)
def parts_of_a_chosen_column(i):
    first, second, third = mat2(-4.0), mat2(3.0), mat2(1.0)
    first[i].y = 9
    second[i][1 - i] = 8
    third[i] = vec2(5, 6)
    return first, second, third


@on(1.0, 7.0)
def a_swizzle_in_a_wide_matrix(x):
    columns = [vec2(x, 1), vec2(2, 3)]
    return iso.mat3x2(columns[0].yx, columns[1], columns[0].yx) @ vec3(x, 10, 100)


@on(*grid((0, 1), (-3, 4), (2.5,)))
def a_table_beside_a_local_array(which, a, x):
    if which:
        return vec2((-1, 1)[a > 0])
    items = [vec2(1, x)] * 2
    return items[a & 1] + items[a > 0].yx


@on(0.5, 2.0)
def a_float_from_a_few_pushed_words(x):
    return max(x, 0.0)


@on((0, uint(0x40000000)), (1, uint(0x3F000000)))
def a_float_from_a_local_array_of_words(i, word):
    words = [uvec4(word, 1, 2, 3), uvec4(word + 0x800000, 4, 5, 6)]
    return max(iso.uint_bits_to_float(words[i].x), 0.0)


@programs.each()
def test_agrees_with_cpython(function, rows, device):
    check(function, rows, device)


@programs.each()
@pytest.mark.parametrize("backend", ["gl"])
def test_the_rewrites_for_nvidia_keep_the_meaning_on_any_driver(function, rows, device, monkeypatch):
    nvidia = known_workarounds("OpenGL 4.6.0 NVIDIA 580.178.04", hardware=True)
    monkeypatch.setattr(Profile, "of", lambda info: Profile(info.limits.uniform_bytes, nvidia))
    driver_of(device)._linker.const_tables = False
    check(function, rows, device)


FIRST, SECOND, THIRD = [tuple(float(step * n % 1009) for n in range(1024)) for step in (3, 5, 7)]


def through_three_tables(n):
    return THIRD[int(SECOND[int(FIRST[n])])] + FIRST[-1 - n]


@pytest.mark.parametrize("posing_as", [None, "OpenGL 4.6.0 NVIDIA 580.178.04"])
def test_a_kernel_indexes_thousands_of_constants(backend, posing_as, monkeypatch):
    if posing_as:
        nvidia = known_workarounds(posing_as, hardware=True)
        monkeypatch.setattr("isoshade_gl.device.info.known_workarounds", lambda *_: nvidia)
    rows = [(n,) for n in range(0, 1024, 31)]
    with iso.open(backend) as device:
        found = evaluate_many(through_three_tables, rows, backend=device)
    assert list(found) == [through_three_tables(*row) for row in rows]


def test_logarithms_and_powers_near_one_keep_their_precision(device):
    def near_one(x, y):
        return math.log(x), math.log2(x), math.log10(x), math.log(3, x), x**y

    steps = [sign * 2.0**-n for n in range(3, 24) for sign in (1, -1)]
    rows = [(1 + step, 1 / step) for step in steps]
    expected = [near_one(*row) for row in rows]
    np.testing.assert_allclose(evaluate_many(near_one, rows, backend=device), expected, rtol=1e-6)


@iso.vertex
def place(at: vec3) -> vec4:
    return vec4(at, 1)


@pytest.mark.parametrize("depth", [0.75, 0.3, 0.1, 0.001])
def test_a_unit_of_depth_bias_is_one_step_of_the_float(device, depth):
    target = device.target(2, 2, format=None, depth=True)
    at = np.float32([[-1, -1, depth], [3, -1, depth], [-1, 3, depth]])
    target.draw(device.pipeline(place, depth_test="less", depth_bias=1024), at=at)
    steps = (target.depth.read() - np.float32(depth)) / np.spacing(np.float32(depth))
    assert steps.tolist() == [[1024, 1024]] * 2


@pytest.mark.parametrize("format", ["r32i", "rg32i", "rgba32i"])
def test_integers_and_depth_resolve_to_sample_zero(device, format):
    @iso.fragment
    def nine() -> ivec4:
        return ivec4(9)

    target = device.target(4, 1, format=format, depth=True, samples=4)
    pipeline = device.pipeline(place, nine, topology="triangle_strip", depth_test="less")
    for pixel in range(4):  # each has another quarter of its width covered, and sample 0 is in the second
        edges = (pixel + (pixel + np.arange(2)) / 4) / 2 - 1
        target.draw(pipeline, at=np.float32([[x, y, 0.5] for x in edges for y in (-1, 1)]))
    assert target.read()[0, :, -1].tolist() == [0, 9, 0, 0]
    assert target.depth.read().ravel().tolist() == [1, 0.5, 1, 1]
