"""What a `#version` line and the extensions decide.

GLSL ES 3.00 and later are held to their own rules. Every other version takes the whole language, since
drivers let much through and shaders in the wild rely on it. No valid shader changes its meaning by that.
"""

import re
from dataclasses import dataclass, field

from isoshade.errors import ShaderError

# The help for whatever belongs to a geometry or a tessellation stage.
OTHER_STAGES_HELP = "instances or a kernel can do its work: see docs/stages.md in the manual"

_DESKTOP = ("110", "120", "130", "140", "150", "330", "400", "410", "420", "430", "440", "450", "460")
_PROFILES = ("core", "compatibility")

_EXTENSIONS = {
    "ARB": "arrays_of_arrays compute_shader conservative_depth derivative_control draw_buffers "
    "draw_instanced enhanced_layouts explicit_attrib_location explicit_uniform_location gpu_shader5 "
    "separate_shader_objects shader_bit_encoding shader_image_load_store shader_image_size "
    "shader_storage_buffer_object shader_texture_lod shading_language_420pack shading_language_include "
    "shading_language_packing texture_gather texture_rectangle uniform_buffer_object",
    "EXT": "control_flow_attributes draw_buffers frag_depth fragment_shader_barycentric gpu_shader5 "
    "multiview shader_atomic_float "
    "samplerless_texture_functions scalar_block_layout shader_implicit_conversions shader_io_blocks "
    "shader_texture_lod shadow_samplers texture_array",
    "GOOGLE": "cpp_style_line_directive include_directive",
    "KHR": "vulkan_glsl",
    "NV": "fragment_shader_barycentric shader_atomic_float",
    "OES": "shader_io_blocks standard_derivatives texture_3D",
}
EXTENSIONS = frozenset(f"GL_{maker}_{name}" for maker, names in _EXTENSIONS.items() for name in names.split())

_ALWAYS_RESERVED = re.compile(
    r"const|uniform|in|out|inout|attribute|varying|true|false|void|bool|int|float|[ib]?vec[234]|mat[234]"
    r"|sampler(2D|Cube)"
)
_RESERVED_IN_ES = re.compile(
    r"centroid|flat|smooth|invariant|(low|medium|high|super)p|uint|[udhf]vec[234]|mat[234]x[234]|coherent"
    r"|restrict|readonly|writeonly|volatile|resource|atomic_uint|noperspective|patch|sample|subroutine|common"
    r"|partition|active|asm|class|union|enum|typedef|template|this|goto|(no)?inline|public|static|extern(al)?"
    r"|interface|long|short|double|half|fixed|unsigned|input|output|filter|sizeof|cast|namespace|using"
    r"|[iu]?(sampler|image(?!.*Shadow))([123]D|Cube|Buffer)(Rect|MS)?(Array)?(Shadow)?"
)


@dataclass
class Dialect:
    version: int = 110
    es: bool = False
    strict: bool = False
    extensions: set[str] = field(default_factory=set)

    @property
    def converts(self) -> bool:
        """Whether an int turns into a uint or a float unasked."""
        return not self.strict or "GL_EXT_shader_implicit_conversions" in self.extensions

    @property
    def macros(self) -> dict[str, int]:
        profile = "GL_ES" if self.es else "GL_core_profile" if self.version >= 150 else None
        names = ["GL_FRAGMENT_PRECISION_HIGH", *([profile] if profile else [])]
        return {"__VERSION__": self.version, **dict.fromkeys(names, 1)}

    def set_version(self, words: list[str]) -> None:
        match words:
            case ["100"]:
                self.es = True
            case ["300" | "310" | "320", "es"]:
                self.es = self.strict = True
            case [number, *rest] if number in _DESKTOP and (not rest or " ".join(rest) in _PROFILES):
                self.es = False
            case _:
                known = f"{', '.join(_DESKTOP)}, 100, 300 es and 310 es"
                raise ShaderError("this is not a version of GLSL", help=f"the versions are {known}")
        self.version = int(words[0])

    def set_extension(self, words: list[str]) -> None:
        match words:
            case [name, ":", "require"] if name not in EXTENSIONS:
                raise ShaderError(f"the extension {name} is not supported")
            case [name, ":", "require" | "enable" | "warn"]:
                self.extensions.add(name)
            case [name, ":", "disable"]:
                self.extensions.discard(name)
            case _:
                raise ShaderError("expected `#extension NAME : require`, `enable`, `warn` or `disable`")

    def forbid_in_es(self, what: str) -> None:
        if self.strict:
            raise ShaderError(f"GLSL ES {self.version / 100:.2f} does not allow {what}")

    def check_name(self, name: str) -> None:
        """Refuses a name that a shader may not declare."""
        if name.startswith("gl_"):
            raise ShaderError(f"`{name}` cannot be declared: names that start with `gl_` are reserved")
        if _ALWAYS_RESERVED.fullmatch(name) or (self.strict and _RESERVED_IN_ES.fullmatch(name)):
            raise ShaderError(f"`{name}` is a reserved word, so it cannot be a name")
