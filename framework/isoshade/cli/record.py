import signal
from pathlib import Path

import click

from isoshade.cli import options


@click.command()
@options.scene
@click.option(
    "-o", "--output", required=True, type=options.FILE, help="A .gif, .apng or .mp4 file, or DIR/%04d.png."
)
@click.option(
    "--frames", default=120, show_default=True, help="They cover the scene's period, if it has one."
)
@click.option("--fps", default=30.0, show_default=True, help="Frames played each second.")
@options.size
@options.backend
@options.device
def record(
    reference: str,
    output: Path,
    frames: int,
    fps: float,
    size: tuple[int, int] | None,
    backend: str | None,
    device: str | None,
) -> None:
    """Record a scene as a clip."""
    from isoshade.scenes.loading import find_scene

    # Being told to stop tidies up just as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        find_scene(reference).record(
            output, frames=frames, fps=fps, size=size, backend=backend, device=device
        )
    finally:
        signal.signal(signal.SIGTERM, previous)
