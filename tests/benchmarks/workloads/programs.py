"""Work that takes a new process each time."""

import subprocess
import sys
import time

import numpy as np

from ..job import Job, Timed
from .frames import spin_picture

PACKAGE = __package__.rpartition(".")[0]


def run_program(module, peer, size, **options):
    """The number and the picture that it writes."""
    command = [sys.executable, "-m", f"{PACKAGE}.{module}", peer.name]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=30, **options).stdout
    number, _, pixels = output.partition(b"\n")
    return float(number), np.frombuffer(pixels, "u1").reshape(*size[::-1], 4)


class Startup(Job):
    """The check comes first, so the timed runs find bytecode and the driver's shaders cached."""

    size = (256, 256)
    inputs = (0.0,)
    self_timed, consumed = True, False

    def expect(self, angle):
        return [spin_picture(angle, self.size)]

    def on_isoshade(self, peer):
        def process(_):
            started = time.time()
            finished, pixels = run_program("first_pixels", peer, self.size)
            return Timed([pixels], finished - started)

        return {"process": process}

    on_moderngl = on_zengl = on_wgpu = on_isoshade
