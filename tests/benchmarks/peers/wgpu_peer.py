"""wgpu-py on Vulkan."""

import math
import struct

import numpy as np
import wgpu
from wgpu.backends.wgpu_native import extras

from .common import CLEAR, RING, plain, ring

SRGB = "rgba8unorm-srgb"
LAYOUTS = {SRGB: (4, "u1"), "rgba8unorm": (4, "u1"), "depth32float": (1, "f4"), "r32sint": (1, "i4")}
TRIANGLE = """%s
struct Out { @builtin(position) position: vec4f, @location(0) color: vec3f }
@vertex fn vertex(@builtin(vertex_index) v: u32, @builtin(instance_index) instance: u32) -> Out {
    var P = array(vec2f(0, -0.6), vec2f(0.6, 0.6), vec2f(-0.6, 0.6));
    var C = array(vec3f(1, 0, 0), vec3f(0, 1, 0), vec3f(0, 0, 1));
    let d = %s;
    let p = P[v] * d.w;
    let c = cos(d.z);
    let s = sin(d.z);
    return Out(vec4f(p.x * c - p.y * s + d.x, -(p.x * s + p.y * c + d.y), 0, 1), C[v]);
}
@fragment fn fragment(in: Out) -> @location(0) vec4f { return vec4f(in.color, 1); }"""


class Readback:
    """One mappable buffer for all the arrays of a frame, which are views of it until the next `claim`."""

    def __init__(self, gpu, layouts, mode="READ"):
        self.mode, self.parts, size = mode, [], 0
        for shape, dtype in layouts:
            self.parts.append((shape, dtype, size))
            size += math.prod(shape) * np.dtype(dtype).itemsize
        self.buffer = gpu.create_buffer(size=size, usage="MAP_READ|COPY_DST")

    def claim(self):
        if self.buffer.map_state == "mapped":
            self.buffer.unmap()
        return self.buffer

    def request(self):
        self.promise = self.buffer.map_async(self.mode)

    def view(self):
        self.promise.sync_wait()
        memory = self.buffer.read_mapped(copy=False)
        return [np.ndarray(shape, dtype, memory, offset) for shape, dtype, offset in self.parts]


class Peer:
    distribution = "wgpu"

    def __init__(self, name):
        self.name = name
        extras.set_instance_extras(backends=["Vulkan"])
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        self.gpu = adapter.request_device_sync(
            required_features=["immediates"], required_limits={"max-immediate-size": 64}
        )
        self.driver = adapter.summary
        self.hardware = adapter.info["adapter_type"] != "CPU"

    def pipeline(self, code, formats, layout="auto", buffers=(), **options):
        module = self.gpu.create_shader_module(code=code)
        return self.gpu.create_render_pipeline(
            layout=layout,
            vertex={"module": module, "entry_point": "vertex", "buffers": list(buffers)},
            fragment={
                "module": module,
                "entry_point": "fragment",
                "targets": [{"format": f} for f in formats],
            },
            **options,
        )

    def triangle(self, head, place, layout="auto"):
        return self.pipeline(TRIANGLE % (head, place), [SRGB], layout)

    def group(self, pipeline, *buffers):
        entries = [{"binding": n, "resource": {"buffer": buffer}} for n, buffer in enumerate(buffers)]
        return self.gpu.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def spin(self, size):
        layout = self.gpu.create_pipeline_layout(bind_group_layouts=[], immediate_size=4)
        pipeline = self.triangle("var<immediate> angle: f32;", "vec4f(0, 0, angle, 1)", layout)

        def draw(render, angle):
            render.set_pipeline(pipeline)
            render.set_immediates(0, struct.pack("f", angle), 0, 4)
            render.draw(3)

        return self.renderer(draw, size)

    def first_frame(self, size):
        start, layouts = self.spin(size)
        return start(Readback(self.gpu, layouts), 0.0).view()

    def renderer(self, draw, size, images=((SRGB, CLEAR),)):
        """Returns `start(readback, input)`, which submits a frame, and the layouts of its arrays."""
        extent, attachments, textures = (*size, 1), {"color_attachments": []}, []
        for format, clear in images:
            texture = self.gpu.create_texture(size=extent, format=format, usage="RENDER_ATTACHMENT|COPY_SRC")
            textures.append(texture)
            view = {"view": texture.create_view()}
            if format == "depth32float":
                depth = {"depth_clear_value": clear, "depth_load_op": "clear", "depth_store_op": "store"}
                attachments["depth_stencil_attachment"] = view | depth
            else:
                color = {"clear_value": clear, "load_op": "clear", "store_op": "store"}
                attachments["color_attachments"].append(view | color)

        def start(readback, value):
            encoder = self.gpu.create_command_encoder()
            render = encoder.begin_render_pass(**attachments)
            draw(render, value)
            render.end()
            buffer = readback.claim()
            for texture, (_, _, offset) in zip(textures, readback.parts, strict=True):
                destination = {"buffer": buffer, "offset": offset, "bytes_per_row": size[0] * 4}
                encoder.copy_texture_to_buffer({"texture": texture}, destination, extent)
            self.gpu.queue.submit([encoder.finish()])
            readback.request()
            return readback

        return start, [((*size[::-1], LAYOUTS[format][0]), LAYOUTS[format][1]) for format, _ in images]

    def kernel(self, code, buffers, groups, layout):
        """Returns `run(staging)`, which fills the first buffer if given `staging`, and reads the last."""
        stage = {"module": self.gpu.create_shader_module(code=code), "entry_point": "main"}
        pipeline = self.gpu.create_compute_pipeline(layout="auto", compute=stage)
        group, readback = self.group(pipeline, *buffers), Readback(self.gpu, [layout])

        def run(staging=None):
            encoder = self.gpu.create_command_encoder()
            if staging is not None:
                encoder.copy_buffer_to_buffer(staging, 0, buffers[0], 0, staging.size)
            compute = encoder.begin_compute_pass()
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, group)
            compute.dispatch_workgroups(*groups)
            compute.end()
            encoder.copy_buffer_to_buffer(buffers[-1], 0, readback.claim(), 0, buffers[-1].size)
            self.gpu.queue.submit([encoder.finish()])
            readback.request()
            return readback.view()

        return run

    def frames(self, start, layouts):
        usual = Readback(self.gpu, layouts)
        nosync = Readback(self.gpu, layouts, "READ_NOSYNC")  # an internal mode, which saves a submit
        return {
            "view": lambda value: start(usual, value).view(),
            "nosync_view": lambda value: start(nosync, value).view(),
        }

    def streams(self, start, layouts):
        def pipelined():
            slots = [Readback(self.gpu, layouts, "READ_NOSYNC") for _ in range(RING)]
            return ring(lambda slot, value: start(slots[slot], value), lambda slot: slots[slot].view())

        copied = pipelined()
        return {
            "plain_view": plain(self.frames(start, layouts)["nosync_view"]),
            "ring_view": pipelined(),
            "ring_kept": lambda inputs: ([view.copy() for view in views] for views in copied(inputs)),
        }

    def tidy(self):
        """Its objects free themselves."""
