"""The faults of drivers that isoshade can work around, by name, and which drivers have them.

This is the only place that reads a driver's version text.
"""

import os
import re
from typing import Literal, TypeAlias

Workaround: TypeAlias = Literal[
    # The compiler applies these. Each has a file in `compiler/workarounds` that describes the fault.
    "flat_nesting",
    "llvmpipe_loops",  # its shaders may be given one more buffer, in any stage, and add to its first uint
    "large_arrays_in_loops",
    "tables_in_buffer",
    "hidden_loop_exits",
    "hidden_zeros",
    "extremes_as_choices",
    "logic_as_choices",
    "loop_tests_in_body",
    "matrices_as_arrays",
    "scissor_in_shader",
    # The OpenGL back end applies these itself.
    "mutable_tables",
    "half_depth_bias",
    "wait_for_drawn_images",
]

_FIRST_SOUND_MESA = (26, 2)  # 22.3 has the faults, and the versions between are taken to have them too

_ANY_MESA: set[Workaround] = {"flat_nesting", "hidden_zeros", "scissor_in_shader"}
_ANY_MESA_SOFTWARE: set[Workaround] = {"wait_for_drawn_images"}
_OLD_MESA_HARDWARE: set[Workaround] = {"hidden_loop_exits"}
_NVIDIA_VULKAN: set[Workaround] = {"extremes_as_choices", "hidden_loop_exits", "hidden_zeros"}
_OLD_MESA_SOFTWARE: set[Workaround] = {"llvmpipe_loops", "large_arrays_in_loops", "tables_in_buffer"}
_NVIDIA_OPENGL: set[Workaround] = {
    "hidden_zeros",
    "extremes_as_choices",
    "logic_as_choices",
    "loop_tests_in_body",
    "matrices_as_arrays",
    "tables_in_buffer",
    "mutable_tables",
    "half_depth_bias",
}


def configure_mesa() -> None:
    """Comes before a driver is loaded. Mesa takes this setting only from the environment.

    Its software drivers have a shortcut for simple shaders on 8-bit targets, which in 26.2 mixes up the
    channels of a blend constant.
    """
    flags = os.environ.get("LP_PERF", "")
    if "no_rast_linear" not in flags:
        os.environ["LP_PERF"] = f"{flags},no_rast_linear".lstrip(",")


def known_workarounds(version: str, hardware: bool) -> frozenset[Workaround]:
    """What is needed by the driver that describes itself as `version`."""
    if mesa := re.search(r"Mesa (\d+)\.(\d+)", version):
        always = _ANY_MESA if hardware else _ANY_MESA | _ANY_MESA_SOFTWARE
        if (int(mesa[1]), int(mesa[2])) >= _FIRST_SOUND_MESA:
            return frozenset(always)
        return frozenset(always | (_OLD_MESA_HARDWARE if hardware else _OLD_MESA_SOFTWARE))
    if "NVIDIA" in version:
        return frozenset(_NVIDIA_VULKAN if "Vulkan" in version else _NVIDIA_OPENGL)
    return frozenset()
