"""The folders show the architecture, and imports go only the ways that docs/architecture.md says."""

import ast
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import isoshade

ROOT = Path(__file__).parents[2]
FRAMEWORK = ROOT / "framework" / "isoshade"

# Each part may import only those before it.
PARTS = (
    *("errors", "loading", "ir", "operations", "autodiff", "lang", "frontend", "backend", "pictures"),
    *(
        "compiler",
        "plugins",
        "raster",
        "tensors",
        "runtime",
        "api",
        "gradients",
        "userfiles",
        "frames",
        "cameras",
        "debug",
        "recording",
        "viewer",
        "notebook",
    ),
    *("scenes", "testing", "__init__", "models", "conformance", "cli", "__main__"),
)
# The only folders whose own files may import each other in a circle.
MUTUAL = (
    "isoshade.frontend.python",  # an expression calls a helper, whose statements hold expressions
)
PUBLIC = {
    f"isoshade{part}"
    for part in (
        "",
        ".backend",
        ".backend.copy_kernel",
        ".backend.disk_cache",
        ".errors",
        ".ir",
        ".ir.build",
        ".plugins",
        ".testing",
    )
}
PLUGINS = sorted(
    package
    for root in ("backends", "shaders", "tests/isoshade-wgpu/src")
    for package in (ROOT / root).glob("isoshade_*")
    if package.is_dir()
)


FILES = {
    ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for package in (FRAMEWORK, *PLUGINS)
    for file in package.rglob("*.py")
}


def imports_in(path):
    """Each (module, name) of ours that a file or a package imports, in functions and for typing too.

    The name is None for a whole module.
    """
    for file in [path] if path.is_file() else sorted(path.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((alias.name, None) for alias in node.names if alias.name.startswith("isoshade"))
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file} has a relative import"
                for alias in node.names if node.module.startswith("isoshade") else ():
                    whole = f"{node.module}.{alias.name}"
                    yield (whole, None) if whole in FILES else (node.module, alias.name)


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(FRAMEWORK.iterdir()) if path.suffix == ".py" or (path / "__init__.py").exists()],
    ids=lambda path: path.stem,
)
def test_a_part_imports_only_earlier_parts_and_no_plugin(path):
    for module, _ in imports_in(path):
        package, part, *_ = [*module.split("."), "__init__"]
        assert package == "isoshade"
        assert PARTS.index(part) <= PARTS.index(path.stem), module


def test_no_files_import_each_other_in_a_circle():
    def node(module):
        return next((folder for folder in MUTUAL if f"{module}.".startswith(f"{folder}.")), module)

    order = TopologicalSorter()
    for name, file in FILES.items():
        order.add(node(name), *{node(module) for module, _ in imports_in(file)} - {node(name)})
    assert set(order.static_order()) >= set(map(node, FILES))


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
