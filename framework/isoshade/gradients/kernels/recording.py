"""Makes a kernel's run reversible, by a copy of the kernel that fills the log and the marks."""

from collections.abc import Callable, Mapping, Set
from functools import partial
from typing import Any

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.device import Device
from isoshade.autodiff import Hoisting, holds_floats
from isoshade.backend import ReadBuffer
from isoshade.compiler.memory import indices_in
from isoshade.errors import ShaderError
from isoshade.gradients import memory
from isoshade.gradients.kernels import marks
from isoshade.gradients.kernels.accesses import Access, FlatKernel
from isoshade.gradients.kernels.log import CHUNK, INVOCATIONS, LOG, SPARE_CHUNKS, Log
from isoshade.gradients.kernels.sums import SummedRun, Sums, run_summed
from isoshade.gradients.kernels.words import (
    DerivedKernel,
    each_float,
    global_id,
    invocation_number,
    invocations_in,
)
from isoshade.ir.build import load, primitive
from isoshade.runtime.readback import Readback


class RecordedKernel:
    """`own` has the buffers of which each invocation touches only its own element."""

    def __init__(self, device: Device, kernel: FlatKernel, own: Set[ir.Variable], exact: bool) -> None:
        self.invocation = invocation_number(global_id(kernel.module))
        self.log = Log(kernel, self.invocation)
        changed = [each for each in kernel.lengths if each in kernel.written & kernel.active - own]
        self.marked = {each: marks.start_of(each) for each in changed if kernel.kinds(each) != {"sum"}}
        self._kernel = kernel
        self._accesses = list(kernel.accesses.values())
        self._numbers = {access: number for number, access in enumerate(self._accesses, 1)}
        # The run's own sums are made exact too, unless its atomics would lead two passes different ways.
        repeats = not any(each.kind == "atomic" and self.log.holds(each) for each in self._accesses)
        self._summed = set(changed) - self.marked.keys() if exact and repeats else set()
        self._sums = Sums(device, self.invocation, True)
        body = (self.log.start, *AccessRewriter(kernel, self._recorded).block(kernel.body))
        self._derived = DerivedKernel(
            device, kernel.module, self._sums.entry(ir.Function(kernel.module.name, (), None, body)), exact
        )
        self._spare_chunks = 0  # as many as the last run took

    def run(
        self,
        device: Device,
        size: tuple[int, ...],
        inputs: Mapping[str, Any],
        checks: list[Callable[[], None]],
    ) -> dict[str, Any]:
        """Gives the hidden inputs of the adjoint kernel. What must wait for the run is added to `checks`."""
        count, end = invocations_in(size), marks.HEADER
        hidden: dict[str, Any] = {INVOCATIONS.name: count}
        for variable, start in self.marked.items():
            hidden[start.name], end = end, end + memory.words_in_buffer(inputs[variable.name])
        buffers: list[Buffer] = [
            inputs[each.name] for each in self._kernel.lengths if each in self._kernel.written
        ]
        before = [memory.copy_of(each) for each in buffers] if self.log.grows else []
        while True:
            words = count * self.log.first_words + CHUNK * self._spare_chunks
            device.core.abilities.within(
                "storage_bytes",
                4 * words,
                "the size in bytes of what a kernel read from the buffers that it changes",
            )
            hidden[SPARE_CHUNKS.name] = self._spare_chunks
            if words:
                hidden[LOG.name] = memory.blank(device, (words,), np.int32)
            if not self.marked and not self.log.grows:
                run_summed(device, [SummedRun(self._sums, self._derived, size, {**inputs, **hidden})], inputs)
                return hidden
            hidden[marks.MARKS.name] = memory.zeros(device, end, np.int32)
            run_summed(device, [SummedRun(self._sums, self._derived, size, {**inputs, **hidden})], inputs)
            header = _read_header(hidden[marks.MARKS.name])
            taken = int(header.result()[marks.CHUNKS]) if self.log.grows else 0
            fitted = taken <= self._spare_chunks
            if not fitted or 4 * taken < self._spare_chunks:
                self._spare_chunks = taken + taken // 4
            if fitted:
                checks.append(partial(self._refuse_race, header))
                return hidden
            for buffer, copy in zip(buffers, before, strict=True):
                memory.copy(buffer, copy)

    def mark_of(self, variable: ir.Variable, word: ir.Expression) -> ir.Expression:
        return primitive("add", load(self.marked[variable]), word)

    def _recorded(self, statement: ir.Statement, access: Access) -> ir.Block:
        variable = access.variable
        visit = partial(each_float, self._kernel, access, indices_in(access.place), access.value)
        if (
            isinstance(statement, ir.Atomic)
            and access.kind == "sum"
            and statement.result in self._kernel.needed
        ):
            raise ShaderError(
                "a gradient cannot pass through the value that `atomic_add` gives for a float",
                statement.span,
                "it depends on the order of the invocations: read the sum in a later kernel",
            )
        if variable in self._summed:
            return visit(lambda word, amount: (self._sums.add(variable.name, word, amount),))
        once = self._sums.once
        is_never_read = self._kernel.kinds(variable) <= {"store", "increase", "sum"}
        block = [once(variable, statement) if is_never_read else statement]
        if variable in self.marked and holds_floats(access.value.type):
            touch = partial(
                marks.touch, invocation=self.invocation, access=access, number=self._numbers[access]
            )
            block.append(once(marks.MARKS, *visit(lambda word, _: (touch(self.mark_of(variable, word)),))))
        if self.log.holds(access):
            block.append(once(marks.MARKS, once(LOG, *self.log.write(access.value))))
        return tuple(block)

    def _refuse_race(self, header: Readback) -> None:
        if number := int(header.result()[marks.RACE]):
            access = self._accesses[number - 1]
            raise ShaderError(
                f"one invocation changed a place in `{access.variable.name}` that another also uses, "
                "so the result depends on their order and has no gradient",
                access.span,
                "read from one buffer and store to another, store each place once, or sum with `atomic_add`",
            )


class AccessRewriter(Hoisting):
    def __init__(self, kernel: FlatKernel, rewrite: Callable[[ir.Statement, Access], ir.Block]) -> None:
        super().__init__()
        self._accesses, self._rewrite = kernel.accesses, rewrite

    def statement(self, old: ir.Statement) -> ir.Block:
        return self._rewrite(old, self._accesses[old]) if old in self._accesses else super().statement(old)


def _read_header(buffer: Buffer) -> Readback:
    size = 4 * marks.HEADER
    command = partial(ReadBuffer, buffer.core.range._replace(size=size))
    return buffer.core.queue.read(command, (size, (marks.HEADER,), np.dtype(np.uint32)), None, False)
