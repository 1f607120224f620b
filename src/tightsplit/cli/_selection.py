"""The steps of `tightsplit select`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from .._errors import quoted
from ..core._arrays import IntArray
from ..core._messages import percent
from ..estimators._base import ConformalEstimator
from ..estimators._classifier import ConformalClassifier
from ..estimators._regressor import ConformalRegressor
from ..fitting._classes import place_of_class
from ..io.tables._new_rows import NewRows, class_named, rows_as_in_file
from ._answers import write_rows
from ._select import Sought


@dataclass(frozen=True, eq=False)
class Shortlist:
    """A table's rows, and the positions of those that were picked, the best first.

    `added` holds the new columns of those, and `goal` says what they were picked for.
    """

    source: NewRows
    cells: pd.DataFrame
    X: pd.DataFrame
    picked: IntArray
    added: dict[str, Any]
    goal: str
    rate: float

    @classmethod
    def of(cls, model: ConformalEstimator, source: NewRows, sought: Sought, rate: float) -> Self:
        if not isinstance(model, ConformalClassifier | ConformalRegressor):
            raise ValueError(
                "A shortlist needs a plain model of one target: no bound on decisions, no --cv and no "
                "--adaptive."
            )
        if (sought.label is None) == isinstance(model, ConformalClassifier):
            raise ValueError("--class is for a model of classes, and --above and --below for one of numbers.")
        source.recipe = replace(source.recipe, strata=None, subgroups=[], likelihood_ratio=None)
        cells = source.table.read()
        X, given = source.inputs(cells), source.conditions(cells)
        with rows_as_in_file(source.table, cells.index):
            if isinstance(model, ConformalClassifier):
                label = class_named(sought.label or "", model.classes_.tolist())
                name, values = (
                    "probability",
                    model.predict_proba(X, **given)[:, place_of_class(model.classes_, label)],
                )
                chosen, goal = model.select(X, label, rate, **given), f"being {quoted(label)}"
            else:
                name, values = "prediction", np.ravel(model.predict(X, **given))
                chosen = model.select(
                    X, above=sought.above, below=sought.below, false_discovery_rate=rate, **given
                )
                goal = (
                    f"lying above {sought.above:,.15g}"
                    if sought.below is None
                    else f"lying below {sought.below:,.15g}"
                )
        best_first = np.argsort(values if sought.below is not None else -values, kind="stable")
        picked = best_first[chosen[best_first]]
        added = {"file_row": cells.index[picked], name: values[picked]}
        if model.allowances_ is not None:
            added["unfamiliar"] = model.unfamiliar(X)[picked]
        return cls(source, cells, X, picked, added, goal, rate)

    def sentences(self) -> list[str]:
        """What was picked, and what is promised of it."""
        if not len(self.picked):
            return [
                f"None of the {len(self.cells):,} rows can be picked as {self.goal} with at most "
                f"{percent(self.rate)} wrong.",
                "Allow a higher --false-discovery-rate, or calibrate on more rows with "
                "--min-calibration-size.",
            ]
        unlike = int(np.count_nonzero(self.added.get("unfamiliar", ())))
        return [
            f"Picked {len(self.picked):,} of {len(self.cells):,} rows as {self.goal}.",
            f"On average at most {percent(self.rate)} of such a shortlist is wrong, if these rows are like "
            "the labelled ones.",
            *[f"{unlike:,} of the rows look different; the `unfamiliar` column says how."] * bool(unlike),
        ]

    def write(self, path: Path) -> None:
        """The table's own columns of the picked rows, and then the new ones."""
        rows = self.picked
        write_rows(self.source, self.cells.iloc[rows], self.X.iloc[rows], self.added, "shortlist_", path)

    def write_report(self, path: Path) -> None:
        from ..report._shortlist_page import shortlist_page

        answer, *more = self.sentences()
        shortlist_page(answer, more, self.cells.iloc[self.picked], self.added).save(path)
