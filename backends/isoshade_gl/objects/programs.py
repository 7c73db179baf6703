"""Lowered modules to linked programs, with their resources bound by position."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache, partial
from typing import TypeAlias, TypeVar

import moderngl

from isoshade.backend import PipelineSpec, Program, Workaround
from isoshade.errors import Error
from isoshade_gl import glsl
from isoshade_gl.device.conventions import has_clip_control
from isoshade_gl.device.settings import settings
from isoshade_gl.device.state import ContextState
from isoshade_gl.raw import enums as GL

Linked: TypeAlias = moderngl.Program | moderngl.ComputeShader
_Linked = TypeVar("_Linked", moderngl.Program, moderngl.ComputeShader)

_NEWEST_GLSL = 450  # later versions add nothing that generated code uses
_MODES = {
    "points": GL.POINTS,
    "lines": GL.LINES,
    "line_strip": GL.LINE_STRIP,
    "triangles": GL.TRIANGLES,
    "triangle_strip": GL.TRIANGLE_STRIP,
}


class Linker:
    def __init__(self, state: ContextState, workarounds: frozenset[Workaround]) -> None:
        self._state, self.gl, self._mgl = state, state.gl, state.mgl
        self.const_tables = "mutable_tables" not in workarounds
        self.remaps_depth = not has_clip_control(state.gl, state.mgl.version_code)
        self.bias_scale = 0.5 if "half_depth_bias" in workarounds else 1.0  # NVIDIA's unit is twice Vulkan's
        self._live: set[int] = set()
        # One object for equal settings, as pipelines often differ only in their shaders.
        self.settings = lru_cache(partial(settings, self.gl))

    def compile(self, cleanup: ExitStack, program: Program) -> Linked:
        """The uniform block needs no binding: it starts at 0."""
        gl, mgl, modules = self.gl, self._mgl, program.modules
        version = min(mgl.version_code, _NEWEST_GLSL)
        emit = partial(
            glsl.emit,
            version=version,
            remap_depth=self.remaps_depth,
            const_tables=self.const_tables,
            atomic_counters=not self._state.has_storage,
            scale_points=True,
        )
        sources = [emit(module) for module in modules]
        linked: Linked
        if modules[0].stage == "compute":
            linked = self._build(cleanup, lambda: mgl.compute_shader(*sources))
        else:
            linked = self.link(cleanup, *sources)
        for variables in (program.textures, program.images):
            for unit, variable in enumerate(variables):
                self.set_unit(linked, glsl.resource_name(variable), unit)
        for unit, variable in enumerate(program.buffers if self._state.has_storage else ()):
            name = glsl.resource_name(variable).encode()
            index = gl.GetProgramResourceIndex(linked.glo, GL.SHADER_STORAGE_BLOCK, name)
            if index >= 0:  # the linker drops what is never used
                gl.ShaderStorageBlockBinding(linked.glo, index, unit)
        return linked

    def link(self, cleanup: ExitStack, vertex: str, fragment: str) -> moderngl.Program:
        return self._build(cleanup, lambda: self._mgl.program(vertex, fragment))

    def set_unit(self, linked: Linked, name: str, unit: int) -> None:
        """moderngl's own uniforms ignore writes to some kinds of sampler and image."""
        self._state.use(linked.glo)
        self.gl.Uniform1i(self.gl.GetUniformLocation(linked.glo, name.encode()), unit)

    def _build(self, cleanup: ExitStack, build: Callable[[], _Linked]) -> _Linked:
        self._state.program = -1  # moderngl may use the new one
        try:
            linked = build()
        except moderngl.Error as error:
            self._delete_strays()
            raise Error(f"the OpenGL driver refused a shader: {str(error).strip()}") from None
        self._live.add(linked.glo)
        cleanup.callback(self._delete, linked)
        return linked

    def _delete(self, linked: Linked) -> None:
        self._state.use(0)  # a program in use would live on
        self._live.remove(linked.glo)
        linked.release()

    def _delete_strays(self) -> None:
        """When a stage fails to compile, moderngl abandons the program and the stage before it.

        Programs and shaders share one series of names, so theirs lie below the next to be given.
        """
        gl = self.gl
        for name in range(1, gl.CreateProgram() + 1):
            if gl.IsShader(name):
                gl.DeleteShader(name)  # one attached to a live program lasts as long as that does
            elif gl.IsProgram(name) and name not in self._live:
                gl.DeleteProgram(name)


class Kernel:
    """A linked program, and what running it takes."""

    def __init__(self, linker: Linker, cleanup: ExitStack, program: Program) -> None:
        self.program = linker.compile(cleanup, program).glo
        self.stores = any(variable.written for variable in (*program.buffers, *program.images))
        self.record_size = program.uniform_size


class Pipeline(Kernel):
    def __init__(self, linker: Linker, cleanup: ExitStack, spec: PipelineSpec) -> None:
        super().__init__(linker, cleanup, spec.program)
        self.attributes = spec.attributes
        self.mode = _MODES[spec.topology]
        if self.mode == GL.POINTS:
            self.point_scale = linker.gl.GetUniformLocation(self.program, glsl.POINT_SCALE.encode())
        self.settings = linker.settings(
            spec.colors,
            cull=spec.cull,
            flat_from_last=spec.flat_from_last,
            stencil=spec.stencil,
            blend_constant=spec.blend_constant if any(each.blend for each in spec.colors) else None,
            depth_test=spec.depth_test,
            depth_write=spec.depth_write,
            depth_bias=(spec.depth_bias[0] * linker.bias_scale, spec.depth_bias[1]),
            # Multisampled lines would be rectangles. Bresenham's cover whole pixels.
            multisample=spec.layout.samples == 1 or not spec.topology.startswith("line"),
        )
