"""Nothing learns from a column that the user's pipeline drops."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from support import FirstColumn, curved_data

from tightsplit import ConformalRegressor
from tightsplit.fitting._columns_read import columns_read
from tightsplit.learners._models import FunctionModel


def table(n=200):
    X, y = curved_data(n)
    columns = {"id": np.arange(n), "a": X[:, 0], "leak": 2 * y, "kind": np.where(X[:, 1] > 0, "pp", "qq")}
    return pd.DataFrame(columns).assign(rare=np.arange(n) == 7), y


def picking(*steps):
    columns = make_column_transformer((StandardScaler(), ["a", "rare"]), (OneHotEncoder(), ["kind"]))
    return make_pipeline(columns, *steps, Ridge())


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(
    "model",
    [
        picking(),
        picking(PCA(3)),
        make_pipeline(GridSearchCV(picking(), {}, cv=2)),
        TransformedTargetRegressor(picking()),
        VotingRegressor([("one", picking()), ("two", picking())]),
        make_pipeline(
            make_column_transformer(
                (CountVectorizer(), "kind"), (StandardScaler(), [1, 4]), sparse_threshold=1
            ),
            Ridge(),
        ),
    ],
)
def test_the_columns_that_get_through_are_found(model, convert):
    X, y = table()
    X = convert(X.astype({"rare": int}))
    assert columns_read(FrozenEstimator(model.fit(X, y)), X) == [1, 3, 4]


def test_among_many_columns_of_an_array_too():
    X = np.random.default_rng(0).normal(size=(30, 150))
    every_other = make_pipeline(FunctionTransformer(lambda X: X[:, ::2]), Ridge()).fit(X, X[:, 0])
    assert columns_read(every_other, X) == list(range(0, 150, 2))
    assert columns_read(make_pipeline(StandardScaler(), Ridge()).fit(X, X[:, 0]), X) is None


@pytest.mark.parametrize("shifted", [False, True])
def test_dropped_columns_change_no_interval_and_need_not_be_there(shifted):
    X, y = table()
    needed = X[["kind", "rare", "a"]]
    extra = {"deployment_X": needed} if shifted else {}
    with_all, without = (
        ConformalRegressor(picking(), random_state=0).fit(rows, y, **extra)
        for rows in (X, X[["a", "kind", "rare"]])
    )
    assert with_all.interval_shape_ == "recentred"
    assert_array_equal(with_all.predict_interval(needed), without.predict_interval(X[["a", "kind", "rare"]]))


def test_a_copy_of_the_target_is_ignored_around_any_model():
    X, y = curved_data(200)
    model = ConformalRegressor(FirstColumn(), random_state=0).fit(np.column_stack([X, y]), y)
    known, unknown = (model.predict_interval(np.column_stack([X, copy])) for copy in (y, 0 * y))
    assert_array_equal(known, unknown)


def test_a_column_that_tells_deployment_rows_apart_is_named():
    X, y = table()
    X = X[["a", "id"]]
    with pytest.raises(ValueError, match="'id' takes other values"):
        ConformalRegressor(Ridge(), interval_shape="absolute").fit(X, y, deployment_X=X.assign(id=X.id + 200))


class Picker(FirstColumn):
    def predict(self, X):
        return np.asarray(X, dtype=float)[:, [1, 3]].sum(axis=1)


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
def test_a_model_of_the_users_own_is_asked_too(convert):
    X = convert(np.random.default_rng(0).normal(size=(50, 5)))
    assert columns_read(Picker().fit(X), X) == [1, 3]
    assert columns_read(FunctionModel(Picker().predict), X) == [1, 3]


def test_however_deep_the_pipeline_is_nested():
    X, y = table()
    nested = make_pipeline("passthrough", make_pipeline(GridSearchCV(make_pipeline(picking()), {}, cv=2)))
    assert columns_read(nested.fit(X, y), X) == [1, 3, 4]


def test_a_column_that_reaches_a_learner_is_read_even_if_it_gets_no_weight():
    X, _ = curved_data(100)
    lasso = make_pipeline(make_column_transformer(("passthrough", [1, 2])), Lasso(0.7)).fit(X, X[:, 2])
    assert (lasso[-1].coef_[0], columns_read(lasso, X)) == (0, [1, 2])
