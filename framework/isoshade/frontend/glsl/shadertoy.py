"""A Shadertoy tab, which has a `mainImage`, as a fragment shader."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Literal, TypeAlias

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.glsl.compiler import compile_statements
from isoshade.frontend.glsl.dialect import Dialect
from isoshade.frontend.glsl.text.parser import parse
from isoshade.frontend.glsl.text.preprocessor import Preprocessor
from isoshade.frontend.glsl.text.source import BUILT_IN, SourceText, Token, scan

Role: TypeAlias = Literal["image", "buffer", "cube"]

CUBE_FACE = "shadertoy_face"  # the uniform that says which face is being drawn

# On the site, all of this comes before the tab. So none of it is preprocessed with the tab's macros.
_INPUTS = f"""
uniform vec3 iResolution, iChannelResolution[4];
uniform float iTime, iTimeDelta, iFrameRate, iSampleRate, iChannelTime[4];
uniform int iFrame, {CUBE_FACE};
uniform vec4 iMouse, iDate;
"""
_CHANNEL = """
uniform {sampler} iChannel{number};
uniform struct {{ {sampler} sampler; vec3 size; float time; int loaded; }} iCh{number};
"""
_SAMPLERS = {"2d": "sampler2D", "cube": "samplerCube", "3d": "sampler3D"}
# A failed assertion paints its pixel red, green, blue or yellow, by the highest number that failed.
_ASSERTIONS = """
int shadertoy_failure = -1;
void st_assert(bool holds, int number) {
    if (!holds) shadertoy_failure = max(shadertoy_failure, number < 0 ? 3 : min(number, 3));
}
void st_assert(bool holds) { st_assert(holds, 0); }
"""
_SHOW_FAILURE = """
if (shadertoy_failure >= 0)
    gl_FragColor = vec4(shadertoy_failure % 3 == 0, shadertoy_failure % 2 == 1, shadertoy_failure == 2, 1);
