"""Our arrays give what the library's trees gave."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from tightsplit.learners._boosting import BoostedTrees


def rows_with_gaps(rng, n):
    X = np.round(rng.normal(size=(n, 4)), 1)
    X[:, :2][rng.random((n, 2)) < 0.2] = np.nan
    return X


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([2, 8, 9, 33, 64]), st.sampled_from([1, 5, 400]))
def test_sums_equal_the_librarys_predictions(seed, n_leaves, least_leaf):
    rng = np.random.default_rng(seed)
    X, new = rows_with_gaps(rng, 300), rows_with_gaps(rng, 200)
    y = np.nan_to_num(X, nan=3).prod(axis=1) + rng.normal(size=300)
    new[:4, 2] = np.nan, np.inf, -np.inf, 1e300
    library = HistGradientBoostingRegressor(max_iter=4, max_leaf_nodes=n_leaves, min_samples_leaf=least_leaf)
    trees = BoostedTrees.fit(library, X, y, None)
    assert_allclose(trees.sums(new)[:, 0], library.predict(new), rtol=0, atol=1e-12)
    assert_array_equal(trees.sums(new[7:8]), trees.sums(new)[7:8])


@pytest.mark.parametrize("n_classes", [2, 5])
def test_classes_take_turns_among_the_trees(n_classes):
    rng = np.random.default_rng(0)
    X, library = rows_with_gaps(rng, 20_000), HistGradientBoostingClassifier(max_iter=3)
    trees = BoostedTrees.fit(library, X[:500], rng.integers(n_classes, size=500), None)
    assert_allclose(trees.sums(X), library.decision_function(X).reshape(len(X), -1), atol=1e-12)
