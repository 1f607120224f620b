import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_validate
from support import linear_data

from tightsplit import ConformalRegressor, metrics


def test_each_level_gets_its_own_figure():
    y, intervals = [0, 5], np.array([[[-1, -2], [1, 2]], [[0, 0], [4, 6]]])
    assert_allclose(metrics.coverage(y, intervals), [0.5, 1])
    assert_allclose(metrics.mean_width(intervals), [3, 5])
    assert_allclose(metrics.interval_score(y, intervals, [0.8, 0.9]), [3 + 10 * 1 / 2, 5])


def test_infinite_bounds_cover_and_score_infinity():
    intervals = [[-np.inf, np.inf]]
    assert (metrics.coverage([1], intervals), metrics.interval_score([1], intervals, 0.9)) == (1, np.inf)


def test_mismatched_input_is_refused():
    with pytest.raises(ValueError, match="1 rows but 2 targets"):
        metrics.coverage([1, 2], [[0, 1]])
    with pytest.raises(ValueError, match="shape"):
        metrics.mean_width([1, 2, 3])


def test_scorers_work_in_cross_validation():
    X, y = linear_data(300)
    scoring = {
        "coverage": metrics.coverage_scorer,
        "width": metrics.neg_width_scorer,
        "score": metrics.neg_interval_score_scorer,
    }
    model = ConformalRegressor(Ridge(), interval_shape="absolute", random_state=0)
    found = cross_validate(model, X, y, cv=3, scoring=scoring, return_estimator=True)
    intervals = found["estimator"][0].predict_interval(X[:100])
    assert found["test_coverage"][0] == metrics.coverage(y[:100], intervals)
    assert found["test_width"][0] == -metrics.mean_width(intervals)
    assert found["test_score"][0] == -metrics.interval_score(y[:100], intervals, 0.9)


@pytest.mark.parametrize("n_targets", [2, 3])
def test_the_intervals_of_several_targets_are_not_read_as_levels(n_targets):
    boxes = np.array([[[60, 80], [160, 190], [0, 1]]])[:, :n_targets]
    with pytest.raises(ValueError, match="several targets"):
        metrics.mean_width(boxes)
    assert metrics.mean_width([[[60, 50], [80, 90]]]).tolist() == [20, 40]
    assert metrics.mean_width([[[50, 60], [90, 80]]]).tolist() == [40, 20]
