"""`iso.differentiable`, with torch."""

import gc
import weakref

import numpy as np
import pytest

import isoshade as iso
from isoshade import GlobalId, Storage, Uniform
from isoshade.gradients.pullbacks import FlatPullback

torch = pytest.importorskip("torch", reason="needs PyTorch")


@iso.compute
def waves(
    at: GlobalId, phases: Storage[float], gain: Uniform[float], out: Storage[float], signs: Storage[int]
) -> None:
    out[at.x] = gain * iso.sin(phases[at.x])
    signs[at.x] = int(phases[at.x] > 0)


@pytest.fixture
def wave(device):
    kernel = device.kernel(waves)

    def wave(phases, gain):
        out, signs = (device.buffer(np.zeros(len(phases), dtype)) for dtype in (np.float32, np.int32))
        kernel.run(len(phases), phases=phases, gain=gain, out=out, signs=signs)
        return out, signs

    return wave


@pytest.fixture
def leaves(backend):
    place = "cuda" if backend == "cuda" else "cpu"
    phases = torch.tensor([-1, 0.5, 2], requires_grad=True, device=place)
    return phases, torch.tensor(1.5, dtype=torch.float64, requires_grad=True, device=place)


def test_among_torchs_own_operations(wave, leaves):
    phases, gain = leaves
    ours = iso.differentiable(wave)

    def gradients(wave):
        twice = wave(wave(2 * phases, gain), gain)
        found = torch.autograd.grad((twice * phases).square().sum(), leaves)
        return [each.float() for each in found]  # `gain` has 64 bits, but a device computes in 32

    found = gradients(lambda phases, gain: ours(phases, gain=gain)[0])
    torch.testing.assert_close(found, gradients(lambda phases, gain: gain * phases.sin()))


def test_only_what_requires_a_gradient_is_opaque(wave, leaves):
    phases, gain = leaves
    ours = iso.differentiable(lambda named: wave(named["phases"] + 1, named["gain"]))
    out, signs = ours({"phases": phases.detach(), "gain": gain})
    assert (out.requires_grad, signs.requires_grad, signs.tolist()) == (True, False, [0, 1, 1])
    with pytest.raises(iso.Error, match="opaque"):
        ours({"phases": phases, "gain": gain})
    with torch.no_grad():
        assert torch.equal(ours({"phases": phases, "gain": gain})[0], out)


def test_vjp_gives_tensors_for_tensors(wave, leaves):
    (out, _), pullback = iso.vjp(wave, *leaves)
    d_phases, d_gain = pullback((torch.ones_like(out), None))
    torch.testing.assert_close((d_phases, d_gain), (1.5 * leaves[0].cos(), leaves[0].sin().sum()))


def test_a_tensor_that_requires_a_gradient_is_refused_elsewhere(wave, leaves, device):
    phases, gain = leaves
    for mistake in (
        lambda: wave(phases, 1),
        lambda: wave([1.0], gain),
        lambda: device.buffer(phases),
        lambda: iso.differentiable(lambda phases: wave(phases, gain))(phases),
        lambda: iso.vjp(lambda gain: wave(phases, gain), 1.0),
    ):
        with pytest.raises(iso.Error, match=r"`iso\.vjp` or `iso\.differentiable`"):
            mistake()


def test_a_second_derivative_is_refused(wave, leaves):
    with pytest.raises(iso.Error, match="no second derivative"):
        torch.autograd.grad(iso.differentiable(wave)(*leaves)[0].sum(), leaves, create_graph=True)


def test_backward_frees_the_tape_unless_the_graph_is_retained(wave, leaves):
    loss = iso.differentiable(wave)(*leaves)[0].sum()
    pullbacks = [weakref.ref(each) for each in gc.get_objects() if type(each) is FlatPullback]
    loss.backward(retain_graph=True)
    assert pullbacks[-1]()
    loss.backward()
    assert not pullbacks[-1]()
    torch.testing.assert_close(leaves[0].grad, 3 * leaves[0].cos())


def test_under_hooks_for_saved_tensors(wave, leaves):
    def loss_under(pack, unpack):
        with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
            return iso.differentiable(wave)(*leaves)[0].sum()

    loss_under(torch.detach, torch.clone).backward()
    torch.testing.assert_close(leaves[0].grad, 1.5 * leaves[0].cos())
    with pytest.raises(iso.Error, match="a hook copied the tensors"):
        loss_under(torch.clone, torch.detach).backward()


def test_in_a_checkpoint(wave, leaves):
    from torch.utils.checkpoint import checkpoint

    checkpoint(iso.differentiable(wave), *leaves, use_reentrant=False)[0].sum().backward()
    torch.testing.assert_close(leaves[0].grad, 1.5 * leaves[0].cos())
