"""A multisampled target keeps its samples to itself, so a gradient goes through four plain targets instead.

Each takes the same clears and draws, shifted so that one of the samples lies at its pixels' centres.
"""

from functools import partial
from typing import NamedTuple

from isoshade import ir
from isoshade.api.calls.draws import PipelineCore
from isoshade.api.core.images import DeviceImage
from isoshade.api.core.targets import RegionCore, TargetCore
from isoshade.api.images import Target
from isoshade.api.view import View
from isoshade.frontend.python import compute
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Adjoints, Slot
from isoshade.gradients.draws.numbering import extended, pipeline_like
from isoshade.gradients.draws.outputs import DEPTH, layers_of
from isoshade.gradients.draws.passes import pending_of, settle
from isoshade.gradients.draws.texels import words_of_image
from isoshade.gradients.tape import Tape
from isoshade.ir.build import components, load, primitive
from isoshade.lang import GlobalId, Storage, Uniform
from isoshade.raster.kernels.geometry import HALF_PIXEL, PIXEL
from isoshade.raster.kernels.variant import SAMPLES

SHIFT = ir.Variable("<shift>", ir.Vector(ir.FLOAT, 2), ir.Space.UNIFORM)  # in clip space, over w


class SampleView(NamedTuple):
    view: View
    shift: tuple[float, float]
    centre: tuple[float, float]  # of the real pixel, in pixels from that of this view's


def sample_targets(target: View) -> list[Target]:
    """They last as long as `target` does."""
    core = target.core.target
    if SampleView not in core.derived:
        layout, names = core.form.layout, core.form.names
        formats = {name: each.spec.format.name for name, each in core.colors.items()}
        options = {"depth": layout.depth, "stencil": layout.stencil, "batch": core.batch}
        format = formats["color"] if names is None else formats or None
        core.derived[SampleView] = [
            target.device.target(*core.size, format=format, **options).core for _ in SAMPLES[layout.samples]
        ]
    return [Target(target.device, each) for each in core.derived[SampleView]]


def followed_targets(tape: Tape) -> set[TargetCore]:
    """The multisampled ones whose samples the plain targets hold, as all were cleared on this tape."""
    targets: set[TargetCore] = tape.notes.setdefault(followed_targets, set())
    return targets


def sample_views(view: View, pipeline: PipelineCore) -> list[SampleView]:
    viewport, views = view.core.viewport, []
    sign = -1 if pipeline.linked.gl_clip_space else 1
    # They cover whole pixels.
    is_lines = pipeline.state.topology.startswith("line") or pipeline.state.wireframe
    for target, sample in zip(
        sample_targets(view), SAMPLES[view.core.target.form.layout.samples], strict=True
    ):
        x, y = (0, 0) if is_lines else -sample.offset
        shift = x / (HALF_PIXEL * max(viewport[2], 1)), sign * y / (HALF_PIXEL * max(viewport[3], 1))
        region = View(view.device, RegionCore(target.core, viewport, view.core.scissor))
        views.append(SampleView(region, shift, (x / PIXEL, y / PIXEL)))
    return views


def shifted_pipeline(pipeline: PipelineCore) -> PipelineCore:
    """It takes one more uniform, `SHIFT`."""
    if SHIFT not in pipeline.derived:
        vertex, fragment = pipeline.linked.modules
        moves = []
        for position in (load(each) for each in vertex.variables if each.builtin is ir.Builtin.POSITION):
            across, by = components(position, 0, 1), primitive("mul", load(SHIFT), components(position, 3, 3))
            moves.append(ir.Assign(across, primitive("add", across, by)))
        vertex = extended(vertex, (SHIFT,), after=tuple(moves))
        pipeline.derived[SHIFT] = pipeline_like(pipeline, vertex, fragment, pipeline.state)
    shifted: PipelineCore = pipeline.derived[SHIFT]
    return shifted


def note_draw(tape: Tape, view: View) -> None:
    """The target's images now depend on whatever those of its samples do."""
    target, samples = view.core.target, [each.core for each in sample_targets(view)]
    for place, image in enumerate(target.images):
        if sources := [each.images[place] for each in samples if tape.slot(each.images[place])]:
            slot = tape.slot(image) or tape.new_slot(image, words_of_image(image.spec))
            is_depth = target.depth is not None and place == len(target.colors)
            words = layers_of(target, DEPTH if is_depth else place).words
            pending_of(tape)[image] = partial(
                _record_resolve, slot, words, sources[:1] if is_depth else sources
            )


def _record_resolve(slot: Slot, words: int, sources: list[DeviceImage], tape: Tape) -> None:
    """A colour is the mean of its samples, and a depth is the first."""
    for image in sources:
        settle(tape, image)
    tape.record(partial(_unresolve, slot, words, [each for each in map(tape.slot, sources) if each]))


def _unresolve(slot: Slot, words: int, sources: list[Slot], adjoints: Adjoints) -> None:
    if (adjoint := adjoints.get(slot)) is not None:
        for source in sources:
            memory.own(adjoints.device, _add_share).run(
                words, into=adjoints[source], whole=adjoint, share=1 / len(sources)
            )
        memory.clear(adjoint, 0, words)


@compute
def _add_share(at: GlobalId, into: Storage[float], whole: Storage[float], share: Uniform[float]) -> None:
    into[at.x] += share * whole[at.x]
