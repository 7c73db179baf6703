from collections import Counter

import pytest

import isoshade as iso
from support import khronos

SAMPLE = """
# case commented_out
group outer "a # is text here"
    case end
        version 300 es
        desc "named like a keyword"
        require extension { "GL_EXT_one" } in { vertex, fragment }
        values {
            input ivec2 a = [ ivec2(1, -2) | ivec2(3, 4) ];  # two runs
            uniform uint u.n = 7;
            output mat2 m = [ mat2(1.0, 2.0, 3.0, -4.5) | mat2(0.0, 0.0, 0.0, 0.0) ];
        }
        both ""
            #version 300 es
            void main() { ${OUTPUT} }
        ""
    end
end
case pair
    expect link_fail
    vertex ""
        one
    ""
    fragment ""
        two
    ""
end
"""


def test_every_part_of_the_format():
    first, second = khronos.parse(SAMPLE)
    assert (first.name, first.version, first.expect) == ("outer.end", "300 es", "pass")
    assert (first.description, first.extensions) == ("named like a keyword", ["GL_EXT_one"])
    assert [variable.name for variable in first.having("uniform")] == ["u.n"]
    assert first.runs() == [
        {"a": iso.ivec2(1, -2), "u.n": 7, "m": iso.mat2(1, 2, 3, -4.5)},
        {"a": iso.ivec2(3, 4), "u.n": 7, "m": iso.mat2(0)},
    ]
    assert khronos.fill(first.sources["both"], OUTPUT="x;") == "#version 300 es\nvoid main() { x; }\n"
    assert (second.name, second.expect, second.runs()) == ("pair", "link_fail", [{}])
    assert second.sources == {"vertex": "one\n", "fragment": "two\n"}


@pytest.mark.parametrize("text", ["case a surprise end", "surprise", 'group a "unfinished"'])
def test_nothing_is_passed_over(text):
    with pytest.raises(ValueError, match=r"surprise|no end"):
        khronos.parse(text)


@khronos.needs_khronos
def test_all_the_files_are_read():
    cases = [case for file in khronos.files() for case in khronos.cases(file)]
    expected = {"pass": 2137, "compile_fail": 464, "link_fail": 26, "compile_or_link_fail": 6}
    assert Counter(case.expect for case in cases) == expected
    assert Counter(tuple(case.sources) for case in cases) == {("both",): 2508, ("vertex", "fragment"): 125}
    assert all(case.runs() for case in cases)
