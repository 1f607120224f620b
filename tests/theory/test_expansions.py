import numpy as np
import pytest
from scipy import stats

from tightsplit.core import interval_ranks
from tightsplit.theory import (
    ErrorMoments,
    LeastSquares,
    NotApplicableError,
    PowerLaw,
    length_moments,
    oracle_length,
)

SKEWED = stats.skewnorm(3, loc=-stats.skewnorm.mean(3))
REPEATS = 20_000


def lengths_of(residuals, tail_share=None):
    """The length at level 0.9 from each row of calibration residuals."""
    first, last = interval_ranks(residuals.shape[1], 0.9, tail_share)
    if tail_share is None:
        return 2 * np.sort(np.abs(residuals))[:, last - 1]
    ordered = np.sort(residuals)
    return ordered[:, last - 1] - ordered[:, first - 1]


def assert_agrees(expansion, lengths):
    """Allow four standard errors and the next order, taken as a tenth of the first.

    The small quantities (1/(α·n2), and the model's error over the noise's scale) are at most a tenth in
    these cases. Each term must exceed the tolerance, so that dropping one would fail.
    """
    terms = np.abs([expansion.training, expansion.calibration])
    tolerance = 4 * lengths.std() / np.sqrt(len(lengths)) + 0.1 * terms.sum()
    assert lengths.mean() == pytest.approx(expansion.mean, abs=tolerance)
    assert terms.min() > tolerance
    squares = (lengths - lengths.mean()) ** 2
    tolerance = 4 * squares.std() / np.sqrt(len(lengths)) + 0.1 * expansion.variance
    assert lengths.var() == pytest.approx(expansion.variance, abs=tolerance)


@pytest.mark.parametrize(("tail_share", "mean"), [(None, 3.36413), (0.5, 3.38336)])
def test_reference_values_and_simulated_least_squares(tail_share, mean):
    expansion = length_moments(150, 199, LeastSquares(5), lower_tail_share=tail_share)
    assert expansion.mean == pytest.approx(mean, abs=5e-6)
    assert expansion.variance == pytest.approx(0.043464, abs=5e-7)
    rng = np.random.default_rng(0)
    # Given the fit, a residual is normal with variance 1 + ‖β̂ - β‖², and that norm is a ratio of χ².
    scale = np.sqrt(1 + rng.chisquare(5, (REPEATS, 1)) / rng.chisquare(146, (REPEATS, 1)))
    assert_agrees(expansion, lengths_of(scale * rng.normal(size=(REPEATS, 199)), tail_share))


def test_least_squares_moments_match_real_fits():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(REPEATS, 40, 3)), 2 * rng.normal(size=(REPEATS, 40, 1))
    errors = (np.linalg.solve(X.mT @ X, X.mT @ y) ** 2).sum(axis=(1, 2))
    moments = LeastSquares(3).moments(40, noise_variance=4)
    squares = (errors - errors.mean()) ** 2
    for sample, expected in ((errors, moments.mean_square), (squares, moments.mean_square_variance)):
        assert sample.mean() == pytest.approx(expected, abs=4 * sample.std() / np.sqrt(REPEATS))


@pytest.mark.parametrize("bias", [-0.04, 0.04])
def test_theorem_3_1a_with_skewed_noise_and_a_biased_model(bias):
    rng, noise = np.random.default_rng(2), stats.gumbel_r(loc=-0.2)
    shift = rng.normal(bias, 0.03, (2 * REPEATS, 1))
    moments = ErrorMoments(bias=bias, bias_variance=0.03**2)
    expansion = length_moments(100, 199, moments, noise=noise)
    assert expansion.theorem == "3.1a"
    assert np.sign(expansion.training) == -np.sign(bias)  # overshooting brings the long right tail nearer
    lengths = lengths_of(noise.rvs((2 * REPEATS, 199), random_state=rng) - shift)
    assert_agrees(expansion, lengths)


