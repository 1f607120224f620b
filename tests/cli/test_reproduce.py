import json
from functools import partial
from urllib.error import URLError

import pandas as pd
import pytest

from tightsplit.cli import main
from tightsplit.experiments import ReLUNetworkRegressor, _studies, draw_figure1, make_data
from tightsplit.experiments._network import trained_for

FIGURE_2 = ["reproduce", "--figure", "2", "--network-repeats", "2"]


@pytest.fixture(autouse=True)
def concrete(tmp_path, monkeypatch):
    """A stand-in for the data, on disk and behind the OpenML loader, and networks that train briefly."""
    X, y = make_data(1030, "f1", random_state=0)
    table = pd.DataFrame(X.round(4), columns=list("abcde")).assign(strength=y.round(4))
    monkeypatch.chdir(tmp_path)
    table.to_csv("concrete.csv", index=False)
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda **_: (table.iloc[:, :-1], table["strength"]))
    monkeypatch.setattr(_studies, "ReLUNetworkRegressor", partial(ReLUNetworkRegressor, width=4, epochs=3))
    monkeypatch.setattr(_studies, "trained_for", lambda _, *rest: trained_for(3, *rest))
    return table


def test_both_figures_and_their_numbers(tmp_path, capsys):
    assert main(["reproduce", "--quick", "--repeats", "3", "--network-repeats", "2", "--json"]) == 0
    printed = capsys.readouterr()
    assert "100% done" in printed.err
    claims = {claim["claim"]: claim["measured_low"] for claim in json.loads(printed.out)["claims"]}
    assert round(claims["f1: 20% of the interquartile range"], 3) == 0.340
    assert round(claims["f2: 20% of the interquartile range"], 3) == 0.261
    assert round(claims["network: equation 3.1 from 0.6"], 3) == 0.946
    folder = tmp_path / "reproduction"
    assert all((folder / f"figure{n}.png").read_bytes().startswith(b"\x89PNG") for n in (1, 2))
    table = pd.read_csv(folder / "figure1.csv")
    assert table.groupby(["model", "function", "noise", "n"]).ngroups == 87
    assert dict(table.groupby("model")["repeats"].max()) == {
        "linear": 3,
        "kernel": 3,
        "network": 2,
        "minibatch": 2,
    }
    assert table["n_calibration"].min() == 10
    assert table["oracle_length"][0] == 3.2897
    assert len(draw_figure1(table).axes) == 25


def test_a_file_gives_what_the_loader_gives_and_a_second_run_resumes(tmp_path, capsys, concrete):
    assert main(FIGURE_2) == 0
    first = capsys.readouterr().out
    concrete[["strength", *"abcde"]].assign(remark="dry").to_csv(
        "saved.csv", index=False, sep=";", decimal=","
    )
    assert main([*FIGURE_2, "--data", "saved.csv"]) == 0
    second = capsys.readouterr()
    assert "Resuming: 100%" in second.err
    assert second.out == first
    assert "concrete: best share, n = 824" in first
    assert main([*FIGURE_2, "--data", "saved.csv", "--target", "A"]) == 0
    assert "Predicting 'a'" in capsys.readouterr().err


def test_without_a_connection_the_way_out_is_named(tmp_path, capsys, monkeypatch):
    def offline(**_):
        raise URLError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", offline)
    assert main(["reproduce"]) == 1
    assert "--data FILE" in capsys.readouterr().err
    assert not (tmp_path / "reproduction").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.head(100), "at least 805 rows"),
        (lambda table: table.assign(strength="high"), "'strength' is not"),
        (lambda table: table.rename(columns={"strength": "y"}), "--target COLUMN"),
        (lambda table: table.assign(c=table["c"].where(table.index != 3)), "'c' has no value in row 5"),
    ],
)
def test_unusable_data(capsys, concrete, change, message):
    change(concrete).to_csv("bad.csv", index=False)
    assert main([*FIGURE_2, "--data", "bad.csv"]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--output concrete.csv", "must be a folder"),
        ("--target strength", "--data, which was not given"),
        ("--figure 1 --data concrete.csv", "is for Figure 2"),
        ("--data claims.csv --output .", "is read by this command"),
    ],
)
def test_refusals_lose_nothing(tmp_path, capsys, concrete, arguments, message):
    concrete.to_csv("claims.csv", index=False)
    assert main(["reproduce", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert (tmp_path / "claims.csv").read_bytes() == (tmp_path / "concrete.csv").read_bytes()
