"""Time every feature through each interface beside its fastest peer, with peak memory.

Run it with OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 on a quiet machine. Times are the best of a few runs.
Memory is the peak that numpy and Python allocate during one run; for commands, the process's peak.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import speed_jobs as jobs

INTERFACES = {
    "arrays": np.asarray,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": lambda X: pl.DataFrame(X, schema=[f"x{i}" for i in range(X.shape[1])], orient="row"),
}
SECONDS_TO_REPEAT_FOR = 0.3
SECONDS_TO_TRACE = 20  # tracing memory slows a loop in Python tenfold


def best_time(work):
    times = []
    while sum(times) < SECONDS_TO_REPEAT_FOR or (len(times) < 3 and sum(times) < 3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def show(job, rows, interface, seconds, megabytes, peers):
    versus = "  ".join(f"{name} {1e3 * t:,.3f} ({t / seconds:.1f}x)" for name, t in peers.items())
    print(
        f"{job:22}{rows:>10,} {interface:8}{1e3 * seconds:>12,.3f} ms{megabytes:>7,.0f} MB  {versus}",
        flush=True,
    )


def time_library(job, rows, interface):
    contenders = job(rows, INTERFACES[interface])
    ours = contenders.pop("tightsplit")
    peers = {name: best_time(work) for name, work in contenders.items()}
    seconds = best_time(ours)
    megabytes = peak_megabytes(ours) if seconds < SECONDS_TO_TRACE else float("nan")
    show(job.__name__, rows, interface, seconds, megabytes, peers)


def run_command(*words):
    """Seconds and peak megabytes of one process. A launcher keeps this process's memory out of the count."""
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)"
    )
    return tuple(
        map(float, subprocess.check_output([sys.executable, "-c", launcher, *map(os.fspath, words)]).split())
    )


def time_commands(sizes):
    program = Path(sys.executable).with_name("tightsplit")
    mapie = min(run_command(sys.executable, "-c", "import mapie.regression") for _ in range(3))[0]
    show("--help", 0, "CLI", *min(run_command(program, "--help") for _ in range(3)), {"import MAPIE": mapie})
    with tempfile.TemporaryDirectory() as folder:
        table, model, output = (Path(folder) / name for name in ("table.csv", "model", "output.csv"))
        for rows in sizes:
            X, y = jobs.curved(rows)
            INTERFACES["polars"](X).with_columns(y=y).write_csv(table)
            commands = {
                "plan": [table, "--target", "y"],
                "fit": [table, "--target", "y", "--output", model],
                "predict": [model, table, "--output", output],
                "audit": [model],
            }
            for name, words in commands.items():
                show(name, rows, "CLI", *run_command(program, name, *words), {})


def main():
    by_name = {job.__name__: job for job in jobs.JOBS + jobs.AWKWARD_JOBS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=list(by_name), choices=by_name)
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 10_000, 1_000_000])
    parser.add_argument("--interfaces", nargs="+", default=[*INTERFACES, "CLI"], choices=[*INTERFACES, "CLI"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    interfaces = [name for name in arguments.interfaces if name in INTERFACES]
    for job in map(by_name.get, arguments.only if interfaces else []):
        if job in jobs.AWKWARD_JOBS:
            time_library(job, job.rows, "arrays")
            continue
        for rows in arguments.rows:
            for interface in interfaces:
                time_library(job, rows, interface)
    if "CLI" in arguments.interfaces:
        time_commands(arguments.rows)


if __name__ == "__main__":
    main()
