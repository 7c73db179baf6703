"""One right call of each public callable, whose arguments are then spoilt one at a time."""

from typing import NamedTuple

import numpy as np

import isoshade as iso
from isoshade import testing, vec2, vec3, vec4
from support.host_shaders import COVER, Light, doubled, looked_up, placed, solid


class Call(NamedTuple):
    name: str
    function: object
    arguments: tuple
    keywords: dict


def _call(name, function, /, *arguments, **keywords):
    return Call(name, function, arguments, keywords)


@iso.compute
def takes_all(
    lights: iso.Storage[Light],
    light: iso.Uniform[Light],
    turn: iso.Uniform[iso.mat2],
    count: iso.Uniform[int],
    scale: iso.Uniform[float],
    on: iso.Uniform[bool],
    image: iso.Image2D,
) -> None:
    image.store(iso.ivec2(0), vec4(lights[count].power + light.power, turn[0].x * scale, float(on), 1))


def halved(x: float) -> float:
    return x / 2


def blank(device):
    return lambda frame: frame.target.clear(1)


def resources_of(device):
    """One of each kind, as each is wrong in most places."""
    target = device.target(2, 2)
    return {
        "a device": device,
        "a target": target,
        "a view": target.view(),
        "a texture": device.texture(np.zeros((2, 2), "u1")),
        "a buffer": device.buffer(np.zeros(6, "f4")),
        "a field": device.buffer(np.zeros(2, iso.dtype(Light)))["power"],
        "a pipeline": device.pipeline(placed, solid),
        "a kernel": device.kernel(doubled),
        "a read": target.read_async(),
        "a geometry": iso.Geometry(3),
        "a shader": doubled,
    }


def device_calls(device):
    target, texels = device.target(2, 2, depth=True), np.zeros((2, 2, 4), "u1")
    texture, buffer = device.texture(texels, mipmaps=True), device.buffer(np.zeros(6, "f4"))
    lights, pipeline = np.zeros(2, iso.dtype(Light)), device.pipeline(placed, solid)
    sampling = device.pipeline(iso.fullscreen, looked_up)
    draw = {"position": COVER, "color": (1, 1, 1, 1)}

    def drawn(*shaders, **options):
        target.draw(device.pipeline(*shaders, **options), **draw)

    def shaped(*counts, **options):
        target.draw(pipeline, iso.Geometry(*counts, **options), **draw)

    def debugged(*arguments, **options):
        with iso.debug_pixel(*arguments, **options):
            target.draw(pipeline, **draw)

    state = {
        "topology": "triangles",
        "cull": None,
        "depth_test": "less",
        "depth_write": True,
        "depth_bias": 0,
    }
    state |= {"blend": "add", "color_mask": "rg", "clip_space": "gl", "exact": True}
    sampler = {"filter": "linear", "wrap": "clamp"}
    uniforms = {"light": lights[0], "turn": np.eye(2), "count": 1, "scale": 1.0, "on": True}
    return [
        _call("open", lambda *given: iso.open(*given).close(), "numpy", 0),
        _call("Device.pipeline", drawn, placed, solid, **state),
        _call(
            "Blend", lambda *given: drawn(placed, solid, blend=iso.Blend(*given)), *["one"] * 4, "add", "add"
        ),
        _call("Device.kernel", device.kernel, doubled, exact=True),
        _call("Device.target", device.target, 2, 2, format="r8", depth=True, samples=1),
        _call("Device.target", lambda format: device.target(2, 2, format={"a": format}), "r8"),
        _call("Device.buffer", device.buffer, [1.0]),
        _call(
            "Device.texture",
            device.texture,
            texels,
            srgb=False,
            mipmaps=True,
            kind="2d",
            format=None,
            **sampler,
        ),
        _call("Device.texture", device.texture, texels, srgb=True, format=None),
        _call("Device.texture", device.texture, [texels], kind="array", format="rgba32i"),
        _call("Buffer.write", buffer.write, [1.0], 0),
        _call("Buffer.write", device.buffer(lights).write, lights),
        _call("Buffer.__getitem__", device.buffer(lights).__getitem__, "power"),
        _call("Texture.write", texture.write, texels, at=(0, 0), level=0),
        _call("Texture.read", texture.read, 0),
        _call("Texture.read_async", texture.read_async, 0),
        _call("Texture.sampled", texture.sampled, **sampler),
        _call("Texture.target", texture.target, level=0, layer=0, depth=False),
        _call("Target.clear", target.clear, 0, depth=1),
        _call("Target.clear", device.target(2, 2, format="r32i").clear, color=0),
        _call("Target.__getitem__", target.__getitem__, "color"),
        _call(
            "Target.view",
            lambda **rects: target.view(**rects).draw(pipeline, **draw),
            viewport=None,
            scissor=None,
        ),
        _call("Target.draw", target.draw, pipeline, 3, **draw),
        _call("View.draw", target.view().draw, sampling, 3, image=texture),
        _call("Geometry", shaped, 3, indices=[0, 1, 2], instances=1, first=0),
        _call("Geometry", shaped, indirect=[iso.DrawCommand(3, 1, 0)]),
        _call("DrawCommand", lambda *counts: shaped(indirect=[iso.DrawCommand(*counts)]), 3, 1, 0),
        _call("Kernel.run", device.kernel(doubled).run, 1, source=[1.0], result=buffer),
        _call("Kernel.run", device.kernel(takes_all).run, 1, lights=lights, image=texture, **uniforms),
        _call("debug_pixel", debugged, target, 0, 0, log=None),
    ]


