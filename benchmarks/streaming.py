"""`tightsplit predict` against reading, predicting and writing with pandas alone, in time and peak memory.

Each runs in a process of its own, start-up included, on a synthetic table of eight numbers and a category.
pandas reads the whole file, calls the same saved model, and writes the same columns. "Intervals" is that
model's `predict` and `predict_interval`; "predictions" is `predict` alone, with a constant either side.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

BLOCK = 250_000
MAKE_TABLE = f"""
import sys, numpy as np, pandas as pd
from tightsplit.io.tables._writing import table_writer
path, n_rows = sys.argv[1], int(sys.argv[2])
rng = np.random.default_rng(n_rows)
with table_writer(path) as write:
    for start in range(0, n_rows, {BLOCK}):
        size = min({BLOCK}, n_rows - start)
        rows = pd.DataFrame(rng.normal(size=(size, 8)).round(5)).add_prefix("x")
        rows["kind"] = rng.choice(["north", "south", "east", "west"], size)
        noise = np.exp(rows.x2 / 2) * rng.normal(size=size)
        write(rows.assign(y=(rows.x0 + np.sin(2 * rows.x1) + (rows.kind == "east") + noise).round(5)))
"""
WITH_PANDAS = """
import sys, pandas as pd, tightsplit
model, source, output, work = tightsplit.load(sys.argv[1]), *sys.argv[2:]
rows = pd.read_csv(source) if source.endswith(".csv") else pd.read_parquet(source)
X = rows.drop(columns="y")
rows["prediction"] = prediction = model.predict(X)
bounds = prediction - 1, prediction + 1
if work == "intervals":
    bounds = model.predict_interval(X, prediction=prediction).T
rows["lower"], rows["upper"] = bounds
rows.to_csv(output, index=False) if output.endswith(".csv") else rows.to_parquet(output)
"""


def run(*arguments):
    """Wall-clock seconds, CPU seconds and peak megabytes of one Python process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(errors.decode())
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=float, nargs="+", default=[1e6, 1e7])
    parser.add_argument("--formats", nargs="+", default=["csv", "parquet"], choices=["csv", "parquet"])
    parser.add_argument("--model", default="boosting")
    parser.add_argument("--shape", default="auto")
    parser.add_argument("--baselines", nargs="+", default=["intervals"], choices=["intervals", "predictions"])
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        training, model = Path(folder, "training.csv"), Path(folder, "model")
        run("-c", MAKE_TABLE, training, 5000)
        method = ["--model", options.model, "--shape", options.shape]
        run("-m", "tightsplit", "fit", training, "--target", "y", "--output", model, *method)
        print(f"{'rows':>11} {'format':8} {'program':20}  wall s   CPU s  peak MB  ours/theirs")
        for n_rows in map(int, options.rows):
            for suffix in options.formats:
                source, output = Path(folder, f"new.{suffix}"), Path(folder, f"out.{suffix}")
                run("-c", MAKE_TABLE, source, n_rows)
                ours = run("-m", "tightsplit", "predict", model, source, "--output", output)
                results = {"tightsplit": ours}
                for work in options.baselines:
                    results[f"pandas, {work}"] = run("-c", WITH_PANDAS, model, source, output, work)
                for name, (wall, cpu, peak) in results.items():
                    figures = f"{wall:7.1f} {cpu:7.1f} {peak:8.0f} {ours[0] / wall:12.2f}"
                    print(f"{n_rows:11,} {suffix:8} {name:20} {figures}", flush=True)
                source.unlink()


if __name__ == "__main__":
    main()
