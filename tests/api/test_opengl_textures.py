"""With `clip_space="gl"`, drawing into a texture fills it as OpenGL does: y = -1 is row 0, and v = 0."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec4
from support.host_shaders import placed, white

COVERING = """out vec2 p;
void main() { p = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4. - 1.; gl_Position = vec4(p, p.y, 1); }"""
# The forward and up directions that OpenGL programs capture each face of a cube with.
FACES = [
    ((1, 0, 0), (0, -1, 0)),
    ((-1, 0, 0), (0, -1, 0)),
    ((0, 1, 0), (0, 0, 1)),
    ((0, -1, 0), (0, 0, -1)),
    ((0, 0, 1), (0, -1, 0)),
    ((0, 0, -1), (0, -1, 0)),
]


def gl_pipeline(device, fragment, **options):
    stages = iso.glsl(COVERING, "vertex"), iso.glsl(f"in vec2 p; {fragment}", "fragment")
    return device.pipeline(*stages, clip_space="gl", **options)


def sampled(device, declarations, expression, **inputs):
    target = device.target(1, 1, format="rgba32f")
    source = f"{declarations} void main() {{ gl_FragColor = {expression}; }}"
    target.draw(gl_pipeline(device, source), 3, **inputs)
    return target.read()[0, 0]


@pytest.mark.parametrize("level", [0, 1])
def test_a_captured_cube_gives_back_each_direction(device, level):
    cube = device.texture(np.zeros((6, 16, 16, 4), "f4"), kind="cube", mipmaps=True)
    capture = gl_pipeline(
        device,
        "uniform vec3 ahead, up;"
        "void main() { gl_FragColor = vec4(ahead + p.x * cross(ahead, up) + p.y * up, 1); }",
        cull="back",
    )
    for face, (ahead, up) in enumerate(FACES):
        cube.target(level=level, layer=face).draw(capture, 3, ahead=ahead, up=up)
    for face in range(6):
        direction = np.roll([(-1) ** face, 0.5, -0.25], face // 2)
        look_up = f"textureLod(t, d, {level}.)"
        found = sampled(device, "uniform samplerCube t; uniform vec3 d;", look_up, t=cube, d=direction)
        assert found[:3] == pytest.approx(direction, abs=0.01)


def test_a_layer_and_its_depth_have_y_minus_one_at_v_zero(device):
    array = device.texture(np.zeros((2, 4, 4, 4), "f4"), kind="array", filter="nearest")
    target = array.target(layer=1, depth=True)
    source = "void main() { gl_FragColor = vec4(p.y, gl_FragCoord.y, dFdy(p.y), gl_FrontFacing); }"
    target.draw(gl_pipeline(device, source, depth_test="less"), 3)
    first_row = [-0.75, 0.5, 0.5, 1]
    assert array.read()[1, 0, 0] == pytest.approx(first_row)
    in_array = sampled(device, "uniform sampler2DArray t;", "texture(t, vec3(.5, .125, 1))", t=array)
    assert in_array == pytest.approx(first_row)
    flat = "uniform sampler2D t;", "texture(t, vec2(.5, .125))"
    assert sampled(device, *flat, t=target) == pytest.approx(first_row)
    assert sampled(device, *flat, t=target.depth)[0] == pytest.approx(0.125)


@iso.struct
class Dot:
    position: iso.Position
    size: iso.PointSize


@iso.vertex
def dot() -> Dot:
    return Dot(vec4(0, 0, 0, 1), 4)


@iso.fragment
def point_coord(at: iso.PointCoord) -> vec4:
    return vec4(at, 0, 1)


def test_a_texture_holds_what_a_window_would_show_upside_down(device):
    draws = [
        (device.pipeline(dot, point_coord, topology="points", clip_space="gl"), 1, {}),
        *(
            (device.pipeline(placed, white, clip_space="gl", cull=side), 3, {"position": corners})
            for side in ("back", "front")
            for corners in ([(-9, 0), (9, 0), (0, 9)], [(9, 0), (-9, 0), (0, 9)])
        ),
    ]
    drawn = []
    for pipeline, count, inputs in draws:
        window, texture = device.target(4, 4), device.texture(np.zeros((4, 4, 4), "u1"))
        for target in (window, texture.target()):
            target.draw(pipeline, count, **inputs)
        np.testing.assert_array_equal(texture.read()[::-1], window.read())
        drawn.append(bool(window.read().any()))
    assert drawn == [True, True, False, False, True]


def test_the_debugger_finds_a_pixel_of_such_a_texture(device):
    @iso.fragment
    def shade(at: iso.FragCoord) -> vec4:
        return vec4(at.y, iso.dfdy(at.y), 0, 1)

    target = device.texture(np.zeros((4, 4, 4), "f4")).target()
    with iso.debug_pixel(target, 2, 1) as fragments:
        target.draw(device.pipeline(iso.fullscreen, shade, clip_space="gl"), 3)
    assert list(fragments[0].result) == target.read()[1, 2].tolist() == [1.5, 1, 0, 1]
