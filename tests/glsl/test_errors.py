"""What is refused, in which words, and where the error points."""

import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

import isoshade as iso
from support import glsl_fuzz


def refusal(source, stage="fragment"):
    with pytest.raises(iso.ShaderError) as caught:
        iso.compile(iso.glsl(source, stage), "spirv")
    return caught.value


def in_main(body, declarations=""):
    main = f"void main() {{ float x = float(i); {body}\ngl_FragColor = vec4(x); }}"
    return f"{declarations}\nuniform int i; {main}"


def test_a_whole_diagnostic():
    assert str(refusal("uniform float speed;\nvoid main() {\n\tfloat x = 2.0 * sped;\n}")) == (
        "`sped` is not declared\n"
        " --> <fragment shader>:3:18\n"
        "3 |     float x = 2.0 * sped;\n"
        "  |                     ^^^^\n"
        "help: did you mean `speed`?"
    )


@pytest.mark.parametrize(
    ("source", "message", "marked"),
    [
        (in_main("x = 1.0\nx = 2.0;"), "expected `;` after `1.0`", "1.0"),
        (in_main("x = (1.0;"), "expected `)` or `,`, but found `;`", ";"),
        ("void main() { if (true) { }", "this `{` is never closed", "{"),
        (in_main("x = $;"), "'$' cannot be in GLSL", "$"),
        (in_main("/* x"), "never closed", "/*"),
        (in_main("x = 1f;"), "`1f` is not a number", "1f"),
        (in_main("x = 5000000000;"), "does not fit in 32 bits", "5000000000"),
        (in_main("x = vec2(1) + vec3(1);"), "`+` cannot take vec2 and vec3", "+"),
        (in_main("x %= 2.0;"), "use `mod(x, y)`", "%="),
        (in_main("int n = x;"), "expected int, but found float", "x"),
        (in_main("if (i) x++;"), "expected bool, but found int", "i"),
        (in_main("x = dot(x);"), "it takes (genType, genType)", "dot"),
        (in_main("x = smothstep(0., 1., x);"), "did you mean `smoothstep`", "smothstep"),
        (in_main("i = 1;"), "`i` is a uniform", "i"),
        (in_main("x++ = 1.0;"), "not a variable", "++"),
        (in_main("vec2 v; v.xx = v;"), "cannot repeat", "xx"),
        (in_main("float a[2]; x = a[2];"), "float[2] has no element 2", "["),
        (in_main("x = (float) i;"), "`i` is not expected here", "i"),
        (in_main("switch (i) { case 1: case 1: break; }"), "already has this label", "case"),
        (
            in_main("f(1, 1);", "void f(float a, int b) {} void f(int a, float b) {}"),
            "more than one `f`",
            "f",
        ),
        (in_main("f(1.0);", "void f(out float a) {}"), "not a variable", "1.0"),
        (in_main("", "void g(); void f() { g(); } void g() { f(); }"), "no recursion", "f"),
        (in_main("", "void f(sampler2D s) { nothing; }"), "`nothing` is not declared", "nothing"),
        (in_main("", "void f() { late; } float late;"), "before it is declared", "late"),
        (in_main("a[0] = 1.0;", "readonly buffer B { float a[]; };"), "read-only", "a"),
        (in_main("texture(s, x);", "uniform sampler2D s;"), "expected vec2, but found float", "texture"),
        (in_main("gl_Position = vec4(1);"), "is for vertex shaders", "gl_Position"),
        ("#version 300 es\nvoid main() { float x = 1.0 + 1; }", "converts nothing unasked", "+"),
        # Refused by name
        (in_main("x = gl_ModelViewMatrix[0][0];"), "fixed-function state", "gl_ModelViewMatrix"),
        (in_main("x = gl_TexCoord[0].s;"), "fixed-function state", "gl_TexCoord"),
        (in_main("ftransform();"), "fixed-function state", "ftransform"),
        (in_main("double d;"), "doubles are not supported", "double"),
        (in_main("x = dvec2(1).x;"), "doubles are not supported", "dvec2"),
        (in_main("x = 1.0lf;"), "doubles are not supported", "1.0lf"),
        (in_main("EmitVertex();"), "the geometry stage", "EmitVertex"),
        ("patch in float p;", "tessellation", "patch"),
        ("layout(triangles) in;", "`triangles` is not supported", "triangles"),
        ("uniform sampler2DMS s;", "not supported", "sampler2DMS"),
        ("#extension GL_NV_mesh_shader : require", "GL_NV_mesh_shader is not supported", "extension"),
        # Directives
        ("#version 999", "not a version", "version"),
        ("float x;\n#version 330", "must come first", "version"),
        ("#error out  of luck", "#error out of luck", "error"),
        ("#if 1\n", "has no `#endif`", "if"),
        ("#endif", "has no `#if`", "endif"),
        ("#if 0\n#else\n#else\n#endif", "cannot follow", "else"),
        ("#define", "incomplete", "define"),
        ("#ifdef\n#endif", "incomplete", "ifdef"),
        ("#if 1 / 0\n#endif", "divides by zero", "/"),
        ("#if exit(1)\n#endif", "only do arithmetic", "exit"),
        ('#include "other.glsl"', "given as text", "include"),
        # After macros: at the use, or at the argument
        (in_main("x = BAD;", "#define BAD nothing"), "`nothing` is not declared", "BAD"),
        (in_main("x = ID(1.0 + \\\n nothing);", "#define ID(a) a"), "`nothing` is not declared", "nothing"),
        (in_main("x = ID(1, 2);", "#define ID(a) a"), "requires 1 arguments", "ID"),
        (
            "#extension GL_EXT_ray_query : enable\nrayQueryEXT q;",
            "GL_EXT_ray_query, which is not",
            "rayQueryEXT",
        ),
        (in_main('debugPrintfEXT("%f", x);'), "printing from a shader is not supported", "debugPrintfEXT"),
        ("#line 500\nnothing x;", "`nothing` is not declared", "nothing"),
    ],
)
def test_an_error_names_its_cause_and_marks_it(source, message, marked):
    error = refusal(source)
    span = error.span
    assert message in str(error)
    assert source.split("\n")[span.line - 1][span.start : span.end] == marked


