"""Follows each page as a reader would: saves its files, types its commands, and looks at the pictures."""

import re
import shlex
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from isoshade.testing import assert_image
from support.display import screenshot, x_server
from support.live import Live
from support.manual import PAGES, Page, add_to_files
from support.project import ROOT

pytestmark = pytest.mark.needs("extras")

PROGRAMS = {"isoshade": ["-m", "isoshade"], "pytest": ["-m", "pytest"], "python": []}
OPENS_A_WINDOW = re.compile(r"^isoshade show |^with iso\.Window\(|^\s*\w+\.show\(", re.MULTILINE)


def run(line, windowed):
    """What a shell line prints. A window is closed as soon as it shows a picture."""
    words = shlex.split(line, comments=True)
    with pytest.MonkeyPatch.context() as patch:
        while "=" in words[0]:
            patch.setenv(*words.pop(0).split("=", 1))
        assert words[0] in PROGRAMS, f"cannot run `{line}`: mark its block <!-- not run: REASON -->"
        live = Live(Path.cwd(), *PROGRAMS[words[0]], *words[1:])
    with live.process:
        try:
            if windowed:
                live.find_window()
                live.until(lambda: np.ptp(screenshot(live.window), axis=(0, 1)).any())
                assert live.escape() == "", line
            assert live.process.wait(300) == 0, f"$ {line}\n{live.out}{live.errors}"
        finally:
            live.process.kill()
    return live.out


def commands(block):
    """Each command of a block, with the output that the page claims, if any."""
    text = block.text.replace("\\\n", "")
    if block.language == "console":
        return [tuple(part.split("\n", 1)) for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
    assert block.language == "sh", f"line {block.line}: this block needs a `file` or a `not run` comment"
    return [(line, None) for line in text.splitlines() if line]


def follow(page):
    files, typed = {}, set()
    for block in page.blocks:
        add_to_files(files, block)
        if block.file:
            Path(block.file).parent.mkdir(exist_ok=True)
            Path(block.file).write_text(files[block.file], "utf-8")
            typed.discard(block.file)
        elif not block.excuse:
            for line, claimed in commands(block):
                printed = run(line, OPENS_A_WINDOW.search(line))
                assert claimed is None or printed == claimed
                typed.update(re.split(r"[\s:]", line))
    for name, text in files.items():
        if name.endswith(".py") and name not in typed:
            run(f"{'pytest' if name.startswith('test_') else 'python'} {name}", OPENS_A_WINDOW.search(text))


def case(page):
    marks = [pytest.mark.needs("display")] if OPENS_A_WINDOW.search(page.text) else []
    return pytest.param(page, id=str(page), marks=marks)


@pytest.mark.parametrize("page", [case(page) for page in PAGES if not page.own_test])
def test_the_examples_run(page, workdir, monkeypatch):
    """A PNG that a page shows is the one that it makes, on the back end that every machine has."""
    pictures = [page.path.parent / link for link in page.links if link.endswith(".png")]
    if pictures:
        monkeypatch.setenv("ISOSHADE_BACKEND", "numpy")
    with x_server() if OPENS_A_WINDOW.search(page.text) else nullcontext():
        follow(page)
    for shown in pictures:
        assert_image(np.asarray(Image.open(shown.name)), shown, save_to=workdir / "differences")


def test_a_page_that_names_its_own_test_is_read_by_it():
    for page in PAGES:
        assert not page.own_test or f"docs/{page}" in (ROOT / page.own_test).read_text()


def test_the_programs_pass_mypy(tmp_path):
    sources = []
    for page in PAGES:
        package = tmp_path / f"page_{page.path.stem}"
        package.mkdir()
        (package / "__init__.py").touch()
        programs = {name: text for name, text in page.files.items() if name.endswith(".py")}
        siblings = "|".join(Path(name).stem for name in programs)
        for name, text in programs.items():
            sources.append(package / name)
            sources[-1].write_text(re.sub(rf"^from ({siblings}) ", r"from .\1 ", text, flags=re.MULTILINE))
    # From the root, whose cache is warm.
    untyped = [f"--untyped-calls-exclude={name}" for name in ("trimesh", "PIL")]  # in their oldest versions
    command = [sys.executable, "-m", "mypy", "--strict", *untyped, *sources]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("markdown", "complaint"),
    [
        ("```python\nx = 1\n```\n```python\nassert x == 2\n```", "AssertionError"),
        ("```sh\nisoshade draw\n```", "No such command"),
        ("```console\n$ python -c 'print(1)'\n2\n```", "'1"),
        ("```sh\nmake\n```", "cannot run"),
        ("```glsl\nvoid main() {}\n```", "needs a `file`"),
        ("    indented", "needs a `file`"),
    ],
)
def test_a_wrong_page_fails(workdir, markdown, complaint):
    (workdir / "page.md").write_text(markdown)
    with pytest.raises(AssertionError, match=complaint):
        follow(Page(workdir / "page.md"))
