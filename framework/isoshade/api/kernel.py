"""A compute shader, ready to run."""

from typing import Any

from isoshade.api.buffer import Buffer
from isoshade.api.calls.dispatches import KernelCore
from isoshade.api.resource import Resource
from isoshade.api.taping import TAPES, divert, is_taping


class Kernel(Resource):
    core: KernelCore

    def __repr__(self) -> str:
        return f"<Kernel {self.core.linked.modules[0].name}>"

    def run(self, size: int | tuple[int, ...] | Buffer, /, **inputs: Any) -> None:
        """Runs `size` invocations: a number, or (x, y) or (x, y, z), or a buffer that holds those.

        Every keyword is a shader input.
        """
        if TAPES and is_taping():  # `taped` would add a call to every run
            divert("Kernel.run", self, size, **inputs)
        else:
            self.core.call(self.core, size, inputs)
