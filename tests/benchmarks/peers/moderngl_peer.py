"""moderngl on headless EGL."""

import moderngl
import numpy as np

from .common import CLEAR, GLSL_SHADE, GLSL_SPIN, RING, plain, ring

GL_SRGB8_ALPHA8, GL_FRAMEBUFFER_SRGB = 0x8C43, 0x8DB9
NUMPY_TYPES = {"f1": "u1", "f4": "f4", "i4": "i4"}


class Peer:
    distribution = "moderngl"

    def __init__(self, name, context=None):
        self.name = name
        self.gl = context or moderngl.create_context(standalone=True, backend="egl", require=450)
        self.gl.gc_mode = "auto"
        self.gl.enable_direct(GL_FRAMEBUFFER_SRGB)
        self.driver = f"{self.gl.info['GL_RENDERER']}, {self.gl.info['GL_VERSION']}"
        self.hardware = "llvmpipe" not in self.driver

    def target(self, size, srgb=False):
        """A framebuffer, which is left in use."""
        texture = self.gl.texture(size, 4, internal_format=GL_SRGB8_ALPHA8 if srgb else None)
        fbo = self.gl.framebuffer([texture])
        fbo.use()
        return fbo

    def vertex_array(self, vertex, fragment, content=(), **options):
        program = self.gl.program(vertex_shader=vertex, fragment_shader=fragment)
        return self.gl.vertex_array(program, list(content), **options)

    def spin(self, size):
        vao, fbo = self.vertex_array(GLSL_SPIN, GLSL_SHADE), self.target(size, srgb=True)
        uniform = vao.program["angle"]

        def draw(angle):
            uniform.value = angle
            fbo.clear(*CLEAR)
            vao.render(moderngl.TRIANGLES, 3)

        return draw, fbo

    def first_frame(self, size):
        return self.into(*self.spin(size))(0.0)

    def into(self, draw, fbo):
        """The plainest way to `draw(input)` and read every attachment."""
        arrays, read = _arrays(fbo), _reader(fbo)

        def frame(value):
            draw(value)
            return read(arrays)

        return frame

    def frames(self, draw, fbo):
        arrays, read = _arrays(fbo), _reader(fbo)
        start, finish = self._buffered(draw, fbo, 1, dynamic=True)

        def fresh(value):
            draw(value)
            return read([np.empty_like(array) for array in arrays])

        def texture_into(value):
            draw(value)
            for texture, array in zip(fbo.color_attachments, arrays, strict=True):
                texture.read_into(array)
            return arrays

        def pbo_into(value):
            start(0, value)
            return finish(0)

        into = self.into(draw, fbo)
        return {"into": into, "fresh": fresh, "texture_into": texture_into, "pbo_into": pbo_into}

    def streams(self, draw, fbo):
        frames = self.frames(draw, fbo)
        return {
            "plain_into": plain(frames["into"]),
            "plain_kept": plain(frames["fresh"]),
            "ring_into": ring(*self._buffered(draw, fbo, RING, dynamic=True)),
            "static_ring_into": ring(*self._buffered(draw, fbo, RING, dynamic=False)),
            "ring_kept": ring(*self._buffered(draw, fbo, RING, dynamic=False, fresh=True)),
        }

    def _buffered(self, draw, fbo, count, dynamic, fresh=False):
        reused, read = _arrays(fbo), _reader(fbo)
        slots = [[self.gl.buffer(reserve=a.nbytes, dynamic=dynamic) for a in reused] for _ in range(count)]

        def start(slot, value):
            draw(value)
            read(slots[slot])

        def finish(slot):
            arrays = [np.empty_like(array) for array in reused] if fresh else reused
            for buffer, array in zip(slots[slot], arrays, strict=True):
                buffer.read_into(array)
            return arrays

        return start, finish

    def tidy(self):
        self.gl.enable_only(moderngl.NOTHING)
        self.gl.finish()


def _arrays(fbo):
    return [np.empty((t.height, t.width, t.components), NUMPY_TYPES[t.dtype]) for t in fbo.color_attachments]


def _reader(fbo):
    layouts = [(n, texture.components, texture.dtype) for n, texture in enumerate(fbo.color_attachments)]

    def read(destinations):
        for n, components, dtype in layouts:
            fbo.read_into(destinations[n], components=components, attachment=n, dtype=dtype)
        return destinations

    return read
