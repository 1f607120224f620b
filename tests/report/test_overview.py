"""The first screen answers with the right figures."""

import pickle
from html import unescape

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from tightsplit import (
    ConformalClassifier,
    ConformalRegressor,
    CrossConformalRegressor,
    OnlineConformalRegressor,
)
from tightsplit.overview._words import rounded
from tightsplit.report import fit_page

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(3000, 3)), columns=["signal", "spread", "nothing"])
Y = pd.Series(100 * X["signal"] + 10 * np.exp(X["spread"] / 2) * RNG.normal(size=3000), name="price")


def answers(page):
    return dict(page.points)


def test_the_figures_are_those_of_the_calibration_rows():
    model = ConformalRegressor(Ridge(), interval_shape="scaled", random_state=0).fit(X, Y)
    page, rows = fit_page(model, X, Y), model.plan_.calibration_indices
    error, guess = (
        np.abs(Y[rows] - centre).mean() for centre in (model.predict(X.iloc[rows]), Y[rows].median())
    )
    width = np.median(np.diff(model.predict_interval(X.iloc[rows])))
    assert [fact.value for fact in page.facts] == [rounded(error, error), rounded(width, width)]
    assert answers(page)["How good is it?"].endswith(f"off by {rounded(guess, guess)}.")
    prediction, uncertainty = answers(page)["What drives it?"].splitlines()
    assert "most on signal" in prediction
    assert "most on spread" in uncertainty
    assert "nothing" not in prediction
    for example in answers(page)["For example"].splitlines():
        assert example.endswith(f"it was {rounded(Y[int(example.split()[1])], width)}.")
    assert [section.folded for section in page.sections] == [False, True, True]


def test_one_width_for_all_shows_where_it_fails():
    model = ConformalRegressor(Ridge(), interval_shape="absolute", random_state=0).fit(X, Y)
    found = answers(fit_page(model, X, Y))
    assert found["Where not to trust it"].startswith("Take care where spread is above")
    assert found["What drives it?"].endswith("The width depends on no column.")
    assert "help little" in found["Would more rows help?"]


def test_more_rows_help_a_model_that_is_still_learning():
    wide = RNG.normal(size=(200, 80))
    model = ConformalRegressor(Ridge(), interval_shape="absolute", random_state=0).fit(
        wide, wide.sum(axis=1) + RNG.normal(size=200)
    )
    assert (
        "Twice as many rows would make the intervals roughly"
        in answers(fit_page(model))["Would more rows help?"]
    )


@pytest.mark.parametrize(
    "model",
    [
        ConformalRegressor(Ridge(), interval_shape="absolute"),
        CrossConformalRegressor(Ridge(), cv=3),
        OnlineConformalRegressor(Ridge(), interval_shape="absolute"),
        ConformalClassifier(LogisticRegression(), per_class=True),
    ],
)
def test_a_notebook_shows_the_first_screen_from_rows_that_no_copy_holds(model):
    assert "For example" not in model._repr_html_()
    model.set_params(random_state=0).fit(X[:300], Y[:300] if model.task == "regression" else (Y[:300] > 0))
    shown = unescape(model._repr_mimebundle_()["text/html"])
    assert "for price" in shown
    assert "depends most on signal" in shown
    assert "How it was made" not in shown
    content = pickle.dumps(model)
    assert not any(value.tobytes() in content for value in X["nothing"].to_numpy()[:300])
    assert "need labelled rows" in pickle.loads(content)._repr_html_()
