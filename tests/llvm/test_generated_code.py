"""What is emitted for processors that the tests may not be running on."""

import mmap
import re
import subprocess
from importlib.metadata import files
from pathlib import Path

import pytest

from isoshade import ir
from isoshade.ir import FLOAT, INT, INT64, UINT64, Space
from isoshade_llvm.cpu import native
from isoshade_llvm.cpu.kernel import kernel_text
from isoshade_llvm.cpu.pool import pool_text
from isoshade_llvm.cuda.kernel import ptx
from isoshade_llvm.toolchain import optimised, target_machine
from support.build_ir import (
    BREAK,
    VEC4,
    assign,
    buffer,
    count,
    function,
    index,
    local,
    make,
    op,
    uniform,
    when,
)
from support.llvm_kit import GROUP, LANE, invocation, program
from support.random_kernels import random_kernel

AVX2 = native.Processor("x86_64-unknown-linux-gnu", "haswell", "")
PROCESSORS = [
    native.Processor("x86_64-pc-windows-msvc", "x86-64", ""),
    native.Processor("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512bw"),
    native.Processor("aarch64-unknown-linux-gnu", "generic", ""),
    native.Processor("arm64-apple-darwin23.0.0", "apple-m1", ""),
]
# Where an object file names its processor, and how: in ELF, or in Mach-O.
MACHINES = {"x86_64": (18, b"\x3e\0"), "aarch64": (18, b"\xb7\0"), "arm64": (4, b"\x0c\0\0\1")}
AT, FLOATS, INTS = invocation(8), buffer("floats", FLOAT), buffer("ints", INT)


def every_float_operation(exact):
    x, y = index(FLOATS, AT), index(FLOATS, LANE)
    body = [
        assign(x, op(name, *(x, y)[:arity]))
        for name, (arity, scalars) in ir.PRIMITIVES.items()
        if FLOAT in scalars and op(name, x).type is FLOAT and name not in ("choose", "dfdx", "dfdy")
    ]
    return program(ir.Invoke(ir.Function("all", (), None, tuple(body), exact=exact), ()))


def samples():
    return [
        every_float_operation(True),
        every_float_operation(False),
        *(random_kernel(n)[0] for n in range(4)),
    ]


def assembly(kernel):
    machine = target_machine(*AVX2)
    with optimised(kernel_text(kernel, AVX2.lanes)[0], machine, thorough=False) as module:
        return machine.emit_assembly(module)


@pytest.fixture
def checked_ptx(pytestconfig, tmp_path):
    """Gives a program's PTX. With --ptxas, NVIDIA's assembler must also accept it."""

    def emit(kernel, architecture=75, indirect=False):
        text = ptx(kernel, architecture, indirect)
        if pytestconfig.getoption("ptxas"):
            ptxas = next(each for each in files("nvidia-cuda-nvcc-cu12") if each.name == "ptxas").locate()
            (tmp_path / "kernel.ptx").write_text(text)
            subprocess.run([ptxas, f"-arch=sm_{architecture}", "kernel.ptx"], cwd=tmp_path, check=True)
        return text

    return emit


@pytest.mark.parametrize("processor", PROCESSORS, ids=lambda each: f"{each.architecture}-{each.name}")
def test_other_processors_get_code(processor):
    objects = [native.compiled(pool_text(processor.architecture), processor, thorough=True)]
    for kernel in samples():
        text, coroutines = kernel_text(kernel, processor.lanes)
        objects.append(native.compiled(text, processor, coroutines=coroutines))
    offset, machine = MACHINES[processor.triple.partition("-")[0]]
    assert all(code.startswith(machine, offset) for code in objects)


@pytest.mark.needs("linux")
def test_compiling_keeps_no_memory():
    """llvmlite does not free a pass manager by itself. Each of these would keep about half a megabyte."""
    kernel = next(iter(samples()))

    def resident_after(rounds):
        for _ in range(rounds):
            ptx(kernel, 90)
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    before = resident_after(5)
    assert resident_after(30) - before < 4 << 20


