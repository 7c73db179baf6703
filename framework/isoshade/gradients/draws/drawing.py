"""A draw, while it is taped."""

from typing import Any, NoReturn

from isoshade.api.calls.draws import PipelineCore
from isoshade.api.core.images import DeviceImage
from isoshade.api.core.targets import RegionCore, TargetCore, ViewCore
from isoshade.api.geometry import Geometry
from isoshade.api.pipeline import Pipeline
from isoshade.api.view import View
from isoshade.compiler import clip_distances
from isoshade.errors import Error, Unsupported
from isoshade.gradients.draws.backward import kernels_for
from isoshade.gradients.draws.fragments import list_fragments
from isoshade.gradients.draws.inputs import keep_inputs, passed_inputs, routes_of, textures_among, unwrapped
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.numbering import NUMBERING, numbered_pipeline
from isoshade.gradients.draws.outputs import DEPTH, is_blended, outputs_of
from isoshade.gradients.draws.passes import Pass, TapedDraw, end_passes, passes_of, settle
from isoshade.gradients.draws.samples import (
    SHIFT,
    followed_targets,
    note_draw,
    sample_views,
    shifted_pipeline,
)
from isoshade.gradients.tape import Tape
from isoshade.raster.kernels.geometry import HALF_PIXEL
from isoshade.raster.linking.discards import discards
from isoshade.raster.linking.stages import writes_depth


def draw(tape: Tape, view: View, pipeline: Pipeline, geometry: object = None, /, **inputs: Any) -> None:
    view.core.check()
    view.core.target.check()
    pipeline.core.check_argument(view.core.queue, "the pipeline")
    inputs = pipeline.core.keywords.complete(inputs)
    try:
        _draw(tape, view, pipeline, geometry, inputs, (0.0, 0.0))
    except Exception as error:
        # A mistake in the call gets its usual error, from the same draw through a view that has no pixels.
        nothing = View(view.device, RegionCore(view.core.target, view.core.viewport, (0, 0, 0, 0)))
        try:
            nothing.draw(pipeline, geometry, **{name: tape.plain(value) for name, value in inputs.items()})
        except Error as usual:
            raise usual from None
        raise error


def _draw(
    tape: Tape,
    view: View,
    pipeline: Pipeline,
    geometry: object,
    inputs: dict[str, Any],
    centre: tuple[float, float],
) -> None:
    core, target = pipeline.core, view.core.target
    textures = textures_among(core, inputs)
    for texture in textures.values():
        settle(tape, texture.image)
    routes = routes_of(tape, core.linked, inputs, textures)
    if matters := bool(routes) or any(map(tape.slot, target.images)):
        use_for_images(tape, view)
        _refuse_obstacles(core, target, geometry, bool(routes))
    plain = passed_inputs(tape, core.linked, inputs, routes)
    if target.form.layout.samples > 1:
        _draw_samples(tape, view, core, geometry, inputs, matters)
        view.draw(pipeline, geometry, **plain)
    elif not matters:
        end_passes(tape, target.images)
        view.draw(pipeline, geometry, **plain)
    elif not routes:
        _draw_in_pass(tape, view, core, geometry, plain, None)
    else:
        kept = keep_inputs(tape, core, geometry, inputs, textures)
        kernels = kernels_for(view.device, core, kept, target.form.is_framebuffer, frozenset(routes))
        taped = TapedDraw(kernels, kept, routes, outputs_of(core, target), _uniforms(view.core, centre))
        _refuse_hidden_edges(core, taped)
        if kept.per_instance * kept.instances:
            _draw_in_pass(tape, view, core, geometry, plain, taped)
    for image in target.images:
        tape.changed(image)
    for name in core.linked.written:
        tape.changed(textures[name].image if name in textures else unwrapped(inputs[name]).core)


def _draw_samples(
    tape: Tape, view: View, pipeline: PipelineCore, geometry: object, inputs: dict[str, Any], matters: bool
) -> None:
    target = view.core.target
    if obstacle := _obstacle_to_samples(pipeline, target):
        if matters:
            _refuse(
                f"a multisampled draw that {obstacle}",
                "draw a larger picture, and take its means in another pass",
            )
        followed_targets(tape).discard(target)
    if target not in followed_targets(tape):
        if matters:
            _refuse("a multisampled target that holds earlier samples", "clear all of it inside the function")
        return
    shifted = Pipeline(view.device, shifted_pipeline(pipeline))
    for each in sample_views(view, pipeline):
        _draw(tape, each.view, shifted, geometry, {**inputs, SHIFT.name: each.shift}, each.centre)
    note_draw(tape, view)


def _obstacle_to_samples(pipeline: PipelineCore, target: TargetCore) -> str | None:
    """The plain targets are shaded at the samples, so with these they would show other fragments."""
    linked = pipeline.linked
    obstacles = {
        "blends": is_blended(outputs_of(pipeline, target)),
        "discards": discards(*linked.modules[1].entry.body) or clip_distances(linked.modules[0]) > 0,
        "gives its depth": writes_depth(linked.modules[1]),
        "has a centroid varying": any(end.centroid for pair in linked.varyings for end in pair),
        "stores": bool(linked.written),
    }
    return next((name for name, is_met in obstacles.items() if is_met), None)


