"""Draws frames ahead of their consumer, so that the device never waits for Python."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from math import ceil, isfinite
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

from isoshade import api
from isoshade.api.checks import finite
from isoshade.backend import ALL_FORMATS
from isoshade.errors import Error
from isoshade.frames.arguments import Names, ParameterValues, Size, parameter_values
from isoshade.frames.base import SceneBase, color_formats
from isoshade.frames.devices import DeviceChoice
from isoshade.frames.frame import Draw, Frame

if TYPE_CHECKING:
    from isoshade.api.data.arrays import Array
    from isoshade.frames.parameters import Parameters
    from isoshade.runtime.readback import Readback

Tick: TypeAlias = tuple[float, float, int, ParameterValues]  # a frame's time, dt, index and parameters
Images: TypeAlias = dict[str, "Array"]
FromDLPack: TypeAlias = Callable[[Any], Any]

# A submit costs as much as several small frames, so they share one.
BATCH_BYTES = 3 << 20
BATCH_FRAMES = 12
# Two batches keep the device busy while a third is consumed. Past this size, only one is drawn ahead.
AHEAD_BYTES = 128 << 20
MOST_STEPS = 1_000_000  # before one picture of a scene that keeps state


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
    parameters: Parameters
    step: float | None

    def draw_tick(self, tick: Tick) -> None:
        time, dt, index, values = tick
        self.draw(Frame(self.target, time, dt, index), **self.parameters.checked(values))

    def run_up_to(self, time: float, params: ParameterValues) -> Tick:
        """Draws the frames that a scene with a `step` needs before `time`, and gives the next tick."""
        time = finite(time, "a time")
        step = self.step or 0
        if step:
            check_steps(time, step)
        # Rounding must not add a tiny last step to a time that is a whole number of steps.
        count = max(ceil(round(time / step, 6)), 0) if step else 0
        for index in range(count):
            self.draw_tick((index * step, step if index else 0.0, index, params))
        return time, time - (count - 1) * step if count else 0.0, count, params

    def play(self, ticks: Iterable[Tick]) -> Generator[Any, None, None]:
        """Yields an array for each frame, or a dict of arrays if images were named."""
        device, draw, target, read, formats, parameters, _ = self
        width, height = target.size
        frame_bytes = width * height * sum(ALL_FORMATS[format].texel_size for format in formats)
        batch = min(max(BATCH_BYTES // frame_bytes, 1), BATCH_FRAMES)
        ahead = batch * (2 if 2 * frame_bytes <= AHEAD_BYTES else 1)
        pending: deque[Readback | Readbacks] = deque()
        unsent = 0
        failure: Exception | None = None
        try:
            for time, dt, index, values in ticks:
                if values or parameters.declared:
                    draw(Frame(target, time, dt, index), **parameters.checked(values))
                else:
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


def check_steps(time: float, step: float) -> None:
    if time / step > MOST_STEPS:
        raise Error(
            f"this scene keeps state, and the time {time:g} is past the limit of {MOST_STEPS:,} steps"
        )


def at_nearest_steps(pictures: Iterator[Any], times: Iterable[float], step: float) -> Iterator[Any]:
    """Of the pictures of every step from 0 on, the one that is nearest to each of the rising `times`."""
    taken, picture = 0, None
    for time in times:
        while taken <= round(time / step):
            taken, picture = taken + 1, next(pictures)
        yield picture


def prepare(
    scene: SceneBase, device: api.Device, size: Size | None, images: Names | None = None
) -> PreparedScene:
    """Sets a scene up to draw, and to read its picture or else the named images."""
    from isoshade.frames.parameters import Parameters  # it needs numpy, which defining a scene must not load

    target, colors = scene.target(device, size), color_formats(scene)
    read: Callable[[], Readback | Readbacks]
    if images is None:
        read, formats = target.read_async, [next(iter(colors.values()))]
    else:
        chosen = _named(scene, target, images)
        read, formats = partial(Readbacks, chosen), [image.format for image in chosen.values()]
    draw = scene(device)
    return PreparedScene(device, draw, target, read, formats, Parameters(draw), scene.step)


def timeline(moments: Iterable[float | ParameterValues], shared: ParameterValues) -> Iterator[Tick]:
    """A moment is a time, or a dict of parameters, in which "time" is 0 unless it is given."""
    previous = None
    for index, moment in enumerate(moments):
        if type(moment) is float and isfinite(moment):  # the usual case, which needs no more checks
            time, values = moment, shared
        elif isinstance(moment, Mapping):
            own = {**shared, **parameter_values(moment)}
            time, values = finite(own.pop("time", 0.0), "a time"), cast("ParameterValues", own)
        else:
            time, values = finite(moment, "a time"), shared
        yield time, 0.0 if previous is None else time - previous, index, values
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
                prepared.draw_tick(tick)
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
