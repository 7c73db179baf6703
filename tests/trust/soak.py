"""Does one thing very often, and watches the process. From tests/: `python -m trust.soak`."""

import argparse
import gc
import os
import sys
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec4
from support.drivers import innermost
from support.host_shaders import COVER, doubled, placed, solid

FULL = {"frames": 100_000, "pipelines": 10_000, "devices": 1_000}


class Usage(NamedTuple):
    mebibytes: float  # resident
    python_objects: int
    files: int
    threads: int
    driver_objects: int


def usage(device):
    gc.collect()
    if device:
        device.wait()
    with open("/proc/self/statm") as sizes:
        resident = int(sizes.read().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
    driver = device and device._queue.driver
    objects = getattr(innermost(driver), "_objects", ())
    files = len(os.listdir("/proc/self/fd"))
    time.sleep(0.1)  # a thread that has been joined takes a moment more to leave the system's list
    # Mesa adds a few writers of its shader cache whenever they fall behind.
    threads = sum("disk$" not in name.read_text() for name in Path("/proc/self/task").glob("*/comm"))
    return Usage(round(resident, 1), len(gc.get_objects()), files, threads, len(objects))


def frames(backend):
    """Each has a new colour, fresh arrays and a read under way; every tenth, new objects too."""
    with iso.open(backend) as device:
        target, pipeline = device.target(16, 16, format="r32f", depth=True), device.pipeline(placed, solid)
        kernel, reads, number = device.kernel(doubled), deque(), 0
        while True:
            number += 1
            target.clear(-number)
            target.draw(pipeline, position=np.float32(COVER), color=(number, 0, 0, 0))
            reads.append((number, target.read_async()))
            if len(reads) > 3:
                expected, read = reads.popleft()
                assert read.result()[5, 5, 0] == expected
            if number % 10 == 0:
                kernel.run(1, source=[1.0], result=device.buffer([0.0]))
                device.texture(np.zeros((2, 2), "u1")).target().clear(1)
            yield device


def pipelines(backend):
    """Each is of a new function with a constant of its own, so that no cache can serve it."""

    def shader(value):
        def constant() -> vec4:
            return vec4(value)

        return iso.fragment(constant)

    with iso.open(backend) as device:
        target, number = device.target(4, 4, format="r32f"), 0
        while True:
            number += 1
            target.draw(device.pipeline(placed, shader(float(number))), position=COVER)
            assert target.read()[0, 0, 0] == number
            yield device


def devices(backend):
    while True:
        with iso.open(backend) as device:
            target = device.target(4, 4)
            target.draw(device.pipeline(placed, solid), position=COVER, color=(1, 1, 1, 1))
            assert target.read().all()
        yield None


def soak(kind, backend, rounds, parts=10):
    """The usage after each of some equal parts of the rounds. The first part warms pools and caches."""
    work = globals()[kind](backend)
    try:
        return [usage([next(work) for _ in range(rounds // parts)][-1]) for _ in range(parts)]
    finally:
        work.close()


def growth(kind, backend, rounds):
    """Over the last third. Resident memory is left to the full soak: it is too coarse for so few rounds."""
    with pytest.MonkeyPatch.context() as patch:
        if backend == "vulkan":  # a cache that would take 10,000 frames to fill
            patch.setattr("isoshade_vulkan.objects.descriptors.REMEMBERED", 4)
        _, before, after = soak(kind, backend, rounds, parts=3)
    return {name: getattr(after, name) - getattr(before, name) for name in before._fields[1:]}


def main():
    parser = argparse.ArgumentParser(prog="python -m trust.soak", description=__doc__)
    parser.add_argument("--backend", action="append", help="may be repeated (default: vulkan, gl and numpy)")
    parser.add_argument("--kind", action="append", choices=list(FULL), help="may be repeated (default: all)")
    parser.add_argument("--scale", type=float, default=1, help=f"of {FULL}")
    given = parser.parse_args()
    os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")  # or it would leave 10,000 files
    for backend in given.backend or ("vulkan", "gl", "numpy"):
        for kind in given.kind or FULL:
            rounds, start = int(FULL[kind] * given.scale), time.process_time()
            found = soak(kind, backend, rounds)
            print(f"{backend}: {rounds:,} {kind} in {time.process_time() - start:.0f} s of CPU, by tenths")
            for name, column in zip(Usage._fields, zip(*found, strict=True), strict=True):
                print(f"  {name:<15}", *column, flush=True)


if __name__ == "__main__":
    sys.exit(main())
