"""Output files that appear complete or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from isoshade.errors import Error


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
        beside = None if _is_stream(path) else Path(os.path.realpath(path)).parent
        scratch = TemporaryDirectory(prefix=".isoshade-", dir=beside)
    with scratch as folder:
        yield Path(folder)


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
