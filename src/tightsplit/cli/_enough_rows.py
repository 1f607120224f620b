"""Too few calibration rows give the library infinite bounds, and the command line a refusal."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._errors import quoted
from ..calibration._risk import RiskGuarantee, UnmetDemandWarning
from ..core._calibration import InfiniteIntervalWarning
from ..core._messages import percent
from ..core._ranks import least_calibration_size
from ..estimators._base import ConformalEstimator
from ..fitting._findings import TableWarning


@contextmanager
def refusing_infinite_bounds() -> Iterator[None]:
    """Leave out the warnings that a refusal or the summary will repeat: all but those on weights and
    subgroups.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?!.*(weigh|subgroup))", InfiniteIntervalWarning)
        warnings.simplefilter("ignore", TableWarning)
        warnings.simplefilter("ignore", UnmetDemandWarning)
        yield


def require_finite_bounds(model: ConformalEstimator) -> None:
    """Raise if a fitted model has too few calibration rows for one of its levels, in every stratum."""
    if isinstance(promise := model.guarantee_, RiskGuarantee):
        if not promise.met:
            raise ValueError(promise.shortfall())
        return None
    unit = f"{model.guarantee_.unit}s"
    if (plan := model.plan_) is None:
        size = len(model.folds_)
        return require_rows_for(model.levels, size, None, f"there are {size:,}", unit)
    size = max(plan.promise.sizes)
    found = "there are" if plan.recalibrated else "this split leaves"
    found = f"{'the largest stratum has' if plan.stratum_sizes else found} {size:,}"
    certainty = plan.promise.stratum_certainty
    if plan.aim.stratum_levels and (short := plan.promise.short_strata()):
        name, level = list(plan.aim.stratum_levels.items())[short[0]]
        return require_rows_for(
            [level],
            plan.promise.sizes[short[0]],
            None,
            f"{quoted(name)} has {plan.promise.sizes[short[0]]:,}",
            unit,
            certainty,
        )
    return require_rows_for(model.levels, size, plan.lower_tail_share, found, unit, certainty)


def require_rows_for(
    levels: Sequence[float],
    size: int,
    tail_share: float | None,
    found: str,
    unit: str = "rows",
    certainty: float | None = None,
) -> None:
    needed = least_calibration_size(levels, tail_share, certainty)
    if size < needed:
        raise ValueError(
            f"The level {percent(max(levels))} needs {needed:,} calibration {unit}, and "
            f"{found}. Add {unit}, or fit with a lower --level{' or --certainty' * bool(certainty)}."
        )
