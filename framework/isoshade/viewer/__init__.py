"""Windows: a program's own, and the live view of a scene. Importing it loads GLFW."""

from isoshade.viewer.window import Window

__all__ = ["Window"]
