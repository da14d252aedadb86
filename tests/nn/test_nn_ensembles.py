import copy
import io
import math
import random
from functools import cache, partial

import numpy as np
import pytest
import torch
from networks import Recurrent, with_layer
from scipy import stats
from studies.deep_ensemble import gap, network, no_signal, noise_sd
from studies.epistemic import IN_GAP, epistemic_sds, point_network, trainer, with_dropout
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, SubsetRandomSampler, TensorDataset

import howsure as hs
from howsure.nn import (
    Ensemble,
    MeanVariance,
    deep_ensemble,
    gaussian_nll,
    mc_dropout,
    simple_ensemble,
    training,
)

NEW_X, NEW_Y = gap(np.random.default_rng(100), 4000)
X, Y = (torch.tensor(values, dtype=torch.float32) for values in gap(np.random.default_rng(0), 90))
LINE = 500 + 100 * X[:, 0] + 30 * torch.randn(90, generator=torch.Generator().manual_seed(0))


@cache
def trained(n):
    return deep_ensemble(network, *gap(np.random.default_rng(n), n))


def covered(predicted, y):
    return float(((predicted["lower"] <= y) & (y <= predicted["upper"])).mean())


def epistemic(predicted):
    return float(predicted["epistemic_sd"].mean())


def small():
    return network(width=8)


@pytest.mark.parametrize("n", [150, 3000])
def test_deep_ensemble_covers_held_out_points(n):
    predicted = trained(n).predict(NEW_X)
    assert 0.92 <= covered(predicted, NEW_Y) <= 0.98
    assert hs.regression_calibration(NEW_Y, predicted).confidence().estimate < 0.06


def test_epistemic_uncertainty_rises_in_the_gap_and_falls_with_data():
    few, many = (epistemic(trained(n).predict(NEW_X)) for n in (150, 3000))
    assert epistemic(trained(3000).predict(IN_GAP)) > 2 * many
    assert many < few / 2


def test_aleatoric_uncertainty_follows_the_noise():
    ratio = trained(3000).predict(NEW_X)["aleatoric_sd"].values / noise_sd(NEW_X[:, 0])
    assert np.quantile(np.abs(ratio - 1), 0.9) < 0.15


def test_few_rows_of_noise_are_not_overfitted():
    rng = np.random.default_rng(0)
    models = deep_ensemble(partial(network, 20), *no_signal(rng, 200), epochs=100)
    x, y = no_signal(rng, 2000)
    assert covered(models.predict(x), y) > 0.92


def test_simple_ensemble_sees_the_gap():
    x, y = gap(np.random.default_rng(1), 200)
    models = simple_ensemble(point_network, trainer(x, y, steps=400), members=4)
    near = models.predict(x)
    assert epistemic(models.predict(IN_GAP)) > 2 * epistemic(near)
    assert near.attrs["uncertainty"] == "epistemic only"
    assert np.std(near["mean"].values - y) < 0.3


def test_mc_dropout_sees_the_gap():
    with torch.random.fork_rng([]):
        near, in_gap = epistemic_sds(with_dropout, 200, np.random.default_rng(0))
    assert in_gap > 1.15 * near


def test_simple_ensemble_seeds_every_generator_and_restores_it():
    def train(model):
        draws.append((float(torch.rand(1)), np.random.rand(), random.random()))  # noqa: NPY002
        return nn.Sequential(model)

    draws, before = [], (torch.get_rng_state().tolist(), random.getstate())
    first, again, other = (simple_ensemble(small, train, members=2, rng=rng) for rng in (0, 0, 1))
    assert (torch.get_rng_state().tolist(), random.getstate()) == before
    assert draws[:2] == draws[2:4]
    assert len(set(np.ravel(draws))) == 12
    assert torch.equal(first(X).mean, again(X).mean)
    assert not torch.equal(first(X).mean, other(X).mean)
    assert len(first.members[0]) == 1


def test_prediction_is_in_evaluation_mode_and_leaves_the_members_alone():
    members = [nn.Sequential(nn.BatchNorm1d(1), nn.Dropout(), nn.Linear(1, 1)) for _ in range(2)]
    outputs = Ensemble(members)(DataLoader(TensorDataset(X, Y), 32))
    assert all(member.training for member in members)
    torch.testing.assert_close(outputs, torch.stack([member.eval()(X) for member in members]))


def test_the_outputs_meaning_can_be_given_after_training():
    models = Ensemble([nn.Linear(1, 3), nn.Linear(1, 3)])
    with pytest.raises(hs.InputError, match="Say what it holds"):
        models.predict(X)
    expected = models(X).softmax(dim=-1).mean(dim=0)
    np.testing.assert_allclose(models.predict(X, output="logits")["mean"], expected, atol=1e-6)


def test_gaussian_nll_agrees_with_scipy():
    mean, variance = MeanVariance(1)(X)
    expected = -stats.norm.logpdf(Y, *(t[:, 0].detach() for t in (mean, variance.sqrt()))).mean()
    assert gaussian_nll((mean, variance), Y).item() == pytest.approx(expected, rel=1e-5)


