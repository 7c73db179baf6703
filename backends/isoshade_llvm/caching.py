"""Keys for the disk cache. This imports neither LLVM nor the emitter, as a hit needs neither."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path

import llvmlite

from isoshade import ir
from isoshade.backend import Program, disk_cache


def cached(processor: str, program: Program | None, build: Callable[[], bytes]) -> bytes:
    """What `build` makes of a program, or of none, for a processor that is named with all that matters."""
    key = [_source_digest(), llvmlite.__version__, processor]
    if program:
        key += [
            *map(ir.digest, program.modules),
            str([(each.binding, each.written) for each in program.buffers]),
        ]
        key.append(str(program.uniform_size))
    return disk_cache.cached(" ".join(key), build)


@cache
def _source_digest() -> str:
    """Of this package, so that no change to the emitter can meet code that was compiled before it."""
    files = sorted(path for path in Path(__file__).parent.rglob("*") if path.suffix in (".py", ".ll"))
    return sha256(b"\0".join(map(Path.read_bytes, files))).hexdigest()