def test_variance_of_3_1a_when_the_bias_varies_most():
    # The density is 0 at -a, so H = -1 and a shift moves the threshold one for one.
    rng, noise = np.random.default_rng(3), stats.expon(loc=-1)
    expansion = length_moments(100, 999, ErrorMoments(bias=0.01, bias_variance=0.06**2), noise=noise)
    assert (expansion.training, expansion.training_variance) == pytest.approx((-0.02, 4 * 0.06**2))
    lengths = lengths_of(noise.rvs((4000, 999), random_state=rng) - rng.normal(0.01, 0.06, (4000, 1)))
    squares = (lengths - lengths.mean()) ** 2
    assert lengths.var() == pytest.approx(expansion.variance, abs=4 * squares.std() / np.sqrt(4000))


@pytest.mark.parametrize(
    ("noise", "tail_share", "theorem"),
    [(stats.t(5), None, "3.1b"), (stats.logistic(scale=0.6), 0.5, "3.5"), (stats.gumbel_r(), 0.3, "3.5")],
)
def test_expansions_with_other_noise(noise, tail_share, theorem):
    rng, spread = np.random.default_rng(4), 0.05
    expansion = length_moments(
        100, 199, ErrorMoments(mean_square=spread), noise=noise, lower_tail_share=tail_share
    )
    assert expansion.theorem == theorem
    errors = np.sqrt(spread) * rng.choice([-1.0, 1.0], (REPEATS, 199))
    assert_agrees(expansion, lengths_of(noise.rvs((REPEATS, 199), random_state=rng) - errors, tail_share))


@pytest.mark.parametrize("tail_share", [None, 0.5])
def test_training_variance_against_simulation(tail_share):
    rng, n = np.random.default_rng(5), 1999
    mean_square = rng.choice([0.0, 0.08], (3000, 1))
    moments = ErrorMoments(mean_square=0.04, mean_square_variance=0.04**2)
    expansion = length_moments(100, n, moments, lower_tail_share=tail_share)
    lengths = lengths_of(np.sqrt(1 + mean_square) * rng.normal(size=(3000, n)), tail_share)
    tolerance = 4 * ((lengths - lengths.mean()) ** 2).std() / np.sqrt(3000) + 0.04 * expansion.variance
    assert lengths.var() == pytest.approx(expansion.variance, abs=tolerance)
    assert expansion.training_variance > 2 * tolerance


def test_remark_3_6_a_constant_bias_costs_the_asymmetric_interval_nothing():
    biased = ErrorMoments(bias=0.2, mean_square=0.2**2)
    asymmetric = length_moments(100, 199, biased, lower_tail_share=0.5)
    assert asymmetric == length_moments(100, 199, ErrorMoments(), lower_tail_share=0.5)
    noise = np.random.default_rng(6).normal(size=(REPEATS, 199))
    np.testing.assert_allclose(lengths_of(noise - 0.2, 0.5), lengths_of(noise, 0.5))
    assert_agrees(length_moments(100, 199, biased), lengths_of(noise - 0.2))


def test_rounding_vanishes_only_on_troughs():
    rounding = {n: length_moments(100, n, LeastSquares(5)).rounding for n in range(19, 40)}
    assert [n for n, extra in rounding.items() if abs(extra) < 1e-12] == [19, 29, 39]
    assert rounding[28] == pytest.approx(2 * (stats.norm.isf(1 / 29) - stats.norm.isf(0.05)))


@pytest.mark.parametrize("scale", [1e-9, 3, 1e9])
@pytest.mark.parametrize("tail_share", [None, 0.2])
def test_lengths_follow_the_units(scale, tail_share):
    unit, scaled = (
        length_moments(80, 99, LeastSquares(4), noise=stats.t(6, scale=s), lower_tail_share=tail_share)
        for s in (1, scale)
    )
    assert (scaled.mean / scale, scaled.variance / scale**2) == pytest.approx((unit.mean, unit.variance))


