"""The regressor as a scikit-learn estimator, on every kind of input."""

import pickle
import warnings
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.estimator_checks import check_estimator
from support import SHAPES, FirstColumn, calibrated_on, curved_data, linear_data

from tightsplit import ConformalRegressor, metrics
from tightsplit.estimators import table_pipeline
from tightsplit.shapes import Absolute

NO_RANDOM_SPLIT_CAN_PASS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "a repeated row can land on both sides of the split"
    for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "shape"), [(Ridge(), "auto"), (None, "absolute"), (Ridge(), "asymmetric")]
)
def test_scikit_learns_checks(estimator, shape):
    check_estimator(
        ConformalRegressor(estimator, interval_shape=shape), expected_failed_checks=NO_RANDOM_SPLIT_CAN_PASS
    )


def test_a_search_inside_survives_clone_and_pickle():
    X, y = curved_data(200)
    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [0.1, 10]}, cv=2)
    model = ConformalRegressor(search, [0.8, 0.9], random_state=0).fit(X, y)
    assert not hasattr(search, "best_params_")
    assert_array_equal(model.predict(X), model.estimator_.predict(X))
    for copy in (clone(model).fit(X, y), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_interval(X), model.predict_interval(X))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: make_pipeline(StandardScaler(), make_pipeline(model)),
        lambda model: GridSearchCV(make_pipeline(StandardScaler(), model), {}, cv=2),
        lambda model: TransformedTargetRegressor(make_pipeline(StandardScaler(), model)),
    ],
)
@pytest.mark.filterwarnings("ignore:The scoring")
def test_sample_weight_reaches_the_last_step_and_only_trains(wrap):
    X, y = linear_data(100)
    weights = np.exp(y)
    model = ConformalRegressor(wrap(DummyRegressor()), interval_shape="absolute").fit(
        X, y, sample_weight=weights
    )
    train = model.plan_.train_indices
    assert_allclose(model.predict(X[:1]), np.average(y[train], weights=weights[train]))
    assert model.calibration_.weights is None


def test_sample_weight_follows_metadata_routing():
    X, y = linear_data(100)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(DummyRegressor().set_fit_request(sample_weight=True))
        model = ConformalRegressor(pipeline, interval_shape="absolute").fit(X, y, sample_weight=y > 0)
    assert model.predict(X[:1]) > 0.5


def test_results_do_not_depend_on_jobs_or_global_state():
    X, y = curved_data(200)
    model = ConformalRegressor(ExtraTreeRegressor(min_samples_leaf=5), random_state=0)
    state, filters = np.random.get_state()[1].copy(), list(warnings.filters)  # noqa: NPY002
    serial = clone(model).fit(X, y).predict_interval(X)
    clone(model).set_params(random_state=None).fit(X, y)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    assert warnings.filters == filters
    for backend in ("threading", "loky"):
        with parallel_config(backend=backend):
            assert_array_equal(clone(model).set_params(n_jobs=2).fit(X, y).predict_interval(X), serial)


@pytest.mark.parametrize("index", [np.arange(150)[::-1], np.zeros(150, dtype=int)])
def test_a_frames_index_is_ignored(index):
    X, y = curved_data(150)
    model = ConformalRegressor(Ridge(), random_state=0)
    expected = clone(model).fit(X, y).predict_interval(X)
    frame = pd.DataFrame(X, index=index)
    assert_allclose(model.fit(frame, pd.Series(y, index=index)).predict_interval(frame), expected, atol=1e-4)


def mixed_table(n):
    X, y = curved_data(n)
    table = pd.DataFrame(
        {
            "number": np.where(np.arange(n) % 9, X[:, 0], np.nan),
            "text": [None if i % 7 == 0 else "wide" if x > 0 else "narrow" for i, x in enumerate(X[:, 1])],
            "count": pd.array([None if i % 11 == 0 else i % 5 for i in range(n)], dtype="Int64"),
            "flag": X[:, 2] > 0,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n), "D"),
            "empty": np.nan,
        }
    )
    return table, y


def documents(n):
    X, y = curved_data(n)
    return [" ".join(f"f{j}v{round(v * 2) + 9}" for j, v in enumerate(row)) for row in X], y


def converted(convert, make=curved_data):
    return lambda n: (convert(make(n)[0]), make(n)[1])


INPUTS = {
    "array": (curved_data, Ridge()),
    "float32": (converted(np.float32), Ridge()),
    "one column": (converted(lambda X: X[:, :1]), KNeighborsRegressor(1)),
    "duplicates": (lambda n: tuple(np.round(part) for part in curved_data(n)), Ridge()),
    "lists": (converted(np.ndarray.tolist), Ridge()),
    "sparse": (converted(sparse.coo_array), Ridge()),
    "pandas": (mixed_table, table_pipeline(Ridge(), standardise=True)),
    "polars": (converted(pl.from_pandas, mixed_table), table_pipeline(Ridge(), standardise=True)),
    "documents": (documents, make_pipeline(TfidfVectorizer(), Ridge())),
    "column of documents": (converted(pd.Series, documents), make_pipeline(TfidfVectorizer(), Ridge())),
}