"""
_SIGNATURE = "void mainImage(out vec4 shadertoy_color, vec2 shadertoy_position)"
_IMAGE_SIGNATURE = "void mainImage(out vec4 fragColor, in vec2 fragCoord)"
_CUBE_SIGNATURE = "void mainCubemap(out vec4 fragColor, in vec2 fragCoord, in vec3 rayOri, in vec3 rayDir)"
_CALL = "vec4 shadertoy_color; mainImage(shadertoy_color, vec2(gl_FragCoord));"
_MAIN_BODIES = {
    "image": _CALL + "gl_FragColor = vec4(vec3(shadertoy_color), 1.0);",
    "buffer": _CALL + "gl_FragColor = shadertoy_color;",
    # The directions are those in which a cube map's six faces are sampled.
    "cube": f"""
        vec2 at = 2.0 * gl_FragCoord.xy / iResolution.xy - 1.0;
        vec3 rays[6] = vec3[6](
            vec3(1, -at.y, -at.x), vec3(-1, -at.y, at.x), vec3(at.x, 1, at.y),
            vec3(at.x, -1, -at.y), vec3(at.x, -at.y, 1), vec3(-at.x, -at.y, -1));
        vec4 shadertoy_color;
        mainCubemap(shadertoy_color, gl_FragCoord.xy, vec3(0), normalize(rays[{CUBE_FACE}]));
        gl_FragColor = shadertoy_color;
    """,
}


def is_shadertoy(path: Path) -> bool:
    """Whether a file has a `mainImage` and no `main`, once its directives are carried out."""
    source, preprocessor = SourceText.read(path), _preprocessor()
    try:
        tokens = preprocessor.tokens(source)
    except ShaderError:  # compiling it will say what is wrong
        return "mainImage" in source.text
    has_main = any((word.value, after.value) == ("main", "(") for word, after in pairwise(tokens))
    return not has_main and (_mentions(tokens, "mainImage") or "mainImage" in preprocessor.macros)


class ShadertoyShader:
    """One tab, after the toy's Common tab. `kinds` says which channels are cube maps or volumes."""

    stage: ir.Stage = "fragment"

    def __init__(
        self,
        tab: SourceText,
        role: Role = "image",
        common: SourceText | None = None,
        kinds: Mapping[int, ir.ImageKind] | None = None,
    ) -> None:
        self.name = tab.name
        sources = [common, tab] if common else [tab]
        preprocessor = _preprocessor()
        own = [token for source in sources for token in preprocessor.tokens(source)]
        name = tab.path.name if tab.path else tab.name
        try:
            statements = parse(_whole_shader(own, preprocessor, role, kinds or {}))
            self._module = compile_statements(name, statements, self.stage, preprocessor.dialect, frozenset())
        except ShaderError as error:
            if error.span is None or error.span.file != BUILT_IN:
                raise
            parse(own)  # a bracket left open is the tab's error
            raise ShaderError(
                f"{self.name} is not a Shadertoy file: {error.message}",
                help=f"it needs `{_CUBE_SIGNATURE if role == 'cube' else _IMAGE_SIGNATURE}`, and no `main`",
                notes=error.notes,
            ) from None
        self.files = [*preprocessor.included, *(source.path for source in sources if source.path)]
        self.input_names = frozenset(
            variable.name
            for variable in self._module.variables
            if variable.space in (ir.Space.UNIFORM, ir.Space.TEXTURE)
        )
        # Nothing on the site sets a tab's own uniforms, so they are zero.
        self.unset_uniforms = {
            variable.name: 0 if isinstance(variable.type, ir.Scalar) else (0,) * variable.type.size
            for variable in self._module.variables
            if variable.space is ir.Space.UNIFORM
            and variable.value is None
            and isinstance(variable.type, ir.Scalar | ir.Vector)
        }
        # For the same reason its own samplers use texture unit 0, which holds the first channel.
        samplers = [{f"iChannel{number}", f"iCh{number}.sampler"} for number in range(4)]
        first = ir.Texture((kinds or {}).get(0, "2d"))
        self.own_samplers = {v.name for v in self._module.variables if v.type == first}.difference(*samplers)
        samplers[0] |= self.own_samplers
        self.sampled_channels = frozenset(n for n, names in enumerate(samplers) if self.input_names & names)

    def to_ir(self) -> ir.Module:
        return self._module


def _whole_shader(
    tab: list[Token], preprocessor: Preprocessor, role: Role, kinds: Mapping[int, ir.ImageKind]
) -> list[Token]:
    before = _INPUTS + "".join(
        _CHANNEL.format(number=number, sampler=_SAMPLERS[kinds.get(number, "2d")]) for number in range(4)
    )
    if not _mentions(tab, "mainImage") and "mainImage" in preprocessor.macros:
        # Older tabs save a few characters by making `mainImage` a macro, with no function at all.
        use = preprocessor.tokens(SourceText(BUILT_IN, "mainImage(shadertoy_color, shadertoy_position);"))
        tab = [*tab, *scan(_SIGNATURE + "{"), *use, *scan("}")]
    if _calls_undeclared(tab, "mainImage"):
        before += _SIGNATURE + ";"
    if asserts := _calls_undeclared(tab, "st_assert"):
        before += _ASSERTIONS
    show_failure = _SHOW_FAILURE if asserts and role == "image" else ""
    return [*scan(before), *tab, *scan(f"void main() {{ {_MAIN_BODIES[role]} {show_failure} }}")]


def _preprocessor() -> Preprocessor:
    preprocessor = Preprocessor(Dialect(300, es=True))
    preprocessor.macros.define_number("HW_PERFORMANCE", 1)
    return preprocessor


def _mentions(tokens: list[Token], name: str) -> bool:
    return any(token.value == name for token in tokens)


def _calls_undeclared(tokens: list[Token], function: str) -> bool:
    """A tab that was ported elsewhere may declare one of the site's functions itself, and differently."""
    words_before = (before.value for before, token in pairwise(tokens) if token.value == function)
    return next(words_before, "void") != "void"
