"""A cloud of points, and particles that a kernel moves. Places are in pixels, so the oracles are exact."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import isoshade as iso
from isoshade import vec2, vec4

from ..job import Expected, Job

SIDE, MARGIN, STRIDE = 1024, 8, 3
GLOW = (0.2, 0.2, 0.2, 0.2)

GLSL_POINT = """#version 450
uniform float shift;
in vec2 place;
in vec4 color;
out vec4 tint;
void main() { gl_Position = vec4((place + shift) / 512 - 1, 0, 1); tint = color; }"""
GLSL_PARTICLE = """#version 450
in vec2 place;
out vec4 tint;
void main() { gl_Position = vec4(place / 512 - 1, 0, 1); tint = vec4(0.2); }"""
GLSL_TINT = """#version 450
in vec4 tint;
out vec4 pixel;
void main() { pixel = tint; }"""
GLSL_ADVANCE = """#version 450
layout(local_size_x = 256) in;
layout(std430, binding = 0) buffer Places { vec2 places[]; };
layout(std430, binding = 1) readonly buffer Speeds { vec2 speeds[]; };
uniform float dt;
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < places.length()) places[i] += speeds[i] * dt;
}"""


@iso.struct
class Dot:
    position: iso.Position
    tint: vec4


@iso.vertex
def point(place: vec2, color: vec4, shift: iso.Uniform[float]) -> Dot:
    return Dot(vec4((place + shift) / (SIDE / 2) - 1, 0, 1), color)


@iso.vertex
def particle(place: vec2) -> Dot:
    return Dot(vec4(place / (SIDE / 2) - 1, 0, 1), vec4(GLOW))


@iso.fragment
def tint(dot: Dot) -> vec4:
    return dot.tint


@iso.compute
def advance(
    id: iso.GlobalId, places: iso.Storage[vec2], speeds: iso.Storage[vec2], dt: iso.Uniform[float]
) -> None:
    places[id.x] += speeds[id.x] * dt


@dataclass
class Scatter(Job):
    count: int

    @cached_property
    def places(self):
        return (np.random.default_rng(0).integers(MARGIN, SIDE - MARGIN, (self.count, 2)) + 0.5).astype("f4")

    def pixel_numbers(self, shift):
        return (self.places + shift).astype(int) @ (1, SIDE)

    def sampled(self, pixels):
        return [Expected(pixels.reshape(SIDE, SIDE, 4)[::STRIDE, ::STRIDE], STRIDE)]


class Points(Scatter):
    inputs = (0.0, 5.0)

    @cached_property
    def colors(self):
        return np.random.default_rng(1).integers(0, 256, (self.count, 4), "u1")

    def expect(self, shift):
        last = np.full(SIDE * SIDE, -1)
        np.maximum.at(last, self.pixel_numbers(shift), np.arange(self.count))
        return self.sampled(self.colors[last] * (last >= 0)[:, None])

    def on_isoshade(self, peer):
        device = peer.device
        pipeline, target = device.pipeline(point, tint, topology="points"), device.target(SIDE, SIDE)
        places, colors = device.buffer(self.places), device.buffer(self.colors)

        def read(shift):
            target.clear()
            target.draw(pipeline, place=places, color=colors, shift=shift)
            return [target.read()]

        return {"read": read}

    def on_moderngl(self, peer):
        gl, fbo = peer.gl, peer.target((SIDE, SIDE))
        content = [(gl.buffer(self.places), "2f", "place"), (gl.buffer(self.colors), "4f1", "color")]
        vao = peer.vertex_array(GLSL_POINT, GLSL_TINT, content, mode=gl.POINTS)
        uniform = vao.program["shift"]

        def draw(shift):
            fbo.clear()
            uniform.value = shift
            vao.render()

        return peer.frames(draw, fbo)


class Particles(Scatter):
    """Time runs forwards and backwards in turn, so the particles have only two states."""

    inputs = (1.0, -1.0)

    @cached_property
    def speeds(self):
        return np.random.default_rng(1).integers(-MARGIN, MARGIN, (self.count, 2)).astype("f4")

    def expect(self, dt):
        counts = np.bincount(self.pixel_numbers(self.speeds * (dt > 0)), minlength=SIDE * SIDE)
        return self.sampled(np.minimum(np.outer(counts, np.rint(np.array(GLOW) * 255)), 255))

    def on_isoshade(self, peer):
        device = peer.device
        pipeline = device.pipeline(particle, tint, topology="points", blend="add")
        kernel, target = device.kernel(advance), device.target(SIDE, SIDE)
        places, speeds = device.buffer(self.places), device.buffer(self.speeds)

        def read(dt):
            kernel.run(self.count, places=places, speeds=speeds, dt=dt)
            target.clear()
            target.draw(pipeline, place=places)
            return [target.read()]

        return {"read": read}

    def on_moderngl(self, peer):
        gl, fbo = peer.gl, peer.target((SIDE, SIDE))
        shader, speeds = gl.compute_shader(GLSL_ADVANCE), gl.buffer(self.speeds)
        gl.enable(gl.BLEND)
        gl.blend_func = gl.ONE, gl.ONE

        def simulation():
            places, uniform = gl.buffer(self.places), shader["dt"]
            vao = peer.vertex_array(GLSL_PARTICLE, GLSL_TINT, [(places, "2f", "place")], mode=gl.POINTS)

            def draw(dt):
                places.bind_to_storage_buffer(0)
                speeds.bind_to_storage_buffer(1)
                uniform.value = dt
                shader.run(-(-self.count // 256))
                gl.memory_barrier()
                fbo.clear()
                vao.render()

            return draw

        return {name: peer.frames(simulation(), fbo)[name] for name in ("into", "pbo_into")}
