from functools import partial

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

from tightsplit.core import conformal_rank
from tightsplit.experiments import ReLUNetworkRegressor, _studies, make_data, reproduce
from tightsplit.experiments._batches import Batch, run_batches
from tightsplit.experiments._claims import concrete_claims
from tightsplit.experiments._tables import concrete_table
from tightsplit.theory import extrapolate_share

CONCRETE = make_data(1030, "f1", random_state=0)


@pytest.fixture(autouse=True)
def _brief_training(monkeypatch):
    monkeypatch.setattr(_studies, "ReLUNetworkRegressor", partial(ReLUNetworkRegressor, width=4, epochs=3))


def test_the_linear_study_matches_plain_split_conformal():
    study, rng = _studies.STUDIES[0], np.random.default_rng(0)
    column = study.percents(100).index(60)
    pooled = np.array([study.repeat(100, rng)[0, 2, column] for _ in range(150)])
    plain = []
    for _ in range(3000):
        X, y = make_data(100, "linear", "lognormal", rng)
        residuals = y[60:] - X[60:] @ np.linalg.lstsq(X[:60], y[:60])[0]
        plain.append(2 * np.sort(np.abs(residuals))[conformal_rank(40, 0.9) - 1])
    error = np.sqrt(pooled.var() / len(pooled) + np.var(plain) / len(plain))
    assert pooled.mean() == pytest.approx(np.mean(plain), abs=4 * error)


def test_an_interrupted_run_resumes_to_the_same_numbers(tmp_path):
    run = partial(reproduce, [2], concrete=CONCRETE, network_repeats=3)

    def interrupt(done):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(checkpoints=tmp_path, progress=interrupt)
    reported = []
    resumed = run(checkpoints=tmp_path, progress=reported.append)
    assert reported == pytest.approx([2 / 3, 1])
    pd.testing.assert_frame_equal(resumed.tables[2], run().tables[2])


@pytest.mark.parametrize("change", [{"seed": 1}, {"concrete": (CONCRETE[0], CONCRETE[1] + 1)}])
def test_other_settings_never_reuse_a_checkpoint(tmp_path, change):
    run, reported = partial(reproduce, [2], concrete=CONCRETE, network_repeats=2, checkpoints=tmp_path), []
    run()
    run(progress=reported.append, **change)
    assert reported[0] == 0


def draws(*bounds):
    return [Batch("draws", "", lambda rng: rng.random(2), range(*pair), 0, 1) for pair in bounds]


def test_batching_and_workers_change_nothing():
    whole = run_batches(draws((0, 6)), None, 1, None)["draws"]
    with parallel_config(backend="threading"):
        np.testing.assert_array_equal(
            run_batches(draws((0, 1), (1, 4), (4, 6)), None, 3, None)["draws"], whole
        )
    assert len(np.unique(whole)) == 12


@pytest.mark.parametrize("kept", [0, 40, 140])
def test_a_damaged_checkpoint_is_run_again(tmp_path, kept):
    whole = run_batches(draws((0, 6)), tmp_path, 1, None)["draws"]
    (saved,) = tmp_path.iterdir()
    saved.write_bytes(saved.read_bytes()[:kept])
    np.testing.assert_array_equal(run_batches(draws((0, 6)), tmp_path, 1, None)["draws"], whole)


def test_claims_follow_the_curves():
    shares = np.array(_studies.CONCRETE_PERCENTS) / 100
    best = np.array([[0.7, 0.7, 0.7, 0.7, 0.8], [0.5, 0.6, 0.6, 0.95, 0.4]])
    lengths = np.stack([1 + np.abs(shares - best[..., None])] * 2)
    found = list(concrete_claims(concrete_table(lengths, 1030)))
    assert [claim.measured_low for claim in found] == pytest.approx(
        [0.65, 0.65, 0.7, 0.88117, extrapolate_share(0.65, 206, 824, 5), 0.8], abs=1e-4
    )
    assert found[0].measured_high == pytest.approx((0.5 + 0.6 + 0.6 + 0.95) / 4)
    assert (found[2].cost, found[5].cost) == pytest.approx((0.04, 0.08))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"figures": [3]}, "figures 1 and 2"),
        ({"repeats": 1}, "2 or more"),
        ({"concrete": make_data(804, random_state=0)}, "at least 805 rows"),
        ({"concrete": (CONCRETE[0], CONCRETE[1][1:])}, "targets"),
        ({"concrete": (np.full((1030, 2), np.nan), CONCRETE[1])}, "row 0"),
        ({"concrete": (np.full((1030, 2), "a"), CONCRETE[1])}, "must all be numbers"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        reproduce(**{"concrete": CONCRETE} | arguments)


def test_the_spread_of_one_shuffles_pick():
    shares = np.array(_studies.CONCRETE_PERCENTS) / 100
    picks = np.array([0.5, 0.7, 0.9])
    lengths = 1 + np.abs(shares - picks[:, None, None, None]) + np.zeros((3, 2, 5, 1))
    spread = list(concrete_claims(concrete_table(lengths, 1030)))[1]
    assert (spread.measured_low, spread.measured_high) == pytest.approx((0.5, 0.9))
