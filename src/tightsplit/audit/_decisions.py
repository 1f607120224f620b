"""Whether a model's decisions on newly labelled rows keep its bound."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr

from .._errors import Setting
from ..calibration._demand import Demand
from ..calibration._risk import Decided
from ..core._coverage_law import binomial_range
from ..core._levels import as_fraction
from ..core._messages import percent
from ..core._rows import Rows
from ..estimators._risk_controlled import RiskControlledClassifier
from ..fitting._classes import known_labels


@dataclass(frozen=True)
class DecisionCheck:
    """The decisions on labelled rows, against the bound.

    Attributes:
        demand: The bound.
        tally: What the threshold did on the rows.
        n_judged: The rows that the metric is a share of.
        n_right: Those of them that were decided rightly.
        false_alarm_rate: How often a threshold that keeps the bound may fail the check.
    """

    demand: Demand
    tally: Decided
    n_judged: int
    n_right: int
    false_alarm_rate: float

    @classmethod
    def of(
        cls, model: RiskControlledClassifier, X: Rows | None, y: ArrayLike, probabilities: Any, rate: float
    ) -> Self:
        """From rows that the model has never seen."""
        demand, chances = model.guarantee_.demand, model.predict_proba(X, probabilities=probabilities)
        labels = known_labels(model.classes_, y, len(chances))
        acted, hits = model.acts_on(chances), demand.scores_and_hits(chances, model.classes_, labels)[1]
        judged = demand.judged(acted, hits)
        rate = float(as_fraction(rate, str(Setting("false_alarm_rate"))))
        return cls(
            demand, Decided.of(acted, hits), int(judged.sum()), int((acted == hits)[judged].sum()), rate
        )

    @property
    def passed(self) -> bool:
        """Whether chance can explain as many errors."""
        return bool(bdtr(self.n_right, self.n_judged, self.demand.level) > self.false_alarm_rate)

    def measured(self) -> tuple[float, float, float]:
        """The metric on these rows, and the ends of its exact 95% range."""
        count = self.n_judged - self.n_right if self.demand.metric == "false-positive rate" else self.n_right
        low, high = binomial_range(np.array(count), np.array(self.n_judged), 0.95)
        return count / max(self.n_judged, 1), float(low), float(high)

    def __str__(self) -> str:
        metric, did = self.demand.metric, f"The model {self.tally.in_words(self.demand)}."
        if not self.n_judged:
            return f"{did} That says nothing of its {metric}."
        figures = "{:.1%} (95% range {:.1%} to {:.1%})".format(*self.measured())
        return f"{did} Its {metric} is {figures}, against a bound of {percent(self.demand.value)}."
