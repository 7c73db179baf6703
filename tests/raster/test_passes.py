"""Passes of many unlike draws, as programs make them, give numpy's pictures."""

from functools import partial
from typing import Annotated

import numpy as np
import pytest

import isoshade as iso
from isoshade import ivec4, mat3, vec2, vec3, vec4
from isoshade_llvm.drivers import driver_info

pytestmark = pytest.mark.with_cpu


@pytest.fixture
def agree(device, judge):
    def check(draw, slack=0):
        for number, (ours, theirs) in enumerate(zip(draw(device), draw(judge), strict=True)):
            assert len(np.unique(theirs)) > 1
            np.testing.assert_allclose(ours.astype("f8"), theirs, 0, slack, err_msg=f"result {number}")

    return check


def triangles(rng, count, size=0.5):
    """On a coarse grid, and each at one depth, so that nothing is left to rounding."""
    places = rng.uniform(-1, 1, (count, 1, 2)) + rng.uniform(-size, size, (count, 3, 2))
    depths = np.broadcast_to(rng.integers(1, 16, (count, 1, 1)) / 16, (count, 3, 1))
    return np.concatenate([np.rint(places * 32) / 32, depths, depths * 0 + 1], axis=2).reshape(-1, 4)


@iso.vertex
def plain(point: vec4) -> vec4:
    return point


@iso.fragment
def tinted(tint: iso.Uniform[vec4]) -> vec4:
    return tint


@iso.fragment
def where(at: iso.FragCoord) -> vec4:
    return at


@iso.struct
class Both:
    color: vec4
    label: ivec4


@iso.fragment
def labelled(tint: iso.Uniform[vec4]) -> Both:
    return Both(tint, ivec4(tint * 64))


@pytest.mark.parametrize(("samples", "batch"), [(1, None), (4, 3)])
def test_opaque_blended_and_depth_only_draws_in_turn(agree, samples, batch):
    def draw(on):
        rng = np.random.default_rng(0)
        target = on.target(67, 35, format="rgba32f", depth=True, samples=samples, batch=batch)
        states = [{}, {"cull": "back"}, {}, {"blend": "add", "depth_write": False}, {"color_mask": "rg"}]
        pipelines = [on.pipeline(plain, tinted, depth_test="less", **state) for state in states]
        depth_only = on.pipeline(plain)
        for frame in range(2):
            target.clear((0.5, 0, 0, 1), depth=None if frame else 1)
            for _ in range(30):
                viewport = *rng.integers(-20, 30, 2), *rng.choice([16, 64, 128], 2)
                view = target.view(viewport=viewport, scissor=(*rng.integers(0, 9, 2), 50, 25))
                points = on.buffer(triangles(rng, rng.choice([1, 3, 20])))
                tint = iso.each(rng.integers(0, 9, (batch, 4)) / 8) if batch else rng.integers(0, 9, 4) / 8
                if rng.random() < 0.1:
                    view.draw(depth_only, point=points)
                else:
                    view.draw(pipelines[rng.integers(len(states))], point=points, tint=tint)
                points.release()
            yield from (target.read(), target.depth.read())

    agree(draw)


@iso.struct
class OnlyColor:
    color: vec4


@iso.fragment
def unlabelled(tint: iso.Uniform[vec4]) -> OnlyColor:
    return OnlyColor(tint)


def test_pipelines_that_write_different_images_take_turns(agree):
    def draw(on):
        rng = np.random.default_rng(0)
        target = on.target(32, 32, format={"color": "rgba32f", "label": "r32i"}, depth=True)
        pipelines = [on.pipeline(plain, each, depth_test="less") for each in (labelled, unlabelled)]
        for number in range(12):
            target.draw(pipelines[number % 2], point=triangles(rng, 4, 1), tint=vec4((number + 1) / 16))
        return target["color"].read(), target["label"].read()

    agree(draw)


@iso.struct
class Lamp:
    color: vec3
    turn: mat3
    is_on: bool


def total_of(weights):
    return sum(weights)


