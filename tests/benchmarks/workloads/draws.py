"""Many small triangles in one frame. The peers' uniforms are packed beforehand; isoshade's are not."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import numpy as np

import isoshade as iso
from isoshade import mat4, vec2, vec3, vec4

from ..job import Expected, Job
from ..peers.common import CLEAR, GLSL_SHADE, GLSL_TRIANGLE
from ..peers.isoshade_peer import COLORS, POSITIONS, Varyings, corner, shade
from .frames import triangles_picture

SIZE = (256, 256)
GLSL_PLACED = GLSL_TRIANGLE % {"head": "uniform vec4 place;", "place": "place"}
GLSL_INSTANCED = GLSL_TRIANGLE % {"head": "layout(location = 0) in vec4 place;", "place": "place"}
GLSL_TRANSFORMED = """#version 450
uniform mat4 matrix;
out vec3 color;
const vec2 P[3] = vec2[3](vec2(0, -0.6), vec2(0.6, 0.6), vec2(-0.6, 0.6));
const vec3 C[3] = vec3[3](vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1));
void main() {
    gl_Position = matrix * vec4(P[gl_VertexID], 0, 1);
    color = C[gl_VertexID];
}"""
GLSL_YELLOWED = GLSL_SHADE.replace("(color,", "(color * vec3(1, 1, 0),")
GLSL_TEXTURED = """#version 450
uniform sampler2D image;
in vec3 color;
out vec4 pixel;
void main() { pixel = vec4(color, 1) * texture(image, vec2(0.5)); }"""
TINTS = np.array([(1, 1, 1), (1, 1, 0)])


@iso.vertex
def placed(index: iso.VertexIndex, place: iso.Uniform[vec4]) -> Varyings:
    return corner(index, place)


@iso.vertex
def instanced(index: iso.VertexIndex, place: iso.PerInstance[vec4]) -> Varyings:
    return corner(index, place)


@iso.vertex
def transformed(index: iso.VertexIndex, matrix: iso.Uniform[mat4]) -> Varyings:
    return Varyings(matrix @ vec4(POSITIONS[index], 0, 1), COLORS[index])


@iso.fragment
def yellowed(v: Varyings) -> vec4:
    return vec4(v.color * vec3(1, 1, 0), 1)


@iso.fragment
def textured(v: Varyings, image: iso.Texture2D) -> vec4:
    return vec4(v.color, 1) * image.sample(vec2(0.5))


@dataclass
class Triangles(Job):
    """An input is the number of an arrangement: (x, y, angle, scale) for each triangle."""

    count: int

    inputs = (0, 1)
    tinted = False

    @property
    def consumed(self):
        return self.count <= 10_000  # beyond that, reading one small picture is lost in the noise

    @cached_property
    def places(self):
        low, high = (-0.95, -0.95, 0, 0.02), (0.95, 0.95, 6.283, 0.02)
        return np.random.default_rng(0).uniform(low, high, (2, self.count, 4)).astype("f4")

    def tuples(self):
        return [list(map(tuple, places)) for places in self.places.tolist()]

    def records(self):
        return self.places.view("V16")[..., 0].tolist()

    def expect(self, which):
        stride = 1 if self.count <= 10_000 else 3
        tints = TINTS[np.arange(self.count) % 2] if self.tinted else None
        picture = triangles_picture(self.places[which], SIZE, stride, tints)
        # A vertex that moves by one subpixel changes the darkest sRGB values by several steps.
        return [Expected(picture, stride, slack=8, share=min(self.count * 1e-6, 0.01))]

    def isoshade_frame(self, peer, draw):
        target = peer.device.target(*SIZE, format="rgba8_srgb")

        def frame(which):
            target.clear(CLEAR)
            draw(target, which)
            return [target.read()]

        return {"read": frame}

    def moderngl_frame(self, peer, draw):
        fbo = peer.target(SIZE, srgb=True)

        def cleared(which):
            fbo.clear(*CLEAR)
            draw(which)

        return self.readers(peer, cleared, fbo)

    def readers(self, peer, draw, target):
        """The way of reading matters only when the frame is quick."""
        return peer.frames(draw, target) if self.count <= 100 else {"into": peer.into(draw, target)}

    def wgpu_frame(self, peer, draw):
        pipeline = peer.triangle(
            "@group(0) @binding(0) var<storage> places: array<vec4f>;", "places[instance]"
        )
        table = peer.gpu.create_buffer(size=self.count * 16, usage="STORAGE|COPY_DST")
        group = peer.group(pipeline, table)

        def bound(render, which):
            peer.gpu.queue.write_buffer(table, 0, self.places[which])
            render.set_pipeline(pipeline)
            render.set_bind_group(0, group)
            draw(render)

        return {"nosync_view": peer.frames(*peer.renderer(bound, SIZE))["nosync_view"]}


class DrawLoop(Triangles):
    def on_isoshade(self, peer):
        pipeline, places = peer.device.pipeline(placed, shade), self.tuples()

        def draw(target, which):
            for place in places[which]:
                target.draw(pipeline, 3, place=place)

        return self.isoshade_frame(peer, draw)

    def on_moderngl(self, peer):
        vao, records = peer.vertex_array(GLSL_PLACED, GLSL_SHADE), self.records()
        write, render, mode = vao.program["place"].write, vao.render, peer.gl.TRIANGLES

        def draw(which):
            for record in records[which]:
                write(record)
                render(mode, 3)

        return self.moderngl_frame(peer, draw)

    def on_zengl(self, peer):
        pipeline, image = peer.triangle(SIZE, GLSL_PLACED, uniforms={"place": [0.0] * 4})
        uniform, render, records = pipeline.uniforms["place"], pipeline.render, self.records()

        def draw(which):
            image.clear()
            for record in records[which]:
                uniform[:] = record
                render()

        return self.readers(peer, draw, [image])

    def on_wgpu(self, peer):
        def draw(render):
            for instance in range(self.count):
                render.draw(3, 1, 0, instance)

        return self.wgpu_frame(peer, draw)


class Instanced(Triangles):
    consumed = True

    def readers(self, peer, draw, target):
        return peer.frames(draw, target)

    def on_isoshade(self, peer):
        pipeline, places = peer.device.pipeline(instanced, shade), list(self.places)
        table = peer.device.buffer(places[0])

        def written(target, which):
            table.write(places[which])
            target.draw(pipeline, 3, place=table)

        def passed(target, which):
            target.draw(pipeline, 3, place=places[which])

        return {draw.__name__: self.isoshade_frame(peer, draw)["read"] for draw in (written, passed)}

    def on_moderngl(self, peer):
        table, places = peer.gl.buffer(reserve=self.count * 16, dynamic=True), list(self.places)
        vao = peer.vertex_array(GLSL_INSTANCED, GLSL_SHADE, [(table, "4f/i", "place")])

        def draw(which):
            table.write(places[which])
            vao.render(vertices=3, instances=self.count)

        return self.moderngl_frame(peer, draw)

    def on_zengl(self, peer):
        table, places = peer.gl.buffer(size=self.count * 16), list(self.places)
        options = {"vertex_buffers": peer.bind(table, "4f /i", 0), "instance_count": self.count}
        pipeline, image = peer.triangle(SIZE, GLSL_INSTANCED, **options)

        def draw(which):
            image.clear()
            table.write(places[which])
            pipeline.render()

        return self.readers(peer, draw, [image])

    def on_wgpu(self, peer):
        return self.wgpu_frame(peer, lambda render: render.draw(3, self.count))


class TwoPipelines(Triangles):
    tinted = True

    def on_isoshade(self, peer):
        pipelines, places = [peer.device.pipeline(placed, each) for each in (shade, yellowed)], self.tuples()

        def draw(target, which):
            for place, pipeline in zip(places[which], cycle(pipelines)):
                target.draw(pipeline, 3, place=place)

        return self.isoshade_frame(peer, draw)

    def on_moderngl(self, peer):
        vaos = [peer.vertex_array(GLSL_PLACED, fragment) for fragment in (GLSL_SHADE, GLSL_YELLOWED)]
        calls = [(vao.program["place"].write, vao.render) for vao in vaos]
        records, mode = self.records(), peer.gl.TRIANGLES

        def draw(which):
            for record, (write, render) in zip(records[which], cycle(calls)):
                write(record)
                render(mode, 3)

        return self.moderngl_frame(peer, draw)


class TwoTextures(Triangles):
    tinted = True
    pictures = tuple(np.full((4, 4, 4), (*tint * 255, 255), "u1") for tint in TINTS)

    def on_isoshade(self, peer):
        pipeline, places = peer.device.pipeline(placed, textured), self.tuples()
        textures = [peer.device.texture(picture) for picture in self.pictures]

        def draw(target, which):
            for place, texture in zip(places[which], cycle(textures)):
                target.draw(pipeline, 3, place=place, image=texture)

        return self.isoshade_frame(peer, draw)

    def on_moderngl(self, peer):
        vao, records = peer.vertex_array(GLSL_PLACED, GLSL_TEXTURED), self.records()
        write, render, mode = vao.program["place"].write, vao.render, peer.gl.TRIANGLES
        uses = [peer.gl.texture((4, 4), 4, picture).use for picture in self.pictures]

        def draw(which):
            for record, use in zip(records[which], cycle(uses)):
                use()
                write(record)
                render(mode, 3)

        return self.moderngl_frame(peer, draw)


class Matrices(Triangles):
    def matrices(self):
        x, y, angle, scale = np.moveaxis(self.places, -1, 0)
        c, s, zero = np.cos(angle) * scale, np.sin(angle) * scale, np.zeros_like(x)
        rows = [[c, -s, zero, x], [s, c, zero, y], [zero] * 4, [zero, zero, zero, zero + 1]]
        return np.array(rows).transpose(2, 3, 0, 1).copy()

    def on_isoshade(self, peer):
        pipeline = peer.device.pipeline(transformed, shade)
        matrices = [list(each) for each in self.matrices()]

        def draw(target, which):
            for matrix in matrices[which]:
                target.draw(pipeline, 3, matrix=matrix)

        return self.isoshade_frame(peer, draw)

    def on_moderngl(self, peer):
        vao = peer.vertex_array(GLSL_TRANSFORMED, GLSL_SHADE)
        write, render, mode = vao.program["matrix"].write, vao.render, peer.gl.TRIANGLES
        records = [[matrix.T.tobytes() for matrix in each] for each in self.matrices()]

        def draw(which):
            for record in records[which]:
                write(record)
                render(mode, 3)

        return self.moderngl_frame(peer, draw)
