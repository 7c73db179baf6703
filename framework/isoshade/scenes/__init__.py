"""A scene is one definition that serves the image, the test, the window and the clip."""

from isoshade.scenes.definition import Scene, scene
from isoshade.scenes.frame import Draw, Frame, Mouse

__all__ = ["Draw", "Frame", "Mouse", "Scene", "scene"]