def other_calls(device):
    scene, orbit, frame = iso.scene(size=(2, 2))(blank), iso.Orbit(), iso.Frame(device.target(2, 2))
    where = {"size": (2, 2), "backend": device, "device": None}
    pixels = np.zeros((2, 2, 4), "u1")
    declared = {
        "name": "a",
        "size": (2, 2),
        "format": "r8",
        "depth": False,
        "samples": 1,
        "period": 1,
        "expect": (),
    }
    source = "#version 450\nvoid main() { gl_Position = vec4(0); }"

    def frames(*arguments, **options):
        return next(iter(scene.frames(*arguments, **options)), None)

    def compiled(decorator):
        return lambda function: iso.compile(decorator(function), "ir")

    def corner() -> vec4:
        return vec4(0)

    def nothing() -> None:
        pass

    return [
        _call("compile", iso.compile, placed, "glsl"),
        _call("dtype", iso.dtype, vec3),
        _call("vertex", compiled(iso.vertex), corner),
        _call("fragment", compiled(iso.fragment), corner),
        _call("compute", lambda function: iso.compute(function), nothing),
        _call("compute", lambda workgroup: compiled(iso.compute(workgroup=workgroup))(nothing), 4),
        _call(
            "glsl",
            lambda *given, **more: iso.compile(iso.glsl(*given, **more), "ir"),
            source,
            "vertex",
            per_instance=(),
        ),
        _call("struct", iso.struct, type("Plain", (), {"__annotations__": {"x": float}})),
        _call("Length", iso.Length, 1),
        _call("Location", iso.Location, 1),
        _call("fullscreen", iso.fullscreen, 0),
        _call("a shader on the CPU", placed, vec2(0)),
        _call("perspective", iso.perspective, 1, 1, 1, 2),
        _call("orthographic", iso.orthographic, 0, 1, 0, 1, 0, 1),
        _call("look_at", iso.look_at, (0, 0, 1), (0, 0, 0), (0, 1, 0)),
        _call(
            "Orbit",
            lambda *given, **more: iso.Orbit(*given, **more).matrix(frame),
            (0, 0, 1),
            (0, 0, 0),
            fov=1,
            near=1,
            far=2,
        ),
        *(
            _call(f"Orbit.{name}", getattr(orbit, name), frame)
            for name in ("matrix", "view", "projection", "eye")
        ),
        _call(
            "scene",
            lambda setup, **options: iso.scene(**options)(setup).render(backend=device),
            blank,
            **declared,
        ),
        _call("Scene.render", scene.render, time=0, images=None, **where),
        _call("Scene.frames", frames, [0], images=None, executor=None, ahead=None, **where),
        _call(
            "Scene.record",
            scene.record,
            "a.gif",
            frames=1,
            fps=10,
            executor=None,
            ahead=None,
            progress=False,
            **where,
        ),
        _call("Scene.debug_pixel", scene.debug_pixel, 0, 0, time=0, log=None, **where),
        _call("testing.evaluate", testing.evaluate, halved, 1.0, backend=device),
        _call("testing.evaluate_many", testing.evaluate_many, halved, [(1.0,)], backend=device),
        _call("Scene.target", scene.target, device, (2, 2)),
        _call("testing.compare", testing.compare, pixels, pixels, 1),
        _call("testing.assert_image", testing.assert_image, pixels, pixels, 1, save_to="evidence"),
        _call("testing.assert_scene", testing.assert_scene, scene, "numpy"),
        _call("testing.project", testing.project, np.eye(4), (0, 0, 0), (2, 2)),
    ]
