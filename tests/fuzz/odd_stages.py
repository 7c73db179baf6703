"""Whole shaders with no regard for types: any annotation in any stage, and any use of a resource."""

import re
import typing
import warnings

import isoshade as iso
from fuzz import oddities
from fuzz.grammar import listed
from isoshade.ir.validate import InvalidModule
from support.python_judge import define

_DATA = listed("""
    float; int; uint; bool; vec2; vec3; vec4; ivec2; bvec2; mat2; Point; Body; Mode; tuple[int, vec2]
    Annotated[list[int], iso.Length(4)]; Annotated[list[Point], iso.Length(2)]
    Annotated[vec2, iso.Location(1)]
""")
_NOT_DATA = listed("""
    None; str; list; list[int]; tuple[()]; int | None; typing.Any; 'missing'; abs; iso.GenFloat; iso.Storage
    Annotated[list[int], iso.Length(0)]; iso.Uniform[iso.Texture2D]; iso.Storage[iso.Storage[int]]
""")
_SPECIAL = listed("""
    Position; PointSize; FragDepth; VertexIndex; FragCoord; FrontFacing; GlobalId; LocalIndex; Texture2D
    TextureArray; Texture3D; TextureCube; DepthTexture; IntTexture2D; Image2D; Image3D; UintImage2D
""")
_WRAPPERS = ["Uniform", "Uniform", "Storage", "Storage", "Shared", "PerInstance", "Flat", "NoPerspective"]
_VALUES = listed("""
    q; q; q; r; r; q[0]; r[1]; q.x; 0; 1; 0.5; vec2(0.5); vec3(1); vec4(1); ivec2(1); None; uint(2); True
""")
_USES = listed("""
    w = q.sample($); w = q.sample($, level=$); w = q.sample($, bias=$); w = q.sample_gradient($, $, $)
    w = q.fetch($, $); w = q.fetch($); w = q.compare($, $); w = q.size(); w = q.size($); w = q.load($)
    q.store($, $); q[$] = $; q[$] += $; q[$].x = $; q.x = $; q = $; w = q[$]; w = len(q); w, z = q; w = q == r
    w = iso.atomic_add(q, $, $); iso.atomic_compare_exchange(q, $, $, $)
    iso.atomic_or(q, $, $, field='count'); w = bool(q)
    iso.atomic_max(q, $, $, field=$); iso.barrier(); iso.discard(); w = iso.dfdx($); w = same(q); w = [q, r]
    w = iso.copy(q); w = q if $ else r; w = list(q); w = $ in q; w = q[1:]; w = (lambda: q)(); pass; print(q)
    for w in q: r = w; for w, z in zip(q, r): pass; while $: iso.barrier(); w = Out($, $)
""")
_USUAL_RESULTS = {"vertex": ("vec4", "vec4(1)"), "fragment": ("vec4", "vec4(1)"), "compute": ("None", "None")}


def _annotation(random):
    data = random.choice(_DATA if random.random() < 0.9 else _NOT_DATA)
    wrapped = f"iso.{random.choice(_WRAPPERS)}[{data}]"
    return random.choice([data, wrapped, wrapped, f"iso.{random.choice(_SPECIAL)}"])


def generate(random):
    stage = random.choice(list(_USUAL_RESULTS))
    result, value = _USUAL_RESULTS[stage]
    first = _annotation(random)
    second = random.choice([first, "iso.Uniform[int]", "iso.Storage[int]", _annotation(random)])
    fields = "first: float\n    second: float"
    if random.random() < 0.3:
        fields = f"first: {random.choice(['iso.Position', 'vec4', first])}\n    second: {_annotation(random)}"
        first, result, value = random.choice(
            [
                (first, first, "q"),
                (first, "Out", "Out(vec4(1), $)"),
                ("Out", result, value),
                (first, "Out", "$"),
            ]
        )
    text = f"""
@iso.struct
class Out:
    {fields}

@iso.{stage}
def shader(q: {first}, r: {second}) -> {result}:
    {random.choice(_USES)}
    return {value}
"""
    return re.sub(r"\$", lambda hole: random.choice(_VALUES), text)


def outcome(text):
    try:
        with warnings.catch_warnings(action="ignore"):
            shader = define(text, "odd.py", typing=typing, **oddities.NAMES)["shader"]
            for target in ("spirv", "glsl"):
                iso.compile(shader, target)
    except Exception as error:
        if isinstance(error, iso.ShaderError) and not isinstance(error, InvalidModule):
            return "refused"
        error.add_note(text)
        raise
    return "accepted"
