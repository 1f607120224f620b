import io
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from cli.commands import QUICK, attempt, fit, refusal, run, sales, saved

import tightsplit
from tightsplit.cli._terminal import progress


def test_help_imports_nothing_heavy():
    code = "import sys; from tightsplit.cli import main; main(['fit', '--help']); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "--prediction-column" in printed
    assert not {"numpy", "pandas", "sklearn", "matplotlib"} & set(printed.split())


def test_version_and_wrong_usage():
    assert run("--version").out == f"tightsplit {tightsplit.__version__}\n"
    assert attempt("fit", "--no-such-option").status == 2
    assert "absent.csv: No such file" in refusal("plan", "absent.csv", "-t", "y")


def test_control_codes_never_reach_the_terminal(tmp_path):
    data = saved(sales(60).rename(columns={"price": "\x1b[2J[red]"}), tmp_path / "\x1b]0;.csv")
    result = run("plan", data, "-t", "3", *QUICK)
    assert "\x1b" not in result.out + result.err + refusal("plan", data, "-t", "none")
    assert "[2J[red]" in result.out


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_loses_nothing(tmp_path, monkeypatch, stop):
    model, _ = fit(sales(60), tmp_path, *QUICK)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(stop))
    result = attempt("fit", tmp_path / "old.csv", "-t", "price", "-o", model, *QUICK, "--seed", "1")
    signal.signal(signal.SIGINT, previous)
    assert (result.status, result.err) == (130, "Interrupted. Nothing was changed.\n")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream)
    with progress("Reading [red]", unit="rows") as advance:
        advance(1500)
    assert "Reading [red] 1,500 rows" in stream.getvalue() if terminal else not stream.getvalue()


def test_processes_and_a_cluster_give_the_serial_result(tmp_path):
    distributed = pytest.importorskip("distributed")
    rows = sales(200)

    def intervals(*options):
        path, _ = fit(rows, tmp_path, "-m", "forest", "--param", "n_estimators=3", *options)
        return tightsplit.load(path).predict_interval(rows)

    serial = intervals()
    np.testing.assert_array_equal(intervals("--jobs", "2"), serial)
    assert not np.array_equal(intervals("--seed", "1"), serial)
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None, protocol="tcp://",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:  # fmt: skip
        np.testing.assert_array_equal(intervals("--scheduler", cluster.scheduler_address), serial)
        # Three or four pilots and three folds, with their data; not the trees and columns inside each.
        assert 0 < cluster.scheduler.n_tasks <= 30


def test_demo(tmp_path):
    result = run("demo", "--repeats", "2", "--plot", tmp_path / "demo.png", "--json").json
    assert result["plan"]["n_rows"] == 2_000
    spread = np.sqrt((0.09 / 8_920 + 0.09 / 100) / 2)  # of testing, and of a small calibration set
    for figures in result["held_out"].values():
        assert figures["coverage"] == pytest.approx(0.9, abs=3 * spread)
    usual, _, ours = result["held_out"].values()
    assert ours["mean_width"] < usual["mean_width"]
    assert ours["mountain_coverage"] > usual["mountain_coverage"]
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
