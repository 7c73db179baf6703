"""What a user's file does to the process does not spoil the command that runs it."""

import signal
import sys

import pytest

from support.command_line import isoshade, python, succeeds
from support.sample_scenes import FLAT

ON_NUMPY = ("--backend", "numpy")


@pytest.mark.parametrize(
    ("command", "made"),
    [
        ("render moves.py --backend numpy -o a.png", "a.png"),
        ("record moves.py --backend numpy --frames 2 -o a.gif", "a.gif"),
        ("compile moves.py:shade -o a.frag", "a.frag"),
        ("parity moves.py --backend numpy --report page", "page/index.html"),
    ],
)
def test_output_goes_where_it_was_asked_for_though_the_file_changes_folder(workdir, command, made):
    (workdir / "assets").mkdir()
    (workdir / "moves.py").write_text(f"{FLAT}\nimport os\nos.chdir('assets')")
    succeeds(*command.split())
    assert (workdir / made).is_file()
    assert not list((workdir / "assets").iterdir())


@pytest.mark.parametrize("output", [(), ("-o", "-")])
def test_what_the_file_prints_is_not_part_of_its_code(workdir, output):
    (workdir / "chatty.py").write_text(f"{FLAT}\nprint('hello', flush=True)")
    result = isoshade("compile", "chatty.py:shade", "--to", "spirv", *output)
    assert result.stdout_bytes.startswith((0x07230203).to_bytes(4, "little"))
    assert result.stderr == "hello\n"


def test_the_file_is_not_given_the_commands_arguments(workdir, monkeypatch):
    command = ["isoshade", "render", "parses.py", "-o", "a.png", *ON_NUMPY]
    monkeypatch.setattr(sys, "argv", [*command])
    (workdir / "parses.py").write_text(f"{FLAT}\nimport argparse\nargparse.ArgumentParser().parse_args()")
    succeeds(*command[1:])
    assert sys.argv == command


def test_a_scene_that_exits_does_not_hide_the_others_from_parity(workdir):
    (workdir / "exits.py").write_text(FLAT.replace("frame.time", "__import__('sys').exit(0)"))
    result = isoshade("parity", "exits.py", "rgb", *ON_NUMPY)
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "1 passed, 1 failed, 0 skipped")


def test_a_name_that_the_outputs_encoding_lacks_is_escaped(workdir):
    (workdir / "greek.py").write_text(FLAT.replace("def flat", "def φ"), "utf-8")
    done = python("-m", "isoshade", "parity", "greek.py", *ON_NUMPY, PYTHONIOENCODING="cp1252")
    assert done.returncode == 0 and "\\u03c6" in done.stdout, done.stderr


def stopped_by(workdir, name, *command, program="from isoshade.cli import main; main()"):
    (workdir / "stops.py").write_text(
        "import signal\n" + FLAT.replace("frame.time", f"signal.raise_signal(signal.{name}) or 0.0")
    )
    done = python("-B", "-c", program, *command, "stops.py", *ON_NUMPY)
    return done.returncode, sorted(path.name for path in workdir.iterdir())


@pytest.mark.needs("posix")
def test_a_render_that_is_killed_leaves_nothing(workdir):
    assert stopped_by(workdir, "SIGTERM", "render", "-o", "a.png") == (-signal.SIGTERM, ["stops.py"])


@pytest.mark.parametrize(
    ("handler", "outcome"), [("SIG_DFL", (1, ["stops.py"])), ("SIG_IGN", (0, ["a.gif", "stops.py"]))]
)
@pytest.mark.needs("posix")
def test_losing_the_terminal_tidies_a_recording_away_unless_under_nohup(workdir, handler, outcome):
    program = f"from signal import *; signal(SIGHUP, {handler}); from isoshade.cli import main; main()"
    assert stopped_by(workdir, "SIGHUP", "record", "--frames", "2", "-o", "a.gif", program=program) == outcome
