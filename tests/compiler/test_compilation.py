"""The entry point gives each device the workarounds that it asks for, and the digest tells programs apart."""

import subprocess
import sys
from dataclasses import replace

import pytest

import isoshade as iso
from isoshade import ir
from isoshade.backend import Adapter, DriverInfo
from isoshade.compiler import Compilation, Expander, Profile
from isoshade.ir.build import element, load, primitive

MESA = "wgpu on Vulkan, Mesa 22.3.6 (LLVM 15.0.6)"


def profile_of(version, **fields):
    return Profile.of(DriverInfo(Adapter(0, "toy", False), version, frozenset(), {}, **fields))


def test_a_driver_that_names_no_workarounds_gets_those_known_for_its_version():
    assert "llvmpipe_loops" in profile_of(MESA).workarounds
    assert not profile_of("toy 1.0").workarounds


def test_a_driver_that_names_workarounds_gets_only_those():
    assert profile_of(MESA, workarounds=frozenset({"flat_nesting"})).workarounds == {"flat_nesting"}
    assert not profile_of(MESA, workarounds=frozenset()).workarounds


def test_expanding_alone_leaves_indices_lowered_functions_and_wide_integers():
    wide, index = load(ir.Variable("wide", ir.UINT64)), load(ir.Variable("index", ir.INT))
    item = element(load(ir.Variable("items", ir.Array(ir.FLOAT, 4))), index)
    lowered = ir.Function("lowered", (), None, ())
    body = (
        ir.Invoke(lowered, ()),
        ir.Assign(wide, primitive("min", wide, wide)),
        ir.Assign(item, ir.Operation(ir.FLOAT, "fract", (item,))),
    )
    call, least, fraction = Expander(lowered=[lowered]).function(ir.Function("f", (), None, body)).body
    assert call.function is lowered and least.value.name == "min" and fraction.place.index is index
    names = {node.name for node in ir.walk(fraction, calls=True) if isinstance(node, ir.Operation)}
    assert "floor" in names and names <= ir.PRIMITIVES.keys()


def digest_of(body):
    source = f"uniform float u; out float a, b; void main() {{ {body} }}"
    return ir.digest(*Compilation([iso.glsl(source, "fragment").to_ir()]).program().modules)


def test_the_digest_ignores_where_code_stands():
    assert digest_of("a = u;") == digest_of("\n\n  a  =  u;")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("a = 0.;", "a = -0.;"),
        ("a = u + 1.;", "a = u - 1.;"),
        ("a = u; b = 1.;", "b = u; a = 1.;"),
        ("if (u > 0.) { a = u; b = u; }", "if (u > 0.) a = u; else b = u;"),
    ],
)
def test_the_digest_tells_code_apart(first, second):
    assert digest_of(first) != digest_of(second)


def test_the_digest_tells_variables_of_one_name_apart():
    x, other = (load(ir.Variable("x", ir.INT)) for _ in range(2))
    entry = ir.Function("main", (), None, (ir.Assign(x, x),))
    module = ir.Module("", "compute", (), entry)
    assert ir.digest(module) != ir.digest(replace(module, entry=replace(entry, body=(ir.Assign(x, other),))))


def test_the_digest_is_the_same_in_another_process():
    code = "import isoshade as iso; from isoshade import ir; print(ir.digest(iso.fullscreen.to_ir()))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == ir.digest(iso.fullscreen.to_ir())
