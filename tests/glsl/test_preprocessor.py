"""Macros expand by C's rules, and a file that is included again costs only what its guard lets through."""

import pytest

import isoshade as iso
from isoshade.frontend.glsl.dialect import Dialect
from isoshade.frontend.glsl.text.preprocessor import Preprocessor
from isoshade.frontend.glsl.text.source import SourceText

MAIN = "\nvoid main() { gl_FragColor = vec4(0.125); }"


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("#define a a + b\n#define b a\na b", "a + a a + b"),
        ("#define f(x) x\n#define a f(a)\na f(f)(1) f(f(2))", "a f ( 1 ) 2"),
        ("#define f(x) x * g\n#define g(x) f(x)\nf(2)(9)", "2 * 9 * g"),
        ("#define f(x, y) y x\n#define open f(1,\nopen (2, 3)) f", "( 2 , 3 ) 1 f"),
        ("#define f (x) x\n#define g() 1\nf(2) g() g\n(\n)", "( x ) x ( 2 ) 1 1"),
        (
            "#define cat(a, b) a ## b\n#define x 1\n#define xy 2\ncat(x, y) cat(, x) cat(+, =) cat(,)",
            "2 1 +=",
        ),
        ("#define f(a, ...) a(0, ## __VA_ARGS__)\nf(g) f(g, 1, 2)", "g ( 0 ) g ( 0 , 1 , 2 )"),
        ("#define f(rest...) rest\nf(1, 2) f()", "1 , 2"),
        ("#define f(x) x\nf(\n#if 0\n1\n#else\n2\n#endif\n)", "2"),
        ("#define a 1\na\n#undef a\na\n#define a 2\na", "1 a 2"),
        ("#define e 2\n#define f 3\n1.e5 1.f e", "1.e5 1.f 2"),
        ("#define here __LINE__\nhere\n#line 50\nhere", "2 50"),
        ("#if 0\n#if 1 / 0\n#nonsense\n#endif\n#elif 1\na\n#elif 1 / 0\n#else\nb\n#endif\n#", "a"),
    ],
)
def test_expansion(source, wanted):
    tokens = Preprocessor(Dialect()).tokens(SourceText("test", source))
    assert " ".join(token.value for token in tokens) == wanted


@pytest.mark.parametrize(
    "guard",
    [
        "#ifndef G\n#define G\n{}#endif",
        "// a licence\n#if !defined(G)\n#define G\n{}#endif // G\n",
        "#ifdef G\n#else\n#define G\n{}#endif",
        "#pragma once\n{}",
    ],
)
def test_a_guarded_file_counts_once_towards_the_limits(tmp_path, guard):
    (tmp_path / "common.glsl").write_text(guard.format("#define ONE 1 // with its manual\n" * 500))
    (tmp_path / "a.frag").write_text('#include "common.glsl"\n' * 1500 + MAIN)
    assert "0.125" in iso.compile(iso.glsl(tmp_path / "a.frag"), "glsl")


def test_an_unguarded_file_counts_each_time(tmp_path):
    (tmp_path / "common.glsl").write_text(f"#define {'LONG' * 200}\n" * 100)
    (tmp_path / "a.frag").write_text('#include "common.glsl"\n' * 20 + MAIN)
    with pytest.raises(iso.ShaderError, match="characters in a shader"):
        iso.glsl(tmp_path / "a.frag")


def test_an_include_may_be_written_as_on_windows_or_by_a_macro(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "main.glsl").write_text(MAIN)
    (tmp_path / "a.frag").write_text('#define FILE "lib\\main.glsl"\n#include FILE')
    assert "0.125" in iso.compile(iso.glsl(tmp_path / "a.frag"), "glsl")
