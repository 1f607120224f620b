import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tightsplit.audit import review_order


def stray(covered):
    """The largest t·|coverage of the first t rows - coverage of all|."""
    return np.abs((covered - covered.mean(axis=0)).cumsum(axis=0)).max()


@settings(max_examples=200)
@given(st.integers(0, 2**32), st.integers(1, 400), st.integers(1, 6), st.integers(1, 8), st.booleans())
def test_every_prefix_keeps_the_stated_bounds(seed, n_rows, n_levels, n_segments, nested):
    rng = np.random.default_rng(seed)
    by = rng.choice(n_segments, n_rows, p=rng.dirichlet(np.ones(n_segments)))
    covered = rng.random((n_rows, 1 if nested else n_levels)) ** (1 + by[:, None]) < rng.random(n_levels)
    review = review_order(covered, by=by)
    assert sorted(review.order) == list(range(n_rows))
    assert stray(covered[review.order]) <= review.bound + 1e-9
    for segment in set(by):
        assert stray(covered[review.order][by[review.order] == segment]) <= review.segment_bound + 1e-9
    if nested:
        assert review.bound <= np.ceil(np.log2(n_levels + 1)) / 2
    if n_levels == 1:
        assert review.segment_bound <= 1.5


def test_one_level_is_within_one_over_2t():
    covered = np.arange(1000) < 897
    review = review_order(covered)
    steps = np.arange(1, 1001)
    assert (review.bound, review.segment_bound) == (0.5, None)
    assert review.running_coverage == pytest.approx(covered[review.order].cumsum() / steps)
    assert (np.abs(review.running_coverage - 0.897) <= 1 / (2 * steps) + 1e-12).all()


def test_alike_rows_are_shuffled_by_the_seed():
    first, again, other = (review_order(np.ones(100), random_state=seed).order for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()
