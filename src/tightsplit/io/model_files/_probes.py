"""Made-up rows and the model's answers to them, to tell later whether it still predicts the same."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from scipy.sparse import csr_matrix
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from ...columns._description import InputColumns
from ...columns._kinds import named_values
from ...columns._stored import as_described
from ...core._arrays import FloatArray
from ...core._levels import is_single_level
from ...core._state import saved_as
from ...estimators._base import ConformalEstimator
from ...estimators._multi_output import MultiOutputConformalRegressor
from ...fitting._parts import parts

_ROWS = 32
_SUBGROUP_PATTERNS = 4
_MOST_WORDS = 200
_WORDS_A_DOCUMENT = 12
_CELLS_A_SPARSE_ROW = 100


@saved_as("Probe", "cells answers")
@dataclass(frozen=True, eq=False)
class Probe:
    """Rows that were made up from the description of a model's inputs, and its answers to them.

    Attributes:
        cells: The rows; for a table, a tuple of its columns.
        answers: By the name of the method.
    """

    cells: Any
    answers: dict[str, FloatArray]

    def holds_for(self, model: ConformalEstimator) -> bool:
        """Whether the model gives these answers, up to the rounding of another processor."""
        with _steady():
            answers = _answers(model, self.cells)
            return all(_close(answers[method], stored) for method, stored in self.answers.items())


def make_probe(model: ConformalEstimator) -> Probe | None:
    """The first made-up table that the model accepts, with its answers; None if it accepts none."""
    with _steady():
        for cells in _candidates(model):
            with suppress(Exception):  # a model may refuse made-up rows in any way
                answers = _answers(model, cells)
                if not any(np.isnan(answer).any() for answer in answers.values()):
                    return Probe(cells, answers)
    return None


def _close(now: Any, stored: Any) -> bool:
    finite = stored[np.isfinite(stored)]
    spread = np.quantile(np.abs(finite - np.median(finite)), 0.9) if len(finite) else 0.0
    return now.shape == stored.shape and np.allclose(now, stored, rtol=1e-6, atol=1e-5 * spread)


@contextmanager
def _steady() -> Iterator[None]:
    """No warnings about made-up rows, and one thread, since their number decides ties among neighbours."""
    with warnings.catch_warnings(), np.errstate(all="ignore"), threadpool_limits(1):
        warnings.simplefilter("ignore")
        yield


def _answers(model: ConformalEstimator, cells: Any) -> dict[str, FloatArray]:
    X, conditions = as_input(model.inputs_, cells), _conditions(model)
    outputs = {name: conditions[name] for name in conditions.keys() & {"prediction", "probabilities"}}
    own, region = (
        ("predict", "predict_interval") if model.task == "regression" else ("predict_proba", "predict_set")
    )
    answers = {own: getattr(model, own)(X, **outputs), region: model.regions(X, **conditions)}
    if is_single_level(getattr(model, "confidence_level", model.levels)):
        answers[region] = answers[region][..., 0]
    return {method: np.asarray(answer, dtype=np.float64) for method, answer in answers.items()}


def _conditions(model: Any) -> dict[str, Any]:
    """Whatever the model needs beside X."""
    conditions: dict[str, Any] = {}
    waves = np.sin(np.arange(_ROWS))
    if "strata" in model.conditions_:
        strata = (
            list(model.stream_.strata) if model.guarantee_.method == "online" else model.calibration_.strata
        )
        if model.task == "classification" and model.per_class_:
            strata = [stratum for stratum, _ in strata]
        conditions["strata"] = [strata[row % len(strata)] for row in range(_ROWS)]
    if "subgroups" in model.conditions_:
        known = model.calibration_.subgroups
        some = np.resize(known.codes[:_SUBGROUP_PATTERNS], (_ROWS, len(known.names)))
        conditions["subgroups"] = replace(known, codes=some)
    if "likelihood_ratio" in model.conditions_:
        conditions["likelihood_ratio"] = np.full(_ROWS, np.nan_to_num(model.calibration_.weights.mean()))
    if "prediction" in model.conditions_:
        conditions["prediction"] = waves * 10.0 ** (np.arange(_ROWS) % 8 - 1)
        if isinstance(model, MultiOutputConformalRegressor):
            conditions["prediction"] = np.outer(conditions["prediction"], np.ones(len(model.regressors_)))
    if "probabilities" in model.conditions_:
        classes = model.estimator_.classes_
        chances = softmax(3 * np.sin(np.outer(waves, 1 + np.arange(len(classes)))), axis=1)
        conditions["probabilities"] = pd.DataFrame(chances, columns=classes)
    return conditions


def as_input(inputs: InputColumns, cells: Any) -> Any:
    """A probe's rows in the form that the model was fitted on."""
    if not isinstance(cells, tuple):
        return cells.copy()
    frame = pd.DataFrame(dict(enumerate(cells)), index=range(_ROWS))
    if inputs.names is not None:
        return as_described(inputs, frame.set_axis(inputs.names, axis=1))
    numeric = set(inputs.storage) <= {"float", "integer", "boolean"}
    return frame.to_numpy(dtype=np.float64 if numeric else object)


