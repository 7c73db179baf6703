"""A function that repeats its calls gets an earlier run's commands, and nothing else shows that it did."""

import gc
import weakref
from unittest.mock import Mock

import numpy as np
import pytest

import isoshade as iso
from isoshade import GlobalId, Storage, Uniform, vec2, vec4
from isoshade.api.calls.shaders import ShaderCore
from isoshade.backend import CopyImageToBuffer, RenderPass
from isoshade.gradients.draws import texels as kept_images
from isoshade.gradients.memory import Inlet

TO_REPLAY = 4  # steps, after which the next is replayed


@iso.struct
class Mapped:
    position: iso.Position
    uv: vec2


@iso.vertex
def placed(at: vec2, uv: vec2, shift: Uniform[vec2]) -> Mapped:
    return Mapped(vec4(at + shift, 0.5, 1), uv)


@iso.fragment
def squared(uv: vec2, image: iso.Texture2D) -> vec4:
    return image.sample(uv) ** 2


@pytest.fixture(scope="module")
def pipeline(device):
    return device.pipeline(placed, squared)


class Scene:
    def __init__(self, device, pipeline, mipmaps=False):
        self.pipeline, self.target = pipeline, device.target(16, 12, format="rgba32f")
        self.image = device.texture(np.zeros((4, 4, 4), "f4"), mipmaps=mipmaps)
        self.uv, self.shift = device.buffer([[0.0, 0], [1, 0], [0, 1]]), np.zeros(2)
        self.after = lambda: None

    def __call__(self, at, texels):
        self.image.write(texels)
        self.target.clear()
        self.target.draw(self.pipeline, at=at, uv=self.uv, shift=self.shift, image=self.image)
        self.after()
        return self.target

    def unreplayed(self, at, texels):
        self.target.device.flush()
        return self(at, texels)


def inputs(seed):
    random = np.random.default_rng(seed)
    at = np.array([[-0.8, -0.8], [0.8, -0.6], [0, 0.8]]) + random.uniform(-0.1, 0.1, (3, 2))
    return at, random.random((4, 4, 4), "f4")


def step(function, seed):
    picture, pullback = iso.vjp(function, *inputs(seed))
    return picture, *pullback(picture + seed)


def assert_same(found, expected):
    assert all(each.any() for each in expected)
    assert all(np.array_equal(*pair) for pair in zip(found, expected, strict=True))


@pytest.fixture
def scene(device, pipeline):
    """One whose next step is replayed."""
    scene = Scene(device, pipeline)
    for seed in range(TO_REPLAY):
        step(scene, seed)
    return scene


@pytest.fixture
def calls(monkeypatch):
    """Of the draws and kernels that are encoded anew."""
    made, call = [], ShaderCore.call
    monkeypatch.setattr(ShaderCore, "call", lambda *given: made.append(1) or call(*given))
    return made


@pytest.mark.parametrize("mipmaps", [False, True])
def test_a_repeated_step_encodes_nothing_and_gives_the_same_bits(device, pipeline, calls, mipmaps):
    scene, runs = Scene(device, pipeline, mipmaps), []
    expected = [step(scene.unreplayed, seed) for seed in range(8)]
    scene.after = lambda: runs.append(1)
    for seed in range(8):
        calls.clear()
        assert_same(step(scene, seed), expected[seed])
        assert bool(calls) == (seed == 0) or seed < TO_REPLAY
    assert len(runs) == 8


def test_it_reads_what_a_resource_holds_now(scene, calls):
    scene.uv.write([[1.0, 1], [0.5, 0], [0, 0.5]])
    found = step(scene, 9)
    assert not calls
    assert_same(found, step(scene.unreplayed, 9))


def test_other_values_and_other_resources_are_not_replayed(scene, device):
    scene.shift[:] = 0.1
    assert_same(step(scene, 9), step(scene.unreplayed, 9))
    scene.shift[:], scene.uv = 0, device.buffer([[1.0, 1], [0.5, 0], [0, 0.5]])
    assert_same(step(scene, 9), step(scene.unreplayed, 9))


def test_pullbacks_that_live_at_one_time_keep_their_own_values(scene, calls):
    expected = [step(scene.unreplayed, seed) for seed in range(3)]
    for _ in range(6):
        calls.clear()
        runs = [iso.vjp(scene, *inputs(seed)) for seed in range(3)]
        for seed in 1, 0, 2, 1:
            assert_same((runs[seed][0], *runs[seed][1](runs[seed][0] + seed)), expected[seed])
        del runs
    assert not calls


