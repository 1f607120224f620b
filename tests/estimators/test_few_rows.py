"""One row of a frame takes a quicker way than a batch, and must get the same answers."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tightsplit import ConformalRegressor, InputError


def orders(n, seed):
    rng = np.random.default_rng(seed)
    moments = pd.Timestamp("1969-06-01") + pd.to_timedelta(rng.integers(0, 10**14 * (1 + seed), n), "us")
    frame = pd.DataFrame(
        {
            "id": [f"order {row}" for row in range(n)],
            "size": rng.normal(size=n),
            "count": rng.integers(5, size=n),
            "rush": rng.random(n) < 0.5,
            "shop": rng.choice([f"shop {code}" for code in range(12 + 3 * seed)], n),
            "code": pd.Categorical(rng.choice([7, 8, 9], n)),
            "placed": moments,
            "zoned": moments.tz_localize("Asia/Tokyo"),
            "written": moments.strftime("%Y-%m-%d %H:%M:%S+02:00"),
            "day": moments.date,
        }
    )
    return frame, frame["size"] ** 2 + frame["rush"] * rng.normal(size=n)


@pytest.fixture(scope="module")
def model():
    return ConformalRegressor(random_state=0).fit(*orders(400, 0))


@pytest.mark.parametrize(
    "convert", [lambda frame: frame, lambda frame: pl.from_pandas(frame.astype({"code": int}))]
)
def test_each_row_alone_gets_the_answers_of_the_batch(model, convert):
    frame = orders(40, 1)[0].iloc[:, ::-1]
    for row, name in enumerate(["size", "shop", "placed", "written", "day"]):
        frame.loc[row, name] = None
    frame = convert(frame)
    for method in (model.predict_interval, model.unfamiliar):
        assert np.array_equal(
            np.concatenate([method(frame[row : row + 1]) for row in range(40)]), method(frame)
        )


@pytest.mark.parametrize(
    "change", [{"size": "large"}, {"written": "2024-13-45"}, {"size": dt.datetime(2024, 1, 1)}]
)
def test_one_bad_row_names_its_column(model, change):
    with pytest.raises(InputError, match=f"column '{next(iter(change))}'"):
        model.predict_interval(orders(1, 1)[0].assign(**change))
