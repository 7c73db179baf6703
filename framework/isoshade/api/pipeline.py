"""Shaders and state, ready to draw with."""

from isoshade.api.calls.draws import PipelineCore
from isoshade.api.resource import Resource


class Pipeline(Resource):
    """A vertex and a fragment shader with their state. It is immutable, and draws to any target that fits."""

    core: PipelineCore

    def __repr__(self) -> str:
        return f"<Pipeline {', '.join(module.name for module in self.core.linked.modules if module.name)}>"
