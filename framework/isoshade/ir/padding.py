"""How a device pads values in its own memory."""

from isoshade.ir.types import Array, Scalar, Type, Vector, parts_of, scalar_of, size_of


def padded(type: Type) -> tuple[int, int]:
    """The size and the alignment in bytes, by std430. For lowered uniforms, std140 gives the same."""
    if isinstance(type, Scalar | Vector):
        size = scalar_of(type).bits // 8 * size_of(type)
        return size, 16 if size == 12 else size
    if isinstance(type, Array):
        size, alignment = padded(type.element)
        return (size + -size % alignment) * (type.length or 0), alignment
    end, widest = 0, 4
    for size, alignment in map(padded, parts_of(type)):
        end, widest = end + -end % alignment + size, max(widest, alignment)
    return end + -end % widest, widest
