"""Ways to sample, share and copy images, one at a time. As in `pipeline.py`, each job reads back little."""

import moderngl
import numpy as np

import isoshade as iso
from isoshade import vec2, vec3, vec4

from ..job import Expected, Job
from .pipeline import CORNER, GLSL_COVER, SIDE, corner_of

GLSL_WRAPS = """#version 450
uniform sampler2D tiled, bordered;
out vec4 color;
void main() {
    vec2 uv = gl_FragCoord.xy / 4;
    color = vec4(texture(tiled, uv).r, texture(bordered, uv).r, 0, 1);
}"""
GLSL_SHADOW = """#version 450
uniform samplerCubeShadow cube;
out vec4 color;
void main() { color = vec4(texture(cube, vec4(gl_FragCoord.xy - vec2(4, 0), 1e4, gl_FragCoord.x / 8))); }"""
GLSL_COLUMN = """#version 450
out uint column;
void main() { column = uint(gl_FragCoord.x) * 50u; }"""
GLSL_RAMP = """#version 450
uniform float offset, slope;
void main() {
    vec2 uv = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2;
    gl_Position = vec4(uv * 2 - 1, (offset + slope * uv.x) * 2 - 1, 1);
}"""
GLSL_WHITE = """#version 450
out vec4 color;
void main() { color = vec4(1); }"""

ROWS, COLUMNS = np.mgrid[: CORNER[3], : CORNER[2]]


@iso.fragment
def wraps(at: iso.FragCoord, tiled: iso.Texture2D, bordered: iso.Texture2D) -> vec4:
    uv = at.xy / 4
    return vec4(tiled.sample(uv).r, bordered.sample(uv).r, 0, 1)


@iso.fragment
def shadow(at: iso.FragCoord, cube: iso.DepthTextureCube) -> vec4:
    return vec4(cube.compare(vec3(at.xy - vec2(4, 0), 1e4), at.x / 8))


@iso.fragment
def column(at: iso.FragCoord) -> iso.uint:
    return iso.uint(at.x) * 50


@iso.vertex
def ramp(index: iso.VertexIndex, offset: iso.Uniform[float], slope: iso.Uniform[float]) -> vec4:
    uv = vec2(index & 1, index >> 1) * 2
    return vec4(uv * 2 - 1, offset + slope * uv.x, 1)


@iso.fragment
def white() -> vec4:
    return vec4(1)


def white_where(mask):
    return [Expected(np.repeat(255 * mask[..., None], 4, axis=2))]


def covering(peer, fragment, format="rgba8", **inputs):
    """The variant that covers a target with `fragment`."""
    pipeline, target = (
        peer.device.pipeline(iso.fullscreen, fragment),
        peer.device.target(SIDE, SIDE, format=format),
    )

    def read(_):
        target.draw(pipeline, 3, **inputs)
        return [target.read(region=CORNER)]

    return {"read": read}


class Wraps(Job):
    """One texture that repeats across and is clamped down, and one with a white border."""

    inputs = (None,)
    texels = np.arange(16, dtype="u1").reshape(4, 4) * 10

    def expect(self, _):
        tiled = self.texels[np.minimum(ROWS, 3), COLUMNS % 4]
        bordered = np.pad(self.texels, (0, 4), constant_values=255)
        return [Expected(np.dstack([tiled, bordered, 0 * ROWS, 0 * ROWS + 255]))]

    def on_isoshade(self, peer):
        tiled = peer.device.texture(self.texels, wrap=("repeat", "clamp"))
        return covering(peer, wraps, tiled=tiled, bordered=tiled.sampled(wrap="border", border="white"))

    def on_moderngl(self, peer):
        image = peer.gl.texture((4, 4), 1, self.texels)
        tiled = peer.gl.sampler(texture=image, repeat_x=True, repeat_y=False)
        bordered = peer.gl.sampler(texture=image, border_color=(1, 1, 1, 1))
        vao, fbo = peer.vertex_array(GLSL_COVER, GLSL_WRAPS), peer.target((SIDE, SIDE))
        vao.program["bordered"] = 1

        def read(_):
            tiled.use(0)
            bordered.use(1)
            vao.render(moderngl.TRIANGLES, 3)
            peer.gl.clear_samplers(0, 2)
            return corner_of(fbo, 4, "f1")

        return {"read": read}


