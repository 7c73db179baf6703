from pathlib import Path

import click

from isoshade.cli import options


@click.command()
@options.scene
@click.option("-o", "--output", required=True, type=options.FILE, help="A .png, .jpg, .npy, ... file.")
@click.option("--time", default=0.0, show_default=True, help="In seconds.")
@options.size
@options.backend
@options.device
def render(
    reference: str,
    output: Path,
    time: float,
    size: tuple[int, int] | None,
    backend: str | None,
    device: str | None,
) -> None:
    """Draw one frame of a scene into a file."""
    from isoshade.recording.files import replacing, writing
    from isoshade.recording.pictures import picture_writer
    from isoshade.scenes.loading import find_scene

    save = picture_writer(output)
    with replacing(output) as draft:
        pixels = find_scene(reference).render(time, size=size, backend=backend, device=device)
        with writing(output):
            save(pixels, draft)
