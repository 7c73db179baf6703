"""Work on a large image, of which only a few pixels are read: a texture upload, and heavy shaders."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import isoshade as iso
from isoshade import ivec2, length, normalize, sin, vec2, vec3, vec4

from ..job import Expected, Job
from .compute import escape_time, escape_times

THUMBNAIL = 64
ITERATIONS, MARCHES, BALLS = 2048, 64, 8

GLSL_COVER = """#version 450
void main() { gl_Position = vec4(gl_VertexID == 2 ? 3 : -1, gl_VertexID == 1 ? 3 : -1, 0, 1); }"""
GLSL_PICK = """#version 450
uniform sampler2D image;
uniform int stride;
out vec4 pixel;
void main() { pixel = texelFetch(image, ivec2(gl_FragCoord.xy) * stride, 0); }"""
GLSL_HEAD = """#version 450
#ifdef VULKAN
layout(push_constant) uniform Parameters { float scale; };
#else
uniform float scale;
#endif
layout(location = 0) out vec4 pixel;
"""
GLSL_FRACTAL = """
void main() {
    vec2 c = gl_FragCoord.xy * scale - vec2(2, 1.5), z = vec2(0);
    int n = 0;
    for (; n < 2048 && dot(z, z) <= 4; n++) z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    pixel = vec4(vec3(n & 255, n >> 8, 0) / 255, 1);
}"""
GLSL_RAYMARCH = """
float field(vec3 p) {
    float nearest = 1 - p.y;
    for (int i = 0; i < 8; i++) {
        float ball = length(p - vec3(sin(i * 0.9) * 1.5, sin(i * 1.7) * 0.6, 4 + sin(i * 2.3))) - 0.5;
        float h = clamp(0.5 + (nearest - ball) * 1.5, 0, 1);
        nearest = mix(nearest, ball, h) - h * (1 - h) / 3;
    }
    return nearest;
}
void main() {
    vec3 ray = normalize(vec3(gl_FragCoord.xy * scale - 1.5, 2));
    float t = 0;
    for (int i = 0; i < 64; i++) {
        float d = field(ray * t);
        if (d < 0.001 || t > 12) break;
        t += d;
    }
    vec3 p = ray * min(t, 12);
    vec2 e = vec2(0.02, 0);
    vec3 normal = normalize(vec3(field(p + e.xyy), field(p + e.yxy), field(p + e.yyx)) - field(p));
    pixel = vec4(normal * 0.5 + 0.5, 1);
}"""


@iso.fragment
def pick(at: iso.FragCoord, image: iso.Texture2D, stride: iso.Uniform[int]) -> vec4:
    return image.fetch(ivec2(at.xy) * stride)


@iso.fragment
def fractal(at: iso.FragCoord, scale: iso.Uniform[float]) -> vec4:
    n = escape_time(at.xy * scale - vec2(2, 1.5), ITERATIONS)
    return vec4(vec3(n & 255, n >> 8, 0) / 255, 1)


def field(p: vec3) -> float:
    nearest = 1 - p.y
    for i in range(BALLS):
        ball = length(p - vec3(sin(i * 0.9) * 1.5, sin(i * 1.7) * 0.6, 4 + sin(i * 2.3))) - 0.5
        h = iso.clamp(0.5 + (nearest - ball) * 1.5, 0, 1)
        nearest = iso.mix(nearest, ball, h) - h * (1 - h) / 3
    return nearest


@iso.fragment
def raymarch(at: iso.FragCoord, scale: iso.Uniform[float]) -> vec4:
    ray = normalize(vec3(at.xy * scale - 1.5, 2))
    t = 0.0
    for _ in range(MARCHES):
        d = field(ray * t)
        if d < 0.001 or t > 12:
            break
        t += d
    p = ray * min(t, 12)
    e = vec2(0.02, 0)
    normal = normalize(vec3(field(p + e.xyy), field(p + e.yxy), field(p + e.yyx)) - field(p))
    return vec4(normal * 0.5 + 0.5, 1)


def fields(points):
    nearest = 1 - points[..., 1]
    for i in range(BALLS):
        centre = np.sin(i * np.array([0.9, 1.7, 2.3])) * (1.5, 0.6, 1) + (0, 0, 4)
        ball = np.linalg.norm(points - centre, axis=-1) - 0.5
        h = np.clip(0.5 + (nearest - ball) * 1.5, 0, 1)
        nearest = nearest + (ball - nearest) * h - h * (1 - h) / 3
    return nearest


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@dataclass
class Thumbnail(Job):
    side: int

    consumed = False

    @property
    def stride(self):
        return self.side // THUMBNAIL

    def isoshade_frame(self, device, fill, image):
        pipeline, target = device.pipeline(iso.fullscreen, pick), device.target(THUMBNAIL, THUMBNAIL)

        def read(value):
            fill(value)
            target.draw(pipeline, 3, image=image, stride=self.stride)
            return [target.read()]

        return {"read": read}

    def moderngl_frame(self, peer, fill, texture):
        vao, fbo = peer.vertex_array(GLSL_COVER, GLSL_PICK), peer.target((THUMBNAIL, THUMBNAIL))
        vao.program["stride"].value = self.stride

        def draw(value):
            fill(value)
            fbo.use()
            texture.use()
            vao.render(vertices=3)

        return peer.into(draw, fbo)


class TextureUpload(Thumbnail):
    @cached_property
    def inputs(self):
        words = np.random.default_rng(0).integers(0, 1 << 32, (2, self.side, self.side, 1), "u4")
        return list(words.view("u1"))

    def expect(self, picture):
        return [Expected(picture[:: self.stride, :: self.stride])]

    def on_isoshade(self, peer):
        texture = peer.device.texture(self.inputs[1])
        return self.isoshade_frame(peer.device, texture.write, texture)

    def on_moderngl(self, peer):
        texture = peer.gl.texture((self.side, self.side), 4)
        pbo = peer.gl.buffer(reserve=self.inputs[0].nbytes, dynamic=True)

        def staged(picture):
            pbo.write(picture)
            texture.write(pbo)

        fills = {"direct": texture.write, "staged": staged}
        return {f"{name}_into": self.moderngl_frame(peer, fill, texture) for name, fill in fills.items()}


@dataclass
class HeavyShader(Thumbnail):
    """A subclass has `shader`, the same as `glsl`, and `colors(x, y)`. An input is a pixel's width."""

    exact: bool = True

    @property
    def inputs(self):
        return 3 / self.side, 2.75 / self.side

    def expect(self, scale):
        axis = (np.arange(0, self.side, self.stride) + 0.5) * scale
        colors = self.colors(*np.meshgrid(axis, axis))
        # Both shaders are chaotic along their edges, where float32 and float64 part ways.
        return [Expected(np.dstack([colors, np.full(colors.shape[:2], 255)]), slack=self.slack, share=0.01)]

    def on_isoshade(self, peer):
        pipeline = peer.device.pipeline(iso.fullscreen, self.shader, exact=self.exact)
        target = peer.device.target(self.side, self.side)
        return self.isoshade_frame(peer.device, lambda scale: target.draw(pipeline, 3, scale=scale), target)

    def on_glslang(self, peer):
        with peer.replacing(self.shader.__name__, GLSL_HEAD + self.glsl):
            variants = self.on_isoshade(peer)
            variants["read"](self.inputs[0])  # the first draw makes the driver's pipeline
        return variants

    def on_moderngl(self, peer):
        vao, fbo = peer.vertex_array(GLSL_COVER, GLSL_HEAD + self.glsl), peer.target((self.side, self.side))
        uniform = vao.program["scale"]

        def fill(scale):
            fbo.use()
            uniform.value = scale
            vao.render(vertices=3)

        return {"into": self.moderngl_frame(peer, fill, fbo.color_attachments[0])}


class Fractal(HeavyShader):
    shader, glsl, slack = staticmethod(fractal), GLSL_FRACTAL, 0

    def colors(self, x, y):
        steps = escape_times(x - 2 + 1j * (y - 1.5), ITERATIONS)
        return np.dstack([steps % 256, steps // 256, 0 * steps])


class Raymarch(HeavyShader):
    shader, glsl, slack = staticmethod(raymarch), GLSL_RAYMARCH, 2

    def colors(self, x, y):
        rays, t = unit(np.dstack([x - 1.5, y - 1.5, np.full_like(x, 2)])), np.zeros_like(x)
        for _ in range(MARCHES):
            d = fields(rays * t[..., None])
            t += np.where((d < 0.001) | (t > 12), 0, d)
        points = rays * np.minimum(t, 12)[..., None]
        slopes = np.dstack([fields(points + step) - fields(points) for step in np.eye(3) * 0.02])
        return (unit(slopes) * 0.5 + 0.5) * 255
