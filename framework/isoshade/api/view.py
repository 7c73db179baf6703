"""Drawing."""

from typing import Any

from isoshade.api.core.targets import ViewCore
from isoshade.api.geometry import Geometry
from isoshade.api.pipeline import Pipeline
from isoshade.api.resource import Resource
from isoshade.errors import Error, shown


class View(Resource):
    """A target as seen through a viewport and a scissor."""

    core: ViewCore

    def draw(self, pipeline: Pipeline, geometry: int | Geometry | None = None, /, **inputs: Any) -> None:
        """Draws with the inputs' values as they are now. `geometry` is a vertex count or a `Geometry`."""
        if type(pipeline) is not Pipeline:
            raise Error(
                f"a draw needs a pipeline, from `device.pipeline(vertex, fragment)`, not {shown(pipeline)}"
            )
        pipeline.core.call(self.core, geometry, inputs)
