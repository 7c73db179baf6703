"""A kernel as LLVM IR for a CPU: `run`, which the pool calls with a span of workgroups, and `scratch_bytes`.

A workgroup is one or more gangs, which one thread runs in turn. If there are several and they have barriers
to meet at, each is a coroutine, and a barrier suspends it.
"""

from math import prod

from isoshade import ir
from isoshade.backend import Program
from isoshade.ir import INT, UINT, Builtin
from isoshade_llvm.emitter.access import LoadsAndStores
from isoshade_llvm.emitter.functions import emit_entry
from isoshade_llvm.emitter.layout import size_of
from isoshade_llvm.emitter.machine import Architecture
from isoshade_llvm.emitter.unit import Unit
from isoshade_llvm.emitter.values import TRUE, Value, constant, integer

_STACK_BYTES = 16 << 10  # of a kernel's arrays; the rest are in its thread's scratch memory
_CACHE_LINE = 64

# A thread's scratch memory holds the shared variables, then a stretch for each gang that is under way:
# its large arrays, and its coroutine's frame.
_RUN = """
define void @run(ptr %arguments, ptr %worker, ptr %shared, ptr %groups, i64 %first, i64 %count) nounwind {{
start:
 %groups_y = getelementptr i32, ptr %groups, i32 1
 %width = load i32, ptr %groups
 %height = load i32, ptr %groups_y
 %long_width = zext i32 %width to i64
 %long_height = zext i32 %height to i64
 %rows = udiv i64 %first, %long_width
 %long_x = urem i64 %first, %long_width
 %long_y = urem i64 %rows, %long_height
 %long_z = udiv i64 %rows, %long_height
 %first_x = trunc i64 %long_x to i32
 %first_y = trunc i64 %long_y to i32
 %first_z = trunc i64 %long_z to i32
 %stretches = getelementptr i8, ptr %shared, i64 {shared_bytes}
 br label %group
group:
 %left = phi i64 [%count, %start], [%next_left, %next]
 %x = phi i32 [%first_x, %start], [%next_x, %next]
 %y = phi i32 [%first_y, %start], [%next_y, %next]
 %z = phi i32 [%first_z, %start], [%next_z, %next]
 br label %gangs
{gangs}
next:
 %right = add i32 %x, 1
 %row_ends = icmp eq i32 %right, %width
 %next_x = select i1 %row_ends, i32 0, i32 %right
 %row_step = zext i1 %row_ends to i32
 %below = add i32 %y, %row_step
 %layer_ends = icmp eq i32 %below, %height
 %next_y = select i1 %layer_ends, i32 0, i32 %below
 %layer_step = zext i1 %layer_ends to i32
 %next_z = add i32 %z, %layer_step
 %next_left = sub i64 %left, 1
 %more = icmp ne i64 %next_left, 0
 br i1 %more, label %group, label %end
end:
 ret void
}}
declare preserve_mostcc i1 @isoshade_poll(ptr) nounwind cold
"""

_GANG_ARGUMENTS = "i32 %x, i32 %y, i32 %z, i32 %gang"

_GANGS_IN_TURN = """
gangs:
 %gang = phi i32 [0, %group], [%next_gang, %ran]
 %finished = call i1 @gang(ptr %arguments, ptr %worker, ptr %shared, ptr %stretches, {arguments})
 br i1 %finished, label %ran, label %end
ran:
 %next_gang = add i32 %gang, 1
 %more_gangs = icmp ult i32 %next_gang, {count}
 br i1 %more_gangs, label %gangs, label %next
"""

