"""Loads and stores, each by the cheapest instructions that its lanes' addresses allow.

Every access has at least one lane on.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from isoshade import ir
from isoshade.ir import BOOL, FLOAT, INT, INT64, UINT64, Scalar
from isoshade_llvm.emitter.arithmetic import Arithmetic
from isoshade_llvm.emitter.layout import Place, is_bulky, leaves_of, offsets_in, size_of
from isoshade_llvm.emitter.values import TRUE, TYPE_NAMES, ZEROS, NanBits, Value, constant, integer

_MOST_WORDS_A_LANE = 4  # lanes that are further apart are loaded one by one
_PREFETCH_DISTANCE = 64  # in invocations
_CACHE_LINE = 64
_PERMUTE = "llvm.x86.avx512.permvar.si.512"
_SMALL_OFFSET = 1 << 16
_INTERLEAVINGS, _PAIRINGS = ((0, 4, 1, 5), (2, 6, 3, 7)), ((0, 1, 4, 5), (2, 3, 6, 7))


class LoadsAndStores(Arithmetic):
    # Parts of places.

    def part(self, place: Place, number: int) -> Place:
        type = place.type
        if isinstance(type, ir.Array):
            return self.element(place, integer(number))
        offset = place.offset + offsets_in(type)[number] * place.rows
        return replace(place, type=ir.parts_of(type)[number], offset=offset)

    def element(self, place: Place, index: Value) -> Place:
        type = place.type
        if isinstance(type, ir.Array):
            if not place.memory.by_column:
                return replace(place, type=type.element, index=index, pitch=size_of(type.element))
            assert type.length
            row = self._scaled_sum(place.index, type.length, index)
            return replace(place, type=type.element, index=row, rows=place.rows * type.length)
        if index.known is not None:
            return self.part(place, min(max(index.known, 0), len(ir.parts_of(type)) - 1))
        part = ir.parts_of(type)[0]
        if place.memory.by_column:  # the columns of a vector or matrix follow each other
            row = self._scaled_sum(index, place.rows * ir.size_of(part), place.index)
            return replace(place, type=part, index=row)
        word = self._scaled_sum(
            self.convert(place.index, INT64), ir.size_of(type), self.convert(index, INT64)
        )
        return replace(place, type=part, index=word, pitch=size_of(part))

    def _scaled_sum(self, scaled: Value, factor: int, added: Value) -> Value:
        return self.apply("add", self.apply("mul", scaled, constant(scaled.scalar, factor)), added)

    def addressed(self, place: Place) -> Place:
        """A scalar, or a vector in storage, with everything that its address depends on in `index`."""
        memory = place.memory
        if memory.by_column:
            place = replace(place, pitch=size_of(place.type))
        if memory.kind == "local" and self.lanes > 1:
            index = self._scaled_sum(place.index, self.lanes, Value(INT, "0", stride=1))
            return replace(place, offset=place.offset * self.lanes, index=index)
        if memory.addresses:
            address = self._scaled_sum(self.convert(place.index, UINT64), place.pitch, memory.addresses)
            return replace(place, index=address, pitch=1)
        return place

    def pointer(self, place: Place, index: Value) -> str:
        """The typed address of an `addressed` place, in a lane that has this index."""
        pointer = place.memory.pointer
        type = pointer.rpartition(" ")[0]
        if place.memory.addresses:
            pointer = f"{type} " + self.pure(f"inttoptr i64 {index.text} to {type}")
        elif index.known != 0:
            typed = f"{TYPE_NAMES[index.scalar]} {index.text}"
            pointer = f"{type} " + self.pure(f"getelementptr [{place.pitch} x i8], {pointer}, {typed}")
        if place.offset:
            pointer = f"{type} " + self.pure(f"getelementptr i8, {pointer}, i64 {place.offset}")
        return pointer

    # Whole values.

    def load(self, place: Place, mask: Value) -> list[Value]:
        type = place.type
        if not self._is_one_access(place):
            return [
                leaf for n in range(len(ir.parts_of(type))) for leaf in self.load(self.part(place, n), mask)
            ]
        scalar, place = ir.scalar_of(type), self.addressed(place)
        wide = not place.index.is_uniform
        texts = self._load_lanes(place, mask) if wide else self._load_uniform(place)
        if scalar is BOOL:
            return [self.apply("ne", Value(INT, texts[0], wide), ZEROS[INT])]
        nan = NanBits.COPIED if scalar is FLOAT else NanBits.CANONICAL
        return [Value(scalar, text, wide, 0, nan) for text in texts]

    def store(self, place: Place, source: "Sequence[Value] | Place", mask: Value) -> None:
        type = place.type
        if isinstance(source, Place):
            self._copy(place, source, mask)
        elif self._is_one_access(place):
            self._store_words(self.addressed(place), [self._as_stored(leaf) for leaf in source], mask)
        else:
            first = 0
            for number, part in enumerate(ir.parts_of(type)):
                count = len(leaves_of(part))
                self.store(self.part(place, number), source[first : first + count], mask)
                first += count

    def _copy(self, place: Place, source: Place, mask: Value) -> None:
        type = place.type
        if not is_bulky(type):
            self.store(place, self.load(source, mask), mask)
        elif isinstance(type, ir.Array):
            with self.counting(type.length or 0) as index:
                self._copy(self.element(place, index), self.element(source, index), mask)
        else:
            for number in range(len(ir.parts_of(type))):
                self._copy(self.part(place, number), self.part(source, number), mask)

    def _is_one_access(self, place: Place) -> bool:
        return isinstance(place.type, Scalar) or (place.memory.kind == "storage")

    def _as_stored(self, value: Value) -> Value:
        if value.scalar is not BOOL:
            return self.with_final_bits(value)
        type = self.vector(INT) if value.wide else "i32"
        return Value(INT, self.pure(f"sext {self.predicate(value)} to {type}"), value.wide)

    # Loads.

    def _read(self, type: str, place: Place, index: Value, alignment: int) -> str:
        instruction = f"load {type}, {self.pointer(place, index)}, align {alignment}"
        if place.memory.read_only:
            exists = place.memory.kind == "uniform" and index.known == 0
            return self.pure(instruction + ", !invariant.load !{}", may_trap=not exists)
        return self.fresh(instruction)

    def _load_uniform(self, place: Place) -> list[str]:
        type = _element_type(place)
        text = self._read(type, place, place.index, size_of(place.type))
        if isinstance(place.type, Scalar):
            return [text]
        return [self.pure(f"extractelement {type} {text}, i32 {n}") for n in range(ir.size_of(place.type))]

    def _load_lanes(self, place: Place, mask: Value) -> list[str]:
        index, width, size = place.index, ir.size_of(place.type), _word_size(place)
        step, word = index.stride * place.pitch // size, _word_type(place)
        if not width <= step <= _MOST_WORDS_A_LANE or index.scalar is not INT:
            return self._gather(place, mask)
        if not index.wide and place.memory.kind == "local":
            mask = TRUE  # every lane has its word
        elif not index.wide and step == 1 and size >= 4 and mask is not TRUE:
            vector, predicate = f"<{self.lanes} x {word}>", self.predicate(self.widened(mask))
            pointer = _aligned(self.pointer(place, index), size)
            arguments = f"{pointer}, {predicate}, {vector} zeroinitializer"
            return [self.fresh(f"call {vector} @llvm.masked.load({arguments})")]
        first = self.lane(index, "0") if index.wide else index._replace(stride=0)
        regular = self.apply("eq", index, first._replace(stride=index.stride)) if index.wide else TRUE

        def contiguous() -> list[str]:
            count = (self.lanes - 1) * step + width
            return self._by_component(
                self._read(f"<{count} x {word}>", place, first, size), count, place, step
            )

        whole = self.all(self.both(mask, regular))
        return self.either(whole, f"<{self.lanes} x {word}>", contiguous, lambda: self._gather(place, mask))

    def _by_component(self, words: str, count: int, place: Place, step: int) -> list[str]:
        if step == 1:
            return [words]
        type = f"<{count} x {_word_type(place)}>"
        return [
            self.shuffle(type, words, "poison", range(first, first + step * self.lanes, step))
            for first in range(ir.size_of(place.type))
        ]

    def _gather(self, place: Place, mask: Value) -> list[str]:
        index, added = self.widened(place.index), 0
        if self.has_avx512 and size_of(place.type) == _word_size(place) == 4:
            gather = partial(self._gather_words, place, index, mask)
            return [self.once((place, mask), gather) if place.memory.read_only else gather()]
        if index.sum_of and 0 <= index.sum_of[1] < _SMALL_OFFSET:  # the words of a struct share the work
            index, added = index.sum_of
            place = replace(place, offset=place.offset + added * place.pitch)
        # A plain load for each lane, with no branch. One that is off loads something that is sure to exist.
        if mask is not TRUE and place.memory.addresses:
            index = self.choose(mask, index, self.lane(index, self.first_lane(mask)))
        elif mask is not TRUE:
            index = self.choose(mask, index, constant(index.scalar, -added))
        type, word = _element_type(place), _word_type(place)
        width, size = ir.size_of(place.type), size_of(place.type)
        loaded = [self._read(type, place, self.lane(index, str(lane)), size) for lane in range(self.lanes)]
        if width == 1:
            vector = "poison"
            for lane, text in enumerate(loaded):
                vector = self.pure(
                    f"insertelement <{self.lanes} x {word}> {vector}, {word} {text}, i32 {lane}"
                )
            return [vector]
        if width == 4:
            return self._transposed([self._concatenated(loaded[n::4], 4, word) for n in range(4)], word)
        return self._by_component(self._concatenated(loaded, width, word), self.lanes * width, place, width)

    def _gather_words(self, place: Place, index: Value, mask: Value) -> str:
        """With AVX-512. Lanes often lie in two cache lines, as in a row of a texture, and are then picked
        out of those. All of a line can be loaded if any of it can.
        """
        scalar = FLOAT if _word_type(place) == "float" else INT
        vector, pointers = self.vector(scalar), f"<{self.lanes} x ptr>"
        start = self.pointer(place, ZEROS[index.scalar])
        predicate = self.predicate(self.widened(mask))

        def gathered() -> list[str]:
            each = self.pure(f"getelementptr [{place.pitch} x i8], {start}, {self.typed(index)}")
            arguments = f"{pointers} align 4 {each}, {predicate}, {vector} zeroinitializer"
            return [self.fresh(f"call {vector} @llvm.masked.gather({arguments})")]

        if index.scalar is not INT or place.pitch != 4:
            return gathered()[0]
        address = Value(INT, self.pure(f"ptrtoint {start} to i32"))
        skew = self.apply("bit_and", self.apply("shr", address, integer(2)), integer(self.lanes - 1))
        words = self.apply("add", index, skew)._replace(stride=0)
        lines = self.apply("bit_and", words, integer(-self.lanes))
        ends = [self.lane(lines, lane) for lane in (self.first_lane(mask), self.last_lane(mask))]
        in_first, in_last = (self.apply("eq", lines, line) for line in ends)

        def picked() -> list[str]:
            ints, parts = self.vector(INT), []
            for line in ends:
                loaded = self.fresh(
                    f"load {ints}, {self.pointer(place, self.apply('sub', line, skew))}, align 4"
                )
                arguments = f"{ints} {loaded}, {self.typed(words)}"
                parts.append(Value(INT, self.pure(f"call {ints} @{_PERMUTE}({arguments})"), True))
            return [self.bitcast(self.choose(in_first, *parts), scalar).text]

        is_near = self.apply("or", self.apply("or", in_first, in_last), self.apply("not", mask))
        return self.either(self.all(is_near), vector, picked, gathered)[0]

    def _transposed(self, rows: list[str], word: str) -> list[str]:
        """Transposes four vectors, within each four lanes. Those are the shuffles that are one instruction,
        and LLVM does not find them by itself.
        """

        def picked(first: str, second: str, picks: Sequence[int]) -> str:
            """Picks 0 to 3 are from the first, and 4 to 7 from the second."""
            order = [n // 4 * self.lanes + start + n % 4 for start in range(0, self.lanes, 4) for n in picks]
            return self.shuffle(f"<{self.lanes} x {word}>", first, second, order)

        a, b, c, d = rows
        halves = [(picked(a, b, picks), picked(c, d, picks)) for picks in _INTERLEAVINGS]
        return [picked(*half, picks) for half in halves for picks in _PAIRINGS]

    def _concatenated(self, vectors: list[str], length: int, word: str) -> str:
        while len(vectors) > 1:
            pairs = zip(vectors[::2], vectors[1::2], strict=True)
            vectors = [self.shuffle(f"<{length} x {word}>", a, b, range(2 * length)) for a, b in pairs]
            length *= 2
        return vectors[0]

    # Stores.

    def _store_words(self, place: Place, values: list[Value], mask: Value) -> None:
        index = place.index
        if index.is_uniform:
            self._store_lane(place, values, "" if _are_uniform(values) else self.first_lane(mask))
        elif not index.wide and index.stride * place.pitch == size_of(place.type):
            self._store_contiguous(place, [self.widened(value) for value in values], mask)
        elif mask is TRUE:
            for lane in range(self.lanes):
                self._store_lane(place, values, str(lane))
        else:
            self._scatter(place, values, mask)

    def _store_lane(self, place: Place, values: list[Value], lane: str) -> None:
        type, parts = _element_type(place), [self.lane(value, lane) for value in values]
        text = parts[0].text
        if len(parts) > 1:
            text = "poison"
            for number, part in enumerate(parts):
                text = self.pure(f"insertelement {type} {text}, {self.typed(part)}, i32 {number}")
        pointer = self.pointer(place, self.lane(place.index, lane))
        self.do(f"store {type} {text}, {pointer}, align {size_of(place.type)}")

    def _scatter(self, place: Place, values: list[Value], mask: Value) -> None:
        with self.each_lane(mask) as lane:
            self._store_lane(place, values, lane)

    def _prefetch_after(self, pointer: str, size: int) -> None:
        """Asks for the memory that the gangs after this one are likely to store to.

        A processor does that by itself for long runs, but not for the short rows of a tile. A store that
        misses the cache holds up all that follow it.
        """
        start = size // self.lanes * _PREFETCH_DISTANCE
        for offset in range(start, start + size, _CACHE_LINE):
            ahead = self.pure(f"getelementptr i8, {pointer}, i64 {offset}")
            self.do(f"call void @llvm.prefetch.p0(ptr {ahead}, i32 1, i32 3, i32 1)")

    def _store_contiguous(self, place: Place, values: list[Value], mask: Value) -> None:
        word, size, count = _word_type(place), _word_size(place), len(values) * self.lanes
        type, pointer = f"<{count} x {word}>", self.pointer(place, place.index)
        if place.memory.kind == "local" and mask is not TRUE:  # nobody else sees the other lanes' words
            old = Value(values[0].scalar, self.fresh(f"load {type}, {pointer}, align {size}"), True)
            values, mask = [self.choose(mask, values[0], old)], TRUE
        if place.memory.kind == "storage":
            self._prefetch_after(pointer, count * size)
        words = self._concatenated([value.text for value in values], self.lanes, word)
        if len(values) > 1:
            order = [part * self.lanes + lane for lane in range(self.lanes) for part in range(len(values))]
            words = self.shuffle(type, words, "poison", order)

        can_mask = len(values) == 1 and (size >= 4 or self.has_avx512)

        def whole() -> list[str]:
            self.do(f"store {type} {words}, {pointer}, align {size}")
            return []

        def masked() -> list[str]:
            if can_mask:
                predicate = self.predicate(self.widened(mask))
                self.do(
                    f"call void @llvm.masked.store({type} {words}, {_aligned(pointer, size)}, {predicate})"
                )
            else:
                self._scatter(place, values, mask)
            return []

        if can_mask and self.has_avx512 and mask is not TRUE:
            masked()
        else:  # on AMD's processors, AVX2's masked store takes many times as long as a plain one
            self.either(self.all(mask), "", whole, masked)


def _are_uniform(values: list[Value]) -> bool:
    return all(value.is_uniform for value in values)


def _aligned(pointer: str, alignment: int) -> str:
    type, _, name = pointer.rpartition(" ")
    return f"{type} align {alignment} {name}"


def _word_size(place: Place) -> int:
    return size_of(ir.scalar_of(place.type))


def _word_type(place: Place) -> str:
    scalar = ir.scalar_of(place.type)
    return "i32" if scalar is BOOL else TYPE_NAMES[scalar]


def _element_type(place: Place) -> str:
    word = _word_type(place)
    return word if isinstance(place.type, Scalar) else f"<{ir.size_of(place.type)} x {word}>"
