from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightsplit.audit import audit_rule, contragredient, orbit
from tightsplit.core import Calibration

LEVELS = st.sampled_from([0.1, 0.5, 2 / 3, 0.8, 0.9, 0.95])
SHARES = st.sampled_from([None, 0, 0.3, 0.5, 1])


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=80, unique=True), LEVELS, SHARES)
def test_distinct_scores_give_exactly_the_required_count(scores, level, share):
    result = orbit(scores, level, lower_tail_share=share)
    assert (result.verdict, result.ties, len(result.offending)) == ("exact", 0, 0)
    assert level - 1e-12 <= result.covered / len(scores) < level + (2 if share else 1) / len(scores)


@pytest.mark.filterwarnings("ignore::tightsplit.core.InfiniteIntervalWarning")
@given(st.lists(st.integers(-6, 6), min_size=1, max_size=50), LEVELS, SHARES)
def test_one_sort_gives_the_verdicts_of_calibrating_afresh_even_with_ties(scores, level, share):
    def rule(rest):
        return Calibration.from_scores(rest, lower_tail_share=share).thresholds(level)

    result = orbit(scores, level, lower_tail_share=share)
    assert (result.verdicts == audit_rule(rule, scores, level).verdicts).all()
    assert result.passed


def test_ties_are_reported_and_raise_the_count():
    result = orbit([1, 2, 3, 3, 3], 0.6)
    assert (result.covered, result.required, result.ties, result.verdict) == (5, 3, 3, "conservative")
    assert "3 scores are tied" in str(result)


def test_several_levels_give_one_orbit_each():
    scores = np.random.default_rng(0).normal(size=60)
    assert [each.covered for each in orbit(scores, [0.9, 0.5, 0.99])] == [54, 30, 60]
    two_sided = orbit(scores, 0.9, lower_tail_share=0.5)
    assert two_sided.verdicts[np.argsort(scores)].tolist() == [False] * 3 + [True] * 54 + [False] * 3


@pytest.mark.parametrize(
    ("scores", "message"), [([], "no scores"), ([1, np.nan], "row 1"), (np.eye(2), "shape")]
)
def test_bad_scores_are_refused(scores, message):
    with pytest.raises(ValueError, match=message):
        orbit(scores, 0.9)


VERDICTS, QUESTION = np.array([1, 0, 1, 1, 0]), np.array([0.3, -1, 2, 0, 5])


@pytest.mark.parametrize(
    "group", [None, list(permutations(range(5))), [np.roll(range(5), t) for t in range(5)]]
)
def test_a_transitive_group_averages_the_verdicts_to_the_coverage(group):
    result = contragredient(VERDICTS, QUESTION, group)
    assert result.averaged_verdicts == pytest.approx(np.full(5, 0.6))
    assert [result.question_side, result.verdict_side] == pytest.approx([0.6 * QUESTION.sum()] * 2)


def test_the_sides_agree_for_any_permutations_though_not_on_the_coverage():
    result = contragredient(VERDICTS, QUESTION, [[1, 2, 0, 3, 4]])
    assert [result.question_side, result.verdict_side] == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.2, 1.5],), "not the scores"),
        (([1, 0], [1]), "1 weights"),
        (([1, 0], None, [[0, 0]]), "0 to 1 once"),
        (([1, 0], None, [1, 0]), "rows"),
    ],
)
def test_the_identity_refuses_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        contragredient(*arguments)
