"""A program loads only what it uses."""

import ast
from pathlib import Path

import pytest

import isoshade as iso
from isoshade import api
from support.command_line import python

DEFINE = """
import isoshade as iso
from isoshade import api

@iso.fragment
def red() -> iso.vec4:
    return iso.vec4(1, 0, 0, 1)

@iso.scene(size=(2, 2))
def plain(device: iso.Device) -> iso.Draw:
    pipeline = device.pipeline(iso.fullscreen, red)
    return lambda frame: frame.target.draw(pipeline, 3)
"""
RENDER = "assert plain.render(backend=sys.argv[1])[0, 0].tolist() == [255, 0, 0, 255]\n"
NEVER_IN_A_FRAME = {
    *("PIL", "click", "cloudpickle", "glfw", "tifffile", "pycparser"),
    *("concurrent.futures", "email.parser", "logging", "multiprocessing", "subprocess"),
    *("isoshade.cameras", "isoshade.debug", "isoshade.frontend.glsl", "isoshade.ir.printer"),
    *("isoshade.recording", "isoshade.testing", "isoshade.viewer", "isoshade_gallery.spin"),
    *("importlib.metadata", "isoshade.autodiff"),
}
DRIVERS = {"vulkan": "isoshade_vulkan.driver", "gl": "moderngl", "numpy": "isoshade_numpy.driver"}


