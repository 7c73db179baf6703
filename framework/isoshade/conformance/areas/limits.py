"""The limits that a back end declares can be reached, and what is past them is refused by name."""

from typing import Annotated

import numpy as np

import isoshade as iso
from isoshade import ir, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect, noise, refused
from isoshade.conformance.rig import WHITE, Probed, box, canvas, column, flat_color, red, show

_VEC4 = ir.Vector(ir.FLOAT, 4)

# Where a back end declares more, as one on the CPU may, only this much is tried.
_MOST_VECTORS = 32
_MOST_TEXELS = 1 << 15
_MOST_BYTES = 1 << 16


@case()
def image_size(device: iso.Device) -> None:
    limit = device.info.limits.image_size
    side, pipeline = min(limit, _MOST_TEXELS), flat_color(device)
    for size, half in (((side, 1), box(4, 0, 8, 8)), ((1, side), box(0, 4, 8, 8))):
        target = device.target(*size)
        target.draw(pipeline, at=half, color=WHITE)
        expect(f"half of a target of {size}", red(target).ravel(), 255 * (np.arange(side) >= side // 2))
    with refused("a target past the limit", naming="image_size"):
        device.target(limit + 1, 1)


@case("textures", each=[("array", "image_layers"), ("3d", "image_size_3d")])
def layers(device: iso.Device, option: tuple[ir.ImageKind, str]) -> None:
    kind, name = option
    limit = getattr(device.info.limits, name)
    texels = noise(min(limit, _MOST_TEXELS), 1, 1, 4).astype(np.uint8)
    expect("the layers", device.texture(texels, kind=kind).read(), texels)
    with refused("a texture past the limit", naming=name):
        device.texture(np.broadcast_to(texels[0], (limit + 1, 1, 1, 4)), kind=kind)


@case()
def attributes(device: iso.Device) -> None:
    count = min(device.info.limits.attributes, _MOST_VECTORS)

    @iso.vertex
    def shader(
        index: iso.VertexIndex, parts: iso.PerInstance[Annotated[list[vec4], iso.Length(count)]]
    ) -> Probed:
        total = vec4(0)
        for n in range(count):
            total += parts[n] * (n + 1)
        return Probed(column(index, 0, 1), total)

    target, parts = canvas(device), noise(1, count, 4)
    target.draw(device.pipeline(shader, show, topology="triangle_strip"), 4, parts=parts)
    expect(f"a weighted sum of {count} attributes", target.read(), np.arange(1, count + 1) @ parts[0])


@case()
def varyings(device: iso.Device) -> None:
    count = min(device.info.limits.varyings, _MOST_VECTORS)

    @iso.struct
    class Many:
        position: iso.Position
        parts: Annotated[list[vec4], iso.Length(count)]

    @iso.vertex
    def send(at: vec4, parts: iso.Uniform[Annotated[list[vec4], iso.Length(count)]]) -> Many:
        return Many(at, parts)

    @iso.fragment
    def receive(v: Many) -> vec4:
        return v.parts[int(v.position.x)]

    target, parts = device.target(count, 1, format="rgba32f"), noise(count, 4)
    target.draw(device.pipeline(send, receive), at=box(), parts=parts)
    expect(f"{count} varyings", target.read()[0], parts, 0.01)


def _fragment(variables: list[ir.Variable], results: dict[str, ir.Expression]) -> ir.Prebuilt:
    outputs = [ir.Variable(name, _VEC4, ir.Space.OUTPUT) for name in results]
    body = tuple(ir.Assign(ir.Load(_VEC4, output), results[output.name]) for output in outputs)
    return ir.Prebuilt(
        ir.Module("many", "fragment", (*variables, *outputs), ir.Function("main", (), None, body))
    )


@case()
def color_images(device: iso.Device) -> None:
    names = [f"image{n}" for n in range(min(device.info.limits.color_images, _MOST_VECTORS))]
    shader = _fragment([], {name: ir.Constant(_VEC4, (n + 1.0,) * 4) for n, name in enumerate(names)})
    target = canvas(device, dict.fromkeys(names, "r32f"))
    target.draw(device.pipeline(iso.fullscreen, shader), 3)
    for n, name in enumerate(names):
        expect(name, target[name].read(), n + 1)


def _read(variable: ir.Variable) -> ir.Expression:
    zero, corner = ir.Constant(ir.INT, 0), ir.Constant(ir.Vector(ir.INT, 2), (0, 0))
    if variable.space is ir.Space.STORAGE:
        return ir.Index(_VEC4, ir.Load(variable.type, variable), zero)
    if variable.space is ir.Space.IMAGE:
        return ir.TextureRead(_VEC4, "load", variable, (corner,))
    return ir.TextureRead(_VEC4, "fetch", variable, (corner, zero))


def _check_bindings(device: iso.Device, limit: int, type: ir.Type, space: ir.Space) -> None:
    """Reads a number from each of as many bindings as are allowed; one, if that is none."""
    variables = [ir.Variable(f"input{n}", type, space) for n in range(np.clip(limit, 1, _MOST_VECTORS))]
    pixel = ir.Variable("pixel", _VEC4, ir.Space.INPUT, builtin=ir.Builtin.FRAG_COORD)
    x = ir.Operation(ir.INT, "convert", (ir.Swizzle(ir.FLOAT, ir.Load(_VEC4, pixel), (0,)),))
    every = ir.Construct(ir.Array(_VEC4, len(variables)), tuple(map(_read, variables)))
    pipeline = device.pipeline(
        iso.fullscreen, _fragment([*variables, pixel], {"": ir.Index(_VEC4, every, x)})
    )
    values = noise(len(variables), 1, 1, 4).astype(np.float32)
    inputs = {
        variable.name: device.buffer(value)
        if space is ir.Space.STORAGE
        else device.texture(value, filter="nearest")
        for variable, value in zip(variables, values, strict=True)
    }
    target = device.target(len(variables), 1, format="rgba32f")
    target.draw(pipeline, 3, **inputs)
    expect(f"{len(variables)} bindings", target.read()[0], values[:, 0, 0])


@case("textures")
def textures(device: iso.Device) -> None:
    _check_bindings(device, device.info.limits.textures, ir.Texture("2d"), ir.Space.TEXTURE)


@case("storage")
def buffers(device: iso.Device) -> None:
    _check_bindings(device, device.info.limits.buffers, ir.Array(_VEC4, None), ir.Space.STORAGE)


@case("images")
def images(device: iso.Device) -> None:
    _check_bindings(device, device.info.limits.images, ir.Image("2d"), ir.Space.IMAGE)


@case()
def uniform_bytes(device: iso.Device) -> None:
    count = min(device.info.limits.uniform_bytes, _MOST_BYTES) // 16

    @iso.fragment
    def shader(pixel: iso.FragCoord, table: iso.Uniform[Annotated[list[vec4], iso.Length(count)]]) -> vec4:
        return table[count - 1 - int(pixel.x)]

    target, table = canvas(device), noise(count, 4)
    target.draw(device.pipeline(iso.fullscreen, shader), 3, table=table)
    expect("the end of a full uniform block", target.read(), table[:-9:-1])


@case("compute")
def workgroup_and_shared_bytes(device: iso.Device) -> None:
    limits = device.info.limits
    side = max(min(limits.workgroup[0], limits.workgroup_invocations, 1024), 1)
    words = max(min(limits.shared_bytes, _MOST_BYTES) // 4, side)

    @iso.compute(workgroup=side)
    def shader(
        index: iso.LocalIndex,
        memory: iso.Shared[Annotated[list[int], iso.Length(words)]],
        seen: iso.Storage[int],
    ) -> None:
        memory[words - 1 - index] = index
        iso.barrier()
        seen[index] = memory[words - side + index]

    seen = device.buffer(np.zeros(side, np.int32))
    device.kernel(shader).run(side, seen=seen)
    expect(
        f"{side} invocations, reversed through the end of shared memory", seen.read(), np.arange(side)[::-1]
    )
