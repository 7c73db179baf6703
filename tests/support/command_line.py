"""Runs the `isoshade` command, in this process or in a new one."""

import os
import subprocess
import sys

from click.testing import CliRunner

from isoshade.cli import main

# The environment of a machine that has the loaders, but no driver for them to load.
NO_DRIVERS = dict.fromkeys(
    ("VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"), "/nonexistent.json"
) | {"DISPLAY": ""}


def isoshade(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def succeeds(*arguments):
    """What a command prints."""
    result = isoshade(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def refusal(*arguments):
    """The one message of a command that must fail."""
    result = isoshade(*arguments)
    assert result.exit_code != 0, result.output
    assert result.stderr.count("Error: ") >= 1
    assert "Traceback" not in result.output
    return result.stderr.partition("Error: ")[2].rstrip("\n")


def python(*arguments, **variables):
    """A finished Python process, run with some more environment variables."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=300)