@pytest.mark.parametrize(("architecture", "indirect"), [(70, False), (90, True)])
def test_ptx_needs_no_library(checked_ptx, architecture, indirect):
    for kernel in samples():
        text = checked_ptx(kernel, architecture, indirect)
        assert ".entry run" in text
        assert ".extern" not in text


def test_exact_ptx_rounds_each_operation_and_keeps_denormals(checked_ptx):
    exact, loose = (checked_ptx(every_float_operation(each)) for each in (True, False))
    assert not re.search(r"(?<!sqrt)\.approx|\.full|(?<!approx)\.ftz|\b(add|sub|mul)\.f32", exact)
    assert "sin.approx" in loose


def test_addressed_vectors_are_wide_loads_through_the_read_only_cache(checked_ptx):
    address = uniform("address", UINT64)
    source = ir.Variable("source", ir.Array(VEC4, None), Space.STORAGE, address=address)
    text = checked_ptx(program(assign(index(buffer("out", VEC4), AT), index(source, AT))))
    assert re.search(r"ld\.global\.nc\.(v4\..32|v2\..64)", text)
    assert re.search(r"st\.global\.(v4\..32|v2\..64)", text)


def test_a_choice_between_zeros_stays_a_choice(checked_ptx):
    x = index(FLOATS, AT)
    assert "min.f32" not in checked_ptx(program(assign(x, op("choose", op("lt", x, 0.0), x, 0.0))))


def test_a_vector_with_constant_parts_is_stored(checked_ptx):
    x = index(FLOATS, AT)
    text = checked_ptx(program(assign(index(buffer("out", VEC4, 2), AT), make(VEC4, x, x, 0.5, 1.0))))
    assert "0f3F800000}" in text


def test_an_index_into_uniforms_does_not_copy_them(checked_ptx):
    table = uniform("table", ir.Array(VEC4, 200))
    assert ".local" not in checked_ptx(program(assign(index(buffer("out", VEC4), AT), index(table, AT))))


def test_neighbouring_lanes_load_and_store_whole_vectors():
    text = kernel_text(program(assign(index(INTS, AT), op("add", index(INTS, AT), 1))), 8)[0]
    assert (text.count("load <8 x i32>"), text.count("store <8 x i32>"), text.count("extractelement")) == (
        1,
        1,
        0,
    )


def test_a_counter_stays_scalar_in_a_loop_that_lanes_leave_at_different_times():
    n, total = local("n", INT), local("total", INT)
    body = [when(op("gt", total, LANE), [BREAK]), assign(total, op("add", total, index(INTS, n)))]
    text = kernel_text(program(*count(n, op("add", GROUP, 99), body), assign(index(INTS, AT), total)), 8)[0]
    assert len(re.findall(r"load i32, ptr %v", text)) == 1


def test_what_a_loop_does_not_change_is_worked_out_before_it():
    n, total = local("n", INT), local("total", INT)
    body = [assign(total, op("bit_xor", op("add", total, n), op("mul", GROUP, 12345)))]
    text = kernel_text(program(*count(n, op("add", GROUP, 99), body), assign(index(INTS, AT), total)), 8)[0]
    assert text.index("12345") < text.index(" phi ")


def test_a_wide_product_of_narrow_factors_is_one_instruction():
    a, b, out = local("a", INT64), local("b", INT64), buffer("out", INT64, 2)
    factors = [
        assign(each, op("convert", index(INTS, op("add", AT, n)), type=INT64))
        for n, each in enumerate((a, b))
    ]
    text = assembly(program(*factors, when(op("gt", GROUP, 0), [assign(index(out, AT), op("mul", a, b))])))
    assert (text.count("vpmuldq"), text.count("vpmuludq")) == (2, 0)


def test_barriers_and_shared_atomics_cost_nothing_in_a_group_of_one_gang():
    shared = ir.Variable("shared", ir.Array(INT, 32), Space.SHARED)
    update = function("update", [], None, ir.Atomic("or", index(shared, LANE), (LANE,), local("old", INT)))
    text = assembly(program(ir.Invoke(update, ()), ir.Barrier(), assign(index(INTS, AT), index(shared, 3))))
    assert not re.search(r"\b(lock|call)", text)
