"""The scaling sweep prints a whole table. Nothing here depends on how long anything takes."""

import subprocess
import sys

from support.project import ROOT


def test_a_row_fills_its_columns(backends):
    options = ["tensors-pixels-api", "--backend", backends[0], "--scale", "0.02"]
    command = [sys.executable, "-m", "tests.benchmarks.scaling", *options]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    titles, rule, cells = ([cell.strip() for cell in x.split("|")[1:-1]] for x in lines if x.startswith("|"))
    assert rule == ["---"] * len(titles)
    row = dict(zip(titles, cells, strict=True))
    assert (row["Row"], row["Back end"], row["Work"]) == ("`tensors-pixels-api`", backends[0], "37x27 pixels")
    for title in ("First frame, empty cache", "Steady", "Steady, 10x", "Ratio"):
        assert float(row[title].strip("* ms").replace(",", "")) >= 0
    assert row["Over the API"] == ""
