"""What a monitor watches: the size of the errors, their direction, and each input column."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ..core._arrays import FloatArray, IntArray
from ..core._martingale import Bets, Martingale, Pool
from ..core._state import saved_as

_KEPT = 5_000
_STEP = 4_096


def _bets(*rows: tuple[float, float, float]) -> Bets:
    shifts, spreads, shares = zip(*rows, strict=True)
    return Bets(shifts, spreads, shares)


def _either_way(*shifts: float) -> list[tuple[float, float, float]]:
    return [(side * shift, 1.0, 1.0) for shift in shifts for side in (1, -1)]


# Errors that grow matter most; those that shrink only make the intervals too wide.
ON_SIZES = _bets(
    (0.15, 1.1, 1),
    (0.3, 1.2, 2),
    (0.55, 1.35, 2),
    (1.0, 1.5, 1),
    (2.0, 1.0, 0.5),
    (0.1, 0, 0.5),
    (-0.4, 0.85, 0.4),
    (-1.0, 0.7, 0.2),
)
ON_DIRECTIONS = _bets(*_either_way(0.2, 0.45, 0.9, 1.8))
ON_COLUMNS = _bets(
    *_either_way(0.2, 0.45, 0.9, 1.8), (0, 1.4, 1), (0, 0.65, 1), (0, 0.25, 0.5), (0.15, 0, 1), (0.7, 0, 1)
)


@saved_as("Watch", "topic column share martingale first_blanks rows p_values alarm_row began_row")
@dataclass(frozen=True, eq=False)
class Watch:
    """One martingale, with its share of the false-alarm rate.

    Attributes:
        topic: Of the errors, "size" or "direction"; of a column, "number" or "category".
        column: The column's name.
        share: Of the false-alarm rate.
        martingale: The test.
        first_blanks: The share of the last bin, that of blanks, at the start.
        rows: The numbers of the latest rows that it has seen, among all that the monitor has.
        p_values: Their p-values.
        alarm_row: The row at which it sounded, if it has.
        began_row: The likeliest first row of the change then.
    """

    topic: str
    column: Any
    share: float
    martingale: Martingale
    first_blanks: float
    rows: IntArray = field(repr=False)
    p_values: NDArray[np.float32] = field(repr=False)
    alarm_row: int | None = None
    began_row: int | None = None

    @classmethod
    def starting(cls, topic: str, column: Any, share: float, pool: Pool, bets: Bets) -> Self:
        return cls(
            topic,
            column,
            share,
            Martingale.starting(pool, bets),
            float(pool.counts[-1:].sum() / max(pool.counts.sum(), 1)),
            np.empty(0, np.int64),
            np.empty(0, np.float32),
        )

    @property
    def of_a_column(self) -> bool:
        return self.topic in ("number", "category")

    @property
    def has_new_blanks(self) -> bool:
        """Whether a column has had clearly more blanks than its share at the start would give."""
        counts = self.martingale.pool.counts
        expected = self.first_blanks * counts.sum()
        return bool(counts[-1] > expected + 4 * (expected + 1) ** 0.5)

    def after(self, values: FloatArray, rows: IntArray, rate: float, seed: list[int]) -> Self:
        """Once it has seen these values. The draws go by their number, so batches change nothing."""
        watch, limit = self, -np.log(rate * self.share)
        generator = np.random.PCG64(seed).advance(self.martingale.n_steps)
        draws, start = np.random.Generator(generator).random(len(values)), 0
        while start < len(values):
            part = slice(start, start + _STEP)
            state, path, p_values = watch.martingale.after(values[part], draws[part])
            sounds = watch.alarm_row is None and path.max() >= limit
            if sounds:  # stop there, to see where the change began as of then
                part = slice(start, start + int(np.argmax(path >= limit)) + 1)
                state, _, p_values = watch.martingale.after(values[part], draws[part])
            kept = (
                np.append(watch.rows, rows[part])[-_KEPT:],
                np.append(watch.p_values, p_values.astype(np.float32))[-_KEPT:],
            )
            watch, start = replace(watch, martingale=state, rows=kept[0], p_values=kept[1]), part.stop
            if sounds:
                began = max(len(watch.rows) - (state.n_steps - state.likeliest_start), 0)
                watch = replace(watch, alarm_row=int(watch.rows[-1]), began_row=int(watch.rows[began]))
        return watch

    def evidence(self, rate: float) -> float:
        """From 0 with none, to 1 at the alarm."""
        return float(min(self.martingale.log_peak / -np.log(rate * self.share), 1))

    def since(self, row: int) -> FloatArray:
        """The normal scores of the rows from this one on: above 0 where values have risen."""
        return np.asarray(-ndtri(np.clip(self.p_values[self.rows >= row].astype(np.float64), 1e-6, 1 - 1e-6)))
