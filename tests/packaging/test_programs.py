"""The programs that introduce isoshade run as a user's own files."""

import shutil

import numpy as np
from PIL import Image

from isoshade.testing import assert_image
from isoshade_gallery.spin import spin
from support.command_line import python
from support.project import ROOT, python_blocks


def test_the_triangle_as_a_program_and_as_a_scene(workdir):
    shutil.copytree(ROOT / "tests/packaging/programs", workdir, dirs_exist_ok=True)
    (workdir / "main.py").write_text(
        "import as_scene, numpy, triangle\nnumpy.save('pixels', triangle.pixels)"
    )
    done = python("main.py")
    assert (done.returncode, done.stderr) == (0, "")
    assert_image(np.load("pixels.npy"), spin.render(0.5, backend="vulkan"))
    assert Image.open("spin.gif").n_frames == 12


def test_the_readmes_program_draws_the_triangle(workdir):
    (workdir / "main.py").write_text(
        python_blocks("README.md")[0] + "import numpy\nnumpy.save('pixels', pixels)"
    )
    done = python("main.py")
    assert (done.returncode, done.stderr) == (0, "")
    assert_image(np.load("pixels.npy"), spin.render(0.5, backend="vulkan"))