@iso.fragment
def lit(
    at: iso.FragCoord,
    weights: iso.Uniform[Annotated[list[float], iso.Length(5)]],
    places: iso.Uniform[Annotated[list[vec2], iso.Length(3)]],
    lamps: iso.Uniform[Annotated[list[Lamp], iso.Length(3)]],
    last: iso.Uniform[vec3],
) -> vec4:
    n = int(at.x) % 7 - 1
    lamp, copied = lamps[n], list(weights)
    copied[n] = last[n % 3]
    color = lamp.turn @ lamp.color if lamp.is_on else vec3(places[n], weights[n])
    return vec4(color + last, total_of(copied) + total_of(weights))


def test_uniform_arrays_in_many_draws(agree):
    def draw(on):
        rng = np.random.default_rng(0)
        whole = partial(rng.integers, 0, 9)
        target, pipeline = on.target(32, 32, format="rgba32f"), on.pipeline(plain, lit)
        for _ in range(6):
            lamps = [{"color": whole(3), "turn": whole((3, 3)), "is_on": n != 1} for n in range(3)]
            inputs = {"weights": whole(5), "places": whole((3, 2)), "lamps": lamps, "last": whole(3)}
            target.draw(pipeline, point=triangles(rng, 3, 1), **inputs)
        return [target.read()]

    agree(draw)


@iso.fragment
def textured(at: iso.FragCoord, flat: iso.Texture2D, cube: iso.TextureCube, layers: iso.TextureArray) -> vec4:
    uv = at.xy / 16
    around = cube.sample(vec3(uv - 1.01, 0.7), level=1)
    return flat.sample(uv) + around + layers.sample(vec3(uv, at.x % 3))


def test_textures_of_each_kind_and_size_in_many_draws(agree):
    def draw(on):
        rng = np.random.default_rng(0)
        target, pipeline = on.target(32, 32, format="rgba32f"), on.pipeline(plain, textured)

        def texture(*shape, **options):
            return on.texture(rng.random((*shape, 4), np.float32), mipmaps=True, wrap="repeat", **options)

        for side in (3, 64, 5, 33, 1):
            textures = {
                "flat": texture(side, side + 2),
                "cube": texture(6, side, side, kind="cube"),
                "layers": texture(2, side + 1, side, kind="array"),
            }
            target.draw(pipeline, point=triangles(rng, 3, 1), **textures)
        return [target.read()]

    agree(draw, slack=0.02)


@iso.compute
def copy_words(at: iso.GlobalId, source: iso.Storage[int], words: iso.Storage[int]) -> None:
    words[at.x] = source[at.x]


@iso.vertex
def counted(point: vec4, index: iso.VertexIndex, seen: iso.Storage[int]) -> vec4:
    seen[index] = 1
    return point


@pytest.mark.parametrize("stores", [False, True])
@pytest.mark.parametrize("indexed", [False, True])
def test_odd_commands_and_indices_that_a_kernel_wrote(agree, indexed, stores):
    commands = [(0, 1, 0), (7, 1, 2), (6, 0, 0), (-3, 1, 0), (9, -1, 0), (9, 2, -6), (2**31 - 1, 1, 21)]
    commands += [(6, 1, 2**31 - 2), (2, 1000, 0)]

    def draw(on):
        def written(words):
            words = np.array(words, np.int32)
            buffer = on.buffer(words * 0)
            on.kernel(copy_words).run(words.size, source=words.ravel(), words=buffer)
            return buffer

        rng = np.random.default_rng(0)
        target, seen = on.target(32, 32, format="rgba32f", batch=2), on.buffer(np.zeros(30, np.int32))
        indices = written([*rng.integers(0, 30, 24), -1, 5, 2**31 - 1, 30, 3, -(2**31)]) if indexed else None
        target.draw(
            on.pipeline(counted if stores else plain, tinted, blend="add"),
            iso.Geometry(indices=indices, indirect=written(commands)),
            point=triangles(rng, 10, 1),
            tint=iso.each([vec4(1), vec4(2)]),
            **{"seen": seen} if stores else {},
        )
        return [target.read()]

    agree(draw)


@iso.struct
class Sized:
    position: iso.Position
    size: iso.PointSize


@iso.vertex
def sized(point: vec4, size: float) -> Sized:
    return Sized(point, size)


