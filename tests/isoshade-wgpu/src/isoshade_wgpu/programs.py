"""Pipelines and their bind groups."""

from collections.abc import Container, Iterator
from typing import Any

import wgpu

from isoshade import ir
from isoshade.backend import DEPTH, FORMATS, Bindings, ColorState, Format, PipelineSpec, Program, Sampler
from isoshade_wgpu.wgsl import SAMPLERS, emit, format_name

_SCALARS = {ir.FLOAT: "float", ir.INT: "sint", ir.UINT: "uint"}
_WRAPS = {"clamp": "clamp-to-edge", "repeat": "repeat", "mirror": "mirror-repeat"}


class Pipeline:
    """WebGPU's own pipelines are made as commands show what they must know: which textures are filtered,
    and which buffers are stored to under any name, as one buffer may have only one kind of access.
    """

    def __init__(self, device: Any, program: Program, spec: PipelineSpec | None = None) -> None:
        self._device, self._program, self._spec = device, program, spec
        self._variants: dict[object, tuple[Any, Any, list[Any]]] = {}

    def bind(self, encoder: Any, bindings: Bindings, records: list[bytes]) -> Iterator[None]:
        """Sets the pipeline, then yields once for each record of uniforms, with that one bound."""
        program = self._program
        buffers = dict(zip(program.buffers, bindings.buffers, strict=True))
        written = [held.buffer for variable, held in buffers.items() if variable.written]
        writable = frozenset(variable.binding for variable, held in buffers.items() if held.buffer in written)
        key = tuple(sampler for _, sampler in bindings.textures), writable
        if key not in self._variants:
            self._variants[key] = self._variant(*key)
        pipeline, layout, samplers = self._variants[key]
        stride = (program.uniform_size // 256 + 1) * 256  # the padding holds the shader's word of zero
        data = b"".join(record.ljust(stride, b"\0") for record in records)
        resources: dict[Any, Any] = {
            0: {"buffer": self._device.create_buffer_with_data(data=data, usage="UNIFORM"), "size": stride}
        }
        for variable, held in buffers.items():
            resources[variable.binding] = held._asdict()
        for variable, (image, _), sampler in zip(program.textures, bindings.textures, samplers, strict=True):
            resources[variable.binding] = image.create_view(dimension=_dimension(variable))
            resources[SAMPLERS + (variable.binding or 0)] = sampler
        for variable, image in zip(program.images, bindings.images, strict=True):
            resources[variable.binding] = image.create_view(mip_level_count=1)
        entries = [{"binding": binding, "resource": resource} for binding, resource in resources.items()]
        group = self._device.create_bind_group(layout=layout, entries=entries)
        encoder.set_pipeline(pipeline)
        for offset in range(0, len(data), stride):
            encoder.set_bind_group(0, group, [offset])
            yield

    def _variant(
        self, samplers: tuple[Sampler, ...], writable: Container[int | None]
    ) -> tuple[Any, Any, list[Any]]:
        device, spec = self._device, self._spec
        stages = [
            {"module": device.create_shader_module(code=emit(m, writable))} for m in self._program.modules
        ]
        visibility = wgpu.ShaderStage.VERTEX | wgpu.ShaderStage.FRAGMENT if spec else wgpu.ShaderStage.COMPUTE
        entries = [
            {"binding": n, "visibility": visibility, **entry}
            for n, entry in _layout(self._program, samplers, writable).items()
        ]
        group = device.create_bind_group_layout(entries=entries)
        layout = device.create_pipeline_layout(bind_group_layouts=[group])
        if spec:
            pipeline = device.create_render_pipeline(layout=layout, **_render_state(spec, *stages))
        else:
            pipeline = device.create_compute_pipeline(layout=layout, compute=stages[0])
        return pipeline, group, [device.create_sampler(**_sampler_state(sampler)) for sampler in samplers]


def _dimension(texture: Any) -> str:
    return "2d-array" if texture.type.kind == "array" else str(texture.type.kind)


def _layout(
    program: Any, samplers: tuple[Sampler, ...], writable: Container[int | None]
) -> dict[int, dict[str, Any]]:
    entries: dict[int, dict[str, Any]] = {0: {"buffer": {"type": "uniform", "has_dynamic_offset": True}}}
    for buffer in program.buffers:
        entries[buffer.binding] = {
            "buffer": {"type": "storage" if buffer.binding in writable else "read-only-storage"}
        }
    for texture, sampler in zip(program.textures, samplers, strict=True):
        if sampler.compare:
            sample, use = "depth", "comparison"
        elif sampler.filter == "linear":
            sample, use = "float", "filtering"
        else:
            sample, use = (
                _SCALARS[texture.type.scalar].replace("float", "unfilterable-float"),
                "non-filtering",
            )
        entries[texture.binding] = {"texture": {"sample_type": sample, "view_dimension": _dimension(texture)}}
        entries[SAMPLERS + texture.binding] = {"sampler": {"type": use}}
    for image in program.images:
        entry = {
            "access": "read-write",
            "format": format_name(FORMATS[image.type.format]),
            "view_dimension": image.type.kind,
        }
        entries[image.binding] = {"storage_texture": entry}
    return entries


def _sampler_state(sampler: Sampler) -> dict[str, Any]:
    return {
        **dict.fromkeys(("address_mode_u", "address_mode_v", "address_mode_w"), _WRAPS[sampler.wrap]),
        **dict.fromkeys(("mag_filter", "min_filter", "mipmap_filter"), sampler.filter),
        "compare": "less-equal" if sampler.compare else None,
    }


def _render_state(spec: PipelineSpec, vertex: dict[str, Any], fragment: dict[str, Any]) -> dict[str, Any]:
    buffers = []
    for location, (type, stride, per_instance) in enumerate(spec.attributes):
        format = f"{_SCALARS[ir.scalar_of(type)]}32x{ir.size_of(type)}".removesuffix("x1")
        attribute = {"format": format, "offset": 0, "shader_location": location}
        buffers.append(
            {
                "array_stride": stride,
                "step_mode": "instance" if per_instance else "vertex",
                "attributes": [attribute],
            }
        )
    strip = spec.topology.endswith("strip")
    constant, slope = spec.depth_bias if spec.topology.startswith("triangle") else (0, 0)
    depth = {
        "format": format_name(DEPTH),
        "depth_write_enabled": spec.depth_write,
        "depth_compare": (spec.depth_test or "always").replace("_", "-"),
        "depth_bias": round(constant),
        "depth_bias_slope_scale": slope,
    }
    return {
        "vertex": {**vertex, "buffers": buffers},
        "fragment": {**fragment, "targets": [*map(_color_state, spec.layout.colors, spec.colors)]},
        "primitive": {
            "topology": spec.topology.replace("_", "-") if strip else spec.topology[:-1] + "-list",
            "strip_index_format": "uint32" if strip else None,
            "cull_mode": spec.cull or "none",
        },
        "depth_stencil": depth if spec.layout.depth else None,
        "multisample": {"count": spec.layout.samples},
    }


def _color_state(format: Format, state: ColorState) -> dict[str, Any]:
    def equation(source: str, destination: str, operation: str) -> dict[str, str]:
        words = ("one", "one", operation) if operation in ("min", "max") else (source, destination, operation)
        spelt = (word.removesuffix("_color").replace("_", "-") for word in words)
        return dict(zip(("src_factor", "dst_factor", "operation"), spelt, strict=True))

    blend = state.blend and {
        "color": equation(state.blend.source, state.blend.destination, state.blend.operation),
        "alpha": equation(
            state.blend.source_alpha, state.blend.destination_alpha, state.blend.alpha_operation
        ),
    }
    return {
        "format": format_name(format),
        "blend": blend,
        "write_mask": sum(1 << "rgba".index(c) for c in state.mask),
    }
