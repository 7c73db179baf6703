"""Bad input gets one message and a non-zero exit, and an existing output file stays as it was."""

import bdb
import errno
import os
import sys
from unittest.mock import Mock

import pytest
from PIL import Image

from support.command_line import isoshade, python, refusal
from support.sample_scenes import FLAT

# Windows has its own words, in the user's language.
NO_FOLDER, NOT_A_FOLDER = ("", "") if os.name == "nt" else ("No such file or directory", "Not a directory")


@pytest.fixture(autouse=True)
def outputs_survive(workdir):
    (workdir / "flat.py").write_text(FLAT)
    (workdir / "folder.png").mkdir()
    for name in "old.png", "old.gif":
        (workdir / name).write_text("precious")
    yield
    left = {path.name for path in workdir.iterdir() if path.suffix != ".py"} - {"__pycache__"}
    assert left == {"old.png", "old.gif", "folder.png"}
    assert (workdir / "old.png").read_text() == (workdir / "old.gif").read_text() == "precious"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("render spinn -o old.png", "did you mean 'spin'?"),
        ("render absent.py -o old.png", "cannot read absent.py"),
        ("render spin --backend metal -o old.png", "no back end named 'metal'"),
        ("render spin --backend vulkan --device 77 -o old.png", "77"),
        ("render spin --backend gl --device voodoo -o old.png", "voodoo"),
        ("render spin --size 100 -o old.png", "not WIDTHxHEIGHT"),
        ("render spin --size -3x4 -o old.png", "not WIDTHxHEIGHT"),
        ("render spin --size 0x4 -o old.png", "at least 1x1"),
        ("render spin --size 900000x900000 -o old.png", "900,000, past the limit"),
        ("render spin --time nan -o old.png", "finite"),
        ("render spin --time soon -o old.png", "'soon' is not a valid float"),
        ("render spin", "--output"),
        ("render spin -o new.docx", "end its name with one of .png"),
        ("render spin -o absent/new.png", f"absent{os.sep}new.png: {NO_FOLDER}"),
        ("render spin -o old.png/new.png", f"old.png{os.sep}new.png: {NOT_A_FOLDER}"),
        ("render spin --output=", "the name is empty"),
        ("compile flat.py:shade -o ./flat.py", "it is the shader's own source"),
        ("render spin -o folder.png", "is a directory"),
        ("record spin --frames 0 -o old.gif", "frames must be from 1 to"),
        ("record spin --frames 99999999999 -o old.gif", "from 1 to 10000000,"),
        ("record spin --fps 0 -o old.gif", "fps must be above zero"),
        ("record spin --fps 60 -o old.gif", "to 50 frames a second, not 60"),
        ("record spin --backend metal -o old.gif", "no back end named 'metal'"),
        ("record spin -o new.avi", "end its name with .gif"),
        ("compile spin -o old.png", "FILE.py:NAME"),
        ("compile flat.py:flat -o old.png", "'flat' in flat.py is not a shader"),
        ("compile flat.py:shade --to hlsl -o old.png", "hlsl"),
        ("parity spin nothing", "no scene named 'nothing'"),
        ("parity --backend metal", "no back end named 'metal'"),
        ("paint", "No such command"),
    ],
)
def test_a_bad_argument_is_named(command, message):
    assert message in refusal(*command.split())


def complaint_about(workdir, source):
    (workdir / "bad.py").write_text(source)
    return refusal("render", "bad.py", "-o", "old.png").replace(f"{workdir}{os.sep}", "")


def test_a_syntax_error_is_shown_in_place(workdir):
    assert complaint_about(workdir, "x = 1\ny = [1, 2)\n") == (
        "SyntaxError: closing parenthesis ')' does not match opening parenthesis '['\n"
        " --> bad.py:2:10\n"
        "2 | y = [1, 2)\n"
        "  |          ^"
    )


