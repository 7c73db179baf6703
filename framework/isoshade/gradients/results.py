"""Outputs and gradients as the caller receives them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from isoshade.api.buffer import Buffer
from isoshade.api.core.base import Core
from isoshade.api.core.buffers import BufferCore
from isoshade.api.data.arrays import Values
from isoshade.api.exchange import Exportable
from isoshade.errors import DeviceLost
from isoshade.gradients.memory import FLOAT32
from isoshade.gradients.replays.commands import start_batch
from isoshade.runtime.readback import Readback
from isoshade.tensors.elements import OF_DTYPE
from isoshade.tensors.views import Tensor

if TYPE_CHECKING:
    from isoshade.tensors.exports import Contents
    from isoshade.tensors.sharing import TensorSharing

TORCH_DEVICES = {2: "cuda"}  # by DLPack's number for their type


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
        """The same object each time, by which the exporter learns to copy several in one launch."""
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


def as_tensors(library: Any, resources: Sequence[Exportable]) -> list[Any]:
    """On a GPU torch allocates them, so that a step's pictures and its temporaries share one cache."""
    queue = resources[0].core.queue
    sharing = queue.tensors
    if not (sharing and sharing.place[0] in TORCH_DEVICES and getattr(library, "__name__", "") == "torch"):
        return [library.from_dlpack(each) for each in resources]
    place = library.device(TORCH_DEVICES[sharing.place[0]], sharing.place[1])
    tensors, pairs = [], []
    for resource in resources:
        core: Any = resource.core
        if core.queue is not queue:
            tensors += as_tensors(library, [resource])
            continue
        contents = core.contents(sharing)
        dtype = getattr(library, contents.element.name)
        tensors.append(library.empty(contents.held.shape, dtype=dtype, device=place))
        if contents.size:
            pairs.append((contents.held, sharing.borrow(tensors[-1], "an output")))
    start_batch(queue)
    try:
        sharing.copy_out(pairs)
    except DeviceLost as error:
        queue.guard.lose(error)
    return tensors
