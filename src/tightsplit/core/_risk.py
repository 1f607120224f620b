"""Risk control for any bounded loss.

Angelopoulos, Bates, Fisch, Lei and Schuster, *Conformal risk control*, bounds the loss on average.
Angelopoulos, Bates, Candès, Jordan and Lei, *Learn then test*, bounds it for this one model: each setting
gets a p-value against "its risk is too high", and those are tested so that no false claim is likely.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, rel_entr

from ._arrays import BoolArray, FloatArray, require_rows
from ._levels import Level, as_fraction

_ROUNDING = 1e-12


def control_risk(losses: ArrayLike, max_risk: Level, certainty: Level | None = None) -> int | None:
    """The boldest setting whose risk is at most `max_risk`.

    With no `certainty`, a new row's expected loss is at most that if rows are exchangeable. No row's loss may
    then rise from one setting to the next, and under the last it must always be at most `max_risk`.
    With a `certainty`, this one choice has that risk with that probability, if rows are independent.

    Examples:
        >>> residuals, settings = np.arange(1, 10)[:, None], np.arange(0, 10, 0.5)
        >>> float(settings[control_risk(np.clip((residuals - settings) / 4, 0, 1), 0.2)])
        7.0

    Args:
        losses: Shape (rows, settings), from 0 to 1; divide a larger loss by its bound. The settings go from
            the boldest to the safest, and were chosen without reading these rows.
        max_risk: The greatest mean loss.
        certainty: The probability with which the bound is to hold.

    Returns:
        The setting's position. With a certainty it is None if not even the safest can be vouched for.
    """
    table, risk = _checked(losses), float(as_fraction(max_risk, "max_risk"))
    if certainty is not None:
        kept = learn_then_test(risk_p_values(table, max_risk)[::-1], certainty)
        return table.shape[1] - int(kept.sum()) if kept.any() else None
    falling = np.asarray((np.diff(table, axis=1) <= _ROUNDING).all(axis=1))
    require_rows(falling, "With no certainty, a loss may not rise from one setting to the next, as it does")
    safe = (table.sum(axis=0) + 1) / (len(table) + 1) <= risk * (1 + _ROUNDING)
    return int(safe.argmax()) if safe.any() else table.shape[1] - 1


def risk_p_values(losses: ArrayLike, max_risk: Level) -> FloatArray:
    """Hoeffding and Bentkus's p-value against a risk above `max_risk`, for each column of losses from 0 to 1.

    Examples:
        >>> risk_p_values(np.arange(100)[:, None] < 4, 0.1).round(6)
        array([0.064453])

    Args:
        losses: Shape (rows, settings).
        max_risk: The greatest mean loss that is acceptable.

    Returns:
        Shape (settings,).
    """
    table, risk = _checked(losses), float(as_fraction(max_risk, "max_risk"))
    n_rows, totals = len(table), table.sum(axis=0)
    mean = np.minimum(totals / max(n_rows, 1), risk)
    hoeffding = np.exp(-n_rows * (rel_entr(mean, risk) + rel_entr(1 - mean, 1 - risk)))
    bentkus = np.e * error_p_values(np.ceil(totals * (1 - _ROUNDING)), n_rows, max_risk)
    return np.asarray(np.minimum(hoeffding, bentkus))


def error_p_values(n_errors: Any, n_rows: Any, max_risk: Level) -> FloatArray:
    """The exact p-value against an error rate above `max_risk`, for a loss that is 0 or 1.

    Examples:
        >>> error_p_values([4, 5, 6], 100, 0.1).round(6)
        array([0.023711, 0.057577, 0.117156])

    Args:
        n_errors: The number of errors, or an array of them.
        n_rows: The number of rows that were judged, or an array of them.
        max_risk: The greatest error rate that is acceptable.

    Returns:
        The p-values, in the shape to which the two counts broadcast.
    """
    return np.asarray(bdtr(n_errors, n_rows, float(as_fraction(max_risk, "max_risk"))))


def learn_then_test(p_values: ArrayLike, certainty: Level, shares: ArrayLike | None = None) -> BoolArray:
    """Which settings to keep, so that all of them are safe with this probability.

    The settings are walked in their order, and each that passes hands on the chance of error that it was
    allowed. That is Wiens's fallback procedure.

    Examples:
        >>> learn_then_test([0.01, 0.08, 0.2, 0.01], 0.9)
        array([ True,  True, False, False])

    Args:
        p_values: Shape (settings,), in an order that was fixed without reading their rows.
        certainty: The probability that no kept setting is unsafe.
        shares: Each setting's share of the chance of error. By default the first has it all, so the walk
            stops at the first failure. Equal shares keep at least what Bonferroni's rule does.

    Returns:
        Shape (settings,).
    """
    values, chance = np.asarray(p_values, dtype=np.float64), float(1 - as_fraction(certainty, "certainty"))
    own = np.eye(1, len(values))[0] if shares is None else np.asarray(shares, dtype=np.float64)
    if own.shape != values.shape or not ((own >= 0).all() and own.sum() <= 1 + _ROUNDING):
        raise ValueError("Give one share for each p-value: none negative, and 1 at most in all.")
    kept, allowed = np.zeros(len(values), dtype=bool), 0.0
    for place, value in enumerate(values):
        allowed += own[place] * chance
        kept[place] = allowed > 0 and value <= allowed * (1 + _ROUNDING)
        allowed *= kept[place]
    return kept


def _checked(losses: ArrayLike) -> FloatArray:
    table = np.asarray(losses, dtype=np.float64)
    if table.ndim != 2 or not table.shape[1]:
        raise ValueError(f"Losses must have shape (rows, settings); got {table.shape}.")
    require_rows(
        np.asarray(((table >= 0) & (table <= 1)).all(axis=1)), "A loss is missing or not from 0 to 1"
    )
    return table
