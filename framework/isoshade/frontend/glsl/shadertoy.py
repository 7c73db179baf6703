"""A Shadertoy file, which has a `mainImage`, as a fragment shader."""

import re
from pathlib import Path

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.glsl.dialect import Dialect
from isoshade.frontend.glsl.shader import GlslShader
from isoshade.frontend.glsl.text.parser import parse
from isoshade.frontend.glsl.text.preprocessor import Preprocessor
from isoshade.frontend.glsl.text.source import BUILT_IN, Source

_BEFORE = """
#define HW_PERFORMANCE 1
uniform vec3 iResolution, iChannelResolution[4];
uniform float iTime, iTimeDelta, iFrameRate, iSampleRate, iChannelTime[4];
uniform int iFrame;
uniform vec4 iMouse, iDate;
uniform sampler2D iChannel0, iChannel1, iChannel2, iChannel3;
"""
# The user's macros apply here too, as they do on the site, where `mainImage` may be one.
_AFTER = """
void main() {
    vec4 shadertoy_color;
    mainImage(shadertoy_color, vec2(gl_FragCoord));
    gl_FragColor = vec4(vec3(shadertoy_color), 1.0);
}
"""


def is_toy(path: Path) -> bool:
    text = "".join(f" {token.value}" for line in Source.read(path).lines() for token in line)
    return " mainImage" in text and not re.search(r" main \(", text)


class Toy(GlslShader):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "fragment")
        self._path = path.absolute()

    def to_ir(self) -> ir.Module:
        try:
            return super().to_ir()
        except ShaderError as error:
            if error.span is None or error.span.file != BUILT_IN:
                raise
            sources, dialect = self._prepared(Source.read(self._path))
            parse(Preprocessor(dialect).tokens(sources[:-1]))  # a bracket left open is the user's own error
            raise ShaderError(
                f"{self.name} is not a Shadertoy file: {error.message}",
                help="it needs `void mainImage(out vec4 fragColor, in vec2 fragCoord)`, and no `main`",
                notes=error.notes,
            ) from None

    def _prepared(self, own: Source) -> tuple[list[Source], Dialect]:
        return [Source(BUILT_IN, _BEFORE), own, Source(BUILT_IN, _AFTER)], Dialect(300, es=True)
