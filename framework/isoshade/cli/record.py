import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from isoshade.cli import options

if TYPE_CHECKING:
    from isoshade.api.opening import Raster


@click.command()
@options.scene
@click.option(
    "-o",
    "--output",
    required=True,
    type=options.OutputPath(),
    help="A .gif, .apng or .mp4 file, or DIR/%04d.png.",
)
@click.option(
    "--frames", default=120, show_default=True, help="They cover the scene's period, if it has one."
)
@click.option("--fps", default=30.0, show_default=True, help="Frames played each second.")
@options.size
@options.for_drawing
def record(
    reference: str,
    output: Path,
    frames: int,
    fps: float,
    size: tuple[int, int] | None,
    params: dict[str, Any],
    channels: dict[str, Path],
    media: Path | None,
    backend: str | None,
    device: str | None,
    raster: "Raster | None",
) -> None:
    """Record a scene as a clip."""
    from isoshade.cli.finding import find_scene

    with _stopping_as_ctrl_c_does():
        find_scene(reference, channels, media).record(
            output,
            frames=frames,
            fps=fps,
            params=params,
            size=size,
            backend=backend,
            device=device,
            raster=raster,
        )


@contextmanager
def _stopping_as_ctrl_c_does() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP remove the unfinished clip, as Ctrl-C does, unless `nohup` ignores them."""
    stops = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    fatal = [each for each in stops if signal.getsignal(each) == signal.SIG_DFL]
    for each in fatal:
        signal.signal(each, signal.default_int_handler)
    try:
        yield
    finally:
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)
