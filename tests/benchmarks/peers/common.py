"""The triangle that many rows draw, and the ring that the hand-written streams use."""

CLEAR = (0.1, 0.1, 0.15, 1.0)
CORNERS = ((0.0, -0.6), (0.6, 0.6), (-0.6, 0.6))
RING = 3

# `head` declares the parameters, and `place` is an expression for (x, y, angle, scale).
GLSL_TRIANGLE = """#version 450
%(head)s
out vec3 color;
const vec2 P[3] = vec2[3](vec2(0, -0.6), vec2(0.6, 0.6), vec2(-0.6, 0.6));
const vec3 C[3] = vec3[3](vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1));
void main() {
    vec4 d = %(place)s;
    vec2 p = P[gl_VertexID] * d.w;
    float c = cos(d.z), s = sin(d.z);
    gl_Position = vec4(vec2(p.x * c - p.y * s, p.x * s + p.y * c) + d.xy, 0, 1);
    color = C[gl_VertexID];
}"""
GLSL_SPIN = GLSL_TRIANGLE % {"head": "uniform float angle;", "place": "vec4(0, 0, angle, 1)"}
GLSL_SHADE = """#version 450
in vec3 color;
out vec4 pixel;
void main() { pixel = vec4(color, 1); }"""


def ring(start, finish):
    """A stream that keeps frames in flight: `start(slot, input)` begins one, and `finish(slot)` gives it."""

    def stream(inputs):
        for index, value in enumerate(inputs):
            if index >= RING:
                yield finish(index % RING)
            start(index % RING, value)

    return stream


def plain(frame):
    """A stream that waits for each frame before it starts the next."""
    return lambda inputs: map(frame, inputs)
