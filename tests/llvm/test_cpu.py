"""The `cpu` back end among a process's threads, signals and children."""

import ctypes
import os
import signal
import subprocess
import sys
import textwrap
import threading

import numpy as np
import pytest

import isoshade as iso
from isoshade_llvm.cpu import native
from support.command_line import NO_DRIVERS, python


@iso.compute
def double(at: iso.GlobalId, values: iso.Storage[float]) -> None:
    values[at.x] = values[at.x] * 2


def spin(start: int, stop: int) -> int:
    while start != stop:
        start = (start + 2) & 1023
    return start


@iso.compute
def endless(at: iso.GlobalId, values: iso.Storage[int], first: iso.Uniform[int]) -> None:
    values[0] = spin(0, int(at.x >= first))


@iso.compute(workgroup=(32,))
def endless_at_barriers(values: iso.Storage[int], first: iso.Uniform[int]) -> None:
    while values[0] <= first:
        iso.barrier()


def doubled(device, values):
    buffer = device.buffer(np.asarray(values, np.float32))
    device.kernel(double).run(len(values), values=buffer)
    return buffer.read()


def workers():
    return [thread for thread in threading.enumerate() if thread.name == "isoshade-cpu"]


@pytest.fixture
def ctrl_c_soon():
    """It is sent by a thread of Python's, which can only run while the kernel leaves it the GIL."""
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    yield timer.start
    timer.cancel()


@pytest.mark.parametrize("threads", ["1", "4"])
@pytest.mark.parametrize(("shader", "first"), [(endless, 0), (endless, 99_000), (endless_at_barriers, 0)])
def test_ctrl_c_stops_an_endless_loop_and_the_device_goes_on(
    monkeypatch, ctrl_c_soon, threads, shader, first
):
    monkeypatch.setenv("ISOSHADE_THREADS", threads)
    with iso.open("cpu") as device:
        device.kernel(shader).run(100_000, values=device.buffer(np.zeros(1, np.int32)), first=first)
        with pytest.raises(KeyboardInterrupt):
            ctrl_c_soon()
            device.wait()
        np.testing.assert_array_equal(doubled(device, np.arange(100_000)), np.arange(100_000) * 2)


def test_groups_run_on_several_threads_at_once(monkeypatch):
    @iso.compute(workgroup=(8,))
    def meet(at: iso.LocalIndex, arrived: iso.Storage[int]) -> None:
        if at == 0:
            iso.atomic_add(arrived, 0, 1)
        while iso.atomic_add(arrived, 0, 0) < 3:
            pass

    monkeypatch.setenv("ISOSHADE_THREADS", "3")
    with iso.open("cpu") as device:
        arrived = device.buffer(np.zeros(1, np.int32))
        device.kernel(meet).run(24, arrived=arrived)
        assert arrived.read() == [3]


@pytest.mark.needs("linux")
def test_there_is_a_thread_for_each_usable_core_until_the_device_closes(monkeypatch):
    monkeypatch.delenv("ISOSHADE_THREADS", raising=False)
    before = len(workers())
    with iso.open("cpu"):
        assert len(workers()) - before == len(os.sched_getaffinity(0)) - 1
    assert len(workers()) == before


def test_a_bad_count_of_threads_is_named(monkeypatch):
    monkeypatch.setenv("ISOSHADE_THREADS", "many")
    with pytest.raises(iso.Error, match="ISOSHADE_THREADS must be a number"):
        iso.open("cpu")


def test_the_callers_rounding_mode_does_not_reach_a_kernel_and_is_kept():
    @iso.compute
    def third(values: iso.Storage[float]) -> None:
        values[0] = values[0] / 3

    if sys.platform == "win32":
        libm, towards_zero = ctypes.cdll.ucrtbase, 0x300
    else:
        libm = ctypes.CDLL(None)
        towards_zero = {"x86_64": 0xC00, "aarch64": 0xC00000}[native.host().architecture]
    with iso.open("cpu") as device:
        buffer = device.buffer(np.ones(1, np.float32))
        device.kernel(third).run(1, values=buffer)
        libm.fesetround(towards_zero)
        try:
            found, callers = buffer.read(), np.ones(1, np.float32) / np.float32(3)
        finally:
            libm.fesetround(0)
    assert callers < found == np.float32(1 / 3)


def run_program(folder, text):
    prelude = "import os, sys, numpy as np, isoshade as iso\n"
    prelude += "@iso.compute\ndef add(at: iso.GlobalId, values: iso.Storage[int]) -> None:\n"
    prelude += "    values[at.x] += at.x\n"
    prelude += "def total(device):\n    values = device.buffer(np.zeros(1 << 20, np.int32))\n"
    prelude += "    device.kernel(add).run(1 << 20, values=values)\n    return values.read()[-1]\n"
    (folder / "program.py").write_text(prelude + textwrap.dedent(text))
    environment = os.environ | {"ISOSHADE_THREADS": "3", "ISOSHADE_CACHE": str(folder)}
    ran = subprocess.run(
        [sys.executable, "program.py"],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    return ran.stdout.split()


@pytest.mark.needs("posix")
def test_a_forked_child_opens_its_own_and_both_end_without_closing(tmp_path):
    text = """
        parent = iso.open("cpu")
        print(total(parent), flush=True)
        if child := os.fork():
            print(os.waitpid(child, 0)[1], total(parent))
        else:
            print(total(iso.open("cpu")))
    """
    assert run_program(tmp_path, text) == ["1048575", "1048575", "0", "1048575"]


def test_a_second_process_takes_its_code_from_the_disk(tmp_path):
    text = 'print(total(iso.open("cpu")), "isoshade_llvm.emitter" in sys.modules)'
    assert [run_program(tmp_path, text) for _ in range(2)] == [["1048575", "True"], ["1048575", "False"]]


@pytest.mark.needs("linux")
def test_it_is_the_default_where_there_is_no_driver():
    done = python(
        "-c", "import isoshade as iso; print(iso.open().backend)", CUDA_VISIBLE_DEVICES="", **NO_DRIVERS
    )
    assert (done.stdout, done.stderr) == ("cpu\n", "")


@pytest.mark.parametrize(("name", "module"), [("cpu", "llvmlite"), ("cuda", "llvmlite"), ("cuda", "cuda")])
def test_a_missing_extra_is_named(monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(iso.BackendUnavailable, match=rf'pip install "isoshade\[{name}\]"'):
        iso.open(name)
