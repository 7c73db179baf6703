"""Options that several commands share."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

RASTERISERS = click.Choice(["driver", "kernels"])


def parse_size(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([0-9]{1,9})[xX]([0-9]{1,9})", text)):
        raise click.BadParameter(f"{text!r} is not WIDTHxHEIGHT, such as 800x600")
    return int(match[1]), int(match[2])


def parse_channels(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, Path]:
    for text in texts:
        if not re.fullmatch("([^=]+:)?[0-3]=.+", text):
            raise click.BadParameter(f"{text!r} is not [TAB:]N=IMAGE with N from 0 to 3, such as 0=wood.png")
    return {key: Path(file).expanduser() for key, file in (text.split("=", 1) for text in texts)}


def parse_params(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    from isoshade.frames.arguments import Unparsed

    for text in texts:
        if "=" not in text:
            raise click.BadParameter(f"{text!r} is not NAME=VALUE, such as radius=0.5")
    return {name.strip(): Unparsed(value) for name, value in (text.split("=", 1) for text in texts)}


class OutputPath(click.Path):
    """Made absolute at once, as the user's code may change folder."""

    def __init__(self, *, folder: bool = False, allow_dash: bool = False) -> None:
        super().__init__(file_okay=not folder, dir_okay=folder, readable=False, allow_dash=allow_dash)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the name is empty", param, ctx)
        if value == "-" and self.allow_dash:
            return None
        return Path(os.fsdecode(super().convert(value, param, ctx))).absolute()


scene = click.argument("reference", metavar="SCENE")
size = click.option("--size", metavar="WxH", callback=parse_size, help="In pixels. [default: the scene's]")
_params = click.option(
    "--set",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    callback=parse_params,
    help="Sets one of the scene's parameters; may be repeated.",
)
_channels = click.option(
    "--channel",
    "channels",
    metavar="[TAB:]N=IMAGE",
    multiple=True,
    callback=parse_channels,
    help="The image for a Shadertoy's iChannelN, in its Image tab or in TAB; may be repeated.",
)
_media = click.option(
    "--media",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of the files that a Shadertoy names. [default: the toy's own]",
)
backend = click.option(
    "--backend", metavar="NAME", help="One from `isoshade backends`. [default: the best that works]"
)
raster = click.option(
    "--raster",
    type=RASTERISERS,
    help="The driver's own rasteriser, or isoshade's, made of kernels. [default: by the kind of device]",
)
device = click.option(
    "--device",
    metavar="NUMBER|NAME",
    help="A device's number in `isoshade backends`, or a part of its name.",
)


def for_drawing(command: Callable[..., None]) -> Callable[..., None]:
    """The options of every command that draws one scene: its inputs, and the device."""
    for option in reversed((_params, _channels, _media, backend, device, raster)):
        command = option(command)
    return command
