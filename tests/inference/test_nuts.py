import os
import signal
import threading
from dataclasses import dataclass

import numpy as np
import pytest
from pytensor.raise_op import Assert

import howsure as hs
from howsure.inference import nuts
from howsure.models.base import Model


@dataclass(frozen=True, eq=False)
class Walled(Model):
    """A normal whose density raises an error beyond the wall."""

    wall: float

    def define(self, pm):
        x = pm.Normal("x")
        pm.Potential("checked", 1e-9 * Assert("beyond the wall")(x, x < self.wall))


def test_an_error_in_the_density_is_an_error_and_not_a_divergence():
    with pytest.raises(RuntimeError, match=r"(?i)logp") as caught:
        nuts.sample_nuts(Walled(2.0), np.random.default_rng(0))
    assert not isinstance(caught.value, hs.InferenceError)


def test_ctrl_c_gives_no_partial_result_and_the_next_call_is_as_usual(ctrl_c):
    compiled = nuts._compiled(Walled(100.0).graph())

    def draws(tune):
        trace = nuts._trace(compiled, nuts.Effort(tune, 100, 0.8), np.random.default_rng(0))
        return trace["posterior"]["x"].to_numpy()

    before = draws(100)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        draws(10**8)
    np.testing.assert_array_equal(draws(100), before)


def test_a_fit_that_fails_its_checks_is_retried_and_then_raises(monkeypatch):
    monkeypatch.setattr(nuts, "EFFORTS", (nuts.Effort(50, 20, 0.8), nuts.Effort(50, 50, 0.8)))
    with pytest.raises(hs.InferenceError, match="effective draws") as caught:
        hs.accuracy(7, 10, engine="nuts")
    assert caught.value.draws["accuracy"].shape == (4, 50)
