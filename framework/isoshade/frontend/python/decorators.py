"""`@vertex`, `@fragment` and `@compute`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, update_wrapper
from inspect import Signature, signature
from types import FunctionType
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

from isoshade import ir, lang
from isoshade.errors import ShaderError, shown
from isoshade.frontend.python import source
from isoshade.lang import reflection

_P = ParamSpec("_P")
_R = TypeVar("_R")
_R_co = TypeVar("_R_co", covariant=True)

_OWNED = (None, ir.Space.INPUT, ir.Space.OUTPUT)  # an invocation may store into its own inputs


class PythonShader(Protocol[_P, _R_co]):
    """A function that is also an `ir.Shader`."""

    __name__: str

    @property
    def stage(self) -> ir.Stage: ...

    @property
    def __wrapped__(self) -> Callable[_P, _R_co]: ...

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R_co:
        """Runs on the CPU, with the arguments converted by their annotations."""

    def to_ir(self) -> ir.Module:
        """Compiles with globals, closures and helpers as they are now."""


class _StageShader:
    def __init__(
        self,
        function: FunctionType,
        stage: ir.Stage,
        workgroup: tuple[int, int, int] | None,
        scope: dict[str, Any],
    ) -> None:
        self.scope = scope  # the locals that annotations left as text refer to
        self.function = function
        self.stage = stage
        self.workgroup = workgroup
        self.files = [source.snapshot(function)]

    def __getstate__(self) -> dict[str, Any]:
        with suppress(ShaderError):  # gathers the helpers' source, which another machine may lack
            self.to_ir()
        return {name: value for name, value in vars(self).items() if name != "signature"}

    @cached_property
    def annotations(self) -> dict[str, Any]:
        return reflection.annotations_of(self.function, self.scope)

    @cached_property
    def signature(self) -> Signature:
        return signature(self.function)

    def to_ir(self) -> ir.Module:
        from isoshade.frontend.python.entry import compile_shader

        return compile_shader(self.function, self.stage, lambda: self.annotations, self.files, self.workgroup)

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        for name in bound.arguments.keys() & self.annotations.keys():
            annotation = self.annotations[name]
            value = reflection.coerce(bound.arguments[name], annotation)
            owned = not reflection.is_generic(annotation) and reflection.describe(annotation).space in _OWNED
            bound.arguments[name] = lang.copy(value) if owned else value
        try:
            return self.function(*bound.args, **bound.kwargs)
        finally:
            reflection.write_back(bound.arguments.values())


def _shader(
    function: Callable[_P, _R], stage: ir.Stage, workgroup: tuple[int, int, int] | None = None
) -> PythonShader[_P, _R]:
    if not isinstance(function, FunctionType) or hasattr(function, "to_ir"):
        raise ShaderError(f"`@iso.{stage}` goes on a plain function, not on {shown(function)}")
    scope = reflection.local_scope(function.__annotations__, reflection.calling_frame(2))
    compiled = _StageShader(function, stage, workgroup, scope)

    # A true function, because pickle and cloudpickle each know when to send one by name.
    def shader(*args: Any, **kwargs: Any) -> Any:
        return compiled.run(args, kwargs)

    update_wrapper(shader, function)
    vars(shader).update(stage=stage, to_ir=compiled.to_ir)
    return cast("PythonShader[_P, _R]", shader)


def undecorated(function: FunctionType) -> FunctionType:
    """The function that a shader was made from; any other function as it is."""
    is_shader = function.__code__.co_qualname == f"{_shader.__name__}.<locals>.shader"
    return vars(function)["__wrapped__"] if is_shader else function


def stage_annotations(shader: object) -> dict[str, Any] | None:
    """The resolved annotations of a Python shader; None for a shader in another language."""
    stage = getattr(getattr(shader, "to_ir", None), "__self__", None)
    return stage.annotations if isinstance(stage, _StageShader) else None


def vertex(function: Callable[_P, _R]) -> PythonShader[_P, _R]:
    """Makes a vertex shader: it returns a `vec4` position, or a struct with a `Position` field."""
    return _shader(function, "vertex")


def fragment(function: Callable[_P, _R]) -> PythonShader[_P, _R]:
    """Makes a fragment shader: it returns a colour, or a struct whose fields name the target's images."""
    return _shader(function, "fragment")


@overload
def compute(function: Callable[_P, _R], /) -> PythonShader[_P, _R]: ...
@overload
def compute(
    *, workgroup: int | tuple[int, ...] | None = None
) -> Callable[[Callable[_P, _R]], PythonShader[_P, _R]]: ...
def compute(function: Any = None, /, *, workgroup: int | tuple[int, ...] | None = None) -> Any:
    """Makes a compute shader. `workgroup` is the number of invocations that share memory and barriers."""
    size = None
    if workgroup is not None:
        sides = tuple(workgroup) if isinstance(workgroup, tuple | list) else (workgroup,)
        if not 1 <= len(sides) <= 3 or not all(type(side) is int and 0 < side < 2**31 for side in sides):
            raise ShaderError(f"a workgroup is one to three positive ints, not {shown(workgroup)}")
        x, y, z = (*sides, 1, 1)[:3]
        size = x, y, z
    if function is None:
        return lambda function: _shader(function, "compute", size)
    return _shader(function, "compute", size)
