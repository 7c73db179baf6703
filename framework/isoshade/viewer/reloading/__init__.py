"""Hot reload: which files are the user's, when they change, and how to get the scene again."""

from isoshade.viewer.reloading.origins import origin_of
from isoshade.viewer.reloading.sources import Modules, Sources, free_old_modules

__all__ = ["Modules", "Sources", "free_old_modules", "origin_of"]