@pytest.mark.parametrize("topology", ["triangles", "lines", "points"])
def test_numbers_that_are_not_finite(agree, topology):
    def draw(on):
        rng = np.random.default_rng(0)
        points = triangles(rng, 60).astype(np.float32)
        points[np.arange(0, 180, 7), rng.integers(0, 4, 26)] = rng.choice([np.nan, np.inf, -np.inf], 26)
        sizes = rng.choice([np.nan, -1, 0, 1, 3, -np.inf], 180)
        target = on.target(64, 64, format="rgba32f")
        pipeline = on.pipeline(sized, tinted, blend="add", topology=topology)
        target.draw(pipeline, point=points, size=sizes, tint=vec4(1))
        return [target.read()]

    agree(draw)


@pytest.mark.parametrize("viewport", [(-16000, -16000, 16384, 16384), (-8192, -8192, 16384, 16384)])
def test_a_viewport_far_larger_than_the_target(agree, viewport):
    def draw(on):
        target = on.target(32, 32, format="rgba32f")
        pixels = np.array([(3, 4), (30, 9), (12, 28), (20, 20), (-40000, 20), (20, 50000)])
        points = np.c_[(pixels - viewport[:2]) / viewport[2:] * 2 - 1, np.zeros(6), np.ones(6)]
        target.view(viewport=viewport).draw(
            on.pipeline(plain, tinted, blend="add"), point=points, tint=vec4(1)
        )
        return [target.read()]

    agree(draw)


@pytest.mark.parametrize("format", ["r8", "rg8", "r16f"])
def test_narrow_texels_at_odd_places(agree, format):
    def draw(on):
        rng = np.random.default_rng(0)
        texture = on.texture(
            np.zeros((3, 7, 5, 1 + ("g" in format))), kind="array", format=format, mipmaps=True
        )
        for level, layer in [(0, 1), (1, 1), (1, 2)]:
            target = texture.target(level=level, layer=layer)
            target.clear(vec4(0.2 * (layer + 1)))
            yield texture.read(level)
            target.draw(on.pipeline(plain, tinted), point=triangles(rng, 9), tint=vec4(1))
            yield texture.read(level)

    agree(draw)


@iso.struct
class WithDepth:
    color: vec4
    depth: iso.FragDepth


@iso.fragment
def pushed(at: iso.FragCoord, tint: iso.Uniform[vec4]) -> WithDepth:
    return WithDepth(tint, at.z * 4 - 1.5)


@pytest.mark.parametrize(("samples", "batch"), [(1, 3), (4, None), (4, 2)])
def test_a_stencil_outlasts_opaque_draws_and_clears_of_the_rest(agree, samples, batch):
    def draw(on):
        rng = np.random.default_rng(0)
        target = on.target(37, 19, format="rgba32f", stencil=True, samples=samples, batch=batch)
        count = (
            iso.Stencil(on_pass="increment"),
            iso.Stencil(on_pass="decrement_wrap", on_depth_fail="invert"),
        )
        counting = on.pipeline(plain, pushed, stencil=count, depth_test="less_equal")
        opaque = on.pipeline(plain, tinted, depth_test="less")
        masked = on.pipeline(iso.fullscreen, tinted, stencil=iso.Stencil("less", 3))
        for stencil in (2, None, 3):
            target.clear(stencil=stencil)
            for pipeline in (opaque, counting, opaque):
                target.draw(pipeline, point=triangles(rng, 30), tint=rng.integers(0, 9, 4) / 8)
            target.draw(masked, 3, tint=vec4(2))
            yield from (target.read(), target.depth.read())

    agree(draw)


def test_targets_that_share_their_depth_and_stencil(agree):
    def draw(on):
        rng = np.random.default_rng(0)
        first = on.target(37, 19, format="rgba32f", stencil=True, batch=3)
        second = on.target(37, 19, format="rgba32f", depth=first.depth, batch=3)
        one = on.target(37, 19, format="rgba32f", depth=on.target(37, 19, depth=True).depth)
        pipeline = on.pipeline(plain, tinted, depth_test="less", stencil=iso.Stencil("equal", 0, "increment"))
        for target in (first, second, first):
            target.draw(pipeline, point=triangles(rng, 9), tint=vec4(1))
            yield from (target.read(), target.depth.read())
        one.draw(on.pipeline(plain, tinted, depth_test="less"), point=triangles(rng, 9), tint=vec4(1))
        yield one.read()

    agree(draw)


@iso.vertex
def numbered(
    point: vec4, shift: iso.PerInstance[vec2], picture: iso.BatchIndex, rounds: iso.Uniform[int]
) -> vec4:
    for _ in range(rounds):
        point += vec4(shift, 0, 0) + vec4(picture / 16, 0, 0, 0)
    return point


