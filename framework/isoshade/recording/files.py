"""Output files that appear complete or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir

from isoshade.errors import Error

# On Windows a file takes its access list from the folder that it is made in, and keeps it when it is moved.
# So a draft from a private folder would stay private.
_SCRATCH_MODE = 0o777 if os.name == "nt" else 0o700


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Within the block, a failure of the file system is an `Error` that names `path`."""
    try:
        yield
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from error


def refuse_protected(path: Path) -> None:
    if path.is_dir():
        raise Error(f"cannot write {path}: it is a folder")
    if path.exists() and not os.access(path, os.W_OK):  # renaming over it would succeed
        raise Error(f"cannot write {path}: it is read-only")


def check_writable(path: Path) -> None:
    """Lets a bad path fail before the work, and not after it."""
    with scratch_beside(path):
        pass


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """An empty folder, on the file system that `path` is on, that lasts as long as the block."""
    with writing(path):
        refuse_protected(path)
        beside = gettempdir() if _is_stream(path) else Path(os.path.realpath(path)).parent
        # Not `tempfile`'s folder: on Windows it takes a refusal for a name in use, and tries 2**31 more.
        folder = Path(beside, f".isoshade-{os.urandom(8).hex()}")
        folder.mkdir(_SCRATCH_MODE)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)  # a failure here would hide the block's own


def publish(draft: Path, path: Path) -> None:
    """Puts a finished file in its place in one step. A link is followed, and permissions are kept."""
    with writing(path):
        if not os.path.lexists(path):
            draft.replace(path)
            return
        if _is_stream(path):
            with draft.open("rb") as source, path.open("wb") as stream:
                shutil.copyfileobj(source, stream)
            return
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(os.path.realpath(path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which becomes `path` if the block succeeds."""
    with scratch_beside(path) as folder, writing(path):
        draft = folder / path.name
        yield draft
        publish(draft, path)


def _is_stream(path: Path) -> bool:
    """A pipe or device, such as /dev/stdout, which must be written to and never replaced."""
    return path.exists() and not path.is_file()
