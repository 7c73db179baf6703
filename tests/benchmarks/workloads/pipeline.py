"""Parts of the pipeline, one at a time. Each job reads back little, so that the part is what is timed."""

from dataclasses import dataclass
from functools import cached_property

import moderngl
import numpy as np

import isoshade as iso
from isoshade import ivec2, vec2, vec4

from ..job import Expected, Job

SIDE = 1024
CORNER = (0, 0, 8, 8)

GLSL_PLACE = """#version 450
in vec2 at;
void main() { gl_Position = vec4(at, 0, 1); }"""
GLSL_NUMBER = """#version 450
out int number;
void main() { number = gl_PrimitiveID; }"""
GLSL_ONE = """#version 450
out int number;
void main() { number = 1; }"""
GLSL_COVER = """#version 450
out vec2 uv;
void main() { uv = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2; gl_Position = vec4(uv * 2 - 1, 0, 1); }"""
GLSL_SLANT = """#version 450
uniform sampler2D image;
in vec2 uv;
out vec4 color;
void main() { color = texture(image, uv * vec2(1, 8)); }"""
GLSL_TALLY = """#version 450
layout(local_size_x = 128) in;
layout(r32i, binding = 0) uniform iimage2D counts;
void main() { uint i = gl_GlobalInvocationID.x; imageAtomicAdd(counts, ivec2(i & 63, i >> 6 & 63), 1); }"""
GLSL_CUT = f"""#version 450
void main() {{
    vec2 uv = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2;
    gl_Position = vec4(uv * 2 - 1, 0, 1);
    gl_ClipDistance[0] = uv.x * {SIDE} - 4;
}}"""
GLSL_EDGE = f"""#version 450
centroid out float inside;
void main() {{
    vec2 at = vec2(gl_VertexID & 1, gl_VertexID >> 1) * {3 * SIDE};
    inside = at.x;
    gl_Position = vec4((at + vec2(3.75, -1)) * 2 / {SIDE} - 1, 0, 1);
}}"""
GLSL_INSIDE = """#version 450
centroid in float inside;
out vec4 color;
void main() { color = vec4(inside >= 0); }"""
GL_CLIP_DISTANCE0 = 0x3000


@iso.vertex
def place(at: vec2) -> vec4:
    return vec4(at, 0, 1)


@iso.fragment
def number(index: iso.PrimitiveIndex) -> int:
    return index


@iso.fragment
def one() -> int:
    return 1


@iso.fragment
def slant(uv: vec2, image: iso.Texture2D) -> vec4:
    return image.sample(uv * vec2(1, 8))


@iso.compute
def tally(id: iso.GlobalId, counts: iso.IntImage2D) -> None:
    iso.atomic_add(counts, ivec2(id.x & 63, id.x >> 6 & 63), 1)


@iso.struct
class Cut:
    position: iso.Position
    kept: iso.ClipDistance


@iso.vertex
def cut(index: iso.VertexIndex) -> Cut:
    uv = vec2(index & 1, index >> 1) * 2
    return Cut(vec4(uv * 2 - 1, 0, 1), uv.x * SIDE - 4)


@iso.struct
class Edge:
    position: iso.Position
    inside: iso.Centroid[float]


@iso.vertex
def edge(index: iso.VertexIndex) -> Edge:
    at = vec2(index & 1, index >> 1) * 3 * SIDE
    return Edge(vec4((at + vec2(3.75, -1)) * 2 / SIDE - 1, 0, 1), at.x)


@iso.fragment
def is_inside(edge: Edge) -> vec4:
    return vec4(edge.inside >= 0)


def corner_of(fbo, components, dtype):
    array = np.empty((*CORNER[2:], components), {"f1": "u1"}.get(dtype, dtype))
    fbo.read_into(array, viewport=CORNER, components=components, dtype=dtype)
    return [array]


class Pick(Job):
    inputs = (10, 200)

    def expect(self, level):
        return [Expected(np.full((*CORNER[2:], 4), level))]

    def on_isoshade(self, peer):
        target = peer.device.target(1920, 1080)

        def read(level):
            target.clear(level / 255)
            return [target.read(region=CORNER)]

        return {"read": read}

    def on_moderngl(self, peer):
        fbo = peer.target((1920, 1080))

        def read(level):
            fbo.clear(*[level / 255] * 4)
            return corner_of(fbo, 4, "f1")

        return {"read": read}


