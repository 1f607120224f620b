"""Checking what compiled code will index without looking.

scikit-learn's trees, boosting and support vector machines, and scipy's sparse matrices, trust their own
arrays. One bad index from a file would read outside them, or loop for ever. Nothing here predicts from a
structure before it has passed. These checks must read private attributes; if a release renames one, they
fail, and loading names the release to install.
"""

from inspect import isfunction
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import ensemble, svm
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder
from sklearn.tree import BaseDecisionTree
from sklearn.utils import check_array

from ...fitting._parts import children, parts
from ._parts import neighbours
from ._safety import UnsafeStructureError, check_nodes, require_safe

_FORESTS = (
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
)
_BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HISTOGRAM_BOOSTING = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_BITSET_WORDS = 8


def check_structures(model: Any) -> None:
    """Raise unless every compiled structure in the model stays within its arrays."""
    everything = list(parts(model))
    for part in everything:
        _check_place(part)
    for part in everything:
        for kinds, fitted_attribute, check in _CHECKS:
            if isinstance(part, kinds) and hasattr(part, fitted_attribute):
                check(part)
        if issparse(part):
            _check_sparse(part)


def _is_bare_tree(part: Any) -> bool:
    return type(part).__name__ == "Tree" and type(part).__module__.startswith("sklearn.")


def _check_place(part: Any) -> None:
    """A tree is safe only behind the estimator that checks the width of its input, with its own methods."""
    held = children(part)
    if isinstance(part, BaseDecisionTree):
        held = children({name: value for name, value in vars(part).items() if name != "tree_"})
    require_safe(not any(map(_is_bare_tree, held)), "a tree stands outside its estimator")
    if type(part).__module__.startswith("sklearn."):
        replaced = [
            name for name in getattr(part, "__dict__", ()) if isfunction(getattr(type(part), name, None))
        ]
        require_safe(not replaced, f"a {type(part).__name__} has its methods replaced: {replaced}")


def _width(estimator: Any) -> int:
    width = getattr(estimator, "n_features_in_", None)
    require_safe(
        isinstance(width, int | np.integer), f"a {type(estimator).__name__} has no number of features"
    )
    return int(estimator.n_features_in_)


def _check_tree(estimator: Any) -> None:
    tree = estimator.tree_
    require_safe(_is_bare_tree(tree), "a decision tree holds no tree")
    require_safe(0 < tree.node_count <= tree.capacity, "a tree has a node count out of range")
    require_safe(tree.n_outputs > 0 and tree.max_n_classes > 0, "a tree has no values")
    require_safe(tree.n_features == _width(estimator), "a tree has a number of features out of range")
    left, right = tree.children_left, tree.children_right
    check_nodes((left != -1) | (right != -1), left, right, tree.feature, tree.n_features)


def _check_forest(forest: Any) -> None:
    for member in np.ravel(np.array(forest.estimators_, dtype=object)):
        require_safe(
            isinstance(member, BaseDecisionTree) and hasattr(member, "tree_"), "a forest holds no tree"
        )
        require_safe(_width(member) == _width(forest), "a tree has a number of features out of range")


def _check_boosting(model: Any) -> None:
    _check_forest(model)
    start, columns = model.init_, 1
    if isinstance(start, str):
        columns = model.n_trees_per_iteration_
    elif model._loss.is_multiclass:
        dummy = isinstance(start, DummyClassifier)
        columns = (
            start.predict_proba(np.zeros((1, 1))).shape[1] if dummy else len(getattr(start, "classes_", ()))
        )
    elif isinstance(start, DummyRegressor):
        require_safe(start.predict(np.zeros((1, 1))).size == 1, "boosting starts from a value out of range")
    require_safe(model.estimators_.shape[1] == columns, "boosting has a number of outputs out of range")


def _check_histogram_boosting(model: Any) -> None:
    width, categorical = _width(model), np.asarray(model._bin_mapper.is_categorical_)
    require_safe(
        categorical.shape == (width,) and not hasattr(model, "_in_fit"), "boosting has bins out of range"
    )
    if model._preprocessor is not None:
        require_safe(
            _keeps_width(model._preprocessor, width), "boosting has a number of features out of range"
        )
    for tree in (tree for iteration in model._predictors for tree in iteration):
        nodes, bitsets = tree.nodes, tree.raw_left_cat_bitsets
        splits = nodes["is_leaf"] == 0
        check_nodes(splits, nodes["left"], nodes["right"], nodes["feature_idx"], width)
        by_category = nodes[splits & (nodes["is_categorical"] != 0)]
        require_safe(
            (by_category["bitset_idx"] < len(bitsets))
            & (categorical[by_category["feature_idx"]] != 0)
            & (bitsets.shape[1:] == (_BITSET_WORDS,)),
            "a tree has a category index out of range",
        )


def _keeps_width(encoder: Any, width: int) -> bool:
    """Whether boosting's own encoder of categories gives one column for each that it takes."""
    if not isinstance(encoder, ColumnTransformer):
        return False
    count = 0
    for _, step, columns in encoder.transformers_:
        checks = isinstance(step, FunctionTransformer) and getattr(step.func, "func", None) is check_array
        if (checks or isinstance(step, OrdinalEncoder)) and np.asarray(columns).dtype == bool:
            count += int(np.sum(columns))
    return count == width


def _check_neighbours(model: Any) -> None:
    n_points = model.n_samples_fit_
    require_safe(model._fit_X.shape == (n_points, _width(model)), "the neighbours have a shape out of range")
    require_safe(len(model._y) == n_points, "the neighbours have a number of targets out of range")
    if hasattr(model, "classes_") and not model.outputs_2d_:
        require_safe(
            (model._y >= 0) & (model._y < len(model.classes_)), "a neighbour has a class out of range"
        )


def _check_support_vectors(model: Any) -> None:
    counts, n_vectors = model._n_support, model.support_vectors_.shape[0]
    n_pairs = len(counts) * (len(counts) - 1) // 2
    classifies = isinstance(model, svm.SVC | svm.NuSVC)
    coefficients = model._dual_coef_
    require_safe(
        [
            model.kernel in ("linear", "poly", "rbf", "sigmoid") and "_impl" not in vars(model),
            model.support_vectors_.shape == (len(model.support_), _width(model)),
            (counts >= 0).all() and counts.sum() == n_vectors if classifies else len(counts) == 2,
            coefficients.shape == (len(counts) - 1, n_vectors),
            not issparse(coefficients) or coefficients.data.size == (len(counts) - 1) * n_vectors,
            model._intercept_.shape == (n_pairs,),
            model._probA.shape == model._probB.shape and model._probA.shape in ((0,), (n_pairs,)),
        ],
        "the support vectors have a shape out of range",
    )


def _check_sparse(matrix: Any) -> None:
    try:
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise UnsafeStructureError(f"a sparse matrix has an index out of range ({error})") from error


def _check_vectoriser(vectoriser: Any) -> None:
    require_safe(vectoriser.input == "content", "a text vectoriser would open files")


_CHECKS = (
    (BaseDecisionTree, "tree_", _check_tree),
    (_FORESTS, "estimators_", _check_forest),
    (_BOOSTING, "estimators_", _check_boosting),
    (_HISTOGRAM_BOOSTING, "_predictors", _check_histogram_boosting),
    (neighbours(), "_fit_X", _check_neighbours),
    ((svm.SVC, svm.SVR, svm.NuSVC, svm.NuSVR), "support_vectors_", _check_support_vectors),
    ((CountVectorizer, HashingVectorizer), "input", _check_vectoriser),
)
