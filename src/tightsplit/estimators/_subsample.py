"""The paper's subsampling procedure on a model and its rows."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from ..core._arrays import finite_vector
from ..core._levels import Level, Levels, as_levels, as_tail_share
from ..core._rows import Rows
from ..fitting._copies import as_model, draw_seed
from ..fitting._dataset import Dataset, target_column
from ..fitting._exponents import with_exponent
from ..fitting._pilots import IntervalLengths, PilotLog
from ..fitting._splitting import shuffle
from ..fitting._training import Trainer
from ..learners._families import default_model
from ..learners._models import UsersModel
from ..planning._subsample import SubsampleEstimate, SubsamplePlanner
from ..theory import NotApplicableError


def subsample_split(
    estimator: UsersModel | None,
    X: Rows,
    y: ArrayLike,
    confidence_level: Levels = 0.9,
    *,
    lower_tail_share: Level | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    exponent: float | None = SubsamplePlanner.exponent,
    n_subsets: int = SubsamplePlanner.n_subsets,
    subsample_size: int | None = SubsamplePlanner.subsample_size,
    grid: Sequence[float] = SubsamplePlanner.grid,
    refinements: int = SubsamplePlanner.refinements,
) -> SubsampleEstimate:
    """The training share by the paper's subsampling procedure, which reads all the rows that it is given.

    The share depends on those rows, so calibrating on some of them is outside the exact guarantee.
    `ConformalRegressor(split="subsample")` runs the same procedure on training rows alone.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> found = subsample_split(Ridge(0.1), *load_diabetes(return_X_y=True), random_state=0)
        >>> found.subsample_size, found.exponent, found.lengths.shape
        (88, 1.0, (5, 6))

    Args:
        estimator: Any scikit-learn regressor; None is the default model.
        X: Anything that the model accepts.
        y: One finite number a row.
        confidence_level: The level; with a list, lengths are averaged over the levels.
        lower_tail_share: For the asymmetric interval, the share of the misses that fall below it.
        random_state: Seeds the subsets, and any part of `estimator` that has no seed.
        n_jobs: How many models are fitted at once, as in joblib.
        exponent: As in `SubsamplePlanner`.
        n_subsets: Likewise.
        subsample_size: Likewise.
        grid: Likewise.
        refinements: Likewise.

    Returns:
        The share, and the lengths on each subset that led to it.

    Raises:
        NotApplicableError: If the subsets are too small for the level (Remark 3.9), or for the model.
    """
    data = Dataset.checked(X, finite_vector(target_column(y), "The target"))
    model = default_model(data.X, classify=False) if estimator is None else as_model(estimator)
    planner = SubsamplePlanner(exponent, n_subsets, subsample_size, grid, refinements)
    planner = with_exponent(planner, model, data.X)
    seed, tail_share = draw_seed(random_state), as_tail_share(lower_tail_share)
    log = PilotLog(
        Trainer(model, seed, n_jobs),
        data,
        shuffle(data, seed),
        IntervalLengths(tail_share is not None, False),
    )
    try:
        return planner.estimate(log, len(data), len(data), as_levels(confidence_level), tail_share)
    except NotApplicableError as error:
        if failures := [pilot.error for pilot in log.pilots.values() if pilot.error]:
            raise NotApplicableError(f"{error} It failed with {failures[-1]}") from None
        raise
