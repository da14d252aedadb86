"""howsure.nn on each device and in each precision. The tests of CUDA skip without it."""

import copy
import io
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from networks import DROPPING, Recurrent, assert_distributed_as_a_loop, with_layer
from scipy import stats
from studies.deep_ensemble import gap, network
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import howsure as hs
from howsure.nn import (
    Ensemble,
    MeanVariance,
    deep_ensemble,
    dropout_passes,
    mc_dropout,
    simple_ensemble,
    training,
)

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
in_16_bits = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
X, Y = (torch.tensor(values, dtype=torch.float32) for values in gap(np.random.default_rng(0), 200))


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def generators():
    return [state.tolist() for state in (torch.get_rng_state(), *torch.cuda.get_rng_state_all())]


@needs_cuda
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", DROPPING)
@pytest.mark.filterwarnings("ignore:RNN module weights")  # PyTorch says so of any in bfloat16.
def test_passes_are_distributed_as_in_a_plain_loop(name, dtype):
    model = DROPPING[name]().to("cuda", dtype)
    assert_distributed_as_a_loop(model, torch.randn(3, 5, 4, device="cuda", dtype=dtype))


@needs_cuda
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_attention_that_has_a_fused_kernel_draws_new_masks_for_each_pass(dtype):
    layer = nn.TransformerEncoderLayer(64, 2, 8, 0.3, batch_first=True).to("cuda", dtype)
    layer.dropout.p = layer.dropout1.p = layer.dropout2.p = 0
    assert_distributed_as_a_loop(layer, torch.randn(2, 16, 64, device="cuda", dtype=dtype))


@needs_cuda
@pytest.mark.parametrize("name", ["layer", "channels", "transformer", "attention layer"])
def test_passes_run_together(name):
    model, calls = DROPPING[name]().cuda(), []
    model.register_forward_pre_hook(lambda *_: calls.append(None))
    dropout_passes(model, torch.randn(3, 5, 4), passes=200)
    assert len(calls) <= 4


@needs_cuda
@pytest.mark.parametrize("name", ["layer", "transformer", "recurrent"])
def test_the_seed_decides_the_passes_and_all_is_left_as_found(name):
    model, x = DROPPING[name]().cuda(), torch.randn(3, 5, 4)
    weights, before = copy.deepcopy(model.state_dict()), generators()
    first = dropout_passes(model, x, passes=5)
    assert generators() == before
    assert all(module.training for module in model.modules())
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)
    model(x.cuda())
    for form in (x.cuda(), x.double().numpy(), DataLoader(x, 3, pin_memory=True)):
        assert torch.equal(first, dropout_passes(model, form, passes=5))
    assert not torch.equal(first, dropout_passes(model, x, passes=5, rng=1))


