"""The results as Markdown, and as plain data."""

import os
import platform
from pathlib import Path

import numpy as np

from .peers import HAND_WRITTEN

LEGEND = """\
Times are medians. Beside each of isoshade's is how many times as fast it is as the fastest peer of that
line, with the range over the rounds. A line "+ consumer" also reads every byte of each result.
isoshade's arrays are the caller's to keep. A peer's is a view of mapped memory (\\*), or one array that it
fills again (†), where marked: a later frame overwrites it."""
MARKS = {"view": "\\*", "into": "†"}


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return (
        f"{models[0] if models else platform.machine()}, {os.cpu_count()} cores, {platform.system()}, "
        f"Python {platform.python_version()}, numpy {np.__version__}"
    )


def line(cells):
    return f"| {' | '.join(cells)} |"


def heading(names):
    titles = ["Row", *(name if name in HAND_WRITTEN else f"isoshade {name}" for name in names), "Target"]
    return f"{line(titles)}\n{line(['---'] * len(titles))}"


def lines(row, names, goals, outcome):
    for consumer in outcome.timings:
        cells = [_cell(outcome, name, consumer) for name in names]
        if consumer:
            yield line(["+ consumer", *cells, ""])
        else:
            verdicts = "; ".join(_verdict(goal, outcome) for goal in goals)
            yield line([f"`{row.name}` {row.title}", *cells, verdicts])


def _cell(outcome, name, consumer):
    timing = outcome.timings[consumer].get(name)
    if timing is None:
        return "FAILED" if name in outcome.failures else ""
    text = _duration(timing.seconds) + MARKS.get(timing.variant.rpartition("_")[2], "")
    ratio = None if name in HAND_WRITTEN else outcome.ratio(name, consumer)
    if ratio:
        text += f", **{_figure(ratio.median)}x** ({_figure(ratio.low)} to {_figure(ratio.high)})"
    return text


def _verdict(goal, outcome):
    ratio = outcome.ratio(goal.backend, peer=goal.peer)
    wanted = f"{goal.backend} {goal.ratio:.3g}x {goal.peer or 'the best'}"
    if ratio is None:
        return f"{wanted}: not measured"
    return f"{wanted}: {'met' if goal.is_met(ratio) else 'MISSED'} ({ratio.median:.3g}x)"


def _figure(ratio):
    return f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.2g}"


def _duration(seconds):
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds * scale:.{3 if seconds * scale < 999 else 4}g} {unit}"


def record(row, goals, outcome):
    def entry(name, timing, consumer):
        ratio = None if name in HAND_WRITTEN else outcome.ratio(name, consumer)
        return timing._asdict() | {"seconds": timing.seconds, "ratio": ratio and ratio._asdict()}

    def judged(goal):
        ratio = outcome.ratio(goal.backend, peer=goal.peer)
        return goal._asdict() | {"measured": ratio and ratio.median, "met": ratio and goal.is_met(ratio)}

    timings = {
        "consumed" if consumer else "bare": {
            name: entry(name, each, consumer) for name, each in timed.items()
        }
        for consumer, timed in outcome.timings.items()
    }
    notes = {
        "targets": [judged(goal) for goal in goals],
        "failures": outcome.failures,
        "skips": outcome.skips,
    }
    return {"name": row.name, "title": row.title} | timings | notes
