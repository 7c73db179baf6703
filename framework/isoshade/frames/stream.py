"""Draws frames ahead of their consumer, so that the device never waits for Python."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from isoshade import api
from isoshade.api.checks import finite
from isoshade.backend import FORMATS
from isoshade.frames.arguments import Names, Size
from isoshade.frames.base import SceneBase, color_formats
from isoshade.frames.devices import DeviceChoice
from isoshade.frames.frame import Draw, Frame

if TYPE_CHECKING:
    from isoshade.api.data.arrays import Array
    from isoshade.runtime.readback import Readback

Tick: TypeAlias = tuple[float, float, int]  # a frame's time, dt and index
Images: TypeAlias = dict[str, "Array"]
FromDLPack: TypeAlias = Callable[[Any], Any]

# A submit costs as much as several small frames, so they share one.
BATCH_BYTES = 3 << 20
BATCH_FRAMES = 12
# Two batches keep the device busy while a third is consumed. Past this size, only one is drawn ahead.
AHEAD_BYTES = 128 << 20


class Readbacks:
    """The reads of one frame's images."""

    __slots__ = ("_reads",)

    def __init__(self, images: Mapping[str, api.Texture]) -> None:
        self._reads = {name: image.read_async() for name, image in images.items()}

    def result(self) -> Images:
        return {name: read.result() for name, read in self._reads.items()}


class PreparedScene(NamedTuple):
    """A scene that is set up on a device."""

    device: api.Device
    draw: Draw
    target: api.Target
    read: Callable[[], Readback | Readbacks]
    formats: list[str]  # of the images that are read

    def play(self, ticks: Iterable[Tick]) -> Generator[Any, None, None]:
        """Yields an array for each frame, or a dict of arrays if images were named."""
        device, draw, target, read, formats = self
        width, height = target.size
        frame_bytes = width * height * sum(FORMATS[format].texel_size for format in formats)
        batch = min(max(BATCH_BYTES // frame_bytes, 1), BATCH_FRAMES)
        ahead = batch * (2 if 2 * frame_bytes <= AHEAD_BYTES else 1)
        pending: deque[Readback | Readbacks] = deque()
        unsent = 0
        failure: Exception | None = None
        try:
            for time, dt, index in ticks:
                draw(Frame(target, time, dt, index))
                pending.append(read())
                unsent += 1
                if unsent == batch:
                    device.flush()
                    unsent = 0
                    while len(pending) > ahead:
                        yield pending[0].result()
                        pending.popleft()
        except Exception as error:
            failure = error  # drawing ahead must not cost the consumer the frames that came before
        while pending:
            yield pending.popleft().result()
        if failure:
            raise failure


def prepare(
    scene: SceneBase, device: api.Device, size: Size | None, images: Names | None = None
) -> PreparedScene:
    """Sets a scene up to draw, and to read its picture or else the named images."""
    target, colors = scene.target(device, size), color_formats(scene)
    if images is None:
        return PreparedScene(device, scene(device), target, target.read_async, [next(iter(colors.values()))])
    chosen = _named(scene, target, images)
    formats = [image.format for image in chosen.values()]
    return PreparedScene(device, scene(device), target, partial(Readbacks, chosen), formats)


def timeline(times: Iterable[float]) -> Iterator[Tick]:
    previous = None
    for index, value in enumerate(times):
        time = finite(value, "a time")
        yield time, 0.0 if previous is None else time - previous, index
        previous = time


def stream(
    scene: SceneBase,
    ticks: Iterable[Tick],
    size: Size,
    images: Names | None,
    choice: DeviceChoice,
    tensors: FromDLPack | None = None,
) -> Generator[Any, None, None]:
    with choice.opened() as device:
        prepared = prepare(scene, device, size, images)
        if tensors is None:
            yield from prepared.play(ticks)
        elif device.info.tensors:  # nothing waits for such a tensor, so there is no need to draw ahead
            shown = prepared.target if images is None else _named(scene, prepared.target, images)
            for tick in ticks:
                prepared.draw(Frame(prepared.target, *tick))
                yield as_tensors(tensors, shown)
        else:
            yield from (as_tensors(tensors, arrays) for arrays in prepared.play(ticks))


def as_tensors(from_dlpack: FromDLPack, frame: Any) -> Any:
    """Takes one image, or a dict of them."""
    if isinstance(frame, dict):
        return {name: from_dlpack(image) for name, image in frame.items()}
    return from_dlpack(frame)


def _named(scene: SceneBase, target: api.Target, images: Names) -> dict[str, api.Texture]:
    return {name: target[name] if name in color_formats(scene) else target.depth for name in images}
