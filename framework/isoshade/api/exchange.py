"""How targets, textures and buffers give their contents to other libraries."""

from typing import Any, TypeVar

import numpy as np

from isoshade.api.resource import Resource
from isoshade.api.taping import TAPES, divert, is_taping
from isoshade.errors import DeviceLost, Error, shown
from isoshade.tensors.capsules import HOST, ExportError, host_capsule, not_for_tensors
from isoshade.tensors.elements import OF_DTYPE
from isoshade.tensors.foreign import check_fillable, check_fits, fill_from_host, is_tensor

Out = TypeVar("Out")


class Exportable(Resource):
    """`from_dlpack`, of any library, gives what `read()` would: a copy that is the caller's own.

    Its core has `read`, and `contents`, which makes the same checks and says where those numbers lie.
    """

    def __dlpack_device__(self) -> tuple[int, int]:
        sharing = self.core.queue.tensors
        return sharing.place if sharing else HOST

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if TAPES and is_taping():  # `taped` would pack the keywords again for each small picture
            keywords = {"stream": stream, "max_version": max_version, "dl_device": dl_device, "copy": copy}
            return divert("Exportable.__dlpack__", self, **keywords)
        core: Any = self.core
        queue, sharing = core.queue, core.queue.tensors
        if copy is not None and not copy:
            raise ExportError(f"a tensor from {self!r} is always a copy, so `copy=False` cannot be met")
        if sharing and (dl_device is None or tuple(dl_device) == sharing.place):
            contents, moment, flush = core.contents(sharing), queue.submissions, None
            if queue.encoder.batch.commands:
                moment, flush = moment + 1, queue.flush_with
            try:
                return sharing.exporter.export(contents, moment, flush, stream, max_version)
            except DeviceLost as error:
                queue.guard.lose(error)
        if dl_device is not None and tuple(dl_device) != HOST:
            raise ExportError(
                f"{self!r} is on DLPack's device {self.__dlpack_device__()}, and cannot be exported to "
                f"{shown(dl_device)}; move the tensor afterwards"
            )
        if stream is not None and stream != -1:
            raise ExportError(f"a tensor in host memory has no stream, but {shown(stream)} was given")
        return host_capsule(_read_for_tensor(core), max_version)


def _read_for_tensor(core: Any, *level: int) -> Any:
    """A buffer reads back in the byte order that it was given, but a tensor always has the machine's."""
    array = core.read(True, *level).result()
    if (native := array.dtype.newbyteorder("=")) not in OF_DTYPE:
        raise not_for_tensors(array.dtype)
    return array.astype(native, copy=False)


def read_into(core: Any, out: Any, *level: int) -> Any:
    """Fills an array or a tensor from the core of an `Exportable`, and returns it."""
    queue, sharing = core.queue, core.queue.tensors
    if isinstance(out, np.ndarray):
        values = core.read(True, *level).result()
        check_fits(out, values.shape, values.dtype)
        if not out.flags.writeable:
            raise Error("`out` is read-only")
        out[...] = values
        return out
    if isinstance(out, Resource) or not is_tensor(out):
        raise Error(f"`out` must be an array or a tensor, not {shown(out)}")
    queue.guard.check()
    if sharing and (tensor := sharing.borrow(out, "`out`")):
        contents = core.contents(sharing, *level)
        check_fillable(tensor, contents.held.shape, contents.element.dtype)
        if queue.encoder.batch.commands:
            queue.flush()
        sharing.copy(contents.held, tensor)
    else:
        fill_from_host(out, _read_for_tensor(core, *level))
    return out
