"""`iso.gradient`, and what it does on the CPU. `calls/gradients.py` compiles it."""

from collections.abc import Callable
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from isoshade import ir
from isoshade.errors import ShaderError, shown
from isoshade.lang import reflection

_P = ParamSpec("_P")
_Point = TypeVar("_Point")


def gradient(
    function: Callable[Concatenate[_Point, _P], float], /
) -> Callable[Concatenate[_Point, _P], _Point]:
    """The function that gives the gradient of `function`, which returns a float, by its first argument."""
    if not callable(function):
        raise ShaderError(f"`iso.gradient` takes a function, not {shown(function)}")
    return cast("Callable[Concatenate[_Point, _P], _Point]", partial(gradient_at, function))


def gradient_at(function: Callable[..., float], point: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """On the CPU this compiles `function` too, since `math` would drop a derivative carried by a number."""
    from isoshade.frontend.python.probe import compile_probe
    from isoshade.operations.interpreter import run

    try:
        probe = compile_probe(partial(gradient_at, function, **keywords), [(point, *arguments)])
    except ShaderError as error:
        error.notes.append(
            ("on the CPU, `iso.gradient` compiles its function, which cannot read a texture", None)
        )
        raise
    assert probe.result
    call = ir.Function(
        "gradient", probe.parameters, probe.result.type, (*probe.body, ir.Return(probe.result))
    )
    rounded, *others = probe.arguments[0]
    return probe.python_value(run(call, [_unrounded(rounded, point), *others]))


def _unrounded(value: ir.Value, given: Any) -> ir.Value:
    """`value`, with the 64-bit floats of the Python object that it was made from."""
    if not isinstance(value, tuple):
        return float(given) if isinstance(value, float) else value
    if reflection.is_struct(type(given)):
        given = [getattr(given, name) for name in reflection.fields_of(type(given))]
    return tuple(map(_unrounded, value, given))