# All gangs are started, and run to their first barrier. Then they are resumed in rounds, until all are done.
_GANGS_AS_COROUTINES = """
gangs:
 %stretch_bytes = call i64 @stretch_bytes()
 br label %turn
turn:
 %gang = phi i32 [0, %gangs], [%next_gang, %turned], [0, %round_ends]
 %starting = phi i1 [true, %gangs], [%starting, %turned], [false, %round_ends]
 %were_done = phi i1 [true, %gangs], [%are_done, %turned], [true, %round_ends]
 %long_gang = zext i32 %gang to i64
 %stretch_offset = mul i64 %long_gang, %stretch_bytes
 %stretch = getelementptr i8, ptr %stretches, i64 %stretch_offset
 %frame = getelementptr i8, ptr %stretch, i64 {local_bytes}
 br i1 %starting, label %begin, label %ask
begin:
 call void @gang(ptr %arguments, ptr %worker, ptr %shared, ptr %stretch, {arguments}, ptr %frame, ptr null)
 br label %ran
ask:
 %was_done = call i1 @llvm.coro.done(ptr %frame)
 br i1 %was_done, label %ran, label %resume
resume:
 call void @llvm.coro.resume(ptr %frame)
 br label %ran
ran:
 %stopped_at = getelementptr i32, ptr %worker, i32 1
 %stopped = load i1, ptr %stopped_at
 br i1 %stopped, label %end, label %turned
turned:
 %is_done = call i1 @llvm.coro.done(ptr %frame)
 %are_done = and i1 %were_done, %is_done
 %next_gang = add i32 %gang, 1
 %more_gangs = icmp ult i32 %next_gang, {count}
 br i1 %more_gangs, label %turn, label %round_ends
round_ends:
 br i1 %are_done, label %next, label %turn
"""

# Only the coroutine itself can tell the size of its frame. Given `%size`, it stores that there and returns.
_COROUTINE = """
define internal void @gang({parameters}, ptr %frame, ptr %size) presplitcoroutine nounwind {{
start:
{allocations}
 %id = call token @llvm.coro.id(i32 {alignment}, ptr null, ptr null, ptr null)
 %asked = icmp ne ptr %size, null
 br i1 %asked, label %answer, label %begin
answer:
 %frame_bytes = call i64 @llvm.coro.size.i64()
 store i64 %frame_bytes, ptr %size
 ret void
begin:
 %handle = call ptr @llvm.coro.begin(token %id, ptr %frame)
 br label %{entry}
{body}
finish:
 %last = call i8 @llvm.coro.suspend(token none, i1 true)
 br label %suspend
suspend:
 call void @llvm.coro.end(ptr %handle, i1 false, token none)
 ret void
}}
define internal i64 @stretch_bytes() nounwind noinline {{
 %size = alloca i64
 call void @gang(ptr null, ptr null, ptr null, ptr null, i32 0, i32 0, i32 0, i32 0, ptr null, ptr %size)
 %frame_bytes = load i64, ptr %size
 %unaligned = add i64 %frame_bytes, {padded_local_bytes}
 %aligned = and i64 %unaligned, -{alignment}
 ret i64 %aligned
}}
define i64 @scratch_bytes() nounwind {{
 %stretch_bytes = call i64 @stretch_bytes()
 %all = mul i64 %stretch_bytes, {count}
 %total = add i64 %all, {shared_bytes}
 ret i64 %total
}}
"""


