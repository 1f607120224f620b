"""Made-up rows and the model's answers to them, to tell later whether it still predicts the same.

A probe is a plain dict, because files hold it: a matrix of `numbers`, the columns that are `text` or `dates`
instead, their `names`, and the `answers`. A list of `documents` can take the place of the table.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from ..shapes import TidyTable
from ._model_inputs import Column, Inputs, inputs_of, tidy_inputs
from ._model_parts import parts

Probe = dict[str, Any]

_ROWS = 32
_WORDS_A_DOCUMENT = 12
_CELLS_A_SPARSE_ROW = 100
_WIDEST_DENSE = 2000


def make_probe(model: Any) -> Probe | None:
    """The first made-up table that the model accepts, with its answers; None if it accepts none."""
    with _steady():
        for rows in _candidates(model):
            with suppress(Exception):  # a model may refuse made-up rows in any way
                answers = _answers(model, rows)
                if not any(np.isnan(answer).any() for answer in answers.values()):
                    return rows | {"answers": answers}
    return None


def answers_alike(model: Any, probe: Probe) -> bool:
    """Whether the model gives the stored answers, up to the rounding of another processor."""
    with _steady():
        answers = _answers(model, probe)
        return all(_close(answers[method], stored) for method, stored in probe["answers"].items())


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


def _answers(model: Any, rows: Probe) -> dict[str, Any]:
    X, conditions = _as_input(rows), _conditions(model)
    if hasattr(model, "predict_set"):
        answers = {"predict_proba": model.predict_proba(X), "predict_set": model.predict_set(X, **conditions)}
    else:
        answers = {"predict": model.predict(X), "predict_interval": model.predict_interval(X, **conditions)}
    return {method: np.asarray(answer, dtype=np.float64) for method, answer in answers.items()}


def _conditions(model: Any) -> dict[str, Any]:
    """Strata and likelihood ratios, for a model that needs them."""
    conditions: dict[str, Any] = {}
    strata = getattr(model.calibration_, "strata", None)
    if getattr(model, "per_class_", False):
        strata = [stratum for stratum, _ in strata or ()] if model.stratified_ else None
    if strata:
        conditions["strata"] = [strata[row % len(strata)] for row in range(_ROWS)]
    if hasattr(model, "plan_") and model.plan_.weighted and model.likelihood_ratio_ is None:
        conditions["likelihood_ratio"] = np.full(_ROWS, np.nan_to_num(model.calibration_.weights.mean()))
    return conditions


def _as_input(rows: Probe) -> Any:
    if "documents" in rows:
        return rows["documents"]
    if not (rows["names"] or rows["text"] or rows["dates"]):
        return rows["numbers"].copy()
    frame = pd.DataFrame(rows["numbers"], columns=rows["names"], copy=True)
    for position, values in rows["text"]:
        frame.isetitem(position, pd.Series(values, dtype="category" if rows["categorical"] else None))
    for position in rows["dates"]:
        frame.isetitem(position, pd.to_datetime((frame.iloc[:, position] * 24).round(), unit="h"))
    return frame if rows["names"] else frame.to_numpy(dtype=object)


def _candidates(model: Any) -> Iterator[Probe]:
    """Made-up inputs, the most searching first."""
    known = []
    with suppress(Exception):  # the steps of a pipeline may be anybody's
        known.append(inputs_of(model))
    tidy = [part for part in parts(model) if isinstance(part, TidyTable) and hasattr(part, "kinds_")]
    known += [tidy_inputs(table, Inputs()) for table in tidy[:1]]
    rng = np.random.default_rng(0)
    for inputs in known:
        if inputs.width == 0 and inputs.column(0).words:
            yield {"documents": _text(inputs.column(0), rng)}
        if inputs.width > _WIDEST_DENSE and inputs.names is None:
            yield _sparse(inputs.width, rng)
        if inputs.width:
            yield from _tables(inputs, rng)
            yield _sparse(inputs.width, rng)


def _tables(inputs: Inputs, rng: np.random.Generator) -> Iterator[Probe]:
    columns = [inputs.column(position) for position in range(inputs.width)]
    text = [
        [at, _text(column, rng)] for at, column in enumerate(columns) if column.categories or column.words
    ]
    dates = [at for at, column in enumerate(columns) if column.dated]
    centres, spreads = np.array([(column.centre, column.spread) for column in columns]).T
    numbers = centres + spreads * rng.standard_normal((_ROWS, inputs.width))
    with_gaps = numbers.copy()
    with_gaps[: _ROWS // 4][rng.random((_ROWS // 4, inputs.width)) < 0.3] = np.nan
    for values in (with_gaps, numbers, np.abs(numbers), np.ceil(np.abs(numbers))):
        for categorical in (False, True) if text else (False,):
            yield {
                "numbers": values,
                "names": inputs.names,
                "text": text,
                "categorical": categorical,
                "dates": dates,
            }


def _sparse(width: int, rng: np.random.Generator) -> Probe:
    rows = np.repeat(np.arange(_ROWS), min(width, _CELLS_A_SPARSE_ROW))
    numbers = csr_matrix((rng.random(len(rows)), (rows, rng.integers(width, size=len(rows)))), (_ROWS, width))
    return {"numbers": numbers, "names": None, "text": [], "dates": []}


def _text(column: Column, rng: np.random.Generator) -> list[Any]:
    if column.words:
        return [" ".join(rng.choice(column.words, _WORDS_A_DOCUMENT)) for _ in range(_ROWS)]
    return [column.categories[code] for code in rng.integers(len(column.categories), size=_ROWS)]
