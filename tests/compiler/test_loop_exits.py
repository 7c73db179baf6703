"""A test that is true of a counter's first value, but comes after its step, does not end a loop."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir
from isoshade.backend import known_workarounds
from isoshade.compiler import Compilation
from isoshade.compiler.workarounds.loop_exits import hide_loop_exits
from support.python_judge import define

LOOPS = {
    "break": "while rounds < 4:\n  rounds += 1\n  k += {step}\n  if k {test} 0: break",
    "return": "while rounds < 4:\n  rounds += 1\n  k += {step}\n  if k {test} 0: return -1",
    "ahead": "for k in range(0, 4 * {step}, {step}):\n  if k + {step} {test} 0: break\n  rounds += 1",
    "helper": "while rounds < 4:\n  rounds += 1\n  k += {step}\n  done = ends(k)\n  if done: break",
    "continue": "while rounds < 4:\n  rounds += 1\n  k += {step}\n  if not k {test} 0: continue\n  break",
    "nested": "while rounds < 4:\n  rounds += 1\n  k += {step}\n  if rounds:\n    if k {test} 0: break",
    "both": "while rounds < 4:\n  rounds += 1\n  k += {step}\n  if k {test} 0 and k < 9: break",
    "mirrored": "while rounds < 4:\n  rounds += 1\n  k += {step}\n  if 0 {test} -k: break",
    "float": "x = 0.0\nwhile rounds < 4:\n  rounds += 1\n  x += {step}\n  if x {test} 0: break",
    "leading": "while not k + {step} {test} 0:\n  rounds += 1\n  k += {step}\n  if rounds > 3: break",
}
TESTS = [("==", 1), ("==", -2), ("<=", 1), (">=", -1), ("<", 1), ("!=", 1)]


def counters(loop):
    made = []
    for test, step in TESTS:
        body = "".join(f" {line}\n" for line in LOOPS[loop].format(test=test, step=step).splitlines())
        source = f"def ends(k):\n return k {test} 0\ndef count():\n k = rounds = 0\n{body} return rounds\n"
        made.append(define(source, f"loop_{len(made)}.py")["count"])
    return tuple(made)


@pytest.mark.parametrize("loop", LOOPS)
def test_in_a_kernel(loop, device):
    functions = counters(loop)

    @iso.compute(workgroup=1)
    def run(out: iso.Storage[int]) -> None:
        for number, function in enumerate(functions):
            out[number] = function()

    out = device.buffer(np.zeros(len(functions), np.int32))
    device.kernel(run).run(1, out=out)
    assert out.read().tolist() == [function() for function in functions]


def test_in_both_stages_of_merged_draws(device):
    count = counters("break")[0]

    @iso.struct
    class Varyings:
        position: iso.Position
        rounds: int

    @iso.vertex
    def cover(index: iso.VertexIndex, extra: iso.Uniform[int]) -> Varyings:
        return Varyings(iso.fullscreen(index).position, count() + extra)

    @iso.fragment
    def shade(rounds: int) -> int:
        return rounds * 10 + count()

    target, pipeline = device.target(1, 1, format="r32i"), device.pipeline(cover, shade)
    for extra in range(100):
        target.draw(pipeline, 3, extra=extra)
    assert target.read().item() == (4 + 99) * 10 + 4


def test_a_counted_loop_is_left_for_the_driver_to_unroll():
    @iso.fragment
    def shade(x: float) -> float:
        for i in range(4):
            if x > i:
                x *= 0.5
        return x

    [module] = Compilation([shade.to_ir()]).program().modules
    assert any(isinstance(node, ir.Loop) for node in ir.walk(*module.entry.body))
    assert hide_loop_exits(module) is module


@pytest.mark.parametrize(
    ("version", "flawed"),
    [
        ("Vulkan 1.3.230, llvmpipe Mesa 22.3.6 (LLVM 15.0.6)", True),
        ("OpenGL 4.6 (Core Profile) Mesa 26.2.3", False),
        ("OpenGL 4.6.0 NVIDIA 550.54", False),
        ("Vulkan 1.4.312, NVIDIA 580.178.04", True),
    ],
)
def test_only_flawed_drivers_need_it(version, flawed):
    assert ("hidden_loop_exits" in known_workarounds(version, hardware=True)) is flawed
