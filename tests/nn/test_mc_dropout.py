import copy
import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from networks import DROPPING, Custom, assert_distributed_as_a_loop
from scipy import stats
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

import howsure as hs
from howsure.nn import MeanVariance, dropout_passes, mc_dropout


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", DROPPING)
def test_passes_are_distributed_as_in_a_plain_loop(name):
    assert_distributed_as_a_loop(DROPPING[name](), torch.randn(3, 5, 4))


@pytest.mark.parametrize("name", ["layer", "functional", "channels", "transformer"])
def test_passes_run_together(name):
    model, calls = DROPPING[name](), []
    model.register_forward_pre_hook(lambda *_: calls.append(None))
    dropout_passes(model, torch.randn(3, 5, 4), passes=200)
    assert len(calls) <= 4


@given(st.floats(0.0005, 0.999))
def test_masks_have_the_rate_and_keep_the_mean(rate):
    passes = dropout_passes(nn.Dropout(rate), torch.ones(50, 41, dtype=torch.float64), passes=200)
    assert stats.binomtest(int((passes == 0).sum()), passes.numel(), rate).pvalue > 1e-5
    assert passes.max() == pytest.approx(1 / (1 - rate))


def test_variance_of_a_linear_model_has_its_closed_form():
    model, x = nn.Sequential(nn.Dropout(0.2), nn.Linear(30, 1)), torch.randn(8, 30)
    predicted = mc_dropout(model, x, passes=20_000)
    with torch.no_grad():
        variance = 0.2 / 0.8 * (x * model[1].weight).square().sum(dim=1)
        np.testing.assert_allclose(predicted["mean"], model.eval()(x)[:, 0], atol=0.012)
    np.testing.assert_allclose(predicted["epistemic_sd"], variance.sqrt(), rtol=0.03)
    assert predicted.attrs["uncertainty"] == "epistemic only"


def functional_norm(self, x):
    return functional.batch_norm(x, self.n.running_mean, self.n.running_var, training=self.training)


def running_centre(self, x):
    centred = x - self.n.running_mean
    if self.training:
        self.n.running_mean += x.mean(dim=0)
    return centred


def needs_targets(self, x):
    assert not self.training
    return x


NOT_DROPOUT = {
    "batch norm": lambda: nn.BatchNorm1d(4),
    "functional batch norm": lambda: Custom(functional_norm, n=nn.BatchNorm1d(4)),
    "running centre": lambda: Custom(running_centre, n=nn.BatchNorm1d(4)),
    "random slopes": nn.RReLU,
    "noise": lambda: Custom(lambda self, x: x + self.training * torch.randn_like(x)),
    "auxiliary output": lambda: Custom(lambda self, x: (x, x) if self.training else x),
    "needs targets": lambda: Custom(needs_targets),
    "spectral norm": lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(4, 4)),
}


@pytest.mark.filterwarnings("ignore:'Custom' stayed in evaluation mode")
@pytest.mark.parametrize("name", NOT_DROPOUT)
def test_all_else_runs_as_in_evaluation(name):
    layer, x = NOT_DROPOUT[name](), 3 + torch.randn(6, 4) * 4
    passes = dropout_passes(nn.Sequential(layer, nn.Dropout(0.5)), x, passes=30)
    torch.testing.assert_close(passes, (passes != 0) * 2 * layer.eval()(x).detach())
    with pytest.raises(hs.InputError, match="no active dropout"):
        dropout_passes(layer.train(), x)


def test_functional_dropout_runs_in_a_class_that_also_adds_noise():
    def forward(self, x):
        return functional.dropout(x + self.training * torch.randn_like(x), 0.5, self.training)

    predicted = mc_dropout(Custom(forward), torch.ones(5))
    assert set(predicted["member_mean"].values.ravel()) == {0, 2}
    assert predicted.attrs["left_in_evaluation_mode"] == "Custom"


def test_dropout_passes_warns_of_dropout_that_is_held_off():
    def forward(self, x):
        return self.d(x * torch.rand_like(x).round() if self.training else x)

    with pytest.warns(UserWarning, match="'Custom' stayed in evaluation mode") as caught:
        dropout_passes(Custom(forward, d=nn.Dropout(0.5)), torch.ones(5))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "model",
    [
        nn.Linear(4, 1),
        nn.Sequential(nn.Dropout(0.0), nn.Linear(4, 1)),
        Custom(lambda self, x: x, unused=nn.Dropout(0.5)),
        Custom(lambda self, x: (self.d(x), x)[1], d=nn.Dropout(0.5)),
        Custom(lambda self, x: x + torch.randn_like(x)),
    ],
)
def test_no_active_dropout_is_an_error(model):
    with pytest.raises(hs.InputError, match="no active dropout"):
        mc_dropout(model, torch.ones(3, 4), output="values")


def random_state():
    legacy = np.random.get_state()  # noqa: NPY002
    return torch.get_rng_state().tolist(), legacy[1].tolist(), legacy[2], random.getstate()


@pytest.mark.parametrize("fails", [False, True])
def test_model_and_random_state_are_left_as_found(fails):
    def forward(self, x):
        self.last, self.calls = x, self.calls + 1
        self.norm.num_batches_tracked += 1
        dropped = self.drop(self.norm(x)) + random.random() * 0
        return dropped @ torch.ones(9) if fails and self.drop.training else dropped

    model = Custom(forward, norm=nn.BatchNorm1d(4), drop=nn.Dropout1d(0.5).eval(), calls=0)
    weights, buffer = copy.deepcopy(model.state_dict()), model.norm.running_mean
    loader, before = DataLoader(torch.randn(6, 4), 2), random_state()
    if fails:
        with pytest.raises(RuntimeError, match="size mismatch"):
            dropout_passes(model, loader)
    else:
        dropout_passes(model, loader)
    assert random_state() == before
    assert [module.training for module in model.modules()] == [True, True, False]
    assert (model.calls, hasattr(model, "last")) == (0, False)
    assert model.norm.running_mean is buffer
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)


