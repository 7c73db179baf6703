"""Objects that go while work is queued, closed devices, several devices, and threads."""

from concurrent.futures import ThreadPoolExecutor

import isoshade as iso
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect, refused
from isoshade.conformance.rig import WHITE, box, canvas, flat_color, red


def _another(device: iso.Device) -> iso.Device:
    return iso.open(device.backend, device.info.adapter.number)


@case()
def queued_work_outlives_its_objects(device: iso.Device) -> None:
    target, pipeline = canvas(device), flat_color(device)
    with ThreadPoolExecutor(1) as elsewhere:
        for n in range(8):
            held = [device.buffer(box(n, 0, n + 1, 8))]
            target.draw(pipeline, at=held[0], color=(n, 0, 0, 0))
            if n % 2:
                held[0].release()
            elsewhere.submit(held.clear).result()
    read = target.read_async()
    pipeline.release()
    target.release()
    canvas(device).clear(WHITE)
    expect(
        "draws from buffers that were released, or dropped on another thread", read.result()[..., 0], range(8)
    )
    with refused("reading a released target", naming="released"):
        target.read()


@case()
def reads_outlive_the_device(device: iso.Device) -> None:
    with _another(device) as other:
        target = canvas(other)
        for n in (1, 2, 3):  # so that the last lands in memory that the driver has seen before
            target.clear((n, 0, 0, 0))
            kept = target.read()
        target.clear((4, 0, 0, 0))
        pending = target.read_async()
    expect("an array that was read before the close", kept[..., 0], 3)
    expect("a read that was under way", pending.result()[..., 0], 4)
    with refused("a clear after the close", naming="closed"):
        target.clear()


@case()
def two_devices_are_independent(device: iso.Device) -> None:
    with _another(device) as other:
        rigs = [(canvas(each), flat_color(each), each.buffer(box())) for each in (device, other)]
        for step in range(4):
            target, pipeline, at = rigs[step % 2]
            at.write(box(step, 0, step + 1, 8))
            target.draw(pipeline, at=at, color=(step + 1, 0, 0, 0))
            target.device.flush()
        expect("the second device's draws", red(rigs[1][0]), [0, 2, 0, 4, 0, 0, 0, 0])
        with refused("a buffer of the other device", naming="another device"):
            rigs[0][0].draw(rigs[0][1], at=rigs[1][2], color=WHITE)
    expect("the first device's draws, once the second is closed", red(rigs[0][0]), [1, 0, 3, 0, 0, 0, 0, 0])


@case()
def a_device_in_each_of_four_threads(device: iso.Device) -> None:
    def draw(number: int) -> Array:
        with _another(device) as own:
            target = canvas(own)
            target.draw(flat_color(own), at=box(), color=(number, 0, 0, 0))
            return red(target)

    with ThreadPoolExecutor(4) as threads:
        for number, pixels in enumerate(threads.map(draw, range(1, 5)), 1):
            expect(f"thread {number}", pixels, number)
        with refused("a device used from another thread", naming="thread"):
            threads.submit(canvas, device).result()
