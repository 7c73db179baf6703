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

    def draw(self, pipeline: Pipeline, geometry: object = None, /, **inputs: Any) -> None:
        """Draws with the inputs' values as they are now.

        `geometry` is a vertex count, an array or a buffer of indices, or a `Geometry`.
        """
        if type(pipeline) is not Pipeline:
            raise Error(
                f"a draw needs a pipeline, from `device.pipeline(vertex, fragment)`, not {shown(pipeline)}"
            )
        if TAPES and is_taping():  # `taped` would add a call to every draw
            divert("View.draw", self, pipeline, geometry, **inputs)
            return
        view = self.core
        if view.batch is None:
            pipeline.core.call(view, geometry, inputs)
        else:
            draw_batch(pipeline.core, view, view.batch, geometry, inputs)
