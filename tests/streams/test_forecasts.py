import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tightsplit import ForecastIntervals, InfiniteIntervalWarning, InputError, load, save
from tightsplit.metrics import covered
from tightsplit.report import forecast_page


def panel(n_series=12, n_cutoffs=60, horizons=3, seed=0):
    """Random walks on very different scales, each forecast by its last value."""
    rng = np.random.default_rng(seed)
    walks = (100 + rng.normal(size=(n_series, n_cutoffs + horizons)).cumsum(axis=1)) * 10.0 ** (
        np.arange(n_series) % 4
    )[:, None]
    series, cutoff, ahead = np.indices((n_series, n_cutoffs, horizons)).reshape(3, -1)
    table = pd.DataFrame({"unique_id": series, "cutoff": cutoff, "ds": cutoff + ahead + 1})
    return table.assign(forecast=walks[series, cutoff], y=walks[series, table.ds])


def replay(table, level=0.9, **names):
    return ForecastIntervals(level, **names).replay(table)


@settings(max_examples=15)
@given(st.integers(0, 30), st.integers(0, 99))
def test_later_actuals_and_the_order_of_rows_change_nothing(cutoff, seed):
    table = panel(4, 30).round().sample(frac=0.8, random_state=seed)
    changed = table.assign(y=table.y.where(table.ds <= cutoff, -1e3 * table.y - 0.5))
    bounds, early = replay(table), (table.cutoff <= cutoff).to_numpy()
    assert_array_equal(replay(changed)[early], bounds[early])
    assert_allclose(replay(table[::-1])[::-1], bounds, rtol=1e-9)


def test_each_horizon_gets_the_level_at_about_the_true_width():
    table = panel(40, 150)
    bounds, judged = replay(table), (table.cutoff >= 30).to_numpy()
    for horizon in (1, 2, 3):
        own = judged & (table.ds - table.cutoff == horizon).to_numpy()
        error = 4 * (0.09 * horizon / own.sum()) ** 0.5  # errors overlap over so many steps
        assert covered(table.y[own], bounds[own]).mean() == pytest.approx(0.9, abs=error)
        true_width = 2 * 1.645 * horizon**0.5 * 10.0 ** (table.unique_id[own] % 4)
        assert np.mean(np.ptp(bounds[own], axis=1) / true_width) == pytest.approx(1.05, abs=0.08)


@pytest.mark.parametrize("shock", [lambda t: 1e6 * (t >= 40), lambda t: 1.3**t * (-1.0) ** t])
def test_the_long_run_bound_holds_at_every_step_with_finite_bounds(shock):
    table = panel(3, 200)
    table["y"] += shock(table.ds)
    intervals = ForecastIntervals()
    bounds = intervals.replay(table)
    assert np.isfinite(bounds[table.cutoff >= 3]).all()
    missed = table.assign(excess=0.9 - covered(table.y, bounds), horizon=table.ds - table.cutoff)[
        table.ds <= 199
    ]
    highest = (
        missed.groupby(["horizon", "ds"]).excess.sum().groupby("horizon").cumsum().groupby("horizon").max()
    )
    assert (highest <= intervals.coverage_by_horizon().most_extra_misses).all()
    assert (highest < 0.25 * 600).all()


def test_the_bound_is_the_stated_one():
    waits = 12 * np.array([1, 2, 3])
    expected = np.ceil(0.1 * waits / 0.03 + 0.9 * waits)
    assert_allclose(ForecastIntervals().fit(panel()).coverage_by_horizon().most_extra_misses, expected)


