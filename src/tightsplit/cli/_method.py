"""From the options of `plan` and `fit` to an estimator. An option that would do nothing is refused."""

import re
from typing import Any

import numpy as np

from .. import estimators
from ..estimators._base import ConformalEstimator
from ..io.tables._labelled import LabelledTable
from ..io.tables._new_rows import class_named
from ..planning._fixed import ChronologicalPlanner
from ._fit_options import Method, Roles
from ._options import DEFAULT_LEVEL, parse_shares

_SHIFT = "--likelihood-ratio --deployment"
_CALIBRATION_SIZE = "--min-calibration-size --coverage-tolerance"
_FOR_NUMBERS = (
    "--prediction-column --shape --lower-tail-share --correct-prediction "
    "--lower-bound --upper-bound --cv --adaptive"
)
_BOUNDS = ("min_precision", "min_recall", "max_false_positive_rate", "min_accuracy")
_DECISIONS = " ".join(f"--{name.replace('_', '-')}" for name in _BOUNDS)
_CONFLICTS = [
    *(
        (
            bound,
            f"--strata --subgroups --groups --time {_SHIFT}",
            "its guarantee is over all of a table's independent rows",
        )
        for bound in _DECISIONS.split()
    ),
    *(
        (bound, "--level --score --per-class --coverage-tolerance", "it makes decisions, not sets")
        for bound in _DECISIONS.split()
    ),
    ("--cv", "--certainty --subgroups", "CV+ has a guarantee only on average over all rows"),
    ("--adaptive", "--certainty --subgroups", "its guarantee is on the long run"),
    (
        "several targets",
        "--cv --adaptive --lower-bound --upper-bound --coverage-tolerance",
        "that is for one target",
    ),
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
        _FOR_NUMBERS,
        "that is for a target that holds numbers",
    ),
    (
        "regression",
        f"--score --per-class --probability-columns {_DECISIONS}",
        "that is for classes; pass --task classification",
    ),
]


def refuse_conflicts(roles: Roles, method: Method, *found: str) -> None:
    """`found` is what the table has shown, such as "classification" or "several targets"."""
    given = _given(roles, method) | {*found}
    for first, others, reason in _CONFLICTS:
        if first in given and (clash := [other for other in others.split() if other in given]):
            raise ValueError(f"{clash[0]} does not go with {first}: {reason}.")
    if method.positive_class and not decides(method):
        raise ValueError(
            "--positive-class goes with --min-precision, --min-recall or --max-false-positive-rate."
        )
    if method.joint is not None and found and "several targets" not in found:
        raise ValueError("--joint and --no-joint need several of --target.")
    if class_levels(method) and "regression" in found:
        raise ValueError("--level CLASS=LEVEL is for classes; pass --task classification.")
    if roles.weight and method.model == "neighbours":
        raise ValueError("--weight does not go with --model neighbours, which counts all rows alike.")
    lower, upper = method.lower_bound, method.upper_bound
    if lower is not None and upper is not None and not lower < upper:
        raise ValueError(f"--lower-bound must be less than --upper-bound; got {lower:g} and {upper:g}.")


def is_for_numbers(roles: Roles, method: Method) -> bool:
    """Whether some option makes sense only for a target of numbers."""
    return not _given(roles, method).isdisjoint(_FOR_NUMBERS.split())


def _given(roles: Roles, method: Method) -> set[str]:
    options = vars(roles) | vars(method) | {"split": None if method.split == "auto" else method.split}
    return {f"--{name.replace('_', '-')}" for name, value in options.items() if _is_given(value)}


def _is_given(value: Any) -> bool:
    return value is not None and value is not False and value != []


def levels(method: Method) -> list[float]:
    return list(class_levels(method).values()) or parse_shares(method.level) or [DEFAULT_LEVEL]


def class_levels(method: Method) -> dict[str, float]:
    """The level of each class as it was typed, if `--level` names classes."""
    if not any("=" in text for text in method.level or ()):
        return {}
    pairs = [
        pair
        for text in method.level or ()
        for pair in re.findall(r"(.+?)=\s*([\d.]+\s*%?)\s*(?:,|$)|(.+)", text)
    ]
    if any(rest for _, _, rest in pairs):
        raise ValueError("--level takes CLASS=LEVEL for every class or for none, as in fraud=0.99,ok=0.8.")
    return {name.strip(): parse_shares([share])[0] for name, share, _ in pairs}


def decides(method: Method) -> bool:
    """Whether the model is to make decisions within a bound."""
    return any(getattr(method, name) is not None for name in _BOUNDS)


def _share(method: Method, name: str) -> dict[str, float]:
    """The keyword that an option stands for, if it was given."""
    if (text := getattr(method, name)) is None:
        return {}
    option = f"--{name.replace('_', '-')}"
    if len(shares := parse_shares([text], option)) > 1:
        raise ValueError(f"{option} takes one share; got {text!r}.")
    return {name: shares[0]}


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
    model: Any, roles: Roles, method: Method, rows: LabelledTable, n_jobs: int | None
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
    common |= _share(method, "coverage_tolerance") | _share(method, "certainty")
    if rows.classify:
        classes = np.unique(rows.y).tolist()
        if decides(method):
            del common["confidence_level"]
            bounds: dict[str, Any] = {
                name: share for bound in _BOUNDS for name, share in _share(method, bound).items()
            }
            label = method.positive_class and class_named(method.positive_class, classes)
            return estimators.RiskControlledClassifier(model, positive_class=label, **bounds, **common)
        if by_class := class_levels(method):
            common["confidence_level"] = {
                class_named(name, classes): level for name, level in by_class.items()
            }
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
    common |= {"lower_tail_share": tail_share(method), "correct_prediction": corrects}
    if rows.recipe.further_targets:
        return estimators.MultiOutputConformalRegressor(model, joint=method.joint is not False, **common)
    return estimators.ConformalRegressor(model, **common)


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
