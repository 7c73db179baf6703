"""A long run. From tests/: `python -m fuzz --programs 20000`."""

import argparse
import math
import sys
import time
from contextlib import ExitStack
from itertools import count
from random import Random

import isoshade as iso
from fuzz.programs import generate
from fuzz.shrink import shrunk
from fuzz.trial import Trial


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description="Compares back ends with CPython.")
    parser.add_argument("--programs", type=int, default=20_000, help="stop when this many are compared")
    parser.add_argument("--seconds", type=float, default=math.inf, help="or stop after this long")
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--size", type=int, default=8, help="the most statements that a program aims for")
    parser.add_argument("--batch", type=int, default=16, help="programs in one kernel")
    parser.add_argument("--backend", action="append", help="may be repeated (default: vulkan, gl and numpy)")
    parser.add_argument("--shrink", action="store_true", help="cut each finding down")
    return parser.parse_args()


def _distinct(first_seed, size):
    seen = set()
    for seed in count(first_seed):
        random = Random(seed)
        program = generate(random, random.randint(1, size))
        if program.text not in seen:
            seen.add(program.text)
            yield seed, program


def main():
    given = _arguments()
    programs, deadline = _distinct(given.seed, given.size), time.monotonic() + given.seconds
    with ExitStack() as stack:
        devices = [stack.enter_context(iso.open(name)) for name in given.backend or ("vulkan", "gl", "numpy")]
        trial = Trial(devices)
        while trial.counts["compared"] < given.programs and time.monotonic() < deadline:
            batch = [next(programs) for _ in range(given.batch)]
            for finding in trial.findings([program for _, program in batch]):
                trial.counts["findings"] += 1
                seed = next(seed for seed, program in batch if program is finding.program)
                shown = shrunk(finding, Trial(devices)) if given.shrink else finding
                print(f"--seed {seed} --size {given.size} --batch 1 --programs 1\n{shown}", flush=True)
        print(*(f"{device.backend}: {device.info.adapter.name}" for device in devices), sep="\n")
    print(", ".join(f"{number:,} {name}" for name, number in sorted(trial.counts.items())))
    return bool(trial.counts["findings"])


if __name__ == "__main__":
    sys.exit(main())