@iso.fragment
def by_primitive(number: iso.PrimitiveIndex, front: iso.FrontFacing) -> vec4:
    return vec4(number, front, 1, 1)


@pytest.mark.parametrize("topology", ["triangle_strip", "line_strip"])
def test_instances_of_a_costly_vertex_shader_in_many_draws_of_a_batch(agree, topology):
    def draw(on):
        rng = np.random.default_rng(0)
        target = on.target(64, 32, format="rgba32f", batch=3)
        pipeline = on.pipeline(numbered, by_primitive, topology=topology)
        for first, instances in [(0, 3), (5, 1), (2, 4)]:
            geometry = iso.Geometry(9, indices=rng.integers(0, 12, 20), instances=instances, first=first)
            shifts = iso.each(rng.integers(-4, 4, (3, instances, 2)) / 16)
            target.draw(pipeline, geometry, point=triangles(rng, 4), shift=shifts, rounds=2)
        return [target.read()]

    agree(draw)


@pytest.mark.parametrize("depth_test", ["less", "less_equal", None])
def test_large_draws_among_small_ones_settle_ties_in_order(agree, depth_test):
    def draw(on):
        rng = np.random.default_rng(0)
        target = on.target(64, 32, format="rgba32f", depth=True)
        pipeline = on.pipeline(plain, tinted, depth_test=depth_test)
        target.clear()
        for count, size in [(3, 1), (2, 1), (2100, 0.05), (2100, 0.05), (4, 1), (1, 1)]:
            target.draw(pipeline, point=triangles(rng, count, size), tint=rng.integers(0, 9, 4) / 8)
        return [target.read()]

    agree(draw)


def test_thousands_of_commands_in_one_indirect_draw(device):
    target, commands = (
        device.target(8, 8, format="r32f"),
        np.tile([(3, 1, 0), (0, 1, 0), (3, 2, 0)], (1000, 1)),
    )
    pipeline = device.pipeline(iso.fullscreen, tinted, blend="add")
    target.draw(pipeline, iso.Geometry(indirect=commands), tint=vec4(1))
    assert np.unique(target.read()).tolist() == [3000]


@pytest.mark.parametrize("test", [None, "less", "greater_equal"])
def test_two_triangles_on_a_large_uneven_target_give_the_bytes_of_more(device, test):
    """A CPU draws so few with another kernel, and wider tiles. The third here has no area."""
    points = np.array([[-1.2, -1, 0.2, 1], [1.3, -0.9, 0.9, 1], [0, 2.2, 1, 2], [-1, 1, 0.7, 1]], "f4")
    pipeline = device.pipeline(plain, where, depth_test=test)
    target = device.target(1283, 901, format="rgba32f", depth=True)

    def drawn(corners):
        target.clear(0.5, depth=0.6)
        target.view(scissor=(7, 3, 1270, 890)).draw(pipeline, point=points[corners])
        return target.read(), target.depth.read()

    two, three = drawn([0, 1, 2, 3, 1, 0]), drawn([0, 1, 2, 3, 1, 0, 0, 0, 0])
    assert 0.1 < (two[0] != 0.5).mean() < 0.9
    for few, more in zip(two, three, strict=True):
        np.testing.assert_array_equal(few, more)


def test_a_workgroup_need_not_be_one_vector(backend, judge, monkeypatch):
    """A driver's `lanes` is only a hint, so the kernels must hold where its invocations take turns."""
    if backend != "cpu":
        pytest.skip("only cpu has lanes")
    monkeypatch.setattr("isoshade_llvm.cpu.driver.driver_info", lambda *given: driver_info(*given[:2], 32))

    def draw(on):
        target, points = (
            on.target(67, 35, format="rgba32f", depth=True),
            triangles(np.random.default_rng(0), 50),
        )
        target.clear()
        for state in ({"depth_test": "less"}, {"blend": "add"}):
            target.draw(on.pipeline(plain, tinted, **state), point=points, tint=(0.5, 0.25, 0, 1))
        return target.read(), target.depth.read()

    with iso.open("cpu") as device:
        for ours, theirs in zip(draw(device), draw(judge), strict=True):
            np.testing.assert_array_equal(ours, theirs)
