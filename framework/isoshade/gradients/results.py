"""Outputs and gradients as the caller receives them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from isoshade.api.buffer import Buffer
from isoshade.api.core.base import Core
from isoshade.api.core.buffers import BufferCore
from isoshade.api.data.arrays import Values
from isoshade.api.exchange import Exportable
from isoshade.gradients.memory import FLOAT32
from isoshade.runtime.readback import Readback
from isoshade.tensors.elements import OF_DTYPE
from isoshade.tensors.views import Tensor

if TYPE_CHECKING:
    from isoshade.tensors.exports import Contents
    from isoshade.tensors.sharing import TensorSharing


class GradientCore(Core):
    """An adjoint in the shape of its argument, with no copy to reshape it."""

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
            held = sharing.in_buffer(self.words.range, OF_DTYPE[FLOAT32], self._shape)
            self._contents = sharing.contents(held, held.element, whole.owner)
        return self._contents


class Gradient(Exportable):
    core: GradientCore


def result_in(adjoint: Buffer, shape: tuple[int, ...]) -> Gradient:
    return Gradient(adjoint.device, GradientCore(adjoint.core, shape))


def stream_of(values: Values) -> int | None:
    return values.stream if isinstance(values, Tensor) else None


def as_tensor(library: Any, resource: Exportable, stream: int | None) -> Any:
    """If torch's `stream` is known, it is given a capsule, which saves it the slow look-up of that stream."""
    is_known = stream is not None and getattr(library, "__name__", "") == "torch"
    return library.from_dlpack(resource.__dlpack__(stream=stream) if is_known else resource)