def test_oracle_of_skewed_noise_covers_exactly():
    half = oracle_length(SKEWED, 0.8) / 2
    assert SKEWED.cdf(half) - SKEWED.cdf(-half) == pytest.approx(0.8)
    assert oracle_length(SKEWED, 0.8, 0.25) == pytest.approx(SKEWED.ppf(0.85) - SKEWED.ppf(0.05))


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="scipy 1.15 added these distributions")
def test_newer_scipy_distributions():
    new, old = (length_moments(50, 49, LeastSquares(5), noise=d) for d in (stats.Normal(), stats.norm))
    assert (new.mean, new.variance) == pytest.approx((old.mean, old.variance))


def test_power_law_splits_its_error_into_bias_and_spread():
    moments = PowerLaw.through(100, 0.04, 0.5, bias_share=-0.5, variation=0.2).moments(1600)
    assert (moments.mean_square, moments.bias) == pytest.approx((0.01, -0.05))
    assert moments.spread + moments.bias**2 + moments.bias_variance == pytest.approx(0.01)
    assert moments.mean_square_variance == pytest.approx(0.002**2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noise": SKEWED, "theorem": "3.1b"}, "symmetric about 0"),
        ({"noise": stats.norm(0.1), "theorem": "3.1b"}, "symmetric about 0"),
        ({"theorem": "3.5"}, "needs a lower_tail_share"),
        ({"theorem": "3.1a", "lower_tail_share": 0.5}, "needs a lower_tail_share"),
        ({"lower_tail_share": 0}, "one-sided"),
        ({"confidence_level": 0.999}, "too extreme a level for 99"),
        ({"n_calibration": 9}, "at least 10"),
        ({"n_calibration": 10, "noise": stats.t(5)}, "at least 11"),
        ({"n_calibration": 19, "lower_tail_share": 0.5}, "at least 20"),
        ({"n_calibration": 28, "noise": stats.cauchy(), "error": ErrorMoments()}, "at least 29"),
        ({"n_train": 8}, "at least 9 training rows"),
        ({"noise": stats.t(2)}, "infinite variance"),
        ({"noise": stats.triang(0.95), "lower_tail_share": 0.5}, "smooth"),
    ],
)
def test_cases_outside_the_theorems(changes, message):
    with pytest.raises(NotApplicableError, match=message):
        length_moments(**{"n_train": 100, "n_calibration": 99, "error": LeastSquares(5)} | changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: oracle_length(stats.poisson(3)), "continuous"),
        (lambda: oracle_length(stats.t), "continuous"),
        (lambda: oracle_length(stats.norm(scale=-1)), "valid parameters"),
        (lambda: oracle_length(stats.norm([0, 1])), "one continuous"),
        (lambda: length_moments(10.5, 99, LeastSquares(2)), "n_train"),
        (lambda: length_moments(50, 99, ErrorMoments(mean_square=-1)), "mean_square"),
        (lambda: length_moments(50, 99, ErrorMoments(bias=0.1)), "includes the bias"),
        (lambda: length_moments(50, 99, LeastSquares(2), theorem="3.2"), "theorem must be"),
        (lambda: LeastSquares(0), "n_features"),
        (lambda: PowerLaw(0, 1), "decay"),
        (lambda: PowerLaw(1, 1, bias_share=1.1), "cannot exceed"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("noise", "expected"),
    [(stats.skewnorm(0.1, loc=-stats.skewnorm.mean(0.1)), 3.712), (stats.gumbel_r(-np.euler_gamma), 4.685)],
)
@pytest.mark.filterwarnings("error")
def test_skew_does_not_make_training_free(noise, expected):
    assert length_moments(100, 199, LeastSquares(20), noise=noise).mean == pytest.approx(expected, abs=1e-3)


def test_an_error_that_is_large_beside_the_noises_features_is_pointed_out():
    scale = 1 / stats.lognorm.std(1)
    with pytest.warns(UserWarning, match="out of its reach"):
        length_moments(
            100, 199, LeastSquares(20), noise=stats.lognorm(1, -scale * stats.lognorm.mean(1), scale)
        )
