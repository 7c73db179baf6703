"""Bytes that were slow to make, kept on disk for the user's later processes.

Whatever goes wrong with the cache costs only time: a file that is damaged or cannot be read is a miss.
"""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

MOST_BYTES = 256 << 20

# Entries are spread over folders that each hold their share, so that no store lists them all.
_FOLDERS = 16
_BLOCK_BYTES = 4096  # the least that a file takes on disk
_CHECK_BYTES = sha256().digest_size


def cached(key: str, make: Callable[[], bytes]) -> bytes:
    """What is kept under `key`, or else what `make` gives, which is then kept."""
    data = get(key)
    if data is None:
        data = make()
        put(key, data)
    return data


def get(key: str) -> bytes | None:
    """The key must name everything that the bytes depend on, such as the version of what made them."""
    with suppress(OSError):
        path = _path_of(key)
        stored = path.read_bytes()
        data = stored[_CHECK_BYTES:]
        if stored[:_CHECK_BYTES] == _check(path, data):
            with suppress(OSError):
                os.utime(path)  # the least recently used go first
            return data
    return None


def put(key: str, data: bytes) -> None:
    with suppress(OSError):
        path = _path_of(key)
        partial = path.with_suffix(f".{os.urandom(8).hex()}")
        try:
            partial.write_bytes(_check(path, data) + data)
            partial.replace(path)  # so that another process finds all of it or none
        finally:
            partial.unlink(missing_ok=True)
        _trim(path.parent)


@cache
def stamp_of(*folders: Path) -> str:
    """A part of a key, which changes with any source file under the folders.

    It goes by sizes and times, as Python's own cache of bytecode does.
    """
    files = [path for each in folders for path in sorted(each.rglob("*.*")) if path.suffix in (".py", ".ll")]
    stamps = [(path.name, status.st_size, status.st_mtime_ns) for path in files for status in [path.stat()]]
    return sha256(repr(stamps).encode()).hexdigest()


def _path_of(key: str) -> Path:
    """Raises `OSError` unless there is a folder that is the user's alone: what it holds will be run."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    chosen = os.environ.get("ISOSHADE_CACHE")
    if chosen == "" or not (chosen or os.path.isabs(home)):
        raise FileNotFoundError("there is no cache")
    root = Path(chosen or Path(home, "isoshade"), "compiled")
    root.mkdir(0o700, parents=True, exist_ok=True)
    status = root.lstat()
    if os.name == "posix" and (
        status.st_uid != os.geteuid() or status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    ):
        raise PermissionError(f"{root} is not private")
    name = sha256(key.encode(errors="surrogatepass")).hexdigest()
    folder = root / str(int(name, 16) % _FOLDERS)
    folder.mkdir(exist_ok=True)
    return folder / name


def _check(path: Path, data: bytes) -> bytes:
    return sha256(path.name.encode() + data).digest()


def _trim(folder: Path) -> None:
    entries = []
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # another process is trimming too
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size + -status.st_size % _BLOCK_BYTES, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > MOST_BYTES // _FOLDERS:
            path.unlink(missing_ok=True)
