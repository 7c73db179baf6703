"""A Shadertoy of three tabs, whose two buffers blur each other along one axis each."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import isoshade as iso

from ..job import Expected, Job
from .thumbnails import GLSL_COVER

FRAMES = 8  # for each result, from a fresh start
COMMON = """
vec4 blurred(sampler2D image, vec2 at, vec2 along) {
    vec2 uv = at / iResolution.xy, offset = along / iResolution.xy;
    return 0.5 * texture(image, uv) + 0.25 * (texture(image, uv - offset) + texture(image, uv + offset));
}
"""
# What each tab samples, and its colour.
TABS = {
    "buffer_a": (
        "buffer_b",
        "iFrame == 0 ? vec4(0.5 + 0.5 * sin(at.xy / 4.0 + iTime), 0, 1) : blurred(iChannel0, at, vec2(1, 0))",
    ),
    "buffer_b": ("buffer_a", "blurred(iChannel0, at, vec2(0, 1))"),
    "image": ("buffer_b", "texture(iChannel0, at / iResolution.xy)"),
}
GLSL_HEAD = """#version 450
uniform vec3 iResolution;
uniform float iTime;
uniform int iFrame;
uniform sampler2D iChannel0;
out vec4 pixel;
"""


def blurred_wave(length, time, times):
    wave = 0.5 + 0.5 * np.sin((np.arange(length) + 0.5) / 4 + time)
    for _ in range(times):
        wave = np.convolve(np.pad(wave, 1, "edge"), (0.25, 0.5, 0.25), "valid")
    return wave


class Toy(Job):
    inputs = (0.0, 1.0, 2.0)
    consumed = False

    def __init__(self, size):
        self.size = size

    def expect(self, time):
        width, height = self.size
        red, green = blurred_wave(width, time, FRAMES - 1), blurred_wave(height, time, FRAMES)[::-1, None]
        return [Expected(255 * np.stack(np.broadcast_arrays(red, green, 0, 1), axis=-1), slack=1)]

    def on_isoshade(self, peer):
        with TemporaryDirectory() as folder:
            Path(folder, "common.glsl").write_text(COMMON)
            for name, (source, color) in TABS.items():
                main = f"void mainImage(out vec4 color, vec2 at) {{ color = {color}; }}"
                Path(folder, f"{name}.glsl").write_text(f'#pragma iChannel0 "{source}"\n{main}')
            draw, target = iso.shadertoy(folder)(peer.device), peer.device.target(*self.size)

        def read(time):
            for index in range(FRAMES):
                draw(iso.Frame(target, time, index=index))
            return [target.read()]

        return {"read": read}

    def on_moderngl(self, peer):
        buffers = {name: peer.gl.texture(self.size, 4, dtype="f4") for name in ("buffer_a", "buffer_b")}
        for texture in buffers.values():
            texture.repeat_x = texture.repeat_y = False
        fbos = {name: peer.gl.framebuffer([texture]) for name, texture in buffers.items()}
        fbos["image"] = peer.target(self.size)
        vaos = {}
        for name, (_, color) in TABS.items():
            y = "iResolution.y - gl_FragCoord.y" if name == "image" else "gl_FragCoord.y"  # top row first
            main = f"void main() {{ vec2 at = vec2(gl_FragCoord.x, {y}); pixel = {color}; }}"
            vaos[name] = peer.vertex_array(GLSL_COVER, GLSL_HEAD + COMMON + main)
            vaos[name].program["iResolution"].value = *self.size, 1
        first = vaos["buffer_a"].program

        def draw(time):
            first["iTime"].value = time
            for index in range(FRAMES):
                first["iFrame"].value = index
                for name, (source, _) in TABS.items():
                    fbos[name].use()
                    buffers[source].use()
                    vaos[name].render(vertices=3)

        return {"into": peer.into(draw, fbos["image"])}
