"""A scene is one definition that serves the image, the test, the window and the clip."""

from isoshade.frames.frame import Draw, Frame, Mouse
from isoshade.scenes.definition import Scene, scene

__all__ = ["Draw", "Frame", "Mouse", "Scene", "scene"]
