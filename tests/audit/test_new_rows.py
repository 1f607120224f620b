from itertools import combinations

import numpy as np
import pytest
from scipy.stats import betabinom

from tightsplit.audit import check_coverage


def verdicts(covered, n_rows):
    return np.arange(n_rows) < covered


def test_p_values_match_a_count_over_all_interleavings_of_old_and_new_scores():
    # 7 calibration scores at 75% have the 6th as their threshold; 5 new scores take any 5 of 12 ranks.
    counts = np.array([old[5] - 5 for old in combinations(range(12), 7)])
    for covered in range(6):
        band = check_coverage(verdicts(covered, 5), 0.75, 7).bands[0]
        assert band.p_value == pytest.approx(np.mean(counts <= covered))


def test_only_a_count_below_the_band_fails():
    low, high = betabinom(500, 54, 6).ppf([0.01, 0.99]).astype(int)
    for covered, verdict in [(low - 1, "below"), (low, "within"), (high, "within"), (high + 1, "above")]:
        check = check_coverage(verdicts(covered, 500), 0.9, 59, lower_tail_share=0.5)
        assert (check.bands[0].verdict, check.passed) == (verdict, verdict != "below")


def test_a_check_that_could_not_fail_says_so():
    assert "too few to show any shortfall" in str(check_coverage([False], 0.9, 99))
    assert not check_coverage([False] * 5, 0.9, 99).notes


def test_the_false_alarm_rate_is_shared_among_levels_and_segments():
    check = check_coverage(np.ones((4000, 2)), [0.8, 0.9], 999, by=np.arange(4000) % 20)
    assert len(check.bands) == 2 * 21
    assert check.bands[21].low == betabinom(4000, 900, 100).ppf(0.01 / 4)
    assert check.bands[22].low == betabinom(200, 900, 100).ppf(0.01 / 4 / 20)


def test_a_poor_segment_fails_though_all_rows_together_pass():
    covered = np.concatenate([verdicts(860, 900), verdicts(40, 100)])
    check = check_coverage(covered, 0.9, 199, by=["town"] * 900 + ["farm"] * 100)
    assert [(band.segment, band.verdict) for band in check.bands if band.verdict == "below"] == [
        ("farm", "below")
    ]
    assert not check.passed


def test_the_band_of_strata_together_matches_simulated_calibrations():
    rng, trials = np.random.default_rng(0), 20_000
    coverages = [np.sort(rng.random((trials, n)))[:, k - 1] for n, k in [(9, 9), (49, 45)]]
    counts = rng.binomial(70, coverages[0]) + rng.binomial(30, coverages[1]) + 5
    strata = ["a"] * 70 + ["b"] * 30 + ["unseen"] * 5
    for covered in (80, 95, 100):
        check = check_coverage(verdicts(covered, 105)[::-1], 0.9, {"a": 9, "b": 49}, strata=strata)
        chance = check.bands[0].p_value
        assert np.mean(counts <= covered) == pytest.approx(
            chance, abs=4 * (chance * (1 - chance) / trials) ** 0.5
        )
    assert (check.bands[-1].segment, check.bands[-1].low) == ("unseen", 5)


@pytest.mark.parametrize(
    ("covered", "options", "message"),
    [
        ([], {}, "not empty"),
        ([1, 0.5], {}, "not true or false in row 1"),
        ([True, None], {}, "not true or false in row 1"),
        ([[1, 1]], {}, "2 columns"),
        ([1, 0], {"by": ["a"]}, "1 labels"),
        ([1, 0], {"by": ["a", None]}, "by is missing in row 1"),
        ([1, 0], {"strata": ["a", "b"]}, "mapping"),
        ([1, 0], {"false_alarm_rate": 5}, "false_alarm_rate"),
    ],
)
def test_bad_input_is_refused(covered, options, message):
    with pytest.raises(ValueError, match=message):
        check_coverage(covered, 0.9, 99, **options)
