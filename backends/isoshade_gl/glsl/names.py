"""The names that GLSL reserves, and those by which stages and the driver find things."""

import re

from isoshade import ir

UNIFORM_BLOCK = "Uniforms"
LAYER_OUTPUT = "GL_ARB_shader_viewport_layer_array"  # the extension that lets a vertex shader set `gl_Layer`
POINT_SCALE = "b0_point_scale"  # reserved like a resource's name, and no resource has binding 0

_KEYWORDS = """
    active asm atomic_uint attribute bool break buffer case cast centroid class coherent common const
    continue default defined demote discard do double else enum extern external false filter fixed flat
    float for goto half highp if in inline inout input int interface invariant layout long lowp main mediump
    namespace noinline nonprivate nonuniformEXT noperspective out output packed partition patch precise
    precision public readonly resource restrict return row_major sample sampler shared short sizeof smooth
    static struct subroutine superp switch template terminateInvocation this true typedef uint uniform union
    unsigned using varying void volatile while writeonly devicecoherent queuefamilycoherent
    shadercallcoherent subgroupcoherent workgroupcoherent VULKAN
"""
_FUNCTIONS = """
    abs acos acosh all allInvocations allInvocationsEqual any anyInvocation asin asinh atan atanh barrier
    bitCount bitfieldExtract bitfieldInsert bitfieldReverse ceil clamp cos cosh cross degrees determinant
    distance dot EmitStreamVertex EmitVertex EndPrimitive EndStreamPrimitive equal exp exp2 faceforward
    findLSB findMSB floatBitsToInt floatBitsToUint floor fma fract frexp ftransform greaterThan
    greaterThanEqual groupMemoryBarrier imulExtended intBitsToFloat inverse inversesqrt isinf isnan ldexp
    length lessThan lessThanEqual log log2 matrixCompMult max min mix mod modf normalize not notEqual
    outerProduct pow radians reflect refract round roundEven sign sin sinh smoothstep sqrt step tan tanh
    transpose trunc uaddCarry uintBitsToFloat umulExtended usubBorrow
"""
# NVIDIA's compiler grew out of Cg's, and knows that language's words too.
_CG_WORDS = """
    atan2 char cfloat cint column_major compile ddx ddy decl emit fmod frac isfinite lerp lit log10 matrix mul
    pass rsqrt saturate signed sincos string technique uchar ulong ushort vector
"""
_WORDS = frozenset(f"{_KEYWORDS} {_FUNCTIONS} {_CG_WORDS} {UNIFORM_BLOCK}".split())
_FAMILIES = re.compile(
    r"""
    (gl|GL)_ | spirv_ | [bv]\d+_  # the last is ours, for resources and varyings
    | [a-z]?\d*(vec|mat)\d(x\d)?$ | (u?int|float)\d+_t$ | (bool|u?int|float|half|fixed|double)\d(x\d)?$
    | ([iu]|[fiu]\d\d)?(sampler|image|texture|subpass)([A-Z]|\dD|$) | shadow(\dD|Cube)
    | (atomic|texel|memoryBarrier|interpolateAt|subgroup)([A-Z]|$) | (un)?pack[A-Z]
    | (dFd[xy]|fwidth)(Fine|Coarse)?$ | noise\d$
    """,
    re.VERBOSE,
)


def is_reserved(name: str) -> bool:
    return name in _WORDS or _FAMILIES.match(name) is not None


def varying_name(variable: ir.Variable) -> str:
    """The same in both stages, whatever else they declare."""
    return f"v{variable.location}_{ir.identifier(variable.name)}"


def bound_name(variable: ir.Variable) -> str:
    """What code calls a buffer, texture or image."""
    return f"b{variable.binding}_{ir.identifier(variable.name)}"


def resource_name(variable: ir.Variable) -> str:
    """The name by which GL finds a storage block, sampler or image."""
    return bound_name(variable) + ("_block" if variable.space is ir.Space.STORAGE else "")
