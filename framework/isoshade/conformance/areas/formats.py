"""Every format, in every use that a back end could declare for it."""

from typing import Any

import numpy as np

import isoshade as iso
from isoshade import ir, ivec2, ivec4, uvec4, vec4
from isoshade.backend import ALL_FORMATS, DEPTH, Format
from isoshade.conformance.case import format_case
from isoshade.conformance.judging import ONE_LEVEL, Array, expect, from_srgb, noise, to_srgb
from isoshade.conformance.rig import Probed, X, box, canvas, flat_color, paint, place, probe, ramp, sample_2d

_COLORS = [format for format in ALL_FORMATS.values() if format is not DEPTH]
_FLOATS = [format for format in _COLORS if format.scalar is ir.FLOAT]
_WIDEST = {ir.FLOAT: "rgba32f", ir.INT: "rgba32i", ir.UINT: "rgba32u"}

# What sampling may lose: drivers filter 8-bit texels in little more than 8 bits.
_FILTERING = {"uint8": 1.5 / 255, "float16": 2**-9, "float32": 1e-5}


def _texels(format: Format, *shape: int) -> Array:
    """As stored. Floats are from -1 to 1, and use every bit of the format."""
    words = noise(*shape, format.channels, below=2**32)
    return np.asarray((words / 2**31 - 1 if "float" in format.dtype else words).astype(format.dtype))


def _seen(texels: Array, format: Format) -> Array:
    """What a shader sees of stored texels."""
    values = from_srgb(texels) if format.srgb else texels / 255 if format.is_unorm else texels
    missing = np.broadcast_to((0, 0, 0, 1)[format.channels :], (*texels.shape[:-1], 4 - format.channels))
    return np.concatenate([values, missing.astype(values.dtype)], axis=-1)


def _expect_stored(what: str, got: Array, seen: Array, format: Format, levels: float = ONE_LEVEL) -> None:
    """`seen` must be stored to the format's precision."""
    wanted = to_srgb(seen) if format.srgb else seen * 255 if format.is_unorm else seen
    expect(f"the dtype of {what}", got.dtype == format.dtype, True)
    expect(f"the channels of {what}", got.shape[-1], format.channels)
    precision = 1 if format.is_unorm else {"float16": 2**-10, "float32": 2**-23}.get(format.dtype, 0)
    expect(what, got, wanted[..., : format.channels], levels * precision)


@iso.fragment
def _paint_ints(color: iso.Uniform[ivec4]) -> ivec4:
    return color


@iso.fragment
def _paint_uints(color: iso.Uniform[uvec4]) -> uvec4:
    return color


_PAINT: dict[ir.Scalar, Any] = {ir.FLOAT: paint, ir.INT: _paint_ints, ir.UINT: _paint_uints}


def _half_drawn(device: iso.Device, format: Format, samples: int, edge: float) -> tuple[Array, Array, Array]:
    """The pixels, the colour drawn left of `edge`, and the colour of the clear."""
    over, under = _seen(_texels(format, 2), format)
    target = canvas(device, format.name, samples=samples)
    target.clear(under)
    target.draw(device.pipeline(place, _PAINT[format.scalar]), at=box(0, 0, edge, 8), color=over)
    return target.read(), over, under


@format_case("draw", _COLORS)
def draw(device: iso.Device, format: Format) -> None:
    got, over, under = _half_drawn(device, format, 1, 3)
    _expect_stored("the draw", got[:, :3], over, format, 0.5)
    _expect_stored("the clear", got[:, 3:], under, format, 0.5)


@format_case("draw", [ALL_FORMATS["rgba16f"]])
def a_finite_colour_stays_finite(device: iso.Device, format: Format) -> None:
    target = canvas(device, format.name)
    target.draw(flat_color(device), at=box(), color=(1e5, -65520, np.inf, np.nan))
    got = target.read().astype(float)
    expect("what is too large", got[..., :2], (65504, -65504))
    expect("whether infinity and NaN stay", np.isposinf(got[..., 2]) & np.isnan(got[..., 3]), np.array(True))


@format_case("multisample", _COLORS)
def multisample(device: iso.Device, format: Format) -> None:
    got, over, under = _half_drawn(device, format, 4, 3.5)
    _expect_stored("the draw", got[:, :3], over, format)
    _expect_stored("the clear", got[:, 4:], under, format)
    if format.scalar is ir.FLOAT:
        _expect_stored("the mean at the edge", got[:, 3], (over.astype(float) + under) / 2, format, 2)
    else:
        _expect_stored("sample 0 at the edge", got[:, 3], over, format)


@format_case("blend", _FLOATS)
def blend(device: iso.Device, format: Format) -> None:
    over, under = _seen(_texels(format, 2), format).astype(float)
    over[3] = 0.25
    target = canvas(device, format.name)
    target.clear(under)
    target.draw(flat_color(device, blend=("src_alpha", "one_minus_src_alpha")), at=box(), color=over)
    _expect_stored("the blend", target.read(), over / 4 + under * 3 / 4, format, 2)


@iso.fragment
def _fetch(v: Probed, image: iso.Texture2D) -> vec4:
    return image.fetch(ivec2(v.at.xy))


