"""The generated stubs and reference are current, and the stubs tell right from wrong."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TYPED = Path(__file__).with_name("typed")


def test_generated_files_are_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from scripts.reference import generated_files

    stale = [path.name for path, text in generated_files().items() if path.read_text("utf-8") != text]
    assert not stale, "run `python -m scripts.reference`"


@pytest.mark.needs("extras")
def test_mypy_objects_to_exactly_the_wrong_lines():
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", *TYPED.glob("*.py")]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    lines = (TYPED / "wrong.py").read_text().splitlines()
    marked = {("wrong", str(number)) for number, line in enumerate(lines, 1) if line.endswith("# wrong")}
    assert set(re.findall(r"(\w+)\.pyi?:(\d+): error", run.stdout)) == marked, run.stdout + run.stderr
