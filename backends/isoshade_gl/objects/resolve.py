"""The resolves that a blit cannot be trusted with.

Integers and depth take sample 0, where a blit may pick any sample, or average depths. sRGB takes the mean
of the decoded samples, which a blit does only from OpenGL 4.4 on.
"""

from collections.abc import Callable
from contextlib import ExitStack

from isoshade.backend import DEPTH, Format, Rect
from isoshade.ir import FLOAT, INT
from isoshade_gl.device.settings import OPAQUE, settings
from isoshade_gl.device.state import ContextState
from isoshade_gl.device.vertex_array import VertexInputs
from isoshade_gl.glsl import LAYER_OUTPUT
from isoshade_gl.objects.programs import Linker
from isoshade_gl.raw import enums as GL

_CORNER = "gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);"
_COVER = f"""#version 400 core
void main() {{ {_CORNER} }}
"""
_COVER_LAYERS = f"""#version 410 core
#extension {LAYER_OUTPUT} : require
flat out int layer;
void main() {{ {_CORNER} gl_Layer = layer = gl_InstanceID; }}
"""
_COPY = """#version 400 core
{declarations}
void main() {{ {result} = {value}; }}
"""

# Takes a multisampled texture, a framebuffer, their area and their number of layers.
Resolver = Callable[[int, int, Rect, int], None]


def _fragment_source(format: Format, layered: bool) -> str:
    prefix = "" if format.scalar is FLOAT else "i" if format.scalar is INT else "u"
    declarations = [f"uniform {prefix}sampler2DMS{'Array' * layered} source;"]
    if layered:
        declarations.append("flat in int layer;")
    if format != DEPTH:
        declarations.append(f"layout(location = 0) out {prefix}vec4 texel;")
    at = "ivec3(gl_FragCoord.xy, layer)" if layered else "ivec2(gl_FragCoord.xy)"
    samples = [f"texelFetch(source, {at}, {number})" for number in range(4)]
    value = f"({' + '.join(samples)}) / 4" if format.srgb else samples[0]
    return _COPY.format(
        declarations="\n".join(declarations),
        result="gl_FragDepth" if format == DEPTH else "texel",
        value=f"{value}.r" if format == DEPTH else value,
    )


class ResolveShaders:
    def __init__(self, state: ContextState, linker: Linker, cleanup: ExitStack) -> None:
        self._state, self._linker, self._cleanup = state, linker, cleanup
        self._resolvers: dict[str, Resolver] = {}

    def resolver(self, format: Format, layered: bool) -> Resolver:
        source = _fragment_source(format, layered)
        if source not in self._resolvers:
            self._resolvers[source] = self._create(source, layered)
        return self._resolvers[source]

    def _create(self, source: str, layered: bool) -> Resolver:
        state = self._state
        program = self._linker.link(self._cleanup, _COVER_LAYERS if layered else _COVER, source)
        kind = GL.TEXTURE_2D_MULTISAMPLE_ARRAY if layered else GL.TEXTURE_2D_MULTISAMPLE
        self._linker.set_unit(program, "source", state.spare_unit)
        overwrite = settings(state.gl, [OPAQUE], depth_test="always")

        def copy(texture: int, into: int, area: Rect, layers: int) -> None:
            state.draw_to(into)
            state.apply(overwrite)
            state.set_viewport(area)
            state.set_scissor(None)
            state.bind_spare(kind, texture)
            state.use(program.glo)
            state.vertex_array.fetch(VertexInputs())
            state.gl.DrawArraysInstanced(GL.TRIANGLES, 0, 3, layers)

        return copy
