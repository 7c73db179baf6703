"""Numbers as GLSL writes them."""

import re
from functools import lru_cache

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.operations.numbers import UINT_MAX, as_int, single

_INTEGER = re.compile(r"(?:0x([0-9a-f]+)|(0[0-7]*)|([1-9][0-9]*))(u?)")
_FLOAT = re.compile(r"((?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+e[+-]?\d+)(f|lf)?")


@lru_cache(maxsize=1024)
def number(text: str) -> ir.Constant:
    if match := _FLOAT.fullmatch(text.lower()):
        if match[2] == "lf":
            raise ShaderError("doubles are not supported", help="drop the `lf`")
        return ir.Constant(ir.FLOAT, single(float(match[1])))
    if not (match := _INTEGER.fullmatch(text.lower())):
        raise ShaderError(f"`{text}` is not a number")
    value = int(match[1], 16) if match[1] else int(match[2], 8) if match[2] else int(match[3])
    if value > UINT_MAX:
        raise ShaderError(f"{text} does not fit in 32 bits", help="add `.0` to make it a float")
    return ir.Constant(ir.UINT, value) if match[4] else ir.Constant(ir.INT, as_int(value))
