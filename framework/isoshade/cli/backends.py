from __future__ import annotations

from textwrap import indent
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from isoshade.backend import Adapter, Backend


@click.command()
def backends() -> None:
    """List the back ends and their devices, and say how to fix those that do not work."""
    from isoshade import plugins

    for backend in plugins.backends().values():
        click.echo(_report(backend))
    click.echo(f"code targets: {', '.join(plugins.code_targets()) or 'none'}")
    for problem in plugins.problems():
        click.echo(f"problem: {problem}")


def _report(backend: Backend) -> str:
    import isoshade
    from isoshade.userfiles.explain import explain

    try:
        with isoshade.open(backend.name) as device:
            info = device.info
        adapters = [_line(adapter, adapter.number == info.adapter.number) for adapter in backend.adapters()]
        capabilities = ", ".join(sorted(info.capabilities)) or "triangles only"
    except (Exception, SystemExit) as error:  # a plugin's back end may fail in any way
        return f"{backend.name}: unavailable\n{indent(explain(error), '  ')}"
    return "\n  ".join(
        [
            f"{backend.name}: works, {info.version}",
            *adapters,
            f"rasteriser: {info.raster}",
            f"capabilities: {capabilities}",
        ]
    )


def _line(adapter: Adapter, default: bool) -> str:
    kind = "hardware" if adapter.hardware else "software"
    return f"device {adapter.number}: {adapter.name} [{kind}{', default' if default else ''}]"
