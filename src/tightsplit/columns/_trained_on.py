"""Telling the rows that a model was trained on, however they have been stored since."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._errors import InputError
from ..core._labels import Labels
from ..core._messages import warn
from ..core._rows import Rows
from ..core._state import saved_as
from ._description import InputColumns
from ._frames import as_frame
from ._hashes import Words, labelled_hashes, row_hashes
from ._kinds import ColumnKind, as_numbers, factorized
from ._seen import SeenRows, share_in_words

_STEPS_A_DEVIATION = 100
_TOLERATED_SHARE = 0.03
_BITS_A_GROUP = 32


@saved_as("TrainedOn", "rows target_step groups")
@dataclass(frozen=True)
class TrainedOn:
    """Digests of the training rows and of their groups.

    Attributes:
        rows: Of their features and targets.
        target_step: Targets count to the nearest multiple of this, so that rounding them hides nothing.
        groups: Of the labels of their groups, if they had any.
    """

    rows: SeenRows
    target_step: float | None
    groups: SeenRows | None

    @classmethod
    def of(
        cls, columns: InputColumns, X: Rows, y: NDArray[Any], groups: Labels | None, *, classes: bool
    ) -> Self:
        y = y if y.ndim == 1 else y[:, 0]
        spread = 0.0 if classes else float(np.median(np.abs(y - np.median(y))))
        step = spread / _STEPS_A_DEVIATION or None
        of_groups = (
            None
            if groups is None
            else replace(SeenRows.of(_of_groups(groups), _BITS_A_GROUP), repeat_rate=0.0)
        )
        return cls(SeenRows.of(_of_rows(columns, X, y, step)), step, of_groups)

    def require_others(self, columns: InputColumns, X: Rows, y: NDArray[Any], groups: Labels | None) -> None:
        """Refuse rows that trained. Groups that did only draw a warning, since labels get reused."""
        share = self.rows.share_of(_of_rows(columns, X, y, self.target_step))
        if share > _TOLERATED_SHARE:
            raise InputError(
                f"The model or its shape was trained on {share_in_words(share)}, so they would promise too "
                "much.",
                "Recalibrate on rows that were labelled since, or fit again on all of them.",
            )
        if self.groups is not None and groups is not None and self.groups.share_of(_of_groups(groups)):
            warn(
                "Some of these groups have the labels of groups that trained the model. If they are the same "
                "ones, new groups will be covered less often than promised: recalibrate on other groups."
            )


def _of_rows(columns: InputColumns, X: Rows, y: NDArray[Any], step: float | None) -> Words:
    X = columns.used_part(X)
    if {"date", "category"} & set(columns.kinds):
        kinds = [columns.kinds[position] for position in columns.used]
        X = pd.DataFrame(
            {at: _comparable(values, kinds[at]) for at, (_, values) in enumerate(as_frame(X).items())}
        )
    return labelled_hashes(X, y if step is None else np.round(y / step))


def _comparable(column: pd.Series, kind: ColumnKind) -> NDArray[Any]:
    if kind == "date":  # in seconds, of which a hash reads 24 bits
        return np.round(as_numbers(column, kind) * 86_400) % 2**24
    if kind != "category":
        return np.asarray(column)
    codes, values = factorized(column)
    return np.array([*(str(value).lower() for value in values), None], dtype=object)[codes]


def _of_groups(groups: Labels) -> Words:
    return row_hashes(
        np.array([str(groups.names[code]) for code in np.unique(groups.codes)], dtype=object), 0
    )