def test_a_nightly_job_gets_what_a_replay_gives(tmp_path):
    table, levels = panel(5, 40), [0.9, 0.5]
    whole, known = replay(table, levels), table.assign(y=table.y.where(table.ds <= 30))
    save(ForecastIntervals(levels).fit(known[table.cutoff <= 30]), tmp_path / "s")
    for night in range(31, 40):
        intervals, tonight = load(tmp_path / "s"), table[table.cutoff == night].drop(columns="y")
        intervals.update(table.loc[table.ds == night, ["unique_id", "ds", "y"]].drop_duplicates())
        for _ in range(2):
            assert_allclose(intervals.predict_interval(tonight), whole[table.cutoff == night], rtol=1e-9)
        save(intervals, tmp_path / "s")
    judged = ((table.ds < 40) & np.isfinite(whole[:, 0, 0])).to_numpy()
    assert intervals.coverage_by_series().covered.sum() == covered(table.y[judged], whole[judged, :, 0]).sum()
    assert ((whole[:, 0, 0] <= whole[:, 0, 1]) & (whole[:, 1, 1] <= whole[:, 1, 0])).all()


def test_a_revised_actual_replaces_its_verdicts():
    table = panel()
    intervals = ForecastIntervals().fit(table)
    before, actuals = intervals.coverage_by_horizon(), table[table.ds == 55].drop_duplicates("unique_id")
    misses = intervals.book_.panel.horizons[1].misses[0]
    wrong = intervals.update(actuals.assign(y=-5.0)).coverage_by_horizon()
    assert wrong.n_rows.equals(before.n_rows)
    assert 0 < before.covered[1] - wrong.covered[1] == intervals.book_.panel.horizons[1].misses[0] - misses
    assert intervals.update(actuals).coverage_by_horizon().covered.equals(before.covered)


def test_a_cutoff_that_has_been_passed_gets_no_bounds():
    table = panel()
    with pytest.warns(UserWarning, match="1 of 2 forecasts get no bounds"):
        bounds = ForecastIntervals().fit(table).predict_interval(table.iloc[[30, -1]])
    assert np.isnan(bounds[0]).all()
    assert_array_equal(bounds[1], replay(table)[-1])


def test_a_new_series_borrows_on_its_own_scale():
    table = panel()
    intervals = ForecastIntervals().fit(table)
    new = pd.DataFrame({"unique_id": ["small", "large"], "cutoff": 60, "ds": 61, "forecast": [1.0, 1e6]})
    widths = np.ptp(intervals.predict_interval(new), axis=1)
    assert widths / new.forecast.to_numpy() == pytest.approx([0.04, 0.04], rel=0.4)
    scaled = table.assign(
        **{name: table[name] * np.where(table.unique_id == 3, 1024, 1) for name in ("y", "forecast")}
    )
    assert_allclose(
        replay(scaled), replay(table) * np.where(table.unique_id == 3, 1024, 1)[:, None], rtol=1e-9
    )


def test_intermittent_demand_gets_whole_bounds_that_hold():
    table, rng = panel(60, 100, 1), np.random.default_rng(0)
    rates = np.geomspace(0.01, 2, 60)[table.unique_id] * (table.unique_id > 0)
    table = table.assign(forecast=rates, y=rng.poisson(rates))
    bounds, y = replay(table)[table.cutoff >= 20], table.y[table.cutoff >= 20]
    assert_array_equal(bounds, np.round(bounds).clip(0, 9))
    assert covered(y, bounds).mean() == pytest.approx(0.9, abs=4 * (0.09 / len(y)) ** 0.5)


@pytest.mark.parametrize("frequency", ["h", "D", "B", "W", "MS", "ME", "QS", "YS"])
def test_dates_count_steps_as_numbers_do(frequency):
    table, dates = panel(3, 25), pd.date_range("2021-03-01", periods=30, freq=frequency, tz="Europe/Paris")
    dated = table.assign(ds=dates[table.ds], cutoff=dates[table.cutoff])
    assert (
        ForecastIntervals()
        .fit(dated)
        .recent()
        .horizon.equals(ForecastIntervals().fit(table).recent().horizon)
    )


