"""The stages and accesses that barriers and render passes order."""

from typing import NamedTuple

from isoshade_vulkan.device.api import lib


class SyncScope(NamedTuple):
    stages: int
    writes: int
    reads: int

    @property
    def accesses(self) -> int:
        return self.writes | self.reads

    def __or__(self, other: "SyncScope") -> "SyncScope":
        return SyncScope(self.stages | other.stages, self.writes | other.writes, self.reads | other.reads)


# Only the host writes uniform blocks, and a submit makes that visible, so no barrier need flush their cache.
_SHADER_READS = lib.VK_ACCESS_SHADER_READ_BIT

HOST = SyncScope(lib.VK_PIPELINE_STAGE_HOST_BIT, 0, lib.VK_ACCESS_HOST_READ_BIT)
COPY = SyncScope(
    lib.VK_PIPELINE_STAGE_TRANSFER_BIT, lib.VK_ACCESS_TRANSFER_WRITE_BIT, lib.VK_ACCESS_TRANSFER_READ_BIT
)
COMPUTE = SyncScope(lib.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, lib.VK_ACCESS_SHADER_WRITE_BIT, _SHADER_READS)
ATTACHMENTS = SyncScope(
    lib.VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT
    | lib.VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT
    | lib.VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
    lib.VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT | lib.VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT,
    lib.VK_ACCESS_COLOR_ATTACHMENT_READ_BIT | lib.VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_READ_BIT,
)
DRAW_RESOURCES = SyncScope(
    lib.VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT
    | lib.VK_PIPELINE_STAGE_VERTEX_INPUT_BIT
    | lib.VK_PIPELINE_STAGE_VERTEX_SHADER_BIT
    | lib.VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT,
    lib.VK_ACCESS_SHADER_WRITE_BIT,
    _SHADER_READS
    | lib.VK_ACCESS_INDIRECT_COMMAND_READ_BIT
    | lib.VK_ACCESS_INDEX_READ_BIT
    | lib.VK_ACCESS_VERTEX_ATTRIBUTE_READ_BIT,
)
INDIRECT_COMPUTE = COMPUTE | SyncScope(
    lib.VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, 0, lib.VK_ACCESS_INDIRECT_COMMAND_READ_BIT
)
OUTSIDE_PASSES = COPY | INDIRECT_COMPUTE
DEVICE = OUTSIDE_PASSES | ATTACHMENTS | DRAW_RESOURCES
