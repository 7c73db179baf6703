"""Khronos's checkers, for one piece of generated code or for all that a test run emits."""

import functools
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from isoshade.ir.validate import InvalidModule, validate
from isoshade_gl import glsl
from isoshade_vulkan import spirv

_SUFFIXES = {"vertex": "vert", "fragment": "frag", "compute": "comp"}
_FILES_IN_A_CALL = 200
# Some shaders send glslang into a loop that takes all of a machine's memory.
MOST_KIB, MOST_CPU_SECONDS, MOST_SECONDS = 2 << 20, 30, 300
_NOT_FOR_METAL = (
    "does not support 64-bit atomics",  # these go only to a driver that declares them
    "No backing variable for atomic operation",  # SPIRV-Cross before 2024 takes no atomic on an address
)


def run_checker(*command, input=b""):
    """Whether a program succeeds within the limits, and what it says."""
    limited = f'ulimit -c 0; ulimit -v {MOST_KIB}; ulimit -t {MOST_CPU_SECONDS}; exec "$@"'
    try:
        done = subprocess.run(
            ["sh", "-c", limited, "sh", *command], input=input, capture_output=True, timeout=MOST_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        return False, f"it did not finish in {error.timeout} s\n"
    report = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode < 0:
        report += f"it died of signal {-done.returncode}, perhaps for taking too much memory or time\n"
    return done.returncode == 0, report


def disassemble(code):
    passed, text = run_checker("spirv-dis", "--no-header", "--no-indent", "-", input=code)
    assert passed, text
    return text


def spirv_problem(code):
    passed, report = run_checker("spirv-val", "--target-env", "vulkan1.1", "-", input=code)
    return None if passed else f"spirv-val: {report}"


def to_metal(code):
    """Whether MoltenVK's translator takes a module, and the Metal that it gives or what it says."""
    return run_checker("spirv-cross", "--msl", "--msl-version", "30000", "-", input=code)


def metal_problem(code):
    passed, report = to_metal(code)
    return None if passed or any(each in report for each in _NOT_FOR_METAL) else f"spirv-cross: {report}"


def glsl_problems(shaders):
    """The report for each (text, stage) that fails. glslang starts slowly, so it is given many at once."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.{_SUFFIXES[stage]}") for number, (_, stage) in enumerate(shaders)]
        for path, (text, _) in zip(paths, shaders, strict=True):
            path.write_text(text, encoding="ascii")
        passed, report = run_checker("glslangValidator", *paths)
    if passed:
        return {}
    if len(shaders) == 1:
        lines = enumerate(shaders[0][0].splitlines(), 1)
        return {shaders[0]: f"glslang: {report}" + "".join(f"{n:4} {line}\n" for n, line in lines)}
    half = len(shaders) // 2
    return glsl_problems(shaders[:half]) | glsl_problems(shaders[half:])


def check_spirv(code):
    problem = spirv_problem(code)
    assert problem is None, problem


def check_glsl(text, stage):
    problems = glsl_problems([(text, stage)])
    assert not problems, problems[text, stage]


class EmittedCode:
    """A pytest plugin that checks every module which this process emits, and the IR that it came from.

    Register it in `pytest_configure`, before anything imports an `emit` by name. Each xdist worker
    checks its own share. A problem is an error in the last test's teardown, and names the test behind it.
    """

    def __init__(self, metal=False):
        self._metal = metal
        self.spirv = {}  # each distinct output, with the first test that made it
        self.glsl = {}
        self._patch = pytest.MonkeyPatch()
        self._watch(spirv, self.spirv, lambda code, module: code)
        self._watch(glsl, self.glsl, lambda text, module: (text, module.stage))

    def _watch(self, package, seen, key):
        emit = package.emit

        @functools.wraps(emit)
        def watched(module, *arguments, **options):
            try:
                validate(module, lowered=True)
            except InvalidModule as error:
                pytest.fail(f"a code target was given an invalid module: {error}")
            code = emit(module, *arguments, **options)
            seen.setdefault(key(code, module), os.environ.get("PYTEST_CURRENT_TEST", "collection"))
            return code

        self._patch.setattr(package, "emit", watched)

    def _spirv_problem(self, code):
        return spirv_problem(code) or (metal_problem(code) if self._metal else None)

    def problems(self):
        shaders, size = list(self.glsl), _FILES_IN_A_CALL
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            batches = pool.map(glsl_problems, [shaders[n : n + size] for n in range(0, len(shaders), size)])
            reports = zip(self.spirv.values(), pool.map(self._spirv_problem, self.spirv), strict=True)
            return [f"{test}\n{report}" for test, report in reports if report] + [
                f"{self.glsl[shader]}\n{report}" for batch in batches for shader, report in batch.items()
            ]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, nextitem):
        yield
        if nextitem is None and (problems := self.problems()):
            pytest.fail("invalid code was emitted by\n" + "\n".join(problems), pytrace=False)

    def pytest_unconfigure(self):
        self._patch.undo()