class Fourier(nn.Module):
    """Holds random numbers that are neither a parameter nor a buffer."""

    def __init__(self):
        super().__init__()
        self.frequencies, self.head = torch.randn(8), MeanVariance(8)

    def forward(self, x):
        return self.head((x * self.frequencies).sin())


def tied():
    layer = nn.Linear(8, 8)
    return with_layer(nn.Sequential(layer, nn.Tanh(), layer))


ARCHITECTURES = {
    "dense": (small, "DenseStack"),
    "tied": (tied, "DenseStack"),
    "frozen": (lambda: with_layer(nn.Linear(8, 8).requires_grad_(False)), "DenseStack"),
    "lazy": (lambda: with_layer(nn.LazyLinear(8)), "DenseStack"),
    "softmax on axis 1": (lambda: with_layer(nn.Softmax(dim=1)), "Stack"),
    "batch norm": (lambda: with_layer(nn.BatchNorm1d(8)), "DenseStack"),
    "layer norm": (lambda: with_layer(nn.LayerNorm(8)), "DenseStack"),
    "learnt slopes": (lambda: with_layer(nn.PReLU()), "Stack"),
    "hidden state": (Fourier, None),
    "recurrent": (Recurrent, None),
}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_training_together_equals_training_one_by_one(name, monkeypatch):
    build, expected = ARCHITECTURES[name]
    choose, chosen = training.Training._stack_for, []
    monkeypatch.setattr(
        training.Training, "_stack_for", lambda *given: chosen.append(choose(*given)) or chosen[-1]
    )
    together = deep_ensemble(build, X, Y, members=3, epochs=6)
    assert getattr(chosen[0], "__name__", None) == expected
    monkeypatch.setattr(training, "MOST_STACKED", 0)
    alone = deep_ensemble(build, X, Y, members=3, epochs=6)
    torch.testing.assert_close(together(X), alone(X), rtol=1e-3, atol=1e-3)


class RowDropPath(nn.Module):
    """Drops whole rows, as timm's DropPath does, and records each mask's shape."""

    def __init__(self, rate, shapes):
        super().__init__()
        self.rate, self.shapes = rate, shapes

    def forward(self, x):
        if not self.training:
            return x
        mask = x.new_empty(len(x), *[1] * (x.ndim - 1)).bernoulli_(1 - self.rate)
        self.shapes.append(mask.shape)
        return x * mask


@pytest.mark.parametrize("rate", [0.3, 1e-6])
def test_drop_path_draws_a_mask_for_each_row(rate):
    shapes, options = [], {"members": 3, "epochs": 2, "batch_size": 30, "validation": 0}
    deep_ensemble(lambda: with_layer(RowDropPath(rate, shapes)), X, Y, **options)
    assert shapes[-6:] == [(30, 1)] * 6


def test_plain_dropout_keeps_the_fastest_stack(monkeypatch):
    used = set()
    monkeypatch.setattr(training.Stack, "step", lambda stack, *_: used.add(type(stack)))
    deep_ensemble(
        lambda: with_layer(nn.Sequential(nn.BatchNorm1d(8), nn.Dropout(0.3))), X, Y, epochs=1
    )
    assert used == {training.DenseStack}


def test_training_equals_pytorchs_adamw():
    def build():
        starts.append(nn.Linear(1, 1))
        return copy.deepcopy(starts[-1])

    starts, y = [], 5 * Y[:, None]
    options = {"epochs": 40, "batch_size": 90, "validation": 0, "standardize": False}
    models = deep_ensemble(build, X, y, members=2, loss=functional.mse_loss, **options)
    for model, member in zip(starts, models.members, strict=True):
        optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.99), weight_decay=0.01)
        for done in (np.arange(40) + 0.5) / 40:
            optimizer.param_groups[0]["lr"] = 0.01 * min(
                20 * done, math.cos(math.pi * done / 2) ** 2
            )
            optimizer.zero_grad()
            functional.mse_loss(model(X), y).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
        torch.testing.assert_close(member.state_dict(), model.state_dict())


def test_units_change_nothing():
    x, y = X.double(), Y.double()
    plain = deep_ensemble(small, x, y, epochs=10).predict(x)
    moved = deep_ensemble(small, 1e9 + 60 * x, 1e6 + y / 1000, epochs=10).predict(1e9 + 60 * x)
    np.testing.assert_allclose((moved["mean"] - 1e6) * 1000, plain["mean"], atol=1e-3)
    np.testing.assert_allclose(moved["total_sd"] * 1000, plain["total_sd"], rtol=1e-3)


def test_training_is_repeatable_and_its_result_can_be_stored():
    before = torch.get_rng_state()
    build = partial(network, width=8, dropout=0.1)
    first, again, other = (deep_ensemble(build, X, Y, epochs=2, rng=rng) for rng in (0, 0, 1))
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.equal(first(X).mean, again(X).mean)
    assert not torch.equal(first(X).mean, other(X).mean)
    torch.save(first.state_dict(), file := io.BytesIO())
    other.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert torch.equal(first(X).mean, other(X).mean)
    assert epistemic(mc_dropout(first.members[0], X)) > 0


