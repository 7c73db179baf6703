"""Turns a run of draws that differ only in their uniforms into one instanced draw."""

from collections.abc import Callable
from dataclasses import replace

from isoshade.backend import BufferRange, Draw
from isoshade.runtime.plans import DrawPlan, MergedPipeline, PlanCache, range_key
from isoshade.runtime.scratch import ranges_from

MERGE_AT = 32  # a shorter run is not worth a second pipeline


def merged_draw(
    plan: DrawPlan,
    pipeline: MergedPipeline,
    records: list[bytes],
    upload: Callable[[bytes], BufferRange],
    plans: PlanCache,
) -> Draw:
    """One instance for each record. A run that comes again gives the same object, for a driver to replay."""
    uniforms = upload(b"".join(records)) if pipeline.offsets else None
    key = plan, uniforms and range_key(uniforms), len(records)
    draw: Draw | None = plans.find(key)
    if draw is None:
        attributes = (*plan.draw.attributes, *(ranges_from(uniforms, pipeline.offsets) if uniforms else ()))
        draw = replace(plan.draw, pipeline=pipeline.handle, attributes=attributes, instances=len(records))
        plans.add(key, draw, [plan.target, draw.pipeline, *draw.reads()])
    return draw
