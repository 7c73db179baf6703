"""Gradients through kernels: each way to use memory is right, or is refused at its line."""

from typing import Annotated

import numpy as np
import pytest

import isoshade as iso
from isoshade import GlobalId, Storage, Uniform, ivec2, vec2, vec3
from isoshade.gradients.kernels.adjoint import AdjointKernel
from support.differences import error_of
from support.kernel_judge import gradients_on, judged_gradients


def floats(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def in_place(at: GlobalId, cells: Storage[float], gain: Uniform[float]) -> None:
    cells[at.x] = iso.sin(cells[at.x] * gain)
    cells[at.x] *= cells[at.x]


def blur(at: GlobalId, cells: Storage[float], out: Storage[float], gain: Uniform[float]) -> None:
    out[at.x] = cells[at.x] * gain + cells[max(at.x - 1, 0)] * cells[at.x + 1]


def grid(at: GlobalId, cells: Storage[float], out: Storage[float], gain: Uniform[float]) -> None:
    out[3 * at.y + at.x] *= cells[at.x] * cells[at.y] + gain


def scatter(at: GlobalId, cells: Storage[float], out: Storage[float], gain: Uniform[float]) -> None:
    iso.atomic_add(out, at.x % 2, iso.exp(cells[at.x] * gain))


def prefix_products(at: GlobalId, cells: Storage[float], gain: Uniform[float]) -> None:
    for step in range(1, 20 * len(cells)):
        cells[step % 6] = iso.sin(cells[step % 6] * 0.9 + 0.1 * cells[(step - 1) % 6] * gain)


def changes_one_half(at: GlobalId, cells: Storage[float], gain: Uniform[float]) -> None:
    cells[3 + at.x] *= cells[0] * cells[at.x] * gain


def bowl(p: vec3) -> float:
    return iso.sin(p.x * p.y) * p.z


def descends(at: GlobalId, cells: Storage[float], out: Storage[float], gain: Uniform[float]) -> None:
    out[at.x] = iso.gradient(bowl)(vec3(cells[at.x], cells[0], gain)).x


SWAPPED = {"cells": "out", "out": "cells"}
CHAINS = {
    "in place": [(in_place, 6, {})],
    "fewer invocations than elements": [(in_place, 4, {}), (blur, 3, {})],
    "more invocations than elements": [(blur, 9, {})],
    "back and forth": [(blur, 6, {}), (blur, 6, SWAPPED)] * 3,
    "a grid": [(grid, (3, 2), {})],
    "atomic sums": [(scatter, 6, {}), (blur, 6, SWAPPED)],
    "a long loop that reads its own stores": [(prefix_products, 1, {})],
    "a shared half and an own half": [(changes_one_half, 3, {})],
    "one buffer under two names": [(grid, (1, 1), {"cells": "out"}), (blur, 6, {})],
    "a gradient of a gradient": [(descends, 6, {})],
    "no invocations": [(blur, 0, {}), (in_place, 6, {})],
}


def case_of(runs):
    has_out = any("out" in function.__annotations__ for function, *_ in runs)
    buffers = {"cells": floats(6), "out": floats(12)[:6]} if has_out else {"cells": floats(6)}
    return runs, buffers, {"gain": np.array(0.7, np.float32)}, [*buffers, "gain"]


@pytest.mark.parametrize("name", CHAINS)
def test_against_differences(name, device):
    case = case_of(CHAINS[name])
    assert error_of(gradients_on(device, *case), judged_gradients(*case)) < 1e-5


@pytest.mark.with_cpu
def test_without_exact(device):
    case = case_of(CHAINS["atomic sums"])
    assert error_of(gradients_on(device, *case, exact=False), judged_gradients(*case)) < 1e-5


def through(device, shader, size, cells, weights=1.0, **others):
    """The output and the gradient of a kernel from `cells` to `out`, which has the shape of `weights`."""
    kernel, out = device.kernel(shader), device.buffer(np.zeros(np.size(weights), np.float32))

    def function(cells):
        kernel.run(size, cells=cells, out=out, **others)
        return out

    result, pullback = iso.vjp(function, cells)
    return result, pullback(np.atleast_1d(weights))[0]


@iso.compute
def weighted_sum(at: GlobalId, cells: Storage[float], amounts: Storage[float], out: Storage[float]) -> None:
    iso.atomic_add(out, 0, cells[0] * amounts[at.x])


@pytest.mark.with_cpu
def test_sums_do_not_depend_on_the_order_of_the_invocations(device):
    random = np.random.default_rng(0)
    amounts = (random.normal(size=3000) * 10 ** random.uniform(-3, 3, 3000)).astype(np.float32)
    orders = amounts, amounts[::-1], np.sort(amounts)
    assert len({np.cumsum(each)[-1] for each in orders}) == 3
    results = {
        float(each[0])
        for order in orders
        for each in through(device, weighted_sum, 3000, np.ones(1), amounts=order)
    }
    (total,) = results
    assert total == pytest.approx(amounts.sum(dtype=float), rel=1e-7)


@pytest.mark.parametrize(
    ("amounts", "total"),
    [
        ([3e38, 3e38, -3e38], 3e38),
        ([1e-36, 3e-36], 4e-36),
        ([-1.0] * 700, -700),
        ([1.0, 2**-20, -1], 2**-20),
        ([1, np.inf], np.inf),
        ([-np.inf, 1, -np.inf], -np.inf),
        ([np.inf, -np.inf], np.nan),
        ([1, np.nan], np.nan),
    ],
    ids=lambda value: str(value)[:20],
)
def test_sums_at_the_ends_of_the_range(amounts, total, device):
    found = through(device, weighted_sum, len(amounts), np.ones(1), amounts=np.array(amounts))
    np.testing.assert_allclose(np.ravel(found), [total, total], rtol=2e-7)


@iso.compute
def compacts(at: GlobalId, cells: Storage[float], count: Storage[int], out: Storage[float]) -> None:
    if cells[at.x] > 0:
        out[iso.atomic_add(count, 0, 1)] = cells[at.x] ** 2


def test_a_place_that_an_atomic_chose(device):
    cells, weights = np.array([2.0, -1, 3, 5, -4]), np.array([1.0, 10, 100])
    out, gradient = through(device, compacts, 5, cells, weights, count=device.buffer([0]))
    assert gradient.tolist() == [2 * x * weights[out == x * x].sum() * (x > 0) for x in cells]
    assert sorted(out) == [4, 9, 25]


def test_a_loop_of_thousands_of_rounds(device):
    @iso.compute
    def grows(at: GlobalId, cells: Storage[float], rounds: Uniform[int], out: Storage[float]) -> None:
        total = 1.0
        for _ in range(rounds):
            total *= cells[0]
        out[0] = total

    rounds, rate = 300 if device.backend == "numpy" else 2000, 1 + 2**-10
    gradient = through(device, grows, 1, np.array([rate]), rounds=rounds)[1]
    assert gradient == pytest.approx([rounds * rate ** (rounds - 1)], rel=1e-5)


def test_glsl(device):
    source = """#version 450
        layout(local_size_x = 2) in;
        buffer In { vec2 cells[]; };
        buffer Out { float out_[]; };
        float scale = 3.;
        void twice(inout float x) { x *= scale; scale += x; }
        void main() {
            uint i = gl_GlobalInvocationID.x;
            float x = cells[i].x * cells[0].y;
            twice(x);
            out_[gl_WorkGroupID.x * 2 + gl_LocalInvocationID.x] = x + scale;
        }"""
    kernel, out = device.kernel(iso.glsl(source, "compute")), device.buffer(np.zeros(3))
    _, pullback = iso.vjp(
        lambda cells: kernel.run(3, cells=cells, out_=out) or out, [[1.0, 2], [3, 4], [5, 6]]
    )
    assert pullback([1, 10, 100])[0].tolist() == [[12, 6 * 531], [120, 0], [1200, 0]]


def test_a_size_on_the_device(device):
    gradient = through(device, iso.compute(blur), device.buffer([2]), np.zeros(3), np.ones(3), gain=2)[1]
    assert gradient.tolist() == [2, 2, 0]


def test_a_texture_that_is_constant(device):
    @iso.compute
    def tints(at: GlobalId, cells: Storage[float], image: iso.Texture2D, out: Storage[float]) -> None:
        out[at.x] = cells[at.x] * image.fetch(ivec2(at.x, 0), 0).x

    image, kernel = device.texture(np.array([[2.0, 3]], np.float32)), device.kernel(tints)
    out = device.buffer(np.zeros(2))
    _, pullback = iso.vjp(lambda cells: kernel.run(2, cells=cells, image=image, out=out) or out, np.ones(2))
    image.write(np.zeros((1, 2), np.float32))
    assert pullback(np.ones(2))[0].tolist() == [2, 3]


def test_a_kernel_that_gives_only_integers_needs_no_gradient(device):
    @iso.compute(workgroup=2)
    def picks(at: GlobalId, cells: Storage[float], best: Storage[int], seen: iso.Shared[vec2]) -> None:
        seen[at.x] = cells[at.x]
        iso.barrier()
        best[0] = int(seen.y > seen.x)

    @iso.compute
    def takes(at: GlobalId, cells: Storage[float], best: Storage[int], out: Storage[float]) -> None:
        out[0] = cells[best[0]]

    def greatest(cells):
        best, out = device.buffer([0]), device.buffer([0.0])
        device.kernel(picks).run(2, cells=cells, best=best)
        assert best.read() == [1]
        device.kernel(takes).run(1, cells=cells, best=best, out=out)
        return out

    assert iso.vjp(greatest, np.array([1.0, 2]))[1]([1])[0].tolist() == [0, 1]


def shares(
    at: GlobalId,
    cells: Storage[float],
    out: Storage[float],
    tile: iso.Shared[Annotated[list[float], iso.Length(4)]],
) -> None:
    tile[at.x] = cells[at.x]  # refused
    iso.barrier()
    out[at.x] = tile[0]


def races(at: GlobalId, cells: Storage[float], out: Storage[float]) -> None:
    out[0] += cells[at.x]  # refused


def reads_a_neighbour(at: GlobalId, cells: Storage[float], out: Storage[float]) -> None:
    out[at.x] = cells[at.x] * out[at.x + 1]  # refused


def reads_a_sum(at: GlobalId, cells: Storage[float], out: Storage[float]) -> None:
    before = iso.atomic_add(out, 0, cells[at.x])  # refused
    out[1 + at.x] = before


def hides_a_float(at: GlobalId, cells: Storage[float], out: Storage[float]) -> None:
    bits = iso.float_bits_to_int(cells[at.x])  # refused
    out[at.x] = iso.int_bits_to_float(bits)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (shares, "shared memory or a barrier"),
        (races, "depends on their order"),
        (reads_a_neighbour, "depends on their order"),
        (reads_a_sum, "the value that `atomic_add` gives"),
        (hides_a_float, "cannot pass through `float_bits_to_int`"),
    ],
)
def test_what_has_no_gradient_is_refused_at_its_line(function, reason, device):
    with pytest.raises(iso.ShaderError, match=reason) as caught:
        through(device, iso.compute(function, workgroup=4), 4, np.ones(4), np.ones(8))
    assert "# refused" in str(caught.value)


