"""The rows handed to `fit`, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from .._errors import Setting
from ..columns._copies import distinct_records
from ..core._arrays import FloatArray, IntArray, finite_vector, require_length, require_rows
from ..core._labels import Labels, encode_labels, require_constant_within
from ..core._rows import Rows, as_rows, count_rows, no_features, take_rows
from ..core._subgroups import Subgroups

# Fit arguments whose length may equal the number of rows by chance.
_NOT_OF_THESE_ROWS = ("eval_", "X_val", "y_val", "sample_weight_val", "sample_weight_eval", "cat", "feature_")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features as the user gave them, and everything else that has one value a row.

    `outputs` are the predictions or probabilities that were handed in, and `fit_params` go to the model. In
    the whole table, `records` are the positions of the rows that are no copies; None if that is all of them.
    """

    X: Rows
    y: NDArray[Any]
    sample_weight: FloatArray | None = None
    strata: Labels | None = None
    groups: Labels | None = None
    likelihood_ratio: FloatArray | None = None
    outputs: Any = None
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    records: IntArray | None = None
    subgroups: Subgroups | None = None

    @classmethod
    def checked(
        cls,
        X: Rows | None,
        y: NDArray[Any],
        *,
        sample_weight: Any = None,
        strata: Any = None,
        groups: Any = None,
        likelihood_ratio: Any = None,
        subgroups: Any = None,
        outputs: Any = None,
        fit_params: Mapping[str, Any] | None = None,
    ) -> Self:
        """Check the rows, refuse combinations that have no guarantee, and find copies."""
        outputs = None if outputs is None else as_rows(outputs)
        rows = as_rows(no_features(count_rows(outputs)) if X is None and outputs is not None else X)
        n_rows = count_rows(rows)
        if outputs is not None:
            require_length(outputs, n_rows, "rows of the model's outputs")
        require_length(y, n_rows, "targets")
        if n_rows == 0:
            raise ValueError("There are no rows to fit on: found 0 samples.")
        data = cls(
            rows,
            y,
            checked_weights(sample_weight, n_rows, "sample_weight"),
            checked_labels(strata, n_rows, "strata"),
            checked_labels(groups, n_rows, "groups"),
            checked_weights(likelihood_ratio, n_rows, "likelihood_ratio"),
            outputs,
            fit_params or {},
            subgroups=None if subgroups is None else Subgroups.of(subgroups, n_rows),
        )
        if data.sample_weight is not None and not data.sample_weight.any():
            raise ValueError(
                f"Every {Setting('sample_weight')} is zero; at least one weight must be above zero."
            )
        if data.groups is not None and data.strata is not None:
            require_constant_within(
                data.groups.codes,
                data.strata.codes,
                "Coverage per stratum has no guarantee for a group that spans two strata, as one does",
            )
        others = [each.codes for each in (data.strata, data.groups, data.subgroups) if each is not None]
        others += [] if outputs is None else [outputs]
        records = (
            distinct_records(rows, y, others)
            if y.ndim == 1
            else distinct_records(rows, y[:, 0], [y, *others])
        )
        return data if records is None else replace(data, records=records)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_copies(self) -> int:
        return 0 if self.records is None else len(self) - len(self.records)

    @property
    def n_units(self) -> int:
        """The number of records or, in the whole table, of groups."""
        return len(self) - self.n_copies if self.groups is None else len(self.groups.names)

    def units(self) -> IntArray:
        """Each row's group, or else the row itself, numbered from 0. A group's rows must be side by side."""
        if self.groups is None:
            return np.arange(len(self))
        return np.cumsum(np.diff(self.groups.codes, prepend=self.groups.codes[:1]) != 0)

    def take(self, rows: IntArray) -> "Dataset":
        """Some of the rows."""
        return Dataset(
            take_rows(self.X, rows),
            self.y[rows],
            None if self.sample_weight is None else self.sample_weight[rows],
            None if self.strata is None else self.strata.take(rows),
            None if self.groups is None else self.groups.take(rows),
            None if self.likelihood_ratio is None else self.likelihood_ratio[rows],
            None if self.outputs is None else take_rows(self.outputs, rows),
            {
                name: take_rows(as_rows(value), rows) if self._has_one_a_row(name, value) else value
                for name, value in self.fit_params.items()
            },
            subgroups=self.subgroups and self.subgroups.take(rows),
        )

    def _has_one_a_row(self, name: str, value: Any) -> bool:
        if name.rpartition("__")[2].startswith(_NOT_OF_THESE_ROWS):
            return False
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        return shape[:1] == (len(self),)


def target_column(y: Any) -> NDArray[Any]:
    """The target as a vector, with scikit-learn's complaints about anything else."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values = np.asarray(y)
    if values.ndim == 2 and values.shape[1] > 1:
        raise ValueError(
            f"y should be a 1d array, but has shape {values.shape}. For several targets of numbers, use "
            "MultiOutputConformalRegressor."
        )
    return values if values.ndim == 1 else column_or_1d(values, warn=True)


def checked_weights(weights: Any, n_rows: int, name: str) -> FloatArray | None:
    """One finite weight a row, none of them negative."""
    if weights is None:
        return None
    name = str(Setting(name))
    vector = finite_vector(weights, name)
    require_length(vector, n_rows, f"values of {name}")
    require_rows(vector >= 0, f"{name} is negative")
    return vector


def checked_labels(labels: Any, n_rows: int, name: str) -> Labels | None:
    """One label a row."""
    if labels is None:
        return None
    encoded = encode_labels(labels, name)
    require_length(encoded.codes, n_rows, f"labels in {name}")
    return encoded