@needs_cuda
def test_a_model_on_the_cpu_does_not_start_cuda():
    script = """if True:
        import torch, howsure.nn
        model = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(3, 1))
        howsure.nn.mc_dropout(model, torch.ones(2, 3))
        raise SystemExit(torch.cuda.is_initialized())"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@needs_cuda
def test_memory_does_not_grow_with_the_passes():
    model = nn.Sequential(nn.Dropout(), nn.Conv2d(1, 20, 1)).cuda()
    peaks, x = [], torch.randn(4, 1, 256, 256)
    for passes in (50, 500):
        torch.cuda.reset_peak_memory_stats()
        mc_dropout(model, x, passes=passes, output="logits", class_axis=1)
        peaks.append(torch.cuda.max_memory_allocated())
    assert peaks[1] < 1.1 * peaks[0] < 2**30 * 1.5


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_classifiers_summary_is_that_of_its_passes(device, dtype):
    model = nn.Sequential(nn.Dropout(), nn.Linear(4, 3)).to(device, dtype)
    loader = DataLoader(torch.randn(7, 4), 3)
    p = dropout_passes(model, loader).double().softmax(dim=-1).numpy()
    predicted = mc_dropout(model, loader, output="logits")
    np.testing.assert_allclose(predicted["epistemic_sd"], p.std(axis=0), rtol=1e-5)
    entropy = stats.entropy(p, axis=2).mean(axis=0)
    np.testing.assert_allclose(predicted["expected_entropy"], entropy, rtol=1e-5)


def convolutional():
    layers = (
        nn.Unflatten(1, (8, 1)),
        nn.Conv1d(8, 32, 3, padding=1),
        nn.BatchNorm1d(32),
        nn.Flatten(),
    )
    return nn.Sequential(nn.Linear(1, 8), nn.Tanh(), *layers, MeanVariance(32))


def attending():
    layer = nn.TransformerEncoderLayer(16, 2, 16, 0.0, batch_first=True)
    return nn.Sequential(
        nn.Linear(1, 32), nn.Unflatten(1, (2, 16)), layer, nn.Flatten(), MeanVariance(32)
    )


@needs_cuda
@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    "build",
    [network, lambda: with_layer(nn.BatchNorm1d(8)), convolutional, attending, Recurrent],
)
def test_training_gives_what_it_gives_on_the_cpu(build, together, monkeypatch):
    if not together:
        monkeypatch.setattr(training, "MOST_STACKED_ON_ACCELERATOR", 0)
    before, options = generators(), {"members": 3, "epochs": 4, "validation": 0}
    models = deep_ensemble(lambda: build().cuda(), X.cuda(), Y, **options)
    assert generators() == before
    assert all(tensor.is_cuda for tensor in models.state_dict().values())
    expected = deep_ensemble(build, X, Y, **options)
    torch.testing.assert_close(models(X), expected(X.cuda()), rtol=0.03, atol=0.03)


@needs_cuda
@pytest.mark.parametrize("data", ["cpu", "cuda"])
def test_a_classifier_trains_from_a_loader(data):
    rows = TensorDataset(X.to(data), (X[:, 0] > 0).long().to(data))
    build = partial(network, last=partial(nn.Linear, out_features=2), dropout=0.1)
    models = deep_ensemble(lambda: build().cuda(), DataLoader(rows, 32, shuffle=True), epochs=10)
    predicted = models.predict(DataLoader(rows, 64))
    assert hs.calibration(rows.tensors[1], predicted).confidence("brier").estimate < 0.01


@on_each_device
@in_16_bits
def test_members_in_16_bits_learn_as_much(device, dtype):
    def trained(dtype):
        def build():
            return network(width=8).to(device, dtype)

        return deep_ensemble(build, 2000 + X, 1e6 + Y, members=2, epochs=10, validation=0)

    narrow, wide = trained(dtype), trained(torch.float32)
    assert {weight.dtype for weight in narrow.parameters()} == {dtype}
    torch.testing.assert_close(narrow(2000 + X), wide(2000 + X), rtol=0, atol=0.05)


@on_each_device
@in_16_bits
def test_a_trained_ensemble_can_be_moved_cast_and_stored(device, dtype):
    train = partial(deep_ensemble, network, 2000 + X, 1e6 + Y, members=2, epochs=1)
    models, other = train(), train(rng=1)
    expected = models(2000 + X)
    torch.save(models.to(device, dtype).state_dict(), file := io.BytesIO())
    other.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    for one in (models, other):
        torch.testing.assert_close(one(2000 + X), expected, rtol=0, atol=0.05)


@needs_cuda
def test_simple_ensemble_seeds_cuda_and_restores_it():
    build, before = partial(nn.Linear, 1, 1, device="cuda"), generators()
    first, again = (simple_ensemble(build, lambda model: None) for _ in range(2))
    assert generators() == before
    assert torch.equal(first(X), again(X))


@needs_cuda
def test_members_may_be_on_different_devices():
    members = [nn.Linear(1, 3), nn.Linear(1, 3)]
    expected = Ensemble(members, output="logits").predict(X)["mean"]
    members[0].cuda()
    found = Ensemble(members, output="logits").predict(X)["mean"]
    np.testing.assert_allclose(found, expected, atol=1e-5)
