from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tightsplit import InfiniteIntervalWarning
from tightsplit.core import Calibration
from tightsplit.core._ranks import tail_levels

pytestmark = pytest.mark.filterwarnings("ignore::tightsplit.InfiniteIntervalWarning")
levels = st.fractions(Fraction(1, 10), Fraction(19, 20), max_denominator=20)
shares = st.sampled_from([None, 0, Fraction(1, 4), Fraction(1, 2), 1])
rows = st.lists(st.tuples(st.integers(-9, 9), st.integers(0, 5), st.sampled_from("ab")), max_size=40)


def exact_weighted_quantile(scores, weights, own, level):
    for score in sorted(scores):
        if level < 1 and sum(w for s, w in zip(scores, weights, strict=True) if s <= score) >= level * (
            sum(weights) + own
        ):
            return score
    return np.inf


def test_the_new_rows_weight_sits_at_infinity():
    calibration = Calibration.from_scores([1, 2, 3], weights=[1, 1, 7])
    assert_allclose(calibration.thresholds(0.5, weights=[1, 9, 10]).upper, [[3, 3, np.inf]])


@given(rows, levels, shares, st.integers(1, 5))
def test_weighted_thresholds_by_stratum_equal_brute_force(rows, level, share, own):
    scores, weights, strata = ([row[i] for row in rows] for i in range(3))
    calibration = Calibration.from_scores(scores, lower_tail_share=share, strata=strata, weights=weights)
    found = calibration.thresholds(level, strata=["b", "a", "unseen"], weights=[own] * 3)
    lower_level, upper_level = tail_levels(level, share)
    for column, name in enumerate(["b", "a", "unseen"]):
        inside, masses = ([row[i] for row in rows if row[2] == name] for i in range(2))
        assert_allclose(found.upper[0, column], exact_weighted_quantile(inside, masses, own, upper_level))
        negated = [-score for score in inside]
        assert_allclose(found.lower[0, column], -exact_weighted_quantile(negated, masses, own, lower_level))


@given(rows, levels, shares, st.sampled_from([1 / 3, 0.1, 1e-30, 7e20]))
def test_equal_weights_of_any_scale_give_the_rank_rule(rows, level, share, weight):
    scores = [row[0] for row in rows]
    plain = Calibration.from_scores(scores, lower_tail_share=share).thresholds(level)
    weighted = Calibration.from_scores(scores, lower_tail_share=share, weights=[weight] * len(scores))
    assert_array_equal(weighted.thresholds(level, weights=[weight]), plain)


@given(rows, shares, st.booleans())
def test_json_keeps_every_threshold(rows, share, weighted):
    scores, weights = [row[0] / 7 for row in rows] + [np.inf], [row[1] / 3 for row in rows] + [1]
    strata = [row[2] for row in rows] + [(7, "x")]
    before = Calibration.from_scores(
        scores, lower_tail_share=share, strata=strata, weights=weights if weighted else None
    )
    after = Calibration.from_json(before.to_json())
    question = {"confidence_level": [0.3, 0.8], "strata": ["a", "b", (7, "x"), "7"]}
    assert_array_equal(after.thresholds(**question), before.thresholds(**question))


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1}', '{"version": 99}'])
def test_other_json_is_refused(text):
    with pytest.raises(ValueError, match="as a calibration"):
        Calibration.from_json(text)


def test_a_small_or_unseen_stratum_is_infinite_and_named():
    calibration = Calibration.from_scores(np.arange(12), strata=["big"] * 9 + ["small"] * 3)
    with pytest.warns(InfiniteIntervalWarning, match="needs 9 .* 'small' has 3, 'new' has 0"):
        found = calibration.thresholds(0.9, strata=["big", "small", "new"])
    assert_allclose(found.upper, [[8, np.inf, np.inf]])


def test_the_cdf_counts_the_new_row_as_a_half():
    calibration = Calibration.from_scores([1, 2, 3])
    assert_allclose(calibration.cdf(np.array([0, 1, 2.5, 9])), [0.125, 0.375, 0.625, 0.875])


def test_effective_size():
    assert Calibration.from_scores([1, 2, 3], weights=[1, 1, 7]).effective_size == pytest.approx(81 / 51)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scores": [1, np.nan]}, "NaN.* in row 1"),
        ({"scores": [1, 2], "weights": [1, -1]}, "negative in row 1"),
        ({"scores": [1, 2], "weights": [1]}, "2 rows but 1 weights"),
        ({"scores": [1, 2], "strata": ["a", None]}, "missing in row 1"),
        ({"scores": [1, 2], "lower_tail_share": 2}, "from 0 to 1"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Calibration.from_scores(**arguments)
