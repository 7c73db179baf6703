"""Draws to a batched target. They are checked once for all pictures, and then cut into the target's parts."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from isoshade import ir
from isoshade.api.calls.counts import Counts
from isoshade.api.calls.draws import DrawSetup, PipelineCore, assemble_draw
from isoshade.api.calls.indices import safe_commands
from isoshade.api.calls.shaders import INDICES, INDIRECT
from isoshade.api.core.buffers import BufferCore
from isoshade.api.core.targets import TargetPart, ViewCore
from isoshade.api.inputs.each import Each, check_leading_axis
from isoshade.api.inputs.elements import array_layout, conformed
from isoshade.api.inputs.packing import QuickUniform, UniformPacker
from isoshade.api.inputs.pictures import EachUniformSlot
from isoshade.api.resource import Resource
from isoshade.backend import BufferRange, Handle
from isoshade.compiler import Batching, Implicit, Linked, batch_method
from isoshade.errors import Error, Unsupported
from isoshade.operations import INT_MAX
from isoshade.runtime.feeds import PartialPlan, Supply
from isoshade.runtime.plans import DrawPlan
from isoshade.runtime.queue import Queue
from isoshade.runtime.scratch import ranges_from


def draw_batch(
    pipeline: PipelineCore, view: ViewCore, batch: int, geometry: Any, inputs: dict[str, Any]
) -> None:
    if inputs.keys() != pipeline.linked.inputs.keys():
        inputs = pipeline.keywords.complete(inputs)
    names: tuple[str, ...] = ()
    for name, value in inputs.items():
        if type(value) is Each:
            inputs[name] = value.values
            check_leading_axis(name, value.values, batch)
            names += (name,)
    core = pipeline.batched.get(names)
    if core is None:
        pipeline.queue.guard.check()
        pipeline.check_argument(view.queue, "the pipeline")
        core = pipeline.batched[names] = BatchPipeline(pipeline, frozenset(names))
    core.call(view, geometry, inputs)


class BatchSetup(DrawSetup):
    parts: tuple[TargetPart, ...]
    # By its place among the textures, the driver's images that hold each one that is given by `iso.each`.
    picture_images: dict[int, list[Handle]]


class _PartDraw(NamedTuple):
    """What differs between the draws to the parts of a target."""

    part: TargetPart
    counts: Counts
    implicit: bytes
    commands: int  # for an indirect draw, which of the lists of commands it takes


class BatchPipeline(PipelineCore):
    """A pipeline's form for batches in which the inputs in `each` differ between pictures."""

    _new_setup = BatchSetup

    def __init__(
        self, plain: PipelineCore, each: frozenset[str], stored: frozenset[str] = frozenset()
    ) -> None:
        queue = plain.queue
        for name in each:
            _check_can_differ(plain.linked.inputs[name])
        self._method = batch_method(queue.abilities.info)
        batching = Batching(self._method, each)
        super().__init__(queue, plain.compilation.relinked(batching, stored), plain.state, plain.fragment)
        linked = self.linked
        self._batch_implicit = batching.implicit(linked.inputs, linked.unindexed)
        self._places = {slot.name: place for place, slot in (*self._by_vertex, *self._by_instance)}
        if self._method != "driver":  # a plan is then a list, with a `DrawPlan` for each part
            self._encode = partial(_encode_parts, queue.encoder.draw)
        if any(field.name in each and not field.implicit for field in linked.uniforms):
            self._uniforms, self._only_uniform = _PicturePacker(queue, linked), None
            self._encode = partial(_encode_pictures, queue.encoder.draw)

    def _with_stored(self, uniforms: frozenset[str]) -> "BatchPipeline":
        return BatchPipeline(self, self.linked.each, uniforms)

    def _bind(self, view: ViewCore, geometry: Any, inputs: dict[str, Any]) -> BatchSetup:
        setup, target = super()._bind(view, geometry, inputs), view.target
        assert isinstance(setup, BatchSetup)
        setup.parts = target.parts
        setup.picture_images = {
            place: [owner.handle for owner in slot.texture_of(inputs[slot.name]).image.owners]
            for place, slot in enumerate(self._bindings.images)
            if slot.name in self.linked.each
        }
        return setup

    def _plan_over(
        self, setup: Any, lengths: list[int], counts: Counts, supplies: list[Supply], inputs: dict[str, Any]
    ) -> Any:
        indexed, indirect = INDICES in inputs, INDIRECT in inputs
        copies = [part.pictures if self._method == "instances" else 1 for part in setup.parts]
        sizes = sorted(set(copies))
        count, instances, first = counts
        if indirect:
            instances = min(instances, INT_MAX // sizes[-1])
            given = self.queue, inputs[INDIRECT], setup.supplies[-1], lengths[-1], count, instances
            supplies[indexed : indexed + 1] = [safe_commands(*given, size) for size in sizes]
        elif instances * sizes[-1] > INT_MAX:
            raise Unsupported(
                f"{instances:,} instances in each of {sizes[-1]:,} pictures are past the limit of "
                f"{INT_MAX:,} in one draw"
            )
        draws = [
            _PartDraw(
                part,
                (count, instances * size, first),
                self._implicit(setup, lengths, self._describe(part, lengths), first),
                sizes.index(size),
            )
            for part, size in zip(setup.parts, copies, strict=True)
        ]
        stepped = self.linked.each - {variable.name for variable in self.linked.pulled}
        pitches = [
            lengths[self._places[slot.name]] * layout.stride if slot.name in stepped else 0
            for slot, layout in zip(self._attributes, setup.attributes, strict=True)
        ]
        cutter = _Cutter(setup, draws, indexed, len(sizes) if indirect else 0, pitches)
        assemble = cutter.whole if self._method == "driver" else cutter.parts
        if all(isinstance(supply, BufferRange) for supply in supplies):
            return assemble(supplies)
        return PartialPlan(supplies, assemble)

    def _describe(self, part: TargetPart, lengths: list[int]) -> tuple[int, ...]:
        """The implicit uniforms that say which pictures are drawn."""
        known = {
            Implicit.FIRST_PICTURE: part.first,
            Implicit.FIRST_LAYER: part.first_layer,
            Implicit.PICTURES: part.pictures,
        }
        return tuple(
            known[kind] if kind in known else lengths[self._places[name]]
            for name, kind in self._batch_implicit
        )


class _Cutter(NamedTuple):
    """Makes plans from the ranges of the indices, the lists of commands, the storage and the attributes."""

    setup: BatchSetup
    draws: list[_PartDraw]
    indexed: bool
    command_lists: int
    pitches: list[int]  # for each attribute that the driver fetches, its bytes from one picture to the next

    def whole(self, ranges: list[Any]) -> DrawPlan:
        return self._plan(self.draws[0], ranges)

    def parts(self, ranges: list[Any]) -> list[DrawPlan]:
        return [self._plan(draw, ranges) for draw in self.draws]

    def _plan(self, draw: _PartDraw, ranges: list[BufferRange]) -> DrawPlan:
        setup, part, indexed = self.setup, draw.part, self.indexed
        first_attribute = len(ranges) - len(self.pitches)
        ordered = ranges[:indexed] + ([ranges[indexed + draw.commands]] if self.command_lists else [])
        ordered += ranges[indexed + self.command_lists : first_attribute]
        for whole, pitch in zip(ranges[first_attribute:], self.pitches, strict=True):
            ordered += ranges_from(whole, [part.first * pitch])
        indirect = self.command_lists > 0
        plan = assemble_draw(setup, draw.counts, draw.implicit, indexed, indirect, ordered)
        textures = list(setup.textures)
        for place, handles in setup.picture_images.items():
            textures[place] = handles[part.image], textures[place][1]
        bindings = plan.draw.bindings._replace(textures=tuple(textures))
        return replace(plan, target=part.handle, draw=replace(plan.draw, bindings=bindings))


class _PicturePacker(UniformPacker):
    """Where each picture is a draw of its own, packs a record for each, end to end."""

    def __init__(self, queue: Queue, linked: Linked) -> None:
        fields = [field for field in linked.uniforms if not field.implicit]
        super().__init__(fields)
        # Every call goes to `convert`.
        self.quick = [QuickUniform(fields[0].name, _decline, float, _decline, _decline)]
        self._one_picture = UniformPacker(fields)
        self._slots = [EachUniformSlot(queue, f.name, f.type) for f in fields if f.name in linked.each]

    def convert(self, inputs: dict[str, Any]) -> bytes:
        columns = {slot.name: self._values(slot, inputs[slot.name]) for slot in self._slots}
        records = []
        for values in zip(*columns.values(), strict=True):
            records.append(self._one_picture.convert({**inputs, **dict(zip(columns, values, strict=True))}))
        return b"".join(records)

    def _values(self, slot: EachUniformSlot, given: Any) -> Any:
        if isinstance(given, Resource):
            slot.bind(given, DrawSetup())  # refuses what is not a buffer of the right type
            assert isinstance(given.core, BufferCore)
            given = given.core.read(True).result()
        array = slot.as_array(given)
        slot.length(array_layout(array, slot.type, slot.what, False), array.shape)
        return conformed(array, slot.type, slot.what, False)


def _decline(*_: object) -> bytes:
    raise TypeError


def _encode_parts(encode: Any, plans: list[DrawPlan], record: bytes) -> bool:
    return any([encode(plan, record) for plan in plans])  # noqa: C419 - a full batch must not stop it


def _encode_pictures(encode: Any, plans: list[DrawPlan], records: bytes) -> bool:
    size = len(records) // len(plans)
    return any([encode(plan, records[n * size : (n + 1) * size]) for n, plan in enumerate(plans)])  # noqa: C419


def _check_can_differ(variable: ir.Variable) -> None:
    if isinstance(variable.type, ir.Image):
        raise Error(
            f"`{variable.name}` is a storage image, which `iso.each` cannot give; "
            "store to a buffer, or to the layer `iso.BatchIndex` of a 3d image"
        )
    if isinstance(variable.type, ir.Texture) and variable.type.kind != "2d":
        raise Error(
            f"`iso.each` gives each picture a 2d texture, but the shader declares `{variable.name}` "
            f"as a {variable.type}"
        )