@pytest.mark.parametrize("name", ["layer", "recurrent"])
def test_the_seed_decides_the_passes(name):
    model, x = DROPPING[name](), torch.randn(3, 5, 4)
    first = dropout_passes(model, x, passes=5)
    torch.rand(1)
    assert torch.equal(first, dropout_passes(model, x, passes=5))
    assert not torch.equal(first, dropout_passes(model, x, passes=5, rng=1))


def test_every_form_of_input_keeps_its_rows_in_order():
    x = torch.arange(1.0, 8)[:, None]
    model = Custom(
        lambda self, x: self.d(x * self.one), d=nn.Dropout(0.5), one=nn.Parameter(torch.ones(1))
    )
    forms = [x.double().numpy(), {"x": x}, DataLoader(x, 3), DataLoader(TensorDataset(x, -x), 2)]
    for form in [*forms, DataLoader([{"x": row} for row in x], 4)]:
        assert torch.equal(dropout_passes(model, form).amax(dim=0), 2 * x)


def test_input_goes_to_the_models_device_and_precision():
    def forward(self, x):
        seen.add((x.device.type, x.dtype))
        return self.d(torch.ones(len(x)))

    seen, weight = set(), nn.Linear(1, 1, device="meta", dtype=torch.bfloat16)
    mc_dropout(Custom(forward, d=nn.Dropout(), w=weight), np.ones((3, 1)))
    assert seen == {("meta", torch.bfloat16)}


def test_classifiers():
    model, x = nn.Sequential(nn.Dropout(0.5), nn.Linear(4, 3)), torch.randn(6, 4)
    expected = hs.ensemble(probabilities=dropout_passes(model, x).double().softmax(dim=-1))
    softmax = nn.Sequential(model, nn.Softmax(dim=1))
    wrapped = Custom(lambda self, x: {"logits": self.m(x), "other": None}, m=model)
    for one, output in ((model, "logits"), (softmax, "probabilities"), (wrapped, "logits")):
        predicted = mc_dropout(one, x, output=output)
        np.testing.assert_allclose(
            predicted["mutual_information"], expected["mutual_information"], atol=1e-6
        )
    with pytest.raises(hs.InputError, match="not logits"):
        mc_dropout(softmax, x, output="logits")
    binary = nn.Sequential(nn.Dropout(0.5), nn.Linear(4, 1))
    positive = dropout_passes(binary, x).sigmoid().mean(dim=0)[:, 0]
    np.testing.assert_allclose(
        mc_dropout(binary, x, output="logits")["mean"][:, 1], positive, atol=1e-6
    )


def test_segmentation_has_classes_last():
    model, x = nn.Sequential(nn.Dropout(0.5), nn.Conv2d(1, 3, 1)), torch.randn(2, 1, 4, 5)
    expected = dropout_passes(model, x).softmax(dim=2).mean(dim=0).movedim(1, -1)
    for axis in (1, -3):
        predicted = mc_dropout(model, x, output="logits", class_axis=axis)
        np.testing.assert_allclose(predicted["mean"], expected, atol=1e-6)


def test_a_variance_head_gives_aleatoric_uncertainty():
    model, x = nn.Sequential(nn.Dropout(0.5), MeanVariance(4)), torch.randn(6, 4)
    mean, variance = dropout_passes(model, x)
    total = (variance.mean(dim=0) + mean.var(dim=0, correction=0)).sqrt()
    np.testing.assert_allclose(mc_dropout(model, x)["total_sd"], total[:, 0], rtol=1e-5)


X = torch.ones(4, 2)
PAIR = Custom(lambda self, x: (self.d(x), -x), d=nn.Dropout())


@pytest.mark.parametrize(
    ("model", "x", "options", "message"),
    [
        (print, X, {}, "must be a torch.nn.Module"),
        (nn.LazyLinear(1), X, {}, "lazy layers"),
        (nn.Dropout(), X, {"passes": 1}, "at least 2"),
        (nn.Dropout(), X, {"passes": 10**7}, "past the limit"),
        (nn.Dropout(), X, {}, "Say what it holds"),
        (nn.Dropout(), X, {"output": "classes"}, "not known"),
        (nn.Dropout(), X, {"output": "gaussian"}, "returns 1 tensor"),
        (nn.Dropout(), X, {"output": "probabilities"}, "between 0 and 1"),
        (nn.Dropout(), X, {"output": "values", "class_axis": 1}, "class_axis= cannot"),
        (nn.Dropout(), X[None], {"output": "logits"}, "axis that holds the classes"),
        (nn.Dropout(), X * torch.nan, {"output": "values"}, "output .* has nan"),
        (nn.Dropout(), X[:0], {}, "at least one row"),
        (nn.Dropout(), ["a"], {}, "array of numbers"),
        (nn.Dropout(), (X, X), {}, "as a dict"),
        (nn.Dropout(), DataLoader(X, shuffle=True), {}, "shuffle=False"),
        (nn.Dropout(), DataLoader(X, 3, drop_last=True), {}, "drop_last=False"),
        (nn.Dropout(), DataLoader(X[:0]), {}, "no batches"),
        (PAIR, X, {}, "returns 2 tensor"),
        (PAIR, X, {"output": "gaussian"}, "not a log-variance"),
        (Custom(lambda self, x: {"boxes": x}), X, {}, "returns a dict"),
    ],
)
def test_bad_input(model, x, options, message):
    with pytest.raises(hs.InputError, match=message):
        mc_dropout(model, x, **options)