@pytest.mark.parametrize("validation", [0.2, 0, (X, LINE), DataLoader(TensorDataset(X, LINE), 50)])
def test_training_from_a_loader(validation):
    loader = DataLoader(TensorDataset(X, LINE), 16, shuffle=True)
    models = deep_ensemble(partial(network, width=16), loader, epochs=20, validation=validation)
    np.testing.assert_allclose(models.predict(X)["mean"], 500 + 100 * X[:, 0], atol=60)


@pytest.mark.parametrize("outputs", [1, 2])
def test_classification_finds_the_true_probabilities(outputs):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, (3000, 1))
    truth = stats.logistic.cdf(2 * x[:, 0])
    build = partial(network, last=lambda width: nn.Linear(width, outputs), width=16)
    predicted = deep_ensemble(build, x, rng.random(3000) < truth, epochs=8).predict(x)
    assert np.abs(predicted["mean"].values[:, 1] - truth).mean() < 0.03
    assert hs.calibration(rng.random(3000) < truth, predicted).credible().estimate < 0.04


@pytest.mark.parametrize("channels", [1, 3])
def test_segmentation(channels):
    x = torch.randn(40, 1, 4, 5, generator=torch.Generator().manual_seed(0))
    build, y = partial(nn.Conv2d, 1, channels, 1), x[:, 0] > 0
    predicted = deep_ensemble(build, x, y, members=2, epochs=60, learning_rate=0.3).predict(x)
    assert (predicted["mean"].argmax("class") == y.numpy()).mean() > 0.9


def test_several_targets():
    build = partial(network, last=partial(MeanVariance, out_features=2), width=8)
    y = torch.stack([Y, 500 + 100 * Y], dim=1)
    predicted = deep_ensemble(build, X, y, epochs=3).predict(X).mean("item")
    np.testing.assert_allclose(predicted["total_sd"], y.std(dim=0), rtol=0.3)


@pytest.mark.parametrize("name", ["dense", "batch norm", "recurrent"])
def test_training_stays_on_the_models_device(name):
    # An operation that mixed the meta device with the CPU would raise.
    models = deep_ensemble(lambda: ARCHITECTURES[name][0]().to("meta"), X, Y, members=2, epochs=1)
    assert all(tensor.is_meta for tensor in models.state_dict().values())


def reseeded():
    torch.manual_seed(0)
    return small()


SHARED = small()
LOADER = DataLoader(TensorDataset(X, Y), 32)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"build": SHARED}, "function that returns a new model"),
        ({"build": lambda: SHARED}, "share 6 trainable tensors"),
        ({"build": list}, "must be a torch.nn.Module"),
        ({"build": nn.ReLU}, "trainable weights"),
        ({"build": partial(nn.Linear, 1, 1)}, "end the model in MeanVariance"),
        ({"build": partial(nn.Linear, 1, 2), "y": torch.arange(90) % 3}, "y holds 2"),
        (
            {"build": lambda: nn.Sequential(nn.Linear(1, 2), nn.Softmax(1)), "y": Y > 0},
            "not logits",
        ),
        ({"build": lambda: nn.Sequential(nn.Linear(1, 1), nn.Sigmoid()), "y": Y > 0}, "Sigmoid"),
        ({"x": X[:, 0]}, r"fails on a batch of x, with shape \(64,\)"),
        ({"members": 1}, "at least 2"),
        ({"y": None}, "Give the targets"),
        ({"y": Y[1:]}, "x has 90 and y has 89"),
        ({"y": torch.ones(90, 2)}, "y has shape"),
        ({"y": Y.index_fill(0, torch.tensor(70), torch.nan)}, "y is NaN or infinite in row 70"),
        ({"x": X[:2], "y": Y[:2]}, "leaves under 2"),
        ({"validation": 15}, "below 1"),
        ({"epochs": 0}, "at least 1"),
        ({"output": "logits"}, "without loss="),
        ({"loss": "mse"}, "must be a function"),
        ({"loss": lambda output, y: output.mean.sum() * torch.nan}, "never finite"),
        ({"x": LOADER}, "y= cannot be used"),
        ({"x": DataLoader(X, 32), "y": None}, r"\(input, target\) pairs"),
        ({"x": DataLoader(LOADER.dataset, sampler=SubsetRandomSampler([1])), "y": None}, "sampler"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(hs.InputError, match=message):
        deep_ensemble(**{"build": small, "x": X, "y": Y, "epochs": 1} | arguments)


def test_identical_members_are_an_error():
    with pytest.raises(hs.InputError, match="identical"):
        simple_ensemble(reseeded, lambda model: None)
    with pytest.raises(hs.InputError, match="identical"):
        deep_ensemble(reseeded, X, Y, epochs=1)
    with pytest.raises(hs.InputError, match="2 members"):
        Ensemble([SHARED])
