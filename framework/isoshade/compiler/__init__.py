"""From front-end modules to the programs that back ends run.

Whatever must be equal everywhere is decided here, once: how stages meet, where values lie in memory,
binding numbers, and what an index out of range does.
"""

from isoshade.compiler.batching import Batching, batch_method
from isoshade.compiler.clipping import clip_distances
from isoshade.compiler.compilation import Compilation, Profile
from isoshade.compiler.compute import GROUPS_IN_A_ROW, SIZE_WORD, ComputeVariant, default_workgroup
from isoshade.compiler.corners import OF_THE_PRIMITIVE, Unindexing
from isoshade.compiler.expansion import Expander
from isoshade.compiler.graphics import GraphicsVariant, merged_members
from isoshade.compiler.layout import (
    UNORM_STEP,
    WordFormat,
    element_of,
    leaves_of,
    scalars_in,
    shared_bytes,
    words_in,
)
from isoshade.compiler.link import Linked, declared_in
from isoshade.compiler.pictures import needs_picture
from isoshade.compiler.resources import ResourceVariant
from isoshade.compiler.uniforms import Implicit, UniformField
from isoshade.compiler.workarounds import apply_workarounds
from isoshade.compiler.workarounds.loop_checks import add_loop_checks
from isoshade.compiler.workarounds.loop_limit import LOOP_ALLOWANCE
from isoshade.compiler.workarounds.tables import move_tables_to_buffer

__all__ = [
    "GROUPS_IN_A_ROW",
    "LOOP_ALLOWANCE",
    "OF_THE_PRIMITIVE",
    "SIZE_WORD",
    "UNORM_STEP",
    "Batching",
    "Compilation",
    "ComputeVariant",
    "Expander",
    "GraphicsVariant",
    "Implicit",
    "Linked",
    "Profile",
    "ResourceVariant",
    "UniformField",
    "Unindexing",
    "WordFormat",
    "add_loop_checks",
    "apply_workarounds",
    "batch_method",
    "clip_distances",
    "declared_in",
    "default_workgroup",
    "element_of",
    "leaves_of",
    "merged_members",
    "move_tables_to_buffer",
    "needs_picture",
    "scalars_in",
    "shared_bytes",
    "words_in",
]
