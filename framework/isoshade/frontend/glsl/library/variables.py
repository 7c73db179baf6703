"""The `gl_` variables. Each becomes part of the shader when it is first named."""

import re

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.glsl.model.types import NAMED
from isoshade.frontend.glsl.model.unit import TranslationUnit
from isoshade.frontend.glsl.model.values import Bundle, Value, integer
from isoshade.frontend.glsl.text.source import Token
from isoshade.ir import Builtin, Space
from isoshade.ir.build import load
from isoshade.ir.validate import BUILTINS
from isoshade.operations import convert

_COLOR_OUTPUTS = 8
_CLIP_DISTANCES = 8
_VARIABLES = {
    "gl_Position": Builtin.POSITION,
    "gl_PointSize": Builtin.POINT_SIZE,
    "gl_VertexID": Builtin.VERTEX_INDEX,
    "gl_VertexIndex": Builtin.VERTEX_INDEX,
    "gl_InstanceID": Builtin.INSTANCE_INDEX,
    "gl_InstanceIndex": Builtin.INSTANCE_INDEX,
    "gl_ViewIndex": Builtin.BATCH_INDEX,
    "gl_FragCoord": Builtin.FRAG_COORD,
    "gl_FrontFacing": Builtin.FRONT_FACING,
    "gl_PointCoord": Builtin.POINT_COORD,
    "gl_PrimitiveID": Builtin.PRIMITIVE_INDEX,
    "gl_BaryCoordEXT": Builtin.BARYCENTRIC,
    "gl_BaryCoordNV": Builtin.BARYCENTRIC,
    "gl_FragDepth": Builtin.FRAG_DEPTH,
    "gl_FragDepthEXT": Builtin.FRAG_DEPTH,
    "gl_LocalInvocationID": Builtin.LOCAL_ID,
    "gl_WorkGroupID": Builtin.GROUP_ID,
    "gl_GlobalInvocationID": Builtin.GLOBAL_ID,
    "gl_LocalInvocationIndex": Builtin.LOCAL_INDEX,
    "gl_NumWorkGroups": Builtin.GROUP_COUNT,
}
_DEPTH_RANGE = ir.Struct(
    "gl_DepthRangeParameters", tuple((name, ir.FLOAT) for name in ("near", "far", "diff"))
)
# The limits are the least that OpenGL ES 3.0 promises.
_CONSTANTS = {
    "gl_DepthRange": ir.Constant(_DEPTH_RANGE, (0.0, 1.0, 1.0)),
    "gl_MaxVertexAttribs": integer(16),
    "gl_MaxVertexUniformVectors": integer(256),
    "gl_MaxFragmentUniformVectors": integer(224),
    "gl_MaxVaryingVectors": integer(15),
    "gl_MaxVertexOutputVectors": integer(16),
    "gl_MaxFragmentInputVectors": integer(15),
    "gl_MaxTextureImageUnits": integer(16),
    "gl_MaxVertexTextureImageUnits": integer(16),
    "gl_MaxCombinedTextureImageUnits": integer(32),
    "gl_MaxClipDistances": integer(_CLIP_DISTANCES),
    "gl_MaxDrawBuffers": integer(4),
    "gl_MinProgramTexelOffset": integer(-8),
    "gl_MaxProgramTexelOffset": integer(7),
}
_FIXED_FUNCTION = re.compile(
    r"gl_(Vertex|Normal(Scale)?|(Front|Back)?(Secondary)?Color|(Multi)?TexCoord\d?|Fog\w*|\w+Matrix\w*|Point"
    r"|\w*Light\w+|\w+Material|Clip(Vertex|Plane)|(Eye|Object)Plane[STRQ]|TextureEnvColor)"
)


def built_in(unit: TranslationUnit, token: Token) -> Value | None:
    name = token.value
    if not name.startswith("gl_"):
        return None
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name in ("gl_FragColor", "gl_FragData"):
        _check_stage(unit, name, "fragment")
        return _color(unit, token)
    if name == "gl_ClipDistance":
        _check_stage(unit, name, "vertex and fragment")
        clips, floats = unit.stage == "vertex", ir.Array(ir.FLOAT, _CLIP_DISTANCES)
        space = Space.OUTPUT if clips else Space.INPUT
        return load(unit.once(name, ir.Variable(name, floats, space, token.span, clips=clips)))
    if name == "gl_WorkGroupSize":
        _check_stage(unit, name, "compute")
        return ir.Constant(NAMED["uvec3"], unit.workgroup or (1, 1, 1))
    if _FIXED_FUNCTION.fullmatch(name):
        raise ShaderError(
            f"`{name}`: fixed-function state is not supported",
            help="declare an attribute, a varying or a uniform of your own in its place",
        )
    if name not in _VARIABLES:
        raise ShaderError(f"`{name}` is not a built-in variable that is supported")
    builtin = _VARIABLES[name]
    stage, space, type = BUILTINS[builtin]
    _check_stage(unit, name, stage)
    value = load(unit.once(builtin, ir.Variable(builtin.value, type, space, token.span, builtin)))
    return convert(value, ir.UINT) if stage == "compute" else value


def _check_stage(unit: TranslationUnit, name: str, stage: str) -> None:
    if unit.stage not in stage.split():
        raise ShaderError(f"`{name}` is for {stage} shaders, and this is a {unit.stage} shader")


def _color(unit: TranslationUnit, token: Token) -> Value:
    vec4 = NAMED["vec4"]
    outputs = tuple(
        load(unit.once(("color", n), ir.Variable(f"color{n}", vec4, Space.OUTPUT, token.span, location=n)))
        for n in range(_COLOR_OUTPUTS)
    )
    return outputs[0] if token.value == "gl_FragColor" else Bundle(ir.Array(vec4, _COLOR_OUTPUTS), outputs)
