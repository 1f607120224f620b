"""Labels of strata and groups as integer codes."""

from typing import Any, NamedTuple

import numpy as np

from ._arrays import FloatArray, IntArray, require_rows
from ._state import saved_as


@saved_as("Labels", "codes names")
class Labels(NamedTuple):
    """Row i has the label `names[codes[i]]`."""

    codes: IntArray
    names: list[Any]

    def take(self, rows: IntArray) -> "Labels":
        """The labels of some rows."""
        return Labels(self.codes[rows], self.names)

    def among(self, rows: Any) -> "Labels":
        """The same, naming only the labels that those rows have."""
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return Labels(codes, [self.names[code] for code in present])


def order_by_code(codes: IntArray, n_codes: int) -> IntArray:
    """The stable order of codes from 0 to `n_codes`. In a narrow type numpy takes its radix sort."""
    return np.argsort(codes.astype(np.min_scalar_type(n_codes)), kind="stable")


def places_by_code(codes: IntArray, n_codes: int) -> list[tuple[int, IntArray]]:
    """Each code that occurs, in rising order, with its places in their order."""
    order = order_by_code(codes, n_codes)
    ordered = codes[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=-1))
    return list(zip(ordered[starts].tolist(), np.split(order, starts[1:]), strict=False))


def means_by_code(codes: IntArray, values: FloatArray, n_codes: int = 0) -> FloatArray:
    """The mean of each code's values; 0 for a code that has none."""
    counts = np.bincount(codes, minlength=n_codes)
    return np.asarray(np.bincount(codes, values, n_codes) / np.maximum(counts, 1))


def require_constant_within(groups: IntArray, codes: IntArray, problem: str) -> None:
    """Raise `problem`, naming a row, if some group holds two different codes."""
    code_of = np.empty(groups.max() + 1, dtype=np.int64)
    code_of[groups] = codes
    require_rows(code_of[groups] == codes, problem)


def encode_labels(labels: Any, name: str) -> Labels:
    """Code the labels in order of first appearance. A missing label is an error."""
    if isinstance(labels, Labels):
        return labels
    import pandas as pd

    if isinstance(labels, list | tuple):
        labels = pd.Series(labels)  # numpy would turn 1 and "1" into the same text
    elif not isinstance(labels, pd.Series | pd.Index | pd.Categorical):
        labels = np.asarray(labels)
    if labels.ndim != 1:
        raise ValueError(f"{name} must hold one label a row, but has shape {labels.shape}.")
    codes, distinct = pd.factorize(labels)
    require_rows(codes >= 0, f"The label in {name} is missing")
    return Labels(codes, pd.Index(distinct).tolist())
