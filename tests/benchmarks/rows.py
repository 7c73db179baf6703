"""What is measured, and the targets."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from .job import Job
from .workloads.compute import Mandelbrot, RoundTrip
from .workloads.draws import DrawLoop, Instanced
from .workloads.frames import Frame, Stream
from .workloads.programs import Startup

HD = (1920, 1080)


class Goal(NamedTuple):
    """A back end should be at least `ratio` times as fast as `peer`, or as the fastest if that is None."""

    backend: str
    ratio: float
    peer: str | None = None
    hardware: bool | None = None  # whether it holds on a GPU or on software drivers; None is both

    def is_met(self, measured):
        return measured.median >= self.ratio


class Row(NamedTuple):
    name: str
    title: str
    job: Job
    goals: tuple[Goal, ...] = ()
    lighter: Job | None = None  # what software drivers do instead
    slow: bool = False  # takes half the rounds
    long: bool = False  # runs only when asked for

    def job_on(self, hardware):
        return self.job if hardware or self.lighter is None else self.lighter


def headline(ratio, peer=None, gl=1 / 1.1):
    return Goal("vulkan", ratio, peer, True), Goal("vulkan", 1, None, False), Goal("gl", gl, "moderngl")


NUMPY = Goal("numpy", 1 / 30, "moderngl", False)
STARTUP = (Goal("vulkan", 3, "wgpu", True), Goal("vulkan", 1 / 1.3, "moderngl", True))

GROUPS = {
    "core": [
        Row("frame-256", "One 256x256 frame: clear, draw, read", Frame((256, 256)), headline(1.25)),
        Row("frame-1080", "One 1920x1080 frame", Frame(HD), (*headline(2), NUMPY)),
        Row("stream-256", "A stream of 256x256 frames, each", Stream((256, 256), 96), headline(2)),
        Row("stream-1080", "A stream of 1920x1080 frames, each", Stream(HD, 12), headline(2)),
        Row("mandelbrot", "Mandelbrot, 1024x1024, read back", Mandelbrot(), headline(2)),
        Row("round-trip", "64 MiB up, through a kernel, and back", RoundTrip(), headline(2)),
        Row("draws-10k", "10,000 draws from a Python loop", DrawLoop(10_000), headline(3, "moderngl", gl=2)),
        Row("instanced-10k", "The same as one instanced draw", Instanced(10_000), headline(1)),
        Row("startup", "Process start to first pixels", Startup(), STARTUP, slow=True),
    ],
}
ROWS = [row for rows in GROUPS.values() for row in rows]


def select(word):
    return GROUPS.get(word) or [row for row in ROWS if fnmatchcase(row.name, word)]