class _Cpu(Architecture):
    inline_weight = 400
    global_pointer = "ptr"
    context = "ptr %arguments, ptr %worker, ptr %shared, ptr %locals"

    def __init__(self, module: ir.Module, lanes: int) -> None:
        self.lanes = lanes
        self.gangs = -(-prod(module.workgroup or ()) // lanes)
        self.shared_bytes = self.local_bytes = self._stack_bytes = 0
        self._shared_offsets: dict[ir.Variable, int] = {}

    def local_memory(self, code: LoadsAndStores, size: int) -> str:
        if self._stack_bytes + size <= _STACK_BYTES:
            self._stack_bytes += size
            return code.allocate(f"[{size} x i8], align 32")
        offset, self.local_bytes = self.local_bytes, _padded(self.local_bytes + size)
        pointer = code.name()
        code.entry.lines.insert(0, f"{pointer} = getelementptr i8, ptr %locals, i64 {offset}")
        return f"ptr {pointer}"

    def shared_memory(self, code: LoadsAndStores, variable: ir.Variable) -> str:
        if variable not in self._shared_offsets:
            self._shared_offsets[variable] = self.shared_bytes
            self.shared_bytes = _padded(self.shared_bytes + size_of(variable.type))
        return "ptr " + code.pure(f"getelementptr i8, ptr %shared, i64 {self._shared_offsets[variable]}")

    def barrier(self, code: LoadsAndStores) -> None:
        if self.gangs > 1:
            outcome, suspending = code.fresh("call i8 @llvm.coro.suspend(token none, i1 false)"), code.block
            code.block = code.new_block(suspending)
            suspending.end = f"switch i8 {outcome}, label %suspend [i8 0, label %{code.block.label}]"

    def end_round(self, code: LoadsAndStores, leave: str) -> None:
        """A worker starts with its countdown of rounds: see `pool.ll`."""
        left = code.fresh(f"sub i32 {code.fresh('load i32, ptr %worker')}, 1")
        code.do(f"store i32 {left}, ptr %worker")
        with code.where(code.pure(f"icmp eq i32 {left}, 0"), unlikely=True):
            _leave_if(code, code.fresh("call preserve_mostcc i1 @isoshade_poll(ptr %worker)"), leave)

    def end_call(self, code: LoadsAndStores, leave: str) -> None:
        stopped = code.pure("getelementptr i32, ptr %worker, i32 1")
        _leave_if(code, code.fresh(f"load i1, ptr {stopped}"), leave)


def _leave_if(code: LoadsAndStores, condition: str, leave: str) -> None:
    leaving, code.block = code.fork(condition, unlikely=True)
    leaving.end = leave


def _padded(size: int) -> int:
    return size + -size % _CACHE_LINE


def kernel_text(program: Program, lanes: int) -> tuple[str, bool]:
    """The module, and whether it has coroutines."""
    (module,) = program.modules
    machine, code = _Cpu(module, lanes), LoadsAndStores(lanes)
    unit = Unit(program, machine)
    suspends = machine.gangs > 1 and unit.analysis.summaries[unit.entry].has_barrier
    local_id, mask = _local_id(code, module.workgroup or (1, 1, 1), machine.gangs)
    ids = {Builtin.LOCAL_ID: local_id, Builtin.GROUP_ID: [Value(INT, f"%{axis}") for axis in "xyz"]}
    emit_entry(unit, code, ids, mask, "br label %finish" if suspends else "ret i1 false")
    code.block.end = "br label %finish" if suspends else "ret i1 true"
    fields = {
        "arguments": _GANG_ARGUMENTS,
        "count": machine.gangs,
        "shared_bytes": machine.shared_bytes,
        "local_bytes": machine.local_bytes,
    }
    if suspends:
        gang = _COROUTINE.format(
            parameters=f"{machine.context}, {_GANG_ARGUMENTS}",
            allocations="\n".join(code.take_allocations()),
            entry=code.entry.label,
            body=code.text(),
            alignment=_CACHE_LINE,
            padded_local_bytes=machine.local_bytes + _CACHE_LINE - 1,
            **fields,
        )
    else:
        parameters = f"{machine.context.replace('ptr', 'ptr noalias')}, {_GANG_ARGUMENTS}"
        gang = (
            f"define internal i1 @gang({parameters}) alwaysinline nounwind {{\n{code.text()}}}\n"
            f"define i64 @scratch_bytes() nounwind {{ ret i64 {machine.shared_bytes + machine.local_bytes} }}"
        )
    run = _RUN.format(gangs=(_GANGS_AS_COROUTINES if suspends else _GANGS_IN_TURN).format(**fields), **fields)
    return "\n".join([*unit.definitions, gang, run]), suspends


def _local_id(code: LoadsAndStores, workgroup: tuple[int, int, int], gangs: int) -> tuple[list[Value], Value]:
    """Invocations fill the gangs in the order of their local index. Also gives the lanes that have one."""
    gang = Value(UINT, "%gang") if gangs > 1 else constant(UINT, 0)
    first = code.apply("mul", gang, constant(UINT, code.lanes))
    index = code.apply("add", first, Value(UINT, "0", stride=1))
    axes, below = [], 1
    for side in workgroup:
        within_gang = below % code.lanes != 0
        if side == 1:
            axes.append(integer(0))
        elif below == 1 and side % code.lanes == 0:
            start = _coordinate(code, first, below, side) if side > code.lanes else integer(0)
            axes.append(Value(INT, start.text, stride=1))
        elif below == 1 and side == prod(workgroup):
            axes.append(code.convert(index, INT))
        else:
            axes.append(_coordinate(code, index if within_gang else first, below, side))
        below *= side
    return axes, TRUE if below % code.lanes == 0 else code.apply("lt", index, constant(UINT, below))


def _coordinate(code: LoadsAndStores, index: Value, below: int, side: int) -> Value:
    steps = code.apply("quotient", index, constant(UINT, below))
    wrapped = code.apply("mul", code.apply("quotient", steps, constant(UINT, side)), constant(UINT, side))
    return code.convert(code.apply("sub", steps, wrapped), INT)