def use_for_images(tape: Tape, resource: Any) -> None:
    device = resource.device
    if device.info.raster != "kernels":
        raise Unsupported(
            f"a gradient through a draw or a texture needs the kernel rasteriser, which {device!r} does not "
            'use; open "cpu" or "cuda", or "vulkan" with `raster="kernels"`'
        )
    tape.use(device)


def moving_depths(tape: Tape) -> dict[DeviceImage, Pass | None]:
    """The depth images whose edges move, with the pass that drew each, or None if it was written."""
    depths: dict[DeviceImage, Pass | None] = tape.notes.setdefault(moving_depths, {})
    return depths


def _draw_in_pass(
    tape: Tape,
    view: View,
    pipeline: PipelineCore,
    geometry: object,
    inputs: dict[str, Any],
    taped: TapedDraw | None,
) -> None:
    device, target, state = view.device, view.core.target, pipeline.state
    outputs = outputs_of(pipeline, target)
    masks = {number: form.mask for number, form in outputs.items() if number != DEPTH}
    blends = is_blended(outputs)

    def fits(other: Pass) -> bool:
        if not blends:
            return other.masks == masks
        return all(set(mask) <= set(other.masks.get(number, "")) for number, mask in masks.items())

    current = next((each for each in passes_of(tape) if each.target is target and fits(each)), None)
    _refuse_other_occluder(tape, target, current, state.depth_test, taped is not None and taped.kernels.moves)
    if current is None:
        end_passes(tape, target.images)
        passes_of(tape).append(current := Pass(tape, target, masks))
    steps = (taped.kept.per_instance, 1) if taped else (0, 0)
    numbered = {**inputs, NUMBERING.name: (current.next_serial, *steps)}
    if blends:
        current.add_blended(tape, outputs, list_fragments(view, pipeline, geometry, numbered, outputs), taped)
        view.draw(Pipeline(device, pipeline), geometry, **inputs)
        return
    region = View(device, RegionCore(current.numbered, view.core.viewport, view.core.scissor))
    region.draw(Pipeline(device, numbered_pipeline(pipeline, target.form)), geometry, **numbered)
    current.add_opaque(tape, outputs, state.depth_test not in (None, "always"), taped)
    if current.moves_depth:
        moving_depths(tape)[target.images[DEPTH]] = current


def _uniforms(view: ViewCore, centre: tuple[float, float]) -> dict[str, Any]:
    (x, y, width, height), (left, top, across, down) = view.viewport, view.scissor
    return {
        given.centre.name: centre,
        given.size.name: view.target.size,
        given.pictures.name: view.batch or 1,
        given.viewport.name: tuple(
            float(HALF_PIXEL * n) for n in (2 * x + width, 2 * y + height, width, height)
        ),
        given.scissor.name: (left, top, left + across, top + down),
    }


def _refuse(what: str, help: str) -> NoReturn:
    raise Unsupported(f"a gradient cannot pass through {what}; {help}")


def _refuse_obstacles(pipeline: PipelineCore, target: TargetCore, geometry: object, is_active: bool) -> None:
    linked, state = pipeline.linked, pipeline.state
    if (blends := is_blended(outputs_of(pipeline, target))) and state.stencil:
        _refuse("a draw that blends under a stencil test", "multiply its alpha by a mask")
    if blends or is_active:
        for name in sorted(linked.written):
            _refuse(f"a draw that stores to `{name}`", "store in a kernel, or draw the values to an image")
    if not is_active:
        return
    if isinstance(geometry, Geometry) and geometry.indirect is not None:
        _refuse("an indirect draw", "give the counts from the host")
    if state.wireframe:
        _refuse("a wireframe", "draw the edges as lines")
    for image in linked.images:
        _refuse(f"a draw that has the storage image `{image.name}`", "declare it as a texture")


def _refuse_hidden_edges(pipeline: PipelineCore, draw: TapedDraw) -> None:
    """These cut a primitive along lines that do not move with it."""
    if is_blended(draw.outputs) and draw.kernels.pulls_depths:
        _refuse("a draw that blends, and tests a depth from its shader", "give the depth in the position")
    if not draw.kernels.moves:
        return
    if is_blended(draw.outputs) and DEPTH in draw.outputs:
        _refuse("the positions of a draw that blends and also writes depth", "give it `depth_write=False`")
    if pipeline.state.stencil:
        _refuse("the positions of a draw that has a stencil test", "multiply by a mask in a later pass")
    if clip_distances(pipeline.linked.modules[0]):
        _refuse("the positions of a draw that has clip distances", "leave them out, or fade the colour")


def _refuse_other_occluder(
    tape: Tape, target: TargetCore, current: Pass | None, test: str | None, moves: bool
) -> None:
    """An edge gets its gradient from the picture of its own pass, which would not show what it hides here."""
    if not target.depth or target.images[DEPTH] not in moving_depths(tape) or test in (None, "always"):
        return
    earlier = moving_depths(tape)[target.images[DEPTH]]
    if earlier is None:
        _refuse("a test against depths that were written from an argument", "draw them, with `iso.FragDepth`")
    is_repeat = moves and not earlier.masks and "equal" in str(test)  # after a pass for depth alone
    if earlier is current or is_repeat:
        return
    _refuse(
        "a depth test against surfaces that move with an argument, if they were drawn to other images or "
        "channels than this draw writes, or before a clear that kept the depth",
        "draw them together, with the same outputs",
    )
