"""The images that a draw writes, as its kernels see them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.calls.draws import PipelineCore
from isoshade.api.core.images import Subresource
from isoshade.api.core.targets import TargetCore
from isoshade.backend import Blend
from isoshade.gradients.draws.kernels.library import buffer, uniform
from isoshade.gradients.draws.kernels.variant import Output
from isoshade.gradients.draws.numbering import locations_in
from isoshade.gradients.draws.texels import Layers
from isoshade.lang import vec4

DEPTH = -1  # among the numbers of a target's images


class OutputForm(NamedTuple):
    """What a draw writes to one image."""

    result: int  # of the fragment stage: 0 is depth, and the colours follow
    channels: int
    mask: str
    is_unorm: bool = False
    blend: Blend | None = None
    blend_constant: tuple[float, float, float, float] = (0, 0, 0, 0)


class Seed(NamedTuple):
    """The inputs that an `Output` names. A kernel is given only those that it uses."""

    start: int = 0
    adjoint: Buffer | None = None
    last_adjoint: Buffer | None = None
    last_colors: Buffer | None = None


def outputs_of(pipeline: PipelineCore, target: TargetCore) -> dict[int, OutputForm]:
    """By the number of each image of floats that the draw writes."""
    state, outputs, images = pipeline.state, {}, list(target.colors.items())
    for result, number in enumerate(locations_in(pipeline, target.form), 1):
        if number is not None and (format := images[number][1].spec.format).scalar is ir.FLOAT:
            blend, written = state.color(images[number][0], format)
            if mask := "".join(channel for channel in "rgba"[: format.channels] if channel in written):
                outputs[number] = OutputForm(
                    result, format.channels, mask, format.is_unorm, blend, state.blend_constant
                )
    if state.depth_test and state.depth_write and target.depth:
        outputs[DEPTH] = OutputForm(0, 1, "r")
    return outputs


def is_blended(outputs: Mapping[int, OutputForm]) -> bool:
    return any(form.blend for form in outputs.values())


def layers_of(target: TargetCore, number: int) -> Layers:
    image = target.images[number]
    if target.batch:
        return Layers.of(image, None)
    if number == DEPTH and target.depth:
        return Layers.of(image, target.depth.part or Subresource())
    return Layers.of(image, target.part)


def in_kernels(forms: Iterable[OutputForm]) -> tuple[Output, ...]:
    return tuple(
        Output(
            place,
            form.result,
            form.channels,
            vec4(*[float(channel in form.mask) for channel in "rgba"]),
            form.is_unorm,
            form.blend,
            vec4(*form.blend_constant),
            *_variables(place, form.channels),
        )
        for place, form in enumerate(forms)
    )


def inputs_of(seeds: Iterable[Seed]) -> dict[str, Any]:
    return {
        variable.name: value
        for place, seed in enumerate(seeds)
        for variable, value in zip(_variables(place), seed, strict=True)
    }


def _variables(place: int, channels: int = 1) -> tuple[ir.Variable, ...]:
    """One for each field of a `Seed`."""
    texel = ir.shaped(ir.FLOAT, channels)
    return uniform(f"start {place}", int), *(buffer(f"{name} {place}", texel) for name in Seed._fields[1:])
