"""What the split-conformal regressors and classifier share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._errors import Setting
from ..calibration._split_guarantee import SplitGuarantee
from ..calibration._step import Calibrated, Conditions, row_weights
from ..core._calibration import Calibration, Thresholds
from ..core._levels import Levels
from ..core._rows import Rows, count_rows
from ..fitting._dataset import Dataset, checked_labels, checked_weights
from ..fitting._trained import Trained
from ..planning._plan import SplitPlan
from ._split_estimator import SplitEstimator


class SplitConformal(SplitEstimator):
    """Thresholds for new rows, from any kind of score."""

    coverage_tolerance: float | None
    calibrated_: Calibrated

    @property
    def calibration_(self) -> Calibration:
        """The calibration scores."""
        return self.calibrated_.scores

    @property
    def guarantee_(self) -> SplitGuarantee:
        """What the calibration promises."""
        return self.calibrated_.guarantee

    @property
    def conditions_(self) -> tuple[str, ...]:
        needed = {
            "strata": self._takes_strata,
            "subgroups": self._takes_subgroups,
            "likelihood_ratio": self._takes_ratios,
        }
        return (*(name for name in needed if needed[name]), *super().conditions_)

    def calibration_from_scores(
        self,
        scores: ArrayLike,
        *,
        strata: Any = None,
        groups: Any = None,
        likelihood_ratio: Any = None,
        subgroups: Any = None,
    ) -> Calibration:
        """Calibrate on other scores in the way that this model does, as the audit does for each placement.

        Args:
            scores: Shape (rows,).
            strata: Those of the scores' rows, as in `fit`.
            groups: Likewise.
            likelihood_ratio: Likewise.
            subgroups: Likewise.

        Returns:
            A new calibration. The model's own is unchanged.
        """
        return Calibration.from_scores(
            scores,
            lower_tail_share=self.plan_.lower_tail_share,
            strata=strata,
            weights=row_weights(groups, likelihood_ratio),
            certainty=self.plan_.aim.certainty,
            subgroups=subgroups,
        )

    def calibration_strata(self, y: ArrayLike, strata: Any = None) -> Any:
        """The strata of labelled rows in `calibration_`."""
        return strata

    def thresholds(
        self,
        X: Rows,
        confidence_level: Levels | None = None,
        *,
        strata: Any = None,
        likelihood_ratio: Any = None,
        subgroups: Any = None,
    ) -> Thresholds:
        """The lowest and highest covered score, for each level and row.

        Args:
            X: The new rows.
            confidence_level: Any level or levels; by default, the model's own.
            strata: Needed if the calibration had them.
            likelihood_ratio: Likewise.
            subgroups: Likewise.

        Returns:
            The pair (lower, upper), each of shape (levels, rows), or (levels, 1) if all rows share them.
        """
        self._require_fitted()
        level = self.confidence_level if confidence_level is None else confidence_level
        return self.calibration_.thresholds(
            level, **self._conditions_of(X, strata, likelihood_ratio, subgroups)
        )

    @property
    def _takes_strata(self) -> bool:
        return self.guarantee_.stratified

    @property
    def _takes_subgroups(self) -> bool:
        return self.calibration_.subgroups is not None

    @property
    def _takes_ratios(self) -> bool:
        return self.guarantee_.shifted and self.likelihood_ratio_ is None

    def _keep(self, trained: Trained, plan: SplitPlan, calibrated: Calibrated) -> None:
        """Call this last, so that a failure never leaves a new model beside an old calibration."""
        self._keep_model(trained, plan)
        self.calibrated_ = calibrated

    def _keep_recalibration(
        self, trained: Trained, rows: Dataset, plan: SplitPlan, calibrated: Calibrated
    ) -> None:
        allowances = self._allowances_after(rows)
        self._keep(trained, plan, calibrated)
        self.allowances_ = allowances

    def _conditions_of(
        self, X: Rows, strata: Any, likelihood_ratio: Any, subgroups: Any = None
    ) -> dict[str, Any]:
        """The strata, weights and subgroups of new rows, as a `Calibration` takes them."""
        conditions: dict[str, Any] = {}
        if subgroups is not None:
            known = self.calibration_.subgroups
            conditions["subgroups"] = (
                subgroups if known is None else known.of_others(subgroups, count_rows(X))
            )
        if strata is not None:
            conditions["strata"] = checked_labels(strata, count_rows(X), "strata")
        if (likelihood_ratio is not None) != self._takes_ratios:
            raise ValueError(
                f"Give {Setting('likelihood_ratio')} both when calibrating and for the new rows, on one "
                "scale, or to neither: the guarantee under shift needs the weights of both."
            )
        if likelihood_ratio is not None:
            conditions["weights"] = checked_weights(likelihood_ratio, count_rows(X), "likelihood_ratio")
        elif self.likelihood_ratio_ is not None:
            conditions["weights"] = self.likelihood_ratio_(X)
        return conditions

    def _plan_summary(self) -> list[str]:
        lines = [self.plan_.summary()]
        if self.guarantee_.shifted:
            size = self.calibration_.effective_size
            lines.append(
                f"With their weights, the {self.plan_.n_calibration:,} calibration rows count as {size:,.0f}."
            )
        return lines


def conditions_of(rows: Dataset, trained: Trained) -> Conditions:
    """The strata, groups, weights and subgroups of calibration rows."""
    ratios = rows.likelihood_ratio
    if trained.likelihood_ratio is not None:
        ratios = trained.likelihood_ratio(rows.X) if len(rows) else np.empty(0)
    return Conditions(rows.strata, rows.groups, ratios, rows.subgroups)
