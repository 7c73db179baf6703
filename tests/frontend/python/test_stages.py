"""A shader's parameters and result, as the variables of a module."""

from typing import Annotated

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir, ivec2, vec2, vec3, vec4
from isoshade.ir.validate import validate


def variables(shader):
    module = shader.to_ir()
    validate(module)
    assert all(variable.span for variable in module.variables)
    return [
        (each.name, each.space.value, str(each.type), each.builtin and each.builtin.value)
        for each in module.variables
    ]


@iso.struct
class Varyings:
    position: iso.Position
    size: iso.PointSize
    uv: Annotated[vec2, iso.Location(3)]
    id: iso.Flat[int]


@iso.vertex
def place(
    corner: vec2, offset: iso.PerInstance[vec3], index: iso.InstanceIndex, scale: iso.Uniform[vec2] = (2, 3)
) -> Varyings:
    return Varyings(vec4(corner * scale, 0, 1), 4, corner, index)


def test_a_vertex_stage():
    assert variables(place) == [
        ("corner", "input", "vec2", None),
        ("offset", "input", "vec3", None),
        ("index", "input", "int", "instance_index"),
        ("scale", "uniform", "vec2", None),
        ("position", "output", "vec4", "position"),
        ("size", "output", "float", "point_size"),
        ("uv", "output", "vec2", None),
        ("id", "output", "int", None),
    ]
    _, offset, _, scale, _, _, uv, id = place.to_ir().variables
    assert (offset.per_instance, scale.value, uv.location, id.interpolation) == (True, (2.0, 3.0), 3, "flat")


@iso.struct
class Images:
    color: vec4
    depth: iso.FragDepth


def test_a_fragment_stage():
    @iso.fragment
    def shade(v: Varyings, pixel: iso.FragCoord, uv: vec2, fog: float) -> Images:
        return Images(pixel + v.position, uv.x)

    assert variables(shade) == [
        ("position", "input", "vec4", "frag_coord"),
        ("uv", "input", "vec2", None),
        ("id", "input", "int", None),
        ("fog", "input", "float", None),
        ("color", "output", "vec4", None),
        ("depth", "output", "float", "frag_depth"),
    ]


def test_plain_results():
    @iso.fragment
    def nothing(uv: vec2) -> None:
        if uv.x > 0:
            iso.discard()

    assert variables(iso.fragment(lambda: ivec2(1))) == [("", "output", "ivec2", None)]
    assert variables(nothing) == [("uv", "input", "vec2", None)]


def test_the_point_size_does_not_reach_the_fragment_stage():
    @iso.fragment
    def shade(v: Varyings) -> float:
        return v.size

    with pytest.raises(iso.ShaderError, match="cannot read the point size"):
        shade.to_ir()


@pytest.mark.parametrize(("given", "size"), [(None, None), (64, (64, 1, 1)), ((8, 4), (8, 4, 1))])
def test_workgroups(given, size):
    assert iso.compute(workgroup=given)(lambda: None).to_ir().workgroup == size


@iso.struct
class Lights:
    powers: Annotated[list[float], iso.Length(8)]


WEIGHTS = tuple(k / 8 for k in range(8))


def pick(items, i):
    return items[i]


def test_arrays_reach_helpers_without_a_copy():
    @iso.fragment
    def shade(i: int, lights: iso.Uniform[Lights]) -> float:
        powers = lights.powers
        return pick(powers, i) + pick(lights.powers, i + 1) + pick(WEIGHTS, i) + WEIGHTS[i - 1]

    module = shade.to_ir()
    calls = [node for node in ir.walk(*module.entry.body) if isinstance(node, ir.Call)]
    helpers = {call.function for call in calls if call.function.name == "pick"}
    assert [[each.type for each in helper.parameters] for helper in helpers] == [[ir.INT], [ir.INT]]
    assert [each.name for each in module.variables if each.space is ir.Space.CONSTANT] == ["WEIGHTS"]
    assert len(module.entry.body) == 1


def draw(device, shader, **inputs):
    target = device.target(2, 2, format="rgba32f")
    target.draw(device.pipeline(iso.fullscreen, shader), 3, **inputs)
    return target.read()


def test_fullscreen_has_its_origin_at_the_top_left(device):
    @iso.fragment
    def shade(uv: vec2) -> vec4:
        return vec4(uv, 0, 1)

    expected = [[(0.25, 0.25), (0.75, 0.25)], [(0.25, 0.75), (0.75, 0.75)]]
    np.testing.assert_allclose(draw(device, shade)[..., :2], expected, atol=1e-6)


def keep_left(uv):
    return uv.y if uv.x < 0.5 else iso.discard()


def test_discard_in_a_helper(device):
    @iso.fragment
    def shade(uv: vec2) -> vec4:
        if uv.y < 0.5:
            return vec4(keep_left(uv) > 0)
        iso.discard()

    assert draw(device, shade)[..., 0].tolist() == [[1, 0], [0, 0]]
    with pytest.raises(iso.Discarded):
        shade((0.75, 0.25))


def texel(texture, uv, **options):
    return texture.sample(uv, **options).x


def test_textures_reach_helpers(device):
    @iso.fragment
    def shade(uv: vec2, first: iso.Texture2D, second: iso.Texture2D) -> vec4:
        total = sum(texel(each, uv) for each in (first, second))
        steep = first.sample_gradient(uv, dx=vec2(0), dy=vec2(0)).x
        corner = second.fetch(second.size() - 1, level=0).x
        return vec4(total, texel(first, uv, level=0) + texel(second, uv, bias=0), steep, corner)

    values = np.array([[1, 2], [3, 4]], np.float32)
    first, second = (device.texture(each, filter="nearest") for each in (values, values * 10))
    expected = np.stack([values * 11, values * 11, values, np.full((2, 2), 40)], axis=-1)
    np.testing.assert_array_equal(draw(device, shade, first=first, second=second), expected)


def test_an_image_is_read_before_a_later_store(device):
    def replace(image, at):
        image.store(at, vec4(image.size().x))
        return 1

    @iso.compute
    def bump(id: iso.GlobalId, image: iso.Image2D) -> None:
        image.store(id.xy, image.load(id.xy) + replace(image, id.xy))

    image = device.texture(np.full((1, 3), 7, np.float32))
    device.kernel(bump).run((3, 1), image=image)
    assert image.read().ravel().tolist() == [8, 8, 8]
