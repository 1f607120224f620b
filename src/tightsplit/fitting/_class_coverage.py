"""Whether coverage must be kept class by class, and how much is lost to classes that were never seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtr

from .._errors import listed
from ..columns._hashes import row_hashes
from ..columns._kinds import FREQUENT
from ..core._arrays import BoolArray
from ..core._certain import shared_among
from ..core._labels import Labels, encode_labels
from ..core._ranks import least_calibration_size
from ..core._rows import Rows
from ..planning._order import RowOrder
from ._classes import ClassScorer, class_strata
from ._dataset import Dataset
from ._pilots import SetSizes
from ._request import SplitRequest
from ._splitting import shuffle
from ._training import Trainer
from ._trials import run_trials

_BADLY = 0.2
_CLEARLY = 0.1
_BY_CHANCE = 0.01
_MOST_UNSERVED_SHARE = 0.1
_FREQUENT_ROWS_SHARE = 0.05


@dataclass(frozen=True)
class ClassVerdict:
    """Whether to cover each class, how many leading units were read to say so, and why in words."""

    per_class: bool
    units_read: int = 0
    remarks: tuple[str, ...] = ()


def judge_classes(
    request: SplitRequest, data: Dataset, trainer: Trainer, scorer: ClassScorer
) -> ClassVerdict:
    """Cover each class if one would be badly covered, and there are calibration rows enough.

    That is read off held-out training rows. A frozen model has none, so there the labels alone decide: a
    class that is rarer than the misses allowed could be missed altogether.
    """
    labels, level = encode_labels(data.y, "y"), float(max(request.levels))
    order = shuffle(data, None if request.chronological or trainer.frozen else trainer.seed)
    if trainer.frozen:
        shares, units_read = np.bincount(labels.codes) / len(data), 0
        at_risk = shares < min(1 - level, 0.5 / len(shares))
        open_rows, why = order.leaders(), "is rare enough to be missed altogether"
    else:
        problem = request.pose(data, order, lambda _: [])
        at_risk, units_read = (
            _badly_covered(data, trainer, scorer, order, problem.units_read, level),
            problem.units_read,
        )
        fixed = request.fixed_planner
        n_open = problem.most_calibration if fixed is None else fixed.choose(problem).n_calibration
        open_rows, why = (
            order.leaders()[order.n_units - n_open :],
            "was badly covered on held-out training rows",
        )
    if not at_risk.any():
        return ClassVerdict(False)
    cells = class_strata(data.y, data.strata)
    needed = least_calibration_size(level, None, shared_among(request.aim.certainty, len(cells.names)))
    served = np.bincount(cells.codes[open_rows], minlength=len(cells.names)) >= needed
    unserved = np.unique(labels.codes[~served[cells.codes]])
    helped = np.setdiff1d(np.flatnonzero(at_risk), unserved)
    if (
        len(helped)
        and len(unserved) <= _MOST_UNSERVED_SHARE * len(labels.names)
        and _in_one_class(data, labels)
    ):
        names = listed([labels.names[code] for code in helped], 3)
        return ClassVerdict(True, units_read, (f"Each class is covered by itself, since {names} {why}.",))
    names = listed([labels.names[code] for code in np.flatnonzero(at_risk)], 3)
    return ClassVerdict(
        False,
        remarks=(
            f"Coverage is over all classes together, though {names} {why}: these rows do not allow more.",
        ),
    )


def _badly_covered(
    data: Dataset, trainer: Trainer, scorer: ClassScorer, order: RowOrder, n_units: int, level: float
) -> BoolArray:
    """For each label, from two folds of the leading units."""
    labels, halves = (
        encode_labels(data.y, "y"),
        [order.rows_of(half) for half in np.array_split(np.arange(n_units), 2)],
    )
    at_risk = np.zeros(len(labels.names), dtype=bool)
    if n_units < 2 * least_calibration_size(level):
        return at_risk
    trials = run_trials(
        trainer, data, [(halves[0], halves[1]), (halves[1], halves[0])], SetSizes(scorer).judge, {}
    )
    if any(trial.values is None for trial in trials):
        return at_risk
    # A row's set size at its own score rises with that score.
    covered = np.concatenate(
        [trial.values <= np.quantile(trial.values, level) for trial in trials if trial.values is not None]
    )
    codes = labels.codes[np.concatenate(halves[::-1])]
    counts, hits = np.bincount(codes, minlength=len(at_risk)), np.bincount(codes, covered, len(at_risk))
    chance = bdtr(hits, counts, max(level - _CLEARLY, 0))
    return np.asarray((hits < (level - _BADLY) * counts) & (chance < _BY_CHANCE / np.count_nonzero(counts)))


def _in_one_class(data: Dataset, labels: Labels) -> bool:
    """Coverage per class has no guarantee for a group that holds two."""
    if data.groups is None:
        return True
    return len(np.unique(data.groups.codes * len(labels.names) + labels.codes)) == len(data.groups.names)


def unseen_share(data: Dataset, known: NDArray[Any] | None) -> float:
    """Good and Turing's estimate of the share of new rows whose class is none of these, nor `known`."""
    labels = encode_labels(data.y if data.records is None else data.y[data.records], "y")
    once = [name for name, count in zip(labels.names, np.bincount(labels.codes), strict=True) if count == 1]
    return len(set(once) - set([] if known is None else known.tolist())) / len(labels.codes)


def fixed_draw(X: Rows) -> float | None:
    """0 if many rows share their features, and otherwise None, for a draw by each row's hash.

    Equal rows get equal draws, so an unlucky one would leave a whole kind of row uncovered. With 0 a set
    takes the likeliest classes until they are likely enough.
    """
    counts = np.bincount(pd.factorize(row_hashes(X, 0))[0])
    return 0.0 if counts[counts >= FREQUENT].sum() >= _FREQUENT_ROWS_SHARE * counts.sum() else None
