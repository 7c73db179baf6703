"""A module's words: its sections, its ids, and one declaration of each type and constant."""

import struct
from array import array
from functools import lru_cache
from typing import cast

from isoshade import Unsupported, ir
from isoshade_vulkan.spirv.numbers import Capability, Dim, ImageFormat, Op

_MAGIC = 0x07230203
_VERSION = 0x00010300
_MOST_OPERANDS = 0xFFFF - 1  # an instruction's length has 16 bits, and counts its first word

_WIDTHS = {
    8: Capability.StorageBuffer8BitAccess,
    16: Capability.StorageBuffer16BitAccess,
    32: Capability.Shader,
    64: Capability.Int64,
}
_EXTENSIONS = {  # the capabilities that SPIR-V 1.3 lacks
    Capability.FragmentBarycentricKHR: "SPV_KHR_fragment_shader_barycentric",
    Capability.StorageBuffer8BitAccess: "SPV_KHR_8bit_storage",
    Capability.SignedZeroInfNanPreserve: "SPV_KHR_float_controls",
    Capability.ShaderViewportIndexLayerEXT: "SPV_EXT_shader_viewport_index_layer",
    Capability.PhysicalStorageBufferAddresses: "SPV_KHR_physical_storage_buffer",
}
_DIMENSIONS = {"2d": Dim.Dim2D, "array": Dim.Dim2D, "3d": Dim.Dim3D, "cube": Dim.Cube}
_CORE_FORMATS = {
    "rgba8": ImageFormat.Rgba8,
    "rgba16f": ImageFormat.Rgba16f,
    "rgba32f": ImageFormat.Rgba32f,
    "rgba32i": ImageFormat.Rgba32i,
    "rgba32u": ImageFormat.Rgba32ui,
    "r32f": ImageFormat.R32f,
    "r32i": ImageFormat.R32i,
    "r32u": ImageFormat.R32ui,
    "rgba16i": ImageFormat.Rgba16i,
    "rgba8i": ImageFormat.Rgba8i,
    "rgba16u": ImageFormat.Rgba16ui,
    "rgba8u": ImageFormat.Rgba8ui,
}
EXTENDED_FORMATS = {
    "r8": ImageFormat.R8,
    "rg8": ImageFormat.Rg8,
    "r16f": ImageFormat.R16f,
    "rg16f": ImageFormat.Rg16f,
    "rg32f": ImageFormat.Rg32f,
    "rg32i": ImageFormat.Rg32i,
    "rg32u": ImageFormat.Rg32ui,
    "rg16i": ImageFormat.Rg16i,
    "rg8i": ImageFormat.Rg8i,
    "r16i": ImageFormat.R16i,
    "r8i": ImageFormat.R8i,
    "rg16u": ImageFormat.Rg16ui,
    "rg8u": ImageFormat.Rg8ui,
    "r16u": ImageFormat.R16ui,
    "r8u": ImageFormat.R8ui,
}


class Multisampled(ir.Texture):
    """A texture whose `fetch` takes a sample in place of a level. Only the driver's own shaders have one."""


def instruction(opcode: int, *operands: int) -> tuple[int, ...]:
    return ((len(operands) + 1) << 16 | opcode, *operands)


@lru_cache(maxsize=1024)
def string(text: str) -> tuple[int, ...]:
    """A literal string: UTF-8, with zeros up to the end of a word."""
    data = text.encode()
    count = len(data) // 4 + 1
    return struct.unpack(f"<{count}I", data.ljust(4 * count, b"\0"))


@lru_cache(maxsize=1024)
def _debug_name(text: str) -> tuple[int, ...]:
    """MoltenVK copies these into Metal's C++. No keyword, type or function there ends in an underscore."""
    return string(f"{ir.identifier(text)}_")