class Timer(Pick):
    def on_isoshade(self, peer):
        target = peer.device.target(*CORNER[2:])

        def read(level):
            with peer.device.timer() as timer:
                target.clear(level / 255)
            return [target.read()] if timer.seconds >= 0 else []

        return {"read": read}

    def on_moderngl(self, peer):
        fbo, query = peer.target(CORNER[2:]), peer.gl.query(time=True)

        def read(level):
            with query:
                fbo.clear(*[level / 255] * 4)
            return corner_of(fbo, 4, "f1") if query.elapsed >= 0 else []

        return {"read": read}


class Clipping(Job):
    inputs = (None,)

    def expect(self, _):
        return [Expected(np.tile(np.arange(CORNER[2]) >= 4, (CORNER[3], 1)))]

    def on_isoshade(self, peer):
        pipeline, target = peer.device.pipeline(cut, one), peer.device.target(SIDE, SIDE, format="r32i")

        def read(_):
            target.clear()
            target.draw(pipeline, 3)
            return [target.read(region=CORNER)]

        return {"read": read}

    def on_moderngl(self, peer):
        vao = peer.vertex_array(GLSL_CUT, GLSL_ONE)
        fbo = peer.gl.framebuffer([peer.gl.texture((SIDE, SIDE), 1, dtype="i4")])

        def read(_):
            fbo.use()
            fbo.clear()
            peer.gl.enable_direct(GL_CLIP_DISTANCE0)
            vao.render(moderngl.TRIANGLES, 3)
            peer.gl.disable_direct(GL_CLIP_DISTANCE0)
            return corner_of(fbo, 1, "i4")

        return {"read": read}


class Centroid(Job):
    """An edge covers one sample of a column, and not its centre. Only a centroid is inside there."""

    inputs = (None,)

    def expect(self, _):
        levels = np.array([0, 0, 0, 64, 255, 255, 255, 255])
        return [Expected(np.tile(levels[:, None], (CORNER[3], 1, 4)), slack=1)]

    def on_isoshade(self, peer):
        pipeline, target = peer.device.pipeline(edge, is_inside), peer.device.target(SIDE, SIDE, samples=4)

        def read(_):
            target.clear()
            target.draw(pipeline, 3)
            return [target.read(region=CORNER)]

        return {"read": read}

    def on_moderngl(self, peer):
        vao, resolved = peer.vertex_array(GLSL_EDGE, GLSL_INSIDE), peer.target((SIDE, SIDE))
        fbo = peer.gl.framebuffer([peer.gl.renderbuffer((SIDE, SIDE), samples=4)])

        def read(_):
            fbo.use()
            fbo.clear()
            vao.render(moderngl.TRIANGLES, 3)
            peer.gl.copy_framebuffer(resolved, fbo)
            return corner_of(resolved, 4, "f1")

        return {"read": read}


class Mipmaps(Job):
    inputs = (10, 200)

    def expect(self, level):
        return [Expected(np.full((1, 1, 4), level))]

    def on_isoshade(self, peer):
        target = peer.device.target(SIDE, SIDE, mipmaps=True)
        texture = target["color"]

        def read(level):
            target.clear(level / 255)
            texture.build_mipmaps()
            return [texture.read(texture.levels - 1)]

        return {"read": read}

    def on_moderngl(self, peer):
        texture = peer.gl.texture((SIDE, SIDE), 4)
        texture.build_mipmaps()  # first, or Mesa 22.3 leaves the framebuffer with the storage that had none
        fbo = peer.gl.framebuffer([texture])

        def read(level):
            fbo.clear(*[level / 255] * 4)
            texture.build_mipmaps()
            return [np.frombuffer(texture.read(SIDE.bit_length() - 1), "u1").reshape(1, 1, 4)]

        return {"read": read}


