"""A long run of random use. From tests/: `python -m trust.random_use --minutes 30`."""

import argparse
import os
import sys
import time
import traceback
from collections import Counter
from itertools import count

from hypothesis import Phase

from trust.machine import use_at_random


def main():
    parser = argparse.ArgumentParser(prog="python -m trust.random_use", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="start no new seed after this long")
    parser.add_argument("--seed", type=int, default=1, help="the first; each gives 10 sequences")
    parser.add_argument(
        "--backend",
        action="append",
        help='may be repeated; also "vulkan/kernels", or "pretend" for `cpu` as a GPU with tensors '
        "(default: vulkan and gl)",
    )
    parser.add_argument("--shrink", action="store_true", help="cut each failing sequence down")
    given = parser.parse_args()
    os.environ.setdefault("ISOSHADE_VALIDATE", "1")
    phases = [Phase.generate, Phase.shrink] if given.shrink else [Phase.generate]
    counts, deadline = Counter(findings=0), time.monotonic() + 60 * given.minutes
    for seed in count(given.seed):
        try:
            use_at_random(given.backend or ("vulkan", "gl"), counts, seed, 10, 150, phases=phases)
        except Exception:
            counts["findings"] += 1
            traceback.print_exc(file=sys.stdout)
        figures = ", ".join(f"{number:,} {name}" for name, number in sorted(counts.items()))
        print(f"after --seed {seed}: {figures}, {time.process_time():.0f} s of CPU", flush=True)
        if time.monotonic() >= deadline:
            return bool(counts["findings"])


if __name__ == "__main__":
    sys.exit(main())
