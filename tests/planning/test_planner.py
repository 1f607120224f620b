import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import curved_data, linear_data

from tightsplit import ConformalRegressor, conformal_rank, plan_split
from tightsplit.core import calibration_size_for_tolerance
from tightsplit.planning import LengthPlanner, SplitChoice, SplitProblem
from tightsplit.planning._penalty import mean_over_strata, tail_excess


@pytest.mark.parametrize("n", [9, 14, 19, 100])
def test_the_price_of_calibration_is_the_mean_over_the_beta_law(n):
    k = conformal_rank(n, 0.9)
    law = stats.beta(k, n + 1 - k)
    expected = integrate.quad(lambda u: (((1 - u) / 0.1) ** -0.2 - 1) / 0.2 * law.pdf(u), 0, 1)[0]
    assert tail_excess(np.array([n]), np.array([(n + 1) // 10]), Fraction(9, 10), 0.2)[0] == pytest.approx(
        expected, rel=1e-6
    )


@given(st.lists(st.integers(-1, 2), min_size=1, max_size=30).filter(lambda strata: max(strata) >= 0))
def test_the_running_cost_of_strata_equals_brute_force(strata):
    strata = np.array(strata)
    cost = np.concatenate([[np.inf], 1 / np.arange(1, 32)])
    served = strata[strata >= 0]
    expected = [
        np.mean([cost[(strata[len(strata) - n :] == s).sum()] for s in served])
        for n in range(len(strata) + 1)
    ]
    assert_allclose(mean_over_strata(cost, strata), expected)


def test_the_plan_divides_the_rows_at_a_trough_and_explains_itself():
    X, y = curved_data(600)
    plan = plan_split(KNeighborsRegressor(), X, y, random_state=0)
    assert_array_equal(
        np.sort(np.concatenate([plan.train_indices, plan.calibration_indices])), np.arange(600)
    )
    assert (plan.n_calibration + 1) % 10 == 0
    assert plan.gain_over(0.5) > 0.02
    assert plan.predicted_length == pytest.approx(plan.curve.length.min(), rel=1e-3)
    assert f"{plan.n_calibration}" in str(plan)
    assert json.loads(json.dumps(plan.to_dict(), allow_nan=False))["n_train"] == plan.n_train


@pytest.mark.parametrize(("n_features", "best"), [(5, 119), (50, 49)])
def test_the_planner_is_near_the_known_optimum_of_least_squares(n_features, best):
    sizes = [
        plan_split(LinearRegression(), *linear_data(300, seed, n_features), random_state=seed).n_calibration
        for seed in range(15)
    ]
    # The optimum is flat: a factor of 1.7 either way costs about 1%.
    assert best / 1.7 <= np.median(sizes) <= best * 1.7


@pytest.mark.parametrize(("n", "budget"), [(40, 1), (1000, 1), (30_000, 1), (100_000, 0.1)])
def test_pilots_keep_to_their_budget(n, budget):
    plan = plan_split(KNeighborsRegressor(1), *linear_data(n, n_features=1), random_state=0)
    assert 0 < plan.rows_fitted <= budget * n


def test_a_list_of_levels_is_planned_for_together():
    plan = plan_split(KNeighborsRegressor(), *curved_data(1000), confidence_level=[0.8, 0.99], random_state=0)
    assert plan.n_calibration % 100 == 99


def test_wishes_set_the_least_calibration_size():
    X, y = curved_data(1000)
    assert plan_split(KNeighborsRegressor(), X, y, min_calibration_size=700).n_calibration >= 700
    plan = plan_split(KNeighborsRegressor(), X, y, coverage_tolerance=0.02)
    assert plan.n_calibration >= calibration_size_for_tolerance(0.02, 0.9)
    with pytest.raises(ValueError, match="asks for 2,000"):
        plan_split(Ridge(), X, y, min_calibration_size=2000)
    with pytest.raises(ValueError, match="asks for 300"):
        plan_split(Ridge(), X, y, split=0.9, min_calibration_size=300)


def test_a_share_is_taken_exactly():
    assert plan_split(Ridge(), *linear_data(100), split=0.29).n_train == 29


@pytest.mark.parametrize("split", [0, 1, 80, "half", None])
def test_a_bad_split_is_refused(split):
    with pytest.raises(ValueError, match="split"):
        plan_split(Ridge(), *linear_data(100), split=split)


@pytest.mark.parametrize(
    ("model", "n"), [(KNeighborsRegressor(25), 40), (KNeighborsRegressor(25), 150), (RidgeCV(cv=10), 100)]
)
@pytest.mark.filterwarnings("ignore:R.2 score", "ignore:One or more of the test scores")
def test_a_model_that_refuses_small_pilots_still_fits(model, n):
    X, y = linear_data(n)
    fitted = ConformalRegressor(model, random_state=0).fit(X, y)
    assert np.isfinite(fitted.predict_interval(X)).all()
    assert "Planned without" in fitted.summary()


def test_a_rare_category_does_not_break_the_plan():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": np.repeat(np.arange(20), 10).astype(str)})
    model = ConformalRegressor(make_pipeline(OneHotEncoder(), Ridge()), random_state=0).fit(
        X, rng.normal(size=200)
    )
    assert any("unknown categories" in (pilot.error or "") for pilot in model.plan_.pilots)
    assert np.isfinite(model.predict_interval(X)).all()


def test_no_planner_can_calibrate_on_rows_that_its_pilots_read():
    class Greedy:
        def choose(self, problem):
            problem.run_pilots([(np.arange(40), np.arange(40, 80))])
            return SplitChoice(21, "")

    with pytest.raises(ValueError, match="at most 20 are unread"):
        plan_split(Ridge(), *linear_data(100), split=Greedy())


def test_few_rows_point_to_cross_conformal():
    assert "CrossConformalRegressor" in str(plan_split(Ridge(), *linear_data(60)))
    assert "CrossConformalRegressor" not in str(plan_split(Ridge(), *linear_data(600)))


def test_a_stiff_model_is_planned_for_the_shape_that_corrects_it():
    X, y = curved_data(1500)
    plain, corrected = (
        plan_split(Ridge(), X, y, interval_shape=s, random_state=0) for s in ("absolute", "auto")
    )
    assert corrected.n_calibration < plain.n_calibration
    assert corrected.predicted_length < plain.predicted_length / 2


@pytest.mark.parametrize(("agreement", "asks"), [(0.0, True), (0.9, False)])
def test_an_unsettled_model_that_a_rival_beats_gets_more_rows(agreement, asks):
    def chosen(headroom):
        rng = np.random.default_rng(0)
        common = rng.exponential(size=1000)

        def pilots(splits):
            return [
                agreement * common[test] + (1 - agreement) * rng.exponential(size=len(test))
                for _, test in splits
            ]

        problem = SplitProblem(1000, (Fraction(9, 10),), None, 9, pilots, headroom=lambda: headroom)
        return LengthPlanner().choose(problem).n_calibration

    assert (chosen(2.0) < chosen(0.0)) == asks


def test_fit_follows_the_plan():
    X, y = curved_data(300)
    plan = plan_split(Ridge(), X, y, interval_shape="auto", random_state=3)
    assert_array_equal(
        ConformalRegressor(Ridge(), random_state=3).fit(X, y).plan_.train_indices, plan.train_indices
    )


@pytest.mark.parametrize(("share", "bound"), [(0, "an upper"), (1, "a lower")])
def test_a_one_sided_plan_says_so_and_gives_no_length(share, bound):
    X = np.random.default_rng(0).normal(size=(300, 2))
    summary = plan_split(Ridge(), X[:, :1], X.sum(axis=1), lower_tail_share=share, random_state=0).summary()
    assert f"only {bound} bound" in summary
    assert "length" not in summary
