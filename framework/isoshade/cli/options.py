"""Options that several commands share."""

import re
from pathlib import Path

import click


def parse_size(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([0-9]{1,9})[xX]([0-9]{1,9})", text)):
        raise click.BadParameter(f"{text!r} is not WIDTHxHEIGHT, such as 800x600")
    return int(match[1]), int(match[2])


FILE = click.Path(dir_okay=False, readable=False, path_type=Path)

scene = click.argument("reference", metavar="SCENE")
size = click.option("--size", metavar="WxH", callback=parse_size, help="In pixels. [default: the scene's]")
backend = click.option(
    "--backend", metavar="NAME", help="One from `isoshade backends`. [default: the best that works]"
)
device = click.option(
    "--device",
    metavar="NUMBER|NAME",
    help="A device's number in `isoshade backends`, or a part of its name.",
)
