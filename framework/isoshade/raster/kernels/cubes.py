"""The faces of a cube, numbered +x, -x, +y, -y, +z, -z, and the seams between them."""

from isoshade import lang
from isoshade.lang import ivec2, ivec3, vec2, vec3


def face_of(direction: vec3) -> int:
    """In a tie z wins over y, and y over x."""
    size = abs(direction)
    if size.z >= size.x and size.z >= size.y:
        return 5 if direction.z < 0 else 4
    if size.y >= size.x:
        return 3 if direction.y < 0 else 2
    return 1 if direction.x < 0 else 0


def on_face(face: int, v: vec3) -> vec3:
    """A vector's parts along the face's s, its t and its outward direction."""
    sign = -1.0 if face & 1 else 1.0
    if face < 2:
        return vec3(-sign * v.z, -v.y, sign * v.x)
    return vec3(v.x, sign * v.z, sign * v.y) if face < 4 else vec3(sign * v.x, -v.y, sign * v.z)


def from_face(face: int, v: vec3) -> vec3:
    sign = -1.0 if face & 1 else 1.0
    if face < 2:
        return vec3(sign * v.z, -v.y, -sign * v.x)
    return vec3(v.x, sign * v.z, sign * v.y) if face < 4 else vec3(sign * v.x, -v.y, sign * v.z)


def gradient_on_face(direction: vec3, gradient: vec3) -> vec2:
    """How fast s and t change, where the direction changes by `gradient`."""
    face = face_of(direction)
    at, change = on_face(face, direction), on_face(face, gradient)
    return (change.xy * at.z - at.xy * change.z) / (2 * at.z * at.z)


def across_seam(face: int, texel: ivec2, side: int) -> ivec3:
    """The column, row and face of a texel that may lie one step past an edge of its face."""
    if lang.all(texel >= 0) and lang.all(texel < side):
        return ivec3(texel, face)
    direction = from_face(face, vec3(vec2(2 * texel + 1 - side), side))  # to its centre, in half texels
    other = face_of(direction)
    return ivec3(lang.clamp(ivec2(on_face(other, direction).xy) + side >> 1, 0, side - 1), other)
