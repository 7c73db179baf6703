"""What each invocation read from the buffers that a run changes, and got from its atomics, in order.

If the code shows that this is a few words at most, each invocation has room for them all. Otherwise it starts
with one chunk, and takes more from a counter. The last word of a chunk says where the next one is.
"""

import math

from isoshade import ir
from isoshade.compiler import words_in
from isoshade.compiler.layout import from_words, to_words
from isoshade.gradients.kernels.accesses import Access, FlatKernel
from isoshade.gradients.kernels.marks import CHUNKS, MARKS
from isoshade.gradients.kernels.words import each_number, storage
from isoshade.ir.build import constant, element, load, primitive

LOG = storage("<log>", ir.INT)
INVOCATIONS = ir.Variable("<invocations>", ir.INT, ir.Space.UNIFORM)
SPARE_CHUNKS = ir.Variable("<spare chunks>", ir.INT, ir.Space.UNIFORM)
CHUNK = 32
_MOST_FIXED_WORDS = 64


class Log:
    def __init__(self, kernel: FlatKernel, invocation: ir.Expression) -> None:
        self._kernel = kernel
        most = self._most_words(kernel.body)
        self.grows = most > _MOST_FIXED_WORDS
        self.first_words = CHUNK if self.grows else int(most)  # for each invocation
        self._cursor = load(ir.Variable("cursor", ir.INT))
        self._word = element(load(LOG), self._cursor)
        self.start = ir.Assign(self._cursor, primitive("mul", invocation, CHUNK if self.grows else 1))

    def holds(self, access: Access) -> bool:
        if access.kind == "atomic":
            return access.value.variable in self._kernel.needed
        return access.kind == "read" and access.variable in self._kernel.written

    def write(self, value: ir.Expression) -> ir.Block:
        taken = ir.Variable("taken", ir.INT)
        count = ir.Atomic(
            "add", element(load(MARKS), constant(ir.INT, CHUNKS)), (constant(ir.INT, 1),), taken
        )
        # Past the end, stores do nothing. The host then makes the run again, with enough room.
        chunk = primitive("add", primitive("min", load(taken), load(SPARE_CHUNKS)), load(INVOCATIONS))
        start = primitive("mul", chunk, CHUNK)
        advance = self._advance((count, ir.Assign(self._word, start), ir.Assign(self._cursor, start)))
        return each_number(
            value, lambda _, number: (ir.Assign(self._word, to_words(number, ir.INT)), *advance)
        )

    def read(self, into: ir.Expression) -> ir.Block:
        advance = self._advance((ir.Assign(self._cursor, self._word),))
        return each_number(
            into,
            lambda _, number: (
                ir.Assign(number, from_words(self._word, ir.scalar_of(number.type))),
                *advance,
            ),
        )

    def _advance(self, to_next_chunk: ir.Block) -> ir.Block:
        cursor = self._cursor
        if not self.grows:  # neighbours' words lie side by side, which suits a GPU
            return (ir.Assign(cursor, primitive("add", cursor, load(INVOCATIONS))),)
        is_last = primitive("eq", primitive("bit_and", cursor, CHUNK - 1), CHUNK - 1)
        return ir.Assign(cursor, primitive("add", cursor, 1)), ir.If(is_last, to_next_chunk)

    def _most_words(self, block: ir.Block) -> float:
        total = 0.0
        for statement in block:
            if isinstance(statement, ir.If):
                total += max(self._most_words(statement.then), self._most_words(statement.otherwise))
            elif isinstance(statement, ir.Loop) and (in_a_round := self._most_words(statement.body)):
                total += in_a_round * (statement.most_rounds or math.inf)
            elif (access := self._kernel.accesses.get(statement)) and self.holds(access):
                total += words_in(access.value.type)
        return total
