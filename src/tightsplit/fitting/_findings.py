"""What `fit` noticed and could not make right by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._errors import listed
from ..columns._relations import copies_of_target
from ..columns._targets import wild_targets
from ..core._messages import warn
from ..core._state import saved_as
from ..learners._families import is_ours
from ..learners._models import ColumnOutputs, FunctionModel, is_frozen
from ._leaves import warn_if_trained_on
from ._parts import parts
from ._rehearsal import Stage

_ROWS_EXAMINED = 2_000
_ROWS_NAMED = 5
_MADE_OF_ROWS = ("_fit_X", "X_fit_", "X_train_", "support_vectors_")


class TableWarning(UserWarning):
    """Something in the table deserves a second look. The summary says it too."""


@saved_as("Findings", "wild_rows in_file target_copies remarks")
@dataclass(frozen=True)
class Findings:
    """Things to tell the user.

    Attributes:
        wild_rows: The rows whose target stands far apart from all others.
        in_file: Whether those are numbered as in a file, and not from 0.
        target_copies: The names of the inputs that all but copy the target.
        remarks: Further sentences.
    """

    wild_rows: list[int] = field(default_factory=list)
    in_file: bool = False
    target_copies: list[Any] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def together(cls, several: Sequence["Findings"]) -> "Findings":
        """Those of several targets as one."""
        rows, copies, remarks = (
            list(dict.fromkeys(item for each in several for item in getattr(each, name)))
            for name in ("wild_rows", "target_copies", "remarks")
        )
        return cls(sorted(rows), False, copies, remarks)

    def as_in_file(self, numbers: Any) -> "Findings":
        """The same, with the numbers that the rows have in a file."""
        return replace(self, wild_rows=[int(numbers[row]) for row in self.wild_rows], in_file=True)

    def doubts(self) -> list[str]:
        """What the user should check."""
        lines = []
        if self.wild_rows:
            rows = f"row{'s' * (len(self.wild_rows) > 1)} {listed(self.wild_rows, _ROWS_NAMED)}"
            lines.append(
                f"The target in {rows} {'of the file' if self.in_file else '(counting from 0)'} is far from "
                "all others: check it for a slip. Our own learners leave it out, and calibration counts it."
            )
        if self.target_copies:
            lines.append(
                f"Column {listed(self.target_copies, _ROWS_NAMED)} all but copies the target. If it will "
                "not be known when you predict, leave it out, or the answers will be far too narrow."
            )
        return lines

    def sentences(self) -> list[str]:
        return [*self.doubts(), *self.remarks]


def examine(model: Any, stage: Stage, remarks: Sequence[str] = ()) -> Findings:
    """Look at a fitted model and its table, and warn of what is doubtful. Nothing is decided by it."""
    warn_if_trained_on(model, stage.data.X)
    data, columns, copies = stage.data, stage.columns, []
    wild = (
        np.flatnonzero(wild_targets(data.y)).tolist()
        if data.y.dtype.kind == "f" and len(stage.training)
        else []
    )
    if len(stage.training) and columns.used:
        rows = data.take(stage.sample(_ROWS_EXAMINED))
        copies = list(map(columns.name_of, copies_of_target(columns, columns.codes(rows.X), rows.y)))
    if isinstance(model, FunctionModel) and isinstance(model.function, ColumnOutputs):
        copies = [name for name in copies if name not in model.function.names]
    findings = Findings(wild, False, copies, [*remarks, *_about_the_model(model)])
    for doubt in findings.doubts():
        warn(doubt, TableWarning)
    return findings


def _about_the_model(model: Any) -> Iterator[str]:
    if is_frozen(model):
        return
    if is_ours(model) and (columns := model[0].columns_).read is not None:
        names = [columns.name_of(at) for at, kind in enumerate(columns.kinds) if kind == "unused"]
        yield f"The model leaves out what looks like an identifier: {listed(names)}."
    if any(name in getattr(part, "__dict__", ()) for part in parts(model) for name in _MADE_OF_ROWS):
        yield "This kind of model is made of its training rows, so a file of it gives them away."