def _candidates(model: ConformalEstimator) -> Iterator[Any]:
    """Made-up inputs, the most searching first."""
    inputs, rng, words = model.inputs_, np.random.default_rng(0), _words(model.estimator_)
    if inputs.kinds or inputs.width == 0:
        yield from _tables(inputs, words, rng)
    elif inputs.width:
        yield _sparse(inputs.width, rng)
    elif words:
        yield _documents(words, rng)


def _tables(inputs: InputColumns, words: list[str], rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    numbers = inputs.centres + inputs.spreads * rng.standard_normal((_ROWS, len(inputs.kinds)))
    with_gaps = numbers.copy()
    with_gaps[: _ROWS // 4][rng.random((_ROWS // 4, len(inputs.kinds))) < 0.3] = np.nan
    for values in (with_gaps, numbers, np.abs(numbers), np.ceil(np.abs(numbers))):
        yield tuple(_column(inputs, at, column, words, rng) for at, column in enumerate(values.T))


def _column(
    inputs: InputColumns, position: int, numbers: FloatArray, words: list[str], rng: np.random.Generator
) -> Any:
    kind, storage, values = (
        inputs.kinds[position],
        inputs.storage[position],
        named_values(inputs.categories[position]),
    )
    if kind == "date":
        return np.round(numbers * 24).astype("datetime64[h]").astype("datetime64[us]")
    if values:
        drawn = [values[code] for code in rng.integers(len(values), size=_ROWS)]
        return drawn if kind == "category" else np.array(drawn, dtype=np.float64)
    if kind == "category":
        return _documents(words or ["unknown"], rng)
    return np.round(numbers) if storage == "integer" else numbers


def _sparse(width: int, rng: np.random.Generator) -> Any:
    rows = np.repeat(np.arange(_ROWS), min(width, _CELLS_A_SPARSE_ROW))
    return csr_matrix((rng.random(len(rows)), (rows, rng.integers(width, size=len(rows)))), (_ROWS, width))


def _words(model: Any) -> list[str]:
    """Words that a text vectoriser in the model knows."""
    for part in parts(model):
        if isinstance(part, sklearn.feature_extraction.text.HashingVectorizer):
            return [f"word{number}" for number in range(_MOST_WORDS)]
        if isinstance(part, sklearn.feature_extraction.text.CountVectorizer) and (
            known := sorted(getattr(part, "vocabulary_", ()))
        ):
            return known[:: len(known) // _MOST_WORDS + 1]
    return []


def _documents(words: list[str], rng: np.random.Generator) -> list[str]:
    return [" ".join(rng.choice(words, _WORDS_A_DOCUMENT)) for _ in range(_ROWS)]
