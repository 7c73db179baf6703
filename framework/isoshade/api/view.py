"""Drawing. Each call is checked, yet a repeated one only packs its uniforms and appends them."""

from __future__ import annotations

from threading import get_ident
from typing import TYPE_CHECKING, Any, NamedTuple

from isoshade.api.checks import allocating
from isoshade.api.geometry import Geometry
from isoshade.api.pipeline import Pipeline
from isoshade.api.planning.draws import plan_draw
from isoshade.api.planning.packing import NOT_ROUTINE
from isoshade.api.planning.refill import Refill, signature
from isoshade.api.resource import Resource
from isoshade.backend import Handle, Rect, TargetLayout
from isoshade.errors import Error, shown
from isoshade.runtime.plan import DrawPlan, Key
from isoshade.runtime.queue import Owner

if TYPE_CHECKING:
    from isoshade.api.target import Target


class Surfaces(NamedTuple):
    """What a draw must know of its target."""

    owner: Owner
    layout: TargetLayout
    names: tuple[str, ...] | None  # None if there is one colour image, unnamed
    images: tuple[Handle, ...]
    height: int


class View(Resource):
    """A target as seen through a viewport and a scissor."""

    def __init__(self, target: Target, viewport: Rect, scissor: Rect) -> None:
        super().__init__(target.device)
        self._target = target
        self._viewport = viewport
        self._scissor = scissor
        self._token = target._token, viewport, scissor  # so that a view made anew finds the old plans

    def draw(self, pipeline: Pipeline, geometry: int | Geometry | None = None, /, **inputs: Any) -> None:
        """Draws with the inputs' values as they are now. `geometry` is a vertex count or a `Geometry`."""
        queue = self._queue
        if get_ident() != queue.thread:
            queue.refuse()
        try:
            if len(inputs) != pipeline._input_count:
                inputs = pipeline._inputs.complete(inputs)
            shape = geometry if type(geometry) is int or geometry is None else geometry._token  # type: ignore[union-attr]
            plan = queue.plans.tree[pipeline._token][self._token][shape]
            if pipeline._planned:
                for name in pipeline._planned:
                    plan = plan[inputs[name]._token]
            if pipeline._lone_packer:  # starting a loop would take a sixth of such a draw's time
                name, pack, pack_items = pipeline._lone_packer
                value = inputs[name]
                record = pack_items(*value) if type(value) is tuple else pack(value)
            else:
                record = b""
                for name, pack, pack_items in pipeline._packers:
                    value = inputs[name]
                    record += pack_items(*value) if type(value) is tuple else pack(value)
        except NOT_ROUTINE:
            plan = None
        if plan is None:  # outside the handler, so that an error is not chained to the miss
            plan, record = self._plan(pipeline, geometry, inputs)
            if plan is None:
                return
        if plan.facts:
            record += plan.facts
        if queue.plan is plan and len(queue.records) < queue.room:
            queue.records.append(record)
        elif queue.plan is not plan or queue.long_run:
            queue.start_run(plan, record)
        else:
            queue.lengthen_run(pipeline._merged, record)

    @allocating
    def _plan(
        self, pipeline: Pipeline, geometry: Any, given: dict[str, Any]
    ) -> tuple[DrawPlan | None, bytes]:
        """The way for a draw that is new, or whose values need converting, or that is wrong."""
        self._check()
        if not isinstance(pipeline, Pipeline):
            raise Error(
                f"a draw needs a pipeline, from `device.pipeline(vertex, fragment)`, not {shown(pipeline)}"
            )
        pipeline._check(self._queue, "the pipeline")
        inputs = pipeline._inputs.complete(given)
        record = pipeline._inputs.record(inputs)
        queue, key = self._queue, self._key(pipeline, geometry, inputs)
        if queue.watched and (watch := queue.watched.get(self._surfaces().owner)):
            watch(self, pipeline, geometry, inputs)
            key = None
        if known := key and queue.plans.get(key):
            return known.plan(queue, geometry, inputs) if type(known) is Refill else known, record
        plan, lasting, vertices = plan_draw(self, pipeline, geometry, inputs)
        if plan and lasting and key:
            refill = Refill(plan, pipeline._inputs.linked, geometry, inputs, vertices)
            queue.plans.add(key, refill if refill.has_arrays else plan, plan.handles())
        return plan, record

    def _key(self, pipeline: Pipeline, geometry: Any, inputs: dict[str, Any]) -> Key | None:
        """What `draw` looks for, but that an array stands in it by its dtype and shape."""
        try:
            if type(geometry) is Geometry:
                geometry = geometry._token_with(geometry.indices is not None and signature(geometry.indices))
            elif geometry is not None and type(geometry) is not int:
                return None
            return pipeline._token, self._token, geometry, *[signature(inputs[n]) for n in pipeline._planned]
        except AttributeError:
            return None

    def _surfaces(self) -> Surfaces:
        self._target._check()
        return self._target._surfaces()
