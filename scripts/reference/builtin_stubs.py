"""Type stubs for the builtin functions, worked out from each row's signature."""

from collections.abc import Iterator, Sequence

from isoshade import ir
from isoshade.lang import builtins
from isoshade.operations import OPERATIONS, Row
from isoshade.operations.signatures import FAMILIES, MATRICES, VECTORS, Overload, instances, overloads
from isoshade.operations.table import PUBLIC

_PREAMBLE = f"""\
# A uint is an int, an int passes for a float, and the first overload that fits is the one that runs.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"
# pyright: reportOverlappingOverload=false, reportPrivateUsage=false, reportInvalidTypeVarUse=false

from typing import TypeVar, overload

from isoshade.lang.scalars import uint
from isoshade.lang.values import _Bools, _Floats, _Ints, _Uints, {", ".join(map(str, (*VECTORS, *MATRICES)))}

_GenF = TypeVar("_GenF", float, vec2, vec3, vec4)
_GenI = TypeVar("_GenI", int, ivec2, ivec3, ivec4)
_GenU = TypeVar("_GenU", uint, uvec2, uvec3, uvec4)
_GenB = TypeVar("_GenB", bool, bvec2, bvec3, bvec4)
_Mat = TypeVar("_Mat", {", ".join(map(str, MATRICES))})
_Square = TypeVar("_Square", mat2, mat3, mat4)
_T = TypeVar("_T")
_F = TypeVar("_F")  # the vectors of one size, by scalar
_I = TypeVar("_I")
_U = TypeVar("_U")
_B = TypeVar("_B")
"""
_SCALARS = {"F": "float", "I": "int", "U": "int", "B": "bool", "uint": "int"}  # a literal may be a uint
_BASES = {"F": "_Floats", "I": "_Ints", "U": "_Uints", "B": "_Bools"}
_VARIABLES = {"vecN": "_GenF", "matCxR": "_Mat", "matNxN": "_Square", "T": "_T"}


def _renamed(names: Sequence[str], meanings: dict[str, str]) -> tuple[str, ...]:
    return tuple(meanings.get(name, name) for name in names)


def _component_wise(overload: Overload) -> Iterator[Overload]:
    """One overload for each place that the first vector can take: scalars before it, either after."""
    parameters, results = overload
    letters = [letter for letter in FAMILIES if letter in (*parameters, *results)]
    if len(letters) == 1:
        first = variables = {letters[0]: f"_Gen{letters[0]}"}
    else:
        variables = {letter: f"_{letter}" for letter in letters}
        first = {letter: f"{_BASES[letter]}[_F, _I, _U, _B]" for letter in letters}
        scalars = {letter: str(FAMILIES[letter]) for letter in letters}
        yield Overload(_renamed(parameters, _SCALARS), _renamed(results, scalars))
    either = {letter: f"{variables[letter]} | {_SCALARS[letter]}" for letter in letters}
    for lead, name in enumerate(parameters):
        if name in FAMILIES:
            before, after = _renamed(parameters[:lead], _SCALARS), _renamed(parameters[lead + 1 :], either)
            yield Overload((*before, first[name], *after), _renamed(results, variables))


def _typed(overload: Overload) -> Iterator[Overload]:
    names = {*overload.parameters, *overload.results}
    patterns = {name for name in names if not name.islower()}
    if patterns & FAMILIES.keys():
        yield from _component_wise(overload)
    elif len(patterns) <= 1:
        yield Overload(
            _renamed(overload.parameters, _VARIABLES | _SCALARS), _renamed(overload.results, _VARIABLES)
        )
    else:
        for parameters, result in instances(overload):
            yield Overload(tuple(map(str, parameters)), (str(result),))


def _rank(overload: Overload) -> int:
    """Narrower scalars first, since to a checker a bool is an int and an int is a float."""
    scalars = {FAMILIES.get(name) for name in overload.parameters}
    return max(
        (n for n, scalar in enumerate((ir.BOOL, ir.UINT, ir.INT, ir.FLOAT)) if scalar in scalars), default=4
    )


def _definition(row: Row) -> Iterator[str]:
    choices = sorted(overloads(row.signature), key=_rank)
    # `_GenF` stands for `vecN`, and covers the overload for floats beside it.
    covered = [
        tuple(_renamed(half, {"vecN": "float"}) for half in x) for x in choices if "vecN" in x.parameters
    ]
    unique: dict[tuple[str, ...], tuple[str, ...]] = {}
    for parameters, results in (typed for each in choices if each not in covered for typed in _typed(each)):
        unique.setdefault(parameters, results)
    doc = " ".join(row.doc.split())
    for number, (parameters, results) in enumerate(unique.items()):
        listed = ", ".join(f"{name}: {type}" for name, type in zip(row.parameters, parameters, strict=False))
        result = f"tuple[{', '.join(results)}]" if results[1:] else results[0]
        if len(unique) > 1:
            yield "@overload"
        body = " ..." if number else f'\n    """{doc}"""'
        yield f"def {row.public[0]}({listed}, /) -> {result}:{body}"
    yield from (f"{alias} = {row.public[0]}" for alias in row.public[1:])


def builtin_stubs() -> str:
    lines = [_PREAMBLE, f"__all__ = {builtins.__all__}\n".replace("'", '"')]
    for name in builtins.__all__:
        row = OPERATIONS[PUBLIC[name]]
        if row.public[0] == name:
            lines += _definition(row)
    return "\n".join(lines) + "\n"
