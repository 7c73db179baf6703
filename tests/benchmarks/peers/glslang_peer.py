"""glslangValidator, as the source of hand-written SPIR-V for Vulkan."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from unittest import mock

import isoshade as iso

PROGRAM = "glslangValidator"


class Peer:
    distribution = hardware = None

    def __init__(self, name):
        if not shutil.which(PROGRAM):
            raise FileNotFoundError(f"{PROGRAM} is not on the PATH")
        self.name = name
        self.driver = subprocess.check_output([PROGRAM, "--version"], text=True).splitlines()[0]

    @cached_property
    def device(self):
        return iso.open("vulkan")

    def compile(self, fragment):
        with tempfile.TemporaryDirectory() as folder:
            source, output = Path(folder, "shader.frag"), Path(folder, "shader.spv")
            source.write_text(fragment)
            subprocess.run([PROGRAM, "-V", source, "-o", output], check=True, stdout=subprocess.PIPE)
            return output.read_bytes()

    @contextmanager
    def replacing(self, name, fragment):
        """Swaps the code of the fragment shader of that name, so that nothing else differs from isoshade."""
        from isoshade_vulkan import spirv

        emit, unused = spirv.emit, [self.compile(fragment)]
        with mock.patch.object(
            spirv, "emit", lambda m, **options: unused.pop() if m.name == name else emit(m, **options)
        ):
            yield
        if unused:
            raise RuntimeError(f"the Vulkan back end did not ask for the code of `{name}`")

    def tidy(self):
        """Its objects free themselves."""
