import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from support import SHAPES, FirstColumn, assert_mean_within, curved_data, linear_data

from tightsplit import ConformalRegressor, metrics
from tightsplit.columns._description import InputColumns
from tightsplit.columns._encoder import TableEncoder
from tightsplit.columns._features import Features
from tightsplit.core import Thresholds
from tightsplit.shapes import IntervalShape, QuantileModels, Scaled


def fitted(shape, X, y, estimator=None, **options):
    estimator = Ridge() if estimator is None else estimator
    return ConformalRegressor(estimator, interval_shape=shape, random_state=0, **options).fit(X, y)


def width_at_90(model, X, y):
    """The mean width at the threshold that covers 90% of these rows, free of calibration noise."""
    threshold = np.quantile(model.conformity_scores(X, y), 0.9)
    return metrics.mean_width(model.bounds_at(X, Thresholds(np.array([[-np.inf]]), np.array([[threshold]]))))[
        0
    ]


@pytest.mark.parametrize("shape", [*SHAPES, Scaled(Ridge()), QuantileModels(Ridge(100), Ridge())], ids=str)
def test_invert_is_the_inverse_of_score(shape):
    X, y = curved_data(400, noise="skewed")
    model = fitted(shape, X[:200], y[:200])
    lower, upper = model.thresholds(X)
    scores = model.conformity_scores(X, y)
    assert_array_equal(
        metrics.covered(y, model.predict_interval(X)), (lower[0] <= scores) & (scores <= upper[0])
    )


def test_each_richer_shape_is_shorter_where_it_should_be():
    X, y = curved_data(5000)
    models = {
        shape: fitted(shape, X[:1000], y[:1000]) for shape in ("absolute", "scaled", "quantile", "auto")
    }
    widths = {shape: width_at_90(model, X[1000:], y[1000:]) for shape, model in models.items()}
    assert widths["absolute"] > widths["scaled"] > widths["quantile"] > widths["auto"]
    assert models["auto"].interval_shape_ == "recentred"
    estimates = models["auto"].shape_.candidate_widths
    assert list(estimates) == ["absolute", "scaled", "quantile", "recentred"]
    assert estimates["absolute"] == pytest.approx(widths["absolute"], rel=0.15)
    assert estimates["recentred"] == pytest.approx(widths["auto"], rel=0.15)


def test_auto_costs_under_one_percent_with_constant_gaussian_noise():
    ratios = []
    for seed in range(15):
        X, y = linear_data(3300, seed)
        auto, absolute = (fitted(shape, X[:300], y[:300]) for shape in ("auto", "absolute"))
        ratios.append(width_at_90(auto, X[300:], y[300:]) / width_at_90(absolute, X[300:], y[300:]))
    assert_mean_within(ratios, 1, 1.01)
    assert np.median(ratios) == 1


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_among_many_columns_the_one_that_sets_the_noise_is_found(convert):
    rng = np.random.default_rng(0)
    X = (rng.random((4000, 300)) < 0.3).astype(float)
    y = rng.normal(size=4000) * (1 + 9 * X[:, 250])
    model = fitted("scaled", convert(X[:2000]), y[:2000], DummyRegressor())
    widths = np.diff(model.predict_interval(convert(X[2000:])))[:, 0]
    assert widths[X[2000:, 250] == 1].mean() > 3 * widths[X[2000:, 250] == 0].mean()


def test_a_rows_interval_does_not_depend_on_its_batch():
    X, y = curved_data(25_000)
    model = fitted("recentred", X[:300], y[:300], FirstColumn())
    one_by_one = np.vstack([model.predict_interval(X[[row]]) for row in range(0, 25_000, 250)])
    assert_array_equal(one_by_one, model.predict_interval(X)[::250])


def test_the_users_scale_model_sets_the_width_and_cannot_make_it_vanish():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, size=(3000, 1))
    model = fitted(Scaled(LinearRegression()), X, X[:, 0] * rng.normal(size=3000))
    widths = np.diff(model.predict_interval([[2], [4], [-50]]))[:, 0]
    assert widths[1] / widths[0] == pytest.approx(2, rel=0.1)
    assert 0 < widths[2] < widths[0]


def test_chosen_tails_lean_away_from_the_long_side():
    X, y = linear_data(2000, noise="skewed")
    chosen, equal = (fitted("asymmetric", X, y, lower_tail_share=share) for share in ("auto", 0.5))
    assert chosen.plan_.lower_tail_share < 0.25
    assert metrics.mean_width(chosen.predict_interval(X)) < 0.9 * metrics.mean_width(
        equal.predict_interval(X)
    )


def test_crossing_quantiles_are_sorted_and_an_emptied_interval_is_its_midpoint():
    class Mirror(FirstColumn):
        def predict(self, X):
            return -super().predict(X)

    X = np.full((20, 1), 10.0)
    first, mirror = (FrozenEstimator(model.fit(X)) for model in (FirstColumn(), Mirror()))
    model = fitted(QuantileModels(first, mirror), X, np.tile([-3.0, 3.0], 10), first)
    assert model.plan_.n_calibration == 20
    assert_allclose(model.predict_interval([[10], [-10], [1]]), [[-3, 3], [-3, 3], [0, 0]], atol=1e-12)


def test_a_users_own_shape():
    class Relative(IntervalShape):
        def score(self, X, prediction, y):
            return np.abs(np.log(y / prediction))

        def invert(self, X, prediction, thresholds):
            return prediction / np.exp(thresholds.upper), prediction * np.exp(thresholds.upper)

    X = np.linspace(1, 9, 100)[:, None]
    model = fitted(Relative(), X, 2 * X[:, 0], FirstColumn())
    assert model.interval_shape_ == "relative"
    assert_allclose(model.predict_interval([[4], [10]]), [[2, 8], [5, 20]])


def test_a_description_keeps_codes_when_a_gap_turns_them_into_floats():
    tidy = InputColumns.of(
        pd.DataFrame({"code": pd.Categorical([7, 7, 7, 8, 8]), "size": [1, np.inf, 3, 4, 5]})
    )
    codes = tidy.codes(pd.DataFrame({"size": [1, 2, np.inf], "code": [8.0, np.nan, 9.0]}))
    assert_array_equal(codes, [[1, 1], [np.nan, 2], [np.nan, np.nan]])
    with pytest.raises(ValueError, match="'size': it held a number"):
        tidy.codes(pd.DataFrame({"size": ["large"], "code": [7]}))


@pytest.mark.parametrize("X", [["a b", "c"], np.zeros((2, 4, 4)), [{"a": 1}, {"b": 2}], [[1], [2, 3]]])
def test_input_that_is_no_table_has_no_features(X):
    assert Features.learn(X).matrix(X).shape == (2, 0)


def test_the_spelling_of_a_category_does_not_reach_the_model():
    tables = [pd.DataFrame({"side": [north, "East", north]}) for north in ("North", "Above")]
    pd.testing.assert_frame_equal(*(TableEncoder("categories").fit_transform(table) for table in tables))
