"""What a user demands of yes-or-no decisions."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._errors import quoted
from ..core._arrays import BoolArray, FloatArray
from ..core._levels import as_fraction
from ..core._messages import percent
from ..core._state import saved_as

Metric = Literal["precision", "recall", "false-positive rate", "accuracy"]


@saved_as("Demand", "metric value certainty label")
@dataclass(frozen=True)
class Demand:
    """A bound on one metric.

    A model acts on a row whose score reaches a threshold. The score is the probability of the `label`, and
    acting is flagging the row. For accuracy it is that of the likeliest class, and acting is answering. A row
    is a hit if acting on it is right.
    """

    metric: Metric
    value: float
    certainty: float
    label: Any = None

    @property
    def level(self) -> float:
        """The least share of the judged rows that must be right."""
        return float(1 - as_fraction(self.value)) if self.metric == "false-positive rate" else self.value

    @property
    def walks(self) -> bool:
        """Whether the metric may rise or fall with the threshold, so that each is tested."""
        return self.metric in ("precision", "accuracy")

    def scores_and_hits(
        self, probabilities: NDArray[Any], classes: NDArray[Any], y: NDArray[Any]
    ) -> tuple[FloatArray, BoolArray]:
        """Of labelled rows."""
        right = classes[probabilities.argmax(axis=1)] if self.metric == "accuracy" else self.label
        return self.scores(probabilities, classes), np.asarray(y == right)

    def scores(self, probabilities: NDArray[Any], classes: NDArray[Any]) -> FloatArray:
        """Shape (rows,), from probabilities of these classes."""
        wanted = probabilities if self.metric == "accuracy" else probabilities[:, classes == self.label]
        return np.asarray(wanted.max(axis=1, initial=0), dtype=np.float64)

    def judged(self, acted: BoolArray, hits: BoolArray) -> BoolArray:
        """The rows that the metric is a share of."""
        return acted if self.walks else hits if self.metric == "recall" else ~hits

    def power(self, acted_hits: Any, acted_misses: Any, n_hits: Any, n_misses: Any) -> Any:
        """What is made as large as the demand allows, from counts."""
        part, whole = acted_hits, n_hits
        if self.metric == "recall":
            part, whole = n_misses - acted_misses, n_misses
        elif self.metric == "accuracy":
            part, whole = acted_hits + acted_misses, n_hits + n_misses
        return part / np.maximum(whole, np.finfo(float).tiny)

    @property
    def cost(self) -> str:
        """One minus the power, in words."""
        names = {"recall": "false-positive rate", "accuracy": "share left unanswered"}
        return names.get(self.metric, "share of positives missed")

    def in_words(self) -> str:
        """What is to be true of new rows."""
        share, label = percent(self.value), quoted(self.label)
        return {
            "precision": f"at least {share} of the rows flagged as {label} are {label}",
            "recall": f"at least {share} of the rows that are {label} are flagged",
            "false-positive rate": f"at most {share} of the other rows are flagged as {label}",
            "accuracy": f"at least {share} of the answers that it gives are right",
        }[self.metric]
