"""Kernels whose results are read from a buffer."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

import isoshade as iso
from isoshade import dot, uint, vec2, vec4

from ..job import Expected, Job

SIDE, STEPS = 1024, 256

GLSL_MANDELBROT = """#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) writeonly buffer Out { int steps[]; };
void main() {
    uvec2 id = gl_GlobalInvocationID.xy;
    vec2 c = vec2(id) * (3.0 / 1024.0) - vec2(2, 1.5), z = vec2(0);
    int n = 0;
    for (; n < 256 && dot(z, z) <= 4; n++) z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    steps[id.y * 1024 + id.x] = n;
}"""
WGSL_MANDELBROT = """
@group(0) @binding(0) var<storage, read_write> steps: array<i32>;
@compute @workgroup_size(16, 16) fn main(@builtin(global_invocation_id) id: vec3u) {
    let c = vec2f(id.xy) * (3.0 / 1024.0) - vec2f(2, 1.5);
    var z = vec2f(0);
    var n = 0;
    for (; n < 256 && dot(z, z) <= 4; n++) { z = vec2f(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c; }
    steps[id.y * 1024 + id.x] = n;
}"""
GLSL_AFFINE = """#version 450
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer In { vec4 source[]; };
layout(std430, binding = 1) writeonly buffer Out { vec4 result[]; };
void main() { uint i = gl_GlobalInvocationID.x; result[i] = source[i] * 2 + 1; }"""
WGSL_AFFINE = """
@group(0) @binding(0) var<storage, read> source: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> result: array<vec4f>;
@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
    result[id.x] = source[id.x] * 2 + 1;
}"""
GLSL_SCRAMBLE = """#version 450
layout(local_size_x = 256) in;
layout(std430, binding = 0) buffer Values { uint values[]; };
uniform uint factor;
void main() { uint i = gl_GlobalInvocationID.x; values[i] = values[i] * factor + i; }"""


def escape_time(c: vec2, limit: int) -> int:
    z = vec2(0)
    n = 0
    while n < limit and dot(z, z) <= 4:
        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c
        n += 1
    return n


def escape_times(c, limit):
    """The same for an array of complex numbers."""
    steps, live, z = np.zeros(c.shape, "i4"), np.arange(c.size), np.zeros(c.size, complex)
    for _ in range(limit):
        steps.flat[live] += 1
        z = z * z + c.flat[live]
        near = abs(z) <= 2
        live, z = live[near], z[near]
    return steps


@iso.compute
def mandelbrot(id: iso.GlobalId, steps: iso.Storage[int]) -> None:
    steps[id.y * SIDE + id.x] = escape_time(vec2(id.xy) * (3 / SIDE) - vec2(2, 1.5), STEPS)


@iso.compute
def affine(id: iso.GlobalId, source: iso.Storage[vec4], result: iso.Storage[vec4]) -> None:
    result[id.x] = source[id.x] * 2 + 1


@iso.compute
def scramble(id: iso.GlobalId, values: iso.Storage[uint], factor: iso.Uniform[uint]) -> None:
    values[id.x] = values[id.x] * factor + uint(id.x)


class Mandelbrot(Job):
    inputs = (None,)

    def expect(self, _):
        stride = 5
        axis = np.arange(0, SIDE, stride) * 3 / SIDE
        # Orbits near the set's edge are chaotic, so float32 and float64 part ways there.
        return [Expected(escape_times(axis - 2 + 1j * (axis[:, None] - 1.5), STEPS), stride, share=0.005)]

    def on_isoshade(self, peer):
        kernel, steps = peer.device.kernel(mandelbrot), peer.device.buffer(np.zeros((SIDE, SIDE), "i4"))

        def read(_):
            kernel.run((SIDE, SIDE), steps=steps)
            return [steps.read()]

        return {"read": read}

    def on_moderngl(self, peer):
        shader, array = peer.gl.compute_shader(GLSL_MANDELBROT), np.empty((SIDE, SIDE), "i4")

        def into(buffer, _):
            buffer.bind_to_storage_buffer(0)
            shader.run(SIDE // 16, SIDE // 16)
            peer.gl.memory_barrier()
            buffer.read_into(array)
            return [array]

        static, dynamic = (peer.gl.buffer(reserve=array.nbytes, dynamic=each) for each in (False, True))
        return {"static_into": partial(into, static), "dynamic_into": partial(into, dynamic)}

    def on_wgpu(self, peer):
        steps = peer.gpu.create_buffer(size=SIDE * SIDE * 4, usage="STORAGE|COPY_SRC")
        return {"view": peer.kernel(WGSL_MANDELBROT, [steps], (SIDE // 16,) * 2, ((SIDE, SIDE), "i4"))}


class RoundTrip(Job):
    count = 4 << 20
    size = 16 * count

    @cached_property
    def inputs(self):
        return list(np.random.default_rng(0).random((2, self.count, 4), "f4"))

    def expect(self, source):
        return [Expected(source * 2 + 1)]

    def on_isoshade(self, peer):
        kernel = peer.device.kernel(affine)
        source, result = (peer.device.buffer(array) for array in self.inputs)

        def read(array):
            source.write(array)
            kernel.run(self.count, source=source, result=result)
            return [result.read()]

        return {"read": read}

    def on_moderngl(self, peer):
        shader, out = peer.gl.compute_shader(GLSL_AFFINE), np.empty_like(self.inputs[0])

        def into(source, result, array):
            source.write(array)
            source.bind_to_storage_buffer(0)
            result.bind_to_storage_buffer(1)
            shader.run(self.count // 256)
            peer.gl.memory_barrier()
            result.read_into(out)
            return [out]

        return {
            name: partial(into, *(peer.gl.buffer(reserve=self.size, dynamic=dynamic) for _ in range(2)))
            for name, dynamic in (("static_into", False), ("dynamic_into", True))
        }

    def on_wgpu(self, peer):
        usages = ("STORAGE|COPY_DST", "STORAGE|COPY_SRC", "MAP_WRITE|COPY_SRC")
        source, result, staging = (peer.gpu.create_buffer(size=self.size, usage=usage) for usage in usages)
        run = peer.kernel(WGSL_AFFINE, [source, result], (self.count // 256,), ((self.count, 4), "f4"))

        def written_view(array):
            peer.gpu.queue.write_buffer(source, 0, array)
            return run()

        def staged_view(array):
            staging.map_sync("WRITE")
            staging.write_mapped(array)
            staging.unmap()
            return run(staging)

        return {"written_view": written_view, "staged_view": staged_view}


@dataclass
class SmallKernels(Job):
    """Each run depends on the one before, and one that is lost or out of order changes the result."""

    count: int

    shape = (16, 16)

    @cached_property
    def inputs(self):
        return [[0, *range(first, first + 2 * self.count - 2, 2)] for first in (3, 5)]

    def expect(self, factors):
        values = indices = np.arange(256, dtype="u4").reshape(self.shape)
        for factor in factors:
            values = values * factor + indices
        return [Expected(values)]

    def on_isoshade(self, peer):
        kernel, values = peer.device.kernel(scramble), peer.device.buffer(np.zeros(self.shape, "u4"))

        def read(factors):
            for factor in factors:
                kernel.run(256, values=values, factor=factor)
            return [values.read()]

        return {"read": read}

    def on_moderngl(self, peer):
        shader, array = peer.gl.compute_shader(GLSL_SCRAMBLE), np.zeros(self.shape, "u4")
        uniform, values, barrier = shader["factor"], peer.gl.buffer(array), peer.gl.memory_barrier
        values.bind_to_storage_buffer(0)

        def into(factors):
            for factor in factors:
                uniform.value = factor
                shader.run()
                barrier(peer.gl.SHADER_STORAGE_BARRIER_BIT)
            barrier()
            values.read_into(array)
            return [array]

        return {"into": into}