def test_a_replay_leaves_alone_the_buffers_that_the_pool_has_lent_since(scene, device):
    picture, pullback = iso.vjp(scene, *inputs(9))
    # Its copies have the sizes of the buffers that the replayed pullback uses and gives back.
    other = Scene(device, scene.pipeline)
    _, other_pullback = iso.vjp(other.unreplayed, *inputs(5))
    expected = other_pullback(picture)
    pullback(picture)
    assert_same(other_pullback(picture), expected)


def test_calls_that_were_put_off_are_made_with_the_values_that_they_had(scene):
    expected = step(scene, 9)

    def change_and_differ():
        scene.shift[:] = 0.3
        scene.image.write(np.ones((4, 4, 4)))

    scene.after = change_and_differ
    assert_same(step(scene, 9), expected)


def test_calls_that_were_put_off_come_before_a_release(scene):
    expected = step(scene, 9)
    scene.after = scene.uv.release
    assert_same(step(scene, 9), expected)
    with pytest.raises(iso.Error, match="released"):
        step(scene, 9)


@pytest.mark.parametrize("method", ["flush", "wait"])
def test_calls_that_were_put_off_come_before_a_wait(scene, device, calls, method):
    made = []
    scene.after = lambda: getattr(device, method)() or made.extend(calls)
    step(scene, 9)
    assert made


@pytest.mark.parametrize("failure", [ZeroDivisionError, KeyboardInterrupt])
def test_calls_before_a_failure_take_effect(scene, failure):
    expected = step(scene, 9)[0]
    step(scene, 8)
    scene.after = Mock(side_effect=failure)
    with pytest.raises(failure):
        step(scene, 9)
    assert np.array_equal(scene.target.read(), expected)


