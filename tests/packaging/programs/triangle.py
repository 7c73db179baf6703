import isoshade as iso
from isoshade import cos, sin, vec2, vec3, vec4

POSITIONS = (vec2(0.0, -0.6), vec2(0.6, 0.6), vec2(-0.6, 0.6))
COLORS = (vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1))


@iso.struct
class Varyings:
    position: iso.Position
    color: vec3


@iso.vertex
def spin(index: iso.VertexIndex, angle: iso.Uniform[float]) -> Varyings:
    p = POSITIONS[index]
    c, s = cos(angle), sin(angle)
    return Varyings(vec4(p.x * c - p.y * s, p.x * s + p.y * c, 0, 1), COLORS[index])


@iso.fragment
def shade(v: Varyings) -> vec4:
    return vec4(v.color, 1)


with iso.open("vulkan") as device:
    pipeline = device.pipeline(spin, shade)
    target = device.target(256, 256, format="rgba8_srgb")
    target.clear((0.1, 0.1, 0.15, 1))
    target.draw(pipeline, 3, angle=0.5)
    pixels = target.read()  # (256, 256, 4) uint8, top row first

assert spin(0, 0.0).color == vec3(1, 0, 0)  # a shader is still a Python function
