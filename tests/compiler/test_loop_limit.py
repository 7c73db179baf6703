"""A long loop gives the right value. Where the driver cannot run it to its end, it gives an error."""

import math
from functools import partial

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir
from isoshade.compiler import Compilation, Profile
from isoshade.compiler.workarounds.loop_limit import cut_short_in
from isoshade.testing import evaluate
from support.drivers import innermost

TOO_MANY = 600_000  # even for a loop that has eight copies of its body


@pytest.fixture
def limited(device):
    if "llvmpipe_loops" not in device.info.needed_workarounds:
        pytest.skip("the driver has no limit on loops")
    return device


def count(n: int):
    rounds = 0
    for i in range(n):
        rounds += 1 + (i < 0)
    return rounds


def decay(n: int):
    rounds, total = 0, 0.0
    for i in range(n):
        rounds, total = rounds + 1, total + 0.999**i
    return rounds


def coprimes(n: int):
    found = 0
    for i in range(n):
        found += math.gcd(i, 832_040) == 1
    return found


def square(n: int):
    rounds = 0
    for _ in range(n):
        rounds += count(n)
    return rounds


@pytest.mark.parametrize(
    ("function", "n"), [(count, 200_000), (decay, 70_000), (coprimes, 60_000), (square, 300)]
)
def test_the_allowance_is_stretched(function, n, limited):
    assert evaluate(function, n, backend=limited) == function(n)


def test_every_length_near_the_limit_is_right_or_an_error(limited):
    @iso.compute
    def twice(n: iso.Uniform[int], out: iso.Storage[int]) -> None:
        out[0] = count(n) + count(out[1])

    kernel, errors = limited.kernel(twice), 0
    lengths = [copies * 65_535 + more for copies in range(1, 9) for more in range(-40, 9)]
    for n in lengths:
        out = limited.buffer(np.array([0, 3], "i4"))
        try:
            kernel.run(1, n=n, out=out)
            assert out.read()[0] == n + 3
        except iso.Error:
            errors += 1
    assert 0 < errors < len(lengths)


@iso.struct
class Counted:
    position: iso.Position
    rounds: int


@iso.vertex
def in_vertex(index: iso.VertexIndex, first: iso.Uniform[int]) -> Counted:
    return Counted(iso.fullscreen(index).position, count(first))


@iso.fragment
def in_fragment(rounds: int, second: iso.Uniform[int]) -> int:
    total = count(second)
    if total < second:
        iso.discard()
    return rounds + total


@pytest.mark.parametrize(("first", "second"), [(TOO_MANY, 1), (1, TOO_MANY)])
def test_a_draw_that_runs_out_is_an_error_and_costs_only_its_target(first, second, limited):
    target, pipeline = limited.target(1, 1, format="r32i"), limited.pipeline(in_vertex, in_fragment)
    target.draw(pipeline, 3, first=1, second=1)
    target.draw(pipeline, 3, first=first, second=second)
    with pytest.raises(iso.Error, match=r"ended a loop early in `in_vertex` or `in_fragment`.*65,535"):
        target.read()
    with pytest.raises(iso.Error, match="lost its contents"):
        target.read()
    target.clear()
    target.draw(pipeline, 3, first=2, second=3)
    assert target.read().item() == 5


@pytest.mark.parametrize("stage", ["compute", "fragment"])
def test_a_shader_that_uses_every_buffer_is_still_checked(stage, limited):
    names = [f"b{n}" for n in range(limited.info.limits.buffers)]
    source = "".join(f"buffer B{name} {{ int {name}[]; }};" for name in names) + "uniform int n;"
    source += "void main() { int s = 0; for (int i = 0; i < n; i++) s += 1 + int(i < 0);"
    source += f"b0[0] = s + {' + '.join(f'{name}[0]' for name in names[1:])}; }}"
    shader, buffers = iso.glsl(source, stage), {name: limited.buffer(np.ones(1, "i4")) for name in names}
    if stage == "compute":
        run = partial(limited.kernel(shader).run, 1)
    else:
        run = partial(
            limited.target(1, 1, format=None, depth=True).draw, limited.pipeline(iso.fullscreen, shader), 3
        )
    run(n=1000, **buffers)
    assert buffers["b0"].read().item() == 999 + len(names)
    with pytest.raises(iso.Error, match="ended a loop early"):
        run(n=TOO_MANY, **buffers)
        buffers["b0"].read()


