"""A *pass* is the draws to a target, from the first that matters to a gradient until its next clear.

They hide each other, so an edge's gradient needs the finished picture. Whenever that is used, the pass takes
a snapshot. Its images then get new slots, and each snapshot's adjoints go to all the draws before it.
What is left, at the pixels that no draw covered, goes to what the images held before the pass.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from isoshade.api.buffer import Buffer
from isoshade.api.core.images import DeviceImage
from isoshade.api.core.targets import TargetCore
from isoshade.errors import Unsupported
from isoshade.frontend.python import compute
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Adjoints, Route, Slot
from isoshade.gradients.draws.backward import DrawKernels
from isoshade.gradients.draws.fragments import FragmentLists
from isoshade.gradients.draws.inputs import KeptInputs
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.numbering import clear_serials, numbered_target
from isoshade.gradients.draws.outputs import DEPTH, OutputForm, Seed, layers_of
from isoshade.gradients.draws.texels import copy_of_layers, kept_layers, words_of_image
from isoshade.gradients.tape import Tape
from isoshade.lang import GlobalId, Storage, Uniform, ivec2
from isoshade.operations import INT_MAX


class Snapshot(NamedTuple):
    serials: Buffer
    depths: Buffer | None
    pixels: dict[int, Buffer]  # by the image's number, if an edge needs them
    slots: dict[int, Slot]
    last_slots: dict[int, Slot]  # for the adjoints as they came, which the edges need and blending changes


class TapedDraw(NamedTuple):
    kernels: DrawKernels
    kept: KeptInputs
    routes: Mapping[str, Route]
    outputs: Mapping[int, OutputForm]  # by the image's number
    uniforms: dict[str, Any]


@dataclass
class _History:
    """What the steps of a pass share. It holds none of the user's resources."""

    snapshots: list[Snapshot] = field(default_factory=list)
    starts: dict[int, int] = field(default_factory=dict)  # of the pixels, in each image's adjoint
    before: dict[int, Slot] = field(default_factory=dict)  # what each image held, if that has a slot
    covered: list[tuple[int, OutputForm, int, int]] = field(default_factory=list)  # an image, and serials
    overlays: list[int] = field(default_factory=list)  # the first serials of the draws that ignore depth
    hides_depth: bool = False  # whether a draw that left the depth alone came after one that wrote it