def assert_ordered_and_nested(model, X):
    bounds = model.predict_interval(X, [0.5, 0.8, 0.9])
    assert (bounds[:, 0] <= bounds[:, 1]).all()
    assert (bounds[:, 0, 1:] <= bounds[:, 0, :-1]).all()
    assert (bounds[:, 1, 1:] >= bounds[:, 1, :-1]).all()
    if model.interval_shape != "asymmetric":
        assert metrics.covered(model.predict(X), bounds).all()
    return bounds


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", INPUTS)
def test_every_shape_takes_every_input(kind, shape):
    make, estimator = INPUTS[kind]
    X, y = make(110)
    model = ConformalRegressor(estimator, interval_shape=shape, random_state=0).fit(X, y)
    assert np.isfinite(assert_ordered_and_nested(model, X)).all()
    assert shape in (model.interval_shape_, "auto")


@pytest.mark.filterwarnings("ignore::tightsplit.InfiniteIntervalWarning")
@settings(max_examples=120)
@given(st.integers(1, 30), st.sampled_from(SHAPES), st.sampled_from(list(INPUTS)), st.booleans())
def test_few_rows_and_constant_targets_give_valid_bounds(n, shape, kind, constant):
    make, estimator = INPUTS[kind]
    X, y = make(n)
    model = ConformalRegressor(estimator, interval_shape=shape, random_state=0)
    bounds = assert_ordered_and_nested(model.fit(X, np.full(n, 0.1) if constant else y), X)
    needed = 19 if shape == "asymmetric" else 9
    assert np.isfinite(bounds[:, :, -1]).all() == (n >= needed + 2)
    assert "alibrat" in model.summary()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("factor", [2.0**-40, 2.0**50])
def test_scaling_the_target_scales_the_intervals(shape, factor):
    X, y = curved_data(120)
    model = ConformalRegressor(KNeighborsRegressor(), interval_shape=shape, random_state=0)
    assert_allclose(
        clone(model).fit(X, factor * y).predict_interval(X) / factor, model.fit(X, y).predict_interval(X)
    )


def test_the_default_model_reads_pandas_and_polars_alike():
    table, y = mixed_table(120)
    model = ConformalRegressor(split=0.7, interval_shape="absolute", random_state=0).fit(table, y)
    assert_array_equal(model.predict_interval(pl.from_pandas(table)), model.predict_interval(table))
    assert_array_equal(model.predict_interval(table[table.columns[::-1]]), model.predict_interval(table))
    assert list(model.feature_names_in_) == list(table.columns)
    with pytest.raises(ValueError, match=r"missing now: \['text'\]"):
        model.predict_interval(table.drop(columns="text"))


class Counting(Ridge):
    rows: ClassVar[list] = []

    def fit(self, X, y):
        self.rows.append(len(y))
        return super().fit(X, y)


@pytest.mark.parametrize(("n", "budget"), [(300, 3.5), (5_000, 3.5), (11_000, 3.5), (100_000, 1.5)])
def test_the_model_is_fed_few_rows(n, budget):
    class NeedsResiduals(Absolute):
        corrects = True

        def learn(self, rows):
            assert len(rows.held_out().y) >= min(len(rows.y), 20_000)
            return self

    Counting.rows.clear()
    ConformalRegressor(Counting(), interval_shape=NeedsResiduals(), random_state=0).fit(*curved_data(n))
    assert n < sum(Counting.rows) <= budget * n


def test_the_default_model_takes_an_array_with_an_empty_column():
    X, y = linear_data(60)
    X[:, 0] = np.nan
    assert np.isfinite(
        ConformalRegressor(split=0.5, interval_shape="absolute").fit(X, y).predict_interval(X)
    ).all()


@pytest.mark.filterwarnings("error")
def test_the_default_preprocessing_keeps_a_category_with_many_values():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(300, size=3000), 10 * rng.normal(size=300)
    table, y = pd.DataFrame({"shop": codes.astype(str)}), effects[codes] + rng.normal(size=3000)
    model = ConformalRegressor(
        table_pipeline(Ridge(), standardise=True), interval_shape="absolute", random_state=0
    )
    bounds = model.fit(table, y).predict_interval(table)
    assert metrics.mean_width(bounds) < 5  # 3.3 if every effect were known, and 33 if none were
    assert_array_equal(clone(model).fit(table, y).predict_interval(table), bounds)


