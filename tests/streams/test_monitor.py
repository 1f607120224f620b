import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge

from tightsplit import (
    ConformalClassifier,
    ConformalRegressor,
    CrossConformalRegressor,
    Monitor,
    OnlineConformalRegressor,
    load,
    save,
)
from tightsplit.core._martingale import Martingale, Pool
from tightsplit.streams._watches import ON_COLUMNS, ON_DIRECTIONS, ON_SIZES


def rows(n, seed, noise=1.0, bias=0.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.normal(size=n), "visits": rng.poisson(1, n), "shop": rng.choice(3, n)})
    return X, X["size"] + bias + noise * rng.normal(size=n)


def fitted(seed=0):
    return ConformalRegressor(Ridge(), split=0.5, interval_shape="absolute", random_state=0).fit(
        *rows(800, seed)
    )


@pytest.mark.parametrize("bets", [ON_SIZES, ON_DIRECTIONS, ON_COLUMNS])
def test_every_bet_is_fair(bets):
    z = np.linspace(-8, 12, 200_001)
    gains = np.exp(bets.log_gains(stats.norm.sf(z))) @ stats.norm.pdf(z) * (z[1] - z[0])
    assert gains == pytest.approx(1, abs=2e-3)


def test_p_values_are_those_of_a_growing_pool_and_the_capital_is_the_stated_sum():
    rng = np.random.default_rng(0)
    old, new, draws = rng.poisson(9, 50) * 1.0, rng.poisson(10, 600) * 1.0, rng.random(600)
    _, path, p_values = Martingale.starting(Pool.of(old), ON_DIRECTIONS).after(new, draws)
    pools = [np.append(old, new[: step + 1]) for step in range(600)]
    expected = [
        (np.sum(pool > pool[-1]) + u * np.sum(pool == pool[-1])) / len(pool)
        for pool, u in zip(pools, draws, strict=True)
    ]
    assert p_values == pytest.approx(expected)
    left, gains = (1 + np.arange(601) / 50) ** -0.2, np.exp(ON_DIRECTIONS.log_gains(p_values))
    staked = sum((left[k] - left[k + 1]) * gains[:, k:].prod(axis=1).mean() for k in range(600))
    assert np.exp(path[-1]) == pytest.approx(staked + left[-1])


def test_false_alarms_keep_to_their_rate():
    """At a rate this high, some must sound too. Each stream has its own model, as the guarantee assumes."""
    alarms = 0
    for seed in range(150):
        X, y = rows(700, seed)
        model = ConformalRegressor(interval_shape="absolute").fit(
            X[:100], y[:100], prediction=X["size"][:100]
        )
        alarms += Monitor(model, 0.4, seed).update(X[100:], y[100:], prediction=X["size"][100:]).alarm_
    assert 0 < alarms <= stats.binom.ppf(1 - 1e-4, 150, 0.4)


@pytest.mark.parametrize("calm", [0, 20_000])
@pytest.mark.parametrize(("change", "advice"), [({"noise": 1.7}, "recalibrate"), ({"bias": 1.5}, "refit")])
def test_it_finds_a_change_soon_however_long_the_calm(calm, change, advice):
    monitor = Monitor(fitted()).update(*rows(calm, 1))
    assert not monitor.alarm_
    monitor.update(*rows(400, 2, **change))
    assert calm <= monitor.alarm_row_ < calm + 100
    assert abs(monitor.began_row_ - calm) < 40
    assert (monitor.advice_, monitor.moved_) == (advice, {})


@pytest.mark.parametrize(
    ("move", "how"),
    [
        (lambda x: x + 1, "has risen"),
        (lambda x: x - 1, "has fallen"),
        (lambda x: 3 * x, "varies more"),
        (lambda x: x.where(x.index % 3 > 0), "is blank more often"),
    ],
)
def test_without_labels_it_names_the_column_that_moved(move, how):
    X, _ = rows(300, 1)
    monitor = Monitor(fitted()).update(X.assign(size=move(X["size"])))
    assert (monitor.moved_, monitor.advice_) == ({"size": how}, "get labels")
    assert f"Column 'size' {how}." in monitor.summary()


def test_batches_files_and_repeats_change_nothing(tmp_path):
    X, y = rows(600, 1, noise=np.repeat([1, 2], 300))
    whole, parts = Monitor(fitted()).update(X, y), Monitor(fitted())
    parts.update(X[:250]).update(X[:250]).update(X[:100], y[:100]).update(
        X[:400], y[:400].where(y.index[:400] < 320)
    )
    save(parts, tmp_path / "s")
    parts = load(tmp_path / "s").update(X, y).update(X, y)
    assert whole.alarm_
    assert parts.to_dict() == whole.to_dict()


def test_recalibrating_ends_the_alarm():
    def later(seed):
        X, y = rows(500, seed, noise=2)
        return X.assign(visits=X.visits + 2), y

    monitor = Monitor(fitted()).update(*later(1))
    assert monitor.alarm_
    monitor.model.recalibrate(*later(2))
    assert not monitor.update(*later(3)).alarm_


def test_it_watches_classes_and_cv_plus_and_refuses_what_it_cannot():
    (X, y), (new, truth) = rows(600, 0, noise=0.3), rows(600, 1, noise=np.repeat([0.3, 3], 300))
    classes = Monitor(ConformalClassifier(LogisticRegression(), random_state=0).fit(X, y > 0)).update(
        new, truth > 0
    )
    cross = Monitor(CrossConformalRegressor(Ridge(), random_state=0).fit(X, y)).update(new, truth)
    assert all(300 <= each.alarm_row_ < 400 for each in (classes, cross))
    with pytest.raises(ValueError, match="groups"):
        Monitor(ConformalRegressor(Ridge(), interval_shape="absolute").fit(X, y, groups=np.arange(600) // 2))
    with pytest.raises(ValueError, match="follows drift"):
        Monitor(OnlineConformalRegressor(Ridge()).fit(X, y))
    with pytest.raises(TypeError, match="fitted"):
        Monitor(ConformalRegressor())


def test_a_rolling_export_counts_each_row_once():
    (X, y), rolling = rows(500, 1), Monitor(fitted())
    for start in range(0, 201, 10):
        rolling.update(X[start : start + 300], y[start : start + 300])
    assert (rolling.readings_.n_rows, rolling.readings_.n_labelled) == (500, 500)
