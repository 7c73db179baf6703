"""What random programs have found, one case for each kind."""

import pytest

import isoshade as iso
from fuzz import oddities
from fuzz.programs import Program
from fuzz.trial import Trial
from support.python_judge import define


@pytest.mark.parametrize(
    "body",
    [
        "return +(v < 0)",
        "return iso.dfdy(x), iso.fwidth(v), iso.dfdy_coarse(i)",
        "w = vec2(x, 1)\nw.yx = w\nw.yx = w\nw.x += 1\nreturn w",
        "w, z = vec2(x, 1), vec4(0)\nz.xy = w\nw.x = 7\nreturn w, z",
    ],
)
def test_the_answer_is_cpythons(body, device):
    assert oddities.outcome(body, device) == "accepted"


@pytest.mark.parametrize(
    "body",
    [
        "w = Bits.ONE if b else Bits.TWO\nreturn int(~w)",
        "w = SCALAR\nw **= 0.5\nreturn w",
        "w = TABLE\nw |= TABLE\nreturn len(TABLE)",
        "return isinstance(Mode(i + 5), Mode)",
        "w = 1\nw = b\nreturn isinstance(w, bool)",
        "def inner(k: int):\n    return k is True\nreturn inner(True)",
    ],
)
def test_what_a_device_cannot_tell_is_refused(body, numpy_device):
    assert oddities.outcome(body, numpy_device) == "refused"


@pytest.mark.parametrize(
    "statement",
    [
        "a += any(each > 2 for each in ivec2(b, tick(cells, 4 * at)))",
        "for p, q in zip(reversed([a, b]), [tick(cells, 4 * at), (b := 9)]): a = 3 * a + p - q",
    ],
)
def test_effects_in_an_iterable(statement, device):
    header = "def program(a, b, x, y, u, cells, points, at):"
    text = f"{header}\n    {statement}\n    return ivec4(a, b, 0, 0), vec4(0)\n"
    trial = Trial([device])
    assert trial.findings([Program(text, [(1, 2, 0.0, 0.0, 0), (2, -1, 0.0, 0.0, 0)], "values", False)]) == []
    assert trial.counts["rows"] == 2


@pytest.mark.parametrize("type", ["Point", "mat2", "bvec2"])
def test_code_is_not_made_for_an_output_that_no_image_holds(type):
    text = f"""
        @iso.struct
        class Out:
            color: {type}

        @iso.fragment
        def shader(given: iso.Uniform[{type}]) -> Out:
            return Out(given)
    """
    with pytest.raises(iso.ShaderError, match=f"an image cannot hold {type}"):
        iso.compile(define(text, **oddities.NAMES)["shader"], "glsl")
