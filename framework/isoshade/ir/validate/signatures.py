"""What primitives, constructors and texture reads take and give."""

from isoshade.ir.nodes import Constant, Construct, Operation, TextureMethod
from isoshade.ir.primitives import INT64_PRIMITIVES, PRIMITIVES
from isoshade.ir.types import (
    BOOL,
    FLOAT,
    INT,
    UINT64,
    Image,
    Scalar,
    Texture,
    Type,
    Vector,
    parts_of,
    scalar_of,
    shaped,
    size_of,
)

_RESULT_SCALARS = {**dict.fromkeys(("lt", "le", "gt", "ge", "eq", "ne"), BOOL), "highest_bit": INT}


def fits_primitive(node: Operation) -> bool:
    count, scalars = PRIMITIVES[node.name]
    types = [argument.type for argument in node.arguments]
    if len(types) != count or not isinstance(last := types[-1], Scalar | Vector):
        return False
    size = size_of(last)
    if node.name == "choose" and types.pop(0) != shaped(BOOL, size):
        return False
    if types[0] != last:
        return False
    if any(isinstance(each, Scalar) and each.bits != 32 for each in (last, node.type)):
        return isinstance(last, Scalar) and _fits_other_width(node.name, last, node.type)
    if scalar_of(last) not in scalars:
        return False
    if node.name in _RESULT_SCALARS:
        return node.type == shaped(_RESULT_SCALARS[node.name], size)
    if node.name in ("any", "all"):
        return size > 1 and node.type is BOOL
    if node.name in ("convert", "bitcast"):
        return any(node.type == shaped(scalar, size) for scalar in scalars)
    return node.type == last


def _fits_other_width(name: str, operand: Scalar, result: Type) -> bool:
    """For a primitive that takes or gives an integer that is not 32 bits wide."""
    if name == "convert":
        return operand.is_integer and isinstance(result, Scalar) and result.is_integer
    if operand.bits != 64 or name not in INT64_PRIMITIVES or (name in ("neg", "abs") and operand is UINT64):
        return False
    if name == "bitcast":
        return isinstance(result, Scalar) and result.bits == 64
    return result is _RESULT_SCALARS.get(name, operand)


def has_defined_operands(node: Operation) -> bool:
    """False if a constant divisor or shift is one whose result the driver would choose."""
    operand = node.arguments[-1]
    if node.name not in ("quotient", "shl", "shr") or not isinstance(operand, Constant):
        return True
    values = operand.value if isinstance(operand.value, tuple) else (operand.value,)
    if node.name == "quotient":
        return 0 not in values
    return all(value in range(scalar_of(operand.type).bits) for value in values)


def fits_constructor(node: Construct) -> bool:
    type, types = node.type, tuple([argument.type for argument in node.arguments])
    if not isinstance(type, Vector):
        return bool(types) and types == parts_of(type)
    if not all(isinstance(part, Scalar | Vector) and scalar_of(part) is type.scalar for part in types):
        return False
    return sum(map(size_of, types)) in (1, type.size)


def texture_signature(resource: Type, method: TextureMethod) -> tuple[tuple[Type, ...], Type] | None:
    """The types of a method's arguments and result, or None if `resource` does not have it."""
    if not isinstance(resource, Texture | Image):
        return None
    axes = 2 if resource.kind == "2d" else 3
    at, texel_at, texel = Vector(FLOAT, axes), Vector(INT, axes), Vector(resource.scalar, 4)
    extent = Vector(INT, 2 if resource.kind == "cube" else axes)
    slope = Vector(FLOAT, 2 if resource.kind == "array" else axes)
    match resource, method:
        case Image(), "size":
            return (), extent
        case Image(), "load":
            return (texel_at,), texel
        case Texture(), "size":
            return (INT,), extent
        case Texture(), "blends":
            return (), BOOL
        case Texture(), "stretch":
            return (), FLOAT
        case Texture(compare=True), "compare":
            return (at, FLOAT), FLOAT
        case Texture(compare=False), "sample":
            return (at,), texel
        case Texture(compare=False), ("bias" | "level"):
            return (at, FLOAT), texel
        case Texture(compare=False), "gradient":
            return (at, slope, slope), texel
        case Texture(compare=False, kind="2d" | "array" | "3d"), "fetch":
            return (texel_at, INT), texel
    return None
