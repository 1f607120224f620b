import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest
from sklearn.linear_model import LinearRegression, LogisticRegression

from tightsplit import ConformalClassifier, ConformalRegressor, CrossConformalRegressor
from tightsplit.diagnostics import (
    Bins,
    CoverageTable,
    coverage_by,
    coverage_by_feature,
    coverage_by_level,
    coverage_by_prediction,
    coverage_by_width,
    quantile_bins,
)

NUMBERS = st.lists(st.floats() | st.integers(-3, 3).map(float), min_size=1, max_size=60)


@given(NUMBERS, st.integers(1, 8))
def test_bins_keep_order_and_none_is_empty(values, n_bins):
    values = np.array(values)
    bins = quantile_bins(values, n_bins)
    known = np.sort(values[~np.isnan(values)])
    codes = bins.codes(known)
    assert (np.diff(codes) >= 0).all()
    assert len(bins.edges) < n_bins
    assert len(set(bins.names)) == len(bins.names)
    assert set(codes) == set(range(len(bins.edges) + 1 if len(known) else 0))
    assert (len(bins.edges) > 0) == (n_bins > 1 and len(set(known)) > 1)
    assert set(bins.label(values[np.isnan(values)])) <= {"(missing)"}


def test_distinct_values_fill_bins_evenly():
    values = np.random.default_rng(0).lognormal(size=1000)
    assert np.bincount(quantile_bins(values, 4).codes(values)).tolist() == [250] * 4


@pytest.mark.parametrize("sign", [1, -1])
def test_a_block_of_ties_leaves_the_other_values_their_bins(sign):
    values = sign * np.concatenate([np.zeros(900), np.arange(1, 101)])
    sizes = np.bincount(quantile_bins(values, 5).codes(values))
    assert sizes.max() == 900
    assert sorted(sizes)[:-1] == [25] * 4


def test_edges_apply_to_new_rows_as_strata():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 10, (900, 1))
    y = X[:, 0] ** 2 * rng.normal(size=900)
    bins = quantile_bins(X[:300, 0], 3)
    model = ConformalRegressor(LinearRegression(), interval_shape="absolute", random_state=0)
    model.fit(X[300:], y[300:], strata=bins.label(X[300:, 0]))
    widths = np.diff(model.predict_interval([[5]] * 3, strata=bins.label([-99, 5, 99]))).ravel()
    assert widths[0] < widths[1] < widths[2] < np.inf


@pytest.mark.parametrize("covered", [0, 1, 17, 19, 20])
def test_ranges_are_clopper_pearson(covered):
    table = CoverageTable("x", ["a"], np.array([20]), np.array([covered]), certainty=0.9)
    np.testing.assert_allclose(
        [table.low[0], table.high[0]], binomtest(covered, 20).proportion_ci(0.9), atol=1e-9
    )


@pytest.mark.parametrize("truth", [0.5, 0.9, 0.99])
def test_ranges_hold_the_truth_as_often_as_they_say(truth):
    counts = np.arange(41)
    table = CoverageTable("x", list(counts), np.full(41, 40), counts)
    assert binom.pmf(counts, 40, truth)[(table.low <= truth) & (truth <= table.high)].sum() >= 0.95


def test_a_constant_width_shows_as_uneven_coverage():
    x = np.linspace(1, 10, 100)
    y, intervals = x + np.where(x > 8.2, 5, 0.5), np.column_stack([x - 1, x + 1])
    for table in (coverage_by_prediction(y, intervals, x), coverage_by_feature(y, intervals, x)):
        assert table.covered.tolist() == [20, 20, 20, 20, 0]


@pytest.mark.parametrize("offset", [0, 1e9])
def test_widths_equal_but_for_rounding_share_a_bin(offset):
    centre = offset + np.random.default_rng(0).normal(size=200) * 1e3
    half = np.repeat([0.1, 0.7, np.inf, np.inf], 50)
    table = coverage_by_width(centre, np.column_stack([centre - half, centre + half]))
    assert table.n_rows.tolist() == [50, 50, 100]


@pytest.mark.parametrize(
    "container", [list, lambda v: np.array(v, object), pd.Series, pd.Categorical, pl.Series]
)
def test_text_with_gaps_in_any_container(container):
    table = coverage_by([1, 0, 1, 1, 0, 1], container(["b", "a", "b", None, "c", "b"]), n_bins=2)
    assert table.labels == ["b", "(2 others)", "(missing)"]
    assert (table.n_rows.tolist(), table.covered.tolist()) == ([3, 2, 1], [3, 0, 1])


def test_a_shuffled_index_is_ignored():
    values = pd.Series([1.5, 1.5, 9.0, np.nan], index=[3, 3, 0, 1], name="dose")
    table = coverage_by(pd.Series([True, True, False, True]), values)
    assert (table.by, table.labels, table.covered.tolist()) == ("dose", ["1.5", "9", "(missing)"], [2, 0, 1])


def test_dates():
    days = pd.Series([*pd.date_range("2020-01-01", periods=10), pd.NaT], index=[0] * 11)
    table = coverage_by(np.ones(11), days, n_bins=2)
    assert table.labels == ["2020-01-01 to 2020-01-05", "2020-01-06 to 2020-01-10", "(missing)"]


def test_coverage_by_level_counts_each_levels_own_answers():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1))
    y = X[:, 0] + rng.normal(size=300)
    for model in (
        ConformalRegressor(LinearRegression(), split=0.5),
        CrossConformalRegressor(LinearRegression()),
    ):
        table = coverage_by_level(model.fit(X[:100], y[:100]), X[100:], y[100:])
        for level, covered in zip(table.labels, table.covered, strict=True):
            lower, upper = model.predict_interval(X[100:], level).T
            assert covered == np.sum((lower <= y[100:]) & (y[100:] <= upper))
    model = ConformalClassifier(LogisticRegression()).fit(X[:100], y[:100] > 0)
    own = model.predict_set(X[100:], 0.7)[np.arange(200), (y[100:] > 0).astype(int)]
    assert coverage_by_level(model, X[100:], y[100:] > 0, [0.7]).covered.tolist() == [own.sum()]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Bins((2, 1)), "rise"),
        (lambda: quantile_bins(["a", "b"]), "for numbers"),
        (lambda: quantile_bins([1, 2], 0), "n_bins"),
        (lambda: coverage_by([1, 0], ["a", "b"], n_bins=0), "n_bins"),
        (lambda: coverage_by([1, 0], [1, 2, 3]), "2 rows but 3"),
        (lambda: coverage_by([1, 0], np.ones((2, 2))), "one value a row"),
        (lambda: coverage_by([1, 0], [1, 2], certainty=95), "certainty"),
        (lambda: coverage_by_width([1, 2], np.ones((2, 2, 3))), "one level at a time"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
