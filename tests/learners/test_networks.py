"""Gradients are right, held-out answers are honest, and a row's answer does not depend on its batch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import STANDARD_ERRORS, curved_data
from threadpoolctl import threadpool_info

from tightsplit import ConformalClassifier, ConformalRegressor
from tightsplit.learners import ErrorRows, NetworkCentre
from tightsplit.learners._descent import _Parameters
from tightsplit.learners._ramps import Ramps


def test_the_backward_pass_matches_finite_differences():
    rng = np.random.default_rng(0)
    parameters, gradient = _Parameters(2, [3, 4, 4, 2]), _Parameters(2, [3, 4, 4, 2])
    parameters.vector[:] = rng.normal(size=len(parameters.vector)) / 2
    inputs, pull = rng.normal(size=(2, 5, 3)), rng.normal(size=(2, 5, 2))
    parameters.backward(*parameters.forward(inputs.astype(np.float32)), pull.astype(np.float32), gradient)
    for place, value in enumerate(parameters.vector.copy()):
        losses = []
        for step in (0.01, -0.01, 0):
            parameters.vector[place] = value + step
            losses.append((parameters.forward(inputs)[0][-1] * pull).sum())
        assert gradient.vector[place] == pytest.approx((losses[0] - losses[1]) / 0.02, abs=2e-3, rel=2e-3)


def test_held_out_answers_know_nothing_of_their_own_group():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(200), 3)
    features, y = rng.normal(size=(200, 10))[units], rng.normal(size=200)[units]
    signal = 2 * features[:, 0]
    _, held_out = NetworkCentre().learn(ErrorRows(features, np.zeros(600), signal + y, units, 0.05, 0))
    assert np.corrcoef(held_out.mean(axis=0), signal)[0, 1] > 0.9
    assert abs(np.corrcoef(held_out.mean(axis=0) - signal, y)[0, 1]) < STANDARD_ERRORS / 200**0.5


def test_no_corner_of_a_ramp_is_a_rows_value():
    features = np.random.default_rng(0).lognormal(size=(300, 2))
    ramps = Ramps.learn(features, 16)
    corners = (ramps.origin + np.array([ramps.low, ramps.high]) / ramps.slope)[:, ramps.n_plain :]
    assert np.abs(corners[:, :, None] - features.T[ramps.sources[ramps.n_plain :]]).min() > 1e-6
    assert_allclose(ramps.of(features)[:, ramps.n_plain :].mean(axis=0), 0, atol=1e-5)


def test_answers_are_the_same_to_the_last_digit_in_any_batch():
    (X, y), (new, _) = curved_data(300), curved_data(700, seed=1)
    threads = threadpool_info()
    regressor = ConformalRegressor(random_state=0).fit(X, y)
    classifier = ConformalClassifier(random_state=0).fit(X, np.digitize(y, [1, 4]))
    assert regressor.interval_shape_ == "recentred"
    assert threadpool_info()[: len(threads)] == threads
    for answer in (regressor.predict, regressor.predict_interval, classifier.predict_proba):
        whole = answer(new)
        for rows in (slice(5, 6), slice(47, 50), slice(None, None, -3)):
            assert_array_equal(answer(new[rows]), whole[rows])


def test_the_default_classifier_draws_slanted_borders_better_than_trees():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 8))
    y = (X @ rng.normal(size=(8, 4))).argmax(axis=1)
    model = ConformalClassifier(random_state=0).fit(X[:400], y[:400])
    encoder, blend = model.estimator_[0], model.estimator_[-1]
    by_trees = blend.trees_.sums(encoder.transform(X[400:])).argmax(axis=1)
    assert np.mean(model.predict(X[400:]) != y[400:]) < 0.75 * np.mean(by_trees != y[400:])