@pytest.fixture
def run(tmp_path):
    """The modules that a program loads. It must succeed, and end with one thread."""

    def run(source, *arguments):
        ending = "\nimport threading; assert threading.active_count() == 1; print(*set(sys.modules) - before)"
        (tmp_path / "program.py").write_text("import sys; before = set(sys.modules)\n" + source + ending)
        done = python(tmp_path / "program.py", *arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return set(done.stdout.split())

    return run


def test_a_bare_import_loads_next_to_nothing(run):
    loaded = run("import isoshade")
    ours = {name.removeprefix("isoshade.") for name in loaded if name.startswith("isoshade")}
    assert ours == {"isoshade", "errors", "loading", "api", "runtime", "runtime.open_devices"}
    assert not loaded & {"numpy", "pluggy", "dataclasses", "ctypes", "importlib.metadata"}


def test_the_commands_help_loads_no_compiler(run):
    loaded = run("from isoshade.cli import main; main(['--help'], standalone_mode=False)")
    assert not loaded & {"numpy", "pluggy", "isoshade.ir", "importlib.metadata"}


def test_defining_a_scene_loads_no_compiler_and_no_driver(run):
    program = DEFINE.replace(": iso.Device", "")
    loaded = run(program + "iso.open, plain.frames([0])")
    assert not loaded & {"numpy", "isoshade.compiler", "isoshade.frontend.python.entry", *DRIVERS.values()}


def test_a_first_frame_loads_only_its_own_driver_and_no_tool(run, backend):
    loaded = run(DEFINE + RENDER, backend)
    assert not loaded & (NEVER_IN_A_FRAME | {DRIVERS[name] for name in DRIVERS if name != backend})
    assert ("vulkan" in loaded) == (backend == "vulkan")


@pytest.mark.parametrize("package", [iso, api], ids=lambda package: package.__name__)
def test_a_type_checker_sees_the_names_that_a_program_does(package):
    (choice,) = (node for node in ast.parse(Path(package.__file__).read_text()).body if type(node) is ast.If)
    seen = {}
    for node in choice.body:
        if node.module != "isoshade.viewer":  # which needs a library that a machine may lack
            exec(ast.unparse(node), seen)
    del seen["__builtins__"]
    assert [name for name, value in seen.items() if getattr(package, name) is not value] == []
    assert {name for name in set(package.__all__) ^ set(seen) if not hasattr(iso.errors, name)} <= {
        "Argument",
        "debug_pixel",
        "differentiable",
        "save_picture",
        "shadertoy",
        "testing",
        "vjp",
    }


def test_names_that_are_not_yet_loaded_are_listed_and_star_imported(run):
    names = "{'vec3', 'Device', 'scene', 'look_at', 'vertex', 'glsl', 'Error'}"
    assert "numpy" not in run(f"import isoshade; assert {names} < set(dir(isoshade))")
    assert "glfw" not in run(f"from isoshade import *; assert {names} < set(globals())")
    with pytest.raises(AttributeError, match="module 'isoshade' has no attribute 'vec5'"):
        iso.vec5  # noqa: B018


def test_threads_may_each_be_first_to_use_a_name(run, backend):
    program = """
import threading, isoshade as iso
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
names = ["vec3", "Target", "scene", "open", "vertex", "look_at", "compile", "dtype"]
together = threading.Barrier(len(names))

def use(name):
    together.wait()
    getattr(iso, name)
    with iso.open(sys.argv[1]) as device:
        return device.target(1, 1).read().sum()

with ThreadPoolExecutor(len(names)) as pool:
    assert not any(list(pool.map(use, names)))
"""
    assert DRIVERS[backend] in run(program, backend)


@pytest.mark.parametrize(
    "use",
    [
        *(
            f"iso.{name}"
            for name in ("vec3", "Orbit", "Device", "compile", "dtype", "debug_pixel", "testing")
        ),
        "iso.compile(iso.fullscreen, 'spirv'), iso.compile(iso.fullscreen, 'glsl')",
        "iso.fullscreen.to_ir()",
        "iso.glsl('void main() {}', stage='fragment').to_ir()",
        "iso.scene; import isoshade.recording.clip, isoshade.frames.workers",
        *(f"iso.open; import isoshade_{name}.driver" for name in DRIVERS),
    ],
)
def test_no_package_is_entered_by_a_module_that_it_imports(run, use):
    """A thread that did so would hold that module's lock, and another could hold the package's."""
    program = """
import importlib._bootstrap as machinery
entered, find_and_load = [], machinery._find_and_load

def watched(name, *rest):
    assert not (name.startswith("isoshade") and name in entered and name not in sys.modules), entered
    entered.append(name)
    try:
        return find_and_load(name, *rest)
    finally:
        entered.pop()

machinery._find_and_load = watched
import isoshade as iso
from isoshade import api
"""
    assert "isoshade.ir" in run(program + use)


def test_a_shader_compiles_while_another_thread_is_importing_numpy(run):
    half_imported = "sys.modules['numpy'] = type(sys)('numpy')\n"
    assert "isoshade.frontend.python.entry" in run(
        half_imported + DEFINE.split("@iso.scene")[0] + "red.to_ir()"
    )


@pytest.mark.needs("linux")
def test_vulkans_loader_is_never_unloaded_under_a_daemon_thread(run, backends):
    program = """
from isoshade_vulkan.device.api import ffi, lib
ffi.dlclose(lib)  # as cffi does at exit
with open("/proc/self/maps") as maps:
    print("libvulkan.so" in maps.read())
"""
    if "vulkan" not in backends:
        pytest.skip("vulkan is not under test")
    assert "True" in run(program)


def test_an_exit_handler_registered_before_opening_finds_the_device_open(run):
    program = "import atexit, isoshade as iso\natexit.register(lambda: print(target.read().shape[2]))\n"
    assert "4" in run(program + "device = iso.open('numpy'); target = device.target(1, 1)")


@pytest.mark.parametrize(
    ("name", "moment"),
    [
        *((name, "api/buffer.py") for name in DRIVERS),
        *((name, f"isoshade_{name}/driver.py") for name in DRIVERS),
        ("vulkan", "Calls.__init__"),  # just after the slow calls, where a real one is delivered
        ("gl", "EglContext._bind"),
    ],
)
@pytest.mark.needs("linux")
def test_ctrl_c_while_opening_leaves_nothing_behind(run, backends, name, moment):
    program = """
import signal, threading
from isoshade_gl.contexts import egl
from isoshade_vulkan.device import api
owners, make = [], api.DestructionStack.__init__
api.DestructionStack.__init__ = lambda self: make(self) or owners.append(self)
moments = [sys.argv[2]]

def interrupt(frame, *_):
    code = frame.f_code
    if code.co_qualname in moments or code.co_filename.endswith(tuple(moments)):
        moments.clear()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

threading.settrace(interrupt)
sys.settrace(interrupt)
try:
    iso.open(sys.argv[1])
except KeyboardInterrupt:
    print("interrupted")
assert threading.active_count() == 1 and signal.getsignal(signal.SIGINT) is signal.default_int_handler
assert not egl._ours
# Only the instance lasts.
assert [type(owner).__name__ for owner in owners if owner._cleanups] in ([], ["VulkanInstance"])
"""
    if name not in backends:
        pytest.skip(f"{name} is not under test")
    assert "interrupted" in run(DEFINE.replace(": iso.Device", "") + program + RENDER, name, moment)


def test_a_program_that_hides_one_of_numpys_imports_fails_without_hanging(tmp_path, backend):
    (tmp_path / "pickle.py").write_text(f"import isoshade; isoshade.open({backend!r})")
    assert "circular import" in python(tmp_path / "pickle.py").stderr
