from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from isoshade.cli import options

if TYPE_CHECKING:
    from isoshade.api.opening import Raster


@click.command()
@options.scene
@click.option("--size", metavar="WxH", callback=options.parse_size, help="Of the window. [default: 800x600]")
@click.option("--time", type=float, help="Hold the clock still at this many seconds.")
@click.option("--frames", type=int, help="Close after this many frames.")
@click.option("--no-reload", is_flag=True, help="Do not watch the scene's files.")
@options.for_drawing
def show(
    reference: str,
    size: tuple[int, int] | None,
    time: float | None,
    frames: int | None,
    no_reload: bool,
    params: dict[str, Any],
    channels: dict[str, Path],
    media: Path | None,
    backend: str | None,
    device: str | int | None,
    raster: "Raster | None",
) -> None:
    """Show a scene in a window, and reload it whenever its files are saved.

    Escape closes, space pauses, S saves a screenshot, F1 hides the controls, and F11 fills the screen.
    """
    from isoshade.cli.finding import find_scene
    from isoshade.scenes.loading import is_toy, split_reference
    from isoshade.viewer.player import ShowOptions
    from isoshade.viewer.show import show_reference

    path = split_reference(reference)[0]
    reload = not no_reload and (path is not None or is_toy(reference))
    find = partial(find_scene, channels=channels, media=media, turning=False)
    show_reference(
        reference, find, path, reload, ShowOptions(size, time, frames, backend, device, raster, params)
    )
