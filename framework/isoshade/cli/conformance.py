import sys
from collections import Counter
from contextlib import redirect_stdout
from textwrap import indent
from typing import TYPE_CHECKING

import click

from isoshade.cli import options

if TYPE_CHECKING:
    from isoshade.api.opening import Raster
    from isoshade.conformance import Report, Result


@click.command()
@click.argument("patterns", metavar="[CASE]...", nargs=-1)
@options.backend
@options.device
@options.raster
@click.option("--json", "as_json", is_flag=True, help="Print every result as JSON.")
@click.option("-v", "--verbose", is_flag=True, help="Name each case on standard error as it starts.")
@click.pass_context
def conformance(
    context: click.Context,
    patterns: tuple[str, ...],
    backend: str | None,
    device: str | None,
    raster: "Raster | None",
    as_json: bool,
    verbose: bool,
) -> None:
    """Check that a back end does all that it declares.

    Exits with 1 on a failure. A CASE is a capability, or a part of a case's name; the default is all.
    """
    import json

    from isoshade.conformance import cases, check_backend

    chosen = cases(*patterns)
    with redirect_stdout(sys.stderr):  # what a back end prints is not part of the report
        report = check_backend(
            backend,
            device,
            chosen,
            lambda case: click.echo(case.name, err=True) if verbose else None,
            raster=raster,
        )
    click.echo(json.dumps(report.as_json(), indent=2) if as_json else _table(report))
    context.exit(0 if report.conforms else 1)


def _table(report: "Report") -> str:
    lines = [f"{report.backend}: {report.info.adapter.name}, {report.info.version}"]
    groups = report.by_capability()
    margin = max(map(len, groups))
    for capability, results in groups.items():
        lines.append(f"{capability:{margin}}  {_counted(results)}")
        for result in results:
            if result.verdict == "failed":
                lines.append(f"    FAILED {result.case}\n{indent(result.reason, ' ' * 8)}")
    return "\n".join([*lines, _counted(report.results)])


def _counted(results: "list[Result]") -> str:
    counts = Counter(result.verdict for result in results)
    parts = [f"{counts[verdict]} {verdict}" for verdict in ("passed", "failed") if counts[verdict]]
    if lacking := dict.fromkeys(result.lacks for result in results if result.lacks):
        parts.append(f"{counts['not declared']} not declared ({', '.join(lacking)})")
    return ", ".join(parts)
