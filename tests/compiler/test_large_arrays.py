"""Large arrays keep their meaning, and reach llvmpipe in a form that it compiles quickly."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir
from isoshade.backend import known_workarounds
from isoshade.compiler import Compilation, Profile, move_tables_to_buffer
from isoshade.compiler.layout import is_large, words_in

LLVMPIPE = Profile(16384, known_workarounds("Mesa 22.3.6", hardware=False))
SHADER = """#version 450
layout(local_size_x = 8) in;
struct Histogram {{ int total; float bins[40]; }};
buffer Histograms {{ Histogram u[]; }};
buffer Results {{ float results[]; }};
{}
void main() {{ int i = int(gl_LocalInvocationID.x); float o = 0.; {} results[i] = o; }}"""


def listed(form, count):
    return ", ".join(form.format(n=n) for n in range(count))


CASES = {
    "table": (
        f"const vec3 t[] = vec3[]({listed('vec3({n}, -{n}, .5)', 50)});",
        "o = t[i * 7].y + t[i][i % 3];",
    ),
    "table of structs": (
        "struct S { bool on; mat2x3 m; int n; };"
        f"const S t[] = S[]({listed('S({n} > 3, mat2x3(1, 2, 3, {n}, 5, 6), -{n})', 9)});",
        "S s = t[i]; o = s.on ? s.m[1].x : t[i].m[0][i % 3] + s.n;",
    ),
    "changed table": ("", f"float a[] = float[]({listed('{n}.', 40)}); a[i] = -1.; o = a[3] + a[i + 9];"),
    "computed": (
        "",
        f"vec2 a[] = vec2[]({listed('vec2({n}, i)', 70)});"
        "a[i * 9].x += .5; o = a[i * 9].x + a[69 - i].x * a[1].y;",
    ),
    "zero at each call": (
        "float f(int i) { float a[40]; a[i] += 1.; return a[i] + a[3]; }",
        "o = f(i) + f(3) + i;",
    ),
    "global": ("float g[40]; void add(int i) { g[i] += i; }", "add(i); add(2); o = g[i];"),
    "passed": (
        """float f(Histogram h, int j) { h.bins[j] += 1.; return h.bins[2]; }
        Histogram twice(Histogram h, int j) { h.bins[j] *= 2.; return h; }""",
        "Histogram h = u[i]; o = f(twice(twice(h, 2), i), i) + f(h, int(f(h, i))) + h.bins[i];",
    ),
    "passed in a test": (
        "float f(Histogram h, int j) { return h.bins[j]; }",
        "Histogram h = u[i]; for (int j = 0; f(h, j) < i * 41; j++) o++; o += f(h, 1);",
    ),
    "index in the destination": (
        "",
        "Histogram a[2]; a[1] = u[i]; a[0] = a[1 - a[0].total % 2]; o = a[0].bins[i];",
    ),
    "long": (
        "",
        "vec3 a[300]; for (int j = 0; j < 300; j++) a[j].zx = vec2(j, i);"
        "a[i * 40][i % 3] += .5; o = a[i * 40].z + a[int(a[299].z) - i].z;",
    ),
    "copy whose index changes": ("", "int k = i; Histogram h = u[k]; k = 0; o = h.bins[k];"),
    "copy whose source changes": ("", "Histogram h = u[i]; u[i].bins[1] = -1.; o = h.bins[1];"),
    "copy that changes": ("", "Histogram h = u[i]; h.bins[1] = -1.; o = u[i].bins[1] + h.bins[i];"),
    "copy from an earlier round": (
        "",
        "Histogram h; for (int j = 0; j < 2; j++) { o += h.bins[1]; h = u[i + j]; }",
    ),
}


def shader(name):
    return iso.glsl(SHADER.format(*CASES[name]), "compute")


def results_of(device, name):
    histograms = np.zeros(9, [("total", "i4"), ("bins", "f4", 40)])
    histograms["total"], histograms["bins"] = 1, np.arange(360).reshape(9, 40)
    results = device.buffer(np.zeros(8, "f4"))
    device.kernel(shader(name)).run(8, u=device.buffer(histograms), results=results)
    return results.read().tolist()


@pytest.mark.parametrize("name", CASES)
def test_it_agrees_with_the_reference_given_no_optimisation(name, device, monkeypatch):
    found = results_of(device, name)
    monkeypatch.setattr("isoshade.compiler.compilation.OPTIMISATIONS", ())
    with iso.open("numpy") as reference:
        assert found == results_of(reference, name)
    assert len(set(found)) > 2


@pytest.mark.parametrize("name", [name for name in CASES if name != "passed in a test"])
def test_llvmpipe_gets_no_large_value_whole_and_no_long_variable(name):
    program, _ = move_tables_to_buffer(Compilation([shader(name).to_ir()], LLVMPIPE).program())
    for node in ir.walk(*program.modules[0].entry.body, calls=True):
        if isinstance(node, ir.Assign):
            assert not is_large(node.place.type)
        elif isinstance(node, ir.Load) and is_large(node.type):
            assert not node.variable.zeroed and words_in(node.type) <= 512
        elif isinstance(node, ir.Constant | ir.Construct | ir.Call):
            assert not is_large(node.type)


def test_a_copy_that_is_only_read_is_not_made():
    def nodes(body):
        program = Compilation([iso.glsl(SHADER.format("", body), "compute").to_ir()]).program()
        return list(ir.walk(*program.modules[0].entry.body, calls=True))

    assert not any(isinstance(node, ir.Loop) for node in nodes("Histogram h = u[i]; o = h.bins[i];"))
    assert any(isinstance(node, ir.Loop) for node in nodes(CASES["copy that changes"][1]))


def test_many_loops_in_a_row(device):
    """Left as they are, these would take llvmpipe hours to compile."""
    loops = "for (int j = 0; j < 40 + i; j++) o += 1.;" * 24
    results = device.buffer(np.zeros(8, "f4"))
    kernel = device.kernel(
        iso.glsl(SHADER.format("", loops).replace("Histogram u[]", "float u[]"), "compute")
    )
    kernel.run(8, u=[0.0], results=results)
    assert results.read().tolist() == [24 * (40 + i) for i in range(8)]
