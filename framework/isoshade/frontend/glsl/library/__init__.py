"""The built-in functions and variables of GLSL."""

import re
from collections.abc import Sequence

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.glsl.dialect import OTHER_STAGES_HELP
from isoshade.frontend.glsl.library import arithmetic, memory, textures
from isoshade.frontend.glsl.model.frame import GlslFrame, Operand
from isoshade.frontend.glsl.model.values import Value

_FAMILIES = (arithmetic, textures, memory)
_CALLS = {name: family.call for family in _FAMILIES for name in family.NAMES}
_UNSUPPORTED = (
    (r"ftransform", "fixed-function state is"),
    (r"Emit(Stream)?Vertex|End(Stream)?Primitive", "the geometry stage is"),
    (
        r"noise[1-4]|interpolateAt\w+|textureQuery\w+|textureGatherOffsets|subgroup[A-Z]\w+",
        "this function is",
    ),
)
_NOT_IN_ES_300 = (
    r"(texture|shadow)([123]D|Cube|Gather).*|image.*|atomic.*|.*[bB]arrier.*|.*(Fine|Coarse|4x8|Extended)"
    r"|fma|frexp|ldexp|bit.*|find.*|uaddCarry|usubBorrow"
)


def names() -> list[str]:
    return list(_CALLS)


def is_built_in(name: str) -> bool:
    return name in _CALLS


def is_in_every_es_3(name: str) -> bool:
    return name in _CALLS and not re.fullmatch(_NOT_IN_ES_300, name)


def takes_exactly(name: str, given: tuple[ir.Type | None, ...]) -> bool:
    """Whether a built-in should win over a shader's own overload that needs a conversion."""
    return name not in arithmetic.NAMES or arithmetic.parameters_for(name, given, False) is not None


def call(frame: GlslFrame, name: str, operands: Sequence[Operand], span: Span) -> Value:
    result: Value = _CALLS[name](frame, name, operands, span)
    return result


def refuse_unsupported(name: str) -> None:
    for pattern, what in _UNSUPPORTED:
        if re.fullmatch(pattern, name):
            raise ShaderError(
                f"`{name}`: {what} not supported", help=OTHER_STAGES_HELP if "stage" in what else None
            )
