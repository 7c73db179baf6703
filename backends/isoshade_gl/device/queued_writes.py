"""The workaround `wait_for_drawn_images`.

llvmpipe queues passes for its threads, but reads, copies and runs vertex shaders on the calling one. It
should first wait for the passes that draw to the image in question. It misses them if another queued
pass samples that image, or if the image has stayed bound as a texture. So the back end does the waiting.

Buffers and shaders' stores need none of this: they have barriers, at which llvmpipe empties its queue.
"""

from collections.abc import Iterable

from isoshade.backend import Draw
from isoshade_gl.raw.functions import Functions


class QueuedWrites:
    def __init__(self, gl: Functions) -> None:
        self._gl = gl
        self._textures: set[int] = set()  # those that an unfinished pass may draw to

    def before_pass(self, draws: Iterable[Draw], attached: Iterable[int]) -> None:
        """Waits for the images that the draws read, and notes the textures that they are drawn to."""
        if self._textures:
            for draw in set(draws):
                for image, _ in draw.bindings.textures:
                    self.before_read(image.name)
                for image in draw.bindings.images:
                    self.before_read(image.name)
        self._textures.update(attached)

    def before_read(self, texture: int) -> None:
        if texture in self._textures:
            self._gl.Finish()
            self.all_finished()

    def all_finished(self) -> None:
        self._textures.clear()
