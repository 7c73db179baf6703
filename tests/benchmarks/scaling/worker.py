"""Plays one row at one size, in a fresh process, and writes what it measured as JSON."""

import json
import os
import re
import sys
from pathlib import Path
from time import perf_counter, process_time

import isoshade as iso

from ..job import Skip, WrongResult
from .features import Work, check_picture, tensor_library
from .interfaces import Run, observed
from .rows import ROWS


class Stopwatch:
    """Times the first frame, and all those after `warm_up`, from inside whichever loop plays the scene."""

    def __init__(self, warm_up):
        self.warm_up, self.drawn = warm_up, 0
        self._started = perf_counter()

    def after_draw(self, device, frame):
        self.drawn += 1
        if self.drawn == 1:
            device.wait()
            self.first = perf_counter() - self._started
        if self.drawn == self.warm_up:
            device.wait()
            self._wall, self._cpu = perf_counter(), process_time()

    def stop(self):
        self.wall, self.cpu = perf_counter() - self._wall, process_time() - self._cpu


def peak_memory():
    """In MiB, on Linux. `ru_maxrss` will not do, as it starts at the parent's."""
    status = Path("/proc/self/status")
    found = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
    return int(found[1]) / 1024 if found else None


def measure(name, backend, work, warm_up, repeats):
    row, work = ROWS[name], Work(**work)
    load, frames = row.make(work, backend), warm_up + repeats * work.frames
    from_dlpack = tensor_library(backend)[1] if row.feature == "tensors" else None
    watch = Stopwatch(warm_up)
    scene = observed(load(), work.size, watch.after_draw)
    picture = row.interface(Run(scene, frames, backend, row.raster, from_dlpack, watch.stop))
    memory = peak_memory()
    if watch.drawn != frames or picture.shape[1::-1] != work.size:
        raise WrongResult(f"it drew {watch.drawn} frames of {picture.shape}, not {frames} of {work.size}")
    check_picture(picture)
    return {"first": watch.first, "steady": watch.wall / repeats, "cpu": watch.cpu / repeats, "peak": memory}


def main(folder, arguments):
    os.chdir(folder)
    try:
        result = measure(**json.loads(arguments))
    except (Skip, iso.Unsupported) as reason:
        result = {"skipped": str(reason)}
    Path(folder, "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
