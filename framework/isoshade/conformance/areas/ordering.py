"""Calls take effect in order, each with the values of its own time, and each stands alone."""

import numpy as np

import isoshade as iso
from isoshade import vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect, noise
from isoshade.conformance.rig import WHITE, Probed, X, box, canvas, column, flat_color, red, show


@case()
def a_draw_sees_an_array_as_it_was(device: iso.Device) -> None:
    target, pipeline = canvas(device), flat_color(device)
    at, color = box(), np.zeros(4, np.float32)
    for n in range(8):
        at[:], color[:] = box(n, 0, n + 1, 8), n
        target.draw(pipeline, at=at, color=color)
    at[:], color[:] = 0, -1
    expect("eight draws from one pair of arrays", red(target), range(8))


@case()
def a_draw_sees_a_buffer_as_it_was(device: iso.Device) -> None:
    target, pipeline, at = canvas(device), flat_color(device), device.buffer(box())
    for n in range(8):
        at.write(box(n, 0, n + 1, 8))
        target.draw(pipeline, at=at, color=(n, 0, 0, 0))
    at.write(box())
    expect("eight draws with a write before each", red(target), range(8))


@iso.fragment
def _first_element(values: iso.Storage[vec4]) -> vec4:
    return values[0]


@case("storage")
def a_fragment_sees_storage_as_it_was(device: iso.Device) -> None:
    target, pipeline = canvas(device), device.pipeline(iso.fullscreen, _first_element)
    values = device.buffer(np.zeros(4))
    for n in range(8):
        values.write(np.full(4, n))
        target.view(scissor=(n, 0, 1, 8)).draw(pipeline, 3, values=values)
    expect("eight draws with a write before each", red(target), range(8))


@iso.vertex
def _fetching(index: iso.VertexIndex, where: iso.Uniform[int], image: iso.Texture2D) -> Probed:
    return Probed(column(index, where, 8), image.fetch(iso.ivec2(0)))


@case("textures")
def a_vertex_sees_a_clear_of_its_texture(device: iso.Device) -> None:
    target, source = canvas(device), device.target(256, 256, format="rgba32f")  # its clear takes a while
    pipeline = device.pipeline(_fetching, show, topology="triangle_strip")
    for n in range(8):
        source.clear(n)
        target.draw(pipeline, 4, where=n, image=source)
    expect("eight draws with a clear before each", np.rint(red(target)), range(8))


@iso.fragment
def _first_texel(image: iso.Texture2D) -> vec4:
    return image.fetch(iso.ivec2(0))


@case("textures")
def a_draw_sees_a_texture_as_it_was(device: iso.Device) -> None:
    target, pipeline = canvas(device, "rgba8"), device.pipeline(iso.fullscreen, _first_texel)
    texels = np.zeros((1, 1, 4), np.uint8)
    image = device.texture(texels)
    for n in range(8):
        texels[:] = n
        image.write(texels)
        target.view(scissor=(n, 0, 1, 8)).draw(pipeline, 3, image=image)
    expect("eight draws with a write before each", red(target), range(8))


@case()
def large_writes_keep_their_place_and_their_values(device: iso.Device) -> None:
    values = noise(300_000).astype(np.int32)
    given = values.copy()
    buffer = device.buffer(given)
    first = buffer.read_async()
    buffer.write([-1], start=5)
    given += 1
    buffer.write(given[:200_000])
    buffer.write([-2], start=6)
    given[:] = 0
    expect("the read before the writes", first.result(), values)
    values[:200_000] += 1
    values[6] = -2
    expect("the read after them", buffer.read(), values)


@case()
def each_read_is_of_its_own_time_and_stays_so(device: iso.Device) -> None:
    target, pipeline = canvas(device), flat_color(device)
    for _ in range(3):  # later rounds reuse the memory of the first
        reads = []
        for n in range(12):
            target.clear((n, 0, 0, 0))
            target.draw(pipeline, at=box(0, 0, 4, 8), color=(-n, 0, 0, 0))
            reads.append(target.read_async())
            if n % 3 == 0:
                device.flush()
        frames = [read.result() for read in reversed(reads)][::-1]
        for n, frame in enumerate(frames):
            expect(f"frame {n}", frame[..., 0], np.where(X < 4, -n, n))


@iso.vertex
def _stripe(index: iso.VertexIndex, number: iso.InstanceIndex, where: iso.Uniform[int]) -> Probed:
    return Probed(column(index, where, 64), vec4(number))


