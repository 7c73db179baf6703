"""Stages are matched once, above the back ends, so each gives the same error."""

from typing import Annotated

import pytest

import isoshade as iso
from isoshade import vec2, vec3, vec4
from support.host_shaders import colored, interpolated, moved, white


@iso.struct
class Narrow:
    color: vec3


@iso.struct
class Misspelt:
    colour: vec4


@iso.fragment
def reads_narrow(v: Narrow) -> vec4:
    return vec4(v.color, 1)


@iso.fragment
def reads_misspelt(v: Misspelt) -> vec4:
    return v.colour


def refusal(device, *shaders, **options):
    with pytest.raises(iso.Error) as raised:
        device.pipeline(*shaders, **options)
    return raised.value


def test_a_varying_of_the_wrong_type_is_refused_when_the_pipeline_is_made(device):
    error = refusal(device, colored, reads_narrow)
    assert error.message == (
        "the fragment shader reads the varying `color` as vec3, but the vertex shader `colored` gives vec4"
    )
    assert error.span.file == __file__
    assert "^" in str(error)


def test_a_missing_varying_is_refused_when_the_pipeline_is_made(device):
    error = refusal(device, colored, reads_misspelt)
    assert error.message == (
        "the fragment shader reads the varying `colour`, which the vertex shader `colored` does not give"
    )
    assert error.help == "did you mean 'color'?"


def test_one_name_cannot_be_two_inputs(device):
    @iso.fragment
    def shade(place: iso.Uniform[vec4]) -> vec4:
        return place

    assert "`place` is a uniform vec4 here, but a uniform vec3" in refusal(device, moved, shade).message


@pytest.mark.parametrize(
    ("shaders", "options", "message"),
    [
        ((interpolated, colored), {}, "`interpolated` is a fragment shader, where a vertex shader is needed"),
        ((refusal, white), {}, "`refusal` is not a shader: decorate a function with `@iso.vertex`"),
        ((colored, white), {"topology": "triangle"}, "did you mean 'triangles'"),
        ((colored, white), {"blend": ("one", "src")}, "unknown blend factor 'src'"),
        ((colored, white), {"depth_bias": "x"}, "`depth_bias` must be a number"),
    ],
)
def test_a_wrong_argument_is_named(device, shaders, options, message):
    assert message in str(refusal(device, *shaders, **options))


@iso.struct
class Inner:
    on: bool
    turn: iso.mat2


@iso.struct
class Everything:
    position: iso.Position
    unread: float
    first: Annotated[int, iso.Location(40)]
    inner: Inner
    pair: tuple[float, float]


@iso.struct
class Wanted:
    pair: tuple[float, float]
    number: Annotated[int, iso.Location(40)]
    inner: Inner


def test_varyings_of_any_type_meet_by_name_or_by_number(device):
    @iso.vertex
    def send(corner: vec2, index: iso.VertexIndex) -> Everything:
        return Everything(vec4(corner, 0, 1), 9, index + 7, Inner(True, iso.mat2(1, 2, 3, 4)), (5.0, 6.0))

    @iso.fragment
    def receive(v: Wanted) -> vec4:
        return vec4(v.number, v.inner.on, v.inner.turn[1].x, v.pair[1])

    target = device.target(1, 1, format="rgba32f")
    target.draw(device.pipeline(send, receive), corner=[[-1, -1], [-1, 3], [3, -1]])
    assert target.read()[0, 0].tolist() == pytest.approx([7, 1, 3, 6])


def test_outputs_must_fit_the_targets_images(device):
    pipeline = device.pipeline(iso.fullscreen, white)
    with pytest.raises(iso.ShaderError, match="gives vec4, but its image is r32i"):
        device.target(1, 1, format="r32i").draw(pipeline, 3)
    with pytest.raises(iso.ShaderError, match="return a struct whose fields are among color, id"):
        device.target(1, 1, format={"color": "rgba8", "id": "r32i"}).draw(pipeline, 3)