def test_other_layouts_give_the_same():
    table, dates = panel(3, 25), pd.date_range("2021-03-01", periods=30)
    table = table.assign(ds=dates[table.ds], cutoff=dates[table.cutoff])
    expected, one = replay(table), table[table.unique_id == 0]
    assert_array_equal(
        replay(
            table.rename(columns={"forecast": "Theta"}).assign(**{"Theta-lo-80": 0}).set_index("unique_id")
        ),
        expected,
    )
    assert_array_equal(replay(pl.from_pandas(table).cast({"ds": pl.Date})), expected)
    assert_array_equal(
        replay(table.astype({"ds": str}).assign(shop="a"), series=["shop", "unique_id"]), expected
    )
    prophet = one.drop(columns="unique_id").rename(columns={"forecast": "yhat"}).assign(yhat_lower=0)
    assert_array_equal(replay(prophet, forecast="yhat"), replay(one))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(columns="cutoff"), "no column 'cutoff'"),
        (lambda t: t.rename(columns={"forecast": "a"}).assign(b=1), "any of 'a', 'b'"),
        (lambda t: t.assign(cutoff=t.ds), "after its cutoff"),
        (lambda t: t.assign(forecast=t.forecast.where(t.index != 7)), "missing in row 7"),
        (lambda t: t.assign(y="many"), "not a finite number in row 0"),
        (lambda t: t.assign(y=np.nan), "No row has an actual"),
        (lambda t: t.assign(ds="03/04/2020"), "neither step numbers"),
        (lambda t: t.assign(ds=pd.Timestamp("2020-01-01")), "one holds dates"),
        (lambda t: t.drop(columns="unique_id"), "another forecast for the same series"),
    ],
)
def test_a_bad_table_is_explained_and_changes_nothing(spoil, message):
    intervals = ForecastIntervals().fit(panel(2, 20))
    book = intervals.book_
    with pytest.raises(InputError, match=message):
        intervals.fit(spoil(panel(2, 20)))
    assert intervals.book_ is book


def test_too_few_errors_give_infinite_bounds_and_still_a_page():
    with pytest.warns(InfiniteIntervalWarning, match="9 errors must be known"):
        assert np.isinf(replay(panel(1, 3, 1))).all()
    assert "No interval can be judged" in forecast_page(ForecastIntervals().fit(panel(1, 3, 1))).to_html()


@pytest.mark.parametrize("rate", [0, 0.02])
def test_series_that_are_mostly_zero_do_not_disturb_the_others(rate):
    table, rng = panel(40, 100, 1), np.random.default_rng(0)
    rates = np.where(table.unique_id < 10, 20, rate)
    table = table.assign(forecast=rates, y=rng.poisson(rates))
    healthy = (table.unique_id < 10).to_numpy()
    later = (table.cutoff[healthy] >= 20).to_numpy()
    together, alone = replay(table)[healthy][later], replay(table[healthy])[later]
    assert np.abs(np.ptp(together, axis=1) - np.ptp(alone, axis=1)).mean() < 1


@pytest.mark.parametrize(
    ("frequency", "late"),
    [("MS", pd.offsets.MonthEnd()), ("QS", pd.offsets.QuarterEnd()), ("D", pd.Timedelta("22h"))],
)
def test_a_cutoff_between_two_steps_counts_from_the_earlier(frequency, late):
    table, dates = panel(3, 25), pd.date_range("2021-01-01", periods=30, freq=frequency)
    table = table.assign(ds=dates[table.ds], cutoff=dates[table.cutoff])
    assert_array_equal(replay(table.assign(cutoff=table.cutoff + late)), replay(table))


def test_each_horizon_of_one_series_finds_its_own_size():
    table, rng = panel(1, 90, 8), np.random.default_rng(0)
    table = table.assign(cutoff=8 * table.cutoff, ds=7 * table.cutoff + table.ds, forecast=0.0)
    quiet = (table.ds - table.cutoff).isin([3, 4]).to_numpy()
    widths = np.ptp(
        replay(table.assign(y=rng.normal(size=len(table)) * np.where(quiet, 1, 5)))[-160:], axis=1
    )
    assert widths[quiet[-160:]].mean() < 0.4 * widths[~quiet[-160:]].mean()
