"""The stencil, shared depth, regions, copies and timers: their refusals and their corner cases."""

import numpy as np
import pytest

import isoshade as iso
from isoshade.conformance import cases
from isoshade.conformance.rig import WHITE, X, box, canvas, flat_color, place, red


@iso.compute
def count(total: iso.Storage[int]) -> None:
    iso.atomic_add(total, 0, 1)


def depths(device, *shape, **options):
    return device.texture(np.ones(shape), format="depth32f", **options)


def released(resource):
    resource.release()
    return resource


REFUSALS = {
    "or a pair for the front": lambda d: flat_color(d, stencil="equal"),
    "unknown stencil operation": lambda d: flat_color(d, stencil=iso.Stencil(on_pass="incr")),
    "`reference` must be from 0 to 255": lambda d: flat_color(d, stencil=iso.Stencil(reference=256)),
    "the target has no stencil": lambda d: canvas(d, depth=True).draw(
        flat_color(d, stencil=iso.Stencil()), at=box(), color=WHITE
    ),
    "unknown image 'stencil'": lambda d: canvas(d, depth=True).clear(stencil=1),
    "`stencil` must be from 0 to 255": lambda d: canvas(d, stencil=True).clear(stencil=-1),
    "has a stencil cannot be written": lambda d: canvas(d, stencil=True).depth.write(np.ones((8, 8))),
    "a stencil belongs to the depth image": lambda d: canvas(d, depth=depths(d, 8, 8), stencil=True),
    "pass its `.depth`": lambda d: canvas(d, depth=canvas(d, depth=True)),
    "or a depth texture, not <Texture": lambda d: canvas(d, depth=canvas(d)["color"]),
    "`depth` is 4x8, but this target needs 8x8": lambda d: canvas(d, depth=depths(d, 8, 4)),
    "is one layer": lambda d: canvas(d, depth=depths(d, 6, 8, 8, kind="cube")),
    "needs 3 of 8x8": lambda d: canvas(d, depth=depths(d, 2, 8, 8, kind="array"), batch=3),
    "cannot share": lambda d: canvas(d, depth=canvas(d, depth=True, samples=4).depth),
    "released": lambda d: canvas(d, depth=released(depths(d, 8, 8))),
    "is itself the depth": lambda d: depths(d, 8, 8).target(depth=True),
    "has no mipmaps": lambda d: depths(d, 8, 8, mipmaps=True),
    "depths run from 0 to 1": lambda d: d.texture([[0.5, np.nan]], format="depth32f"),
    "mipmaps are means": lambda d: canvas(d, "r32i", mipmaps=True),
    "one or four numbers from 0 to 1": lambda d: flat_color(d, blend_constant=(0, 0, 2, 1)),
    "2 or 3 axes": lambda d: d.texture([[0.5]], wrap=("repeat",)),
    "unknown wrap 'wrap'": lambda d: d.texture([[0.5]], wrap=("repeat", "wrap")),
    "unknown border": lambda d: d.texture([[0.5]], border=(0, 0, 0, 1)),
    "`anisotropy` must be from 1 to 16": lambda d: d.texture([[0.5]], anisotropy=32),
    "does not fit uint8": lambda d: d.texture([[256]], format="r8u"),
    "use 'r16u'": lambda d: canvas(d, "r16ui"),
    "leaves the 8x8 image": lambda d: canvas(d).read(region=(4, 4, 5, 1)),
    "each number in `region` must be at least 0": lambda d: canvas(d).read(region=(-1, 0, 1, 1)),
    "not both": lambda d: canvas(d).read(region=(0, 0, 1, 1), out=np.empty((1, 1, 4))),
    "1 to 3 integers": lambda d: d.kernel(count).run(d.buffer([1.0]), total=d.buffer([0])),
    "does not fit a buffer": lambda d: d.buffer([1, 2]).write(d.buffer([1, 2]), 1),
    "do not match this level": lambda d: d.texture(np.zeros((4, 4, 4)), format="rgba32f").write(canvas(d)),
    "only after its `with` block": lambda d: d.timer().seconds,
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_mistake_is_named(device, message):
    with pytest.raises(iso.Error) as caught:
        REFUSALS[message](device)
    assert message in str(caught.value)


def test_a_shared_depth_outlives_its_owner(device):
    owner = canvas(device, None, depth=True)
    owner.draw(device.pipeline(place), at=box(0, 0, 4, 8, 0.25))
    target = canvas(device, depth=owner.depth)
    owner.release()
    device.wait()
    target.draw(flat_color(device, depth_test="less"), at=box(), color=WHITE)
    assert (red(target) == (X > 4)).all()


def test_a_batch_draws_every_layer_of_a_depth_array(device):
    stack = depths(device, 2, 8, 8, kind="array")
    target = canvas(device, None, depth=stack, batch=2)
    target.draw(device.pipeline(place), at=iso.each([box(z=0.25), box(z=0.5)]))
    assert target.read(region=(1, 1, 1, 1)).tolist() == [[[0.25]], [[0.5]]]
    assert stack.read()[:, 0, 0].tolist() == [0.25, 0.5]


@pytest.mark.parametrize("to_texture", [False, True])
def test_the_stencils_front_is_the_one_that_culling_keeps_in_opengls_clip_space(device, to_texture):
    texture = device.texture(np.zeros((8, 8, 4), np.float32))
    target = texture.target(stencil=True) if to_texture else canvas(device, stencil=True)
    sides = iso.Stencil("always"), iso.Stencil("never")
    target.draw(flat_color(device, clip_space="gl", stencil=sides, cull="back"), at=box()[::-1], color=WHITE)
    assert red(target).all()


def test_a_masked_stencil_does_not_mask_the_next_clear(device):
    target = canvas(device, stencil=True)
    target.draw(flat_color(device, stencil=iso.Stencil(write_mask=0)), at=box(), color=WHITE)
    target.clear(stencil=7)
    target.draw(flat_color(device, stencil=iso.Stencil("equal", 7)), at=box(), color=WHITE)
    assert red(target).all()


def test_an_empty_region_is_an_empty_array(device):
    assert canvas(device).read(region=(8, 2, 0, 3)).shape == (3, 0, 4)


def test_a_run_follows_each_new_size_in_its_buffer(device):
    kernel, size, total = device.kernel(count), device.buffer([0]), device.buffer([0])
    for invocations in 3, 200, 0, 3:
        size.write([invocations])
        kernel.run(size, total=total)
    assert total.read().tolist() == [206]


def test_a_copy_converts_on_the_host_where_it_must(device):
    floats, texture = device.buffer([0.5, 0.5]), device.texture(np.zeros((8, 9, 4), np.float32))
    floats.write(device.buffer([3]), 1)
    target = canvas(device)
    target.clear(2)
    texture.write(target, at=(1, 0))
    assert (floats.read().tolist(), texture.read()[0, :2, 0].tolist()) == ([0.5, 3], [0, 2])


def test_copied_indices_cannot_fetch_a_vertex_that_is_not_there(device):
    indices, target = device.buffer([0, 1, 2]), canvas(device)
    target.draw(flat_color(device), indices, at=box()[:3], color=WHITE)
    drawn = red(target)
    indices.write(device.buffer([0, 1, 1 << 30]))
    target.clear()
    target.draw(flat_color(device), indices, at=box()[:3], color=WHITE)
    assert (red(target) == drawn).all()


def test_a_timer_runs_from_one_wait_to_the_next(device, monkeypatch):
    target, pending = canvas(device), []
    clock = iter([10.0, 12.5])
    monkeypatch.setattr(
        "isoshade.api.timer.perf_counter",
        lambda: pending.append(len(device.core.encoder.batch.commands)) or next(clock),
    )
    with device.timer() as timer:
        target.clear(1)
    assert (timer.seconds, pending) == (2.5, [0, 0])


@pytest.mark.parametrize(
    "case", [each for each in cases() if each.name.startswith("mipmaps.")], ids=lambda each: each.name
)
def test_the_kernel_that_a_gpu_would_run_makes_the_hosts_mipmaps(device, case, monkeypatch):
    monkeypatch.setattr("isoshade.api.calls.mipmaps.is_quicker_on_device", lambda info: True)
    case.run(device)
    assert device.core.own_kernels


def test_debugging_a_pixel_counts_no_fragment_twice_in_the_stencil(device):
    target = canvas(device, stencil=True)
    with iso.debug_pixel(target, 1, 1):
        target.draw(
            flat_color(device, stencil=iso.Stencil(on_pass="increment")), at=box(), color=(0, 0, 0, 0)
        )
    target.draw(flat_color(device, stencil=iso.Stencil("equal", 1)), at=box(), color=WHITE)
    assert red(target).all()
