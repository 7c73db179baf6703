"""Finds back ends, code targets and scenes through the entry-point group `isoshade`."""

from isoshade.plugins.plugin import Problem
from isoshade.plugins.registry import (
    added,
    backend,
    backends,
    code_target,
    code_targets,
    problems,
    scene,
    scenes,
)

__all__ = [
    "Problem",
    "added",
    "backend",
    "backends",
    "code_target",
    "code_targets",
    "problems",
    "scene",
    "scenes",
]
