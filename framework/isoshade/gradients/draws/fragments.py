"""The fragments of a draw that blends. Another draw, which changes no image, lists them just before it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.calls.draws import PipelineCore
from isoshade.api.core.targets import TargetForm
from isoshade.api.device import Device
from isoshade.api.pipeline import Pipeline
from isoshade.api.view import View
from isoshade.autodiff import with_gradients
from isoshade.compiler.graphics import padded
from isoshade.gradients import memory
from isoshade.gradients.draws.kernels import blending
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.kernels.blending import Blending
from isoshade.gradients.draws.kernels.library import kernel_of, module_of
from isoshade.gradients.draws.numbering import builtin_of, extended, locations_in, pipeline_like, with_serials
from isoshade.gradients.draws.outputs import DEPTH, OutputForm, Seed, in_kernels, inputs_of, layers_of
from isoshade.gradients.draws.texels import copy_of_layers
from isoshade.gradients.kernels.words import DerivedKernel, compiled, variables_in
from isoshade.ir import FLOAT, Builtin
from isoshade.ir.build import component, load, primitive, zero

_VEC4 = ir.Vector(FLOAT, 4)
_PAIR = 8  # the words of two colours


class FragmentLists(NamedTuple):
    length: int
    inputs: dict[str, Any]  # of the kernels in `blending`
    after: dict[int, Buffer]  # the pixels of each image, as the draw leaves them
    unblend: DerivedKernel

    def pull_back(self, device: Device, inputs: Mapping[str, Any], seeds: list[Seed]) -> dict[str, Any]:
        """Takes the draw out of the images' adjoints. Gives the inputs of the kernels over its fragments."""
        shares = memory.blank(device, self.inputs[blending.colors.name].shape)
        own = {**self.inputs, blending.shares.name: shares}
        self.unblend.run(device, (len(own[blending.newest.name]),), {**inputs, **own, **inputs_of(seeds)})
        return own


@dataclass
class _Lister:
    pipeline: PipelineCore
    unblend: DerivedKernel
    room: int = 0  # for fragments, by what the last draw needed


def list_fragments(
    view: View,
    pipeline: PipelineCore,
    geometry: object,
    inputs: Mapping[str, Any],
    outputs: Mapping[int, OutputForm],
) -> FragmentLists:
    """It waits for their number, and draws again if they did not fit."""
    device, target = view.device, view.core.target
    if (_Lister, target.form) not in pipeline.derived:
        pipeline.derived[_Lister, target.form] = _new_lister(device, pipeline, target.form, outputs)
    lister: _Lister = pipeline.derived[_Lister, target.form]
    pixels = target.size[0] * target.size[1] * (target.batch or 1)
    lister.room = lister.room or pixels
    while True:
        room, words = lister.room, lister.room * len(outputs) * _PAIR
        what = "the size in bytes of the fragments that a draw blends, as a gradient keeps them,"
        device.core.abilities.within("storage_bytes", 4 * words, what)
        numbers = {*outputs, DEPTH} if pipeline.state.depth_test and target.depth else {*outputs}
        after = {number: copy_of_layers(device, layers_of(target, number)) for number in numbers}
        count = memory.zeros(device, 1, np.int32)
        own = {
            blending.newest.name: memory.zeros(device, pixels, np.int32),
            blending.links.name: memory.blank(device, (room * blending.LINKS,), np.int32),
            blending.colors.name: memory.blank(device, (words,)),
            given.depths.name: after.get(DEPTH),
        }
        offered = {
            **inputs,
            **own,
            blending.count.name: count,
            blending.room.name: room,
            given.size.name: target.size,
        }
        offered |= inputs_of(Seed(last_colors=after[number]) for number in outputs)
        wanted = {name: offered[name] for name in lister.pipeline.linked.inputs}
        view.draw(Pipeline(device, lister.pipeline), geometry, **wanted)
        length = int(count.read().view(np.uint32)[0])
        if not room // 4 <= length <= room:
            lister.room = max(length + length // 4, 1)
        if length <= room:
            return FragmentLists(length, own, after, lister.unblend)


def _new_lister(
    device: Device, pipeline: PipelineCore, form: TargetForm, outputs: Mapping[int, OutputForm]
) -> _Lister:
    state, is_flipped = pipeline.state, pipeline.linked.gl_clip_space and form.is_framebuffer
    known = Blending(in_kernels(outputs.values()), state.depth_test, is_flipped)
    vertex, fragment, serial = with_serials(pipeline, form)
    coord, picture = (
        builtin_of(fragment, Builtin.FRAG_COORD, _VEC4),
        builtin_of(fragment, Builtin.BATCH_INDEX),
    )
    depth = component(load(coord), 2)
    for each in fragment.variables:
        if each.builtin is Builtin.FRAG_DEPTH:
            depth = primitive("min", primitive("max", load(each), 0), 1)
    placed = {
        each.location: each
        for each in fragment.variables
        if each.space is ir.Space.OUTPUT and not each.builtin
    }
    colors = [
        padded(load(placed[at]), _VEC4) if at is not None and at in outputs else zero(_VEC4)
        for at in locations_in(pipeline, form)
    ]
    results = ir.Construct(ir.Array(_VEC4, 1 + len(colors)), (ir.Construct(_VEC4, (depth,)), *colors))
    arguments = serial, load(coord), load(picture), results
    note = compiled(blending.note_fragment, known, *[each.type for each in arguments])
    fragment = extended(fragment, (coord, picture, *variables_in(note)), after=(ir.Invoke(note, arguments),))
    unblend = module_of(blending.unblend, known)
    return _Lister(
        pipeline_like(
            pipeline, vertex, fragment, state._replace(depth_test=None, blends={}, masks={None: ""})
        ),
        kernel_of(device, replace(unblend, entry=with_gradients(unblend.entry))),
    )
