"""Targets that hold many pictures. Each must be just what a plain target would hold."""

from typing import Any

import numpy as np

import isoshade as iso
from isoshade import ivec2, mat4, vec2, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect
from isoshade.conformance.rig import (
    SIZE,
    WHITE,
    Probed,
    box,
    canvas,
    clip,
    flat_color,
    inside,
    red,
    require,
    show,
)

_PICTURES = 3
_BOXES = np.stack([box(n, 2 * n, n + 3, 8) for n in range(_PICTURES)])
_INSIDE = np.stack([inside(n, 2 * n, n + 3, 8) for n in range(_PICTURES)])
_HOLDERS = ["array", "buffer"]


def _held(device: iso.Device, holder: str, values: Any) -> object:
    return iso.each(values if holder == "array" else device.buffer(values))


@iso.vertex
def _numbered(at: vec4, picture: iso.BatchIndex) -> Probed:
    return Probed(at, vec4(picture))


@iso.fragment
def _both_numbers(v: Probed, picture: iso.BatchIndex) -> vec4:
    return vec4(v.at.x, picture, 1, 1)


def _check_numbers(device: iso.Device, pictures: int) -> None:
    target = device.target(2, 1, format="rgba32f", batch=pictures)
    target.draw(device.pipeline(_numbered, _both_numbers), at=box())
    wanted = np.ones((pictures, 1, 2, 4))
    wanted[..., :2] = np.arange(pictures)[:, None, None, None]
    expect("the picture's number in each stage", target.read(), wanted)


@case(each=[1, _PICTURES])
def both_stages_know_the_picture(device: iso.Device, pictures: int) -> None:
    _check_numbers(device, pictures)


@case("batches")
def an_image_has_any_number_of_layers(device: iso.Device) -> None:
    require(device, "batches")
    _check_numbers(device, device.info.limits.image_layers + 2)


@case("layers")
def the_vertex_stage_reaches_every_layer(device: iso.Device) -> None:
    require(device, "layers")
    _check_numbers(device, device.info.limits.image_layers + 2)


@case()
def a_plain_target_is_picture_zero(device: iso.Device) -> None:
    target = device.target(1, 1, format="rgba32f")
    target.draw(device.pipeline(_numbered, _both_numbers), at=box())
    expect("the picture's number in each stage", target.read()[0, 0], [0, 0, 1, 1])


@case()
def a_clear_reaches_every_picture(device: iso.Device) -> None:
    target = canvas(device, {"color": "rgba32f", "id": "r32i"}, depth=True, batch=_PICTURES)
    target.clear((1, 2, 3, 4), id=-1, depth=0.25)
    target.clear(None, id=7, depth=None)
    shape = _PICTURES, SIZE, SIZE
    expect("the colour", target["color"].read(), np.broadcast_to([1, 2, 3, 4], (*shape, 4)))
    expect("the ids", target["id"].read_async().result(), np.full((*shape, 1), 7))
    expect("the depth", target.depth.read(), np.full(shape, 0.25))


@iso.vertex
def _seen(at: vec4, camera: iso.Uniform[mat4]) -> vec4:
    return camera @ at


@iso.fragment
def _tinted(color: iso.Uniform[vec4], gain: iso.Uniform[float]) -> vec4:
    return color * gain


@case(each=_HOLDERS)
def uniforms_differ(device: iso.Device, holder: str) -> None:
    cameras = np.tile(np.eye(4), (_PICTURES, 1, 1))
    cameras[:, 0, 3] = np.arange(_PICTURES) * 2 / SIZE
    target = canvas(device, batch=_PICTURES)
    target.draw(
        device.pipeline(_seen, _tinted),
        at=box(0, 1, 2, 5),
        camera=_held(device, holder, cameras),
        color=WHITE,
        gain=_held(device, holder, [1, 2, 3]),
    )
    expect("each picture's box", red(target), [inside(n, 1, n + 2, 5) * (n + 1) for n in range(_PICTURES)])


@case(each=_HOLDERS)
def attributes_differ(device: iso.Device, holder: str) -> None:
    target = canvas(device, batch=_PICTURES)
    corners = _held(device, holder, _BOXES[:, [0, 1, 2, 5]])
    target.draw(flat_color(device), np.array([[0, 1, 2], [2, 1, 3]]), at=corners, color=WHITE)
    expect("each picture's box", red(target), _INSIDE)


@iso.vertex
def _stacked(at: vec4, number: iso.InstanceIndex, shade: iso.PerInstance[float]) -> Probed:
    return Probed(at + vec4(0, number / 4, 0, 0), vec4(shade))


def _check_rows(device: iso.Device, geometry: iso.Geometry, shared: bool, rows: int) -> None:
    shades = np.arange(1.0, 1 + 4 * _PICTURES).reshape(_PICTURES, 4)
    target = canvas(device, batch=_PICTURES)
    given = shades[0] if shared else iso.each(shades)
    target.draw(device.pipeline(_stacked, show), geometry, at=box(0, 0, 8, 1), shade=given)
    wanted = np.zeros((_PICTURES, SIZE))
    wanted[:, :rows] = shades[0, :rows] if shared else shades[:, :rows]
    expect("a row for each instance", red(target)[..., 0], wanted)


