"""A mutation fuzzer for GLSL: `cd tests && python -m support.glsl_fuzz --seconds 1800`.

Each mutant goes through the preprocessor, the parser, the compiler, lowering and both emitters. Anything
but a `ShaderError` is a finding, and so is a module that breaks the IR's rules, or a slow refusal.
"""

import argparse
import functools
import random
import re
import sys
import time
import traceback
from collections import Counter

import isoshade as iso
from isoshade.compiler import Compilation
from isoshade.frontend.glsl import library
from isoshade.frontend.glsl.model.types import NAMED
from isoshade.frontend.glsl.shader import STAGES
from isoshade.ir.validate import InvalidModule, validate
from isoshade_gl import glsl
from isoshade_vulkan import spirv
from support import khronos, khronos_glsl
from support.glsl_cases import CASES
from support.project import ROOT

SLOW_SECONDS = 5

_PIECE = re.compile(r"\s*(?:[\w.]*\d[\w.]*|\w+|<<=|>>=|[-+*/%<>=!&|^]=|\+\+|--|&&|\|\||\^\^|<<|>>|##|\S)")
_WORDS = {
    "type": " ".join(NAMED) + " void double" + " float int uint bool vec2 mat2" * 8,
    "function": " ".join(name for name in library.names() if not name.endswith(("EXT", "ARB"))),
    "number": "0 1 2 -1 3u 0u 31 32 0.0 1e39 1e-46 .5 2147483647 0x80000000 4294967296 08 1e 70000 true",
    "operator": "+ - * / % << >> < <= == != & | ^ && || ^^ = += *= /= %= <<= , ? :",
    "qualifier": "const in out inout uniform buffer shared flat varying attribute readonly invariant highp",
    "jump": "break continue discard return",
}
_KINDS = {kind: words.split() for kind, words in _WORDS.items()}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words}
_OTHERS = (
    "( ) [ ] { } ; . [] ++ -- ! ~ .x .xyzw .length() [0] [one] /* */ // \" ' \\ # ## defined __LINE__ "
    "if else for while do switch case default struct layout precision main gl_FragData gl_Position"
)
_DIRECTIVES = "define undef if ifdef elif else endif include line version pragma"
_ANYTHING = [
    *_OTHERS.split(),
    *(f"\n#{name} " for name in _DIRECTIVES.split()),
    *("\n", "\r", "\\\n", "\0", "é", "\ufeff", "\ud800", "\n#define M(a,b) a##b(a)\n", "M("),
]


@functools.cache
def own_seeds():
    files = sorted((ROOT / "tests" / "glsl" / "shaders").iterdir())
    cases = [(case.source, "fragment") for case in CASES.values() if len(case.source) < 2000]
    return cases + [(file.read_text(), STAGES[file.suffix]) for file in files] * 2


def khronos_seeds():
    """As many from each file, since two of them hold half of the cases."""
    seeds = []
    for file in khronos.files():
        cases = khronos.cases(file)
        for case in cases[:: max(len(cases) // 40, 1)]:
            for way, vertex, fragment in khronos_glsl.programs(case):
                seeds.append((vertex, "vertex") if way == "vertex" else (fragment, "fragment"))
    return [seed for seed in seeds if len(seed[0]) < 3000]


def _like(word, pieces, rng):
    """Most mutants should still parse, or the compiler would see none."""
    kind = "number" if word[:1].isdigit() else _KIND_OF.get(word)
    if kind:
        return rng.choice(_KINDS[kind])
    names = [each.strip() for each in pieces if each.strip().isidentifier() and each.strip() not in _KIND_OF]
    return rng.choice(names) if names and word.isidentifier() else word


def _stretch(pieces, ends, rng):
    """A statement, or what is inside a pair of brackets."""
    marks = [at + 1 for at, piece in enumerate(pieces) if piece.strip() in ends]
    start = end = rng.choice(marks or [0])
    depth = 0
    while end < len(pieces):
        word = pieces[end].strip()
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        if depth < 0 or (not depth and word == "," and ";" not in ends):
            break
        end += 1
        if not depth and word in (";", "}"):
            break
    return slice(start, end)


def mutant(text, other, rng):
    pieces = _PIECE.findall(text)
    for _ in range(rng.choice((1, 1, 1, 2, 2, 3, 8))):
        donor = _PIECE.findall(other) if rng.random() < 0.2 else pieces
        at, choice = rng.randrange(len(pieces) + 1), rng.random()
        if choice < 0.35:
            pieces[at : at + 1] = [
                re.sub(r"\S+", lambda word: _like(word[0], pieces, rng), x) for x in pieces[at : at + 1]
            ]
        elif choice < 0.75:
            ends = (";", "{") if choice < 0.5 else ("(", "[", ",", "=", "return")
            pieces[_stretch(pieces, ends, rng)] = donor[_stretch(donor, ends, rng)] * rng.choice(
                (1, 1, 1, 0, 2)
            )
        elif choice < 0.8:
            place = _stretch(pieces, ("(", "=", ","), rng)
            name = rng.choice(_KINDS[rng.choice(("type", "function"))])
            pieces[place] = [f" {name}(", *pieces[place], ")"]
        elif choice < 0.92:
            pieces[at : at + rng.randrange(2)] = [rng.choice(("", " ")) + rng.choice(_ANYTHING)]
        elif choice < 0.97:
            del pieces[at : at + rng.choice((1, 2, 5, 10_000))]
        else:
            pieces[at:at] = pieces[at : at + rng.randint(1, 6)] * rng.choice((2, 40, 400))
    return "".join(pieces)


def attempt(text, stage):
    """Whether the text compiles. Raises what a user should never see."""
    try:
        module = iso.glsl(text, stage).to_ir()
        validate(module)
        [lowered] = Compilation([module]).program().modules
    except InvalidModule as error:
        if error.rule != "too-deep":
            raise
        return False
    except iso.ShaderError as error:
        assert str(error)
        return False
    validate(lowered, lowered=True)
    spirv.emit(lowered)
    glsl.emit(lowered)
    return True


def mutants(seed, pools):
    rng = random.Random(seed)
    while True:
        text, stage = rng.choice(rng.choice(pools))
        other, other_stage = rng.choice(rng.choice(pools))
        yield mutant(text, other, rng), other_stage if rng.random() < 0.03 else stage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    pools = [pool for pool in (own_seeds(), own_seeds(), khronos_seeds()) if pool]
    end, counts, findings = time.monotonic() + options.seconds, Counter(), Counter()
    for text, stage in mutants(options.seed, pools):
        start = time.process_time()
        try:
            counts["compiled" if attempt(text, stage) else "refused"] += 1
            assert time.process_time() - start < SLOW_SECONDS, "slow"
        except Exception as error:
            place = type(error), *traceback.extract_tb(error.__traceback__)[-1][:2]
            findings[place] += 1
            if findings[place] == 1:
                print(f"=== {stage}: {text!a}\n{traceback.format_exc(-4)}", flush=True)
        if time.monotonic() > end:
            break
    print(f"{dict(counts)}, {findings.total()} findings, {time.process_time():.0f} s of CPU")
    sys.exit(bool(findings))


if __name__ == "__main__":
    main()