class SpirvBinary:
    def __init__(self) -> None:
        self.capabilities = {Capability.Shader}
        self.head: list[int] = []  # imports, memory model, entry point and execution modes
        self.names: list[int] = []
        self.decorations: list[int] = []
        self.declarations: list[int] = []
        self.functions: list[int] = []
        self.last_id = 0
        self._types: dict[ir.Type, int] = {}
        self._shared: dict[tuple[int, ...], int] = {}
        # Keyed by the value's identity, so that a table is read once however often it is used.
        self._composites: dict[tuple[int, int], tuple[int, ir.Value]] = {}

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def to_bytes(self) -> bytes:
        words = [_MAGIC, _VERSION, 0, self.last_id + 1, 0]
        for capability in sorted(self.capabilities):
            words += instruction(Op.Capability, capability)
        for capability, extension in _EXTENSIONS.items():
            if capability in self.capabilities:
                words += instruction(Op.Extension, *string(extension))
        for section in (self.head, self.names, self.decorations, self.declarations, self.functions):
            words += section
        try:
            return array("I", words).tobytes()
        except OverflowError:  # of an instruction's length, the one number that nothing has bounded
            raise Unsupported(
                f"an array written out in a shader can have at most {_MOST_OPERANDS - 2} elements on Vulkan; "
                "pass a larger one as a storage buffer"
            ) from None

    def name(self, target: int, text: str) -> None:
        if text:
            self.names += instruction(Op.Name, target, *_debug_name(text))

    def name_member(self, target: int, member: int, text: str) -> None:
        self.names += instruction(Op.MemberName, target, member, *_debug_name(text))

    def decorate(self, target: int, *decoration: int) -> None:
        self.decorations += instruction(Op.Decorate, target, *decoration)

    def decorate_member(self, target: int, member: int, *decoration: int) -> None:
        self.decorations += instruction(Op.MemberDecorate, target, member, *decoration)

    def distinct_type(self, opcode: int, *operands: int) -> int:
        """An array or struct type that nothing shares, and so may be given a layout."""
        result = self.new_id()
        self.declarations += instruction(opcode, result, *operands)
        return result

    def shared_type(self, *definition: int) -> int:
        if definition not in self._shared:
            self._shared[definition] = self.distinct_type(*definition)
        return self._shared[definition]

    def result_type(self, function: ir.Function) -> int:
        return self.shared_type(Op.TypeVoid) if function.result is None else self.type(function.result)

    def pointer_type(self, storage: int, pointee: int) -> int:
        return self.shared_type(Op.TypePointer, storage, pointee)

    def global_variable(self, storage: int, type: int, *initializer: int) -> int:
        pointer, result = self.pointer_type(storage, type), self.new_id()
        self.declarations += instruction(Op.Variable, pointer, result, storage, *initializer)
        return result

    def type(self, type: ir.Type) -> int:
        result = self._types.get(type)
        if result is None:
            result = self._types[type] = self._declare_type(type)
        return result

    def _declare_type(self, type: ir.Type) -> int:
        match type:
            case ir.Vector():
                return self.shared_type(Op.TypeVector, self.type(type.scalar), type.size)
            case ir.Scalar.FLOAT:
                return self.shared_type(Op.TypeFloat, 32)
            case ir.Scalar.BOOL:
                return self.shared_type(Op.TypeBool)
            case ir.Scalar():
                self.capabilities.add(_WIDTHS[type.bits])
                return self.shared_type(Op.TypeInt, type.bits, int(type.is_signed))
            case ir.Matrix():
                return self.shared_type(Op.TypeMatrix, self.type(type.column), type.columns)
            case ir.Array():
                assert type.length is not None
                return self.shared_type(Op.TypeArray, self.type(type.element), self.integer(type.length))
            case ir.Struct():
                result = self.distinct_type(Op.TypeStruct, *map(self.type, ir.parts_of(type)))
                self.name(result, type.name)
                for number, (name, _) in enumerate(type.fields):
                    self.name_member(result, number, name)
                return result
            case ir.Texture():
                return self.shared_type(Op.TypeSampledImage, self.image_type(type))
            case ir.Image():
                return self.image_type(type)

    def image_type(self, type: ir.Texture | ir.Image) -> int:
        """A storage image, or a texture without its sampler."""
        if isinstance(type, ir.Texture):
            depth, sampled, format = int(type.compare), 1, ImageFormat.Unknown
        elif type.format in _CORE_FORMATS:
            depth, sampled, format = 0, 2, _CORE_FORMATS[type.format]
        else:
            assert type.format is not None
            depth, sampled, format = 0, 2, EXTENDED_FORMATS[type.format]
            self.capabilities.add(Capability.StorageImageExtendedFormats)
        texel, arrayed = self.type(type.scalar), int(type.kind == "array")
        multisampled = int(isinstance(type, Multisampled))
        return self.shared_type(
            Op.TypeImage, texel, _DIMENSIONS[type.kind], depth, arrayed, multisampled, sampled, format
        )

    def constant(self, type: ir.Type, value: ir.Value) -> int:
        type_id = self.type(type)
        if isinstance(value, tuple):
            key = type_id, id(value)
            if key not in self._composites:
                parts = map(self.constant, ir.parts_of(type), value)
                self._composites[key] = self._constant(Op.ConstantComposite, type_id, *parts), value
            return self._composites[key][0]
        if type is ir.FLOAT:
            return self._constant(Op.Constant, type_id, *struct.unpack("I", struct.pack("f", value)))
        if type is ir.BOOL:
            return self._constant(Op.ConstantTrue if value else Op.ConstantFalse, type_id)
        high, low = divmod(cast(int, value) % 2**64, 2**32)
        words = (low, high) if type in (ir.INT64, ir.UINT64) else (low,)
        return self._constant(Op.Constant, type_id, *words)

    def integer(self, value: int) -> int:
        return self.constant(ir.INT, value)

    def zero(self, type: ir.Type) -> int:
        return self._constant(Op.ConstantNull, self.type(type))

    def _constant(self, *definition: int) -> int:
        result = self._shared.get(definition)
        if result is None:
            result = self._shared[definition] = self.new_id()
            self.declarations += instruction(*definition[:2], result, *definition[2:])
        return result
