"""The adjoint of a kernel."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import partial
from typing import Any, NamedTuple

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.calls.dispatches import extent_of
from isoshade.api.device import Device
from isoshade.autodiff import Ports, holds_floats
from isoshade.compiler import element_of, words_in
from isoshade.compiler.copies import elide_large_copies
from isoshade.compiler.memory import indices_in
from isoshade.gradients import memory
from isoshade.gradients.kernels import marks
from isoshade.gradients.kernels.accesses import Access, FlatKernel, refuse_obstacles
from isoshade.gradients.kernels.recording import AccessRewriter, RecordedKernel
from isoshade.gradients.kernels.sums import SummedRun, Sums, run_summed
from isoshade.gradients.kernels.tiles import Tiles, in_tiles
from isoshade.gradients.kernels.words import DerivedKernel, each_float, global_id, invocation_number, storage
from isoshade.ir.build import element, load, primitive, zero


class Options(NamedTuple):
    wanted: ir.Function | None = None  # if given, the kernel runs in tiles, for the ids that this picks
    crowded: Set[str] = frozenset()  # active buffers in which many tiles read one word
    zeros: Set[str] = frozenset()  # active buffers that hold only zeros, and so need not exist


_PLAIN = Options()


class Adjoint:
    """`own` is as for the `recording`. With none, the kernel must not read what it changes, and its stores
    count as sums: they leave the adjoints of their places as they are.
    """

    def __init__(
        self,
        device: Device,
        kernel: FlatKernel,
        own: Set[ir.Variable],
        recording: RecordedKernel | None,
        exact: bool,
        options: Options = _PLAIN,
    ) -> None:
        self._kernel, self._own, self._recording = kernel, own, recording
        invocation = recording.invocation if recording else invocation_number(global_id(kernel.module))
        self._sums = Sums(
            device, invocation, exact, is_wide=not recording and device.info.raster == "kernels"
        )
        self._tiles, self._zeros = options.wanted and Tiles(self._sums, options.wanted), options.zeros
        self._adjoints = {each: storage(f"<adjoint of {each.name}>", ir.FLOAT) for each in kernel.active}
        self._ports = Ports()
        body = AccessRewriter(kernel, self._replayed).block(kernel.body)
        entry = self._ports.entry(kernel.module.name, (recording.log.start, *body) if recording else body)
        entry = self._tiles.entry(entry, options.crowded) if self._tiles else entry
        entry = self._sums.entry(entry, skips=not self._tiles)
        self._derived = DerivedKernel(device, kernel.module, entry, exact)
        self.inputs = self._derived.inputs

    def run(
        self, device: Device, size: tuple[int, ...], inputs: Mapping[str, Any], adjoints: Mapping[str, Buffer]
    ) -> None:
        """Changes the adjoints from those of the active inputs after the run, to those before it."""
        run_summed(device, [self.prepared(size, inputs, adjoints)], adjoints)

    def prepared(
        self, size: tuple[int, ...], inputs: Mapping[str, Any], adjoints: Mapping[str, Buffer]
    ) -> SummedRun:
        bound = {self._adjoints[each].name: adjoints[each.name] for each in self._kernel.active}
        size = in_tiles(size) if self._tiles else size
        return SummedRun(self._sums, self._derived, size, {**inputs, **bound})

    def _replayed(self, statement: ir.Statement, access: Access) -> ir.Block:
        """The access as a port, with no effect on memory."""
        value, indices = access.value, indices_in(access.place)
        is_port = access.variable in self._kernel.active and holds_floats(value.type)
        if self._recording and self._recording.log.holds(access):
            logged = load(ir.Variable("logged", value.type))
            block = (
                ir.Assign(logged, load(ir.Variable("zero", value.type))),
                *self._recording.log.read(logged),
            )
            read: ir.Expression = logged
        elif access.kind == "read":
            assert access.variable not in self._kernel.written
            block, read = (), zero(value.type) if access.variable.name in self._zeros else access.place
        else:
            return (self._ports.sink(value, indices, partial(self._take, access)),) if is_port else ()
        read = self._ports.source(read, indices, partial(self._give, access)) if is_port else read
        return *block, ir.Assign(value, read, statement.span)

    def _take(self, access: Access, indices: Sequence[ir.Expression], adjoint: ir.Expression) -> ir.Block:
        def visit(word: ir.Expression, share: ir.Expression) -> Iterable[ir.Statement]:
            place = element(load(self._adjoints[access.variable]), word)
            yield ir.Assign(share, place)
            if access.kind == "store" and self._recording:  # what was there before has no more effect
                yield ir.Assign(place, zero(ir.FLOAT))

        return each_float(self._kernel, access, indices, adjoint, visit)

    def _give(self, access: Access, indices: Sequence[ir.Expression], adjoint: ir.Expression) -> ir.Block:
        variable, recording = access.variable, self._recording

        def visit(word: ir.Expression, amount: ir.Expression) -> Iterable[ir.Statement]:
            place = element(load(self._adjoints[variable]), word)
            directly = ir.Assign(place, primitive("add", place, amount))
            if variable in self._own:
                is_taken = variable in self._kernel.written
                yield directly if is_taken else self._sums.once(self._adjoints[variable], directly)
            elif recording and variable in recording.marked:
                summed = self._sums.add(variable.name, word, amount)
                yield ir.If(marks.was_changed(recording.mark_of(variable, word)), (directly,), (summed,))
            elif self._tiles:
                yield from self._tiles.add(variable.name, word, amount)
            else:
                yield self._sums.add(variable.name, word, amount)

        return each_float(self._kernel, access, indices, adjoint, visit)


def refuse_lost_gradients(kernel: FlatKernel) -> None:
    """For a kernel that gives no floats: refuses one that hides a varying float in an integer."""
    ports = Ports()

    def as_port(statement: ir.Statement, access: Access) -> ir.Block:
        if access.kind != "read" or access.variable not in kernel.active:
            return ()
        return (ir.Assign(access.value, ports.source(access.place, (), lambda *_: ())),)

    ports.entry(kernel.module.name, AccessRewriter(kernel, as_port).block(kernel.body))


def lengths_of(kernel: FlatKernel, words: Mapping[str, int]) -> dict[str, int]:
    """The hidden uniforms that count the elements of buffers, from their sizes."""
    return {
        length.name: words[each.name] // words_in(element_of(each)) for each, length in kernel.lengths.items()
    }


def own_buffers(
    kernel: FlatKernel, size: tuple[int, ...], lengths: Mapping[str, int], adjoints: Mapping[str, object]
) -> frozenset[ir.Variable]:
    """Those in which no two invocations of this run meet, not by a clamped index nor under another name."""
    uses = Counter(id(adjoints[each.name]) for each in kernel.active)
    return frozenset(
        each
        for each in kernel.own_indexed & kernel.active & kernel.lengths.keys()
        if set(size[1:]) <= {1}
        and size[0] <= lengths[kernel.lengths[each].name]
        and uses[id(adjoints[each.name])] == 1
    )


class AdjointKernel:
    """The adjoint of a kernel that is never run, and that does not read the buffers that it stores to."""

    def __init__(
        self,
        device: Device,
        module: ir.Module,
        active: frozenset[str],
        exact: bool,
        options: Options = _PLAIN,
    ) -> None:
        refuse_obstacles(module)
        self._device, self._exact, self._options = device, exact, options
        self._kernel = FlatKernel(elide_large_copies(module), active, {})
        self._kernel.active |= self._kernel.written
        self._adjoints: dict[frozenset[ir.Variable], Adjoint] = {}

    def run(
        self,
        size: int | tuple[int, ...],
        inputs: Mapping[str, Any],
        seeds: Mapping[str, Buffer],
        into: Mapping[str, Buffer],
        unshared: Set[str] = frozenset(),
    ) -> None:
        """From the adjoints of what it stores to, adds to those of its active inputs.

        The caller knows that no two invocations read the same word of an input that is `unshared`.
        """
        run_summed(self._device, [self.prepared(extent_of(size), inputs, {**seeds, **into}, unshared)], into)

    def prepared(
        self,
        extent: tuple[int, ...],
        inputs: Mapping[str, Any],
        adjoints: Mapping[str, Buffer],
        unshared: Set[str] = frozenset(),
    ) -> SummedRun:
        lengths = lengths_of(
            self._kernel, {name: memory.words_in_buffer(each) for name, each in adjoints.items()}
        )
        own = own_buffers(self._kernel, extent, lengths, adjoints) - self._kernel.written
        if self._options.wanted:  # its ids are not those of its pixels
            own = frozenset()
        uses = Counter(map(id, adjoints.values()))
        own |= {
            each
            for each in self._kernel.active
            if each.name in unshared and uses[id(adjoints[each.name])] == 1
        }
        if own not in self._adjoints:
            self._adjoints[own] = Adjoint(self._device, self._kernel, own, None, self._exact, self._options)
        return self._adjoints[own].prepared(extent, {**inputs, **lengths}, adjoints)
