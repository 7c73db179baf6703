"""zengl on headless EGL. It has no compute shaders."""

import struct

import glcontext
import numpy as np
import zengl

from .common import CLEAR, GLSL_SHADE, GLSL_SPIN, RING, plain, ring

# zengl has no sRGB format, so the shader and the clear colour do the encoding.
SRGB_SHADE = GLSL_SHADE.replace(
    "vec4(color, 1)",
    "vec4(mix(color * 12.92, 1.055 * pow(color, vec3(1 / 2.4)) - 0.055, step(0.0031308, color)), 1)",
)
SRGB_CLEAR = tuple(1.055 * channel ** (1 / 2.4) - 0.055 for channel in CLEAR)
LAYOUTS = {"rgba8unorm": (4, "u1"), "r32float": (1, "f4"), "r32sint": (1, "i4")}


class Peer:
    distribution = "zengl"

    def __init__(self, name):
        self.name = name
        # zengl's own headless loader wants an X display.
        self.egl = glcontext.get_backend_by_name("egl")(glversion=450, mode="standalone")
        zengl.init(self.egl)
        self.gl = zengl.context()
        self.bind = zengl.bind
        self.driver = f"{self.gl.info['renderer']}, {self.gl.info['version']}"
        self.hardware = "llvmpipe" not in self.driver

    def image(self, size, format, clear):
        image = self.gl.image(size, format, texture=False)
        image.clear_value = clear
        return image

    def triangle(self, size, vertex, **options):
        image = self.image(size, "rgba8unorm", SRGB_CLEAR)
        shaders = {"vertex_shader": vertex, "fragment_shader": SRGB_SHADE}
        return self.gl.pipeline(**shaders, framebuffer=[image], vertex_count=3, **options), image

    def spin(self, size):
        pipeline, image = self.triangle(size, GLSL_SPIN, uniforms={"angle": 0.0})
        uniform, pack = pipeline.uniforms["angle"], struct.Struct("f").pack

        def draw(angle):
            uniform[:] = pack(angle)
            image.clear()
            pipeline.render()

        return draw, [image]

    def first_frame(self, size):
        return self.into(*self.spin(size))(0.0)

    def into(self, draw, images):
        render, (arrays, flat) = self._renderer(draw, images), _arrays(images)

        def frame(value):
            render(value, flat)
            return arrays

        return frame

    def frames(self, draw, images):
        render, (start, finish) = self._renderer(draw, images), self._buffered(draw, images, 1)

        def fresh(value):
            arrays, flat = _arrays(images)
            render(value, flat)
            return arrays

        def pbo_into(value):
            start(0, value)
            return finish(0)

        return {"into": self.into(draw, images), "fresh": fresh, "pbo_into": pbo_into}

    def streams(self, draw, images):
        frames = self.frames(draw, images)
        return {
            "plain_into": plain(frames["into"]),
            "plain_kept": plain(frames["fresh"]),
            "ring_into": ring(*self._buffered(draw, images, RING)),
        }

    def _renderer(self, draw, images):
        def render(value, destinations):
            self.gl.new_frame(reset=False, clear=False)
            draw(value)
            for n, image in enumerate(images):
                image.read(into=destinations[n])
            self.gl.end_frame(clean=False)

        return render

    def _buffered(self, draw, images, count):
        render, (arrays, flat) = self._renderer(draw, images), _arrays(images)
        slots = [[self.gl.buffer(size=a.nbytes, access="stream_read") for a in arrays] for _ in range(count)]

        def finish(slot):
            for n, buffer in enumerate(slots[slot]):
                buffer.read(into=flat[n])
            return arrays

        return lambda slot, value: render(value, slots[slot]), finish

    def tidy(self):
        self.gl.release("all")


def _arrays(images):
    """An array for each image, and the flat view of it that zengl wants."""
    arrays = []
    for image in images:
        channels, dtype = LAYOUTS[image.format]
        arrays.append(np.empty((*image.size[::-1], channels), dtype))
    return arrays, [array.reshape(-1) for array in arrays]
