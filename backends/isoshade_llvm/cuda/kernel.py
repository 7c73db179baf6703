"""A kernel as PTX, whose entry is `run`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import e, log2, prod

from isoshade import ir
from isoshade.backend import Program
from isoshade.ir import FLOAT, INT, Builtin
from isoshade_llvm.cuda.parameters import arguments_size, fits_parameters
from isoshade_llvm.cuda.peephole import improved
from isoshade_llvm.emitter.access import LoadsAndStores
from isoshade_llvm.emitter.functions import emit_entry
from isoshade_llvm.emitter.layout import size_of
from isoshade_llvm.emitter.machine import Architecture
from isoshade_llvm.emitter.unit import Unit
from isoshade_llvm.emitter.values import TRUE, Value, constant, integer
from isoshade_llvm.toolchain import optimised, target_machine

_PTX_VERSION = "+ptx78"  # the first to know Hopper; drivers have read it since release 520

_APPROXIMATIONS = {
    "sin": "sin.approx.f",
    "cos": "cos.approx.f",
    "exp2": "ex2.approx.f32",
    "rough_log2": "lg2.approx.f",
    "sqrt": "sqrt.approx.f",
    "inversesqrt": "rsqrt.approx.f",
    "div": "div.full",
}
_RESIDENT_THREADS = 768  # on a multiprocessor, which leaves each 80 registers


class _Gpu(Architecture):
    lanes = 1
    inline_weight = 4000
    global_pointer = "ptr addrspace(1)"
    context = "ptr %arguments"
    approximated = (*_APPROXIMATIONS, "exp", "positive_pow")

    def __init__(self) -> None:
        self.shared: dict[ir.Variable, str] = {}

    def local_memory(self, code: LoadsAndStores, size: int) -> str:
        return code.allocate(f"[{size} x i8], align 8")

    def shared_memory(self, code: LoadsAndStores, variable: ir.Variable) -> str:
        return "ptr addrspace(3) " + self.shared.setdefault(variable, f"@shared{len(self.shared)}")

    def barrier(self, code: LoadsAndStores) -> None:
        code.do("call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)")

    def end_round(self, code: LoadsAndStores, leave: str) -> None:
        """Nothing interrupts a GPU."""

    def end_call(self, code: LoadsAndStores, leave: str) -> None:
        """No function gives up."""

    def approximate(self, code: LoadsAndStores, name: str, operands: Sequence[Value]) -> Value:
        if name == "exp":
            name, operands = "exp2", [code.apply("mul", operands[0], constant(FLOAT, log2(e)), exact=False)]
        elif name == "positive_pow":
            logarithm = self.approximate(code, "rough_log2", operands[:1])
            name, operands = "exp2", [code.apply("mul", logarithm, operands[1], exact=False)]
        listed = ", ".join(map(code.typed, operands))
        return Value(FLOAT, code.pure(f"call float @llvm.nvvm.{_APPROXIMATIONS[name]}({listed})"))


def ptx(program: Program, architecture: int, indirect: bool = False) -> str:
    """An `indirect` kernel is launched with any number of blocks, which share out the groups."""
    machine = target_machine("nvptx64-nvidia-cuda", f"sm_{architecture}", _PTX_VERSION)
    with optimised(kernel_text(program, indirect), machine, thorough=True) as module:
        return improved(machine.emit_assembly(module))


def kernel_text(program: Program, indirect: bool) -> str:
    (module,) = program.modules
    machine, code, workgroup = _Gpu(), LoadsAndStores(1), module.workgroup or (1, 1, 1)
    unit = Unit(program, machine)
    if fits_parameters(program):
        size = max(arguments_size(program), 8)
        parameter = f'ptr byval([{size} x i8]) align 8 "nvvm.grid_constant" %arguments'
    else:
        parameter = "ptr addrspace(1) %block"
        code.do("%arguments = addrspacecast ptr addrspace(1) %block to ptr")
    local_id = [
        Value(INT, _register(code, f"tid.{axis}")) if side > 1 else integer(0)
        for axis, side in zip("xyz", workgroup, strict=True)
    ]

    def run_group(group_id: list[str]) -> None:
        ids = {Builtin.LOCAL_ID: local_id, Builtin.GROUP_ID: [Value(INT, text) for text in group_id]}
        emit_entry(unit, code, ids, TRUE, "ret void")

    if indirect:
        with _each_group(code) as group_id:
            run_group(group_id)
            if machine.shared:  # the next group must not overwrite what this one is still reading
                machine.barrier(code)
    else:
        run_group([_register(code, f"ctaid.{axis}") for axis in "xyz"])
    code.block.end = "ret void"
    shared = [
        f"{name} = internal addrspace(3) global [{size_of(variable.type)} x i8] undef, align 8"
        for variable, name in machine.shared.items()
    ]
    attributes = f'convergent nounwind "nvvm.reqntid"="{",".join(map(str, workgroup))}"'
    if shared:  # groups that wait at barriers need others beside them, more than they need registers
        attributes += f' "nvvm.minctasm"="{max(_RESIDENT_THREADS // max(prod(workgroup), 64), 1)}"'
    head = f"define ptx_kernel void @run({parameter}, ptr addrspace(1) %counts) {attributes}"
    return "\n".join([*shared, *unit.definitions, f"{head} {{\n{code.text()}}}"])


def _register(code: LoadsAndStores, name: str) -> str:
    return code.pure(f"call i32 @llvm.nvvm.read.ptx.sreg.{name}()")


@contextmanager
def _each_group(code: LoadsAndStores) -> Iterator[list[str]]:
    """A loop over this block's share of the groups whose three counts are at `%counts`."""

    def long(word: str) -> str:
        return code.pure(f"zext i32 {word} to i64")

    places = [code.pure(f"getelementptr i32, ptr addrspace(1) %counts, i32 {axis}") for axis in range(3)]
    width, height, depth = [long(code.fresh(f"load i32, ptr addrspace(1) {place}")) for place in places]
    total = code.pure(f"mul i64 {code.pure(f'mul i64 {width}, {height}')}, {depth}")
    first, blocks = long(_register(code, "ctaid.x")), long(_register(code, "nctaid.x"))

    def following(group: str) -> str:
        return code.pure(f"call i64 @llvm.umin(i64 {code.pure(f'add i64 {group}, {blocks}')}, i64 {total})")

    with (
        code.where(code.pure(f"icmp ult i64 {first}, {total}")),
        code.repeating("i64", first, following, total) as group,
    ):
        row = code.pure(f"udiv i64 {group}, {width}")
        axes = f"urem i64 {group}, {width}", f"urem i64 {row}, {height}", f"udiv i64 {row}, {height}"
        yield [code.pure(f"trunc i64 {code.pure(axis)} to i32") for axis in axes]
