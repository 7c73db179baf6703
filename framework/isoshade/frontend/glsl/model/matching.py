"""The choice among overloads, when none fits exactly."""

from collections.abc import Iterable, Sequence

from isoshade import ir
from isoshade.frontend.glsl.model.types import spelled, widens
from isoshade.frontend.glsl.model.unit import FunctionParameter


def best_matches(
    candidates: Sequence[Sequence[FunctionParameter]], given: Sequence[ir.Type | None]
) -> list[int]:
    """The numbers of the candidates that fit, and that no other beats by converting fewer arguments."""
    converted = {
        number: {at for at, parameter in enumerate(parameters) if parameter.type != given[at]}
        for number, parameters in enumerate(candidates)
        if len(parameters) == len(given) and all(map(_fits, parameters, given))
    }
    fewest = min(converted.values(), key=len, default=set())
    return [number for number, positions in converted.items() if not fewest < positions]


def _fits(parameter: FunctionParameter, given: ir.Type | None) -> bool:
    if parameter.type == given or parameter.mode == "inout":
        return parameter.type == given
    return widens(given, parameter.type) if parameter.mode == "in" else widens(parameter.type, given)


def listed(types: Iterable[ir.Type | None]) -> str:
    return f"({', '.join(map(spelled, types))})"