@case(each=["shared", "each"])
def instances_are_drawn_in_every_picture(device: iso.Device, shades: str) -> None:
    _check_rows(device, iso.Geometry(), shades == "shared", 4)


@case("indirect", each=["shared", "each"])
def commands_count_for_every_picture(device: iso.Device, shades: str) -> None:
    commands = np.array([(6, 3, 0)], iso.dtype(iso.DrawCommand))
    _check_rows(device, iso.Geometry(indirect=device.buffer(commands)), shades == "shared", 3)


@iso.fragment
def _looked_up(at: iso.FragCoord, table: iso.Storage[vec2]) -> vec4:
    return vec4(table[int(at.x)], len(table), 1)


@case("storage", each=_HOLDERS)
def storage_differs_and_ends_with_its_picture(device: iso.Device, holder: str) -> None:
    tables = np.arange(_PICTURES * 6.0).reshape(_PICTURES, 3, 2)
    target = canvas(device, batch=_PICTURES)
    target.draw(device.pipeline(iso.fullscreen, _looked_up), 3, table=_held(device, holder, tables))
    row = target.read()[:, 0]
    expect("the elements, and then the last", row[..., :2], tables[:, np.minimum(np.arange(SIZE), 2)])
    expect("the length", row[..., 2], 3)


@iso.fragment
def _counted(at: iso.FragCoord, columns: iso.Storage[int], total: iso.Storage[int]) -> vec4:
    iso.atomic_add(columns, int(at.x), 1)
    iso.atomic_add(total, 0, 1)
    return vec4(1)


@case("fragment_stores")
def stores_stay_in_their_picture(device: iso.Device) -> None:
    columns, total = device.buffer(np.zeros((_PICTURES, 4), "i4")), device.buffer(np.zeros(1, "i4"))
    canvas(device, batch=_PICTURES).draw(
        device.pipeline(_numbered, _counted), at=iso.each(_BOXES), columns=iso.each(columns), total=total
    )
    expect("the pixels in each picture's first columns", columns.read(), _INSIDE.sum(1)[:, :4])
    expect("the pixels in all", total.read(), _INSIDE.sum())


@iso.fragment
def _sampled(at: iso.FragCoord, image: iso.Texture2D) -> vec4:
    size = image.size()
    return vec4(image.sample(at.xy / SIZE).x, image.fetch(ivec2(at.xy)).x, size.x, size.y)


@case("textures", each=["texture", "target"])
def textures_differ(device: iso.Device, holder: str) -> None:
    source: iso.Texture | iso.Target
    if holder == "texture":
        source = device.texture(_INSIDE, kind="array")
    else:
        source = canvas(device, "rgba8", batch=_PICTURES)
        source.draw(flat_color(device), at=iso.each(_BOXES), color=WHITE)
    target = canvas(device, batch=_PICTURES)
    target.draw(device.pipeline(iso.fullscreen, _sampled), 3, image=iso.each(source))
    pixels = target.read()
    expect("the samples and fetches", pixels[..., :2], np.stack([_INSIDE] * 2, -1))
    expect("the size", pixels[..., 2:], SIZE)


@iso.fragment
def _shadowed(at: iso.FragCoord, depths: iso.DepthTexture) -> vec4:
    return vec4(depths.compare(at.xy / SIZE, 0.75))


@case("depth_arrays")
def depths_are_compared_in_their_picture(device: iso.Device) -> None:
    depths = canvas(device, None, depth=True, batch=_PICTURES)
    depths.draw(device.pipeline(_numbered), at=iso.each(_BOXES))
    target = canvas(device, batch=_PICTURES)
    target.draw(device.pipeline(iso.fullscreen, _shadowed), 3, depths=iso.each(depths))
    expect("the light beside each box", red(target), ~_INSIDE)


@iso.struct
class _Labelled:
    color: vec4
    id: int


@iso.fragment
def _labelled(color: iso.Uniform[vec4], id: iso.Uniform[int]) -> _Labelled:
    return _Labelled(color, id)


def _scene(device: iso.Device, samples: int, batch: int | None, corners: object) -> list[Array]:
    """Two passes of slanted triangles, the second through a view."""
    target = canvas(device, {"color": "rgba8", "id": "r32i"}, depth=True, samples=samples, batch=batch)
    pipeline = device.pipeline(_numbered, _labelled, depth_test="less")
    target.clear(id=-1)
    target.draw(pipeline, at=clip([(0, 1), (2, 8), (8, 3)], 0.4), color=(1, 0, 0, 1), id=1)
    device.flush()
    target.view(viewport=(1, 0, 6, 8), scissor=(2, 1, 6, 6)).draw(pipeline, at=corners, color=WHITE, id=2)
    return [image.read() for image in (target["color"], target["id"], target.depth)]


@case(each=[1, 4])
def pictures_match_plain_targets(device: iso.Device, samples: int) -> None:
    corners = np.stack([clip([(n, 0), (0.3, 7.6 - n), (7.9, 5)], [0.1, 0.9, 0.3]) for n in range(_PICTURES)])
    plain = [_scene(device, samples, None, each) for each in corners]
    images = _scene(device, samples, _PICTURES, iso.each(corners))
    for number, name in enumerate(("colour", "id", "depth")):
        expect(f"the {name}", images[number], [picture[number] for picture in plain])
