"""`iso.gradient` through each part of the language, on devices and on the CPU."""

import math
import pickle
from typing import Annotated, NamedTuple

import numpy as np
import pytest

import isoshade as iso
from isoshade import mat2, vec2, vec3, vec4
from isoshade.autodiff import loops
from isoshade.testing.evaluate import evaluate, evaluate_many
from support.differences import differences, error_of
from support.python_judge import Programs

programs = Programs()
POINTS = vec3(0.75, -1.5, 0.3125), vec3(-0.25, 0.375, 0.125), vec3(2.5, 1.25, -1.75)


@iso.struct
class Spring:
    ends: Annotated[list[vec2], iso.Length(2)]
    turns: int
    stiffness: float

    def energy(self):
        return self.stiffness * iso.distance(*self.ends) ** self.turns


@programs.on(*POINTS)
def box(p):
    q = abs(p) - vec3(0.5, 0.875, 1)
    return iso.length(iso.max(q, 0)) + min(max(q.x, q.y, q.z), 0)


@programs.on(-2.0, 0.25, 3.0)
def unused_sides_are_not_numbers(x):
    root = math.sqrt(x) if x > 0 else x * x
    return root + iso.select(x > 1, x * iso.log(x - 1), x) + iso.sqrt(max(x, 0))


@programs.on(*POINTS)
def early_exits(p):
    total = 1.0
    for i in range(int(abs(p.x) * 2) + 3):
        if i == 1:
            continue
        for j in range(i + 2):
            total = total * 0.5 + math.sin(p.y * total + j)
            if total > 1.5:
                break
            if total < -1.25:
                return total * p.z
        else:
            total *= p.x
    return total


@programs.on(*((1.5, rounds) for rounds in (0, 1, 2, 3, 7, 8, 9, 100)))
def unknown_length(x, rounds):
    speed = 0.0
    while rounds > 0:
        speed -= math.sin(x) / 16
        x += speed / 16
        rounds -= 1
    return x * speed


@programs.on(([0.5, -1.25, 2.0, 0.75], 1), ([1.5, 0.25, -2.0, 3.0], -2))
def lists(values, at):
    kept = iso.copy(values)
    for i in range(at + 4):
        kept[(i + at) % 4] *= kept[i % 4] + values[at]
        at = -at
    return sum(kept) + (kept[0], values[1] * 2)[at % 2]


@programs.on(Spring([vec2(1, 2), vec2(-0.5, 0.25)], 3, 0.5))
def structs(spring):
    return spring.energy()


@programs.on(*POINTS)
def swizzles(p):
    q = vec4(p.zzx, 1)
    q.wx = q.xw * p.yy
    q.y = 3
    return iso.dot((q * q).xxwy.zyx, p) + q[int(p.x) % 4] * vec2(p.y).x


@programs.on(mat2(1, 2, -0.5, 3))
def matrices(m):
    return iso.length(iso.inverse(m @ m + m / 2) @ vec2(m[1].x, 1))


@programs.on(*POINTS)
def closures(p):
    def scaled(q, by=2.0):
        return q * by * p.x

    return iso.length(scaled(scaled(p), by=p.z))


@programs.on(*POINTS)
def changed_by_helpers(p):
    total = 0.0

    def fold(q):
        nonlocal total
        q.x *= q.y + total
        total += q.x * q.z

    for _ in range(3):
        fold(p)
    return total * p.x


class Ball(NamedTuple):
    centre: vec2
    radius: float


@programs.on((Ball(vec2(3, 4), 0.5),), (Ball(vec2(0.25, 0.125), 2.0),))
def optionals(ball):
    def gap() -> float | None:
        return iso.length(ball.centre) - ball.radius if ball.radius < 1 else None

    found = gap()
    return ball.radius**3 if found is None else found * found


@programs.on((0.75, 123456))
def large_ints(x, seed):
    for _ in range(seed % 3 + 2):
        seed = seed * 1103515245 % 1000003
        x = x * x + seed / 1000003
    return x


@programs.on(*POINTS)
def hashed_cells(p):
    cell = iso.floor(p)
    return float(iso.float_bits_to_uint(cell.x) >> 23) * iso.smoothstep(0, 1, p.x - cell.x)


@programs.each()
def test_on_the_cpu(function, rows):
    for row in rows:
        found = iso.gradient(function)(*row)
        assert type(found) is type(row[0])
        assert error_of(found, differences(function, *row)) < 1e-7


@programs.each()
def test_on_a_device(device, function, rows):
    for row, found in zip(rows, evaluate_many(iso.gradient(function), rows, backend=device), strict=True):
        assert error_of(found, differences(function, *row)) < 1e-4


def test_a_loop_that_outgrows_its_checkpoints(monkeypatch):
    monkeypatch.setattr(loops, "_MOST_CHECKPOINTS", 2)
    assert error_of(iso.gradient(unknown_length)(1.5, 37), differences(unknown_length, 1.5, 37)) < 1e-7


def test_a_long_loop_is_replayed_n_log_n_times(monkeypatch):
    sines = []
    row = iso.operations.OPERATIONS["sin"]
    counting = row._replace(python=lambda x: sines.append(x) or math.sin(x))
    monkeypatch.setitem(iso.operations.OPERATIONS, "sin", counting)
    assert error_of(iso.gradient(unknown_length)(1.5, 512), differences(unknown_length, 1.5, 512)) < 1e-6
    assert 512 < len(sines) < 512 * 9


def test_the_cpu_keeps_64_bits():
    assert iso.gradient(math.sin)(0.1) == math.cos(0.1)


