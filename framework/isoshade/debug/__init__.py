"""The pixel debugger: calls the real Python fragment function with the inputs of one pixel.

It asks the device for them through generated shaders, so it needs nothing special from a back end.
"""

from isoshade.debug.watching import Fragment, debug_frame, debug_pixel

__all__ = ["Fragment", "debug_frame", "debug_pixel"]
