"""The pass also takes what only GLSL's front end makes: `out` parameters, `do` loops and `switch`."""

import pytest

import isoshade as iso
from isoshade import autodiff, ir
from isoshade.ir.build import constant, load
from isoshade.operations.interpreter import run
from support.differences import differences, error_of

SOURCE = """#version 450
in vec2 at;
out vec4 color;
float turn(inout vec2 p, out float size) { size = length(p); p = mat2(0.5, 1, -1, 0.5) * p; return p.x; }
float field(vec2 p) {
    float total = 0.0, size;
    int i = 0;
    do {
        switch (i % 3) {
            case 0: total += turn(p, size) * size;
            case 1: total = sin(total) + p.y; break;
            default: if (total > 0.5) continue; p.x *= total;
        }
    } while (++i < 7 && size < 9.0);
    return total * p.x;
}
void main() { color = vec4(field(at)); }
"""


@pytest.mark.parametrize("point", [(0.5, 0.25), (-1.5, 2.0), (4.0, -3.0)])
def test_a_pullback_agrees_with_differences(point):
    module = iso.glsl(SOURCE, stage="fragment").to_ir()
    [field] = [function for function in ir.functions_of(module.entry) if function.name == "field"]
    call = autodiff.Pullbacks().call(field, tuple(map(load, field.parameters)), (0,), constant(ir.FLOAT, 1))
    pullback = ir.Function("gradient", field.parameters, call.type, (ir.Return(call),))
    assert error_of(run(pullback, [point]), differences(lambda p: run(field, [p]), point)) < 1e-6
