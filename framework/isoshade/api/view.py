"""Drawing."""

from typing import Any

from isoshade.api.calls.batches import draw_batch
from isoshade.api.core.targets import ViewCore
from isoshade.api.pipeline import Pipeline
from isoshade.api.resource import Resource
from isoshade.api.taping import TAPES, divert, is_taping
from isoshade.errors import Error, shown


class View(Resource):
    """A target as seen through a viewport and a scissor."""

    core: ViewCore

    def __init__(self, device: Any, core: ViewCore) -> None:
        super().__init__(device, core)
        self._plain_kind = None if core.batch else Pipeline  # so that one test finds a plain draw

    def draw(self, pipeline: Pipeline, geometry: object = None, /, **inputs: Any) -> None:
        """Draws with the inputs' values as they are now.

        `geometry` is a vertex count, an array or a buffer of indices, or a `Geometry`.
        """
        if type(pipeline) is self._plain_kind and not TAPES:  # `taped` would add a call to every draw
            pipeline.core.call(self.core, geometry, inputs)
        else:
            self._draw_otherwise(pipeline, geometry, inputs)

    def _draw_otherwise(self, pipeline: Pipeline, geometry: object, inputs: dict[str, Any]) -> None:
        if type(pipeline) is not Pipeline:
            raise Error(
                f"a draw needs a pipeline, from `device.pipeline(vertex, fragment)`, not {shown(pipeline)}"
            )
        view = self.core
        if TAPES and is_taping():
            divert("View.draw", self, pipeline, geometry, **inputs)
        elif view.batch is None:
            pipeline.core.call(view, geometry, inputs)
        else:
            draw_batch(pipeline.core, view, view.batch, geometry, inputs)
