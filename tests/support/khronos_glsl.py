"""Runs a Khronos case as GLSL. Each run draws a row of points, one for each number of its outputs."""

import re

import numpy as np

import isoshade as iso
from isoshade import ir
from isoshade.api.data.arrays import dtype_of
from support.khronos import TOLERANCE, fill

_PASS_ON = "in highp vec4 dEQP_Position;\n"
_POSITION = "gl_Position = dEQP_Position;\n"
_COLOR = "layout(location = 0) out highp vec4 dEQP_FragColor;\n"


def _scalars(variable):
    """GLSL for each of a variable's numbers, by column."""
    shape = np.shape(variable.values[0])
    return [variable.name + "".join(f"[{n}]" for n in at) for at in np.ndindex(shape[::-1])]


def _is_float(variable):
    return variable.type.startswith(("float", "vec", "mat"))


def _pixels(case):
    """An integer goes in two halves, which floats hold exactly."""
    return [
        f"vec4({x}, 0, 0, 1)" if _is_float(v) else f"vec4(uint({x}) >> 16, uint({x}) & 65535u, 0, 1)"
        for v in case.having("output")
        for x in _scalars(v)
    ] or ["vec4(1)"]


def _report(case, place, column):
    pixels = _pixels(case)
    return f"{place} = vec4[]({', '.join(pixels)})[{column}];\n"


def _carrier(variable):
    """Bools cannot be attributes or varyings."""
    return {"bool": "int"}.get(variable.type, variable.type.replace("bvec", "ivec"))


def _carried(variable):
    return variable.name if _carrier(variable) == variable.type else f"as_int_{variable.name}"


def _lines(template, variables):
    lines = (template.format(**v._asdict(), carrier=_carrier(v), carried=_carried(v)) for v in variables)
    return "".join(line + "\n" for line in lines)


def _declares(case, uniform):
    pattern = rf"uniform [\w ]+ {uniform.name};"
    return "." in uniform.name or any(re.search(pattern, source) for source in case.sources.values())


def programs(case):
    """For each way to run the case: its name, and the text of both stages."""
    inputs, outputs = case.having("input"), case.having("output")
    uniforms = _lines("uniform {type} {name};", [v for v in case.having("uniform") if not _declares(case, v)])
    attributes = _PASS_ON + _lines("in {carrier} {carried};", inputs)
    results = _lines("{type} {name};", outputs)
    setup = _lines("{type} {name} = {type}({carried});", [v for v in inputs if _carried(v) != v.name])
    in_fragment = _report(case, "dEQP_FragColor", "int(gl_FragCoord.x)")
    header = f"#version {case.version}\nprecision highp float;\n"

    def whole(stage, **slots):
        first, _, rest = fill(case.sources[stage], **slots).partition("\n")
        return "".join([first, "\n", *(f"#extension {name} : require\n" for name in case.extensions), rest])

    if "both" not in case.sources:
        slots = {
            "VERTEX_DECLARATIONS": attributes + uniforms,
            "VERTEX_SETUP": setup,
            "VERTEX_OUTPUT": _POSITION,
            "FRAGMENT_DECLARATIONS": _COLOR + results + uniforms,
            "FRAGMENT_OUTPUT": in_fragment,
            "FRAG_COLOR": "dEQP_FragColor",
        }
        yield "pair", whole("vertex", **slots), whole("fragment", **slots)
        return
    yield (
        "vertex",
        whole(
            "both",
            DECLARATIONS=attributes + results + uniforms + "flat out highp vec4 dEQP_Result;\n",
            SETUP=setup,
            OUTPUT=_POSITION + _report(case, "dEQP_Result", "gl_VertexID"),
            POSITION_FRAG_COLOR="gl_Position",
        ),
        f"{header}flat in vec4 dEQP_Result;\n{_COLOR}void main() {{ dEQP_FragColor = dEQP_Result; }}",
    )
    through = _lines("in {carrier} a_{carried}; flat out {carrier} {carried};", inputs)
    handed_on = _lines("{carried} = a_{carried};", inputs)
    yield (
        "fragment",
        f"{header}{_PASS_ON}{through}void main() {{ {_POSITION}{handed_on} }}",
        whole(
            "both",
            DECLARATIONS=_COLOR + _lines("flat in {carrier} {carried};", inputs) + results + uniforms,
            SETUP=setup,
            OUTPUT=in_fragment,
            POSITION_FRAG_COLOR="dEQP_FragColor",
        ),
    )


def _inputs(case, run, columns, prefix):
    inputs = {}
    for variable in case.having("input"):
        value = np.asarray(run[variable.name])
        inputs[prefix + _carried(variable)] = np.stack([value * 1] * columns)
    for variable in case.having("uniform"):
        *path, last = variable.name.split(".")
        inner = inputs
        for name in path:
            inner = inner.setdefault(name, {})
        inner[last] = run[variable.name]
    return inputs


def _zeroed_uniforms(vertex, fragment, inputs):
    """Some cases count on OpenGL's zeros in a uniform that nothing sets. Here each needs a value."""
    for variable in (*vertex.to_ir().variables, *fragment.to_ir().variables):
        if variable.space is ir.Space.UNIFORM:
            zeros = np.zeros((), dtype_of(variable.type))
            given = inputs.setdefault(variable.name, zeros)
            if isinstance(given, dict):
                inputs[variable.name] = {name: zeros[name] for name in zeros.dtype.names} | given
    return inputs


def check(case, way, device, vertex, fragment):
    """Draws every run of a valid case, and compares what comes back with the stated values."""
    pipeline = device.pipeline(vertex, fragment, topology="points")
    runs, columns = case.runs(), len(_pixels(case))
    target = device.target(columns, len(runs), format="rgba32f")
    positions = [((2 * n + 1) / columns - 1, 0, 0, 1) for n in range(columns)]
    for row, run in enumerate(runs):
        inputs = _inputs(case, run, columns, "a_" if way == "fragment" else "")
        inputs = _zeroed_uniforms(vertex, fragment, inputs)
        view = target.view(viewport=(0, row, columns, 1))
        view.draw(pipeline, columns, dEQP_Position=positions, **inputs)
    for run, pixels in zip(runs, target.read().astype(np.float64), strict=True):
        if not case.having("output"):
            assert (pixels.clip(0, 1) == 1).all(), f"a case with no outputs draws white, not {pixels}"
        assert pixels[:, 3].all(), "nothing was drawn"
        for variable in case.having("output"):
            wanted = np.asarray(run[variable.name]).T.ravel()
            mine, pixels = pixels[: len(wanted)], pixels[len(wanted) :]
            if _is_float(variable):
                right = np.allclose(mine[:, 0], wanted, rtol=TOLERANCE, atol=TOLERANCE)
            else:
                right = (mine[:, 0] * 65536 + mine[:, 1] == wanted.astype(np.int64) % 2**32).all()
            assert right, f"{variable.name} is {mine[:, :2].tolist()} in the run {run}"


def compiled(vertex, fragment):
    return iso.glsl(vertex, "vertex"), iso.glsl(fragment, "fragment")
