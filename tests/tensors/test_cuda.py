"""What only a real GPU can show."""

import subprocess
import sys
import threading

import numpy as np

import isoshade as iso
from support.manual import TOPICS


def run(program):
    done = subprocess.run([sys.executable, program], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done


def test_the_manuals_training_loop_learns(torch_on_cuda, workdir):
    [page] = [page for page in TOPICS if page.path.as_posix().endswith("docs/tensors.md")]
    program = "\n".join(block.text for block in page.blocks if block.language == "python")
    (workdir / "train.py").write_text(program)
    assert "off by 0.0" in run("train.py").stdout


def test_the_host_does_not_wait_for_the_callers_stream(torch_on_cuda):
    device, torch = torch_on_cuda

    @iso.vertex
    def place(corner: iso.vec2, depth: iso.Uniform[float]) -> iso.vec4:
        return iso.vec4(corner, depth, 1)

    pipeline, target = device.pipeline(place), device.target(8, 8, format=None, depth=True)
    corners = torch.tensor([[-1, -1], [3, -1], [-1, 3]], device="cuda")
    faces, depths = torch.arange(3, device="cuda"), torch.linspace(0, 0.75, 4, device="cuda")
    square, out = torch.ones(16384, 16384, device="cuda"), torch.empty(8, 8, device="cuda")

    def frame(depth):
        target.clear()
        target.draw(pipeline, faces, corner=corners, depth=depth)
        device.texture(target.read(out=out), mipmaps=True)
        return torch.from_dlpack(target)

    frame(depths[0])  # compiles
    device.wait()
    for _ in range(8):
        square @ square
    (busy := torch.cuda.Event()).record()
    frames = [frame(depth) for depth in depths[1:3]]
    assert not busy.query()
    assert [each.unique().tolist() for each in frames] == [[0.25], [0.5]]


def test_graphs_that_wait_their_turn_keep_their_own_uniforms(torch_on_cuda):
    device, torch = torch_on_cuda

    @iso.compute
    def shift(at: iso.GlobalId, digits: iso.Storage[int], digit: iso.Uniform[int]) -> None:
        digits[at.x] = (digits[at.x] * 10 + digit) % 1_000_000

    kernel, size, digits = device.kernel(shift), device.buffer([3]), device.buffer([0, 0, 0])
    copy, square = device.buffer([0, 0, 0]), torch.ones(16384, 16384, device="cuda")

    def frame(digit):
        kernel.run(3, digits=digits, digit=digit)
        kernel.run(size, digits=digits, digit=9 - digit)
        copy.write(digits)
        return torch.from_dlpack(copy)

    warm = [frame(0) for _ in range(100)]
    del warm
    frame(0)
    device.wait()
    for _ in range(8):
        square @ square
    (busy := torch.cuda.Event()).record()
    frames = [frame(digit) for digit in (1, 2, 3)]
    assert not busy.query()
    assert [each.unique().tolist() for each in frames] == [[90918], [91827], [182736]]


def test_memory_is_flat_over_100000_frames(torch_on_cuda, monkeypatch):
    device, torch = torch_on_cuda
    exchange, sizes, blocks = device.driver.tensors, [], []
    allocate = exchange.allocate
    monkeypatch.setattr(exchange, "allocate", lambda size: sizes.append(size) or allocate(size))
    target, total = (
        device.target(64, 64, format="r32i"),
        torch.zeros(64, 64, 1, dtype=torch.int32, device="cuda"),
    )
    for _ in range(10):
        for number in range(10_000):
            target.clear(number % 3)
            total += torch.from_dlpack(target)
        blocks.append((len(sizes), sys.getallocatedblocks()))
    assert total.unique().tolist() == [99_990]
    assert blocks[-1][0] == blocks[0][0] and blocks[-1][1] - blocks[1][1] < 2000


def test_tensors_are_freed_on_other_threads_and_at_exit(torch_on_cuda, workdir):
    device, torch = torch_on_cuda
    target = device.target(2, 2)
    target.clear(1)
    tensors = [torch.from_dlpack(target) for _ in range(2)]
    device.close()
    (thread := threading.Thread(target=tensors.pop)).start()
    thread.join()
    assert np.all(tensors[0].cpu().numpy() == 255)
    program = "import torch, isoshade\nkept = torch.from_dlpack(isoshade.open('cuda').target(2, 2))"
    (workdir / "leave.py").write_text(program)
    assert run("leave.py").stderr == ""
