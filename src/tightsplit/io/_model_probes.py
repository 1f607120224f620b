"""Made-up rows and the model's answers to them, to tell later whether it still predicts the same.

A probe is a plain dict, since it is stored: the form of the input, its values, and the answers.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from ..shapes import TidyTable
from ._model_inputs import Column, Inputs, inputs_of, tidy_inputs
from ._model_parts import parts

Probe = dict[str, Any]

_ROWS = 32
_WORDS_A_DOCUMENT = 12
_MOST_DENSE_CELLS = 64_000
_METHODS = ("predict", "predict_proba", "predict_interval", "predict_set")


def make_probes(model: Any) -> list[Probe]:
    """The first made-up table of each form that the model accepts. There may be none."""
    probes: dict[str, Probe] = {}
    with _quiet():
        for rows in _candidates(model):
            bulky = rows["form"] == "table" and rows["numbers"].size > _MOST_DENSE_CELLS
            if rows["form"] not in probes and not (bulky and probes):
                with suppress(Exception):  # a model may refuse made-up rows in any way
                    answers = _answers(model, rows)
                    if all(not np.isnan(answer).any() for answer in answers.values()):
                        probes[rows["form"]] = rows | {"answers": answers}
    return list(probes.values())


def answers_alike(model: Any, probes: list[Probe]) -> bool:
    """Whether the model gives the stored answers, up to the rounding of another processor."""
    with _quiet():
        for probe in probes:
            answers = _answers(model, probe)
            for method, stored in probe["answers"].items():
                finite = stored[np.isfinite(stored)]
                spread = np.median(np.abs(finite - np.median(finite))) if len(finite) else 0.0
                if answers[method].shape != stored.shape:
                    return False
                if not np.allclose(answers[method], stored, rtol=1e-6, atol=1e-4 * spread + 1e-300):
                    return False
    return True


@contextmanager
def _quiet() -> Iterator[None]:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


def _answers(model: Any, rows: Probe) -> dict[str, Any]:
    X, n_rows = _as_input(rows), rows["numbers"].shape[0]
    conditions: dict[str, Any] = {}
    if strata := getattr(getattr(model, "calibration_", None), "strata", None):
        conditions["strata"] = [strata[row % len(strata)] for row in range(n_rows)]
    if getattr(getattr(model, "plan_", None), "weighted", False) and model.likelihood_ratio_ is None:
        conditions["likelihood_ratio"] = np.full(n_rows, np.median(model.calibration_.weights))
    answers = {}
    for method in (name for name in _METHODS if hasattr(model, name)):
        if method == "predict" and hasattr(model, "predict_set"):
            continue  # labels need not be numbers, and the probabilities say more
        extra = conditions if method in ("predict_interval", "predict_set") else {}
        answers[method] = np.asarray(getattr(model, method)(X, **extra), dtype=np.float64)
    return answers


def _as_input(rows: Probe) -> Any:
    if rows["form"] == "documents":
        return rows["text"][0][1]
    if rows["form"] == "sparse" or not (rows["names"] or rows["text"]):
        return rows["numbers"].copy()
    frame = pd.DataFrame(rows["numbers"], columns=rows["names"], copy=True)
    for position, values in rows["text"]:
        frame.isetitem(position, pd.Series(values, dtype="category" if rows["categorical"] else None))
    return frame if rows["names"] else frame.to_numpy(dtype=object)


def _candidates(model: Any) -> Iterator[Probe]:
    """Made-up tables, the most searching first."""
    known = []
    with suppress(Exception):  # the steps of a pipeline may be anybody's
        known.append(inputs_of(model))
    tidy = next(
        (part for part in parts(model) if isinstance(part, TidyTable) and hasattr(part, "kinds_")), None
    )
    if tidy is not None:
        known.append(tidy_inputs(tidy, Inputs()))
    rng = np.random.default_rng(0)
    for inputs in known:
        if inputs.width == 0 and inputs.column(0).words:
            text = [[0, _text(inputs.column(0), rng)]]
            yield {"form": "documents", "numbers": np.empty((_ROWS, 0)), "text": text}
        elif inputs.width:
            yield from _tables(inputs, rng)


def _tables(inputs: Inputs, rng: np.random.Generator) -> Iterator[Probe]:
    described = {at: column for at, column in (inputs.columns or {}).items() if at < inputs.width}
    text = [[at, _text(column, rng)] for at, column in described.items() if column.categories or column.words]
    numbers = rng.standard_normal((_ROWS, inputs.width), dtype=np.float32).astype(np.float64)
    for at, column in described.items():
        numbers[:, at] = column.centre + column.spread * numbers[:, at]
    if not text and inputs.names is None:
        kept = rng.random(numbers.shape, dtype=np.float32) < min(0.5, 100 / inputs.width)
        yield {"form": "sparse", "numbers": csr_matrix(np.abs(numbers) * kept), "names": None, "text": []}
    with_gaps = numbers.copy()
    with_gaps[: _ROWS // 4][rng.random((_ROWS // 4, inputs.width)) < 0.3] = np.nan
    for values in (with_gaps, numbers, np.abs(numbers) + 1e-3, np.ceil(np.abs(numbers))):
        for categorical in (False, True) if text else (False,):
            yield {
                "form": "table",
                "numbers": values,
                "names": inputs.names,
                "text": text,
                "categorical": categorical,
            }


def _text(column: Column, rng: np.random.Generator) -> list[Any]:
    if column.words:
        return [" ".join(rng.choice(column.words, _WORDS_A_DOCUMENT)) for _ in range(_ROWS)]
    return [column.categories[code] for code in rng.integers(len(column.categories), size=_ROWS)]
