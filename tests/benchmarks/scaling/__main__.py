"""Times each feature through each interface, at a small odd size and at ten times the work.

Every figure comes from a fresh process, which checks that it drew something. The exit status is 1 if one
was wrong, crashed or hung. A row is named FEATURE-AXIS-INTERFACE. Windows need a display, such as xvfb-run's.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill

import isoshade as iso
from isoshade import plugins

from ..contender import Failure
from ..job import Skip
from ..report import line, machine
from .rows import ROWS

ROOT = Path(__file__).parents[3]
CACHES = "ISOSHADE_CACHE", "MESA_SHADER_CACHE_DIR", "CUDA_CACHE_PATH", "__GL_SHADER_DISK_CACHE_PATH"
TIMEOUT = 300  # seconds for one process
# The frames that warm up, and those that are timed. A GPU is quick, and takes longer to settle.
SOFTWARE_FRAMES, HARDWARE_FRAMES = (3, 12), (50, 400)

TITLES = [
    *("Row", "Back end", "Work", "First frame, empty cache", "First frame, cached", "Steady", "Steady, 10x"),
    *("Ratio", "CPU ratio", "Peak MiB", "Growth", "Over the API"),
]
LEGEND = """\
A pair is for the small size, then the large. A first frame includes loading, opening the device and
compiling, but not starting Python. "Steady" is the mean time for a frame, or for them all where the axis is
frames. A ratio well above 10 is worse than linear, and one below 10 shows a fixed cost. Memory is the
host's, the row's own data included, at the small size. "Growth" is what the large size adds. `record` and
`show` are the command line. `record` also writes PNG files, those of the warm-up included, and `widget`
encodes JPEG. `show` keeps to the display's rate, and so does `window` on a GPU."""


def parse_arguments():
    parser = argparse.ArgumentParser(
        "python -m tests.benchmarks.scaling",
        description=__doc__,
        epilog=fill(f"rows: {' '.join(ROWS)}", 110, break_on_hyphens=False),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, backends = parser.add_argument, list(plugins.backends())
    add("rows", nargs="*", metavar="ROW", help="a row, a word of its name, or a pattern such as 'models-*'")
    add("--backend", action="append", choices=backends, help="may be repeated (all that work, but numpy)")
    add("--jobs", type=int, default=1, metavar="N", help="processes at once, which may slow each other (1)")
    add("--scale", type=float, default=1, metavar="K", help="multiplies both sizes; try 10 on a GPU (1)")
    options = parser.parse_args()
    if options.jobs < 1 or not options.scale > 0:
        parser.error("--jobs and --scale must be above 0")
    chosen = set()
    for word in options.rows or ["*"]:
        rows = [row for name, row in ROWS.items() if fnmatch(f"-{name}-", f"*-{word}-*")]
        if not rows:
            parser.error(f"no row matches {word!r}; --help lists them")
        chosen.update(rows, (row.baseline for row in rows))
    options.rows = [row for row in ROWS.values() if row in chosen]
    options.backend = dict.fromkeys(options.backend or (name for name in backends if name != "numpy"))
    return options


def working_backends(names):
    """Prints what each back end is, and gives the counts of frames for those that open."""
    working = {}
    for name in names:
        try:
            with iso.open(name) as device:
                adapter, version = device.info.adapter, device.info.version
        except iso.Error as reason:
            print(f"- {name}: skipped: {one_line(reason)}")
        else:
            print(f"- {name}: {adapter.name}, {version}")
            working[name] = HARDWARE_FRAMES if adapter.hardware else SOFTWARE_FRAMES
    return working


def run_worker(row, backend, cache, work, warm_up, repeats):
    arguments = {"name": row.name, "backend": backend, "work": asdict(work)}
    arguments |= {"warm_up": warm_up, "repeats": repeats}
    variables = os.environ | {name: os.path.join(cache, name) for name in CACHES}
    variables |= {"ISOSHADE_VALIDATE": "0", "OPENBLAS_NUM_THREADS": "1"}
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", f"{__package__}.worker", folder, json.dumps(arguments)]
        try:
            done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            raise Failure(f"no answer in {TIMEOUT} s") from None
        if done.returncode:
            raise Failure(f"exit status {done.returncode}\n{done.stderr.decode(errors='replace')}")
        result = json.loads(Path(folder, "result.json").read_text())
    if "skipped" in result:
        raise Skip(result["skipped"])
    return result


def measure(row, backend, frames, scale):
    """The results with an empty cache, and then at each size with the cache that this has filled.

    Compiling takes more memory than most rows do, so it must stay out of the two that are compared.
    """
    small = row.work(scale)
    large = replace(small, **{row.axis: 10 * getattr(small, row.axis)})
    warm_up, repeats = frames[0], 1 if row.axis == "frames" else frames[1]
    with TemporaryDirectory() as cache:
        for name in CACHES:
            Path(cache, name).mkdir(0o700)
        cold = run_worker(row, backend, cache, replace(small, frames=1), warm_up, 1)
        return cold, *(run_worker(row, backend, cache, work, warm_up, repeats) for work in (small, large))


def figures(results, baseline):
    cold, small, large = results
    return [
        f"{cold['first']:.2f} s",
        f"{small['first']:.2f}, {large['first']:.2f} s",
        *(f"{1000 * each['steady']:,.3f} ms" for each in (small, large)),
        f"**{large['steady'] / small['steady']:.1f}**",
        f"{large['cpu'] / small['cpu']:.1f}" if small["cpu"] else "",
        *((f"{small['peak']:.0f}", f"{large['peak'] - small['peak']:+.0f}") if small["peak"] else ("", "")),
        ", ".join(f"{results[n]['steady'] / baseline[n]['steady']:.2f}" for n in (1, 2)) if baseline else "",
    ]


def one_line(reason):
    return " ".join(str(reason).replace("|", "\\|").split())


def print_table(futures, scale):
    """Prints each row as soon as it is ready, and returns whether any failed."""
    print(f"\n{line(TITLES)}\n{line(['---'] * len(TITLES))}", flush=True)
    measured, failed = {}, False
    for (row, backend), future in futures.items():
        work = row.work(scale)
        amount = "{}x{}".format(*work.size) if row.axis == "pixels" else f"{getattr(work, row.axis):,}"
        cells = [f"`{row.name}`", backend, f"{amount} {row.axis}"]
        try:
            results = future.result()
        except Skip as reason:
            cells.append(f"skipped: {one_line(reason)}")
        except Failure as reason:
            print(f"{row.name}, {backend}: {reason}", file=sys.stderr)
            cells.append("FAILED")
            failed = True
        else:
            cells += figures(results, measured.get((row.baseline, backend)))
            measured[row, backend] = results
        print(line(cells + [""] * (len(TITLES) - len(cells))), flush=True)
    return failed


def main():
    options, started = parse_arguments(), time.monotonic()
    print(f"- {machine()}")
    backends = working_backends(options.backend)
    if not backends:
        return 1
    pool = ThreadPoolExecutor(options.jobs)
    try:
        futures = {
            (row, backend): pool.submit(measure, row, backend, frames, options.scale)
            for backend, frames in backends.items()
            for row in options.rows
        }
        failed = print_table(futures, options.scale)
    finally:
        pool.shutdown(cancel_futures=True)
    print(f"\n{LEGEND}\n\n- {time.monotonic() - started:.0f} s in all, with --jobs {options.jobs}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
