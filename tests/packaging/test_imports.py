"""The folders show the architecture, and imports go only the ways that docs/architecture.md says."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

import isoshade

ROOT = Path(__file__).parents[2]
FRAMEWORK = ROOT / "framework" / "isoshade"

# Each part may import those on the lines above its own, and those beside it.
LAYERS = [
    ["errors", "loading"],
    ["ir", "pictures"],
    ["backend", "operations"],
    ["lang", "compiler", "plugins"],
    ["frontend"],
    ["runtime"],
    ["api"],
    ["cameras", "debug", "recording", "scenes", "testing", "viewer"],
    ["__init__"],
    ["conformance"],
    ["cli"],
    ["__main__"],
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts}
# The registry checks that what a plugin offers as a scene is one.
EXCEPTIONS = {("plugins", "scenes")}
PUBLIC = {
    f"isoshade{part}" for part in ("", ".backend", ".errors", ".ir", ".ir.build", ".plugins", ".testing")
}
PLUGINS = sorted(
    package
    for root in ("backends", "shaders", "tests/isoshade-wgpu/src")
    for package in (ROOT / root).glob("isoshade_*")
    if package.is_dir()
)


def imports_in(path):
    """Each (module, name) of ours that a file or a package imports; the name is None for a whole module."""
    for file in [path] if path.is_file() else sorted(path.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((alias.name, None) for alias in node.names if alias.name.startswith("isoshade"))
            elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("isoshade"):
                for alias in node.names:
                    is_part = node.module == "isoshade" and alias.name in LEVELS
                    yield (f"isoshade.{alias.name}", None) if is_part else (node.module, alias.name)


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(FRAMEWORK.iterdir()) if path.suffix == ".py" or (path / "__init__.py").exists()],
    ids=lambda path: path.stem,
)
def test_the_framework_imports_only_downwards_and_no_plugin(path):
    for module, _ in imports_in(path):
        package, part, *_ = [*module.split("."), "__init__"]
        assert package == "isoshade"
        assert LEVELS[part] <= LEVELS[path.stem] or (path.stem, part) in EXCEPTIONS, module


@pytest.mark.parametrize("package", PLUGINS, ids=lambda package: package.name)
def test_a_plugin_imports_only_what_is_public(package):
    for module, name in imports_in(package):
        if module.split(".")[0] == package.name:
            continue
        assert module in PUBLIC
        if name and module != isoshade.__name__:
            assert name in getattr(import_module(module), "__all__", [name])
        assert not (name or "").startswith("_")


def test_the_plugins_were_found():
    assert {"isoshade_vulkan", "isoshade_gl", "isoshade_numpy", "isoshade_gallery"} < {
        p.name for p in PLUGINS
    }
