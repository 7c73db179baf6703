"""pyrender, on EGL. It pins an old PyOpenGL, so install it with `--no-deps`, beside what it imports."""

import os

import numpy as np

os.environ["PYOPENGL_PLATFORM"] = "egl"
np.infty = np.inf  # pyrender's last release uses this name, which numpy 2 dropped

import pyrender  # noqa: E402
from OpenGL import GL  # noqa: E402


class Peer:
    distribution = "pyrender"

    def __init__(self, name):
        self.name, self.pyrender = name, pyrender
        self.renderer = pyrender.OffscreenRenderer(16, 16)
        self.driver = GL.glGetString(GL.GL_RENDERER).decode()
        self.hardware = "llvmpipe" not in self.driver

    def tidy(self):
        pass
