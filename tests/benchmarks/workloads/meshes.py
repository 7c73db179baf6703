"""A textured mesh with a depth test: one picture, and views of it with colour, depth and object id."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

import isoshade as iso
from isoshade import mat4, vec2, vec3, vec4

from ..job import Expected, Job
from ..peers.common import RING
from ..raster import rasterize, stride_for

RINGS = 10
NEAR, FAR = 1, 6

GLSL_VERTEX = """#version 450
uniform mat4 camera;
layout(location = 0) in vec3 position;
layout(location = 1) in vec2 uv;
layout(location = 2) in int part;
out vec2 at;
flat out int label;
void main() {
    gl_Position = camera * vec4(position, 1);
    gl_Position.z = 2 * gl_Position.z - gl_Position.w;
    at = uv;
    label = part;
}"""
# Depth goes to a colour image too, as these libraries' 24-bit depth must be converted when it is read.
GLSL_FRAGMENT = """#version 450
uniform sampler2D image;
in vec2 at;
flat in int label;
layout(location = 0) out vec4 color;
layout(location = 1) out float depth;
layout(location = 2) out int id;
void main() { color = texture(image, at); depth = gl_FragCoord.z; id = label; }"""
GLSL_COLOR = """#version 450
uniform sampler2D image;
in vec2 at;
out vec4 color;
void main() { color = texture(image, at); }"""
WGSL = """
var<immediate> camera: mat4x4f;
@group(0) @binding(0) var image: texture_2d<f32>;
@group(0) @binding(1) var linear: sampler;
struct Surface {
    @builtin(position) position: vec4f, @location(0) uv: vec2f, @location(1) @interpolate(flat) part: i32
}
struct Labelled { @location(0) color: vec4f, @location(1) id: i32 }
@vertex fn vertex(@location(0) position: vec3f, @location(1) uv: vec2f, @location(2) part: i32) -> Surface {
    return Surface(camera * vec4f(position, 1) * vec4f(1, -1, 1, 1), uv, part);
}
@fragment fn fragment(s: Surface) -> Labelled { return Labelled(textureSample(image, linear, s.uv), s.part); }
"""


@iso.struct
class Surface:
    position: iso.Position
    uv: vec2
    part: int


@iso.struct
class Labelled:
    color: vec4
    id: int


@iso.vertex
def project(position: vec3, uv: vec2, part: int, camera: iso.Uniform[mat4]) -> Surface:
    return Surface(camera @ vec4(position, 1), uv, part)


@iso.fragment
def paint(s: Surface, image: iso.Texture2D) -> vec4:
    return image.sample(s.uv)


@iso.fragment
def label(s: Surface, image: iso.Texture2D) -> Labelled:
    return Labelled(image.sample(s.uv), s.part)


class Mesh(NamedTuple):
    position: np.ndarray
    uv: np.ndarray
    part: np.ndarray
    faces: np.ndarray


def chain(triangles):
    """Tori that stand in a circle, and so hide each other. Their ids start at 1."""
    around = max(round((triangles / RINGS / 5) ** 0.5 / 5) * 5, 5)
    along = triangles // (2 * RINGS * around)
    ring, u, v = np.meshgrid(
        np.arange(RINGS), np.linspace(0, 1, along + 1), np.linspace(0, 1, around + 1), indexing="ij"
    )
    tube = 0.1 * np.exp(2j * np.pi * v)
    upright = (0.35 + tube.real) * np.exp(2j * np.pi * u)
    ground = (0.9 + upright.real + 1j * tube.imag) * np.exp(2j * np.pi * ring / RINGS)
    first = np.arange(ring.size, dtype="u4").reshape(ring.shape)[:, :-1, :-1].reshape(-1, 1)
    return Mesh(
        np.stack([ground.real, upright.imag, ground.imag], -1).reshape(-1, 3).astype("f4"),
        np.stack([u, v], -1).reshape(-1, 2).astype("f4"),
        (ring + 1).ravel().astype("i4"),
        (first + np.array([0, 1, around + 1, around + 1, 1, around + 2], "u4")).reshape(-1, 3),
    )


def camera_at(angle):
    c, s = np.cos(angle), np.sin(angle)
    turn = np.array([[c, 0, s, 0], [0, 1, 0, 0], [-s, 0, c, 0], [0, 0, 0, 1]])
    tilt = np.array([[1, 0, 0, 0], [0, 0.8, -0.6, 0], [0, 0.6, 0.8, 3.5], [0, 0, 0, 1]])
    scale = FAR / (FAR - NEAR)
    lens = np.array([[2.2, 0, 0, 0], [0, 2.2, 0, 0], [0, 0, scale, -NEAR * scale], [0, 0, 1, 0]])
    return (lens @ tilt @ turn).astype("f4")


def pattern(u, v):
    """Smooth, so that filtering the texture gives the same as this, to within a step or two."""
    return np.rint(255 * np.stack([u, v, 0.5 + 0.5 * np.sin(20 * u), np.ones_like(u)], -1)).astype("u1")


@dataclass
class MeshJob(Job):
    """An input is the number of a camera."""

    triangles: int
    size: tuple[int, int]

    labelled = False

    @cached_property
    def mesh(self):
        return chain(self.triangles)

    @cached_property
    def cameras(self):
        return [camera_at(0.9 * index) for index in self.inputs]

    def by_column(self):
        return [camera.T.tobytes() for camera in self.cameras]

    @cached_property
    def picture(self):
        return pattern(*np.meshgrid(*[(np.arange(512) + 0.5) / 512] * 2))

    def expect(self, index):
        mesh, stride = self.mesh, stride_for(self.size)
        clip = np.c_[mesh.position, np.ones(len(mesh.position))] @ self.cameras[index].T
        corners = (clip[:, :3] / clip[:, 3:])[mesh.faces]
        fragments = rasterize(corners[..., :2], self.size, stride, corners[..., 2])
        faces = mesh.faces[fragments.triangles]
        closeness = 1 / clip[faces, 3:]
        uv = fragments.mix(mesh.uv[faces] * closeness) / fragments.mix(closeness)
        images = [
            (fragments.image(pattern(*uv.T), 0), 4),
            (fragments.image(fragments.mix(corners[fragments.triangles, :, 2]), 1), 1e-4),
            (fragments.image(mesh.part[faces[:, 0]], 0), 0),
        ]
        return [Expected(image, stride, slack, 0.001) for image, slack in images[: 3 if self.labelled else 1]]

    def isoshade_draw(self, device, formats, mesh):
        """`mesh` holds buffers or arrays."""
        pipeline = device.pipeline(project, label if self.labelled else paint, depth_test="less")
        target, cameras = device.target(*self.size, format=formats, depth=True), self.cameras
        geometry = iso.Geometry(indices=mesh.faces)
        inputs = {"position": mesh.position, "uv": mesh.uv, "part": mesh.part}
        inputs["image"] = device.texture(self.picture)

        def draw(index):
            target.clear()
            target.draw(pipeline, geometry, camera=cameras[index], **inputs)

        return draw, target

    def moderngl_draw(self, peer, buffers):
        gl, cameras = peer.gl, self.by_column()
        content = zip(buffers[:3], ("3f", "2f", "i"), Mesh._fields[:3], strict=True)
        fragment = GLSL_FRAGMENT if self.labelled else GLSL_COLOR
        vao = peer.vertex_array(GLSL_VERTEX, fragment, content, index_buffer=buffers.faces, skip_errors=True)
        texture, uniform = gl.texture((512, 512), 4, self.picture), vao.program["camera"]
        texture.repeat_x = texture.repeat_y = False
        layouts = [(4, "f1"), (1, "f4"), (1, "i4")] if self.labelled else [(4, "f1")]
        images = [gl.texture(self.size, channels, dtype=dtype) for channels, dtype in layouts]
        fbo = gl.framebuffer(images, gl.depth_renderbuffer(self.size))
        depth_copy = gl.framebuffer(images[1]) if self.labelled else None
        fbo.use()
        gl.enable(gl.DEPTH_TEST)

        def draw(index):
            fbo.clear()
            if depth_copy:
                depth_copy.clear(1)
                fbo.use()  # that clear left its own write masks set
            texture.use()
            uniform.write(cameras[index])
            vao.render()

        return draw, fbo


@dataclass
class Picture(MeshJob):
    anew: bool = False  # whether the mesh is uploaded for each frame

    inputs = range(2)

    def on_isoshade(self, peer):
        mesh = self.mesh if self.anew else Mesh(*map(peer.device.buffer, self.mesh))
        draw, target = self.isoshade_draw(peer.device, "rgba8", mesh)

        def read(index):
            draw(index)
            return [target.read()]

        return {"read": read}

    def on_moderngl(self, peer):
        buffers = Mesh(*(peer.gl.buffer(array, dynamic=self.anew) for array in self.mesh))
        draw, fbo = self.moderngl_draw(peer, buffers)

        def uploading(index):
            for buffer, array in zip(buffers, self.mesh, strict=True):
                buffer.write(array)
            draw(index)

        return peer.frames(uploading if self.anew else draw, fbo)


@dataclass
class Views(MeshJob):
    stream: int

    inputs = range(RING + 2)
    labelled, lead_in = True, RING + 1

    def on_isoshade(self, peer):
        device, formats = peer.device, {"color": "rgba8", "id": "r32i"}
        draw, target = self.isoshade_draw(device, formats, Mesh(*map(device.buffer, self.mesh)))
        images = target["color"], target.depth, target["id"]

        def read_async(indices):
            pending = []
            for index in indices:
                draw(index)
                pending.append([image.read_async() for image in images])
                device.flush()
                if len(pending) == RING:
                    yield [read.result() for read in pending.pop(0)]

        return {"read_async": read_async}

    def on_moderngl(self, peer):
        return peer.streams(*self.moderngl_draw(peer, Mesh(*map(peer.gl.buffer, self.mesh))))

    def on_zengl(self, peer):
        gl, mesh, cameras = peer.gl, self.mesh, self.by_column()
        clears = {"rgba8unorm": (0.0,) * 4, "r32float": 1.0, "r32sint": 0, "depth24plus": 1.0}
        images = [peer.image(self.size, format, clear) for format, clear in clears.items()]
        texture = gl.image((512, 512), "rgba8unorm", self.picture.reshape(-1))
        sampler = {"type": "sampler", "binding": 0, "image": texture}
        sampler |= dict.fromkeys(("min_filter", "mag_filter"), "linear")
        sampler |= dict.fromkeys(("wrap_x", "wrap_y"), "clamp_to_edge")
        pipeline = gl.pipeline(
            vertex_shader=GLSL_VERTEX,
            fragment_shader=GLSL_FRAGMENT,
            layout=[{"name": "image", "binding": 0}],
            resources=[sampler],
            uniforms={"camera": [0.0] * 16},
            framebuffer=images,
            vertex_buffers=[
                peer.bind(gl.buffer(mesh[n].reshape(-1)), layout, n)[0]
                for n, layout in enumerate(("3f", "2f", "1i"))
            ],
            index_buffer=gl.buffer(mesh.faces.reshape(-1), index=True),
            vertex_count=mesh.faces.size,
        )
        uniform = pipeline.uniforms["camera"]

        def draw(index):
            for image in images:
                image.clear()
            uniform[:] = cameras[index]
            pipeline.render()

        return peer.streams(draw, images[:3])

    def on_wgpu(self, peer):
        gpu, mesh, cameras, extent = peer.gpu, self.mesh, self.by_column(), (512, 512, 1)
        texture = gpu.create_texture(size=extent, format="rgba8unorm", usage="TEXTURE_BINDING|COPY_DST")
        gpu.queue.write_texture({"texture": texture}, self.picture, {"bytes_per_row": 2048}, extent)
        resources = texture.create_view(), gpu.create_sampler(min_filter="linear", mag_filter="linear")
        kinds = enumerate(("texture", "sampler"))
        layout = gpu.create_bind_group_layout(
            entries=[{"binding": n, "visibility": "FRAGMENT", kind: {}} for n, kind in kinds]
        )
        entries = [{"binding": n, "resource": resource} for n, resource in enumerate(resources)]
        group = gpu.create_bind_group(layout=layout, entries=entries)
        pipeline = peer.pipeline(
            WGSL,
            ["rgba8unorm", "r32sint"],
            gpu.create_pipeline_layout(bind_group_layouts=[layout], immediate_size=64),
            [
                {
                    "array_stride": mesh[n].strides[0],
                    "attributes": [{"format": format, "offset": 0, "shader_location": n}],
                }
                for n, format in enumerate(("float32x3", "float32x2", "sint32"))
            ],
            depth_stencil={"format": "depth32float", "depth_write_enabled": True, "depth_compare": "less"},
        )
        buffers = Mesh(*(gpu.create_buffer_with_data(data=array, usage="VERTEX|INDEX") for array in mesh))

        def draw(render, index):
            render.set_pipeline(pipeline)
            render.set_bind_group(0, group)
            render.set_immediates(0, cameras[index], 0, 64)
            for slot, buffer in enumerate(buffers[:3]):
                render.set_vertex_buffer(slot, buffer)
            render.set_index_buffer(buffers.faces, "uint32")
            render.draw_indexed(mesh.faces.size)

        images = [("rgba8unorm", (0, 0, 0, 0)), ("depth32float", 1), ("r32sint", (0, 0, 0, 0))]
        return peer.streams(*peer.renderer(draw, self.size, images))