@iso.fragment
def _fetch_ints(v: Probed, image: iso.IntTexture2D) -> ivec4:
    return image.fetch(ivec2(v.at.xy))


@iso.fragment
def _fetch_uints(v: Probed, image: iso.UintTexture2D) -> uvec4:
    return image.fetch(ivec2(v.at.xy))


_FETCH: dict[ir.Scalar, Any] = {ir.FLOAT: _fetch, ir.INT: _fetch_ints, ir.UINT: _fetch_uints}


@format_case("sample", _COLORS)
def sample(device: iso.Device, format: Format) -> None:
    texels = _texels(format, 5, 3)
    texture = device.texture(texels, format=format.name, filter="nearest")
    expect("the texels read back", texture.read(), texels)
    places = [(x, y) for y in range(5) for x in range(3)]
    got = probe(device, _FETCH[format.scalar], places, _WIDEST[format.scalar], image=texture)
    if format.srgb:  # no spec says how finely it is decoded, but each value must keep its level
        expect("the texels fetched, encoded again", to_srgb(got), texels.reshape(-1, 4), 0.5)
    else:
        allowed = 1e-6 if format.is_unorm else 0
        expect("the texels fetched", got, _seen(texels, format).reshape(-1, 4), allowed)


@format_case("filter", _FLOATS)
def filter(device: iso.Device, format: Format) -> None:
    texels = _texels(format, 1, 2)
    got = probe(device, sample_2d, [(0.375, 0.5)], image=device.texture(texels, format=format.name))
    left, right = _seen(texels, format)[0].astype(float)
    expect("a quarter of the way between two texels", got, left * 3 / 4 + right / 4, _FILTERING[format.dtype])


@iso.compute
def _turn(id: iso.GlobalId, source: iso.Image2D, turned: iso.Image2D) -> None:
    turned.store(id.yx, source.load(id.xy))


@iso.compute
def _turn_ints(id: iso.GlobalId, source: iso.IntImage2D, turned: iso.IntImage2D) -> None:
    turned.store(id.yx, source.load(id.xy))


@iso.compute
def _turn_uints(id: iso.GlobalId, source: iso.UintImage2D, turned: iso.UintImage2D) -> None:
    turned.store(id.yx, source.load(id.xy))


_TURN: dict[ir.Scalar, Any] = {ir.FLOAT: _turn, ir.INT: _turn_ints, ir.UINT: _turn_uints}


@format_case("store", _COLORS)
def store(device: iso.Device, format: Format) -> None:
    texels = _texels(format, 5, 3)
    wanted = texels.swapaxes(0, 1)
    source, turned = (device.texture(each, format=format.name) for each in (texels, np.zeros_like(wanted)))
    device.kernel(_TURN[format.scalar]).run((3, 5), source=source, turned=turned)
    expect("a copy, loaded and stored", turned.read(), wanted)


@iso.compute
def _store_ints(id: iso.GlobalId, image: iso.IntImage2D, color: iso.Uniform[ivec4]) -> None:
    image.store(id.xy, color)


@format_case("draw", [ALL_FORMATS["rgba8i"], ALL_FORMATS["rgba16u"]])
def narrow_integers_saturate(device: iso.Device, format: Format) -> None:
    color = np.array([70000, 5, 0, -200 if format.scalar is ir.INT else 2**32 - 1])
    target = canvas(device, format.name)
    target.draw(device.pipeline(place, _PAINT[format.scalar]), at=box(), color=color)
    expect("the draw", target.read(), color.clip(np.iinfo(format.dtype).min, np.iinfo(format.dtype).max))


@format_case("store", [ALL_FORMATS["rgba8i"]])
def narrow_stores_saturate(device: iso.Device, format: Format) -> None:
    image = device.texture(np.zeros((1, 1, 4)), format=format.name)
    device.kernel(_store_ints).run(1, image=image, color=(300, -300, -7, 7))
    expect("the store", image.read(), (127, -128, -7, 7))


def _depth_ramp(device: iso.Device, samples: int = 1) -> iso.Texture:
    """Its depth is x / 8."""
    target = canvas(device, None, depth=True, samples=samples)
    target.draw(device.pipeline(place), at=ramp(0, 1))
    return target.depth


@format_case("draw", [DEPTH])
def draw_depth(device: iso.Device, _: Format) -> None:
    expect("the depth", _depth_ramp(device).read(), X / 8, 1e-6)


@format_case("multisample", [DEPTH])
def multisample_depth(device: iso.Device, _: Format) -> None:
    expect("the depth at sample 0", _depth_ramp(device, 4).read(), (X - 0.125) / 8, 1e-5)


@format_case("sample", [DEPTH])
def sample_depth(device: iso.Device, _: Format) -> None:
    image = _depth_ramp(device)
    expect("a fetch", probe(device, _fetch, [(2, 1)], image=image)[0, 0], 2.5 / 8, 1e-6)
    expect("a sample", probe(device, sample_2d, [(0.3, 0.5)], image=image)[0, 0], 2.5 / 8, 1e-6)
