"""Edge functions: `across * x + down * y + constant`, in whole sub-pixels, so that coverage is exact.

Their values need 50 bits, which vector units are slow at. So each is worked out twice: in ints, which wrap
and so get the low 32 bits right, and in floats, which get the rest right.

An edge depends only on its two ends, and reversing it negates it exactly. Two triangles that share one
therefore leave no gap and no overlap, whichever of them crosses the near plane or the guard band.
No triangle is ever cut into pieces: the edges of one that reaches that far are found in homogeneous
coordinates, where a vertex behind the eye is nothing special.
"""

from isoshade import lang
from isoshade.lang import bvec3, ivec2, ivec3, ivec4, vec3, vec4
from isoshade.raster.kernels.geometry import PIXEL

_ROUNDS_TO_2_32 = 1.5 * 2.0**55  # floats of this size are 2**32 apart


@lang.struct
class Edges:
    """Three of them. Each faces the vertex of the same number."""

    across: ivec3
    down: ivec3
    low_bits: ivec3  # of the constant
    rough: vec3  # the constant as a float

    def at(self, place: ivec2, is_short: bool = False) -> vec3:
        """The values have the right signs, and are rounded only once if they fit in an int.

        `is_short` promises that they do, which gives the same floats with less work.
        """
        return self._values(ivec3(place.x), ivec3(place.y), is_short)

    def greatest_over(self, box: ivec4) -> vec3:
        x, y = lang.select(self.across > 0, box.zzz, box.xxx), lang.select(self.down > 0, box.www, box.yyy)
        return self._values(x * PIXEL, y * PIXEL, False)

    def times(self, sign: int) -> "Edges":
        return Edges(self.across * sign, self.down * sign, self.low_bits * sign, self.rough * float(sign))

    def _values(self, x: ivec3, y: ivec3, is_short: bool) -> vec3:
        low = vec3(self.across * x + self.down * y + self.low_bits)
        if is_short:
            return low
        rough = vec3(self.across) * vec3(x) + self.rough + vec3(self.down) * vec3(y)
        return rough - low + _ROUNDS_TO_2_32 - _ROUNDS_TO_2_32 + low


def through(across: ivec3, down: ivec3, x: ivec3, y: ivec3, low_bits: ivec3, rough: vec3) -> Edges:
    """Edges that have given values at given places."""
    return Edges(
        across, down, low_bits - across * x - down * y, rough - vec3(across) * vec3(x) - vec3(down) * vec3(y)
    )


def between_snapped(x: ivec3, y: ivec3) -> Edges:
    return through(y.yzx - y.zxy, x.zxy - x.yzx, x.yzx, y.yzx, ivec3(0), vec3(0))


def reaching_far(
    clip: tuple[vec3, vec3, vec3], x: ivec3, y: ivec3, is_snapped: bvec3, viewport: vec4
) -> tuple[Edges, float, vec3]:
    """The edges of a triangle with a vertex behind the eye or past the guard band. `clip` has x, y and w.

    Also gives its signed area; and for each vertex, what its edge's values must be multiplied by, and
    divided by that area, to be its part of 1 / w.
    """
    # A power of two changes no digit, and keeps the products below from overflowing or vanishing.
    largest = lang.max(abs(clip[0]), lang.max(abs(clip[1]), abs(clip[2])))
    scale = lang.int_bits_to_float(254 - lang.clamp(lang.float_bits_to_int(largest) >> 23, 1, 253) << 23)
    u = lang.select(is_snapped, (vec3(x) - viewport.x) / viewport.z, clip[0] * scale)
    v = lang.select(is_snapped, (vec3(y) - viewport.y) / viewport.w, clip[1] * scale)
    w = lang.select(is_snapped, 1.0, clip[2] * scale)
    across, down = _exact_cross(v, w) * viewport.w, _exact_cross(w, u) * viewport.z
    at_centre = _exact_cross(u, v) * (viewport.z * viewport.w)
    size = lang.max(lang.max(abs(across), abs(down)), lang.max(abs(at_centre) * 2.0**-24, 2.0**-80))
    both, neither = is_snapped.yzx & is_snapped.zxy, ~(is_snapped.yzx | is_snapped.zxy)
    steps = 2.0**23 / size
    # An edge passes exactly through a snapped end, where it meets the other edges of that vertex.
    value = lang.select(neither, lang.trunc(at_centre * steps), 0.0)
    high = lang.trunc(value * 2.0**-24)
    edges = through(
        lang.select(both, y.yzx - y.zxy, ivec3(lang.round(across * steps))),
        lang.select(both, x.zxy - x.yzx, ivec3(lang.round(down * steps))),
        lang.select(neither, int(viewport.x), lang.select(is_snapped.yzx, x.yzx, x.zxy)),
        lang.select(neither, int(viewport.y), lang.select(is_snapped.yzx, y.yzx, y.zxy)),
        (ivec3(high) << 24) + ivec3(value - high * 2.0**24),
        value,
    )
    # The values, each times its vertex's w, add up to the area at any place. That is most exact at a
    # snapped vertex, where two of them are zero.
    place = ivec2(x.y, y.y) if is_snapped.y else ivec2(x.z, y.z) if is_snapped.z else ivec2(viewport.xy)
    units = lang.select(both, 1.0, size * 2.0**-23)
    area = lang.dot(edges.at(ivec2(x.x, y.x) if is_snapped.x else place) * units, w)
    return edges, area, units * lang.select(is_snapped, 1 / clip[2], scale)


def _exact_cross(first: vec3, second: vec3) -> vec3:
    """The products of far-off vertices nearly cancel, so their rounding errors are added back."""
    left, left_error = _exact_product(first.yzx, second.zxy)
    right, right_error = _exact_product(first.zxy, second.yzx)
    return (left - right) + (left_error - right_error)


def _exact_product(first: vec3, second: vec3) -> tuple[vec3, vec3]:
    """The rounded product and what it lacks, by Dekker's method."""
    first_high, second_high = _high_half(first), _high_half(second)
    first_low, second_low = first - first_high, second - second_high
    product = first * second
    error = first_high * second_high - product + first_high * second_low + first_low * second_high
    return product, error + first_low * second_low


def _high_half(number: vec3) -> vec3:
    """Its first 12 digits, so that the product of any two halves is exact."""
    return lang.uint_bits_to_float(lang.float_bits_to_uint(number) & 0xFFFFF000)