def test_a_frozen_model_shares_its_rows_only_with_a_learned_shape():
    X, y = curved_data(400)
    frozen = FrozenEstimator(Ridge().fit(*curved_data(100, 1)))
    plain, learned = (
        ConformalRegressor(frozen, interval_shape=s, random_state=0).fit(X, y) for s in ("absolute", "auto")
    )
    assert plain.plan_.n_calibration == 400
    assert 0 < learned.plan_.n_calibration <= 200
    assert_array_equal(learned.predict(X), frozen.predict(X))


@pytest.mark.parametrize("bad", [np.nan, np.inf, None, pd.NA])
def test_a_missing_target_is_named(bad):
    X, y = linear_data(50)
    with pytest.raises(ValueError, match=r"target is missing .* in row 17 "):
        ConformalRegressor(Ridge()).fit(X, [*y[:17], bad, *y[18:]])


def test_a_missing_prediction_is_named():
    X, y = linear_data(50)
    model = ConformalRegressor(FirstColumn(), interval_shape="absolute", random_state=0).fit(X, y)
    row = model.plan_.calibration_indices[3]
    X[row, 0] = np.nan
    for call in (lambda: model.predict_interval(X), lambda: model.fit(X, y)):
        with pytest.raises(ValueError, match=f"prediction is missing .* in row {row} "):
            call()


def test_a_failed_fit_leaves_the_earlier_one_whole():
    X, y = linear_data(60)
    model = ConformalRegressor(Ridge(), interval_shape="absolute", random_state=0).fit(X, y)
    before, spoilt = model.predict_interval(X), X.copy()
    spoilt[model.plan_.calibration_indices[-1]] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.fit(spoilt, 100 * y)
    assert_array_equal(model.predict_interval(X), before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval_shape": "round"}, "interval_shape must be one of"),
        ({"interval_shape": "absolute", "lower_tail_share": 0.2}, "belongs to"),
        ({"interval_shape": "scaled", "correct_prediction": True}, "needs a shape that learns a centre"),
        ({"correct_prediction": "yes"}, "must be True, False or"),
        ({"confidence_level": 90}, "between 0 and 1"),
        ({"confidence_level": []}, "empty"),
        ({"target_bounds": (1, 0)}, "least, greatest"),
        ({"target_bounds": (0, None)}, r"outside its bounds \(0, None\) in row"),
        ({"estimator": KernelRidge(kernel="precomputed")}, "precomputed"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        ConformalRegressor(Ridge()).set_params(**options).fit(*linear_data(50))


def test_intervals_need_a_fit():
    with pytest.raises(NotFittedError):
        ConformalRegressor().predict_interval([[1]])


def test_known_bounds_clip_both_ends():
    model = calibrated_on(np.tile([-2.0, 2.0], 10), prediction=5, target_bounds=(0, 10))
    assert_allclose(model.predict_interval([[-5], [1], [5], [11]]), [[0, 0], [0, 3], [3, 7], [9, 10]])
    assert model.predict([[-5]]) == -5
    assert_allclose(model.set_params(target_bounds=(6, 7)).predict_interval([[5]]), [[3, 7]])


def test_the_seed_reaches_a_shuffling_splitter():
    search = GridSearchCV(Ridge(), {"alpha": [1]}, cv=KFold(2, shuffle=True))
    model = ConformalRegressor(search, split=0.5, interval_shape="absolute", random_state=0)
    assert len({model.fit(*linear_data(60)).estimator_.best_score_ for _ in range(2)}) == 1
    assert search.cv.random_state is None


def test_a_given_prediction_is_used_and_no_rows_give_no_intervals():
    X, y = curved_data(120)
    model = ConformalRegressor(Ridge(), interval_shape="recentred", random_state=0).fit(X, y)
    expected, prediction = model.predict_interval(X), model.predict(X)
    model.estimator_ = None
    assert_array_equal(model.predict_interval(X, prediction=prediction), expected)
    assert model.predict_interval(X[:0]).shape == (0, 2)


@pytest.mark.filterwarnings("error")
def test_targets_too_large_to_square_get_a_constant_width():
    X, y = curved_data(120)
    model = ConformalRegressor(KNeighborsRegressor(), random_state=0).fit(X, 1e160 * y)
    assert np.isfinite(model.predict_interval(X)).all()


def test_a_models_last_digits_do_not_move_a_learned_shape():
    class Jittered(Ridge):
        def predict(self, X):
            return np.nextafter(super().predict(X), np.inf)

    X, y = curved_data(300)
    exact, jittered = (ConformalRegressor(model, random_state=0).fit(X, y) for model in (Ridge(), Jittered()))
    assert_allclose(jittered.predict_interval(X), exact.predict_interval(X), atol=1e-9)
