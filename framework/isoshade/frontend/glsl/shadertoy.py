"""A Shadertoy tab, which has a `mainImage`, as a fragment shader."""

from itertools import pairwise
from pathlib import Path

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.glsl.dialect import Dialect
from isoshade.frontend.glsl.shader import GlslShader
from isoshade.frontend.glsl.text.parser import parse
from isoshade.frontend.glsl.text.preprocessor import Preprocessor
from isoshade.frontend.glsl.text.source import BUILT_IN, SourceText, Token, scan

# On the site, all of this comes before the tab. So none of it is preprocessed with the tab's macros.
_INPUTS = """
uniform vec3 iResolution, iChannelResolution[4];
uniform float iTime, iTimeDelta, iFrameRate, iSampleRate, iChannelTime[4];
uniform int iFrame;
uniform vec4 iMouse, iDate;
uniform sampler2D iChannel0, iChannel1, iChannel2, iChannel3;
uniform struct { sampler2D sampler; vec3 size; float time; int loaded; } iCh0, iCh1, iCh2, iCh3;
"""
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
_MAIN = """
void main() {{
    vec4 shadertoy_color;
    mainImage(shadertoy_color, vec2(gl_FragCoord));
    gl_FragColor = vec4(vec3(shadertoy_color), 1.0);
    {show_failure}
}}
"""


def is_shadertoy(path: Path) -> bool:
    """Whether a file has a `mainImage` and no `main`, once its directives are carried out."""
    source, preprocessor = SourceText.read(path), _preprocessor()
    try:
        tokens = preprocessor.tokens(source)
    except ShaderError:  # compiling it will say what is wrong
        return "mainImage" in source.text
    has_main = any((word.value, after.value) == ("main", "(") for word, after in pairwise(tokens))
    return not has_main and (_mentions(tokens, "mainImage") or "mainImage" in preprocessor.macros)


class ShadertoyShader(GlslShader):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "fragment")
        self._path = path.absolute()

    def to_ir(self) -> ir.Module:
        try:
            return super().to_ir()
        except ShaderError as error:
            if error.span is None or error.span.file != BUILT_IN:
                raise
            parse(
                _preprocessor().tokens(SourceText.read(self._path))
            )  # a bracket left open is the tab's error
            raise ShaderError(
                f"{self.name} is not a Shadertoy file: {error.message}",
                help="it needs `void mainImage(out vec4 fragColor, in vec2 fragCoord)`, and no `main`",
                notes=error.notes,
            ) from None

    def _preprocessed(self, source: SourceText) -> tuple[list[Token], Preprocessor]:
        preprocessor = _preprocessor()
        tab, before = preprocessor.tokens(source), _INPUTS
        if not _mentions(tab, "mainImage") and "mainImage" in preprocessor.macros:
            # Older tabs save a few characters by making `mainImage` a macro, with no function at all.
            use = preprocessor.tokens(SourceText(BUILT_IN, "mainImage(shadertoy_color, shadertoy_position);"))
            tab = [*tab, *scan(_SIGNATURE + "{"), *use, *scan("}")]
        if _calls_undeclared(tab, "mainImage"):
            before += _SIGNATURE + ";"
        if asserts := _calls_undeclared(tab, "st_assert"):
            before += _ASSERTIONS
        main = _MAIN.format(show_failure=_SHOW_FAILURE if asserts else "")
        return [*scan(before), *tab, *scan(main)], preprocessor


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
