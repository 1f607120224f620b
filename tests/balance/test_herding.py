import numpy as np
import pytest

from tightsplit.balance import herd, prefix_norms

POINTS = np.random.default_rng(0).normal(size=(4000, 4))


def slope(picks):
    """Of the log error of the running mean against log t, over two decades."""
    steps = np.unique(np.geomspace(20, 2000, 200).astype(int))
    errors = np.sqrt(np.mean([prefix_norms(POINTS, each)[steps - 1] ** 2 for each in picks], axis=0))
    return np.polyfit(np.log(steps), np.log(errors / steps), 1)[0]


@pytest.mark.parametrize("replace", [True, False])
def test_herding_has_slope_minus_one_where_random_draws_have_minus_a_half(replace):
    # A bounded error that wanders by a factor of 2 over two decades tilts the line by log(2)/log(100).
    assert slope([herd(POINTS, 2000, replace=replace)]) == pytest.approx(-1, abs=0.15)
    # Each root mean square of 100·4 normal errors is off by about 1/√800; 4 times that, twice, over log(100).
    draws = np.random.default_rng(1).integers(len(POINTS), size=(100, 2000))
    assert slope(draws) == pytest.approx(-0.5, abs=0.06)


@pytest.mark.parametrize("rule", ["inner-product", "least-norm"])
def test_the_summed_error_keeps_its_bound_about_an_inner_target(rule):
    square, target = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0.13, 0.71])
    errors = (square[herd(square, 3000, target=target, rule=rule)] - target).cumsum(axis=0)
    reach = np.linalg.norm(square - target, axis=1).max()
    assert np.linalg.norm(errors, axis=1).max() <= reach**2 / (2 * 0.13) + reach


def test_a_target_near_the_edge_gives_the_slow_rate():
    drift = 1 / (2 * 400**0.5)
    points = np.array([[0, drift], [1, -drift], [-1, -drift]])
    picks = herd(points, 400, target=[0, 0], rule="least-norm")
    assert np.linalg.norm(points[picks].sum(axis=0)) == pytest.approx(400**0.5 / 2)


def test_without_replacement_distinct_points_track_a_given_target():
    target = np.array([0.5, -0.3, 0, 0.2])
    picks = herd(POINTS, 500, target=target, replace=False)
    assert len(set(picks)) == 500
    reach = np.linalg.norm(POINTS - target, axis=1).max()
    # Rounding costs d + 1 reaches, and the order d times the longest vector, itself within two reaches.
    assert np.linalg.norm((POINTS[picks] - target).cumsum(axis=0), axis=1).max() <= (5 + 2 * 4) * reach


@pytest.mark.parametrize(("replace", "expected"), [(True, [9, 9, 9]), (False, [7, 8, 9])])
def test_a_target_out_of_reach_is_approached(replace, expected):
    assert sorted(herd(np.arange(10), 3, target=50, replace=replace)) == expected


def test_a_feature_map_matches_a_whole_distribution():
    rng = np.random.default_rng(2)
    frequencies = rng.normal(0, 3, (1, 60))
    grid, sample = np.linspace(-1, 6, 400), rng.exponential(size=2000)

    def fourier(rows):
        return np.hstack([np.cos(rows @ frequencies), np.sin(rows @ frequencies)])

    def gap(points):
        return np.linalg.norm(fourier(points[:, None]).mean(axis=0) - fourier(sample[:, None]).mean(axis=0))

    herded = grid[herd(grid, 200, target=sample, feature_map=fourier)]
    assert gap(herded) < min(gap(rng.choice(sample, 200)) for _ in range(20))
    assert gap(herded) < gap(grid[herd(grid, 200, target=sample)])


@pytest.mark.parametrize(
    ("points", "steps", "options", "message"),
    [
        ([], 1, {}, "no points"),
        ([1, 2], 3, {"replace": False}, "without replacement"),
        ([1, 2], -1, {}, "steps"),
        ([1, np.nan], 1, {}, "row 1"),
        ([[1, 2]], 1, {"target": [1, 2, 3]}, "point of 2 numbers"),
        ([[1, 2]], 1, {"target": [1, np.nan]}, "target has a missing"),
        ([1, 2], 1, {"feature_map": lambda rows: rows[:1]}, "2 points into 1"),
    ],
)
def test_bad_input_is_refused(points, steps, options, message):
    with pytest.raises(ValueError, match=message):
        herd(points, steps, **options)