def test_calls_take_effect_if_their_arguments_were_being_copied_at_an_interrupt(scene, monkeypatch):
    expected = step(scene, 9)[0]
    step(scene, 8)
    monkeypatch.setattr(Inlet, "fill", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        step(scene, 9)
    assert np.array_equal(scene.target.read(), expected)


def test_an_interrupted_replay_leaves_the_arrays_of_later_draws_alone(device, pipeline, monkeypatch):
    scene, other = Scene(device, pipeline), Scene(device, pipeline)
    scene.uv, other.uv = np.zeros((3, 2)), np.eye(3, 2)  # so both go through scratch memory
    expected = other(*inputs(9)).read()
    for seed in range(TO_REPLAY):
        step(scene, seed)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        scene.after = lambda: patch.setattr(device.core, "flush", Mock(side_effect=KeyboardInterrupt))
        step(scene, 8)
    assert np.array_equal(other(*inputs(9)).read(), expected)


def test_a_call_that_failed_fails_again(scene):
    failures = []

    def mistake():
        with pytest.raises(iso.Error) as caught:
            scene.target.draw(scene.pipeline, 3)
        failures.append(caught)

    scene.after = mistake
    for seed in range(TO_REPLAY):
        step(scene, seed)
    assert len(failures) == TO_REPLAY


def test_a_layer_that_is_read_through_a_copy_stays_up_to_date(device, pipeline):
    scene, out = Scene(device, pipeline), device.target(4, 4, format="rgba32f")
    scene.target = device.texture(np.zeros((2, 4, 4, 4), "f4"), kind="array").target(layer=1)
    at = np.array([[-1.0, -1], [3, -1], [-1, 3]])
    for seed in range(2 * TO_REPLAY):
        picture, _ = iso.vjp(lambda texels: scene(at, texels), inputs(seed)[1])
        if seed >= TO_REPLAY:
            out.draw(pipeline, at=at, uv=0 * at, shift=(0, 0), image=scene.target)
            assert np.array_equal(out.read()[0, 0], picture[0, 0] ** 2)


def test_an_argument_that_is_a_uniform_takes_each_new_value(scene):
    def shifted(shift):
        scene.shift = shift
        return scene(*inputs(0))

    for shift in np.linspace((0, 0), (0.5, 0.5), TO_REPLAY + 1):
        assert np.array_equal(iso.vjp(shifted, shift)[0], shifted(shift).read())


def test_replays_that_are_no_longer_used_are_freed(scene, device):
    claim = iso.vjp(scene, *inputs(0))[1]._flat._claim
    reversal = weakref.ref(claim.reversal)
    del claim
    assert reversal()
    for _ in range(TO_REPLAY):
        iso.vjp(device.buffer, np.ones(1))
    gc.collect()
    assert not reversal()


def test_replays_do_not_keep_a_dropped_device(device):
    def trained():
        own, ones = iso.open(device.backend, raster="kernels"), np.ones((1, 1, 4), "f4")
        buffer, texture, target = own.buffer(ones), own.texture(ones), own.target(1, 1)
        for output in lambda: buffer, texture.sampled, lambda: target:
            for _ in range(TO_REPLAY):
                _, pullback = iso.vjp(
                    lambda values, get=output: buffer.write(values) or (get(), buffer), ones
                )
                pullback((None, ones))
            assert pullback._flat._claim.reversal.replays
        return weakref.ref(own)

    gc.disable()
    try:
        assert trained()() is None
    finally:
        gc.enable()


@iso.compute
def grows(at: GlobalId, rates: Storage[float], sizes: Storage[float]) -> None:
    sizes[at.x] *= rates[at.x]


def test_kernels_and_a_missing_gradient(device, calls):
    kernel, sizes, start = device.kernel(grows), *(device.buffer(np.zeros(2, "f4")) for _ in range(2))

    def grown(first, rates):
        start.write(first)
        sizes.write(start)
        for _ in range(3):
            kernel.run(2, rates=rates, sizes=sizes)
        return sizes, start

    for number in range(1, 2 * TO_REPLAY):
        calls.clear()
        first, rates = np.array([number, 1], "f4"), np.array([2, number], "f4")
        (found, _), pullback = iso.vjp(grown, first, rates)
        assert np.array_equal(found, first * rates**3)
        assert np.array_equal(pullback((np.ones(2), None)), (rates**3, 3 * first * rates**2))
        assert np.array_equal(pullback((None, np.ones(2))), ((1, 1), (0, 0)))
    assert not calls


def test_a_step_that_would_fill_several_batches_is_replayed(device, calls):
    kernel, sizes = device.kernel(grows), device.buffer(np.zeros(2, "f4"))

    def grown(first, rates):
        sizes.write(first)
        for _ in range(301):
            kernel.run(2, rates=rates, sizes=sizes)
        return sizes

    for number in range(1, 2 * TO_REPLAY):
        calls.clear()
        found, pullback = iso.vjp(grown, np.array([number, 2], "f4"), np.array([1, -1], "f4"))
        assert np.array_equal(found, [number, -2])
        assert np.array_equal(pullback(np.ones(2)), ([1, -1], [301 * number, 602]))
    assert not calls


@pytest.fixture(scope="module")
def gpu():
    """A pipeline on a pretend GPU, and the library of its tensors."""
    from support.tensor_libraries import PlainTensor, pretend_gpu

    device, library = pretend_gpu()
    with device, pytest.MonkeyPatch.context() as patch:
        patch.setattr(PlainTensor, "__array_namespace__", lambda _: library, raising=False)
        patch.setattr(PlainTensor, "dtype", property(lambda self: self.array.dtype), raising=False)
        yield device.pipeline(placed, squared), library


@pytest.mark.needs("extras")
@pytest.mark.parametrize("changed", ["never", "before its use", "after its use"])
def test_tensors_on_the_device(gpu, calls, changed):
    pipeline, library = gpu
    scene, tensors = Scene(pipeline.device, pipeline), []
    expected = [step(scene.unreplayed, seed) for seed in range(2 * TO_REPLAY)]

    def change(when):
        for each in tensors if when == changed else ():
            library.fill(each, 0.25)

    scene.after = lambda: change("after its use")
    for seed, results in enumerate(expected):
        calls.clear()
        tensors[:] = map(library.tensor, inputs(seed))
        picture, pullback = iso.vjp(lambda *given: change("before its use") or scene(*given), *tensors)
        gradients = pullback(library.tensor(library.values(picture) + seed))
        assert_same([library.values(each) for each in (picture, *gradients)], results)
    assert not calls


@pytest.mark.needs("extras")
def test_a_tensor_on_the_device_that_cannot_be_copied_is_refused(gpu, monkeypatch):
    pipeline, library = gpu
    monkeypatch.setattr(library, "clone", None)
    with pytest.raises(iso.Error, match=r"argument 1 .* neither `clone` nor `copy`"):
        iso.vjp(pipeline.device.buffer, library.tensor([1.0]))


@pytest.fixture
def in_place(gpu, monkeypatch):
    """A scene on the pretend GPU whose pullbacks read its images in place, however small."""
    monkeypatch.setattr(kept_images, "IN_PLACE_WORDS", 0)
    return Scene(gpu[0].device, gpu[0])


CHANGES = {
    "nothing": lambda scene, _: None,
    "a clear": lambda scene, _: scene.target.clear(1),
    "a draw": lambda scene, _: scene(*inputs(5)),
    "another step": lambda scene, _: iso.vjp(scene, *inputs(5)),
    "a write": lambda scene, _: scene.canvas.write(np.ones((12, 16, 4))),
    "a tensor": lambda scene, library: scene.canvas.write(library.tensor(np.ones((12, 16, 4), "f4"))),
    "a release": lambda scene, _: (
        scene.target.release(),
        scene.canvas.release(),
        scene.target.device.wait(),
    ),
}


@pytest.mark.needs("extras")
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("steps_before", [0, 2 * TO_REPLAY])
def test_a_picture_that_is_read_in_place_is_copied_before_it_changes(gpu, in_place, change, steps_before):
    scene, library = in_place, gpu[1]
    scene.canvas = scene.target.device.texture(np.zeros((12, 16, 4), "f4"))
    scene.target = scene.canvas.target()
    expected = step(scene.unreplayed, 9)
    for seed in range(steps_before):
        _, held = iso.vjp(scene, *inputs(seed))  # two live at a time, so each gets a replay
        held(expected[0])
    held = None
    picture, pullback = iso.vjp(scene, *inputs(9))
    CHANGES[change](scene, library)
    scene.target.device.flush()
    for _ in range(2):
        assert_same((picture, *pullback(library.tensor(picture + 9))), expected)


@pytest.mark.needs("extras")
def test_a_step_that_reads_in_place_copies_neither_picture_nor_gradient(gpu, in_place, monkeypatch):
    device, library = gpu[0].device, gpu[1]
    copies, submit = [], device.core.driver.submit

    def watched(commands, wait):
        copies.extend(each for each in commands if isinstance(each, CopyImageToBuffer))
        return submit(commands, wait)

    monkeypatch.setattr(device.core.driver, "submit", watched)
    monkeypatch.setattr(device.core.tensors.copier, "copy", copies.append)
    gradients = [library.tensor(np.full((12, 16, 4), n + 1, "f4")) for n in range(2 * TO_REPLAY)]
    found = [iso.vjp(in_place, *inputs(0))[1](each)[1] for each in gradients]
    assert not copies and not device.core.watchers
    assert found[0].any() and all(np.allclose(each, (n + 1) * found[0]) for n, each in enumerate(found))


@pytest.mark.needs("extras")
def test_a_gradient_that_is_read_in_place_is_not_changed(gpu):
    (pipeline, library), ones = gpu, np.ones((12, 16, 4), "f4")
    scene, canvas = Scene(pipeline.device, pipeline), pipeline.device.texture(ones)
    target, gradient = canvas.target(), library.tensor(ones)

    def over(background):
        canvas.write(background)
        target.draw(pipeline, at=inputs(0)[0], uv=scene.uv, shift=(0, 0), image=scene.image)
        return target

    for _ in range(2 * TO_REPLAY):
        picture, pullback = iso.vjp(over, ones)
        assert np.array_equal(pullback(gradient)[0], picture) and not picture.all()
        assert library.values(gradient).all()


@pytest.mark.parametrize("pictures", [1, 2])
def test_steps_in_torchs_autograd_give_the_same_bits(device, pipeline, monkeypatch, pictures):
    """On `cuda` they come to be graphs, which must follow each gradient and picture to where it lies."""
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    scene, place = Scene(device, pipeline), "cuda" if device.backend == "cuda" else "cpu"
    expected = [step(scene.unreplayed, seed)[1:] for seed in range(5)]
    monkeypatch.setattr(kept_images, "IN_PLACE_WORDS", 0)
    draw, held = iso.differentiable(scene), []
    for number in range(40):
        seeds = [(number + n) % len(expected) for n in range(pictures)]
        leaves = [
            [torch.tensor(each, device=place, requires_grad=True) for each in inputs(seed)] for seed in seeds
        ]
        drawn = [draw(*each) for each in leaves]
        held.append([each.detach() + seed for each, seed in zip(drawn, seeds, strict=True)])
        torch.autograd.backward(drawn, held[-1])
        for seed, arguments in zip(seeds, leaves, strict=True):
            assert_same([each.grad.cpu().numpy() for each in arguments], expected[seed])


def test_the_clear_before_a_draw_is_part_of_its_pass(device, pipeline, monkeypatch):
    scene, passes, submit = Scene(device, pipeline), [], device.core.driver.submit
    step(scene, 0)

    def watched(commands, wait):
        passes.extend(each for each in commands if isinstance(each, RenderPass))
        return submit(commands, wait)

    monkeypatch.setattr(device.core.driver, "submit", watched)
    step(scene, 1)
    assert [(len(each.draws), all(each.clear_colors)) for each in passes] == [(1, True)]


def test_a_clear_that_was_copied_stays_before_the_copy(device, pipeline):
    scene, copy = Scene(device, pipeline), device.texture(np.zeros((12, 16, 4), "f4"))

    def picture(at):
        scene.target.clear(0.5)
        copy.write(scene.target)
        scene.target.draw(pipeline, at=at, uv=scene.uv, shift=(0, 0), image=scene.image)
        return scene.target, copy

    for seed in range(2):
        assert (iso.vjp(picture, inputs(seed)[0])[0][1] == 0.5).all()
