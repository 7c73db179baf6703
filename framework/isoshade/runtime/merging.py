"""Turns a run of draws that differ only in their uniforms into one instanced draw."""

from collections.abc import Callable
from dataclasses import replace

from isoshade.backend import BufferRange, Draw
from isoshade.runtime.plans import DrawPlan, MergedPipeline, PlanCache, range_key
from isoshade.runtime.scratch import ranges_from

MERGE_AT = 32  # a shorter run is not worth a second pipeline


class Run:
    """The draws of one plan that end the open pass.

    Another such draw only adds its uniforms to `records`, which anyone may do until there are `room` of
    them. The pass's list of draws catches up when the encoder ends the run.
    """

    __slots__ = ("plan", "records", "room")

    def __init__(self) -> None:
        self.plan: DrawPlan | None = None
        self.records: list[bytes] = []  # those of the whole pass
        self.room = 0


def merged_draw(
    plan: DrawPlan,
    pipeline: MergedPipeline,
    records: list[bytes],
    upload: Callable[[bytes], BufferRange],
    cache: PlanCache,
) -> Draw:
    """One instance for each record. A run that comes again gives the same object, for a driver to replay."""
    uniforms = upload(b"".join(records)) if pipeline.offsets else None
    key = uniforms and range_key(uniforms), len(records)
    known = plan.merged_draws = plan.merged_draws or {}
    if key not in known:
        cache.count_plan()
        attributes = (*plan.draw.attributes, *(ranges_from(uniforms, pipeline.offsets) if uniforms else ()))
        known[key] = replace(
            plan.draw, pipeline=pipeline.handle, attributes=attributes, instances=len(records)
        )
    return known[key]
