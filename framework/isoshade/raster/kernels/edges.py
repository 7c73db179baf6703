"""Edge functions: `dot(normal, place) + constant`, in whole numbers, so that coverage is exact.

An edge depends only on its two ends, and reversing it negates it exactly. Two triangles that share one
therefore leave no gap and no overlap, whichever of them crosses the near plane or the guard band.
No triangle is ever cut into pieces: the edges of one that reaches that far are found in homogeneous
coordinates, where a vertex behind the eye is nothing special.
"""

from isoshade import lang
from isoshade.lang import ivec2, vec2, vec3, vec4
from isoshade.raster.kernels.geometry import as_long, long_dot
from isoshade.raster.kernels.memory import Long


@lang.struct
class Edge:
    normal: ivec2
    constant: Long
    unit: float  # what one step of the function is worth, against that of an edge between snapped vertices


@lang.struct
class Corner:
    at: ivec2  # on the grid
    is_snapped: bool  # false behind the eye or past the guard band, where `at` is not where it lies
    homogeneous: vec3  # x, y and w in clip space, times `scale`
    scale: float


def between_snapped(first: ivec2, second: ivec2) -> Edge:
    normal = ivec2(first.y - second.y, second.x - first.x)
    return Edge(normal, -long_dot(normal, first), 1.0)


def corner_of(position: vec4, at: ivec2, is_snapped: bool, viewport: vec4) -> Corner:
    if is_snapped:
        return Corner(at, True, vec3((vec2(at) - viewport.xy) / viewport.zw, 1), 1 / position.w)
    # A power of two changes no digit, and keeps the products below from overflowing or vanishing.
    largest = max(abs(position.x), abs(position.y), abs(position.w))
    exponent = lang.clamp(lang.float_bits_to_int(largest) >> 23, 1, 253)
    scale = lang.int_bits_to_float(254 - exponent << 23)
    return Corner(at, False, position.xyw * scale, scale)


def between(first: Corner, second: Corner, viewport: vec4) -> Edge:
    if first.is_snapped and second.is_snapped:
        return between_snapped(first.at, second.at)
    half = viewport.zw
    line = _exact_cross(first.homogeneous, second.homogeneous) * vec3(half.y, half.x, half.x * half.y)
    largest = max(abs(line.x), abs(line.y), abs(line.z) * 2.0**-24, 2.0**-80)
    line = line * (2.0**23 / largest)
    normal = ivec2(lang.round(line.xy))
    # It passes exactly through a snapped end, where it meets the other edges of that vertex.
    through = first.at if first.is_snapped else second.at if second.is_snapped else ivec2(viewport.xy)
    from_there = 0.0 if first.is_snapped or second.is_snapped else line.z
    return Edge(normal, as_long(from_there) - long_dot(normal, through), largest * 2.0**-23)


def _exact_cross(first: vec3, second: vec3) -> vec3:
    """The products of far-off vertices nearly cancel, so their rounding errors are added back."""
    left, left_error = _exact_product(first.yzx, second.zxy)
    right, right_error = _exact_product(second.yzx, first.zxy)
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
