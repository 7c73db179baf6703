"""From front-end modules to the programs that back ends run.

Whatever must be equal everywhere is decided here, once: how stages meet, where values lie in memory,
binding numbers, and what an index out of range does.
"""

from isoshade.compiler.compute import default_workgroup, lower_compute
from isoshade.compiler.flaws import for_driver
from isoshade.compiler.flaws.scissor import with_scissor
from isoshade.compiler.graphics import GraphicsVariant, lower_graphics, merged_members
from isoshade.compiler.layout import (
    UNORM_STEP,
    Source,
    element_of,
    leaves_of,
    scalars_in,
    shared_bytes,
    words_in,
)
from isoshade.compiler.link import Linked, link, passed
from isoshade.compiler.resources import ResourceVariant
from isoshade.compiler.standalone import lower_alone
from isoshade.compiler.uniforms import Fact, UniformField

__all__ = [
    "UNORM_STEP",
    "Fact",
    "GraphicsVariant",
    "Linked",
    "ResourceVariant",
    "Source",
    "UniformField",
    "default_workgroup",
    "element_of",
    "for_driver",
    "leaves_of",
    "link",
    "lower_alone",
    "lower_compute",
    "lower_graphics",
    "merged_members",
    "passed",
    "scalars_in",
    "shared_bytes",
    "with_scissor",
    "words_in",
]