def test_a_float_cannot_hide_in_a_buffer_of_integers(device):
    @iso.compute
    def greatest(at: GlobalId, cells: Storage[float], out: Storage[int]) -> None:
        iso.atomic_max(out, 0, iso.float_bits_to_int(cells[at.x]))

    kernel, out = device.kernel(greatest), device.buffer([0])
    with pytest.raises(iso.ShaderError, match="cannot pass through `float_bits_to_int`"):
        iso.vjp(lambda cells: kernel.run(2, cells=cells, out=out) or out, np.ones(2))


def test_a_store_to_an_image_is_refused(device):
    @iso.compute
    def paints(at: GlobalId, level: Uniform[float], image: iso.Image2D) -> None:
        image.store(at.xy, iso.vec4(level))

    kernel, image = device.kernel(paints), device.texture(np.zeros((1, 1, 4), np.float32))
    with pytest.raises(iso.ShaderError, match="stores to an image"):
        iso.vjp(lambda level: kernel.run((1, 1), level=level, image=image) or image, 1.0)


def test_an_adjoint_with_no_run(device):
    @iso.compute
    def shades(at: GlobalId, points: Storage[vec3], light: Uniform[vec3], out: Storage[float]) -> None:
        out[at.x] = iso.dot(points[at.x], light) * points[0].x

    points, light, seed = floats(4, 3), np.array([1, 2, 3], np.float32), floats(4)
    into = {"points": device.buffer(np.ones(12, np.float32)), "light": device.buffer(np.ones(3, np.float32))}
    adjoint = AdjointKernel(device, shades.to_ir(), frozenset(into), True)
    adjoint.run(4, {"points": points, "light": light}, {"out": device.buffer(seed)}, into)
    d_points = np.outer(seed, light) * points[0, 0]
    d_points[0, 0] += seed @ points @ light
    assert into["points"].read() == pytest.approx(1 + d_points.ravel(), abs=1e-6)
    assert into["light"].read() == pytest.approx(1 + seed @ points * points[0, 0], abs=1e-6)


