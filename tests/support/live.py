"""A program that shows a window, running in a process of its own."""

import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from support.display import PATIENCE, looks_like, screenshot, until, xdotool

# A scene of one colour, to be filled in.
PLAIN = """\
import isoshade as iso
{top}

@iso.fragment
def paint() -> iso.vec4:
    return iso.vec4({red} / 255, 0, 0, 1)

@iso.scene
def plain(device):
    pipeline = device.pipeline(iso.fullscreen, paint)
    {setup}

    def draw(frame):
        {draw}
        frame.target.draw(pipeline, 3)

    return draw

{bottom}
"""


def plain(red, top="", setup="", draw="", bottom=""):
    return PLAIN.format(red=red, top=top, setup=setup, draw=draw, bottom=dedent(bottom))


class Live:
    def __init__(self, folder, *arguments):
        self._out, self._errors = Path(folder, "stdout.txt"), Path(folder, "stderr.txt")
        with self._out.open("w") as out, self._errors.open("w") as errors:
            command = [sys.executable, "-u", *map(str, arguments)]
            self.process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=errors)

    def find_window(self):
        search = ("search", "--onlyvisible", "--pid", self.process.pid)
        self.window = self.until(lambda: xdotool(*search, check=False))
        xdotool("windowmove", self.window, 0, 0, "windowfocus", "--sync", self.window)
        return self

    @property
    def out(self):
        return self._out.read_text()

    @property
    def errors(self):
        return self._errors.read_text()

    @property
    def title(self):
        return xdotool("getwindowname", self.window)

    def until(self, condition):
        def running_and_true():
            assert self.process.poll() is None, self.errors
            return condition()

        return until(running_and_true, lambda: f"gave up waiting\n{self.out[-500:]}\n{self.errors}")

    def shows(self, pixels):
        self.until(lambda: looks_like(self.window, pixels))

    def shows_red(self, level):
        self.until(lambda: (screenshot(self.window) == (level, 0, 0)).all())

    def escape(self):
        """Closes it as a user would, and gives all that it wrote to standard error."""
        xdotool("key", "Escape")
        assert self.process.wait(PATIENCE) == 0, self.errors
        return self.errors
