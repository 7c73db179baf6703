"""Times isoshade beside hand-written moderngl, zengl, wgpu and nvdiffrast, and prints a Markdown table.

Each library runs in a process of its own. Its results are checked against numpy before and after they
are timed, and the libraries take turns, round by round. The exit status is 1 if one of them was wrong,
crashed or hung; a missed target or a library that is not installed does not change it.
The numpy back end runs only the rows that have a target for it, unless --peer names it.
"""

import argparse
import json
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from isoshade import plugins

from . import report
from .contender import Contender, Failure
from .peers import HAND_WRITTEN
from .race import Race, takes_part
from .rows import GROUPS, ROWS, select

LONG_PATIENCE = 30


def parse_arguments():
    names = [*(name for name in plugins.backends() if name not in HAND_WRITTEN), *HAND_WRITTEN]
    groups = [f"  {group}: {' '.join(row.name for row in rows)}" for group, rows in GROUPS.items()]
    parser = argparse.ArgumentParser(
        "python -m tests.benchmarks",
        description=__doc__,
        epilog="\n".join(["groups and their rows:", *groups]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="a row, a group or a pattern such as 'frame-*' (all but long)")
    add("--peer", action="append", choices=names, help="run only this library or back end; may be repeated")
    add("--rounds", type=int, default=5, metavar="N", help="turns for each; slow rows take half (5)")
    add("--seconds", type=float, default=0.02, metavar="S", help="the least length of a turn (0.02)")
    add("--timeout", type=float, default=40, metavar="S", help="when a silent process counts as hung (40)")
    add("--json", type=Path, metavar="FILE", help="also write every figure here, after each row")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for word in options.rows:
        if not select(word):
            parser.error(f"no row or group matches {word!r}; --help lists them")
    chosen = {row.name: row for word in options.rows for row in select(word)}
    options.rows = list(chosen.values()) or [row for row in ROWS if not row.long]
    options.names = [name for name in names if name in (options.peer or names)]
    return options


def start(options, stack):
    """The contenders that open, and a description of each one that was tried."""
    contenders, descriptions = [], {}
    for contender in [Contender(name, options.timeout) for name in options.names]:
        stack.callback(contender.close)
        try:
            contender.introduce()
        except Failure as reason:
            descriptions[contender.name] = f"not available ({reason})"
        else:
            descriptions[contender.name] = contender.description
            contenders.append(contender)
    return contenders, descriptions


def run_row(row, contenders, hardware, options):
    names, job = [contender.name for contender in contenders], row.job_on(hardware)
    goals = [goal for goal in row.goals if goal.hardware in (None, hardware) and goal.backend in names]
    entrants = [each for each in contenders if takes_part(each.name, job, goals, options.peer or ())]
    rounds = -(-options.rounds // 2) if row.slow or row.long else options.rounds
    started = time.monotonic()
    outcome = Race(entrants, job, LONG_PATIENCE if row.long else 1).run(rounds, options.seconds)
    print(*report.lines(row, names, goals, outcome), sep="\n", flush=True)
    for name, reason in outcome.failures.items():
        print(f"{row.name}, {name}: {reason}", file=sys.stderr, flush=True)
    return report.record(row, goals, outcome) | {"took": time.monotonic() - started}


def main():
    options, started = parse_arguments(), time.monotonic()
    os.environ.update(ISOSHADE_VALIDATE="0", OPENBLAS_NUM_THREADS="1")
    with ExitStack() as stack:
        contenders, descriptions = start(options, stack)
        results = {"machine": report.machine(), "contenders": descriptions, "rows": []}
        print(
            f"- {results['machine']}", *(f"- {name}: {text}" for name, text in descriptions.items()), sep="\n"
        )
        if not contenders:
            return 1
        print(f"\n{report.heading([contender.name for contender in contenders])}", flush=True)
        hardware = any(contender.hardware for contender in contenders)
        for row in options.rows:
            results["rows"].append(run_row(row, contenders, hardware, options))
            if options.json:
                options.json.write_text(json.dumps(results, indent=1))
    print(f"\n{report.LEGEND}\n")
    for row in results["rows"]:
        for kind, word in (("failures", "failed"), ("skips", "was skipped")):
            for name, reason in row[kind].items():
                print(f"- `{row['name']}`: {name} {word}: {reason}")
    print(f"- {options.rounds} rounds of {options.seconds:g} s; {time.monotonic() - started:.0f} s in all")
    return int(any(row["failures"] for row in results["rows"]))


if __name__ == "__main__":
    sys.exit(main())