def test_arrays_are_converted_as_in_any_run(device):
    @iso.compute
    def picks(at: GlobalId, cells: Storage[float], chosen: Storage[int], out: Storage[float]) -> None:
        out[0] = cells[chosen[0]] ** 2

    assert through(device, picks, 1, [2.0, 3], chosen=np.array([1.0]))[1].tolist() == [0, 6]


@pytest.mark.needs("extras")
def test_to_the_texels_and_the_coordinates_of_a_texture():
    @iso.compute
    def looks_up(at: GlobalId, image: iso.Texture2D, places: Storage[vec2], out: Storage[float]) -> None:
        out[at.x] = image.sample(places[at.x], level=0).x

    texels, places = np.array([[1, 2], [5, 10]], np.float32), np.array([[0.375, 0.5]])
    with iso.open("cpu") as device:
        kernel, out = device.kernel(looks_up), device.buffer([0.0])
        result, pullback = iso.vjp(
            lambda texels, places: kernel.run(1, image=device.texture(texels), places=places, out=out) or out,
            *(texels, places),
        )
        d_texels, d_places = pullback([1])
    assert result == pytest.approx([3.75])
    assert d_texels == pytest.approx(np.array([[0.375, 0.125]] * 2))
    assert d_places == pytest.approx(np.array([[2 * 3, 2 * 5]]))


@pytest.mark.needs("extras")
def test_a_kernel_that_reads_a_drawn_picture():
    @iso.fragment
    def ramp(at: iso.FragCoord, slope: Uniform[float]) -> float:
        return slope * at.x

    @iso.compute
    def squares(at: GlobalId, picture: iso.Texture2D, out: Storage[float]) -> None:
        iso.atomic_add(out, 0, picture.fetch(at.xy).x ** 2)

    with iso.open("cpu") as device:
        target, pipeline = device.target(2, 2, format="r32f"), device.pipeline(iso.fullscreen, ramp)

        def loss(slope):
            target.draw(pipeline, 3, slope=slope)
            out = device.buffer([0.0])
            device.kernel(squares).run((2, 2), picture=target, out=out)
            return out

        result, pullback = iso.vjp(loss, 3.0)
        assert (result.tolist(), pullback([1])) == ([45], (30,))
