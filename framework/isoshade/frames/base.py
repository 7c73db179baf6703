"""The part of a scene that windows, workers and streams need. `Scene` adds the methods that call them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from isoshade import api
from isoshade.api.checks import flag, positive
from isoshade.errors import Error, shown
from isoshade.frames.arguments import Size, checked_size
from isoshade.frames.frame import Draw

if TYPE_CHECKING:
    from isoshade.api import Device, Target

DEFAULT_SIZE = (800, 600)


class SceneBase:
    """A function that sets a device up and returns a draw function, with the target that it expects."""

    def __init__(
        self,
        setup: Callable[[Device], Draw],
        *,
        name: str | None = None,
        size: Size = DEFAULT_SIZE,
        format: str | Mapping[str, str] = "rgba8",
        depth: bool = False,
        stencil: bool = False,
        samples: int = 1,
        period: float | None = None,
        step: float | None = None,
    ) -> None:
        if not callable(setup):
            raise Error(f"a scene is made from a function, not {shown(setup)}; its options go by keyword")
        if not isinstance(format, str | Mapping) or not format:
            raise Error(
                f"a scene's format is a name, or a dict of image names to formats, not {shown(format)}"
            )
        if not isinstance(name, str | None):
            raise Error(f"a scene's name is a string, not {shown(name)}")
        self.setup = setup
        self.name: str = name or str(getattr(setup, "__name__", "scene"))
        self.size = checked_size(size)
        self.format = format if isinstance(format, str) else dict(format)
        self.stencil = flag(stencil, "`stencil`")
        self.depth = flag(depth, "`depth`") or self.stencil
        self.samples = samples
        self.period = None if period is None else positive(period, "period")
        self.step = None if step is None else positive(step, "step")
        self.__doc__ = setup.__doc__

    def __repr__(self) -> str:
        return f"<scene {self.name!r}, {self.size[0]}x{self.size[1]}>"

    @property
    def summary(self) -> str:
        """The first line of the function's docstring."""
        return (self.__doc__ or "").strip().partition("\n")[0]

    def __call__(self, device: Device) -> Draw:
        """Sets the scene up on a device, for a program that owns its loop or nests scenes."""
        draw = self.setup(device)
        if not callable(draw):
            raise Error(f"scene {self.name!r} must return its draw function, but returned {shown(draw)}")
        return draw

    def target(self, device: Device, size: Size | None = None) -> Target:
        """A new target of the kind that the scene draws to."""
        if not isinstance(device, api.Device):
            raise Error(f"a scene's target is made on a device, from `iso.open()`, not on {shown(device)}")
        width, height = self.size if size is None else checked_size(size)
        return device.target(
            width, height, format=self.format, depth=self.depth, stencil=self.stencil, samples=self.samples
        )


def color_formats(scene: SceneBase) -> Mapping[str, str]:
    """By the name of the image. The first is the picture."""
    return {"color": scene.format} if isinstance(scene.format, str) else scene.format
