"""No object touches another's private fields."""

import ast
from pathlib import Path

import pytest

FRAMEWORK = Path(__file__).parents[2] / "framework" / "isoshade"
NAMED_TUPLES = {"_asdict", "_fields", "_make", "_replace"}  # public, despite their names


def intrusions(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            holder, name = node.value, node.attr
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr", "setattr"):
            holder, name = node.args[0], str(getattr(node.args[1], "value", ""))
        else:
            continue
        is_private = name.startswith("_") and not name.endswith("__") and name not in NAMED_TUPLES
        if is_private and ast.unparse(holder) not in ("self", "cls", "super()"):
            yield ast.unparse(node)


@pytest.mark.parametrize("part", ["api", "runtime"])
def test_a_part_touches_only_its_own_objects_private_fields(part):
    files = sorted((FRAMEWORK / part).rglob("*.py"))
    assert files
    assert [(file.name, each) for file in files for each in intrusions(file.read_bytes())] == []


def test_an_intrusion_is_noticed():
    source = "self._own; other._field; self._held._deep; getattr(other, '_token', None); row._replace()"
    assert sorted(intrusions(source)) == [
        "getattr(other, '_token', None)",
        "other._field",
        "self._held._deep",
    ]
