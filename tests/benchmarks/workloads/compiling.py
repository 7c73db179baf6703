"""Source text to SPIR-V. isoshade is in a running process, but has never seen the text before."""

import runpy
import tempfile
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

import isoshade as iso

from ..job import Job, Timed, WrongResult

SPIRV_MAGIC = 0x07230203
SERIALS = count()

PYTHON_STEP = """
def step{n}(p: vec3, t: float) -> vec3:
    q = iso.sin(p * {constant} + t)
    if iso.dot(q, p) > 0.5:
        q = iso.mix(q, p.zxy, 0.25)
    for i in range(3):
        q += iso.normalize(q + i) * t
    return q
"""
PYTHON = """import isoshade as iso
from isoshade import vec3, vec4
{steps}
@iso.fragment
def main(at: iso.FragCoord) -> vec4:
    p = at.xyz
{calls}
    return vec4(p, 1)
"""
GLSL_STEP = """
vec3 step{n}(vec3 p, float t) {{
    vec3 q = sin(p * {constant} + t);
    if (dot(q, p) > 0.5)
        q = mix(q, p.zxy, 0.25);
    for (int i = 0; i < 3; i++)
        q += normalize(q + i) * t;
    return q;
}}
"""
GLSL = """#version 450
layout(location = 0) out vec4 pixel;
{steps}
void main() {{
    vec3 p = gl_FragCoord.xyz;
{calls}
    pixel = vec4(p, 1);
}}
"""


@dataclass
class CompilePython(Job):
    """There are no pixels here, so the check is that the code holds the constant of every function."""

    functions: int  # of ten lines each

    inputs = (100.25, 1000.75)
    self_timed, consumed, backends = True, False, ("vulkan",)

    def source(self, whole, step, end, first):
        numbers = range(self.functions)
        return whole.format(
            steps="".join(step.format(n=n, constant=first + n) for n in numbers),
            calls="\n".join(f"    p = step{n}(p, p.x){end}" for n in numbers),
        )

    def glsl(self, first):
        return self.source(GLSL, GLSL_STEP, ";", first) + f"// {next(SERIALS)}\n"

    def check(self, index, arrays):
        [words] = arrays
        constants = np.arange(self.functions, dtype="f4") + self.inputs[index % 2]
        if words[0] != SPIRV_MAGIC or not np.isin(constants.view("u4"), words).all():
            raise WrongResult("the code is not SPIR-V with all of the shader's constants")

    def on_isoshade(self, peer):
        def compiled(first):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "shader.py")
                path.write_text(self.source(PYTHON, PYTHON_STEP, "", first))
                shader = runpy.run_path(str(path))["main"]
                return _timed(lambda: iso.compile(shader, "spirv"))

        return {"compile": compiled}

    def on_glslang(self, peer):
        def compiled(first):
            code, seconds = peer.compile(self.glsl(first))
            return Timed([np.frombuffer(code, "u4")], seconds)

        return {"program": compiled}


class CompileGlsl(CompilePython):
    def on_isoshade(self, peer):
        def compiled(first):
            source = self.glsl(first)
            return _timed(lambda: iso.compile(iso.glsl(source, "fragment"), "spirv"))

        return {"compile": compiled}


def _timed(compile):
    start = time.perf_counter()
    code = compile()
    return Timed([np.frombuffer(code, "u4")], time.perf_counter() - start)
