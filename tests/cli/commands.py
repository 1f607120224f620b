"""What the tests of `plan`, `fit` and `predict` share."""

import csv
import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np
import pandas as pd

from tightsplit.cli import main

QUICK = ("--model", "linear", "--shape", "absolute")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def table(self):
        added = ("prediction", "lower", "upper", "y_")  # older pandas does not read floats exactly
        names = next(csv.reader(io.StringIO(self.out)))
        exact = {name: _exactly for name in names if name.startswith(added) and "unfamiliar" not in name}
        return pd.read_csv(io.StringIO(self.out), converters=exact)


def _exactly(cell):
    return cell if not cell or (cell.isalpha() and cell != "inf") else float(cell)


def attempt(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    out.flush()
    return Result(status, out.buffer.getvalue().decode(), err.getvalue())


def run(*arguments):
    result = attempt(*arguments)
    assert result.status == 0, result.err
    return result


def refusal(*arguments):
    """The one message with which a command fails."""
    result = attempt(*arguments)
    assert result.status == 1, result
    assert result.err.count("Error") == 1, result.err
    assert "TRACEBACK" not in result.err.upper()
    return result.err


def sales(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    size, shop = rng.normal(size=n_rows).round(4), rng.choice(["007", "012", "113"], n_rows)
    noise = np.where(shop == "007", 3, 0.5) * rng.normal(size=n_rows)
    return pd.DataFrame({"size": size, "shop": shop, "price": (20 + 2 * size + noise).round(4)})


def saved(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


def fit(frame, folder, *options):
    """The model file of these rows, and what `fit --json` said."""
    model = folder / "model"
    return model, run(
        "fit", saved(frame, folder / "old.csv"), "-t", "price", "-o", model, "--json", *options
    ).json
