"""Is this model still right? An alarm that may be checked as often as one likes."""

from threading import Lock
from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from .._errors import listed
from ..core._levels import as_fraction
from ..core._messages import percent
from ..core._rows import Rows
from ..core._state import saved_as
from ..estimators._base import ConformalEstimator
from ._readings import Readings, fingerprint, require_watchable

_COLUMNS_SHOWN = 5
_ADVICE = {
    "none": "",
    "get labels": "The guarantee no longer holds. Get some labels, and recalibrate on them.",
    "watch": "The errors show no harm so far. To restore the guarantee, recalibrate on the rows since then.",
    "recalibrate": "Recalibrate on the labelled rows since then.",
    "refit": "Refit on recent rows. Recalibrating would restore the coverage, but with far wider answers.",
}
_turn = Lock()


@saved_as("Monitor", "model false_alarm_rate random_state", fitted="readings_")
class Monitor:
    """Watches a fitted model's errors, and its inputs, for any sign that new rows differ from the old.

    If the new rows are exchangeable with those that the model was fitted or last recalibrated on, the chance
    that the alarm *ever* sounds is at most `false_alarm_rate`. Once the model is recalibrated, it starts
    afresh.

    Examples:
        >>> import numpy as np
        >>> from tightsplit import ConformalRegressor
        >>> y = np.random.default_rng(0).normal(size=900)
        >>> monitor = Monitor(ConformalRegressor().fit(None, y[:300], prediction=np.zeros(300)))
        >>> monitor.update(None, y[300:600], prediction=np.zeros(300)).alarm_
        False
        >>> monitor.update(None, 2 * y[600:], prediction=np.zeros(300)).alarm_
        True

    Args:
        model: A fitted `ConformalRegressor`, `ConformalClassifier` or `CrossConformalRegressor`.
        false_alarm_rate: That chance.
        random_state: Seeds the draws that break ties.
    """

    readings_: Readings

    def __init__(
        self, model: ConformalEstimator, false_alarm_rate: float = 0.01, random_state: int = 0
    ) -> None:
        require_watchable(model)
        as_fraction(false_alarm_rate, "false_alarm_rate")
        self.model, self.false_alarm_rate, self.random_state = model, false_alarm_rate, random_state
        self.readings_ = Readings.starting(model)

    def update(
        self,
        X: Rows | None,
        y: ArrayLike | None = None,
        *,
        strata: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        prediction: ArrayLike | None = None,
        probabilities: ArrayLike | None = None,
    ) -> Self:
        """Take further rows, in the order in which they came.

        A row may come first without its label and again with it, and its inputs count once. A run of 12 or
        more rows that has come before is passed over.

        Args:
            X: The rows.
            y: Their targets, of shape (rows,), with NaN or None for any that is not known.
            strata: Needed if the model's `predict_interval` or `predict_set` needs them.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            prediction: The rows' predictions, of shape (rows,), if a regressor has no model.
            probabilities: Shape (rows, classes), if a classifier has no model.

        Returns:
            This monitor.
        """
        conditions = {
            "strata": strata,
            "subgroups": subgroups,
            "likelihood_ratio": likelihood_ratio,
            "prediction": prediction,
            "probabilities": probabilities,
        }
        given = {name: values for name, values in conditions.items() if values is not None}
        with _turn:
            rate, seed = float(self.false_alarm_rate), self.random_state
            self.readings_ = self._readings.after(self.model, X, y, given, rate, seed)
        return self

    @property
    def alarm_(self) -> bool:
        """Whether the alarm has sounded. It stays on until the model is recalibrated."""
        return bool(self._readings.sounded())

    @property
    def alarm_row_(self) -> int | None:
        """At which row it first did, counting all the rows so far from 0."""
        return self._readings.alarm_row

    @property
    def began_row_(self) -> int | None:
        """The likeliest first row of the change."""
        return self._readings.began_row

    @property
    def moved_(self) -> dict[Any, str]:
        """The columns that have changed since then, the clearest first, and how each has."""
        return self._readings.moved_columns()

    @property
    def advice_(self) -> Literal["none", "get labels", "watch", "recalibrate", "refit"]:
        """What to do, by a rule of thumb."""
        return self._readings.advice()

    def to_dict(self) -> dict[str, Any]:
        """All the findings, ready for JSON.

        Returns:
            The keys `alarm`, `alarm_row`, `began_row`, `moved`, `advice`, `evidence`, `n_rows`, `n_labelled`,
                `coverage` and `false_alarm_rate`.
        """
        readings = self._readings
        return {
            "alarm": self.alarm_,
            "alarm_row": self.alarm_row_,
            "began_row": self.began_row_,
            "moved": {str(name): how for name, how in self.moved_.items()},
            "advice": self.advice_,
            "evidence": max((each.evidence(self.false_alarm_rate) for each in readings.watches), default=0.0),
            "n_rows": readings.n_rows,
            "n_labelled": readings.n_labelled,
            "coverage": readings.coverage()[0],
            "false_alarm_rate": self.false_alarm_rate,
        }

    def summary(self) -> str:
        """The findings in words."""
        readings, lines = self._readings, []
        seen = f"{readings.n_rows:,} rows, {readings.n_labelled:,} of them with labels"
        if (began := self.began_row_) is None:
            lines.append(f"No alarm after {seen}.")
        else:
            lines.append(
                f"ALARM after {seen}. It sounded at row {self.alarm_row_:,}, and the change began at about "
                f"row {began:,} (counting from 0)."
            )
            lines += readings.errors_in_words()
        share, n_judged = readings.coverage()
        if share is not None:
            which = "the latest" if began is None else "those since then,"
            lines.append(
                f"Of {which} {n_judged:,} labelled rows, {share:.1%} were covered at "
                f"{percent(self.model.levels[0])}."
            )
        if moved := self.moved_:
            shown = [f"{listed([name])} {how}" for name, how in list(moved.items())[:_COLUMNS_SHOWN]]
            lines.append(
                "Column "
                f"{'; '.join(shown)}{f'; and {len(moved) - len(shown):,} more' * (len(moved) > len(shown))}."
            )
        lines += filter(None, [_ADVICE[self.advice_]])
        lines.append(
            "If nothing changes and rows are independent, the chance of ever sounding is at most "
            f"{percent(self.false_alarm_rate)}."
        )
        return "\n".join(lines)

    @property
    def _readings(self) -> Readings:
        if self.readings_.fingerprint != fingerprint(self.model):
            require_watchable(self.model)
            self.readings_ = Readings.starting(self.model)
        return self.readings_