def test_the_error_comes_through_the_rasteriser_made_of_kernels(limited):
    if limited.backend != "vulkan":
        pytest.skip("only Vulkan has what the kernels need")
    for _ in range(2):  # the second device takes its kernels from the disk cache
        with iso.open("vulkan", raster="kernels") as device:
            target, pipeline = device.target(1, 1, format="r32i"), device.pipeline(in_vertex, in_fragment)
            with pytest.raises(iso.Error, match="ended a loop early"):
                target.draw(pipeline, 3, first=1, second=TOO_MANY)
                target.read()
            target.clear()
            target.draw(pipeline, 3, first=2, second=3)
            assert target.read().item() == 5


def test_ctrl_c_during_the_wait_for_a_checked_shader_loses_nothing(limited, monkeypatch):
    driver, interrupts = innermost(limited.driver), [KeyboardInterrupt()]
    submit = driver.submit

    def interrupted(commands, wait):
        finish = submit(commands, wait)

        def finish_when_asked_again():
            if interrupts:
                raise interrupts.pop()
            if finish:
                finish()

        return finish_when_asked_again

    target, pipeline = limited.target(1, 1, format="r32i"), limited.pipeline(in_vertex, in_fragment)
    target.draw(pipeline, 3, first=2, second=3)
    monkeypatch.setattr(driver, "submit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        target.read()
    assert target.read().item() == 5


def test_a_lane_that_holds_no_invocation_may_run_out(device):
    """llvmpipe runs it all the same, and gives it zeros from buffers."""

    @iso.compute(workgroup=1)
    def collatz(numbers: iso.Storage[int]) -> None:
        n, steps = numbers[0], 0
        while n != 1:
            n, steps = (n >> 1 if n & 1 == 0 else 3 * n + 1), steps + 1
        numbers[0] = steps

    numbers = device.buffer(np.array([27], "i4"))
    device.kernel(collatz).run(1, numbers=numbers)
    assert numbers.read().tolist() == [111]


def lowered(body):
    source = f"uniform int n; out float o; void main() {{ {body} }}"
    profile = Profile(16384, frozenset({"llvmpipe_loops"}))
    return Compilation([iso.glsl(source, "fragment").to_ir()], profile).program().modules[0]


@pytest.mark.parametrize(
    ("body", "checked"),
    [
        ("for (int i = 0; i < 200; i++) for (int j = i; j < 200; j++) o++;", False),
        ("for (int i = 0; i < min(n, 1000); i++) { if (o > 9.) break; o++; }", False),
        ("for (float x = 1.; x > 0.; x -= .01) o++;", False),
        ("int i = 0; while (i < 100 && o < 9.) { o++; i += 2; }", False),
        ("for (int i = 0; i < n; i++) o++;", True),
        ("for (int i = 0; i < 300; i++) for (int j = 0; j < 3000; j++) o++;", True),
        ("for (int i = 0; i < 9; i++) if (o++ < n) i--;", True),
        ("int i = 0; while (i < 9) { if (o++ < n) continue; i++; }", True),
        ("for (uint i = 9u; i >= 0u; i--) if (o++ > n) break;", True),
        ("for (float x = 2e7; x < 2e7 + 8.; x += .5) if (o++ > n) break;", True),
        ("int stop = 4; for (int i = 0; i < stop; i++) stop = n;", True),
        ("int i = 0; for (int j = 0; j < 2; j++) { for (; i < 4; i++) o++; i = -n; }", True),
    ],
)
def test_only_a_shader_that_might_run_out_is_checked(body, checked):
    assert bool(cut_short_in(lowered(body))) is checked


def test_a_shader_that_cannot_run_out_is_not_unrolled():
    module = lowered("for (int i = 0; i < 9; i++) o++;")
    assert sum(isinstance(node, ir.Loop) for node in ir.walk(*module.entry.body)) == 1