def test_an_exception_in_a_sibling_shows_the_way_to_it(workdir):
    (workdir / "sibling.py").write_text("import json\ndef load():\n    return 'é', json.loads('')\n", "utf-8")
    assert complaint_about(workdir, "import sibling\nsibling.load()\n") == (
        "JSONDecodeError: Expecting value: line 1 column 1 (char 0)\n"
        " --> sibling.py:3:17\n"
        "3 |     return 'é', json.loads('')\n"
        "  |                 ^^^^^^^^^^^^^^\n"
        "note: called from here\n"
        " --> bad.py:2:1\n"
        "2 | sibling.load()\n"
        "  | ^^^^^^^^^^^^^^"
    )


@pytest.mark.parametrize(
    ("old", "new", "start", "line"),
    [
        ("frame.time", "open('absent')", "FileNotFoundError", 15),
        ("blue=frame", "bleu=frame", "", 15),
        ("0.4, blue", "0.4, bleu", "", 7),
        ("import isoshade as iso", "import sys; sys.exit(0)", "SystemExit: 0", 1),
        ("import isoshade as iso", "def f(): f()\nf()", "RecursionError", 1),
    ],
)
def test_a_failure_in_a_users_file_points_at_its_line(workdir, old, new, start, line):
    message = complaint_about(workdir, FLAT.replace(old, new))
    assert message.startswith(start)
    assert f"--> bad.py:{line}:" in message
    assert len(message.splitlines()) < 12


@pytest.mark.parametrize(
    "contents",
    [bytes(range(256)), FLAT.encode("utf-16"), b"# \xe9\n" + FLAT.encode(), FLAT.encode() + b"# \xe9\n"],
    ids=["binary", "utf-16", "latin-1 first", "latin-1 last"],
)
def test_a_file_that_is_not_python_text_is_named(workdir, contents):
    (workdir / "bad.py").write_bytes(contents)
    assert refusal("render", "bad.py", "-o", "old.png").startswith("cannot read bad.py: save it as UTF-8")


@pytest.mark.parametrize(
    "command", ["render flat.py -o old.png", "record flat.py -o old.gif", "compile flat.py:shade -o old.png"]
)
def test_a_read_only_file_is_not_replaced(monkeypatch, command):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root may write anything
    assert refusal(*command.split()).endswith(": it is read-only")


def test_closed_standard_output_is_named():
    program = "import sys; from isoshade.cli import main; sys.stdout = None; main()"
    done = python("-c", program, "compile", "flat.py:shade", "--to", "spirv")
    assert (done.returncode, done.stderr) == (1, "Error: standard output is closed: give -o FILE\n")


def test_quitting_the_debugger_is_quiet(workdir, monkeypatch):
    monkeypatch.setattr(sys, "breakpointhook", Mock(side_effect=bdb.BdbQuit))
    (workdir / "bad.py").write_text(FLAT.replace("    return vec4", "    breakpoint()\n    return vec4"))
    result = isoshade("render", "bad.py", "--pixel", "0,0", "--backend", "numpy", "-o", "old.png")
    assert (result.exit_code, result.stderr) == (1, "Aborted!\n")


def test_integer_pixels_are_not_passed_off_as_a_picture(workdir):
    source = "import isoshade as iso\nids = iso.Scene(lambda device: lambda frame: None, format='r32i')"
    assert "save them as .npy" in complaint_about(workdir, source)


def test_a_full_disk_keeps_the_old_file(workdir, monkeypatch):
    def save_half(image, path, **options):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Image.Image, "save", save_half)
    assert (
        refusal("render", "flat.py", "-o", "old.png")
        == f"cannot write {workdir / 'old.png'}: No space left on device"
    )


def test_ctrl_c_is_quiet(workdir):
    (workdir / "bad.py").write_text("raise KeyboardInterrupt")
    result = isoshade("render", "bad.py", "-o", "old.png")
    assert (result.exit_code, result.output.strip()) == (1, "Aborted!")


def test_a_real_process_shows_a_traceback_only_when_asked(workdir):
    (workdir / "bad.py").write_text("1 / 0")
    plain = python("-m", "isoshade", "render", "bad.py", "-o", "old.png")
    assert (plain.returncode, plain.stdout) == (1, "")
    assert plain.stderr.startswith("Error: ZeroDivisionError: division by zero\n")
    assert "Traceback" not in plain.stderr
    assert "Traceback" in python("-m", "isoshade", "--traceback", "render", "bad.py", "-o", "old.png").stderr
