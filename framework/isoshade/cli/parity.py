from collections import Counter
from contextlib import ExitStack
from textwrap import indent
from typing import TYPE_CHECKING

import click

from isoshade.cli import options

if TYPE_CHECKING:
    from isoshade import Device
    from isoshade.testing import Outcome


@click.command()
@click.argument("references", metavar="[SCENE]...", nargs=-1)
@click.option(
    "--backend", "names", metavar="NAME", multiple=True, help="May be repeated. [default: all that work]"
)
@options.device
@click.pass_context
def parity(
    context: click.Context, references: tuple[str, ...], names: tuple[str, ...], device: str | None
) -> None:
    """Check back ends against the scenes' expectations and each other.

    Exits with 1 on a difference. With no SCENE, checks every installed one.
    """
    from isoshade import plugins
    from isoshade.scenes.loading import find_scene
    from isoshade.testing import check_parity

    scenes = [*map(find_scene, references)] or [*plugins.scenes().values()]
    for problem in plugins.problems():
        click.echo(f"warning: {problem}", err=True)
    margin = max((len(scene.name) for scene in scenes), default=0)
    verdicts: Counter[str] = Counter()
    with ExitStack() as stack:
        devices = _open_devices(stack, names, device)
        name_margin = max(len(opened.backend) for opened in devices)
        for scene in scenes:
            for outcome in check_parity(scene, devices):
                verdict, detail = _judge(outcome)
                verdicts[verdict] += 1
                click.echo(f"{scene.name:{margin}}  {outcome.backend:{name_margin}}  {verdict}{detail}")
    click.echo(f"{verdicts['ok']} passed, {verdicts['FAILED']} failed, {verdicts['skipped']} skipped")
    context.exit(1 if verdicts["FAILED"] or not verdicts["ok"] else 0)


def _open_devices(stack: ExitStack, names: tuple[str, ...], device: str | None) -> "list[Device]":
    """A back end that was asked for by name must open."""
    import isoshade
    from isoshade import plugins
    from isoshade.scenes.explain import explain

    devices = []
    for name in dict.fromkeys(names) or sorted(
        plugins.backends(), key=lambda name: plugins.backend(name).rank
    ):
        try:
            devices.append(stack.enter_context(isoshade.open(name, device)))
        except Exception as error:
            if names:
                raise
            click.echo(f"{name}: unavailable\n{indent(explain(error), '  ')}")
        else:
            click.echo(f"{name}: {devices[-1].info.adapter.name}")
    if not devices:
        raise click.ClickException("no back end works, so nothing was checked")
    return devices


def _judge(outcome: "Outcome") -> tuple[str, str]:
    if outcome.failures:
        return "FAILED", "\n" + indent("\n".join(outcome.failures), "    ")
    if outcome.unsupported:
        return "skipped", f": {outcome.unsupported}"
    notes = [f"{sum(len(moment.checks) for moment in outcome.moments)} checks"]
    for other, differences in outcome.differences.items():
        pixels = sum(int((difference.levels > 0).sum()) for difference in differences)
        on_edges = sum(difference.on_edges for difference in differences)
        close = f"{pixels} pixels differ from {other} within tolerance, {on_edges} of them by an edge"
        notes.append(close if pixels else f"identical to {other}")
    return "ok", f"  ({'; '.join(notes)})"
