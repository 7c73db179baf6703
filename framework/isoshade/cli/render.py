import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from isoshade.cli import options

if TYPE_CHECKING:
    from isoshade.api.opening import Raster


def parse_pixel(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([0-9]{1,9}), ?([0-9]{1,9})", text)):
        raise click.BadParameter(f"{text!r} is not X,Y, such as 128,80")
    return int(match[1]), int(match[2])


@click.command()
@options.scene
@click.option("-o", "--output", type=options.OutputPath(), help="A .png, .jpg, .npy, ... file.")
@click.option("--time", default=0.0, show_default=True, help="In seconds.")
@click.option(
    "--pixel",
    metavar="X,Y",
    callback=parse_pixel,
    help="Call the Python fragment function for this pixel, so that its print and breakpoint calls work.",
)
@click.option("--bits", type=click.Choice([8, 16]), help="For each channel of a .png. [default: 8]")
@options.size
@options.for_drawing
def render(
    reference: str,
    output: Path | None,
    time: float,
    pixel: tuple[int, int] | None,
    bits: int | None,
    size: tuple[int, int] | None,
    params: dict[str, Any],
    channels: dict[str, Path],
    media: Path | None,
    backend: str | None,
    device: str | None,
    raster: "Raster | None",
) -> None:
    """Draw one frame of a scene into a file, or debug one of its pixels."""
    from isoshade.cli.finding import find_scene
    from isoshade.frames.devices import DeviceChoice
    from isoshade.frames.stream import prepare
    from isoshade.pictures.writing import picture_writer
    from isoshade.recording.files import check_writable, replacing

    def picture() -> Any:
        scene = find_scene(
            reference, channels, media, linear=output is not None and output.suffix.lower() == ".exr"
        )
        if pixel is None:
            return scene.render(time, params=params, size=size, backend=backend, device=device, raster=raster)
        from bdb import BdbQuit

        from isoshade.debug import debug_frame

        x, y = pixel
        try:
            with DeviceChoice(backend, device, raster).opened() as open_device:
                fragments, pixels = debug_frame(
                    prepare(scene, open_device, size), time, params, x, y, click.echo
                )
        except BdbQuit:
            raise click.Abort from None
        covered = "" if fragments else "no fragment covers it; "
        click.echo(f"pixel ({x}, {y}): {covered}the picture holds {pixels[y, x].tolist()}")
        return pixels

    if output is None:
        if pixel is None:
            raise click.UsageError("Missing option '-o' / '--output'.")
        picture()
        return
    save = picture_writer(output, bits)
    check_writable(output)
    pixels = picture()
    with replacing(output) as draft:
        save(pixels, draft)
