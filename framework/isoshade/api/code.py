"""Shaders into IR, and into the code that a back end would run."""

from os import PathLike
from typing import Literal, overload

from isoshade import ir, plugins
from isoshade.api.checks import one_of
from isoshade.compiler import Compilation
from isoshade.errors import Error, shown
from isoshade.ir.validate import validate


def module_of(shader: object, stage: ir.Stage | None = None) -> ir.Module:
    """Compiles a shader as it stands now, and validates it once for all back ends."""
    if isinstance(shader, str | PathLike):
        raise Error(f"{shown(shader)} is not a shader: for GLSL, pass `iso.glsl(source, stage)`")
    if not isinstance(shader, ir.Shader):
        name = getattr(shader, "__name__", None)
        given = f"`{name}` is not a shader" if name else f"{shown(shader)} is not a shader"
        raise Error(
            f"{given}: decorate a function with `@iso.{stage or 'vertex`, `@iso.fragment` or `@iso.compute'}`"
        )
    module = shader.to_ir()
    if stage and module.stage != stage:
        raise Error(f"`{module.name}` is a {module.stage} shader, where a {stage} shader is needed")
    validate(module)
    return module


@overload
def compile(shader: ir.Shader, target: Literal["spirv"]) -> bytes: ...
@overload
def compile(shader: ir.Shader, target: Literal["glsl", "ir"]) -> str: ...
@overload
def compile(shader: ir.Shader, target: str) -> str | bytes: ...
def compile(shader: ir.Shader, target: str) -> str | bytes:
    """One stage as "spirv", "glsl", "ir" or a plugin's code target. It needs no driver."""
    if isinstance(target, str) and target == "ir":
        from isoshade.ir.printer import print_module

        return print_module(module_of(shader))
    if not isinstance(target, str):
        one_of(target, "code target", ["ir", *plugins.code_targets()])
    return plugins.code_target(target).emit(*Compilation([module_of(shader)]).program().modules)
