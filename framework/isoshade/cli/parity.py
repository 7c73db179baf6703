from __future__ import annotations

import sys
from contextlib import ExitStack, redirect_stdout
from itertools import product
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import click

from isoshade import api
from isoshade.cli import options
from isoshade.errors import Error

if TYPE_CHECKING:
    from isoshade.api.opening import Raster
    from isoshade.testing import Outcome
    from isoshade.testing.report import ParityReport


@click.command()
@click.argument("references", metavar="[SCENE]...", nargs=-1)
@click.option(
    "--backend", "names", metavar="NAME", multiple=True, help="May be repeated. [default: all that work]"
)
@options.device
@click.option(
    "--raster",
    "rasters",
    type=options.RASTERISERS,
    multiple=True,
    help="Give both to compare them. [default: by the kind of device]",
)
@click.option(
    "--report",
    "folder",
    type=options.OutputPath(folder=True),
    help="Write a page of pictures and differences, index.html, in this folder.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON; all else goes to standard error.")
def parity(
    references: tuple[str, ...],
    names: tuple[str, ...],
    device: str | None,
    rasters: tuple[Raster, ...],
    folder: Path | None,
    as_json: bool,
) -> None:
    """Check back ends against the scenes' expectations and each other.

    Exits with 1 on a difference. With no SCENE, checks every installed one.
    """
    import json

    from isoshade.recording.files import replacing, writing
    from isoshade.testing.report import as_data, as_page

    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        report = _run(references, names, device, rasters)
        click.echo(report.summary())
    if as_json:
        click.echo(json.dumps(as_data(report), indent=2))
    if folder:
        page = folder / "index.html"
        with writing(page):
            folder.mkdir(parents=True, exist_ok=True)
        with replacing(page) as draft:
            draft.write_text(as_page(report), "utf-8", "replace")
    click.get_current_context().exit(0 if report.ok() else 1)


def _run(
    references: tuple[str, ...], names: tuple[str, ...], device: str | None, rasters: tuple[Raster, ...]
) -> ParityReport:
    from isoshade import plugins
    from isoshade.scenes.loading import find_scene
    from isoshade.testing.parity import check_parity, labels_of
    from isoshade.testing.report import ParityReport

    scenes = [*map(find_scene, references)] or [*plugins.scenes().values()]
    for problem in plugins.problems():
        click.echo(f"warning: {problem}", err=True)
    rows = []
    with ExitStack() as stack:
        devices, unavailable = _open_devices(stack, names, device, rasters)
        scene_margin = max((len(scene.name) for scene in scenes), default=0)
        name_margin = max(map(len, labels_of(devices)))
        for scene in scenes:
            rows.append(check_parity(scene, devices))
            for outcome in rows[-1]:
                click.echo(
                    f"{scene.name:{scene_margin}}  {outcome.backend:{name_margin}}  {_judged(outcome)}"
                )
    return ParityReport(rows, unavailable)


def _open_devices(
    stack: ExitStack, names: tuple[str, ...], device: str | None, rasters: tuple[Raster, ...]
) -> tuple[list[api.Device], dict[str, str]]:
    """The devices that open, and why the others do not. A back end that was named must open."""
    from isoshade import plugins
    from isoshade.testing.parity import allowance_for

    devices, unavailable = [], {}
    for name, raster in dict.fromkeys(product(names or plugins.backends(), rasters or [None])):
        label = f"{name}/{raster}" if len(set(rasters)) > 1 else name
        try:
            devices.append(stack.enter_context(api.open(name, device, raster)))
        except Error as error:
            if names:
                raise
            unavailable[label] = str(error)
            click.echo(f"{label}: unavailable\n{indent(unavailable[label], '  ')}")
        else:
            click.echo(f"{label}: {devices[-1].info.adapter.name}")
            if allowance := allowance_for(devices[-1].info):
                click.echo(f"  {allowance}")
    if not devices:
        raise click.ClickException("no back end works, so nothing was checked")
    return devices, unavailable


def _judged(outcome: Outcome) -> str:
    if outcome.failures:
        return "FAILED\n" + indent("\n".join(outcome.failures), "    ")
    if outcome.unsupported:
        return f"skipped: {outcome.unsupported}"
    checks = sum(len(shot.moment.checks) for shot in outcome.shots)
    differences = [difference for shot in outcome.shots for _, difference in shot.differences]
    notes = [f"checks: {checks}"]
    if differences:
        notes.append(f"largest difference: {max(difference.levels.max() for difference in differences):.3g}")
    if on_edges := sum(difference.on_edges for difference in differences):
        notes.append(f"edge pixels excused: {on_edges}")
    return f"ok  ({'; '.join(notes)})"