def test_es_3_may_define_what_only_other_versions_have_built_in():
    own = "float fma(float a) { return a; } vec4 texture2D(int n) { return vec4(0.625); } out vec4 c;"
    shader = iso.glsl(f"#version 300 es\n{own} void main() {{ c = texture2D(1) * fma(1.0); }}", "fragment")
    assert "0.625" in iso.compile(shader, "glsl")


def test_a_barrier_that_only_some_reach_is_refused():
    source = "layout(local_size_x = 4) in; void main() { if (gl_LocalInvocationIndex > 1u) barrier(); }"
    assert "barrier" in refusal(source, "compute").message


@pytest.mark.parametrize(
    ("source", "stage", "message"),
    [
        ("", "geometry", "the geometry stage is not supported"),
        (Path("a.tese"), None, "the tessellation stage is not supported"),
        ("", "fragmnt", "did you mean 'fragment'"),
        ("", None, "needs a stage"),
        ("", "vertex", "has no `void main()`"),
        ("toy.frag", "fragment", "pass a `pathlib.Path`"),
        (b"void main() {}", "vertex", "not bytes"),
        (Path("missing.frag"), None, "cannot read"),
    ],
)
def test_bad_arguments(source, stage, message):
    assert message in str(refusal(source, stage))


def numbered(template, count):
    return "".join(template.format(n=n, before=n - 1) for n in range(1, count))


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        (" " * 1_000_001, "characters in a shader"),
        (in_main("x = " + "(" * 200 + "x" + ")" * 200 + ";"), "levels"),
        (in_main("x = " + "sin(" * 2000 + "x" + ")" * 2000 + ";"), "levels"),
        (in_main("x = " * 2000 + "x;"), "levels"),
        (in_main("do {" * 2000 + "} while (true);" * 2000), "levels"),
        (in_main("float a[1] = " + "{" * 2000), "levels"),
        (in_main("struct S {" * 2000), "levels"),
        (in_main("x = " + "- " * 2000 + "x;"), "levels"),
        (in_main("if (x > 0.0) " * 2000 + "x++;"), "levels"),
        (in_main("M40", "#define M0\n" + numbered("#define M{n} M{before} M{before}\n", 41)), "one use"),
        (in_main("D(" * 40 + ")" * 40, "#define D(a) a a x"), "one use"),
        (in_main("D(D(D(x)))", "#define D(a) " + "a " * 5000), "one use"),
        (in_main("P(" * 40 + "x" + ")" * 40, "#define Q(a) a##a\n#define P(a) Q(a)"), "characters in a name"),
        (in_main("M99", numbered("#define M{n} M{before}\n", 100)), "macros inside"),
        (
            in_main("", "void f0() {}" + numbered("void f{n}() {{ f{before}(); f{before}(); }}", 40)),
            "inlined",
        ),
        (in_main("", "void f0() {}" + numbered("void f{n}() {{ f{before}(); }}", 200)), "in turn"),
        (in_main("", "struct S0 { int a; };" + numbered("struct S{n} {{ S{before} a, b; }};", 40)), "fields"),
        (in_main("float a[1000][1000]; x = a[i][i];"), "numbers in a variable"),
        (in_main("", "uniform sampler2D s[100000];"), "inputs made from"),
    ],
    ids=lambda value: value[-24:],
)
def test_past_a_limit(source, limit):
    message = refusal(source).message
    assert "past the limit" in message and limit in message


