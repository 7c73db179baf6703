"""The `isoshade` command. Each command imports what it needs only when it runs."""

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from isoshade.cli.backends import backends
from isoshade.cli.compile import compile_shader
from isoshade.cli.conformance import conformance
from isoshade.cli.parity import parity
from isoshade.cli.record import record
from isoshade.cli.render import render
from isoshade.cli.scenes import scenes
from isoshade.cli.show import show
from isoshade.errors import FallbackWarning


@contextmanager
def _fallback_in_one_line() -> Iterator[None]:
    usual = warnings.showwarning

    def shown(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if category is FallbackWarning:
            click.echo(f"Warning: {str(message).splitlines()[0]}", err=True)
        else:
            usual(message, category, *place)

    with warnings.catch_warnings():
        warnings.showwarning = shown  # type: ignore[assignment]
        yield


@contextmanager
def _arguments_hidden() -> Iterator[None]:
    """A user's file that reads `sys.argv` must not take this command's arguments for its own."""
    arguments, sys.argv = sys.argv, sys.argv[:1]
    try:
        yield
    finally:
        sys.argv = arguments


class _Commands(click.Group):
    """Turns any failure into one message."""

    def invoke(self, context: click.Context) -> Any:
        try:
            with _fallback_in_one_line(), _arguments_hidden():
                return super().invoke(context)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except (Exception, SystemExit) as error:  # a user's file that exits has not done what was asked
            if context.params["traceback"]:
                raise
            from isoshade.userfiles.explain import explain

            raise click.ClickException(explain(error)) from error


@click.group(
    cls=_Commands,
    commands=[backends, compile_shader, conformance, parity, record, render, scenes, show],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="isoshade")
@click.option("--traceback", is_flag=True, help="Show Python's traceback when something fails.")
def main(traceback: bool) -> None:
    """Write a shader as a typed Python function. Get the same pixels from every back end.

    SCENE is a name from `isoshade scenes`, or FILE.py, or FILE.py:NAME, or a Shadertoy.
    """
    # On Windows a pipe or a file gets a code page, which may lack a letter of a user's name for something.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors in ("strict", "surrogateescape"):
        sys.stdout.reconfigure(errors="backslashreplace")
