"""Python shaders, through the front end and lowering, to code that people can read."""

from pathlib import Path

import pytest

import isoshade as iso
from isoshade import cos, sin, vec2, vec3, vec4
from support.validators import check_glsl, check_spirv

SNAPSHOTS = Path(__file__).with_name("snapshots")
CORNERS = (vec2(0.0, -0.6), vec2(0.6, 0.6), vec2(-0.6, 0.6))


@iso.struct
class Varyings:
    position: iso.Position
    color: vec3


@iso.vertex
def spin(index: iso.VertexIndex, color: vec3, angle: iso.Uniform[float]) -> Varyings:
    p = CORNERS[index]
    c, s = cos(angle), sin(angle)
    return Varyings(vec4(p.x * c - p.y * s, p.x * s + p.y * c, 0, 1), color)


def escape_time(c: vec2) -> int:
    z = vec2(0)
    for step in range(64):
        if z.x * z.x + z.y * z.y > 4:
            return step
        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c
    return 64


@iso.fragment
def fractal(at: iso.FragCoord, palette: iso.Texture2D) -> vec4:
    return palette.sample(vec2(escape_time(at.xy / 128 - 2) / 64, 0.5))


@iso.compute
def double(id: iso.GlobalId, values: iso.Storage[float]) -> None:
    values[id.x] *= 2


SHADERS = {"vertex": spin, "fragment": fractal, "compute": double}


@pytest.mark.parametrize(("shader", "target"), [(spin, "ir"), (spin, "glsl"), (fractal, "glsl")])
def test_snapshots(shader, target):
    assert iso.compile(shader, target) == (SNAPSHOTS / f"{shader.__name__}.{target}").read_text()


@pytest.mark.needs("checkers")
@pytest.mark.parametrize("stage", SHADERS)
def test_the_code_is_valid(stage):
    check_spirv(iso.compile(SHADERS[stage], "spirv"))
    check_glsl(iso.compile(SHADERS[stage], "glsl"), stage)
