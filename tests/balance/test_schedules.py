from fractions import Fraction
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tightsplit.balance import (
    best_schedule,
    chairman_schedule,
    merge_bound,
    merged_schedule,
    schedule_deviation,
)

WEIGHTS = st.lists(st.integers(0, 40), min_size=1, max_size=9).filter(any)


def surplus(schedule, weights):
    """Count less quota, times the period, for each step and party."""
    assert np.bincount(schedule, minlength=len(weights)).tolist() == list(weights)
    counts = np.eye(len(weights), dtype=int)[schedule].cumsum(axis=0)
    return counts * sum(weights) - np.outer(np.arange(1, len(schedule) + 1), weights)


@given(WEIGHTS)
@example([6, 6, 1])
def test_tijdemans_bound_holds_and_the_best_schedule_is_no_worse(weights):
    schedule = chairman_schedule(weights)
    deviation = Fraction(int(np.abs(surplus(schedule, weights)).max()), sum(weights))
    assert schedule_deviation(schedule) == deviation
    assert deviation <= 1 - Fraction(1, 2 * max(2, np.count_nonzero(weights)) - 2)
    assert np.abs(surplus(best_schedule(weights), weights)).max() <= deviation * sum(weights)


def least_deviation_by_search(weights):
    period = sum(weights)

    @cache
    def onward(counts):
        here = max(abs(c * period - sum(counts) * w) for c, w in zip(counts, weights, strict=True))
        moves = [(*counts[:j], c + 1, *counts[j + 1 :]) for j, c in enumerate(counts) if c < weights[j]]
        return max(here, min(map(onward, moves), default=0))

    return Fraction(onward((0,) * len(weights)), period)


@pytest.mark.parametrize("parties", [2, 3, 4])
def test_the_best_schedule_matches_exhaustive_search(parties):
    for weights in combinations_with_replacement(range(1, 7), parties):
        assert schedule_deviation(best_schedule(weights)) == least_deviation_by_search(weights)


@given(WEIGHTS)
def test_the_merge_keeps_every_level_within_its_bound(weights):
    levels = surplus(merged_schedule(weights), weights).cumsum(axis=1)
    assert np.abs(levels).max() <= merge_bound(np.count_nonzero(weights)) * sum(weights)


def test_the_merge_bound_is_half_the_depth_of_the_tree():
    assert [merge_bound(bands) for bands in (1, 2, 3, 4, 5, 8, 9)] == [0, 0.5, 1, 1, 1.5, 1.5, 2]


@pytest.mark.parametrize("schedule", [chairman_schedule, best_schedule, merged_schedule])
def test_schedules_take_no_turns_and_refuse_bad_weights(schedule):
    assert len(schedule([])) == len(schedule([0, 0])) == 0
    for weights in ([0.5, 0.5], [1, -1], [1, np.nan], [[1, 2]], 3, {1: 2}):
        with pytest.raises(ValueError, match="whole number"):
            schedule(weights)
    with pytest.raises(ValueError, match="at most"):
        schedule([10**8, 10**8])