def test_a_gradient_of_a_gradient(device):
    def squared_sine(x):
        return math.sin(x) ** 2

    assert evaluate(iso.gradient(iso.gradient(squared_sine)), 0.0, backend=device) == pytest.approx(2)


def test_a_gradient_of_a_gradient_through_a_loop():
    slope = iso.gradient(unknown_length)
    assert error_of(evaluate(iso.gradient(slope), 1.5, 5, backend="numpy"), differences(slope, 1.5, 5)) < 1e-4


def test_only_the_first_argument_varies(device):
    def partial_slopes(x):
        return (
            iso.gradient(lambda y, z, *, scale: x * y * z * scale)(x, x, scale=2),
            iso.gradient(lambda y: y * y)(3),
            iso.gradient(lambda y: 1)(x),
            iso.gradient(iso.length)(vec2(0, x)),
            iso.gradient(lambda pair: pair[0] * pair[1])((x, 2.0)),
        )

    expected = 32, 6, 0, vec2(0, 1), (2, 4)
    assert evaluate(partial_slopes, 4.0, backend=device) == partial_slopes(4.0) == expected


def test_in_a_kernel_that_reads_buffers_and_uniforms(device):
    @iso.compute
    def slopes(
        id: iso.GlobalId,
        weights: iso.Uniform[Annotated[list[float], iso.Length(2)]],
        centres: iso.Storage[float],
        out: iso.Storage[vec2],
    ) -> None:
        def energy(w):
            total = 0.0
            for i in range(id.x + 1):
                total += weights[0] * (w[0] * centres[i] + w[1]) ** 2
            return total

        out[id.x] = vec2(*iso.gradient(energy)(weights))

    centres, out = np.arange(5, dtype="float32"), device.buffer(np.zeros((5, 2), "float32"))
    device.kernel(slopes).run(5, weights=[3, 1], centres=centres, out=out)
    errors = 6 * (3 * centres + 1)
    assert out.read().tolist() == np.cumsum([errors * centres, errors], axis=1).T.tolist()


def test_it_can_be_pickled():
    assert pickle.loads(pickle.dumps(iso.gradient(math.exp)))(0.0) == 1


def bits_of(x):
    return iso.float_bits_to_int(x)


def through_bits(x, image, cells):
    return iso.int_bits_to_float(bits_of(x))


def across_pixels(x, image, cells):
    return iso.dfdx(x * x)


def sampled(x, image, cells):
    return image.sample(vec2(x)).x


def sampled_in_a_loop(x, image, cells):
    while x < 9:
        x += image.sample(vec2(cells[0])).x
    return x


def discarding(x, image, cells):
    if x > 1:
        iso.discard()
    return x


def to_a_vector(x, image, cells):
    return vec2(x)


def mistaken(x, image, cells):
    return x.y


def only_tested(x, image, cells):
    shade = image.sample(vec2(x)).x
    return x * iso.dfdx(cells[0]) if shade > 0.5 else x


def shader_with(function):
    @iso.fragment
    def shader(x: float, image: iso.Texture2D, cells: iso.Storage[float]) -> float:
        return iso.gradient(function)(x, image, cells)

    return shader


@pytest.mark.parametrize(
    ("function", "message", "line"),
    [
        (through_bits, "cannot pass through `float_bits_to_int`", "iso.float_bits_to_int(x)"),
        (across_pixels, "cannot pass through `dfdx`", "iso.dfdx(x * x)"),
        (sampled, "a texture read", "image.sample"),
        (sampled_in_a_loop, "neighbouring pixels", "image.sample"),
        (discarding, "or discard", "iso.discard()"),
        (to_a_vector, "returns a vec2", "iso.gradient(function)"),
        (mistaken, "`y`", "x.y"),
        (3, "cannot be called", "iso.gradient(function)"),
    ],
)
def test_what_has_no_gradient_is_refused_at_its_line(function, message, line):
    with pytest.raises(iso.ShaderError, match=message) as raised:
        shader_with(function).to_ir()
    assert line in raised.value.span.text
    assert {span.file for _, span in raised.value.notes} <= {__file__}


def test_a_read_that_no_gradient_passes_through_is_allowed():
    assert shader_with(only_tested).to_ir().stage == "fragment"


def test_the_callers_values_stay_as_they_were(device):
    def slope_and_point(p):
        return iso.gradient(changed_by_helpers)(p), p

    def counted(x):
        calls = 0

        def square(y):
            nonlocal calls
            calls += 1
            return y * y * calls

        return iso.gradient(square)(x)

    point = iso.copy(POINTS[0])
    assert evaluate(slope_and_point, point, backend=device)[1] == slope_and_point(point)[1] == POINTS[0]
    with pytest.raises(iso.ShaderError, match="cannot change") as raised:
        evaluate(counted, 1.0, backend=device)
    assert "iso.gradient(square)" in raised.value.span.text
    with pytest.raises(iso.ShaderError):
        counted(1.0)


def test_a_large_int_in_the_first_argument_is_refused():
    def cubed(x, n):
        return iso.gradient(lambda pair: pair[0] * (pair[1] % 1000003))((x, n * n * n))[0]

    with pytest.raises(iso.ShaderError, match="may pass 32 bits") as raised:
        evaluate(cubed, 1.0, 99999, backend="numpy")
    assert "n * n * n" in raised.value.span.text


def test_wrong_uses_on_the_cpu():
    with pytest.raises(iso.ShaderError, match="takes a function"):
        iso.gradient(3)
    with pytest.raises(iso.ShaderError, match="holds no floats"):
        iso.gradient(box)(iso.ivec3(1))
    with pytest.raises(iso.ShaderError, match="cannot be a run-time value"):
        iso.gradient(box)(None)
