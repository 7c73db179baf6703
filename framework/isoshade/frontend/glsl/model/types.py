"""GLSL's types, which are the IR's, with samplers and images that remember how GLSL names them."""

import re
from typing import Literal

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.glsl import limits
from isoshade.ir.records import by_value
from isoshade.operations import convert
from isoshade.operations.signatures import MATRICES, VECTORS

Basic = ir.Scalar | ir.Vector | ir.Matrix


@by_value
class Opaque(ir.Texture):
    """A "sampler" is an image and a way to read it. Vulkan names the halves: "texture" and "state"."""

    name: str = ""
    role: Literal["sampler", "texture", "state", "image"] = "sampler"
    shape: str = "2D"  # 1D and 2DRect are 2d images that are addressed another way

    def __str__(self) -> str:
        return self.name

    @property
    def plain(self) -> ir.Texture | ir.Image:
        if self.role == "image":
            return ir.Image(self.kind, self.scalar)
        return ir.Texture(self.kind, self.scalar, self.compare)


KINDS: dict[str, ir.ImageKind] = {
    "1D": "2d",
    "2D": "2d",
    "3D": "3d",
    "Cube": "cube",
    "2DRect": "2d",
    "2DArray": "array",
}


def _opaque_types() -> list[Opaque]:
    found = [Opaque("2d", name=name, role="state") for name in ("sampler", "samplerShadow")]
    for shape, kind in KINDS.items():
        if shape != "3D":
            found.append(Opaque(kind, ir.FLOAT, True, f"sampler{shape}Shadow", "sampler", shape))
        for prefix, scalar in (("", ir.FLOAT), ("i", ir.INT), ("u", ir.UINT)):
            for role in ("sampler", "texture", "image"):
                if role != "image" or shape in ("1D", "2D", "3D"):
                    found.append(Opaque(kind, scalar, False, f"{prefix}{role}{shape}", role, shape))
    return found


_BUILT_IN: list[ir.Type] = [*ir.SHADER_SCALARS, *VECTORS, *MATRICES, *_opaque_types()]
NAMED: dict[str, ir.Type] = {
    **{str(type): type for type in _BUILT_IN},
    **{f"mat{size}x{size}": ir.Matrix(size, size) for size in (2, 3, 4)},
}

_UNSUPPORTED = (
    (r"double|dvec[234]|dmat[234](x[234])?|(un)?packDouble2x32", "doubles"),
    (r"(u?int|float)(8|16|32|64)_t|[iuf](8|16|32|64)(vec|mat)[234].*", "sized numbers"),
    (r"atomic_uint|atomicCounter\w*", "atomic counters"),
    (r"[iu]?(sampler|texture|image)([123]D|Cube|Buffer|External)\w*", "samplers and images of this kind"),
    (r"[iu]?subpass\w+", "subpass inputs"),
)


def refuse_unsupported(name: str) -> None:
    for pattern, what in _UNSUPPORTED:
        if re.fullmatch(pattern, name):
            raise ShaderError(f"`{name}`: {what} are not supported")


def spelled(type: ir.Type | None) -> str:
    """As GLSL writes it, with the outermost size first."""
    sizes = ""
    while isinstance(type, ir.Array):
        sizes, type = f"{sizes}[{type.length or ''}]", type.element
    return f"{type or 'void'}{sizes}"


def innermost(type: ir.Type) -> ir.Type:
    while isinstance(type, ir.Array):
        type = type.element
    return type


def is_sized(type: ir.Type) -> bool:
    return not isinstance(type, ir.Array) or (type.length is not None and is_sized(type.element))


def holds_opaque(type: ir.Type) -> bool:
    type = innermost(type)
    if isinstance(type, ir.Struct):
        return any(holds_opaque(field) for _, field in type.fields)
    return isinstance(type, Opaque)


def numbers_in(type: ir.Type) -> int:
    match type:
        case ir.Array():
            return (type.length or 1) * numbers_in(type.element)
        case ir.Struct():
            return sum(numbers_in(field) for _, field in type.fields)
        case ir.Matrix():
            return type.columns * type.rows
    return ir.size_of(type)


def checked(type: ir.Type) -> ir.Type:
    """A new array or struct type, if it is within the limits."""
    depth, fields = _measure(type)
    limits.TYPE_DEPTH.check(depth)
    limits.FIELDS.check(fields)
    limits.BUFFER_MEMBER.check(numbers_in(type))
    return type


def _measure(type: ir.Type) -> tuple[int, int]:
    if isinstance(type, ir.Array):
        depth, fields = _measure(type.element)
        return depth + 1, fields
    if not isinstance(type, ir.Struct):
        return 0, 0
    limits.FIELDS.check(len(type.fields))
    depths, counts = zip(*(_measure(field) for _, field in type.fields), strict=True)
    return max(depths) + 1, sum(counts) + len(counts)


def completed(declared: ir.Type, given: ir.Type) -> ir.Type:
    """`declared`, with any sizes that it leaves out taken from `given`."""
    if isinstance(declared, ir.Array) and isinstance(given, ir.Array):
        return ir.Array(completed(declared.element, given.element), declared.length or given.length)
    return declared


_RANK = {ir.INT: 1, ir.UINT: 2, ir.FLOAT: 3}


def wider(first: ir.Scalar, second: ir.Scalar) -> ir.Scalar | None:
    """The scalar that both convert to implicitly."""
    if first is second:
        return first
    return None if ir.BOOL in (first, second) else max(first, second, key=_RANK.__getitem__)


def widens(given: ir.Type | None, wanted: ir.Type | None) -> bool:
    """Whether there is an implicit conversion, in a dialect that has them."""
    if not isinstance(given, ir.Scalar | ir.Vector) or not isinstance(wanted, ir.Scalar | ir.Vector):
        return False
    scalar = ir.scalar_of(wanted)
    return ir.size_of(given) == ir.size_of(wanted) and wider(ir.scalar_of(given), scalar) is scalar


def with_scalar(value: ir.Expression, scalar: ir.Scalar) -> ir.Expression:
    return value if ir.scalar_of(value.type) is scalar else convert(value, scalar, value.span)
