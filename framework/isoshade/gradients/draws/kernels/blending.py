"""Lists the fragments that a draw blends into each pixel, and hands the pixel's adjoint back along that list.

A fragment has three `links`: its serial, its pixel, and the fragment before it, or -1. For each output it
has two `colors`, its own and the one under it; and two `shares`, the adjoints of its own and of their blend.
"""

from dataclasses import dataclass
from typing import Any

from isoshade import ir, lang
from isoshade.backend import Compare
from isoshade.frontend.python.gradients import gradient
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.kernels.library import (
    buffer,
    invocation,
    load_texel,
    load_vec4,
    store_texel,
    uniform,
)
from isoshade.gradients.draws.kernels.shading import adjoint_at, index_of
from isoshade.gradients.draws.kernels.variant import Output
from isoshade.gradients.kernels.words import store
from isoshade.lang import ivec2, vec4
from isoshade.raster.kernels.attachments import blended, passes
from isoshade.raster.kernels.texels import saturated

LINKS, SERIAL, PIXEL, PREVIOUS = 3, 0, 1, 2
OWN, OTHER = range(2)

count, room = buffer("fragment count", ir.INT), uniform("room for fragments", int)
newest = buffer("newest fragments", ir.INT)  # for each pixel, one more than the number of its last fragment
links, colors, shares = buffer("links", ir.INT), buffer("colors"), buffer("shares")


@dataclass(frozen=True, eq=False)
class Blending:
    outputs: tuple[Output, ...]
    depth_test: Compare | None
    counts_rows_upwards: bool


def note_fragment(blending: Blending, serial: int, coord: vec4, picture: int, results: Any) -> None:
    """Ends a fragment shader. The rasteriser runs those of one pixel in order, so it can blend by itself."""
    pixel = ivec2(coord.xy)
    if blending.counts_rows_upwards:
        pixel.y = given.size.y - 1 - pixel.y
    index = index_of(pixel, picture)
    if blending.depth_test is not None and not passes(blending.depth_test, results[0].x, given.depths[index]):
        return
    counter = count
    fragment = lang.atomic_add(counter, 0, 1)
    if 0 <= fragment < room:
        [
            store(links, LINKS * fragment + n, each)
            for n, each in enumerate((serial, index, newest[index] - 1))
        ]
        store(newest, index, fragment + 1)
    [_blend(blending, each, fragment, index, results[each.result]) for each in blending.outputs]


def _blend(blending: Blending, output: Output, fragment: int, index: int, color: vec4) -> Any:
    image = given.depths if output.result == 0 else output.last_colors
    under = load_texel(image, index, output.channels)
    if 0 <= fragment < room:
        _store_pair(colors, word_of(blending.outputs, output, fragment, OWN), color, under)
    after = blend_of(output, color, under)
    store_texel(image, index, output.channels, after)


def blend_of(output: Output, color: vec4, under: vec4) -> vec4:
    after = saturated(color) if output.is_unorm else color
    if output.blend is not None:
        after = blended(output.blend, after, under, output.blend_constant)
        after = saturated(after) if output.is_unorm else after
    return lang.select(output.mask > 0.0, after, under)


def word_of(outputs: Any, output: Output, fragment: int, which: int) -> int:
    """Where one of a pair starts, in `colors` or `shares`."""
    return 4 * (2 * (fragment * len(outputs) + output.place) + which)


def unblend(blending: Blending) -> None:
    """It runs over the pixels, and leaves in each adjoint that of the picture before the draw."""
    index = invocation.x
    is_shown = given.serials[index] < given.first_serial  # or an opaque draw has covered it since
    if newest[index] > 0:
        [_unblend(blending, each, index, is_shown) for each in blending.outputs]


def _unblend(blending: Blending, output: Output, index: int, is_shown: bool) -> Any:
    def worth(pair: tuple[vec4, vec4], adjoint: vec4) -> float:
        return lang.dot(blend_of(output, pair[0], pair[1]), adjoint)

    adjoint, fragment = adjoint_at(output, index, False) if is_shown else vec4(0), newest[index] - 1
    while fragment >= 0:
        word = word_of(blending.outputs, output, fragment, OWN)
        own, under = gradient(worth)((load_vec4(colors, word), load_vec4(colors, word + 4)), adjoint)
        _store_pair(shares, word, own, adjoint)
        adjoint, fragment = under, links[LINKS * fragment + PREVIOUS]
    if is_shown:
        at, channels = output.start // output.channels + index, output.channels
        # A channel that is masked keeps its own adjoint, and may have had a part in the blend of others.
        own = load_texel(output.adjoint, at, channels)
        texel = vec4(*[adjoint[n] if output.mask[n] > 0 else own[n] + adjoint[n] for n in range(4)])
        store_texel(output.adjoint, at, channels, texel)


def _store_pair(into: Any, word: int, first: vec4, second: vec4) -> None:
    [store(into, word + n, each) for n, each in enumerate((*first, *second))]
