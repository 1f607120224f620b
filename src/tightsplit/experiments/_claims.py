"""Each number that the paper's section 4 claims, beside what a run measured."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from ..theory import extrapolate_share, kernel_decay, network_decay, split_exponent
from ._generators import N_FEATURES, SIGNALS
from ._studies import SIZES
from ._tables import best_rows


class Claim(NamedTuple):
    """A printed number, and the range of our own over the curves that it speaks of.

    `cost` is how much longer the interval is at the paper's share than at the best, on the worst curve.
    """

    claim: str
    paper: float
    measured_low: float
    measured_high: float
    cost: float = np.nan


def synthetic_claims(table: pd.DataFrame) -> Iterator[Claim]:
    """The claims of sections 4.1 to 4.3.1, given the table of Figure 1."""
    n = SIZES[-1]
    linear = table[table["model"] == "linear"]
    yield _best_share(f"linear: best share, n = {SIZES[0]} to {SIZES[-2]}", 0.5, linear[linear["n"] < n])
    yield _best_share(f"linear: best share, n = {n}", 0.5, linear[linear["n"] == n])
    cases = (
        ("kernel", 300, 0.75, 0.91, kernel_decay(N_FEATURES)),
        ("network", 100, 0.6, 0.93, network_decay([(1, N_FEATURES)])),
        ("minibatch", 100, 0.6, 0.93, network_decay([(1, N_FEATURES)])),
    )
    for model, size, small_share, large_share, decay in cases:
        small, large = (table[(table["model"] == model) & (table["n"] == rows)] for rows in (size, n))
        yield _best_share(f"{model}: best share, n = {size}", small_share, small)
        for whose, shares in (
            (f"{small_share}", [small_share]),
            ("our best share", best_rows(small)["share"]),
        ):
            roots = [extrapolate_share(share, size, n, split_exponent(decay)) for share in shares]
            yield _ranging(f"{model}: equation 3.1 from {whose}", large_share, roots)
        yield _best_share(f"{model}: best share, n = {n}", large_share, large)
    cube = stats.qmc.Sobol(N_FEATURES, scramble=False).random_base2(18)
    for name in ("f1", "f2"):
        function, printed = SIGNALS[name]
        yield _ranging(f"{name}: 20% of the interquartile range", printed, 0.2 * stats.iqr(function(cube)))


def concrete_claims(table: pd.DataFrame) -> Iterator[Claim]:
    """The claims of section 4.3.2, given the table of Figure 2."""
    (size, small), (n, large) = table.groupby("n")
    exponent = split_exponent(network_decay([(1, 8)]))
    found = [float(small["share"] @ small[grid]) for grid in ("chosen_of_six", "chosen")]
    yield _ranging(f"concrete: mean of the subsets' best shares, n = {size}", 0.66, found)
    deviation = small["pick_deviation"].iloc[0] * np.array([-1, 1])
    yield _ranging(
        "concrete: one shuffle's mean, give or take a standard deviation", 0.66, found[0] + deviation
    )
    yield _best_share(f"concrete: best share, n = {size}", 0.66, small)
    for whose, shares in (("0.66", [0.66]), ("our mean", found)):
        roots = [extrapolate_share(share, size, n, exponent) for share in shares]
        yield _ranging(f"concrete: equation 3.1 from {whose}", 0.88, roots)
    yield _best_share(f"concrete: best share, n = {n}", 0.88, large)


def _ranging(claim: str, paper: float, measured: ArrayLike, cost: float = np.nan) -> Claim:
    values = np.asarray(measured, dtype=np.float64)
    return Claim(claim, paper, float(values.min()), float(values.max()), cost)


def _best_share(claim: str, paper: float, table: pd.DataFrame) -> Claim:
    curves = (
        curve for _, curve in table.groupby([key for key in ("function", "noise", "n") if key in table])
    )
    cost = max(np.interp(paper, c["share"], c["length"]) / c["length"].min() - 1 for c in curves)
    return _ranging(claim, paper, best_rows(table)["share"], float(cost))
