"""What happens to a sample of the target: clearing, the depth test, blending and masks."""

from typing import Any

from isoshade import lang
from isoshade.backend import Blend, BlendFactor, BlendOperation, Compare
from isoshade.lang import ivec2, uvec4, vec4
from isoshade.raster.kernels.memory import Address, group_id, offset_by
from isoshade.raster.kernels.texels import saturated
from isoshade.raster.kernels.uniforms import launch
from isoshade.raster.kernels.variant import Attachment, Sample, Variant


def index_of(pixel: ivec2, sample: Sample) -> int:
    """Within its picture. Each sample has a plane of its own, so that neighbouring pixels lie together."""
    return sample.number * launch.pixels + pixel.y * launch.width + pixel.x


def is_cleared(attachment: Attachment) -> bool:
    return launch.clears & attachment.bit != 0


def load(attachment: Attachment, index: int) -> uvec4:
    return attachment.codec.load(_picture(attachment), index)


def store(attachment: Attachment, index: int, texel: uvec4) -> None:
    attachment.codec.store(_picture(attachment), index, texel)


def load_depth(attachment: Attachment, index: int) -> float:
    return lang.uint_bits_to_float(load(attachment, index).x)


def store_depth(attachment: Attachment, index: int, depth: float) -> None:
    store(attachment, index, uvec4(lang.float_bits_to_uint(depth)))


def passes(test: Compare | None, new: float, old: float) -> bool:
    match test:
        case "less":
            return new < old
        case "less_equal":
            return new <= old
        case "greater":
            return new > old
        case "greater_equal":
            return new >= old
        case "equal":
            return new == old
        case "not_equal":
            return new != old
    return test != "never"


def write_colors(variant: Variant, index: int, results: Any) -> None:
    """Blends the fragment stage's results into one sample of each colour image."""
    for attachment in variant.colors:
        if attachment.output is not None:
            _write(variant, attachment, index, results[attachment.output])


def _write(variant: Variant, attachment: Attachment, index: int, color: Any) -> None:
    codec = attachment.codec
    if attachment.blend is None and attachment.kept_bits is None:
        store(attachment, index, codec.encode(color))
        return
    old = load(attachment, index)
    if attachment.blend is not None:
        source = saturated(color) if codec.is_unorm else color
        color = blended(attachment.blend, source, codec.decode(old), vec4(*variant.blend_constant))
    texel = codec.encode(color)
    if attachment.kept_bits is not None:
        texel = texel & ~attachment.kept_bits | old & attachment.kept_bits
    store(attachment, index, texel)


def blended(blend: Blend, source: vec4, destination: vec4, constant: vec4) -> vec4:
    def scaled(value: vec4, factor: BlendFactor) -> vec4:
        if factor in ("zero", "one"):
            return value if factor == "one" else vec4(0)
        color = source if "src" in factor else destination if "dst" in factor else constant
        amount = color.wwww if factor.endswith("alpha") else color
        return value * (1 - amount if factor.startswith("one_minus") else amount)

    def combined(
        operation: BlendOperation, source_factor: BlendFactor, destination_factor: BlendFactor
    ) -> vec4:
        if operation in ("min", "max"):
            return lang.min(source, destination) if operation == "min" else lang.max(source, destination)
        new, old = scaled(source, source_factor), scaled(destination, destination_factor)
        return new + old if operation == "add" else new - old if operation == "subtract" else old - new

    colour = combined(blend.operation, blend.source, blend.destination)
    return vec4(colour.xyz, combined(blend.alpha_operation, blend.source_alpha, blend.destination_alpha).w)


def _picture(attachment: Attachment) -> Address:
    size = attachment.samples * attachment.codec.format.texel_size
    return offset_by(attachment.address, offset_by(0, group_id.z, launch.pixels), size)
