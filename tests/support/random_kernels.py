"""Random lowered kernels with no race, in which values that lanes share meet values that they do not.

Random Python programs give every lane its own inputs. These are about what only a SIMD emitter can get wrong:
uniform and divergent jumps in one loop, privates in helpers, strided addresses, barriers and partial gangs.
"""

from math import prod
from random import Random

import numpy as np

from isoshade import ir
from isoshade.ir import BOOL, INT, INT64, Space
from support.build_ir import (
    BREAK,
    CONTINUE,
    IVEC2,
    IVEC4,
    assign,
    buffer,
    call,
    count,
    field,
    function,
    give,
    index,
    local,
    make,
    op,
    swizzle,
    when,
)
from support.llvm_kit import GROUP, LOCAL_ID, program

GROUPS = 3
_WORKGROUPS = ((8, 1, 1), (8, 1, 1), (16, 2, 1), (5, 3, 2), (1, 1, 1), (4, 4, 1), (20, 1, 1), (1, 8, 2))
_RECORD = ir.Struct("Record", (("flag", BOOL), ("wide", INT64), ("pair", IVEC2), ("few", ir.Array(INT, 3))))
_SOURCE_LENGTH = 1024


def random_kernel(seed):
    """A program for `GROUPS` groups, and the arrays to bind."""
    kernel = _Kernel(Random(seed))
    noise = np.random.default_rng(seed).integers(-50, 50, (_SOURCE_LENGTH, 5), np.int32)
    results = np.zeros((GROUPS * kernel.size, 4), np.int32)
    arrays = noise[:, 0].copy(), noise[:, 1:].copy(), results, results[:, 0].copy(), np.zeros(16, np.int32)
    return kernel.program(), arrays


class _Kernel:
    def __init__(self, random):
        self.random = random
        self.workgroup = random.choice(_WORKGROUPS)
        self.size = prod(self.workgroup)
        x, y, z = (swizzle(LOCAL_ID, axis) for axis in "xyz")
        self.axes = x, y, z
        self.place = op("add", op("mul", op("add", op("mul", z, self.workgroup[1]), y), self.workgroup[0]), x)
        self.own = op("add", op("mul", GROUP, self.size), self.place)
        self.words, self.vectors = buffer("words", INT, 1, False), buffer("vectors", IVEC4, 2, False)
        self.results, self.trail = buffer("results", IVEC4, 3), buffer("trail", INT, 4)
        self.totals = buffer("totals", INT, 5)
        self.privates = [ir.Variable("private", INT, Space.PRIVATE) for _ in range(2)]
        self.shared = ir.Variable("shared", ir.Array(_RECORD, self.size), Space.SHARED)
        self.helpers = []

    def program(self):
        for _ in range(self.random.randrange(4)):
            scope = _Scope(self, returns=INT, pure=self.random.random() < 0.4)
            body = scope.block(3)
            ending = () if _jumps(body) else (give(scope.number(2)),)
            self.helpers.append((function("helper", scope.numbers[:2], INT, *body, *ending), scope.pure))
        scope = _Scope(self, returns=None, pure=False)
        body = [statement for _ in range(3) for statement in (*scope.block(3, False), *scope.exchange())]
        scope.may_return = True
        body += scope.block(3, False)
        folded = op("add", op("mul", self.privates[0], 31), self.privates[1])
        body.append(assign(index(self.results, self.own), make(IVEC4, *scope.numbers[:3], folded)))
        bound = self.words, self.vectors, self.results, self.trail, self.totals
        return program(*body, workgroup=self.workgroup, also=bound)


def _jumps(block):
    match block[-1:]:
        case [ir.Jump() | ir.Return()]:
            return True
        case [ir.If(then=then, otherwise=otherwise)]:
            return _jumps(then) and _jumps(otherwise)
    return False


