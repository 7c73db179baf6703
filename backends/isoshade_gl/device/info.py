"""What a context can really do, as the framework wants to hear it."""

from isoshade.backend import (
    ALL_FORMATS,
    DEPTH,
    Adapter,
    Capability,
    DriverInfo,
    Format,
    FormatUse,
    Limits,
    known_workarounds,
)
from isoshade.ir import FLOAT
from isoshade_gl.glsl import LAYER_OUTPUT
from isoshade_gl.raw import enums as GL
from isoshade_gl.raw.functions import Functions

COMPUTE_VERSION = 430  # also of storage buffers, image sizes and multiple indirect draws

# OpenGL states no limit for a buffer, but counts vertices and indices in signed 32 bits.
_BUFFER_BYTES = (1 << 31) - 4
_IN_EVERY_VERSION: tuple[Capability, ...] = (
    "points",
    "lines",
    "textures",
    "depth_arrays",
    "indirect",
    "wraps_by_axis",
    "borders",
    "primitive_index",
    "last_vertex",
    "region_reads",
    "stencil",
    "depth_textures",
    "volume_targets",
    "blend_constants",
    "centroid",
    "layer_reads",
)


def driver_info(gl: Functions, adapter: Adapter, version: int, description: str) -> DriverInfo:
    compute = version >= COMPUTE_VERSION
    capabilities = set(_IN_EVERY_VERSION)
    limits = _drawing_limits(gl)
    if compute:
        capabilities |= {"storage", "images", "compute", "fragment_stores", "copies", "indirect_dispatch"}
        capabilities |= {"image_atomics", "image_copies"}
        if gl.integer(GL.MAX_VERTEX_SHADER_STORAGE_BLOCKS) and gl.integer(GL.MAX_VERTEX_IMAGE_UNIFORMS):
            capabilities.add("vertex_stores")
        if gl.integer(GL.MAX_VERTEX_SHADER_STORAGE_BLOCKS) and gl.has_extension(LAYER_OUTPUT):
            capabilities.add("layers")
        limits = _with_compute(gl, limits)
    formats = {name: _uses(gl, format, compute) for name, format in ALL_FORMATS.items()}
    text = f"OpenGL {description}"
    return DriverInfo(
        adapter,
        text,
        frozenset(capabilities),
        formats,
        limits,
        workarounds=known_workarounds(text, adapter.hardware),
        subpixel_bits=gl.integer(GL.SUBPIXEL_BITS),
    )


def _least(gl: Functions, *names: int) -> int:
    return min(map(gl.integer, names))


def _in_any_stage(gl: Functions, combined: int, *stages: int) -> int:
    """How many resources a program may have. One that both stages use counts twice in `combined`.

    A vertex stage may have none at all, which the linker then reports.
    """
    return min(gl.integer(combined) // 2, *filter(None, map(gl.integer, stages)))


def _drawing_limits(gl: Functions) -> Limits:
    return Limits(
        image_size=_least(gl, GL.MAX_TEXTURE_SIZE, GL.MAX_CUBE_MAP_TEXTURE_SIZE, GL.MAX_VIEWPORT_DIMS),
        image_size_3d=gl.integer(GL.MAX_3D_TEXTURE_SIZE),
        image_layers=gl.integer(GL.MAX_ARRAY_TEXTURE_LAYERS),
        buffer_bytes=_BUFFER_BYTES,
        storage_bytes=0,
        uniform_bytes=gl.integer(GL.MAX_UNIFORM_BLOCK_SIZE),
        attributes=gl.integer(GL.MAX_VERTEX_ATTRIBS),
        # The position takes one.
        varyings=_least(gl, GL.MAX_VERTEX_OUTPUT_COMPONENTS, GL.MAX_FRAGMENT_INPUT_COMPONENTS) // 4 - 1,
        color_images=_least(gl, GL.MAX_COLOR_ATTACHMENTS, GL.MAX_DRAW_BUFFERS),
        textures=_in_any_stage(
            gl,
            GL.MAX_COMBINED_TEXTURE_IMAGE_UNITS,
            GL.MAX_VERTEX_TEXTURE_IMAGE_UNITS,
            GL.MAX_TEXTURE_IMAGE_UNITS,
        ),
        buffers=0,
        images=0,
        groups=(0, 0, 0),
        workgroup=(0, 0, 0),
        workgroup_invocations=0,
        shared_bytes=0,
    )


def _with_compute(gl: Functions, limits: Limits) -> Limits:
    return limits._replace(
        storage_bytes=min(gl.integer(GL.MAX_SHADER_STORAGE_BLOCK_SIZE), _BUFFER_BYTES),
        textures=min(limits.textures, gl.integer(GL.MAX_COMPUTE_TEXTURE_IMAGE_UNITS)),
        buffers=_in_any_stage(
            gl,
            GL.MAX_COMBINED_SHADER_STORAGE_BLOCKS,
            GL.MAX_VERTEX_SHADER_STORAGE_BLOCKS,
            GL.MAX_FRAGMENT_SHADER_STORAGE_BLOCKS,
            GL.MAX_COMPUTE_SHADER_STORAGE_BLOCKS,
            GL.MAX_SHADER_STORAGE_BUFFER_BINDINGS,
        ),
        images=_in_any_stage(
            gl,
            GL.MAX_COMBINED_IMAGE_UNIFORMS,
            GL.MAX_VERTEX_IMAGE_UNIFORMS,
            GL.MAX_FRAGMENT_IMAGE_UNIFORMS,
            GL.MAX_COMPUTE_IMAGE_UNIFORMS,
            GL.MAX_IMAGE_UNITS,
        ),
        groups=gl.triple(GL.MAX_COMPUTE_WORK_GROUP_COUNT),
        workgroup=gl.triple(GL.MAX_COMPUTE_WORK_GROUP_SIZE),
        workgroup_invocations=gl.integer(GL.MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
        shared_bytes=gl.integer(GL.MAX_COMPUTE_SHARED_MEMORY_SIZE),
    )


def _uses(gl: Functions, format: Format, compute: bool) -> frozenset[FormatUse]:
    """OpenGL 4 requires every use but multisampling. Stores come with compute shaders."""
    if format == DEPTH:
        samples = gl.integer(GL.MAX_DEPTH_TEXTURE_SAMPLES)
    elif format.scalar is FLOAT:
        samples = gl.integer(GL.MAX_COLOR_TEXTURE_SAMPLES)
    else:
        samples = gl.integer(GL.MAX_INTEGER_SAMPLES)
    uses = set(format.uses)
    if samples < 4:
        uses.discard("multisample")
    if not compute:
        uses.discard("store")
    return frozenset(uses)
