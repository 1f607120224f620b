import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tightsplit.balance import _orders, _simplex, greedy_order, prefix_norms, random_order, steinitz_order


def least_norm_trap(n):
    drift = (2 * n) ** -0.5
    return np.repeat([[0, drift], [0, drift], [1, -drift], [-1, -drift]], n // 4, axis=0)


def inner_product_trap(n):
    drift = 0.5 * n**-0.5
    return np.repeat([[1, drift], [-1, drift], [0.5, -drift], [-0.5, -drift]], n // 4, axis=0)


def skewed_one_hot(n, d):
    shares = 1 / np.arange(1, d + 1)
    return np.eye(d)[np.random.default_rng(0).choice(d, n, p=shares / shares.sum())]


def stray(vectors, order, norm=2):
    """The largest prefix over the longest vector, worked out apart from the package."""
    assert sorted(order) == list(range(len(vectors)))
    centred = vectors - vectors[0]
    centred = centred - centred.mean(axis=0)
    longest = np.linalg.norm(centred, norm, axis=1).max()
    return np.linalg.norm(centred[order].cumsum(axis=0), norm, axis=1).max() / longest if longest else 0


@st.composite
def awkward_vectors(draw):
    """Vectors with duplicates, zeros, low rank and mixed scales, and a bound on their rank."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, rank, extra = draw(st.integers(2, 200)), draw(st.integers(1, 6)), draw(st.integers(0, 4))
    distinct = rng.integers(-2, 3, (draw(st.integers(1, n)), rank)) * 1.0
    vectors = distinct[rng.integers(len(distinct), size=n)]
    vectors[rng.random(n) < draw(st.sampled_from([0, 0.5, 0.95]))] = 0
    if draw(st.booleans()):
        vectors *= 10.0 ** rng.integers(-8, 8, (n, 1))
    vectors = vectors @ rng.integers(-2, 3, (rank, rank + extra))
    if draw(st.booleans()):
        vectors *= 10.0 ** rng.integers(-12, 12, rank + extra)
    return vectors[np.argsort(vectors[:, 0])], rank


@settings(max_examples=200)
@given(awkward_vectors(), st.booleans(), st.sampled_from([1, 2, np.inf]))
def test_the_bound_holds_in_every_norm_with_or_without_polish(case, polish, norm):
    vectors, rank = case
    result = steinitz_order(vectors, polish=polish, norm=norm)
    measured = stray(vectors, result.order, norm)
    assert measured <= rank * (1 + 1e-6)
    assert result.bound <= rank * result.max_vector_norm * (1 + 1e-12)
    assert result.max_prefix_norm == pytest.approx(measured * result.max_vector_norm)


@given(arrays(float, st.tuples(st.integers(0, 30), st.integers(0, 4)), elements=st.floats(-1e300, 1e300)))
def test_any_finite_matrix_is_ordered_within_its_bound(vectors):
    result = steinitz_order(vectors)
    assert sorted(result.order) == list(range(len(vectors)))
    assert result.max_prefix_norm <= result.bound * (1 + 1e-6) < np.inf


@pytest.mark.parametrize(
    "vectors",
    [
        np.random.default_rng(0).normal(size=(2000, 8)),
        np.random.default_rng(0).normal(size=(2000, 32)),
        skewed_one_hot(2000, 8),
        skewed_one_hot(2000, 32),
        least_norm_trap(2000),
        inner_product_trap(2000),
    ],
)
def test_polished_prefixes_stay_near_one_vectors_length(vectors):
    assert stray(vectors, steinitz_order(vectors).order) <= 2.5 < stray(vectors, random_order(vectors).order)


@pytest.mark.parametrize(
    ("vectors", "rule", "expected"),
    [
        (least_norm_trap(3200), "least-norm", (3200 / 8) ** 0.5),
        (inner_product_trap(3200), "inner-product", 3200**0.5 / 4),
    ],
)
def test_greedy_strays_like_the_root_of_n_and_says_that_it_has_no_guarantee(vectors, rule, expected):
    greedy = greedy_order(vectors, rule=rule)
    assert stray(vectors, greedy.order) == pytest.approx(expected, rel=0.01)
    assert greedy.bound == np.inf
    assert "no guarantee" in str(greedy)


@pytest.mark.parametrize("order", [steinitz_order, greedy_order, random_order])
@pytest.mark.parametrize("vectors", [[], np.empty((0, 3)), [[1, 2]], [[0.1, 7]] * 9, np.empty((4, 0))])
def test_vectors_with_no_spread_need_no_balancing(order, vectors):
    result = order(vectors)
    assert sorted(result.order) == list(range(len(vectors)))
    assert result.max_prefix_norm == 0


def test_units_and_a_large_offset_change_nothing():
    vectors = np.random.default_rng(1).integers(-9, 10, (256, 3)) * 1.0
    plain = steinitz_order(vectors)
    for unit, offset in [(2.0**-900, 0), (2.0**900, 0), (1, 2.0**40)]:
        moved = steinitz_order(vectors * unit + offset)
        assert (moved.order == plain.order).all()
        assert moved.max_prefix_norm == plain.max_prefix_norm * unit


def test_a_stalled_pass_restarts_on_the_rest(monkeypatch):
    emit, calls = _simplex._emit, []

    def stall_once(white, rng):
        calls.append(len(white))
        return emit(white, rng)[: 100 if len(calls) == 1 else None]

    monkeypatch.setattr(_simplex, "_emit", stall_once)
    vectors = np.sort(np.random.default_rng(0).normal(size=(300, 4)), axis=0)
    assert stray(vectors, steinitz_order(vectors, polish=False).order) <= 4 * (1 + 1e-6)
    assert calls == [300, 200]


def test_an_order_outside_the_bound_is_never_returned(monkeypatch):
    monkeypatch.setattr(_orders, "simplex_order", lambda white, rng: np.arange(len(white)))
    with pytest.raises(ArithmeticError, match="bound"):
        steinitz_order(np.arange(50), polish=False)


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        ([[1, 2], [np.nan, 0]], "row 1"),
        ([[np.inf, 2]], "row 0"),
        ([[1, 2], [None, 0]], "row 1"),
        ([[1, 2], [3]], "all of one length"),
        ([["a", "b"]], "real numbers"),
        ([[1j, 2]], "real numbers"),
        (np.zeros((2, 2, 2)), "one vector a row"),
        (3.0, "one vector a row"),
    ],
)
def test_bad_vectors_are_refused(vectors, message):
    with pytest.raises(ValueError, match=message):
        steinitz_order(vectors)


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="norm"):
        steinitz_order([1, 2], norm=0.5)
    with pytest.raises(ValueError, match="rule"):
        greedy_order([1, 2], rule="best")
    for order in ([2], [-1], [0.5]):
        with pytest.raises(ValueError, match="order"):
            prefix_norms([1, 2], order)


def test_the_package_needs_only_numpy_to_import():
    code = "import sys, tightsplit.balance; assert not {'scipy', 'sklearn', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