class Pass:
    """`masks` has the channels that its opaque draws write, by the number of each colour image."""

    def __init__(self, tape: Tape, target: TargetCore, masks: Mapping[int, str]) -> None:
        self.target, self.masks = target, masks
        self.images = list(target.images)
        self.numbered = numbered_target(target)
        self.next_serial = 0
        self.moves_depth = False  # whether a depth that it wrote has edges that move
        self._history = _History()
        self._slots: dict[int, Slot] = {}  # of the images that were drawn to since the last snapshot
        self._has_edges = self._tests_depth = self._wrote_depth = self._has_blends = False
        self._opaque_depths: tuple[Buffer, int] | None = None  # as they were before some serial
        clear_serials(target, self.numbered)
        tape.record(partial(_leave, self._history))

    def add_opaque(
        self, tape: Tape, outputs: Mapping[int, OutputForm], tests_depth: bool, draw: TapedDraw | None
    ) -> None:
        """Comes after the draw. With no `draw`, it depends on no argument."""
        history, first = self._history, self._add(tape, outputs, draw)
        for number, form in outputs.items():
            _note_covered(history.covered, number, form, first, self.next_serial)
        if not tests_depth:
            history.overlays.append(first)
        history.hides_depth |= self._wrote_depth and DEPTH not in outputs
        self._wrote_depth |= DEPTH in outputs
        if draw:
            self._has_edges |= draw.kernels.has_edges
            self._tests_depth |= draw.kernels.has_edges and tests_depth
            self.moves_depth |= draw.kernels.has_edges and DEPTH in outputs
            tape.record(partial(_reverse, history, len(history.snapshots), first, draw))

    def add_blended(
        self, tape: Tape, outputs: Mapping[int, OutputForm], fragments: FragmentLists, draw: TapedDraw | None
    ) -> None:
        """Comes before the draw, which leaves the serials as they are."""
        if DEPTH in outputs:
            self._opaque_depths = self._depths(tape, None), self.next_serial
            self._wrote_depth = True
        first, since = self._add(tape, outputs, draw), len(self._history.snapshots)
        self._has_blends = True
        tape.record(partial(_reverse_blended, self._history, since, first, outputs, fragments, draw))

    def _add(self, tape: Tape, outputs: Iterable[int], draw: TapedDraw | None) -> int:
        """Gives the first of the serials that the draw takes."""
        history, first = self._history, self.next_serial
        self.next_serial += draw.kept.per_instance * draw.kept.instances if draw else 1
        if self.next_serial > INT_MAX:
            raise Unsupported(f"a gradient can pass through {INT_MAX:,} primitives between two clears")
        for number in outputs:
            if number not in history.starts:
                history.starts[number] = layers_of(self.numbered, number).start
                if before := tape.slot(self.images[number]):
                    history.before[number] = before
        for number in history.starts.keys() - self._slots.keys():
            self._slots[number] = tape.new_slot(self.images[number], words_of_image(self.images[number].spec))
        return first

    def take_snapshot(self, tape: Tape) -> None:
        if not self._slots:
            return
        serials = self._serials(tape)
        wanted = self._slots if self._has_edges else ()
        pixels = {number: kept_layers(tape, layers_of(self.numbered, number)) for number in wanted}
        depths = None
        if self._tests_depth and self._opaque_depths:
            depths = self._depths(tape, serials)
        elif self._tests_depth:
            depths = pixels[DEPTH] if DEPTH in pixels else kept_layers(tape, layers_of(self.numbered, DEPTH))
        slots = {number: Slot(slot.words) for number, slot in self._slots.items()}
        last_slots = {number: Slot(slots[number].words) for number in wanted if self._has_blends}
        self._history.snapshots.append(snapshot := Snapshot(serials, depths, pixels, slots, last_slots))
        tape.record(partial(_enter, self._slots, snapshot, self._history.hides_depth))
        self._slots = {}

    def _serials(self, tape: Tape) -> Buffer:
        return kept_layers(tape, layers_of(self.numbered, len(self.numbered.colors) - 1))

    def _depths(self, tape: Tape, serials: Buffer | None) -> Buffer:
        """Of the opaque surfaces, which one that is blended over them may have replaced."""
        depths = copy_of_layers(tape.device, layers_of(self.numbered, DEPTH))
        if self._opaque_depths:
            earlier, since = self._opaque_depths
            serials = self._serials(tape) if serials is None else serials
            memory.own(tape.device, _restore).run(
                len(depths), depths=depths, earlier=earlier, serials=serials, since=since
            )
        return depths


def passes_of(tape: Tape) -> list[Pass]:
    """Those that have not ended."""
    passes: list[Pass] = tape.notes.setdefault(Pass, [])
    return passes


def pending_of(tape: Tape) -> dict[DeviceImage, Callable[[Tape], None]]:
    """What records a step for an image, once that is used."""
    pending: dict[DeviceImage, Callable[[Tape], None]] = tape.notes.setdefault(pending_of, {})
    return pending


def settle(tape: Tape, image: DeviceImage) -> None:
    """Comes before anything reads an image."""
    if record := pending_of(tape).pop(image, None):
        record(tape)
    for each in passes_of(tape):
        if image in each.images:
            each.take_snapshot(tape)


def end_passes(tape: Tape, images: Iterable[DeviceImage], but: Container[Pass] = ()) -> None:
    """Comes before anything else changes these images."""
    for each in [each for each in passes_of(tape) if each not in but and set(images) & set(each.images)]:
        each.take_snapshot(tape)
        passes_of(tape).remove(each)


def _note_covered(
    covered: list[tuple[int, OutputForm, int, int]], number: int, form: OutputForm, first: int, end: int
) -> None:
    for place, (other, other_form, start, stop) in enumerate(covered):
        if (other, other_form.mask, stop) == (number, form.mask, first):
            covered[place] = number, form, start, end
            return
    covered.append((number, form, first, end))


