"""Blend factors and operations, their order, and colour masks."""

from typing import Any, get_args

import numpy as np

import isoshade as iso
from isoshade import vec4
from isoshade.backend import BlendFactor, BlendOperation
from isoshade.conformance.case import case
from isoshade.conformance.judging import ONE_LEVEL, Array, expect
from isoshade.conformance.rig import WHITE, Probed, box, canvas, flat_color, place, show

# The source and the destination, both exact in 8 bits.
_NEW = np.array([230, 40, 120, 70]) / 255
_OLD = np.array([30, 150, 90, 200]) / 255
_CONSTANT = np.array([200, 60, 10, 150]) / 255
_FACTORS = [name for name in get_args(BlendFactor) if "constant" not in name]

# A driver may blend in the precision of the image, and round both products.
_ROUNDING = 2 * ONE_LEVEL


def _factor(name: str) -> Any:
    if name.startswith("one_minus_"):
        return 1 - _factor(name.removeprefix("one_minus_"))
    return {
        "zero": 0,
        "one": 1,
        "src_color": _NEW,
        "dst_color": _OLD,
        "src_alpha": _NEW[3],
        "dst_alpha": _OLD[3],
        "constant_color": _CONSTANT,
        "constant_alpha": _CONSTANT[3],
    }[name]


def _combined(source: str, destination: str, operation: str) -> Array:
    new, old = _NEW * _factor(source), _OLD * _factor(destination)
    results = {
        "add": new + old,
        "subtract": new - old,
        "reverse_subtract": old - new,
        "min": np.minimum(_NEW, _OLD),
        "max": np.maximum(_NEW, _OLD),
    }
    return np.asarray(results[operation].clip(0, 1) * 255)


def _check(device: iso.Device, option: Any, blend: iso.Blend) -> None:
    target = canvas(device, "rgba8")
    target.clear(_OLD)
    target.draw(flat_color(device, blend=option, blend_constant=_CONSTANT), at=box(), color=_NEW)
    color = _combined(blend.source, blend.destination, blend.operation)
    alpha = _combined(blend.source_alpha, blend.destination_alpha, blend.alpha_operation)
    expect(str(blend), target.read(), [*color[:3], alpha[3]], _ROUNDING)


@case(
    "blend_constants",
    each=[("constant_color", "one_minus_constant_alpha"), ("constant_alpha", "one_minus_constant_color")],
)
def with_a_constant(device: iso.Device, factors: tuple[BlendFactor, BlendFactor]) -> None:
    _check(device, factors, iso.Blend(*factors, *factors))


@case(each=_FACTORS)
def factor(device: iso.Device, name: BlendFactor) -> None:
    """Over the cases, each factor takes each of the four places."""
    blend = iso.Blend(*(_FACTORS[_FACTORS.index(name) - step] for step in (0, 3, 6, 8)))
    _check(device, blend, blend)


@case(each=get_args(BlendOperation))
def operation(device: iso.Device, name: BlendOperation) -> None:
    operations = get_args(BlendOperation)
    blend = iso.Blend(
        "one", "src_alpha", "dst_alpha", "src_alpha", name, operations[operations.index(name) - 1]
    )
    _check(device, blend, blend)


@case()
def named_blends(device: iso.Device) -> None:
    _check(device, "alpha", iso.Blend("src_alpha", "one_minus_src_alpha", "one", "one_minus_src_alpha"))
    _check(device, "premultiplied", iso.Blend("one", "one_minus_src_alpha", "one", "one_minus_src_alpha"))
    _check(device, "add", iso.Blend("one", "one", "one", "one"))


@iso.vertex
def _layers(at: vec4, color: iso.PerInstance[vec4]) -> Probed:
    return Probed(at, color)


@case()
def one_draw_blends_in_order(device: iso.Device) -> None:
    target = canvas(device, "rgba8")
    colors = [(1, 0, 0, 1), (0, 1, 0, 0.5), (0, 0, 1, 0.5)]
    target.draw(device.pipeline(_layers, show, blend="alpha"), at=box(), color=colors)
    expect("red, then half green, then half blue", target.read(), (63.75, 63.75, 127.5, 255), _ROUNDING)


@case(each=["rb", "ga", ""])
def color_mask(device: iso.Device, mask: str) -> None:
    target = canvas(device, "rgba8")
    target.draw(flat_color(device, color_mask=mask), at=box(), color=WHITE)
    expect("the channels written", target.read(), [255 * (channel in mask) for channel in "rgba"])


@iso.struct
class _Outputs:
    summed: vec4
    masked: vec4
    id: int


@iso.fragment
def _thrice() -> _Outputs:
    return _Outputs(vec4(0.2), vec4(0.2), 5)


@case()
def each_image_has_its_own_blend_and_mask(device: iso.Device) -> None:
    target = canvas(device, {"summed": "rgba8", "masked": "rgba8", "id": "r32i"})
    target.clear(summed=0.4, masked=0.4, id=1)
    target.draw(
        device.pipeline(place, _thrice, blend={"summed": "add"}, color_mask={"masked": "g"}), at=box()
    )
    for name, wanted in (("summed", 153), ("masked", (102, 51, 102, 102)), ("id", 5)):
        expect(name, target[name].read(), wanted, ONE_LEVEL * (name != "id"))


@case()
def eight_bits_clamp_the_source_first(device: iso.Device) -> None:
    target = canvas(device, "rgba8")
    target.clear((0.4, 0.4, 0.4, 0.4))
    target.draw(flat_color(device, blend=("dst_color", "src_alpha")), at=box(), color=(2, -1, 0.5, 3))
    expect("a blend of values outside 0 to 1", target.read(), (204, 102, 153, 204), _ROUNDING)


@case()
def an_image_with_no_alpha_counts_as_opaque(device: iso.Device) -> None:
    target = canvas(device, "rg8")
    target.clear((0.4, 0.2))
    target.draw(flat_color(device, blend=("one_minus_dst_alpha", "dst_alpha")), at=box(), color=WHITE)
    expect("a blend by the destination's alpha", target.read(), (102, 51), _ROUNDING)
