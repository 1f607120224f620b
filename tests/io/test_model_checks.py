"""A file whose compiled structures point outside themselves is refused before anything predicts."""

import json
from copy import deepcopy
from zipfile import ZipFile

import numpy as np
import pytest
from fixtures.make_model_files import table
from scipy.sparse import csr_matrix
from sklearn import ensemble
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

from tightsplit import ConformalRegressor
from tightsplit.io import ModelFileError, load
from tightsplit.io.model_files._format2 import Writer
from tightsplit.io.model_files._probes import Probe

X, _, Y = table(120)
CLASSES = np.digitize(Y, [1.5, 3])
CODED = np.column_stack([(4 * X[:, 0]).astype(int), X[:, 1]])
HOST = ConformalRegressor(Ridge(), split=0.5, interval_shape="absolute").fit(X, Y)

TREE = DecisionTreeRegressor(max_depth=2).fit(X, Y)
FOREST = ensemble.RandomForestRegressor(2, max_depth=2).fit(X, Y)
BOOSTING = ensemble.GradientBoostingRegressor(n_estimators=2).fit(X, Y)
BOOSTED_CLASSES = ensemble.GradientBoostingClassifier(n_estimators=2).fit(X, CLASSES)
HISTOGRAM = ensemble.HistGradientBoostingRegressor(max_iter=2).fit(X, Y)
CATEGORICAL = ensemble.HistGradientBoostingRegressor(max_iter=2, categorical_features=[0]).fit(CODED, Y)
NEIGHBOURS = KNeighborsClassifier().fit(X, CLASSES)


@pytest.fixture
def refused(tmp_path, monkeypatch):
    """Checks that a part loads as it is, and is refused once changed, wherever in the model it lies."""
    monkeypatch.setattr(Probe, "holds_for", lambda *_: pytest.fail("It predicted."))

    def write(part, probe):
        host = deepcopy(HOST)
        host.shape_.candidate_widths = {"deep": [part]}
        with ZipFile(tmp_path / "the.model", "w") as zipped:
            zipped.writestr("tightsplit.json", json.dumps({"format": 2, "versions": {}, "metadata": {}}))
            for name, content in Writer({"model": host, "probe": probe}).members.items():
                zipped.writestr(name, content)
        return tmp_path / "the.model"

    def check(part, change, message="out of range"):
        load(write(part, None))
        part = deepcopy(part)
        change(part)
        with pytest.raises(ModelFileError, match=f"damaged or was tampered with.*{message}"):
            load(write(part, Probe((), {})))

    return check


def set_root(estimator, field, value):
    state = estimator.tree_.__getstate__()
    state["nodes"] = state["nodes"].copy()
    state["nodes"][field][0] = value
    estimator.tree_.__setstate__(state)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("left_child", 10**6),
        ("right_child", -7),
        ("right_child", -1),
        ("left_child", 0),
        ("feature", 2),
        ("feature", -2),
    ],
)
def test_nodes_of_a_tree(refused, field, value):
    refused(TREE, lambda tree: set_root(tree, field, value))


@pytest.mark.parametrize(
    "model",
    [
        FOREST,
        BOOSTING,
        BOOSTED_CLASSES,
        ensemble.ExtraTreesClassifier(2).fit(X, CLASSES),
        ensemble.AdaBoostRegressor(n_estimators=2).fit(X, Y),
        ensemble.BaggingRegressor(n_estimators=2).fit(X, Y),
    ],
)
def test_trees_in_every_ensemble(refused, model):
    def change(model):
        set_root(np.ravel(np.array(model.estimators_, dtype=object))[-1], "left_child", 10**6)

    refused(model, change)


@pytest.mark.parametrize(
    ("model", "field", "value"),
    [
        (HISTOGRAM, "left", 10**6),
        (HISTOGRAM, "right", 0),
        (HISTOGRAM, "feature_idx", 2),
        (HISTOGRAM, "feature_idx", -1),
        (HISTOGRAM, "is_categorical", 1),
        (CATEGORICAL, "bitset_idx", 99),
        (CATEGORICAL, "feature_idx", 1),
    ],
)
def test_nodes_of_histogram_boosting(refused, model, field, value):
    refused(model, lambda model: model._predictors[-1][0].nodes[field].put(0, value))


@pytest.mark.parametrize(
    ("model", "attribute", "value", "message"),
    [
        (TREE, "n_features_in_", 1, "out of range"),
        (FOREST, "n_features_in_", 1, "out of range"),
        (BOOSTING, "n_features_in_", None, "no number of features"),
        (BOOSTING, "estimators_", BOOSTED_CLASSES.estimators_, "out of range"),
        (BOOSTED_CLASSES, "init_", BOOSTING.init_, "out of range"),
        (HISTOGRAM, "n_features_in_", 1, "out of range"),
        (HISTOGRAM, "_in_fit", True, "out of range"),
        (CATEGORICAL, "_preprocessor", Ridge(), "out of range"),
        (FOREST, "_validate_X_predict", np.abs, "methods replaced"),
        (FOREST, "estimators_", [TREE.tree_], "outside its estimator"),
        (NEIGHBOURS, "_y", CLASSES + 1, "out of range"),
        (NEIGHBOURS, "_fit_X", X[:, :1], "out of range"),
        (SVR().fit(X, Y), "_dual_coef_", np.ones((1, 2)), "out of range"),
        (SVC().fit(X, CLASSES), "_n_support", np.array([999, 1, 1], np.int32), "out of range"),
        (CountVectorizer(), "input", "filename", "open files"),
    ],
)
def test_sizes_that_disagree(refused, model, attribute, value, message):
    refused(model, lambda model: setattr(model, attribute, value), message)


def test_sparse_indices(refused):
    refused(csr_matrix(X), lambda matrix: matrix.indices.put(0, 99))
