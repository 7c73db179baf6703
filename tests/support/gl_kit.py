"""Shaders and probes for the tests of the OpenGL driver."""

import ctypes
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import isoshade as iso
from isoshade import vec4
from isoshade_gl.raw import enums as GL
from support.drivers import innermost

TESTS = Path(__file__).parents[1]
WHOLE = np.float32([[-1, -1, 0.5, 1], [3, -1, 0.5, 1], [-1, 3, 0.5, 1]])  # clockwise, over any target
WHITE = (1, 1, 1, 1)


@iso.vertex
def place(point: vec4) -> vec4:
    return point


@iso.fragment
def paint(color: iso.Uniform[vec4]) -> vec4:
    return color


@iso.compute
def idle() -> None:
    pass


def columns(*numbers):
    """Triangles that each cover one pixel of a 4x1 target."""
    first = np.float32([[-1, -1, 0, 1], [-0.5, -1, 0, 1], [-0.75, 3, 0, 1]])
    return np.concatenate([first + np.float32([number / 2, 0, 0, 0]) for number in numbers])


def painted(device, value):
    """Draws `value` into a new target, and reads it back."""
    target = device.target(2, 2, format="r32f")
    target.draw(device.pipeline(place, paint), point=WHOLE, color=(value, 0, 0, 0))
    return target.read()[0, 0, 0]


def driver_of(device):
    return innermost(device.driver)


def forbid_srgb_blits(device):
    """Mesa's follow OpenGL 4.4 in every version, so their results say nothing of an older driver's."""
    driver = driver_of(device)
    blit, encoding, linear = driver._gl.BlitFramebuffer, 0x8210, 0x2601
    prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_uint] * 3, ctypes.POINTER(ctypes.c_int))

    def checked(*arguments):
        ask = prototype(driver._context.load_opengl_function("glGetFramebufferAttachmentParameteriv"))
        ask(GL.READ_FRAMEBUFFER, GL.COLOR_ATTACHMENT0, encoding, found := ctypes.c_int())
        assert found.value == linear
        blit(*arguments)

    driver._gl.BlitFramebuffer = checked


def census(context):
    """The numbers of objects in a context, by the word of OpenGL itself."""
    kinds = ("Buffer", "Framebuffer", "Program", "Sampler", "Shader", "Texture", "VertexArray")
    prototype = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_uint)
    with context:
        tests = {kind: prototype(context.load_opengl_function("glIs" + kind)) for kind in kinds}
        return {kind: sum(map(exists, range(1, 500))) for kind, exists in tests.items()}


def python(*arguments, **environment):
    """Runs Python in a process of its own, which must succeed in silence. Returns what it printed."""
    path = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    inherited = {name: value for name, value in os.environ.items() if name != "EGL_LOG_LEVEL"}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=inherited | {"PYTHONPATH": path} | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stderr) == (0, ""), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def script(source, **environment):
    prelude = "import isoshade as iso\nfrom support.gl_kit import *\n"
    return python("-c", prelude + textwrap.dedent(source), **environment)
