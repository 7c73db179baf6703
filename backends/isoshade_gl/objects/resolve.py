"""Resolves integers and depth to sample 0. A blit may pick any sample, or average depths."""

from collections.abc import Callable
from contextlib import ExitStack

from isoshade.backend import DEPTH, Format, Rect
from isoshade.ir import INT
from isoshade_gl.device.settings import OPAQUE, settings
from isoshade_gl.device.state import ContextState
from isoshade_gl.objects.programs import Linker
from isoshade_gl.raw import enums as GL
from isoshade_gl.raw.functions import generate

_COVER = """#version 400 core
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }
"""
_DEPTH = """#version 400 core
uniform sampler2DMS source;
void main() { gl_FragDepth = texelFetch(source, ivec2(gl_FragCoord.xy), 0).r; }
"""
_INTEGERS = """#version 400 core
uniform {0}sampler2DMS source;
layout(location = 0) out {0}vec4 texel;
void main() {{ texel = texelFetch(source, ivec2(gl_FragCoord.xy), 0); }}
"""

Resolver = Callable[[int, int, Rect], None]  # a multisampled texture, a framebuffer, and their area


class FirstSample:
    def __init__(self, state: ContextState, compiler: Linker, cleanup: ExitStack) -> None:
        self._state, self._compiler, self._cleanup = state, compiler, cleanup
        self._copiers: dict[str, Resolver] = {}

    def copier(self, format: Format) -> Resolver:
        source = _DEPTH if format == DEPTH else _INTEGERS.format("i" if format.scalar is INT else "u")
        if source not in self._copiers:
            self._copiers[source] = self._create(source)
        return self._copiers[source]

    def _create(self, source: str) -> Resolver:
        state = self._state
        program = self._compiler.link(self._cleanup, _COVER, source)
        self._compiler.set_unit(program, "source", state.spare_unit)
        no_attributes = generate(state.gl.GenVertexArrays)
        self._cleanup.callback(state.delete_vertex_array, no_attributes)
        overwrite = settings(state.gl, [OPAQUE], depth_test="always")

        def copy(texture: int, into: int, area: Rect) -> None:
            state.draw_to(into)
            state.apply(overwrite)
            state.set_viewport(area)
            state.set_scissor(None)
            state.bind_spare(GL.TEXTURE_2D_MULTISAMPLE, texture)
            state.use(program.glo)
            state.fetch_from(no_attributes)
            state.gl.DrawArraysInstanced(GL.TRIANGLES, 0, 3, 1)

        return copy
