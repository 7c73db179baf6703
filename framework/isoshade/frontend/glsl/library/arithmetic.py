"""The built-in functions that are rows of the table of operations, with GLSL's narrower signatures."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.glsl.model.frame import GlslFrame, Operand
from isoshade.frontend.glsl.model.matching import best_matches, listed
from isoshade.frontend.glsl.model.unit import FunctionParameter
from isoshade.frontend.glsl.model.values import VOID, Value
from isoshade.operations import OPERATIONS, apply
from isoshade.operations.signatures import Overload, instances
from isoshade.operations.tracing import part

_ORDERED = "ivecN ivecN | uvecN uvecN | vecN vecN"

# Parameters, in the notation of `operations.signatures`. A `>` marks an `out` parameter.
_SIGNATURES = {
    "F": "radians degrees sin cos tan asin acos sinh cosh tanh asinh acosh atanh exp log exp2 log2 sqrt "
    "inversesqrt floor ceil trunc round roundEven fract isnan isinf length normalize floatBitsToInt "
    "floatBitsToUint dFdx dFdy fwidth dFdxFine dFdyFine fwidthFine dFdxCoarse dFdyCoarse fwidthCoarse",
    "F F": "pow distance dot reflect",
    "F F F": "faceforward fma",
    "F | F F": "atan",
    "I | F": "abs sign",
    "F F | F float": "mod",
    "I I | I int | U U | U uint | F F | F float": "min max",
    "I I I | I int int | U U U | U uint uint | F F F | F float float": "clamp",
    "I I B | U U B | B B B | F F B | F F F | F F float": "mix",
    "F F | float F": "step",
    "F F F | float float F": "smoothstep",
    "F F float": "refract",
    "F I": "ldexp",
    "F >F": "modf",
    "F >I": "frexp",
    "vec3 vec3": "cross",
    "matCxR matCxR": "matrixCompMult",
    "vecR vecC": "outerProduct",
    "matCxR": "transpose",
    "matNxN": "determinant inverse",
    _ORDERED: "lessThan lessThanEqual greaterThan greaterThanEqual",
    f"bvecN bvecN | {_ORDERED}": "equal notEqual",
    "bvecN": "any all not",
    "I": "intBitsToFloat",
    "U": "uintBitsToFloat",
    "I | U": "bitfieldReverse bitCount findLSB findMSB",
    "I int int | U int int": "bitfieldExtract",
    "I I int int | U U int int": "bitfieldInsert",
    "U U >U": "uaddCarry usubBorrow",
    "U U >U >U": "umulExtended",
    "I I >I >I": "imulExtended",
    "vec2": "packUnorm2x16 packSnorm2x16 packHalf2x16",
    "vec4": "packUnorm4x8 packSnorm4x8",
    "uint": "unpackUnorm2x16 unpackSnorm2x16 unpackHalf2x16 unpackUnorm4x8 unpackSnorm4x8",
}
NAMES = {name: signature for signature, names in _SIGNATURES.items() for name in names.split()}


@cache
def _row(name: str) -> str:
    return (
        "glsl_mod" if name == "mod" else re.sub("(?<=[a-z])(?=[A-Z])", "_", name.replace("dF", "df")).lower()
    )


@cache
def _overloads(signature: str) -> list[tuple[FunctionParameter, ...]]:
    found = []
    for words in map(str.split, signature.split("|")):
        for instance in instances(Overload(tuple(word.lstrip(">") for word in words), ("float",))):
            pairs = zip(instance.parameters, words, strict=True)
            found.append(
                tuple(FunctionParameter(type, "out" if word[0] == ">" else "in") for type, word in pairs)
            )
    return found


@lru_cache(maxsize=1024)
def parameters_for(
    name: str, given: tuple[ir.Type | None, ...], converts: bool
) -> tuple[FunctionParameter, ...] | None:
    overloads = _overloads(NAMES[name])
    best = [overloads[number] for number in best_matches(overloads, given)]
    return best[0] if best and (converts or tuple(each.type for each in best[0]) == given) else None


def call(frame: GlslFrame, name: str, operands: Sequence[Operand], span: Span) -> Value:
    given, row = tuple([operand.value.type for operand in operands]), _row(name)
    parameters = parameters_for(name, given, frame.dialect.converts)
    if parameters is None:
        raise ShaderError(f"`{name}` cannot take {listed(given)}", help=_accepted(NAMES[name]))
    if OPERATIONS[row].fragment_only and frame.unit.stage != "fragment":
        raise ShaderError(f"`{name}` is for fragment shaders only")
    count = len(parameters) - NAMES[name].count(">")
    outputs = operands[count:]
    places = [frame.pinned(frame.place(x), x.mark) for x in reversed(outputs)][::-1] if outputs else []
    values = frame.in_order(operands[:count])
    arguments = [frame.coerced(frame.data(x), each.type) for x, each in zip(values, parameters, strict=False)]
    result = apply(row, *arguments, span=span)
    if not places:
        return result
    both = frame.copied(result)
    for number, place in enumerate(places, 2 - len(places)):
        frame.emit(ir.Assign(place, frame.coerced(part(both, number), place.type), span))
    return part(both, 0) if len(places) == 1 else VOID


def _accepted(signature: str) -> str:
    for letter, name in {"F": "genType", "I": "genIType", "U": "genUType", "B": "genBType"}.items():
        signature = re.sub(rf"\b{letter}\b", name, signature)
    forms = (", ".join(words.split()).replace(">", "out ") for words in signature.split("|"))
    return "it takes " + " or ".join(f"({form})" for form in forms)