def test_a_long_chain_of_calls_runs(device):
    chain = numbered("float f{n}(float a) {{ return f{before}(a) + 1.0; }}", 127)
    shader = iso.glsl(in_main("x = f126(x);", "float f0(float a) { return a; }" + chain), "fragment")
    target = device.target(1, 1, format="r32f")
    target.draw(device.pipeline(iso.fullscreen, shader), 3, i=4)
    assert target.read().item() == 130


def test_includes_resolve_beside_the_file_and_errors_point_into_them(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "a.frag").write_text('#include "lib/b.glsl"\n#include <lib/b.glsl>\n' + in_main("x = b();"))
    (tmp_path / "lib/b.glsl").write_text('#pragma once\n#include "c.glsl"\nfloat b() { return C; }')
    inner = tmp_path / "lib/c.glsl"
    inner.write_text('#ifndef GUARD\n#define GUARD\n#include "c.glsl"\nconst float C = 0.125;\n#endif')
    assert "0.125" in iso.compile(iso.glsl(tmp_path / "a.frag"), "glsl")
    inner.write_text("\n\nconst float C = oops;")
    assert refusal(tmp_path / "a.frag").span[:3] == (str(inner), 3, 16)
    inner.write_text('#include "../lib/d.glsl"')
    error = refusal(tmp_path / "a.frag")
    assert "cannot read" in error.message and error.span[:2] == (str(inner), 1)
    (tmp_path / "lib/d.glsl").write_text('#include "c.glsl"')
    assert "include each other" in refusal(tmp_path / "a.frag").message


def test_an_include_bomb_is_refused(tmp_path):
    for number in range(30):
        (tmp_path / f"{number}.frag").write_text(f'#include "{number + 1}.frag"\n' * 2 * (number < 29))
    assert "includes in a shader" in refusal(tmp_path / "0.frag").message


CLEAN = """#version 330
// caf{e}
#define A 0.5 + \\
    0.25
out vec4 c; /* {e}*/
void main() {{ c = vec4(A); }}
"""


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.format(e="é").encode("utf-8-sig"),
        CLEAN.format(e="e").replace("\n", "\r\n").encode(),
        CLEAN.format(e="e").replace("\n", "\r").encode(),
        CLEAN.format(e="e").rstrip().encode(),
        CLEAN.format(e="é\x85ð").encode("latin-1"),
        CLEAN.format(e="Жя").encode("cp1251"),
        CLEAN.format(e="\u2028\x0c x").encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, data):
    (tmp_path / "a.frag").write_bytes(data)
    clean = iso.compile(iso.glsl(CLEAN.format(e="e"), "fragment"), "spirv")
    assert iso.compile(iso.glsl(tmp_path / "a.frag"), "spirv") == clean
    assert iso.compile(iso.glsl(data.decode(errors="replace"), "fragment"), "spirv") == clean


def test_the_compiler_is_imported_only_when_needed():
    program = "import sys, isoshade; isoshade.glsl; sys.exit('isoshade.frontend.glsl.text' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_mutants_compile_or_are_refused_cleanly():
    mutants = islice(glsl_fuzz.mutants(0, [glsl_fuzz.own_seeds()]), 700)
    assert {glsl_fuzz.attempt(*mutant) for mutant in mutants} == {True, False}
