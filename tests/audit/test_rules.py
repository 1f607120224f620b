import math

import numpy as np
import pytest

from tightsplit.audit import assert_rule_covers, audit_rule, sweep_rule
from tightsplit.core import Calibration, conformal_rank

SCORES = np.random.default_rng(0).normal(size=101)


def shifted(by):
    def rule(scores, level):
        return np.sort(np.append(scores, [np.inf] * 2))[max(0, conformal_rank(len(scores), level) - 1 + by)]

    return rule


def shortest_window(scores, level):
    """Each window of this many ranks is valid alone; picking the shortest is not."""
    ordered, span = np.sort(scores), conformal_rank(len(scores), level)
    start = np.argmin(ordered[span:] - ordered[:-span])
    return ordered[start], ordered[start + span]


@pytest.mark.parametrize(
    ("by", "verdict", "offending_ranks"),
    [(0, "exact", []), (-1, "short", [91]), (-2, "short", [90, 91]), (1, "conservative", [92])],
)
def test_a_rule_off_by_some_ranks_is_named_with_its_placements(by, verdict, offending_ranks):
    result = audit_rule(lambda rest: shifted(by)(rest, 0.9), SCORES, 0.9)
    assert (result.verdict, result.covered, result.required) == (verdict, 91 + by, 91)
    assert sorted(SCORES.argsort().argsort()[result.offending] + 1) == offending_ranks


def test_a_rule_that_tunes_its_tails_is_short():
    def rule(rest):
        return shortest_window(rest, 0.8)

    assert audit_rule(rule, SCORES, 0.8).verdict == "short"
    assert sweep_rule(shortest_window, [50, 99], 0.8).short


def test_the_rule_gets_a_fresh_copy_of_the_other_scores():
    seen, scores = [], np.array([3.0, 1, 2])

    def destructive(rest):
        seen.append(rest.tolist())
        rest[:] = 0
        return np.inf

    assert audit_rule(destructive, scores, 0.5).offending.tolist() == [0]
    assert seen == [[1, 2], [3, 2], [3, 1]]
    assert scores.tolist() == [3, 1, 2]


def test_a_threshold_of_nan_covers_nothing():
    assert audit_rule(lambda rest: np.nan, SCORES, 0.9).covered == 0


@pytest.mark.parametrize("result", [None, "0.5", (1, 2, 3), True])
def test_a_result_that_is_no_bound_is_an_error_even_in_a_sweep(result):
    with pytest.raises(TypeError, match="threshold or a"):
        sweep_rule(lambda scores, level: result)


@pytest.mark.filterwarnings("ignore::tightsplit.core.InfiniteIntervalWarning")
@pytest.mark.parametrize("share", [None, 0.5, 0.2])
def test_our_own_calibration_is_exact_at_every_size_and_level(share):
    def rule(scores, level):
        return Calibration.from_scores(scores, lower_tail_share=share).thresholds(level)

    assert_rule_covers(rule, [*range(22), 39, 40], lower_tail_share=share, exact=True)


@pytest.mark.parametrize(
    "rule",
    [
        lambda scores, level: np.quantile(scores, level, method="higher"),
        lambda scores, level: np.sort(scores)[min(conformal_rank(len(scores), level), len(scores)) - 1],
    ],
    ids=["no correction", "finite where it must be infinite"],
)
def test_the_assertion_catches_common_mistakes(rule):
    with pytest.raises(AssertionError, match=r"(?s)lacks the conformal guarantee.*n = \d+: short"):
        assert_rule_covers(rule, range(1, 22))


def test_a_rank_rounded_in_floats_passes_but_is_not_exact():
    def rule(scores, level):
        return np.sort(scores)[math.ceil((len(scores) + 1) * level) - 1]

    sweep = sweep_rule(rule, [1, 98, 99], 0.55)
    assert [each.placements - 1 for each in sweep.conservative] == [99]
    assert sweep.refused == [(1, 0.55)]
    assert_rule_covers(rule, [99], 0.55)
    with pytest.raises(AssertionError, match="wider than it need be"):
        assert_rule_covers(rule, [99], 0.55, exact=True)


def test_a_rule_that_always_raises_never_passes():
    def rule(scores, level):
        raise ValueError("broken")

    with pytest.raises(ValueError, match="broken") as caught:
        assert_rule_covers(rule)
    assert "6 scores and the level 50%" in caught.value.__notes__[0]
    with pytest.raises(ValueError, match="Nothing was audited"):
        assert_rule_covers(rule, [1, 2])
