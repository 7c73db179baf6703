"""Keys for the disk cache. This imports neither LLVM nor the emitter, as a hit needs neither."""

from collections.abc import Callable
from pathlib import Path

import llvmlite

from isoshade import ir
from isoshade.backend import Program, disk_cache

_MAKERS = Path(__file__).parent, Path(ir.__file__).parent


def cached(processor: str, program: Program | None, build: Callable[[], bytes]) -> bytes:
    """What `build` makes of a program, or of none, for a processor that is named with all that matters."""
    key = [disk_cache.stamp_of(*_MAKERS), llvmlite.__version__, processor]
    if program:
        key += [
            *map(ir.digest, program.modules),
            str([(each.binding, each.written) for each in program.buffers]),
        ]
        key.append(str(program.uniform_size))
    return disk_cache.cached(" ".join(key), build)