@iso.fragment
def _tagged(v: Probed, tag: iso.Uniform[iso.ivec2], shade: iso.Uniform[float]) -> iso.ivec4:
    return iso.ivec4(tag, int(shade), int(v.at.x))


@case(each=[20, 300])
def a_run_of_draws_keeps_each_ones_uniforms(device: iso.Device, count: int) -> None:
    """A long run may reach the driver as one instanced draw."""
    target = device.target(64, 1, format="rgba32i")
    pipeline = device.pipeline(_stripe, _tagged, topology="triangle_strip")
    wanted = np.zeros((64, 4))
    for n in range(count):
        target.draw(pipeline, 4, where=n % 64, tag=(n, -1 - n), shade=n * 2.0)
        wanted[n % 64] = n, -1 - n, n * 2, 0
    expect("the last draw over each pixel", target.read()[0], wanted)


@case()
def no_state_leaks_into_a_clear_or_a_draw(device: iso.Device) -> None:
    target = canvas(device, "rgba8", depth=True)
    odd = flat_color(
        device,
        blend="add",
        color_mask="g",
        depth_test="less",
        depth_write=False,
        cull="front",
        depth_bias=(1e4, 1),
    )
    plain, view = (
        flat_color(device, depth_test="always"),
        target.view(viewport=(1, 1, 4, 4), scissor=(2, 2, 1, 1)),
    )
    view.draw(odd, at=box()[::-1], color=WHITE)
    target.clear((0.2, 0.2, 0.2, 0.2), depth=0.75)
    expect("the colour after a clear", target.read(), 51)
    expect("the depth after a clear", target.depth.read(), 0.75)
    view.draw(odd, at=box()[::-1], color=WHITE)
    target.draw(plain, at=box(z=0.875), color=(0.4, 0.4, 0.4, 0.4))
    expect("the colour after a draw", target.read(), 102)
    expect("the depth after a draw", target.depth.read(), 0.875, 1e-6)


@case()
def nothing_to_draw_changes_nothing(device: iso.Device) -> None:
    target, pipeline, none = canvas(device), flat_color(device), np.zeros((0, 4), np.float32)
    for geometry in (iso.Geometry(0), iso.Geometry(2), iso.Geometry(instances=0), iso.Geometry(indices=[])):
        target.draw(pipeline, geometry, at=box(), color=WHITE)
    for at in (none, device.buffer(none)):
        target.draw(pipeline, at=at, color=WHITE)
    expect("the target", target.read(), 0)
    expect("an empty buffer's shape", device.buffer(none).read().shape, (0, 4))


@iso.compute
def _add(
    id: iso.GlobalId, amounts: iso.Storage[int], factor: iso.Uniform[int], totals: iso.Storage[int]
) -> None:
    totals[id.x] = totals[id.x] * factor + amounts[id.x]


@case("compute")
def a_run_sees_values_as_they_were(device: iso.Device) -> None:
    kernel, totals, amounts = device.kernel(_add), device.buffer([0, 0]), device.buffer([0, 0])
    for n in (1, 2, 3):
        amounts.write([n, -n])
        kernel.run(2, amounts=amounts, factor=10**n, totals=totals)
        for nothing in (0, (2, 0), (2, 1, 0)):
            kernel.run(nothing, amounts=amounts, factor=0, totals=totals)
    expect("three runs, and some of no invocations", totals.read(), (102003, -102003))


@case(each=[12_000, 20_000])
def large_arrays_are_seen_as_they_were(device: iso.Device, vertices: int) -> None:
    """The smaller ones share scratch memory, of which they fill several blocks; the larger have their own."""
    target, pipeline, at = canvas(device), flat_color(device), np.zeros((vertices, 4), np.float32)
    for n in range(16):
        at[-6:] = box(n % 8, 0, n % 8 + 1, 8)
        target.draw(pipeline, iso.Geometry(6, first=vertices - 6), at=at, color=(n, 0, 0, 0))
        if n == 3:
            device.flush()
    expect("the last eight draws", red(target), range(8, 16))


@case()
def a_run_of_indexed_draws_blends_in_order(device: iso.Device) -> None:
    target, pipeline = canvas(device, "rgba8"), flat_color(device, blend="alpha")
    at, geometry = device.buffer(box()), iso.Geometry(indices=device.buffer([0, 0, 0, *range(6)]), first=3)
    for color in [(1, 0, 0, 1)] * 98 + [(0, 1, 0, 1), (0, 0, 1, 0.2)]:
        target.draw(pipeline, geometry, at=at, color=color)
    expect("red 98 times, then green, then a fifth of blue", target.read(), (0, 204, 51, 255), 2)
