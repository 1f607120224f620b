"""From the options of `plan` and `fit` to an estimator. An option that would do nothing is refused."""

import re
from typing import Any

from .. import estimators
from ..estimators._base import ConformalEstimator
from ..planning._fixed import ChronologicalPlanner
from ._fit_options import Method, Roles
from ._options import DEFAULT_LEVEL, parse_shares

_SHIFT = "--likelihood-ratio --deployment"
_CALIBRATION_SIZE = "--min-calibration-size --coverage-tolerance"
_CONFLICTS = [
    ("--prediction-column", "--model --param --weight --cv", "no model is trained"),
    ("--probability-columns", "--model --param --weight --prediction-column", "no model is trained"),
    (
        "--cv",
        f"--strata --time {_SHIFT} --adaptive",
        "CV+ has a guarantee only over all of a table's exchangeable rows",
    ),
    (
        "--cv",
        f"--split --shape --lower-tail-share --correct-prediction {_CALIBRATION_SIZE}",
        "CV+ has no single split or shape",
    ),
    (
        "--adaptive",
        f"--groups {_SHIFT} --lower-tail-share --correct-prediction {_CALIBRATION_SIZE}",
        "it follows one stream of rows with a moving window of scores",
    ),
    (
        "classification",
        "--prediction-column --shape --lower-tail-share --correct-prediction "
        "--lower-bound --upper-bound --cv --adaptive",
        "that is for a target that holds numbers",
    ),
    (
        "regression",
        "--score --per-class --probability-columns",
        "that is for classes; pass --task classification",
    ),
]


def refuse_conflicts(roles: Roles, method: Method, task: str | None = None) -> None:
    options = vars(roles) | vars(method) | {"split": None if method.split == "auto" else method.split}
    given = {f"--{name.replace('_', '-')}" for name, value in options.items() if _is_given(value)} | {task}
    for first, others, reason in _CONFLICTS:
        if first in given and (clash := [other for other in others.split() if other in given]):
            raise ValueError(f"{clash[0]} does not go with {first}: {reason}.")
    if roles.weight and method.model == "neighbours":
        raise ValueError("--weight does not go with --model neighbours, which counts all rows alike.")
    lower, upper = method.lower_bound, method.upper_bound
    if lower is not None and upper is not None and not lower < upper:
        raise ValueError(f"--lower-bound must be less than --upper-bound; got {lower:g} and {upper:g}.")


def _is_given(value: Any) -> bool:
    return value is not None and value is not False and value != []


def levels(method: Method) -> list[float]:
    return parse_shares(method.level) or [DEFAULT_LEVEL]


def train_share(method: Method) -> float | None:
    """The share that `--split` sets, if it does."""
    if method.split in ("auto", "subsample", "chronological"):
        return None
    try:
        (share,) = parse_shares([method.split])
    except ValueError:
        raise ValueError(
            f"--split must be auto, subsample, chronological or a share such as 0.8; got {method.split!r}."
        ) from None
    return share


def build_estimator(
    model: Any, roles: Roles, method: Method, classify: bool, n_jobs: int | None
) -> ConformalEstimator:
    """The unfitted estimator around this model."""
    wanted = levels(method)
    common: dict[str, Any] = {
        "confidence_level": wanted if len(wanted) > 1 else wanted[0],
        "random_state": method.seed,
        "n_jobs": n_jobs,
    }
    if method.lower_bound is not None or method.upper_bound is not None:
        common["target_bounds"] = (method.lower_bound, method.upper_bound)
    if method.shape:
        common["interval_shape"] = str(method.shape)
    if method.cv:
        return estimators.CrossConformalRegressor(model, cv=_folds(method.cv), **common)
    split = _split(roles, method)
    if method.adaptive:
        return estimators.OnlineConformalRegressor(model, train_share=split.train_share, **common)
    common |= {"split": split, "min_calibration_size": method.min_calibration_size}
    if method.coverage_tolerance is not None:
        common["coverage_tolerance"] = parse_shares([method.coverage_tolerance], "--coverage-tolerance")[0]
    if classify:
        score = str(method.score or "lac")
        return estimators.ConformalClassifier(
            model,
            conformity_score=score,
            per_class="auto" if method.per_class is None else method.per_class,
            **common,
        )
    corrects = method.correct_prediction
    if corrects is None:
        named = not roles.prediction_column and ":" not in (method.model or "")
        corrects = named and method.shape in (None, "auto", "recentred")
    return estimators.ConformalRegressor(
        model, lower_tail_share=tail_share(method), correct_prediction=corrects, **common
    )


def _split(roles: Roles, method: Method) -> Any:
    if not (roles.time or method.adaptive or method.split == "chronological"):
        return train_share(method) or method.split
    if method.split == "subsample":
        raise ValueError("--split subsample shuffles the rows, so it does not go with time order.")
    return ChronologicalPlanner(train_share(method))


def _folds(text: str) -> int | str:
    if text != "jackknife" and not (text.isdecimal() and int(text) >= 2):
        raise ValueError(f"--cv must be a number of folds, 2 or more, or jackknife; got {text!r}.")
    return text if text == "jackknife" else int(text)


def tail_share(method: Method) -> Any:
    text = method.lower_tail_share
    if text is None or text == "auto":
        return text
    if end := re.fullmatch(r"([01])(\.0*)?", text):
        return float(end[1])
    return parse_shares([text], "--lower-tail-share, unless it is 0, 1 or auto,")[0]
