"""GLSL programs with their right answers, for the language tests and as seeds for the fuzzer.

Each has global declarations, the statements of `main`, and the numbers that its `put` calls give.
The uniforms `zero`, `one` and `two` keep operands from being folded.
"""

from typing import NamedTuple

SLOTS = 16
UNIFORMS = {"zero": 0, "one": 1, "two": 2.0}


class Case(NamedTuple):
    declarations: str
    body: str
    answers: list

    @property
    def source(self):
        return f"""#version 450
uniform int zero, one; uniform float two;
out float result;
float slots[{SLOTS}]; int filled = 0;
void put(float x) {{ slots[filled++] = x; }}
void put(int x) {{ put(float(x)); }}
void put(uint x) {{ put(float(x)); }}
void put(bool x) {{ put(float(x)); }}
{self.declarations}
void main() {{
{self.body}
result = int(gl_FragCoord.x) < filled ? slots[int(gl_FragCoord.x)] : -99.0;
}}
"""


_COUNTER = "int n = 0; int next() { return ++n; }"

CASES = {
    "division_truncates": Case(
        "",
        "int a = -7 * one; put(a / 2); put(-7 / 2); put(7 / (-2 * one)); put(7 * one % 4);"
        "put(uint(a) / 0x40000000u); put(mod(-7.0, two)); put((ivec2(a, 9) / 2).y); put(1 / 2 * two);",
        [-3, -3, -3, 3, 3, 1, 4, 0],
    ),
    "bits": Case(
        "",
        "put(-8 * one >> 1u); put(uint(-one) >> 28); put(one << 4 | 3 & ~one ^ 8); put(010 + 0x1F);"
        "put(0xFFFFFFFF); put((uvec2(1, 2) << one).y); put(-2147483648 < 0); put(one > 0 ^^ zero > 0);",
        [-4, 15, 26, 39, -1, 4, 1, 1],
    ),
    "literals": Case(
        "#define e 9\n#define f 9",
        "put(1.e1); put(.5f); put(00.f); put(2.f); put(1e-1 * 10.); put(0xe+1); put(1E+2F);",
        [10, 0.5, 0, 2, 1, 15, 100],
    ),
    "implicit_conversions": Case(
        "float half_of(float x) { return x / 2; } float whole() { return 3; }",
        "put(half_of(one)); put(whole() / 2); put(-one < 1u); vec2 v = ivec2(1, 2); v *= 2; put(v.y);"
        "put(max(one, 1.5)); put(max(one, 3) / 2); put(one > 0 ? 1 : 2.5); put(pow(2, 3));",
        [0.5, 1.5, 0, 4, 1.5, 1, 1, 8],
    ),
    "copies_by_value": Case(
        "struct S { vec2 v; int a[2]; }; void spoil(S s) { s.a[0] = 9; }",
        "S a = S(vec2(1, 2), int[](3, 4)), b = a; b.v.x = 5.0; spoil(a); put(a.v.x); put(a.a[0]);"
        "put(a == b); b.v.x = 1.0; put(a == b); put(a != b);",
        [1, 3, 0, 1, 0],
    ),
    "left_to_right": Case(
        _COUNTER + " int pair(int a, int b) { return a * 10 + b; }",
        "put(pair(next(), next())); put(next() * 10 + next()); int i = one; put(pair(i, i++));"
        "put(pair(i++, i)); ivec3 v = ivec3(i, ++i, i--); put(v.x * 100 + v.y * 10 + v.z); put(i);",
        [12, 34, 11, 23, 344, 3],
    ),
    "places_are_evaluated_once": Case(
        _COUNTER,
        "int a[5] = int[](0, 10, 20, 30, 40); a[next()] += 1; a[next()]++; put(a[1]); put(a[2]); put(n);"
        "int x, y; x = y = 7 * one; put(x + y); put((x += 2) * 2); put((x++, y--, x - y));",
        [11, 21, 2, 14, 18, 4],
    ),
    "short_circuits": Case(
        _COUNTER,
        "put(zero > 0 && next() > 0); put(one > 0 || next() > 0); put(n); put(one > 0 && next() > 0);"
        "put(one > 0 ? next() : next() + 10); put(n); zero > 0 ? put(5) : put(6);",
        [0, 1, 0, 1, 2, 2, 6],
    ),
    "out_parameters": Case(
        "void swap(inout int a, inout int b) { int t = a; a = b; b = t; }"
        "bool split(float x, out float low, out float high) { low = x - 1.0; high = 0.0;"
        " if (x < 0.0) return false; high = x + 1.0; return true; }"
        "void count(out int n) { n = 4; } void two_of(inout int i, out int v) { i++; v = 7; }",
        "int a = 1, b = 2; swap(a, b); put(a); put(b); vec3 v = vec3(0); put(split(two, v.z, v.x));"
        "put(v.x); put(v.z); put(split(-two, v.x, v.y)); put(v.x); float f; count(f); put(f);"
        "int list[2] = int[](0, 0); int i = zero; two_of(i, list[i]); put(list[0]); put(i);",
        [2, 1, 1, 3, 1, 0, -3, 4, 7, 1],
    ),
    "overloads": Case(
        "int f(int x) { return 1; } int f(float x) { return 2; } int f(vec2 x) { return 3; }"
        "int f(float x, float y) { return 4; } int f(int x, float y) { return 5; }"
        "struct S { int a; }; int abs(S s) { return 6; } int later(int); int g() { return later(1); }"
        "int later(int x) { return x + 6; }",
        "put(f(1)); put(f(1.0)); put(f(ivec2(1))); put(f(1, 1)); put(f(1.0, 1)); put(abs(S(1)));"
        "put(abs(-one)); put(g());",
        [1, 2, 3, 5, 4, 6, 1, 7],
    ),
    "switch_falls_through": Case(
        "int f(int k) { int t = 0; switch (k) { case 0: t += 1; case 1: case 2: t += 10; break;"
        " default: t += 100; case 4: { if (t > 0) break; t += 1000; } case 5: return t + 5; case 6: t = 6; }"
        " return t; }",
        "for (int k = zero; k < 8; k++) put(f(k));",
        [11, 10, 10, 100, 1005, 5, 6, 100],
    ),
    "switch_in_a_loop": Case(
        "",
        "for (int i = zero; i < 5; i++) { switch (i) { case 1: continue; case 2: for (;;) break; put(20);"
        " break; case 3: switch (one) { case 1: if (i == 3) { break; } put(-1); }"
        " put(30); break; } put(i); }",
        [0, 20, 2, 30, 3, 4],
    ),
    "loops": Case(
        _COUNTER,
        "int i = zero; do { i++; if (i < 3) continue; put(i); } while (i < 4); do put(9); while (false);"
        "for (; n < 3; next()) { if (n == 1) continue; put(n); } while (i-- > 3) put(i); put(i);"
        "while (bool more = i > 0) { i -= 2; put(more); }"
        "for (int a = 0, b = 3; a < b; a++, b--) put(a * b);",
        [3, 4, 9, 0, 2, 3, 2, 1, 0, 2],
    ),
    "scopes": Case(
        "int x = 1; int get() { return x; } int y = x + one;",
        "put(y); int x = x + 1; put(x); { int x = x * 5; put(x); } put(x); put(get());"
        "struct T { int T; }; { T T = T(3); put(T.T); } float length = length(vec2(3, 4)); put(length);",
        [2, 2, 10, 2, 1, 3, 5],
    ),
    "arrays_of_arrays": Case(
        "const int TABLE[2][3] = {{1, 2, 3}, {4, 5, 6},};"
        "float[2] ends(float[3] a) { return float[](a[0], a[2]); }",
        "put(TABLE[one][one + 1]); put(TABLE.length()); put(TABLE[0].length()); int[3] a[2] = TABLE;"
        "a[one] = a[0]; a[0][one] = 9; put(a[1][1]); put(a == TABLE); put(ends(float[](1, 2, 3))[one]);"
        "int b[][] = int[][](int[](1), int[](2)); put(b[one][0]); float c[TABLE[0][1]]; put(c.length());",
        [6, 2, 3, 2, 0, 3, 2, 2],
    ),
    "swizzles": Case(
        "",
        "vec4 v = vec4(1, 2, 3, 4); v.wx = v.xw; put(v.x); put(v.w); v.zyx.yx = vec2(7, 8); put(v.z);"
        "v.wz[one] = 9.0; put(v.b); put(two.xxx.z); v.st *= two; put(v[1]); (v).x++; put(v.x);",
        [4, 1, 8, 9, 2, 14, 9],
    ),
    "matrices": Case(
        "",
        "mat2 m = mat2(1, two, 3, 4); put((m * vec2(1, 0)).y); put((vec2(1, 0) * m).y); put((m * m)[1][0]);"
        "vec2 v = vec2(1); v *= m; put(v.y); m[one].x = 0.0; m += 1; put(m[1][0]); put(mat3(m)[2][2]);"
        "put(vec3(m).z); put((mat2x3(two) * v).y); put((-m / two)[0][0]); put(determinant(m)); put(m == m);",
        [2, 3, 15, 7, 1, 1, 1, 14, -1, 7, 1],
    ),
    "builtins_with_outputs": Case(
        "",
        "float whole; put(modf(two + 0.25, whole)); put(whole); int e; put(frexp(two * 6.0, e)); put(e);"
        "uint carry, high, low; put(uaddCarry(0xFFFFFFFFu, uint(3 * one), carry)); put(carry);"
        "umulExtended(0x80000001u, uint(4 * one), high, low); put(high); put(low);",
        [0.25, 2, 0.75, 4, 2, 1, 2, 4],
    ),
    "builtins": Case(
        "",
        "put(mix(vec2(0), vec2(4), 0.25).x); put(mix(1.0, two, true)); put(step(1.0, vec2(two)).y);"
        "put(any(lessThan(ivec2(one), ivec2(0, 2)))); put(not(bvec2(one, zero)).y); put(findMSB(8 * one));"
        "put(atan(0.0, two)); put(floatBitsToInt(two) >> 23); put(dFdx(gl_FragCoord.x));"
        "put(clamp(5 * one, 0, 3)); put(unpackUnorm4x8(packUnorm4x8(vec4(two))).w); put(roundEven(2.5));",
        [1, 2, 1, 1, 1, 3, 0, 128, 1, 3, 1, 2],
    ),
    "macros": Case(
        "#define SQUARE(x) ((x) * (x))\n#define JOIN(a, b) a ## b\n#define ALIAS SQUARE\n#define ID(x) x\n"
        "#define LONG 1 + \\\n 2\n#define two ID(two * 2.0)\n#define NONE()\n"
        "#if defined(SQUARE) && !defined NOTHING && (LONG) * 2 == 6 && __VERSION__ >= 450\n#define A 1\n"
        "#elif 1 / 1\n#define A 2\n#else\n#error unreached\n#endif\n#ifdef NOTHING\ndon't\n#endif\n"
        "#undef LONG\n#define LONG-4\n#pragma optimize(on)\n#line 100\nconst int line = __LINE__;",
        "put(SQUARE(one + 2)); put(JOIN(on, e)); put(ALIAS(SQUARE(2))); put(two); put(A); put(LONG); NONE()\n"
        "put(SQUARE /* ??/ */ (\n3)); put(line); put(JOIN(1, 2));",
        [9, 1, 16, 4, 1, -4, 9, 100, 12],
    ),
    "long_expressions_and_chains": Case(
        "int pick(int k) { "
        + " else ".join(f"if (k == {n}) k = {n * n};" for n in range(150))
        + " return k; }",
        f"put({' + '.join(['one'] * 400)}); put(pick(140 * one)); put(pick(2 * one)); put(pick(999 * one));"
        f"put({'(one + ' * 70}0{')' * 70}); int a[2] = int[](1, 0); put({'a[' * 71}zero{']' * 71});",
        [400, 19600, 4, 999, 70, 1],
    ),
}


def chain_of_calls(leaf):
    """GLSL up to its `main`, with the longest chain allowed. `f126(a)` adds 126 to what `leaf` returns."""
    links = [f"float f{n}(float a) {{ return f{n - 1}(a) + 1.0; }}" for n in range(1, 127)]
    return "\n".join(["#version 450", f"float f0(float a) {{ {leaf} }}", *links, ""])
