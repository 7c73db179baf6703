"""The text of one LLVM function: its blocks, and the instructions that move values between lanes."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from isoshade.ir import BOOL, FLOAT, INT, Scalar
from isoshade_llvm.emitter.values import CANONICAL_NAN, TRUE, TYPE_NAMES, NanBits, Shape, Value

_LONG_BLOCK = 2000  # instructions
_AVX512_LANES = 16
_NAMES = re.compile(r"%v\d+")


class BasicBlock:
    """Instructions may still be added to a block that has its `end`, as a later phi may need them."""

    __slots__ = ("bit", "dominators", "end", "label", "lines")

    def __init__(self, number: int, predecessors: Iterable["BasicBlock"]) -> None:
        self.label = f"b{number}"
        self.lines: list[str] = []
        self.end = "unreachable"
        self.bit = 1 << number
        common = -1
        for block in predecessors:
            common &= block.dominators
        self.dominators: int = max(common, 0) | self.bit  # a set of blocks' bits


class Code:
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.has_avx512 = lanes == _AVX512_LANES
        self.blocks: list[BasicBlock] = []
        self._allocations: list[str] = []
        self._depths: dict[str, int] = {}  # by name: how many loops were open where it was defined
        self._preheaders: list[BasicBlock] = []  # the block before each open loop
        self._labels = 0
        self._computed: dict[Hashable, tuple[str, int]] = {}  # by instruction: its name, and its block's bit
        self.block = self.entry = self.new_block()

    def text(self) -> str:
        self.entry.lines[:0] = self.take_allocations()
        return "".join(["\n ".join([f"{b.label}:", *b.lines, b.end]) + "\n" for b in self.blocks])

    # Instructions.

    def name(self) -> str:
        name = f"%v{len(self._depths) + 1}"
        self._depths[name] = len(self._preheaders)
        return name

    def do(self, instruction: str) -> None:
        self.block.lines.append(instruction)

    def fresh(self, instruction: str) -> str:
        """Names the result of an instruction that must run each time, such as a load."""
        name = self.name()
        self.block.lines.append(f"{name} = {instruction}")
        return name

    def allocate(self, type: str) -> str:
        """A typed pointer to memory on the stack."""
        name = self.name()
        self._allocations.append(f"{name} = alloca {type}")
        return f"ptr {name}"

    def take_allocations(self) -> list[str]:
        """For a function that has blocks of its own before `entry`: they must open the first."""
        allocations, self._allocations = self._allocations, []
        return allocations

    def pure(self, instruction: str, may_trap: bool = False) -> str:
        """Names a result, which is reused if every path to this point has computed it already.

        Unless it may trap, it goes before any loops in which its operands do not change. A CPU's few passes
        would not move it, and a vector made from a scalar in each round costs as much as the work on it.
        """
        found = self._computed.get(instruction)
        if found and found[1] & self.block.dominators:
            return found[0]
        name, block, depth = self.name(), self.block, len(self._preheaders)
        if depth and self.lanes > 1 and not may_trap:
            needed = max([self._depths.get(each, 0) for each in _NAMES.findall(instruction)], default=0)
            if needed < depth:
                block, depth = self._preheaders[needed], needed
        block.lines.append(f"{name} = {instruction}")
        self._computed[instruction], self._depths[name] = (name, block.bit), depth
        return name

    def once(self, key: Hashable, emit: Callable[[], str]) -> str:
        """Like `pure`, for a result that takes several blocks."""
        found = self._computed.get(key)
        if not (found and found[1] & self.block.dominators):
            found = self._computed[key] = emit(), self.block.bit
        return found[0]

    # Control.

    def new_block(self, *predecessors: BasicBlock) -> BasicBlock:
        """A loop's back edge does not count among the `predecessors`."""
        self._labels += 1
        self.blocks.append(BasicBlock(self._labels, predecessors))
        return self.blocks[-1]

    def join(self, *predecessors: BasicBlock) -> BasicBlock:
        """Goes on in a new block, to which these jump."""
        self.block = self.new_block(*predecessors)
        for block in predecessors:
            block.end = f"br label %{self.block.label}"
        return self.block

    @contextmanager
    def looping(self) -> Iterator[BasicBlock]:
        """Goes on in a new block, which is the head of a loop."""
        self._preheaders.append(self.block)
        yield self.join(self.block)
        self._preheaders.pop()

    def fork(self, condition: str, unlikely: bool = False) -> tuple[BasicBlock, BasicBlock]:
        """Ends the block with a branch on a scalar, and goes on where it is true."""
        then, otherwise = self.new_block(self.block), self.new_block(self.block)
        weights = ', !prof !{!"branch_weights", i32 1, i32 2000}' if unlikely else ""
        self.block.end = f"br i1 {condition}, label %{then.label}, label %{otherwise.label}{weights}"
        self.block = then
        return then, otherwise

    def split_if_long(self) -> None:
        """LLVM takes quadratic time over a block. A branch that it cannot see through keeps two apart."""
        if len(self.block.lines) > _LONG_BLOCK:
            flag = self.allocate("i1")
            self.do(f"store volatile i1 false, {flag}")
            never, self.block = self.fork(self.fresh(f"load volatile i1, {flag}"), unlikely=True)
            never.lines.append("call void @llvm.trap()")

    def either(
        self, condition: str, type: str, then: Callable[[], list[str]], otherwise: Callable[[], list[str]]
    ) -> list[str]:
        """The results, all of one type, of whichever function's instructions a scalar picks."""
        if condition == "true":
            return then()
        _, other = self.fork(condition)
        first, first_end = then(), self.block
        self.block = other
        second, second_end = otherwise(), self.block
        self.join(first_end, second_end)
        return [
            self.fresh(f"phi {type} [{a}, %{first_end.label}], [{b}, %{second_end.label}]")
            for a, b in zip(first, second, strict=True)
        ]

    @contextmanager
    def where(self, condition: str, unlikely: bool = False) -> Iterator[None]:
        _, otherwise = self.fork(condition, unlikely)
        yield
        self.join(self.block, otherwise)

    @contextmanager
    def repeating(self, type: str, first: str, step: Callable[[str], str], last: str) -> Iterator[str]:
        """A loop of at least one round over a scalar, which ends when `step` makes that `last`."""
        before = self.block
        with self.looping() as head:
            counter = self.name()
            yield counter
            following, latch = step(counter), self.block
            more = self.pure(f"icmp ne {type} {following}, {last}")
        head.lines.insert(
            0, f"{counter} = phi {type} [{first}, %{before.label}], [{following}, %{latch.label}]"
        )
        self.block = self.new_block(latch)
        latch.end = f"br i1 {more}, label %{head.label}, label %{self.block.label}"

    @contextmanager
    def counting(self, count: int | str) -> Iterator[Value]:
        with self.repeating("i32", "0", lambda n: self.pure(f"add nsw i32 {n}, 1"), str(count)) as counter:
            yield Value(INT, counter)

    @contextmanager
    def each_lane(self, mask: Value) -> Iterator[str]:
        """A loop over the numbers of the lanes that are on, of which there is at least one."""

        def without_lowest(bits: str) -> str:
            return self.pure(f"and i32 {bits}, {self.pure(f'add i32 {bits}, -1')}")

        with self.repeating("i32", self.bits(mask), without_lowest, "0") as bits:
            yield self.pure(f"call i32 @llvm.cttz.i32(i32 {bits}, i1 true)")

    # Lanes.

    def vector(self, scalar: Scalar) -> str:
        return f"<{self.lanes} x {self._lane_type(scalar)}>"

    def _lane_type(self, scalar: Scalar) -> str:
        return "i32" if scalar is BOOL and not self.has_avx512 else TYPE_NAMES[scalar]

    def type_of(self, value: Value | Shape) -> str:
        return self.vector(value.scalar) if value.wide else TYPE_NAMES[value.scalar]

    def typed(self, value: Value) -> str:
        return f"{self.type_of(value)} {value.text}"

    def shuffle(self, type: str, first: str, second: str, picks: Sequence[int]) -> str:
        listed = ", ".join([f"i32 {pick}" for pick in picks])
        return self.pure(f"shufflevector {type} {first}, {type} {second}, <{len(picks)} x i32> <{listed}>")

    def widened(self, value: Value) -> Value:
        """The same value as a vector."""
        if value.wide:
            return value
        vector, text = self.vector(value.scalar), value.text
        element = self._lane_type(value.scalar)
        if value.scalar is BOOL and not self.has_avx512:
            text = self.pure(f"sext i1 {text} to i32") if value.known is None else str(-value.known)
        if text[0] == "%":
            first = self.pure(f"insertelement {vector} poison, {element} {text}, i32 0")
            text = self.pure(
                f"shufflevector {vector} {first}, {vector} poison, <{self.lanes} x i32> zeroinitializer"
            )
        else:
            text = f"splat ({element} {text})"
        if value.stride:
            steps = ", ".join([f"{element} {lane * value.stride}" for lane in range(self.lanes)])
            text = self.pure(f"add {vector} {text}, <{steps}>")
        return Value(value.scalar, text, True, value.stride, value.nan, None, value.extended)

    def lane(self, value: Value, number: str) -> Value:
        """What one lane holds of a number."""
        if value.is_uniform:
            return value
        text = self.pure(f"extractelement {self.typed(self.widened(value))}, i32 {number}")
        return Value(value.scalar, text, nan=value.nan)

    def first_lane(self, mask: Value) -> str:
        return "0" if mask is TRUE else self.pure(f"call i32 @llvm.cttz.i32(i32 {self.bits(mask)}, i1 true)")

    def last_lane(self, mask: Value) -> str:
        return self.pure(
            f"xor i32 31, {self.pure(f'call i32 @llvm.ctlz.i32(i32 {self.bits(mask)}, i1 true)')}"
        )

    def predicate(self, condition: Value) -> str:
        """A bool as the typed operand that `select` and masked accesses take.

        Without AVX-512, vectors of `i1` are made only here, next to their use. Between blocks x86
        would keep them in 16 bits a lane, and spend more on packing and unpacking masks than on the work.
        """
        if not condition.wide or self.has_avx512:
            return self.typed(condition)
        return f"<{self.lanes} x i1> " + self.pure(f"icmp slt {self.typed(condition)}, zeroinitializer")

    def from_predicate(self, text: str, wide: bool) -> Value:
        if not wide or self.has_avx512:
            return Value(BOOL, text, wide)
        return Value(BOOL, self.pure(f"sext <{self.lanes} x i1> {text} to {self.vector(BOOL)}"), True)

    def bits(self, mask: Value) -> str:
        """A bit for each lane."""
        packed = self.pure(f"bitcast {self.predicate(self.widened(mask))} to i{self.lanes}")
        return self.pure(f"zext i{self.lanes} {packed} to i32")

    def any(self, mask: Value) -> str:
        return self.pure(f"icmp ne i32 {self.bits(mask)}, 0") if mask.wide else mask.text

    def all(self, mask: Value) -> str:
        return (
            self.pure(f"icmp eq i32 {self.bits(mask)}, {(1 << self.lanes) - 1}") if mask.wide else mask.text
        )

    def reshaped(self, value: Value, shape: Shape) -> Value:
        """`value` as a phi or a `select` of that shape needs it."""
        if shape.nan is NanBits.COPIED:
            value = self.with_final_bits(value)
        return self.widened(value) if shape.wide else value

    def with_final_bits(self, value: Value) -> Value:
        """A value whose bits are the same on every processor: see `NanBits`."""
        if value.nan is not NanBits.COMPUTED:
            return value
        words, nan = Value(INT, "", value.wide), Value(INT, str(CANONICAL_NAN))
        if self.lanes == 1:  # LLVM's full set of passes takes any NaN that it can see for as good as another
            nan = Value(
                INT, self.pure(f'call i32 asm "mov.b32 $0, {CANONICAL_NAN};", "=r"() memory(none) nounwind')
            )
        words = words._replace(text=self.pure(f"bitcast {self.typed(value)} to {self.type_of(words)}"))
        test = self.pure(f"fcmp uno {self.typed(value)}, zeroinitializer")
        test = f"<{self.lanes} x i1> {test}" if value.wide else f"i1 {test}"
        chosen = self.pure(
            f"select {test}, {self.typed(self.reshaped(nan, words.shape))}, {self.typed(words)}"
        )
        text = self.pure(f"bitcast {self.type_of(words)} {chosen} to {self.type_of(value)}")
        return Value(FLOAT, text, value.wide)
