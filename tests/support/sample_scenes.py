"""Small scenes whose pixels say how they were drawn, and a way to watch a driver."""

import numpy as np

import isoshade as iso
from isoshade import plugins
from isoshade.backend import hookimpl


@iso.scene(size=(3, 2), format="rgba32f")
def clock(device):
    """Every pixel is (time, dt, index, 1)."""
    return lambda frame: frame.target.clear((frame.time, frame.dt, frame.index, 1))


# A user's file, whose picture is (51, 102, 255 * time, 255).
FLAT = """\
import isoshade as iso
from isoshade import vec4


@iso.fragment
def shade(blue: iso.Uniform[float]) -> vec4:
    return vec4(0.2, 0.4, blue, 1)


@iso.scene(size=(5, 3))
def flat(device: iso.Device) -> iso.Draw:
    pipeline = device.pipeline(iso.fullscreen, shade)

    def draw(frame: iso.Frame) -> None:
        frame.target.draw(pipeline, 3, blue=frame.time)

    return draw
"""


def distinct_colors(pixels):
    pixels = np.asarray(pixels)
    return {tuple(color) for color in pixels.reshape(-1, pixels.shape[-1]).tolist()}


class Watched:
    """A plugin whose back end, "watched", is a real one with a record of its drivers."""

    def __init__(self, backend, driver_type=None):
        self.real = plugins.backend(backend)
        self.driver_type = driver_type or WatchedDriver
        self.drivers = []

    def open(self, adapter):
        self.drivers.append(self.driver_type(self.real.open(adapter)))
        return self.drivers[-1]

    @hookimpl
    def isoshade_backends(self):
        return [self.real._replace(name="watched", open=self.open, rank=99)]


class WatchedDriver:
    def __init__(self, real):
        self.real = real
        self.info = real.info._replace(prefers_kernels=False)  # so that it is given images and passes
        self.batches = []  # the names of each one's commands
        self.closed = False

    def __getattr__(self, name):
        return getattr(self.real, name)

    def submit(self, commands, wait):
        self.batches.append([type(command).__name__ for command in commands])
        return self.real.submit(commands, wait)

    def close(self):
        self.closed = True
        self.real.close()
