"""The mathematics of certainty, risk control, shortlists and subgroups."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import linprog
from support import STANDARD_ERRORS, assert_mean_within

from tightsplit import InfiniteIntervalWarning, conformal_rank
from tightsplit.core import (
    Calibration,
    conditional_thresholds,
    control_risk,
    error_p_values,
    interval_ranks,
    learn_then_test,
    least_calibration_size,
    risk_p_values,
    selection_p_values,
    shortlist,
)

SEEDED = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def test_certain_ranks_are_the_reference_values():
    assert [conformal_rank(n, 0.9, certainty=0.9) for n in (21, 22, 100, 1000)] == [22, 22, 95, 913]
    assert least_calibration_size(0.9, certainty=0.9) == 22
    assert interval_ranks(100, 0.9, 0.5, certainty=0.9) == (3, 98)


@SEEDED
@given(st.integers(1, 99), st.integers(1, 99), st.sampled_from([None, 0, 0.1, 0.5, 0.75, 1]))
def test_a_certain_rank_is_the_least_that_will_do(level, certainty, share):
    level, certainty, sizes = level / 100, certainty / 100, np.append(np.arange(300), 10**6)
    lower, upper = interval_ranks(sizes, level, share, certainty)
    assert (stats.binom.cdf(upper - lower - 1, sizes, level) >= certainty - 1e-12).all()
    assert (stats.binom.cdf(upper - lower - 2, sizes, level) < certainty).all()
    finite = ((lower >= 1) | (not share)) & ((upper <= sizes) | (share == 1))
    assert (finite == (sizes >= least_calibration_size(level, share, certainty))).all()


@pytest.mark.parametrize(("certainty", "chance"), [(0.9, 0.942423), (None, 0.548710)])
@pytest.mark.parametrize("share", [None, 0.5])
def test_so_many_fits_reach_the_level(certainty, chance, share):
    rng, reached, fits = np.random.default_rng(0), 0, 2000
    for _ in range(fits):
        lower, upper = Calibration.from_scores(
            rng.random(100), lower_tail_share=share, certainty=certainty
        ).thresholds(0.9)
        reached += upper.item() - max(lower.item(), 0) >= 0.9
    assert abs(reached - fits * chance) < STANDARD_ERRORS * (fits * chance * (1 - chance)) ** 0.5


def test_strata_share_the_chance_of_error():
    calibration = Calibration.from_scores(
        np.tile(np.arange(1.0, 101), 4), strata=np.repeat(range(4), 100), certainty=0.9
    )
    assert calibration.thresholds(0.9, strata=[2]).upper.item() == pytest.approx(
        conformal_rank(100, 0.9, 0.975)
    )
    assert conformal_rank(100, 0.9, 0.975) == 96


def test_a_certainty_and_subgroups_survive_json():
    rng = np.random.default_rng(0)
    scores, labels = rng.random(80), rng.choice(["a", "b"], 80)
    for options, new in (({"certainty": 0.9}, {}), ({"subgroups": labels}, {"subgroups": ["b", "a"]})):
        calibration = Calibration.from_scores(scores, **options)
        again = Calibration.from_json(calibration.to_json())
        assert np.array_equal(again.thresholds(0.8, **new), calibration.thresholds(0.8, **new))


def test_risk_control_gives_the_reference_values():
    residuals, candidates = np.arange(1, 10)[:, None], np.arange(0, 10, 0.5)
    assert candidates[control_risk(np.clip((residuals - candidates) / 4, 0, 1), 0.2)] == 7
    assert error_p_values([4, 5, 6], 100, 0.1) == pytest.approx([0.023711, 0.057577, 0.117156], abs=1e-6)
    # A hundred times 0.04 sums to a hair above 4.
    assert risk_p_values(np.full((100, 1), 0.04), 0.1) == pytest.approx([0.064453], abs=1e-6)


@SEEDED
@given(st.integers(9, 200), st.integers(1, 9))
def test_the_loss_of_a_miss_gives_the_usual_rank(n, tenths):
    scores = np.arange(1, n + 1)
    place = control_risk(scores[:, None] > scores, Fraction(tenths, 10))
    assert scores[place] == conformal_rank(n, 1 - Fraction(tenths, 10))


def missed_labels(rng, n_rows, thresholds):
    """Each row has three true labels with uniform scores, so the share that is missed has the threshold
    as its mean.
    """
    return (rng.random((n_rows, 3, 1)) < thresholds).mean(axis=1)


def test_multi_label_recall_holds_on_average_and_with_certainty():
    rng, thresholds, n_rows = np.random.default_rng(0), np.linspace(0.4, 0, 401), 100
    tables = [missed_labels(rng, n_rows, thresholds) for _ in range(500)]
    assert_mean_within(
        [thresholds[control_risk(table, 0.2)] for table in tables], 0.2 - 2 / (n_rows + 1), 0.2
    )
    risks = np.array([thresholds[control_risk(table, 0.2, certainty=0.9)] for table in tables])
    assert (risks > 0.2).mean() <= 0.1
    # Bentkus's test passes 12 losses in 100 and no more, so the walk ends at the 37th of 300 scores.
    assert (risk_p_values(np.arange(100)[:, None] < [12, 13], 0.2) <= 0.1).tolist() == [True, False]
    assert_mean_within(risks, 37 / 301 - 0.001, 37 / 301)


def test_bad_losses_are_refused():
    with pytest.raises(ValueError, match=r"may not rise.*row 1"):
        control_risk([[1, 0], [0, 1]], 0.5)
    with pytest.raises(ValueError, match="not from 0 to 1"):
        control_risk([[2, 0]], 0.5)
    assert control_risk(np.zeros((5, 3)), 0.1, certainty=0.9) is None


def test_the_walk_hands_on_its_chance_of_error():
    assert learn_then_test([0.01, 0.1, 0.2, 0.0], 0.9).tolist() == [True, True, False, False]
    assert learn_then_test([0.02, 0.05, 0.2, 0.025], 0.9, [0.25] * 4).tolist() == [True, True, False, True]


def test_shortlists_give_the_reference_values_and_compare_exactly():
    wrong, new = [1, 2, 3, 4, 6], [8.5, 6.5, 5.5, 2.5]
    assert selection_p_values(wrong, 9, new).tolist() == [0.1, 0.1, 0.2, 0.4]
    assert shortlist(wrong, 9, new, 0.25).tolist() == [True, True, False, False]
    assert shortlist([0], 9, [1, -1, -1], 0.3).all()  # 0.3 * 1 / 3 is below 0.1 in floating point
    assert shortlist([0], 9, [], 0.3).shape == (0,)


def test_the_false_discovery_rate_is_the_reference_value():
    rng, shares = np.random.default_rng(0), []
    for _ in range(4000):
        centre = rng.normal(size=150)
        y = centre + rng.normal(size=150)
        picked = shortlist(centre[:100][y[:100] <= 0], 100, centre[100:], 0.2)
        shares.append((picked & (y[100:] <= 0)).sum() / max(picked.sum(), 1))
    assert_mean_within(shares, 0.188, 0.192)


def test_conditional_thresholds_are_the_reference_values():
    scores, x = [1, 3, 2, 5, 4, 7, 6, 10, 8, 12], np.arange(1, 11)[:, None]
    assert conditional_thresholds(scores, x, [[4], [6], [10]], 0.8) == pytest.approx([16 / 3, 23 / 3, 12.5])
    assert conditional_thresholds(scores, x[:, :0], x[:1, :0], 0.8) == pytest.approx([10])


@pytest.mark.parametrize("n", [8, 9, 19, 20, 49])
def test_with_no_feature_the_threshold_is_the_usual_one(n):
    scores = np.random.default_rng(n).normal(size=n)
    usual = np.sort(np.append(scores, np.inf))[conformal_rank(n, 0.9) - 1]
    assert conditional_thresholds(scores, np.empty((n, 0)), np.empty((1, 0)), 0.9) == pytest.approx([usual])


def test_fixing_far_rows_changes_nothing():
    rng = np.random.default_rng(0)
    members = rng.random((3001, 4)) < [0.5, 0.3, 0.1, 0.02]
    scores, features = (
        rng.exponential(size=3001) * (1 + members @ [1, 0, 3, 9]),
        np.c_[np.ones(3001), members],
    )
    new = np.unique(features, axis=0)
    whole = [
        -row @ linprog(-scores, A_eq=features.T, b_eq=-0.899999 * row, bounds=(-0.1, 0.9)).eqlin.marginals
        for row in new
    ]
    assert conditional_thresholds(scores, members, new[:, 1:], 0.9) == pytest.approx(whole)


@pytest.mark.filterwarnings("ignore", category=InfiniteIntervalWarning)
@pytest.mark.parametrize(("share", "tied"), [(None, False), (None, True), (0.5, False)])
def test_every_subgroup_covers_its_placements(share, tied):
    rng = np.random.default_rng(0)
    for _ in range(4):
        members = rng.random((40, 2)) < 0.5
        scores = rng.normal(size=40) * (1 + 3 * members[:, 0])
        scores = 0.1 * scores.round() if tied else scores
        covered = np.empty(40, dtype=bool)
        for row, others in enumerate(~np.eye(40, dtype=bool)):
            calibration = Calibration.from_scores(
                scores[others], subgroups=members[others], lower_tail_share=share
            )
            lower, upper = calibration.thresholds(0.8, subgroups=members[[row]])
            covered[row] = lower.item() <= scores[row] <= upper.item()
        assert all(covered[rows].mean() >= 0.8 for rows in (*members.T, *~members.T))
        # Each of the three slopes can cover one more row than is needed, at each end.
        assert tied or covered.sum() <= 32 + 3 * (1 if share is None else 2)


def test_pooling_keeps_the_count_whole_and_the_bounds_finite():
    labels = np.repeat(list("abcdefg"), [20, 10, 5, 4, 2, 1, 1])
    scores, covered = (
        np.random.default_rng(0).exponential(size=len(labels)) * np.where(labels > "b", 9, 1),
        [],
    )
    for row, others in enumerate(~np.eye(len(labels), dtype=bool)):
        upper = (
            Calibration.from_scores(scores[others], subgroups=labels[others])
            .thresholds(0.8, subgroups=labels[[row]])
            .upper.item()
        )
        assert np.isfinite(upper)
        covered.append(scores[row] <= upper)
    assert [
        np.array(covered)[rows].sum() for rows in (labels == "a", labels == "b", labels == "c", labels > "c")
    ] == [16, 8, 4, 7]


def test_a_small_subgroup_of_true_and_false_is_never_pooled():
    calibration = Calibration.from_scores(np.arange(50.0), subgroups=np.arange(50) < 3)
    with pytest.warns(InfiniteIntervalWarning, match="'column 0' has 3"):
        upper = calibration.thresholds(0.9, subgroups=[True, False]).upper[0]
    assert np.isinf(upper).tolist() == [True, False]
