"""The example plugin, as installed. It runs in other processes, as wgpu keeps threads and global state."""

import ast
import json
from pathlib import Path

import pytest

import isoshade as iso
from isoshade import backend, ir
from isoshade.backend import ALL_FORMATS, FORMATS
from isoshade.conformance import cases
from support.command_line import python

SOURCES = sorted((Path(__file__).parent / "src/isoshade_wgpu").glob("*.py"))
PUBLIC = {"isoshade": {"ir", "backend", "Error", "BackendUnavailable", "Unsupported"}}
PUBLIC |= {module.__name__: set(module.__all__) for module in (backend, ir)}


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_it_uses_only_public_names(source):
    nodes = list(ast.walk(ast.parse(source.read_text())))
    used = [(n.module, alias.name) for n in nodes if isinstance(n, ast.ImportFrom) for alias in n.names]
    used += [(alias.name, None) for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    aliases = {"ir": "isoshade.ir", "api": "isoshade.backend"}
    attributes = [(ast.unparse(n.value), n.attr) for n in nodes if isinstance(n, ast.Attribute)]
    used += [(aliases[owner], name) for owner, name in attributes if owner in aliases]
    ours = [(m, name) for m, name in used if m.startswith("isoshade") and not m.startswith("isoshade_wgpu")]
    assert ours
    assert [(module, name) for module, name in ours if name not in PUBLIC.get(module, ())] == []
    private = [(owner, name) for owner, name in attributes if name.startswith("_") and owner != "self"]
    assert set(private) <= {("held", "_asdict"), ("wgpu", "__version__")}


@pytest.mark.needs("extras")
def test_it_draws_the_three_triangles():
    done = python("-m", "isoshade", "parity", "spin", "rgb", "legacy", "--backend", "wgpu")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "3 passed, 0 failed, 0 skipped" in done.stdout


@pytest.mark.needs("extras")
def test_it_conforms_and_declares_all_but_points():
    done = python("-m", "isoshade", "conformance", "--backend", "wgpu", "--json")
    results = json.loads(done.stdout)["results"]
    assert [each for each in results if each["verdict"] == "failed"] == []
    assert (done.returncode, len(results)) == (0, len(cases()))
    lacking = {each["lacks"] for each in results} - {None, *ALL_FORMATS}
    since_version_1 = {"depth_arrays", "batches", "layers", "layer_reads", "copies", "indirect_dispatch"}
    since_version_1 |= {"int64", "int64_atomics", "narrow_storage", "addresses", "last_vertex"}
    since_version_1 |= {"wraps_by_axis", "borders", "image_atomics", "image_copies"}
    since_version_1 |= {"stencil", "depth_textures", "volume_targets", "blend_constants", "centroid"}
    since_version_1 |= {"barycentrics", "primitive_index", "region_reads", "float_atomics"}
    assert lacking == {"points", *since_version_1}
    for_a_format = [each for each in results if each["lacks"] in FORMATS]  # those of version 1
    others = {each["capability"] for each in for_a_format if not each["case"].startswith("batches.")}
    assert others == {"formats:multisample", "formats:store"}


@pytest.mark.needs("extras")
def test_it_is_never_opened_unasked():
    with pytest.raises(iso.BackendUnavailable, match="numpy") as none_opens:
        iso.open(device="no such device")
    assert "wgpu" not in str(none_opens.value)
    done = python("-c", "import isoshade, sys; print(isoshade.open().backend, 'wgpu' in sys.modules)")
    name, imported = done.stdout.split()
    assert (name != "wgpu", imported) == (True, "False")


@pytest.mark.needs("extras")
def test_its_code_target_needs_no_device():
    assert "@vertex fn main(@builtin(vertex_index)" in iso.compile(iso.fullscreen, "wgsl")
