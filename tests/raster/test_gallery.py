"""The gallery, drawn with kernels. `cpu` and `cuda` must give the very bytes that an H100 gave.

To record those anew, on a GPU: `python tests/raster/test_gallery.py`.
"""

import json
from hashlib import sha256
from pathlib import Path

import pytest

import isoshade as iso
import isoshade_gallery
from isoshade import plugins
from isoshade.testing import check_parity

pytestmark = pytest.mark.with_cpu

DIGESTS = Path(__file__).with_name("gallery_digests.json")


def digest_of(name, device):
    scene = plugins.scene(name)
    frames = scene.frames([moment.time for moment in scene.expect], backend=device)
    return sha256(b"".join(frame.tobytes() for frame in frames)).hexdigest()


@pytest.mark.parametrize("name", isoshade_gallery.SCENES)
def test_a_scene_meets_its_expectations_and_agrees_with_numpy(device, judge, name):
    assert [
        failure for each in check_parity(plugins.scene(name), [judge, device]) for failure in each.failures
    ] == []


@pytest.mark.parametrize("name", isoshade_gallery.SCENES)
def test_a_scene_has_the_recorded_bytes(device, name):
    if device.backend not in ("cpu", "cuda"):
        pytest.skip("a driver's compiler may round otherwise")
    assert digest_of(name, device) == json.loads(DIGESTS.read_text())[name]


if __name__ == "__main__":
    with iso.open("cuda") as gpu:
        DIGESTS.write_text(
            json.dumps({name: digest_of(name, gpu) for name in isoshade_gallery.SCENES}, indent=2) + "\n"
        )
