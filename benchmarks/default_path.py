"""The speed of intervals whose width follows the row, beside MAPIE's quantile regression around LightGBM."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from cases import argument_parser
from lightgbm import LGBMRegressor
from mapie.regression import ConformalizedQuantileRegressor
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from speed import best_time

from tightsplit import ConformalRegressor

N_FITTED, N_NEW = 10_000, 200_000


def against_quantile_regression(path):
    table = pd.read_csv(path).sample(frac=1, random_state=0)
    y, X = table.pop("target").to_numpy(), table.select_dtypes("number").to_numpy(dtype=float)
    n_fitted = min(N_FITTED, len(y))
    new, X, y, cut = np.resize(X, (N_NEW, X.shape[1])), X[:n_fitted], y[:n_fitted], n_fitted * 4 // 5
    settings = {"n_jobs": 1, "verbose": -1}
    rival = ConformalizedQuantileRegressor(LGBMRegressor(objective="quantile", alpha=0.5, **settings), 0.9)
    rival.fit(X[:cut], y[:cut]).conformalize(X[cut:], y[cut:])
    around = ConformalRegressor(LGBMRegressor(**settings), random_state=0).fit(X, y)
    methods = {
        "MAPIE": rival.predict_interval,
        "around LightGBM": around.predict_interval,
        "default model": ConformalRegressor(random_state=0).fit(X, y).predict_interval,
        "LightGBM alone": around.estimator_.predict,
    }
    times = {
        name: [best_time(partial(call, rows)) for rows in (new, new[:1])] for name, call in methods.items()
    }
    for name, (batch, row) in times.items():
        ratios = times["MAPIE"][0] / batch, times["MAPIE"][1] / row
        print(
            f"{path.stem:12}{name:16}{batch:6.2f} s ({ratios[0]:.2f}x){1e3 * row:7.2f} ms ({ratios[1]:.2f}x)",
            flush=True,
        )


def days(frame):
    return np.asarray(frame, dtype="datetime64[D]").astype(float)


def one_row_with_text_and_dates(n_rows=3000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 6))).add_prefix("x")
    X["shop"], X["kind"] = rng.integers(40, size=n_rows).astype(str), rng.choice(list("abc"), n_rows)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=n_rows), "D")
    y = np.sin(2 * X.x0) + (X.kind == "a") + np.exp(X.x1 / 2) * rng.normal(size=n_rows)
    steps = (OneHotEncoder(handle_unknown="ignore"), ["shop", "kind"]), (FunctionTransformer(days), ["day"])
    own = make_pipeline(make_column_transformer(*steps, remainder="passthrough"), Ridge())
    for library, frame in (("pandas", X), ("polars", pl.from_pandas(X))):
        row, model = frame[:1], ConformalRegressor(own, random_state=0).fit(frame, y)
        default, given = ConformalRegressor(random_state=0).fit(frame, y), model.predict(row)
        on_top, whole = (
            best_time(partial(model.predict_interval, row, prediction=given)),
            best_time(partial(default.predict_interval, row)),
        )
        print(f"One row of {library}: {1e3 * on_top:.2f} ms on top of yours; {1e3 * whole:.2f} ms with ours")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--tables", nargs="*", default=["protein", "california", "kin8nm"])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.tables:
        against_quantile_regression(options.data / "regression" / f"{name}.csv")
    one_row_with_text_and_dates()


if __name__ == "__main__":
    main()