class DepthCube(Job):
    inputs = (None,)
    depths = np.full((6, 256, 256), 0.5, "f4")

    def expect(self, _):
        return white_where(COLUMNS < 4)

    def on_isoshade(self, peer):
        return covering(peer, shadow, cube=peer.device.texture(self.depths, kind="cube", format="depth32f"))

    def on_moderngl(self, peer):
        cube = peer.gl.depth_texture_cube(self.depths.shape[1:], self.depths)
        cube.compare_func = "<="
        vao, fbo = peer.vertex_array(GLSL_COVER, GLSL_SHADOW), peer.target((SIDE, SIDE))

        def read(_):
            cube.use()
            vao.render(moderngl.TRIANGLES, 3)
            return corner_of(fbo, 4, "f1")

        return {"read": read}


class SmallInts(Job):
    inputs = (None,)

    def expect(self, _):
        return [Expected(COLUMNS * 50)]

    def on_isoshade(self, peer):
        return covering(peer, column, "r16u")

    def on_moderngl(self, peer):
        vao = peer.vertex_array(GLSL_COVER, GLSL_COLUMN)
        fbo = peer.gl.framebuffer([peer.gl.texture((SIDE, SIDE), 1, dtype="u2")])

        def read(_):
            fbo.use()
            vao.render(moderngl.TRIANGLES, 3)
            return corner_of(fbo, 1, "u2")

        return {"read": read}


class SharedDepth(Job):
    """One target draws a ramp of depth. Another then draws a wall, which the ramp hides in four columns."""

    inputs = (None,)
    slope, wall = 0.25, 0.25 * 4 / SIDE

    def expect(self, _):
        return white_where(COLUMNS >= 4)

    def on_isoshade(self, peer):
        first = peer.device.target(SIDE, SIDE, depth=True)
        second = peer.device.target(SIDE, SIDE, depth=first.depth)
        pipeline = peer.device.pipeline(ramp, white, depth_test="less")

        def read(_):
            second.clear()
            first.draw(pipeline, 3, offset=0, slope=self.slope)
            second.draw(pipeline, 3, offset=self.wall, slope=0)
            return [second.read(region=CORNER)]

        return {"read": read}

    def on_moderngl(self, peer):
        depth, vao = peer.gl.depth_texture((SIDE, SIDE)), peer.vertex_array(GLSL_RAMP, GLSL_WHITE)
        first, second = (peer.gl.framebuffer([peer.gl.texture((SIDE, SIDE), 4)], depth) for _ in range(2))

        def read(_):
            peer.gl.enable(moderngl.DEPTH_TEST)
            second.clear()
            for fbo, offset, slope in ((first, 0, self.slope), (second, self.wall, 0)):
                fbo.use()
                vao.program["offset"], vao.program["slope"] = offset, slope
                vao.render(moderngl.TRIANGLES, 3)
            return corner_of(second, 4, "f1")

        return {"read": read}


class CopyImage(Job):
    inputs = (10, 200)

    def expect(self, level):
        return [Expected(np.full((*CORNER[2:], 4), level))]

    def on_isoshade(self, peer):
        source, copy = peer.device.target(SIDE, SIDE), peer.device.texture(np.zeros((SIDE, SIDE, 4), "u1"))

        def read(level):
            source.clear(level / 255)
            copy.write(source)
            return [copy.read(region=CORNER)]

        return {"read": read}

    def on_moderngl(self, peer):
        source, copy = peer.target((SIDE, SIDE)), peer.target((SIDE, SIDE))

        def read(level):
            source.clear(*[level / 255] * 4)
            peer.gl.copy_framebuffer(copy, source)
            return corner_of(copy, 4, "f1")

        return {"read": read}


class CopyBuffer(Job):
    """The copy is read whole, since that is the only read that a buffer has in isoshade."""

    inputs = (0, 1)
    numbers = np.arange(2 * SIDE * SIDE, dtype="i4").reshape(2, SIDE, SIDE)

    def expect(self, which):
        return [Expected(self.numbers[which])]

    def on_isoshade(self, peer):
        *sources, copy = map(peer.device.buffer, [*self.numbers, self.numbers[0]])

        def read(which):
            copy.write(sources[which])
            return [copy.read()]

        return {"read": read}

    def on_moderngl(self, peer):
        *sources, copy = map(peer.gl.buffer, [*self.numbers, self.numbers[0]])
        array = np.empty_like(self.numbers[0])

        def into(which):
            peer.gl.copy_buffer(copy, sources[which])
            copy.read_into(array)
            return [array]

        return {"into": into}
