"""Bad input gets one message and a non-zero exit, and an existing output file stays as it was."""

import errno

import pytest
from PIL import Image

from support.command_line import isoshade, python, refusal
from support.sample_scenes import FLAT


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
        ("render spin -o absent/new.png", "cannot write absent/new.png: No such file or directory"),
        ("render spin -o old.png/new.png", "cannot write old.png/new.png: Not a directory"),
        ("render spin -o folder.png", "is a directory"),
        ("record spin --frames 0 -o old.gif", "frames must be a whole number above zero"),
        ("record spin --frames 99999999999 -o old.gif", "may have 10,000,000 frames"),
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
    return refusal("render", "bad.py", "-o", "old.png").replace(f"{workdir}/", "")


def test_a_syntax_error_is_shown_in_place(workdir):
    assert complaint_about(workdir, "x = 1\ny = [1, 2)\n") == (
        "SyntaxError: closing parenthesis ')' does not match opening parenthesis '['\n"
        " --> bad.py:2:10\n"
        "2 | y = [1, 2)\n"
        "  |          ^"
    )


def test_an_exception_in_a_sibling_shows_the_way_to_it(workdir):
    (workdir / "sibling.py").write_text("import json\ndef load():\n    return 'é', json.loads('')\n")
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


def test_a_binary_file_is_one_message(workdir):
    (workdir / "bad.py").write_bytes(bytes(range(256)))
    assert "null bytes" in refusal("render", "bad.py", "-o", "old.png")


def test_integer_pixels_are_not_passed_off_as_a_picture(workdir):
    source = "import isoshade as iso\nids = iso.Scene(lambda device: lambda frame: None, format='r32i')"
    assert "save them as .npy" in complaint_about(workdir, source)


def test_a_full_disk_keeps_the_old_file(monkeypatch):
    def save_half(image, path, **options):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Image.Image, "save", save_half)
    assert refusal("render", "flat.py", "-o", "old.png") == "cannot write old.png: No space left on device"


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
