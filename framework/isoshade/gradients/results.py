"""An adjoint as the caller receives it: in its argument's shape, with no copy of its own to reshape it."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING

from isoshade.api.buffer import Buffer
from isoshade.api.core.base import Core
from isoshade.api.core.buffers import BufferCore
from isoshade.api.exchange import Exportable
from isoshade.gradients.memory import FLOAT32
from isoshade.runtime.readback import Readback
from isoshade.tensors.elements import OF_DTYPE

if TYPE_CHECKING:
    from isoshade.tensors.exports import Contents
    from isoshade.tensors.sharing import TensorSharing


class ResultCore(Core):
    noun = "gradient"

    def __init__(self, words: BufferCore, shape: tuple[int, ...]) -> None:
        super().__init__(words.queue)
        self.words = words
        self._shape = shape
        self._contents: Contents | None = None

    def read(self, wait: bool) -> Readback:
        return self.words.read(wait).converted(lambda floats: floats.reshape(self._shape))

    def contents(self, sharing: TensorSharing) -> Contents:
        """The same object each time, by which the exporter learns to copy several gradients in one launch."""
        if self._contents is None or self.queue.losses.reasons:
            whole = self.words.contents(sharing)
            assert whole.held.size == prod(self._shape)
            held = sharing.in_buffer(self.words.range, OF_DTYPE[FLOAT32], self._shape)
            self._contents = sharing.contents(held, held.element, whole.owner)
        return self._contents


class Result(Exportable):
    core: ResultCore


def result_in(adjoint: Buffer, shape: tuple[int, ...]) -> Result:
    return Result(adjoint.device, ResultCore(adjoint.core, shape))