class _Scope:
    """One function's variables."""

    def __init__(self, kernel, returns, pure):
        self.kernel, self.random, self.returns, self.pure = kernel, kernel.random, returns, pure
        self.may_return = returns is not None
        self.numbers = [local("number", INT) for _ in range(4)]
        self.array = local("array", ir.Array(INT, 32))
        self.record, self.records = local("record", _RECORD), local("records", ir.Array(_RECORD, 4))
        self.counters = []

    def below(self, limit, depth):
        number = self.number(depth)
        if limit & (limit - 1) == 0 and self.random.random() < 0.5:
            return op("bit_and", number, limit - 1)
        return op("max", op("min", number, limit - 1), 0)

    def part(self, depth):
        record = self.random.choice([self.record, index(self.records, self.below(4, depth))])
        inner = self.random.choice([(2, 2), (3, 3)])
        return index(field(record, inner[0]), self.below(inner[1], depth))

    def number(self, depth):
        kernel, choice = self.kernel, self.random.choice
        if depth == 0 or self.random.random() < 0.25:
            variables = [*self.numbers, *self.counters, *self.counters, *kernel.privates]
            return choice([choice(variables)] * 4 + [GROUP, self.random.randrange(9), choice(kernel.axes)])
        inner = depth - 1
        match self.random.randrange(12):
            case 0:
                return op("choose", self.condition(inner), self.number(inner), self.number(inner))
            case 1:
                strided = op("add", op("mul", kernel.own, choice([1, 1, 2, 3, 5])), self.below(16, 0))
                return index(kernel.words, choice([strided, self.below(_SOURCE_LENGTH, inner)]))
            case 2:
                at = choice([kernel.own, self.below(_SOURCE_LENGTH, inner), op("min", kernel.own, 13)])
                return swizzle(index(kernel.vectors, at), choice("xyzw"))
            case 3:
                return choice([index(self.array, self.below(32, inner)), self.part(inner)])
            case 4 if pure := [helper for helper, is_pure in kernel.helpers if is_pure]:
                return call(choice(pure), self.number(inner), self.number(inner))
            case 5:
                return op("quotient", self.number(inner), op("add", self.below(8, inner), 1))
            case 6:
                a, b = (op("convert", self.number(inner), type=INT64) for _ in range(2))
                return op(
                    "convert", op("shr", op("mul", a, b), ir.Constant(INT64, choice([0, 29]))), type=INT
                )
        name = choice(["add", "add", "sub", "mul", "min", "max", "bit_xor"])
        return op(name, self.number(inner), self.number(inner))

    def condition(self, depth):
        if self.random.random() < 0.35:  # the same in every lane
            return op("eq", op("bit_and", op("add", GROUP, self.random.choice([1, *self.counters])), 1), 0)
        return op(self.random.choice(["lt", "ge", "ne"]), self.below(4, depth), self.below(4, depth))

    def block(self, depth, may_jump=True):
        body = []
        for _ in range(self.random.randint(1, 4)):
            statements = self.statements(depth)
            if not _jumps(statements):
                body += statements
        jumps = [BREAK, CONTINUE] * bool(self.counters)
        jumps += [give(self.number(1)) if self.returns else ir.Return()] * self.may_return
        if may_jump and jumps and self.random.random() < 0.3:
            return [*body[: self.random.randrange(3)], self.random.choice(jumps)]
        return body

    def statements(self, depth):
        kernel, choice = self.kernel, self.random.choice
        match self.random.randrange(11):
            case 0 | 1 | 2 if depth:
                otherwise = self.block(depth - 1) if self.random.random() < 0.4 else ()
                return [when(self.condition(1), self.block(depth - 1), otherwise)]
            case 3 | 4 if depth:
                rounds = choice([3, 19, op("add", GROUP, 2), self.below(4, 1)])
                self.counters.append(counter := local("counter", INT))
                body = self.block(depth - 1, self.random.random() < 0.2)
                self.counters.pop()
                return [*count(counter, rounds, body), assign(choice(self.numbers), counter)][
                    : choice([2, 3])
                ]
            case 5:
                return [assign(choice([index(self.array, self.below(32, 1)), self.part(1)]), self.number(2))]
            case 6 if not self.pure:
                trail = index(kernel.trail, kernel.own)
                total = index(kernel.totals, choice([0, self.below(16, 1)]))
                return choice(
                    [
                        [assign(trail, op("add", op("mul", trail, 3), self.number(1)))],
                        [ir.Atomic("add", total, (op("add", self.number(1), 1),), local("old", INT))],
                        [assign(choice(kernel.privates), self.number(2))],
                    ]
                )
            case 7 if kernel.helpers and not self.pure:
                arguments = op("add", self.number(1), 0), op("add", self.number(1), 0)
                return [ir.Invoke(choice(kernel.helpers)[0], arguments, choice(self.numbers))]
        return [assign(choice(self.numbers), self.number(2))]

    def exchange(self):
        """Each invocation passes its record to another, perhaps several times."""
        kernel = self.kernel
        if self.random.random() < 0.5:
            return []
        other = self.random.choice([op("sub", kernel.size - 1, kernel.place), self.below(kernel.size, 1)])
        body = [
            assign(field(self.record, 0), self.condition(1)),
            assign(field(self.record, 1), op("convert", self.number(1), type=INT64)),
            assign(index(kernel.shared, kernel.place), self.record),
            ir.Barrier(),
            assign(self.record, index(kernel.shared, other)),
            ir.Barrier(),
            when(
                field(self.record, 0),
                [assign(self.numbers[0], op("convert", field(self.record, 1), type=INT))],
            ),
        ]
        return self.random.choice([body, count(local("round", INT), op("add", GROUP, 1), body)])
