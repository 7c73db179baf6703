"""A scene is one definition that serves the image, the test, the window and the clip."""

from isoshade.frames.frame import Draw, Event, Frame, Mouse
from isoshade.frames.hints import ColorPicker, Slider
from isoshade.scenes.definition import Scene, scene

__all__ = ["ColorPicker", "Draw", "Event", "Frame", "Mouse", "Scene", "Slider", "scene"]
