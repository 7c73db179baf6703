"""A pipeline's fixed-function state, as the calls that set it."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from isoshade.backend import BlendFactor, BlendOperation, ColorState, Compare, Stencil, StencilOperation
from isoshade_gl.raw import enums as GL
from isoshade_gl.raw.functions import Functions

# A piece of state, and the function and arguments that give it its value.
Call: TypeAlias = tuple[Callable[..., None], tuple[Any, ...]]
Setting: TypeAlias = tuple[Hashable, Call]

_COMPARES: dict[Compare, int] = {
    "never": GL.NEVER,
    "less": GL.LESS,
    "equal": GL.EQUAL,
    "less_equal": GL.LEQUAL,
    "greater": GL.GREATER,
    "not_equal": GL.NOTEQUAL,
    "greater_equal": GL.GEQUAL,
    "always": GL.ALWAYS,
}
_FACTORS: dict[BlendFactor, int] = {
    "zero": GL.ZERO,
    "one": GL.ONE,
    "src_color": GL.SRC_COLOR,
    "one_minus_src_color": GL.ONE_MINUS_SRC_COLOR,
    "dst_color": GL.DST_COLOR,
    "one_minus_dst_color": GL.ONE_MINUS_DST_COLOR,
    "src_alpha": GL.SRC_ALPHA,
    "one_minus_src_alpha": GL.ONE_MINUS_SRC_ALPHA,
    "dst_alpha": GL.DST_ALPHA,
    "one_minus_dst_alpha": GL.ONE_MINUS_DST_ALPHA,
    "constant_color": GL.CONSTANT_COLOR,
    "one_minus_constant_color": GL.ONE_MINUS_CONSTANT_COLOR,
    "constant_alpha": GL.CONSTANT_ALPHA,
    "one_minus_constant_alpha": GL.ONE_MINUS_CONSTANT_ALPHA,
}
_OPERATIONS: dict[BlendOperation, int] = {
    "add": GL.FUNC_ADD,
    "subtract": GL.FUNC_SUBTRACT,
    "reverse_subtract": GL.FUNC_REVERSE_SUBTRACT,
    "min": GL.MIN,
    "max": GL.MAX,
}
_STENCIL_OPERATIONS: dict[StencilOperation, int] = {
    "keep": GL.KEEP,
    "zero": GL.ZERO,
    "replace": GL.REPLACE,
    "invert": GL.INVERT,
    "increment": GL.INCR,
    "decrement": GL.DECR,
    "increment_wrap": GL.INCR_WRAP,
    "decrement_wrap": GL.DECR_WRAP,
}

OPAQUE = ColorState(None, "rgba")


class Settings(NamedTuple):
    calls: tuple[Setting, ...]
    masks: bool  # whether they would change what a clear or a blit does


def settings(
    gl: Functions,
    colors: Sequence[ColorState],
    *,
    cull: str | None = None,
    depth_test: Compare | None = None,
    depth_write: bool = True,
    depth_bias: tuple[float, float] = (0, 0),
    multisample: bool = True,
    flat_from_last: bool = False,
    stencil: tuple[Stencil, Stencil] | None = None,
    blend_constant: tuple[float, ...] | None = None,
) -> Settings:
    def switch(capability: int, on: object) -> Setting:
        return capability, (gl.Enable if on else gl.Disable, (capability,))

    # With no test nothing is written, so the mask may stay as a clear needs it.
    depth_mask = depth_write or not depth_test
    provoking = GL.LAST_VERTEX_CONVENTION if flat_from_last else GL.FIRST_VERTEX_CONVENTION
    calls: list[Setting] = [
        switch(GL.CULL_FACE, cull),
        switch(GL.DEPTH_TEST, depth_test),
        switch(GL.STENCIL_TEST, stencil),
        switch(GL.POLYGON_OFFSET_FILL, any(depth_bias)),
        switch(GL.MULTISAMPLE, multisample),
        ("depth mask", (gl.DepthMask, (depth_mask,))),
        ("provoking vertex", (gl.ProvokingVertex, (provoking,))),
    ]
    if cull:
        calls.append(("cull", (gl.CullFace, (GL.BACK if cull == "back" else GL.FRONT,))))
    if depth_test:
        calls.append(("depth test", (gl.DepthFunc, (_COMPARES[depth_test],))))
    if any(depth_bias):
        constant, slope = depth_bias
        calls.append(("depth bias", (gl.PolygonOffset, (slope, constant))))
    if blend_constant:
        calls.append(("blend constant", (gl.BlendColor, blend_constant)))
    for face, side in zip((GL.FRONT, GL.BACK), stencil or (), strict=False):
        calls += _stencil_settings(gl, face, side)
    for index, color in enumerate(colors):
        calls += _color_settings(gl, index, color)
    masked = any(len(color.mask) < 4 for color in colors)
    return Settings(tuple(calls), masked or not depth_mask or not multisample or stencil is not None)


def stencil_mask(gl: Functions, face: int, bits: int) -> Setting:
    return ("stencil mask", face), (gl.StencilMaskSeparate, (face, bits))


def _stencil_settings(gl: Functions, face: int, side: Stencil) -> Iterator[Setting]:
    test = _COMPARES[side.test], side.reference, side.read_mask
    operations = (_STENCIL_OPERATIONS[name] for name in (side.on_fail, side.on_depth_fail, side.on_pass))
    yield ("stencil test", face), (gl.StencilFuncSeparate, (face, *test))
    yield ("stencil operations", face), (gl.StencilOpSeparate, (face, *operations))
    yield stencil_mask(gl, face, side.write_mask)


def _color_settings(gl: Functions, index: int, color: ColorState) -> Iterator[Setting]:
    yield ("mask", index), (gl.ColorMaski, (index, *(channel in color.mask for channel in "rgba")))
    yield ("blend", index), (gl.Enablei if color.blend else gl.Disablei, (GL.BLEND, index))
    if blend := color.blend:
        factors = (blend.source, blend.destination, blend.source_alpha, blend.destination_alpha)
        operations = (_OPERATIONS[blend.operation], _OPERATIONS[blend.alpha_operation])
        yield ("factors", index), (gl.BlendFuncSeparatei, (index, *(_FACTORS[name] for name in factors)))
        yield ("operations", index), (gl.BlendEquationSeparatei, (index, *operations))
