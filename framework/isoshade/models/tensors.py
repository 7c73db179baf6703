"""Which tensors the host may look at, and how numpy gets at their numbers."""

from typing import Any

import numpy as np

import isoshade as iso

_DLPACK_HOST = 1


def is_hidden(value: Any) -> bool:
    """Whether the host must not look at its numbers: they are on a GPU, or have a gradient."""
    if isinstance(value, iso.Argument) or getattr(value, "requires_grad", False):
        return True
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] != _DLPACK_HOST


def for_numpy(value: Any) -> Any:
    """numpy has no bfloat16 or 8-bit floats, so a tensor's own library turns those into float32."""
    if isinstance(value, list | tuple) and value and hasattr(value[0], "__dlpack__"):
        return [for_numpy(each) for each in value]
    dtype = str(getattr(value, "dtype", ""))
    if "bfloat16" in dtype or "float8" in dtype:
        return value.float() if hasattr(value, "float") else value.astype(np.float32)
    return value
