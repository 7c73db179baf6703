"""From a serial to its primitive: finds the draw, shades the vertices, and sets the shape up.

Nothing of this is kept in memory. Each kernel that needs a primitive makes it again, which costs a GPU less
than storing it, and leaves no limit on their number. Only a costly vertex shader, or one that stores, has
a pass of its own.
"""

from collections.abc import Callable
from typing import Any

from isoshade import lang
from isoshade.lang import ivec4, uint, vec4
from isoshade.raster.kernels import memory
from isoshade.raster.kernels.geometry import intersection, is_empty
from isoshade.raster.kernels.memory import Address, group_id, offset_by, read_int, read_ivec4
from isoshade.raster.kernels.uniforms import launch, only_draw
from isoshade.raster.kernels.variant import Variant

# A row of a table is two vectors: (first serial, primitives, primitives in an instance, first vertex or
# index), and (first instance, offset of the draw's resources, offset of its uniforms, 0).
ROW_WORDS = 8
# The rows of an indirect draw come after its counts of workgroups and its number of primitives.
INDIRECT_HEADER_BYTES = 16


@lang.struct
class Origin:
    """Where the shaders of a primitive find their inputs. A launch with one draw needs no address."""

    serial: int
    is_own: bool  # false if it is another pipeline's
    resources: Address
    record: Address


@lang.struct
class PrimitiveSource:
    origin: Origin
    number: int  # of the primitive within its draw
    per_instance: int
    first: int
    first_instance: int
    viewport: vec4
    scissor: ivec4
    indices: Address


def picture_number() -> int:
    return launch.first_picture + group_id.z


def end_serial(variant: Variant) -> int:
    return read_int(launch.rows - INDIRECT_HEADER_BYTES, 3) if variant.draws == "indirect" else launch.end


def assemble(variant: Variant, serial: int, use: Callable[[ivec4, Any], None]) -> None:
    """Calls `use(bounds, primitive)` if there is anything to draw.

    A primitive is `(origin, shape, the varyings of each corner)`.
    """
    source = _source_of(variant, serial)
    if variant.draws != "table" or source.origin.is_own:
        vertices = _vertices(variant, source)
        bounds, outline = variant.shape.outline(variant, vertices, source.viewport)
        bounds = intersection(bounds, intersection(source.scissor, launch.region))
        if not is_empty(bounds):
            shape, is_drawn = variant.shape.set_up(variant, outline, source.viewport)
            if is_drawn:
                use(bounds, (source.origin, shape, tuple([varyings for _, _, varyings in vertices])))


def reassemble(variant: Variant, serial: int, use: Callable[[Any], Any], result: Any) -> Any:
    """`use(primitive)`, for one that is known to show; or `result`, if it is another pipeline's."""
    source = _source_of(variant, serial)
    if source.origin.is_own:
        vertices = _vertices(variant, source)
        outline = variant.shape.outline(variant, vertices, source.viewport)[1]
        shape = variant.shape.set_up(variant, outline, source.viewport)[0]
        result = use((source.origin, shape, tuple([varyings for _, _, varyings in vertices])))
    return result


def vertex_pass(variant: Variant) -> None:
    """The kernel that shades each primitive's vertices once, and saves them."""
    serial = launch.start + memory.group_number() * variant.tiling.threads + variant.tiling.thread()
    if serial < launch.end:
        vertices = _shade_vertices(variant, _source_of(variant, serial))
        numbers = tuple([each for place, size, varyings in vertices for each in (*place, size, *varyings)])
        address, stages = _vertex_address(variant, serial, 0), variant.stages
        for n, number in enumerate(numbers):  # unrolled, since floats and words are mixed
            if n % (variant.vertex_bytes // 4) < 5 + stages.interpolated_count:
                memory.store_float(address, n, number)
            else:
                memory.store_uint(address, n, number)


def _vertices(variant: Variant, source: PrimitiveSource) -> Any:
    if variant.has_vertex_pass:
        return tuple([_saved_vertex(variant, source.origin.serial, n) for n in range(variant.corners)])
    return _shade_vertices(variant, source)


def _saved_vertex(variant: Variant, serial: int, corner: int) -> Any:
    address, stages = _vertex_address(variant, serial, corner), variant.stages
    floats = tuple([memory.read_float(address, n) for n in range(5 + stages.interpolated_count)])
    flat = tuple([memory.read_uint(address, len(floats) + n) for n in range(stages.flat_count)])
    return vec4(*floats[:4]), floats[4], (*floats[5:], *flat)


def _vertex_address(variant: Variant, serial: int, corner: int) -> Address:
    primitive = group_id.z * (launch.end - launch.start) + serial - launch.start
    return offset_by(launch.vertices, primitive * variant.corners + corner, variant.vertex_bytes)


def _shade_vertices(variant: Variant, source: PrimitiveSource) -> Any:
    number, instance = source.number, 0
    if number >= source.per_instance:  # spares most draws a division
        instance = int(uint(number) // uint(source.per_instance))
        number -= instance * source.per_instance
    first = source.first + number * (1 if variant.is_strip else variant.corners)

    def shaded(corner: int) -> Any:
        index = first + corner
        if variant.is_strip and variant.corners == 3 and corner > 0 and number & 1:
            index = first + 3 - corner  # every other one is turned over, so that all face one way
        if variant.is_indexed:
            index = read_int(source.indices, index)
        return variant.stages.vertex(source.origin, index, source.first_instance + instance, number)

    vertices = tuple([shaded(corner) for corner in range(variant.corners)])
    if not variant.flat_from_last:
        return vertices
    # Later steps take the flat words from corner 0.
    (position, size, varyings), count = vertices[0], variant.stages.interpolated_count
    last = vertices[-1][2]
    if variant.is_strip and variant.corners == 3 and number & 1:
        last = vertices[1][2]
    return (position, size, (*varyings[:count], *last[count:])), *vertices[1:]


def _source_of(variant: Variant, serial: int) -> PrimitiveSource:
    if variant.draws == "one":
        origin = Origin(serial, launch.start <= serial < launch.end, 0, 0)
        counts = (
            serial - only_draw.first_serial,
            only_draw.per_instance,
            only_draw.first,
            only_draw.first_instance,
        )
        return PrimitiveSource(origin, *counts, only_draw.viewport, only_draw.scissor, only_draw.indices)
    row = _last_row_from(variant, serial)
    start, count, per_instance, first = read_ivec4(variant.rows, 2 * row)
    first_instance, resources, record, _ = read_ivec4(variant.rows, 2 * row + 1)
    counts = serial - start, per_instance, first, first_instance
    if variant.draws == "indirect":
        return PrimitiveSource(
            Origin(serial, True, 0, 0), *counts, only_draw.viewport, only_draw.scissor, only_draw.indices
        )
    origin = Origin(serial, start <= serial < start + count, variant.rows + resources, variant.rows + record)
    viewport, scissor = memory.read_vec4(origin.resources, 0), read_ivec4(origin.resources, 1)
    return PrimitiveSource(origin, *counts, viewport, scissor, memory.read_address(origin.resources, 4))


def _last_row_from(variant: Variant, serial: int) -> int:
    """The last row that starts at `serial` or before it. Every invocation takes as many steps."""
    row, left = 0, launch.row_count
    while left > 1:
        half = left >> 1
        row = row + half if read_int(variant.rows, (row + half) * ROW_WORDS) <= serial else row
        left -= half
    return row
