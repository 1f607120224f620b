"""What a fitted model knows about its input columns, read backwards through its pipeline."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline

from ..shapes import TidyTable

_MOST_VALUES = 200
_TREES_READ = 10


@dataclass(frozen=True)
class Column:
    """How to make up one column: numbers (or days since 1970) around a centre, categories, or words."""

    centre: float = 0.0
    spread: float = 1.0
    categories: tuple[Any, ...] = ()
    words: tuple[str, ...] = ()
    dated: bool = False


@dataclass(frozen=True)
class Inputs:
    """The columns that a model takes, by position. One that is not listed holds numbers of order 1."""

    width: int = 0
    names: list[str] | None = None
    columns: dict[int, Column] | None = None

    def column(self, position: int) -> Column:
        """What is known of one column."""
        return (self.columns or {}).get(position, Column())


def inputs_of(step: Any, later: Inputs | None = None) -> Inputs:
    """The inputs of a fitted step, given those of the steps that follow it."""
    later = later or Inputs()
    if isinstance(step, Pipeline):
        for _, inner in reversed(step.steps):
            later = inputs_of(inner, later)
        return later
    if step is None or isinstance(step, str):  # "passthrough"
        return later
    if (inner := _wrapped(step)) is not None:
        return inputs_of(inner)
    if isinstance(step, TidyTable):
        return tidy_inputs(step, later)
    if words := _words(step):
        return Inputs(0, None, {0: Column(words=words)})
    if not hasattr(step, "n_features_in_"):
        return later
    width = int(step.n_features_in_)
    names = list(step.feature_names_in_) if hasattr(step, "feature_names_in_") else None
    if isinstance(step, ColumnTransformer):
        return Inputs(width, names, _routed_columns(step, names, later))
    # Imputers and the like keep their columns in place, and at most add some.
    keeps_columns = hasattr(step, "statistics_") or later.width == width
    return Inputs(width, names, _own_columns(step) or (later.columns if keeps_columns else None))


def tidy_inputs(tidy: TidyTable, later: Inputs) -> Inputs:
    """The columns that a `TidyTable` has learned."""
    columns = {}
    for position, (kind, categories) in enumerate(zip(tidy.kinds_, tidy.categories_, strict=True)):
        column = Column(categories=tuple(categories[:_MOST_VALUES])) if categories else later.column(position)
        columns[position] = replace(column, dated=kind == "time")
    named = hasattr(tidy, "feature_names_in_")
    return Inputs(len(columns), tidy.columns_ if named else None, columns)


def _wrapped(step: Any) -> Any:
    """The fitted estimator to which this one hands its input unchanged."""
    if isinstance(step, FeatureUnion):
        return step.transformer_list[0][1]
    attributes = getattr(step, "__dict__", {})
    if type(step).__name__ == "FrozenEstimator":
        return attributes["estimator"]
    if "calibrated_classifiers_" in attributes:
        return step.calibrated_classifiers_[0].estimator
    if "named_estimators_" in attributes:
        return step.estimators_[0]
    if "calibration_" in attributes:
        return step.estimator_
    return attributes.get("best_estimator_", attributes.get("regressor_"))


def _words(step: Any) -> tuple[str, ...]:
    if isinstance(step, HashingVectorizer):
        return tuple(f"word{number}" for number in range(_MOST_VALUES))
    if not hasattr(step, "build_analyzer"):
        return ()
    vocabulary = sorted(step.vocabulary_)
    return tuple(vocabulary[:: len(vocabulary) // _MOST_VALUES + 1])


def _routed_columns(router: ColumnTransformer, names: list[str] | None, later: Inputs) -> dict[int, Column]:
    positions = pd.Series(range(router.n_features_in_), index=names)
    columns: dict[int, Column] = {}
    for name, step, chosen in router.transformers_:
        outputs = range(router.output_indices_[name].start, router.output_indices_[name].stop)
        if not outputs:
            continue
        if isinstance(chosen, slice):
            by_name = isinstance(chosen.start, str) or isinstance(chosen.stop, str)
        else:
            chosen = [chosen] if np.isscalar(chosen) else list(chosen)
            by_name = isinstance(chosen[0], str)
        known = {at - outputs.start: column for at, column in (later.columns or {}).items() if at in outputs}
        inner = inputs_of(step, Inputs(len(outputs), None, known))
        taken = (positions.loc if by_name else positions.iloc)[chosen]
        for at, position in enumerate(taken):
            if columns.get(position, Column()) == Column():
                columns[position] = inner.column(at)
    return columns


def _own_columns(step: Any) -> dict[int, Column]:
    if hasattr(step, "categories_"):
        return {
            position: Column(categories=tuple(values[:_MOST_VALUES].tolist()))
            for position, values in enumerate(step.categories_)
        }
    if hasattr(step, "data_range_"):
        return _numbers(step.data_min_ + step.data_range_ / 2, step.data_range_ / 4)
    centre = getattr(step, "mean_", getattr(step, "center_", None))
    if centre is not None and getattr(step, "scale_", None) is not None:
        return _numbers(centre, step.scale_)
    for name in ("_fit_X", "X_fit_", "X_train_", "support_vectors_", "quantiles_"):
        if (points := getattr(step, name, None)) is not None and not issparse(points):
            return _numbers(np.mean(np.asarray(points), axis=0), np.std(np.asarray(points), axis=0))
    return _tree_columns(step)


def _tree_columns(step: Any) -> dict[int, Column]:
    """Values around the thresholds, so that made-up rows reach many leaves."""
    if hasattr(step, "_bin_mapper"):
        cuts = dict(enumerate(step._bin_mapper.bin_thresholds_))
        if step._preprocessor is None:
            return _around(cuts)
        return inputs_of(step._preprocessor, Inputs(len(cuts), None, _around(cuts))).columns or {}
    members = np.ravel(np.array(getattr(step, "estimators_", [step]), dtype=object))[:_TREES_READ]
    trees = [member.tree_ for member in members if hasattr(member, "tree_")]
    if not trees:
        return {}
    features = np.concatenate([tree.feature for tree in trees])
    thresholds = np.concatenate([tree.threshold for tree in trees])
    return _around({int(at): thresholds[features == at] for at in np.unique(features[features >= 0])})


def _around(cuts: dict[int, Any]) -> dict[int, Column]:
    finite = {position: values[np.abs(values) < 1e100] for position, values in cuts.items()}
    return {at: Column(values.mean(), values.std() or 1.0) for at, values in finite.items() if len(values)}


def _numbers(centres: Any, spreads: Any) -> dict[int, Column]:
    pairs = zip(np.nan_to_num(centres).tolist(), np.nan_to_num(spreads).tolist(), strict=True)
    return {position: Column(centre, spread) for position, (centre, spread) in enumerate(pairs)}