def _enter(slots: Mapping[int, Slot], snapshot: Snapshot, hides_depth: bool, adjoints: Adjoints) -> None:
    """Moves the adjoints to the snapshot's own slots, which last until the start of the pass."""
    for number, slot in slots.items():
        if slot not in adjoints:
            continue
        if number == DEPTH and hides_depth:
            raise Unsupported(
                "a gradient cannot come from a depth image if a draw that does not write depth followed "
                "one that does; make that draw first, or also give the depth as a colour"
            )
        if number in snapshot.last_slots:
            adjoints.give(snapshot.last_slots[number], memory.copy_of(adjoints.to_read(slot)))
        adjoints.move(slot, snapshot.slots[number])


def _reverse(history: _History, since: int, first: int, draw: TapedDraw, adjoints: Adjoints) -> None:
    overlay = next((each for each in history.overlays if each > first), INT_MAX)
    uniforms = {**draw.uniforms, given.first_serial.name: first, given.first_overlay.name: overlay}
    for snapshot in history.snapshots[since:]:
        seeds = {}
        for number, form in draw.outputs.items():
            if (slot := snapshot.slots[number]) in adjoints:
                now, last = map(adjoints.to_read, (slot, snapshot.last_slots.get(number, slot)))
                seeds[form] = Seed(history.starts[number], now, last, snapshot.pixels.get(number))
        if seeds:
            images = {given.serials.name: snapshot.serials, given.depths.name: snapshot.depths}
            with adjoints.gathering(draw.routes) as into:
                draw.kernels.run(draw.kept, uniforms | images, seeds, into)


def _reverse_blended(
    history: _History,
    since: int,
    first: int,
    outputs: Mapping[int, OutputForm],
    fragments: FragmentLists,
    draw: TapedDraw | None,
    adjoints: Adjoints,
) -> None:
    for snapshot in history.snapshots[since:]:
        if not any(snapshot.slots[number] in adjoints for number in outputs):
            continue
        seeds = {
            form: Seed(
                history.starts[number], adjoints[snapshot.slots[number]], None, fragments.after[number]
            )
            for number, form in outputs.items()
        }
        inputs = {given.serials.name: snapshot.serials, given.first_serial.name: first}
        inputs |= fragments.pull_back(adjoints.device, inputs, list(seeds.values()))
        if draw:
            with adjoints.gathering(draw.routes) as into:
                draw.kernels.run(draw.kept, draw.uniforms | inputs, seeds, into, fragments.length)


def _leave(history: _History, adjoints: Adjoints) -> None:
    erase = memory.own(adjoints.device, _erase)
    for snapshot in history.snapshots:
        for number, slot in snapshot.slots.items():
            adjoint = adjoints.get(slot) if number in history.before else None
            adjoints.drop(slot)
            adjoints.drop(snapshot.last_slots.get(number, slot))
            if adjoint is None:
                continue
            for _, form, first, end in (each for each in history.covered if each[0] == number):
                erase.run(
                    len(snapshot.serials),
                    adjoint=adjoint,
                    serials=snapshot.serials,
                    covered=(first, end),
                    start=history.starts[number],
                    channels=form.channels,
                    mask=sum(1 << "rgba".index(channel) for channel in form.mask),
                )
            adjoints.give(history.before[number], adjoint)


@compute
def _erase(
    at: GlobalId,
    adjoint: Storage[float],
    serials: Storage[int],
    covered: Uniform[ivec2],
    start: Uniform[int],
    channels: Uniform[int],
    mask: Uniform[int],
) -> None:
    if covered.x <= serials[at.x] < covered.y:
        for channel in range(min(channels, 4)):
            if mask >> channel & 1:
                adjoint[start + at.x * channels + channel] = 0.0


@compute
def _restore(
    at: GlobalId, depths: Storage[float], earlier: Storage[float], serials: Storage[int], since: Uniform[int]
) -> None:
    if serials[at.x] < since:
        depths[at.x] = earlier[at.x]
