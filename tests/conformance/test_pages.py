"""The pages on plugins and conformance, followed as a newcomer would."""

import re
import shlex

import numpy as np
import pytest
from PIL import Image

from isoshade import backend, plugins
from isoshade.conformance import cases
from support.command_line import python
from support.project import ROOT, python_blocks

PAGE = (ROOT / "docs/plugins.md").read_text()


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


@pytest.mark.needs("extras")
def test_the_first_plugin_installs_and_each_part_works(workdir):
    (workdir / "pyproject.toml").write_text(block("toml"))
    (workdir / "my_plugin.py").write_text("\n\n".join(python_blocks("docs/plugins.md")))
    offline = "--no-index", "--no-deps", "--no-build-isolation"
    installed = python("-m", "pip", "install", *offline, "--target", "site", ".")
    assert installed.returncode == 0, installed.stderr
    runs = [python("-m", *shlex.split(line), PYTHONPATH="site") for line in block("sh").splitlines()]
    assert [run.stderr for run in runs if run.returncode] == []
    listed, rendered, compiled, checked, computed = runs
    assert "traced: works" in listed.stdout
    assert "plugin 'mine'" not in listed.stdout
    assert "RenderPass ReadImage" in rendered.stderr
    reds = np.asarray(Image.open("gradient.png"))[0, :, 0]
    assert abs(reds - 255 * np.sqrt((np.arange(64) + 0.5) / 64)).max() <= 0.5
    assert compiled.stdout.split() == ["div:", "1", "sqrt:", "1"]
    assert checked.stdout.endswith(f"\n{len(cases('conventions'))} passed\n")
    assert computed.stdout.endswith("\n3 passed, 0 failed, 0 skipped\n")


def test_the_page_names_the_whole_api():
    assert [
        name for name in (*backend.__all__, *plugins.__all__) if not re.search(rf"\b{name}\b", PAGE)
    ] == []


def test_the_conformance_page_names_every_area():
    page = (ROOT / "docs/conformance.md").read_text()
    assert [case.name for case in cases() if f"`{case.name.partition('.')[0]}`" not in page] == []
