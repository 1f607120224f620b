import json

import pytest
from scipy import stats

from tightsplit.cli import main
from tightsplit.theory import LeastSquares, PowerLaw, best_split, rows_needed


def answer(capsys, arguments):
    assert main(["theory", *arguments.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_summary(capsys):
    assert main(["theory", "--rows", "300", "--features", "5"]) == 0
    text = capsys.readouterr().out
    assert "Train on 181 rows (60.3%) and calibrate on 119." in text
    assert "Theorem 3.1(b)" in text
    assert text.splitlines()[-1].split()[:3] == ["80/20", "240", "60"]


@pytest.mark.parametrize(
    ("arguments", "rate", "setting"),
    [
        (
            "--features 5 --objective mse -l 95%",
            LeastSquares(5),
            {"objective": "mse", "confidence_level": 0.95},
        ),
        ("--features 5 --noise t:4 --noise-sd 2", LeastSquares(5), {"noise": stats.t(4, scale=2**0.5)}),
        (
            "--features 2 --noise gamma:4 --lower-tail-share 0.2",
            LeastSquares(2),
            {"noise": stats.gamma(4, -2, 0.5), "lower_tail_share": 0.2},
        ),
        ("--model kernel --features 4 --error 0.5 --error-rows 100", PowerLaw(0.5, 2.5), {}),
        ("--model network --features 2 --error 0.5 --error-rows 100", PowerLaw(0.5, 2.5), {}),
        ("--model network --pair 2,4 --pair 3,1 --error 0.5 --error-rows 100", PowerLaw(0.5, 2.5), {}),
        (
            "--model power --decay 1 --error 1 --error-rows 9 --asymmetric",
            PowerLaw(1, 9),
            {"lower_tail_share": 0.5},
        ),
    ],
)
def test_options_reach_the_theory(capsys, arguments, rate, setting):
    found, expected = answer(capsys, f"--rows 5000 {arguments}"), best_split(5000, rate, **setting)
    assert found["n_calibration"] == expected.n_calibration
    assert found["mean_length"] == pytest.approx(expected.length.mean)


def test_rows_needed(capsys):
    assert answer(capsys, "--within 2% --features 8")["n_rows"] == rows_needed(0.02, LeastSquares(8)).n_rows


def test_a_fixed_split_outside_the_theorem_is_left_out(capsys):
    assert list(answer(capsys, "--rows 30 --features 5")["fixed"]) == ["50/50"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--features 5", "one of the two"),
        ("--rows 300", "needs --features"),
        ("--rows 300 --model kernel --features 5", "needs --error, --error-rows"),
        ("--rows 300 --features 5 --decay 1", "no use for --decay"),
        ("--rows 300 --model network --pair 2 --error 1 --error-rows 9", "such as 2,5"),
        ("--rows 300 --model power --decay 1 --error -1 --error-rows 9", "--error must be"),
        ("--rows 300 --model power --decay 900 --error 1 --error-rows 9", "decay"),
        ("--rows 300 --features 5 --noise poisson:3", "continuous distribution"),
        ("--rows 300 --features 5 --noise gamma", "gamma:A"),
        ("--rows 300 --features 5 --noise t:x", "t:DF"),
        ("--rows 300 --features 5 --noise cauchy", "no finite standard deviation"),
        ("--rows 300 --features 5 -l 0.8,0.9", "one value"),
        ("--rows 300 --features 5 -l 0.999", "at least"),
        ("--within 1% --features 5 --objective mse", "cannot go with"),
    ],
)
def test_refusals(capsys, arguments, message):
    assert main(["theory", *arguments.split()]) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out
