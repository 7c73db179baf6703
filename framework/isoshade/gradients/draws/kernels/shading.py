"""The kernel that shades the primitive which each pixel shows. Only its adjoint is ever run."""

from typing import Any

from isoshade import lang
from isoshade.gradients.draws.kernels import shapes, vertices
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.kernels.library import invocation, load_texel
from isoshade.gradients.draws.kernels.variant import Output, Variant
from isoshade.gradients.kernels.tiles import untiled
from isoshade.gradients.kernels.words import store
from isoshade.lang import ivec2, vec2, vec3, vec4
from isoshade.raster.kernels.shading import interpolated
from isoshade.raster.kernels.texels import saturated


def is_shaded(variant: Variant) -> bool:
    """Whether the pixel is one of this draw's, and has an adjoint."""
    serial, seeds, pull = _given_to_pixel(variant)
    is_own = vertices.is_own(serial) & lang.all(_own_pixel()[0] < given.size)
    return bool(is_own & ((pull != 0) | any(each != vec4(0) for each in seeds)))


def shade_pixels(variant: Variant) -> None:
    """For a pixel that `is_shaded`."""
    serial, seeds, pull = _given_to_pixel(variant)
    pixel, picture = _own_pixel()
    results = shade(variant, serial, picture, pixel, None)
    store(given.loss, 0, worth_of(variant, results, seeds) + pull * results[0].x)


def _own_pixel() -> tuple[ivec2, int]:
    """And its picture."""
    at = untiled(invocation)
    return at.xy, given.in_round.x + at.z


def _given_to_pixel(variant: Variant) -> Any:
    index = index_of(*_own_pixel())
    seeds = tuple([adjoint_at(each, index, False) for each in variant.outputs])
    return given.serials[index], seeds, given.depth_pulls[index] if variant.has_depth_pulls else 0.0


def index_of(pixel: ivec2, picture: int) -> int:
    return int((picture * given.size.y + pixel.y) * given.size.x + pixel.x)


def adjoint_at(output: Output, index: int, is_last: bool) -> vec4:
    """Of the channels that the draw writes."""
    at = output.start // output.channels + index
    texel = load_texel(output.last_adjoint if is_last else output.adjoint, at, output.channels)
    return vec4(*[texel[n] if n < output.channels and output.mask[n] != 0 else 0.0 for n in range(4)])


def worth_of(variant: Variant, results: Any, seeds: Any) -> float:
    """The product of what the fragment stage gave with the adjoints of the images."""

    def stored(output: Output) -> Any:
        return saturated(results[output.result]) if output.is_unorm else results[output.result]

    return sum([lang.dot(stored(each), seeds[n]) for n, each in enumerate(variant.outputs)], 0.0)


def shade(variant: Variant, serial: int, picture: int, pixel: ivec2, edge: vec2 | None) -> Any:
    """`(depth, *colours)`, each a vec4. At an `edge`, which is an offset, the vertices take no gradient."""
    is_fixed, offset = edge is not None, given.centre if edge is None else edge
    stages, number = variant.stages, vertices.number_of(serial)
    slots = vertices.slots_of(variant, serial, picture)
    provoking = vertices.provoking_slot(variant, slots, number)
    corners = tuple([vertices.corner_from(variant, slot, pixel, is_fixed) for slot in slots])
    size = vertices.float_of(variant, slots[0], 4, is_fixed) if variant.corners == 1 else 1.0

    def varying(slot: int, which: int) -> Any:
        return vertices.float_of(variant, slot, variant.header + which, is_fixed)

    ends = [tuple([varying(slot, n) for slot in slots]) for n in range(stages.interpolated_count)]
    flats = vertices.flats_of(variant, provoking, is_fixed)

    def inputs_at(at: vec2) -> Any:
        shares = shapes.shares_at(corners, at)
        place = shapes.mixed(corners, shares)
        linear = vec2(corners[1 % len(corners)].w, corners[-1].w) * shares.yz / place.w
        floats = [
            interpolated(shares.yz if n < stages.perspective_count else linear, *ends[n])
            for n in range(stages.interpolated_count)
        ]
        coord = vec4(vec2(pixel) + 0.5 + (at - offset), place.z / place.w, 1 / place.w)
        within = 0.5 + (at - place.xy / place.w) / size if variant.corners == 1 else vec2(0)
        return (
            *_oriented(variant, coord, shapes.is_front(corners), within),
            vec3(shares),
            number,
            (*floats, *flats),
        )

    own = inputs_at(offset)
    if stages.has_derivatives:  # the other pixels of its 2x2 square
        flips = lang.select(lang.equal(pixel & 1, 0), vec2(1), vec2(-1))
        others = [inputs_at(offset + flips * vec2(*lane)) for lane in ((1, 0), (0, 1), (1, 1))]
        results = stages.fragment(picture, own, *others, flips)
    else:
        results = stages.fragment(picture, own)
    if stages.writes_depth:
        return saturated(results[0]), *results[1:]
    return vec4(shapes.depth_at(corners, vec2(0) if edge is None else edge)), *results[1:]


def _oriented(variant: Variant, coord: vec4, is_front: bool, within: vec2) -> tuple[vec4, bool, vec2]:
    """The built-ins as a shader in OpenGL's clip space sees them."""
    if not variant.gl_clip_space:
        return coord, is_front, within
    if variant.flips_y:
        return vec4(coord.x, given.size.y - coord.y, coord.zw), is_front, within
    return coord, not is_front, vec2(within.x, 1 - within.y) if variant.corners == 1 else within
