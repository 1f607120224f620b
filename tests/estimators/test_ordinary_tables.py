"""The promise holds by default on tables with copies, customers, dates, blanks, slips and rare classes."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from support import NOISES, STANDARD_ERRORS, curved_data, linear_data
from xgboost import XGBRegressor

from tightsplit import (
    ConformalClassifier,
    ConformalRegressor,
    CrossConformalRegressor,
    TableWarning,
    TrainingRowsWarning,
    load,
    metrics,
    save,
)
from tightsplit.columns._copies import distinct_records
from tightsplit.columns._targets import wild_targets
from tightsplit.estimators import table_pipeline

LINEAR = table_pipeline(Ridge(), standardise=True)
# Each makes an estimator of one kind from a regressor and a classifier, and says how to get its targets.
KINDS = {
    "intervals": (
        lambda numbers, _, seed: ConformalRegressor(
            numbers, interval_shape="absolute", split=0.7, random_state=seed
        ),
        np.asarray,
    ),
    "cross": (lambda numbers, _, seed: CrossConformalRegressor(numbers, cv=4, random_state=seed), np.asarray),
    "sets": (
        lambda _, classes, seed: ConformalClassifier(classes, split=0.7, per_class=False, random_state=seed),
        lambda y: np.digitize(y, [-2, 0, 2]),
    ),
}


def linear_model(kind, seed):
    make, as_target = KINDS[kind]
    return make(LINEAR, table_pipeline(LogisticRegression(), standardise=True), seed), as_target


def coverage(model, X, y):
    return model.covers(X, y, [0.9]).mean()


def assert_covers(coverages, least=0.9, most=0.9):
    """The mean is within its own standard errors of this range."""
    margin = STANDARD_ERRORS * np.std(coverages, ddof=1) / np.sqrt(len(coverages))
    assert margin < 0.08
    assert least - margin < np.mean(coverages) < most + margin


def without_allowances(model, X):
    allowances, model.allowances_ = model.allowances_, None
    regions, model.allowances_ = model.regions(X, [0.9]), allowances
    return regions


@pytest.mark.parametrize("kind", KINDS)
def test_copied_rows_are_one_record(kind):
    coverages, (make, as_target) = [], KINDS[kind]
    for seed in range(12):
        X, y = linear_data(700, seed)
        twice, y = np.random.default_rng(seed).permutation(np.tile(np.arange(200), 2)), as_target(y)
        model = make(KNeighborsRegressor(2), KNeighborsClassifier(9, weights="distance"), seed).fit(
            X[twice], y[twice]
        )
        assert "200 rows are copies" in model.summary()
        coverages.append(coverage(model, X[200:], y[200:]))
    assert_covers(coverages, most=0.97)  # ties among the classes' scores, and CV+, can raise it
    if model.plan_ is not None:
        assert sorted(twice[[*model.plan_.train_indices, *model.plan_.calibration_indices]]) == list(
            range(200)
        )


def test_copies_are_found_behind_new_identifiers_and_in_documents():
    X, y = linear_data(100)
    table = pd.DataFrame(np.tile(X, (2, 1))).assign(key=[f"k{n}" for n in range(200)], line=np.arange(200))
    assert_array_equal(distinct_records(table, np.tile(y, 2)), np.arange(100))
    assert_array_equal(
        distinct_records([f"text {n}" for n in range(100)] * 2, np.tile(y > 0, 2)), np.arange(100)
    )


@settings(max_examples=40)
@given(st.integers(1, 7), st.integers(2, 6), st.sampled_from([200, 2000]), st.booleans(), st.integers(0, 99))
def test_rows_that_repeat_by_nature_are_left_alone(n_columns, n_values, n_rows, indicators, seed):
    rng = np.random.default_rng(seed)
    X = rng.choice(n_values, size=(n_rows, n_columns), p=rng.dirichlet(np.full(n_values, 3.0)))
    y = rng.poisson(1 + X.sum(axis=1) / 2).astype(float)
    assert distinct_records(pd.get_dummies(pd.DataFrame(X.astype(str))) if indicators else X, y) is None


def test_a_common_record_and_rows_that_differ_in_their_last_digits_are_no_copies():
    X, y = linear_data(300)
    X[:100], y[:100] = 0, 0
    assert distinct_records(X, y) is None
    moments = 1.7e9 + np.repeat(1000 * np.arange(100.0), 2) + np.tile([0, 1], 100)
    assert distinct_records(moments[:, None], np.repeat(y[100:200], 2)) is None


def customers(rng, n_customers, rows_each, first=0, effects=None):
    effects = 3 * rng.normal(size=n_customers) if effects is None else effects
    who = np.repeat(np.arange(n_customers), rows_each)
    X = pd.DataFrame({"size": rng.normal(size=len(who)), "field": [f"c{first + n}" for n in who]})
    return X, X["size"].to_numpy() + effects[who] + rng.normal(size=len(who)), effects


@pytest.mark.parametrize("kind", KINDS)
def test_new_customers_are_widened_for_and_known_ones_are_not(kind):
    coverages = []
    for seed in range(10):
        rng, (model, as_target) = np.random.default_rng(seed), linear_model(kind, seed)
        X, y, _ = customers(rng, 60, 14)
        new, target, _ = customers(rng, 500, 1, first=100)
        coverages.append(coverage(model.fit(X, as_target(y)), new, as_target(target)))
    assert_covers(coverages, most=0.95)
    assert_array_equal(model.regions(X, [0.9]), without_allowances(model, X))
    assert set(model.unfamiliar(new)) >= {"'field' has a value that is new to the model (widened)"}
    assert "'field' names a customer or the like, pass that column as groups" in model.summary()


def test_customers_that_go_by_numbers_too():
    rng = np.random.default_rng(0)
    tables = customers(rng, 100, 12), customers(rng, 1000, 1)
    for offset, (X, _, _) in enumerate(tables):
        X["field"] = X["field"].str[1:].astype(int) % 100 * 2 + offset
    model = ConformalRegressor(
        HistGradientBoostingRegressor(min_samples_leaf=3),
        split=0.7,
        interval_shape="absolute",
        random_state=0,
    )
    model.fit(*tables[0][:2])
    plain = metrics.coverage(tables[1][1], without_allowances(model, tables[1][0])[:, :, 0])
    assert plain < 0.6
    assert coverage(model, *tables[1][:2]) == pytest.approx(
        0.9, abs=STANDARD_ERRORS * np.sqrt(0.09 / 30)
    )  # 30 rehearsed


def days(rng, start, stop, drift):
    day = rng.uniform(start, stop, 800)
    X = pd.DataFrame(
        {"size": rng.normal(size=800), "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")}
    )
    return X, X["size"].to_numpy() + drift * day + rng.normal(size=800)


@pytest.mark.parametrize("wrapper", [ConformalRegressor, CrossConformalRegressor])
def test_later_dates_are_widened_for_until_they_calibrate(wrapper):
    rng = np.random.default_rng(0)
    quick = table_pipeline(HistGradientBoostingRegressor(max_iter=20, learning_rate=0.3))
    past, future = days(rng, 0, 100, 0.3), days(rng, 100.1, 120, 0.3)
    model = wrapper(quick, random_state=0).fit(*past)
    assert metrics.coverage(future[1], without_allowances(model, future[0])[:, :, 0]) < 0.75
    # A rehearsal has 160 later rows and at least 100 earlier ones.
    assert coverage(model, *future) == pytest.approx(
        0.9, abs=STANDARD_ERRORS * np.sqrt(0.09 / 160 + 0.09 / 100)
    )
    assert_array_equal(model.regions(past[0], [0.9]), without_allowances(model, past[0]))
    assert "time order" in model.summary()
    if wrapper is ConformalRegressor:
        assert model.recalibrate(*future).covers(*future, [0.9]).sum() == 721


def test_later_dates_pay_next_to_nothing_where_nothing_drifts():
    ratios = []
    for seed in range(30):
        rng, (model, _) = np.random.default_rng(seed), linear_model("intervals", seed)
        future = days(rng, 1001, 1100, 0)[0]
        model.fit(*days(rng, 0, 1000, 0))
        ratios.append(
            np.ptp(model.regions(future, [0.9]), axis=1).mean()
            / np.ptp(without_allowances(model, future), axis=1).mean()
        )
    assert np.median(ratios) == 1
    assert np.mean(ratios) < 1.03


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, pl.DataFrame, np.ndarray.tolist])
def test_a_blank_where_there_was_none(kind, convert, tmp_path):
    coverages = []
    for seed in range(8):
        (model, as_target), (X, y) = linear_model(kind, seed), linear_data(1100, seed)
        y, new = as_target(y + 3 * X[:, 0]), X[600:].copy()
        new[:, 0] = np.nan
        coverages.append(coverage(model.fit(convert(X[:600]), y[:600]), convert(new), y[600:]))
    assert_covers(coverages)
    assert all("is blank" in reason for reason in model.unfamiliar(convert(new)))
    save(model, tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").regions(convert(new), [0.9]), model.regions(convert(new), [0.9]))


def test_widened_levels_nest_and_quantiles_and_p_values_follow():
    X, y = linear_data(600)
    rows = X[:200].copy()
    rows[::2, 0] = np.nan
    model = ConformalRegressor(make_pipeline(SimpleImputer(), Ridge()), random_state=0).fit(
        X, y + 3 * X[:, 0]
    )
    bounds, quantiles = model.predict_interval(rows, [0.5, 0.9]), model.predict_quantiles(rows, [0.05, 0.95])
    assert (np.diff(bounds * [[-1], [1]], axis=2) > 0).all()
    assert_allclose(
        np.ptp(quantiles, axis=1) / np.ptp(bounds[:, :, 1], axis=1),
        np.ptp(quantiles[1]) / np.ptp(bounds[1, :, 1]),
    )
    assert_array_equal(model.predict_interval(rows[:1]), bounds[:1, :, 1])
    classifier, as_target = linear_model("sets", 0)
    classifier.fit(X, as_target(y + 3 * X[:, 0]))
    assert_array_equal(classifier.predict_p_values(rows) > 0.1, classifier.predict_set(rows))


def test_only_a_table_with_customers_or_dates_costs_further_fits():
    class Counted(Ridge):
        fits = 0

        def fit(self, X, y):
            Counted.fits += 1
            return super().fit(X, y)

    X, y, _ = customers(np.random.default_rng(0), 50, 8)
    X["when"] = pd.date_range("2024-01-01", periods=400)
    model = ConformalRegressor(
        table_pipeline(Counted(), standardise=True), split=0.7, interval_shape="absolute"
    )
    model.fit(X[["size"]], y)
    assert Counted.fits == 1
    model.fit(X, y)
    assert Counted.fits == 4


@pytest.mark.parametrize("estimator", [LINEAR, None])
def test_a_mistyped_target_is_named_and_shrugged_off(estimator):
    X, y = curved_data(600)
    y, model = y + 100, ConformalRegressor(estimator, split=0.7, random_state=0)
    clean = metrics.mean_width(model.fit(X, y).predict_interval(X))
    row = model.plan_.train_indices[5]
    y[row] *= 100
    with pytest.warns(TableWarning, match=f"target in row {row} "):
        model.fit(X, y)
    assert f"row {row} " in model.summary()
    # One training row fewer changes the folds, and so the noise of a threshold from 180 rows.
    assert metrics.mean_width(model.predict_interval(X)) == pytest.approx(clean, rel=0.25)


def test_a_real_heavy_tail_is_kept():
    rng = np.random.default_rng(0)
    assert np.mean([wild_targets(rng.lognormal(sigma=1.2, size=1000)).sum() for _ in range(200)]) < 0.05
    assert not wild_targets(np.where(rng.random(1000) < 0.02, 1000, 0) + rng.normal(size=1000)).any()
    assert not wild_targets(np.append(np.zeros(99), 5.0)).any()


def test_far_from_the_data_a_learned_shape_is_at_least_the_absolute_one():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    y = 3 * X[:, 0] + X[:, 1] ** 2 + np.exp(X[:, 2] / 3) * rng.normal(size=1000) / 2
    model = ConformalRegressor(Ridge(), split=0.6, random_state=0).fit(X, y)
    far = np.column_stack([np.full(1000, 6.0), X[:, 1:]])
    bounds, absolute = model.predict_interval(far), model.shape_.candidate_widths["absolute"]
    assert model.interval_shape_ == "recentred"
    assert_allclose(model.shape_.location_and_scales(far, model.predict(far))[0], model.predict(far))
    assert np.ptp(bounds, axis=1).min() == pytest.approx(absolute, rel=0.35)  # two estimates of a quantile
    assert set(model.unfamiliar(far[np.abs(X).max(axis=1) < 2])) == {
        "column 0 is far outside the training rows"
    }


@pytest.mark.parametrize("estimator", [Ridge(), make_pipeline(SelectKBest(f_regression, k=1), Ridge())])
def test_a_shift_is_seen_in_a_late_or_dropped_column(estimator):
    coverages = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(3500, 110))
        X[2000:, -1] += 1
        y = 3 * X[:, 0] + np.exp(X[:, -1]) * rng.normal(size=3500)
        model = ConformalRegressor(estimator, split=0.5, interval_shape="absolute", random_state=seed)
        with warnings.catch_warnings(action="ignore"):  # the heaviest rows get infinite bounds
            coverages.append(
                coverage(model.fit(X[:2000], y[:2000], deployment_X=X[2000:2500]), X[2500:], y[2500:])
            )
    assert_covers(coverages)


def frauds(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.03
    return rng.normal(size=(n, 2)) + 1.5 * y[:, None], y


@pytest.mark.parametrize("frozen", [False, True])
def test_a_rare_class_is_covered_by_default(frozen):
    coverages, estimator = (
        [],
        FrozenEstimator(GaussianNB().fit(*frauds(2000, 99))) if frozen else GaussianNB(),
    )
    X, y = frauds(20_000, 100)
    for seed in range(20):
        model = ConformalClassifier(estimator, random_state=seed).fit(*frauds(3000, seed))
        coverages.append(coverage(model, X[y], y[y]))
    assert_covers(coverages, most=0.92)  # about 50 calibration rows round the rank up
    assert "Each class is covered by itself, since True" in model.summary()
    assert coverage(model.set_params(per_class=False).fit(*frauds(3000, 0)), X[y], y[y]) < 0.3


def test_classes_that_are_covered_well_enough_keep_their_sets():
    X, y = linear_data(600)
    auto, pooled = (
        ConformalClassifier(GaussianNB(), per_class=choice, random_state=0).fit(X, y > 0)
        for choice in ("auto", False)
    )
    assert_array_equal(auto.predict_set(X), pooled.predict_set(X))


def test_the_choice_to_cover_each_class_reads_no_calibration_features():
    X, y = frauds(3000, 0)
    model = ConformalClassifier(GaussianNB(), random_state=0).fit(X, y)
    plan, means = model.plan_, model.estimator_.theta_
    X[plan.calibration_indices] = 9 * y[plan.calibration_indices, None] + frauds(plan.n_calibration, 1)[0]
    assert_array_equal(model.fit(X, y).plan_.calibration_indices, plan.calibration_indices)
    assert_array_equal(model.estimator_.theta_, means)


def test_aps_leaves_no_cell_of_equal_rows_uncovered():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(12_000, 5))
    y = (X @ rng.normal(size=(5, 4)) + rng.gumbel(size=(12_000, 4))).argmax(axis=1)
    model = ConformalClassifier(LogisticRegression(), conformity_score="aps", random_state=0).fit(
        X[:2000], y[:2000]
    )
    covered = pd.Series(model.covers(X[2000:], y[2000:], [0.9])[:, 0])
    assert covered.groupby(X[2000:] @ 2 ** np.arange(5)).mean().min() > 0.7
    assert_array_equal(model.predict_set(X[:1]), model.predict_set(X)[:1])


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_the_promise_is_net_of_classes_that_were_never_seen():
    rng = np.random.default_rng(0)
    y = rng.integers(400, size=5600)
    X = y[:, None] + rng.normal(size=(5600, 1))
    model = ConformalClassifier(KNeighborsClassifier(), split=0.7, random_state=0).fit(X[:600], y[:600])
    promised = model.guarantee_.coverage_bounds()[0]
    assert coverage(model, X[600:], y[600:]) == pytest.approx(
        promised, abs=STANDARD_ERRORS * np.sqrt(0.25 / 600)
    )
    assert f"coverage is only about {promised:.0%}" in model.summary()


@pytest.mark.parametrize("noise", ["normal", "skewed", "heavy"])
def test_few_ordinary_rows_are_unfamiliar_and_another_unit_is(noise):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(NOISES[noise](rng, (5300, 40))).add_prefix("x").assign(area=rng.uniform(30, 200, 5300))
    model = ConformalRegressor(FrozenEstimator(Ridge().fit(X, X.area)), interval_shape="absolute")
    model.fit(X[:300], X.area[:300] + rng.normal(size=300))
    assert np.mean(model.unfamiliar(X[300:]) != "") <= 0.02
    assert (
        np.mean(
            ["'area' is far outside" in reason for reason in model.unfamiliar(X.assign(area=10.76 * X.area))]
        )
        > 0.5
    )


@pytest.mark.parametrize("classes", [False, True])
def test_an_input_that_all_but_copies_the_target_is_named(classes):
    X, y = linear_data(300)
    table = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(net=np.where(y > 0, "up", "down") if classes else np.exp(y + 0.01 * X[:, 0]))
    )
    model = (
        ConformalClassifier(split=0.7)
        if classes
        else ConformalRegressor(LINEAR, split=0.7, interval_shape="absolute")
    )
    with pytest.warns(TableWarning, match="'net' all but copies the target"):
        model.fit(table, y > 0 if classes else y)
    assert "copies the target" not in model.fit(table.drop(columns="net"), y > 0 if classes else y).summary()


@pytest.mark.parametrize(
    "trees",
    [
        XGBRegressor(n_estimators=30, n_jobs=1),
        LGBMRegressor(n_estimators=30, n_jobs=1, verbose=-1),
        make_pipeline(SimpleImputer(), RandomForestRegressor(20, random_state=0)),
        HistGradientBoostingRegressor(max_iter=30),
    ],
)
def test_a_frozen_model_that_saw_the_rows_is_caught_and_an_honest_one_is_not(trees):
    X, y = curved_data(600)
    model = ConformalRegressor(FrozenEstimator(trees.fit(X, y)), interval_shape="absolute")
    with pytest.warns(TrainingRowsWarning):
        model.fit(X, y)
    with pytest.warns(TrainingRowsWarning):
        model.recalibrate(X, y)
    with warnings.catch_warnings(action="error", category=TrainingRowsWarning):
        for seed, n_rows in enumerate([20, 100, 600, 3000] * 3, start=1):
            model.fit(*curved_data(n_rows, seed))


@pytest.mark.parametrize("clock", ["year", "rising"])
def test_a_number_can_be_the_date(clock):
    def table(periods):
        period = np.repeat(periods, 80)
        period = rng.permutation(period) if clock == "year" else period
        X = np.column_stack([rng.normal(size=len(period)), period + 2000 * (clock == "year")])
        return X, X[:, 0] + 2 * period + rng.normal(size=len(period))

    rng = np.random.default_rng(0)
    past, future = table(range(10)), table([10, 11])
    model = ConformalRegressor(HistGradientBoostingRegressor(), interval_shape="absolute", random_state=0)
    model.fit(*past)
    assert metrics.coverage(future[1], without_allowances(model, future[0])[:, :, 0]) < 0.5
    assert coverage(model, *future) == pytest.approx(0.9, abs=STANDARD_ERRORS * np.sqrt(0.09 * 3 / 160))
    assert set(model.unfamiliar(past[0])) == {""}


@pytest.mark.parametrize(("effect", "widened"), [(0.5, False), (4, True)])
def test_a_long_tail_of_names_is_widened_for_only_if_it_matters(effect, widened):
    rng = np.random.default_rng(0)
    street = np.append(rng.integers(40, size=2850), 40 + np.arange(150))
    X = pd.DataFrame({"size": rng.normal(size=3000), "street": [f"s{number}" for number in street]})
    y = X["size"] + effect * rng.normal(size=190)[street] + rng.normal(size=3000)
    model = ConformalRegressor(table_pipeline(Ridge()), interval_shape="absolute", split=0.6, random_state=0)
    assert (("new", 1) in model.fit(X, y).allowances_.widened) == widened


@pytest.mark.parametrize("source", ["label", "moment"])
def test_a_column_that_says_where_a_copy_came_from_does_not_hide_it(source):
    X, y = linear_data(200)
    came_from = np.repeat(["jan", "feb"], 200) if source == "label" else np.random.default_rng(0).random(400)
    table = pd.DataFrame(np.tile(X, (2, 1))).add_prefix("x").assign(source=came_from)
    assert_array_equal(distinct_records(table, np.tile(y, 2)), np.arange(200))


def test_periods_of_one_person_are_no_copies_if_the_period_bears_on_the_target():
    X, _ = linear_data(200)
    table = pd.DataFrame(np.repeat(X, 5, axis=0)).add_prefix("x").assign(period=np.tile(range(5), 200))
    event = (table.period == 4) & (table.x0 > 1)
    assert event.any()
    assert distinct_records(table, event.to_numpy()) is None


def test_a_few_numbered_customers_are_found_behind_growth_and_are_no_date():
    rng = np.random.default_rng(0)
    who, age = np.repeat(np.arange(25), 12), np.tile(np.arange(12.0), 25)
    y = 5 * age + 3 * rng.normal(size=25)[who] + rng.normal(size=300)
    model = ConformalRegressor(random_state=0).fit(pd.DataFrame({"age": age, "who": who}), y)
    assert (model.allowances_.entity, model.allowances_.familiar.date) == (1, None)


def test_a_learned_shape_does_not_guess_for_a_new_customer():
    rng = np.random.default_rng(0)
    X, y, _ = customers(rng, 25, 30)
    model = ConformalRegressor(interval_shape="recentred", random_state=0).fit(X, y + X["size"] ** 2)
    new = customers(rng, 50, 1, first=100)[0]
    prediction = model.predict(new)
    assert_allclose(model.shape_.location_and_scales(new, prediction)[0], prediction)
    assert not np.allclose(model.shape_.location_and_scales(X, model.predict(X))[0], model.predict(X))


def test_each_class_gets_its_own_allowance():
    rng = np.random.default_rng(0)
    y = rng.random(12_000) < 0.25
    X = pd.DataFrame({"tell": 3.0 * y + rng.normal(size=12_000), "hint": y + rng.normal(size=12_000)})
    classifier = table_pipeline(LogisticRegression(), standardise=True)
    model = ConformalClassifier(classifier, per_class=True, split=0.5, random_state=0).fit(X[:2000], y[:2000])
    new = X[2000:].assign(tell=np.nan)
    covered = model.covers(new, y[2000:], [0.9])[:, 0]
    # The rehearsal has about 100 rows of the rarer class. The other may be covered more, by its own
    # threshold.
    assert covered[y[2000:]].mean() == pytest.approx(0.9, abs=STANDARD_ERRORS * np.sqrt(0.09 / 100))
    assert 0.9 - STANDARD_ERRORS * np.sqrt(0.09 / 300) < covered[~y[2000:]].mean() < 0.99
    assert_array_equal(model.predict_p_values(new) > 0.1, model.predict_set(new))


def test_later_rows_and_small_units_are_named_though_nothing_is_widened():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"area": rng.lognormal(7, 0.4, 600), "year": rng.integers(2000, 2020, 600)})
    X["constant"] = 0.998
    model = ConformalRegressor(Ridge(), interval_shape="absolute", random_state=0)
    model.fit(X, X.area + rng.normal(size=600))
    assert np.mean(model.unfamiliar(X) != "") <= 0.02
    assert all("'year' is later" in reason for reason in model.unfamiliar(X.assign(year=2020)))
    assert np.mean(model.unfamiliar(X.assign(area=X.area / 10.76)) != "") > 0.9


def test_indicators_of_rare_categories_make_no_row_unfamiliar():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=3000), rng.random((3000, 100)) < 0.002])
    model = ConformalRegressor(Ridge(), interval_shape="absolute", random_state=0)
    model.fit(X[:500], X[:500, 0] + rng.normal(size=500))
    assert np.mean(model.unfamiliar(X[500:]) != "") <= 0.02