class Anisotropy(Job):
    """Stripes that run along the slant, which plain mipmaps would blur to grey."""

    inputs = (None,)
    texels = np.broadcast_to(np.array([0, 255], "u1")[np.arange(SIDE) // 2 % 2, None], (SIDE, SIDE, 4)).copy()

    def expect(self, _):
        return [Expected(self.texels[: CORNER[3], : CORNER[2]], slack=64)]

    def on_isoshade(self, peer):
        image = peer.device.texture(self.texels, mipmaps=True, wrap="repeat", anisotropy=8)
        pipeline, target = peer.device.pipeline(iso.fullscreen, slant), peer.device.target(SIDE, SIDE)

        def read(_):
            target.draw(pipeline, 3, image=image)
            return [target.read(region=CORNER)]

        return {"read": read}

    def on_moderngl(self, peer):
        image = peer.gl.texture((SIDE, SIDE), 4, self.texels)
        image.build_mipmaps()
        image.anisotropy = 8
        vao, fbo = peer.vertex_array(GLSL_COVER, GLSL_SLANT), peer.target((SIDE, SIDE))

        def read(_):
            image.use()
            vao.render(moderngl.TRIANGLES, 3)
            return corner_of(fbo, 4, "f1")

        return {"read": read}


@dataclass
class Faces(Job):
    """A grid of 131,072 triangles with legs of 4 pixels: their numbers, or their edges."""

    wireframe: bool

    inputs = (None,)
    cells = SIDE // 4

    @cached_property
    def mesh(self):
        steps = (np.arange(self.cells + 1) * 4 + 0.375) * 2 / SIDE - 1
        first = np.arange((self.cells + 1) ** 2).reshape(self.cells + 1, -1)[:-1, :-1].reshape(-1, 1)
        below = self.cells + 1
        faces = first + np.array([0, below, 1, 1, below, below + 1])
        return np.stack(np.meshgrid(steps, steps), axis=-1).astype("f4"), faces.astype("u4")

    def expect(self, _):
        y, x = np.mgrid[: CORNER[3], : CORNER[2]]
        if self.wireframe:  # drivers differ at the ends of lines
            return [Expected((x % 4 == 0) | (y % 4 == 0) | ((x + y) % 4 == 0), share=0.1)]
        return [Expected(2 * (y // 4 * self.cells + x // 4) + (x % 4 + y % 4 >= 4))]

    def on_isoshade(self, peer):
        at, faces = map(peer.device.buffer, self.mesh)
        pipeline = peer.device.pipeline(place, one if self.wireframe else number, wireframe=self.wireframe)
        target = peer.device.target(SIDE, SIDE, format="r32i")

        def read(_):
            target.clear()
            target.draw(pipeline, faces, at=at)
            return [target.read(region=CORNER)]

        return {"read": read}

    def on_moderngl(self, peer):
        at, faces = map(peer.gl.buffer, self.mesh)
        fragment = GLSL_ONE if self.wireframe else GLSL_NUMBER
        vao = peer.vertex_array(GLSL_PLACE, fragment, [(at, "2f", "at")], index_buffer=faces)
        fbo = peer.gl.framebuffer([peer.gl.texture((SIDE, SIDE), 1, dtype="i4")])

        def read(_):
            fbo.use()
            fbo.clear()
            peer.gl.wireframe = self.wireframe
            vao.render(moderngl.TRIANGLES)
            peer.gl.wireframe = False
            return corner_of(fbo, 1, "i4")

        return {"read": read}


class Tally(Job):
    """An indirect run of atomics on an image, which a copy on the device has reset."""

    inputs = (None,)
    count = 1 << 20
    zeros = np.zeros((64, 64, 1), "i4")

    def expect(self, _):
        return [Expected(self.zeros + self.count // self.zeros.size)]

    def on_isoshade(self, peer):
        kernel, size = peer.device.kernel(tally), peer.device.buffer([self.count])
        zeros, counts = peer.device.texture(self.zeros), peer.device.texture(self.zeros)

        def read(_):
            counts.write(zeros)
            kernel.run(size, counts=counts)
            return [counts.read()]

        return {"read": read}

    def on_moderngl(self, peer):
        shader, groups = (
            peer.gl.compute_shader(GLSL_TALLY),
            peer.gl.buffer(np.array([self.count // 128, 1, 1], "u4")),
        )
        zeros, counts = peer.gl.buffer(self.zeros), peer.gl.texture((64, 64), 1, dtype="i4")

        def read(_):
            counts.write(zeros)
            counts.bind_to_image(0)
            shader.run_indirect(groups)
            peer.gl.memory_barrier()
            return [np.frombuffer(counts.read(), "i4").reshape(self.zeros.shape)]

        return {"read": read}
