import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge

from tightsplit import ConformalClassifier, ConformalRegressor, CrossConformalRegressor, metrics
from tightsplit.audit import audit_model
from tightsplit.report import audit_page, fit_page, plan_page

RNG = np.random.default_rng(0)
X_ALL = RNG.normal(size=(500, 2))
Y_ALL = X_ALL[:, 0] + RNG.normal(size=500)
X, Y, X_NEW, Y_NEW = X_ALL[:300], Y_ALL[:300], X_ALL[300:], Y_ALL[300:]
HOSTILE = '<script>alert("$x$")</script>&\x1b価格'
SHOWN = '<script>alert("$x$")</script>&\\x1b価格'


def regressor(estimator=None, **options):
    options = {"interval_shape": "absolute", "random_state": 0} | options
    return ConformalRegressor(Ridge() if estimator is None else estimator, **options)


MODEL = regressor().fit(X, Y)


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def words(page):
    return " ".join([page.answer, *(text for part in (page, *page.sections) for _, text in part.points)])


def titles(page):
    return [plot.axes.get_title("left") for section in page.sections for plot in section.plots]


def test_the_plan_page_leads_with_the_split_its_reason_and_its_gain():
    plan = MODEL.plan_
    page = plan_page(plan)
    assert page.answer == f"Train on {plan.n_train} rows and calibrate on {plan.n_calibration}."
    assert plan.reason in words(page)
    assert re.search(f"{abs(plan.gain_over(0.5)):.1%} (shorter|longer) than at 50/50", words(page))
    assert all(sentence in words(page) for sentence in plan.guarantee())


def test_calibration_rows_are_named_as_such_wherever_they_are_measured():
    page = fit_page(MODEL, pd.DataFrame(X).to_numpy(), pd.Series(Y, index=[0] * 300))
    section = page.sections[-1]
    rows = MODEL.plan_.calibration_indices
    hits = metrics.covered(Y[rows], MODEL.predict_interval(X[rows])).sum()
    assert section.table[1][1] == f"{hits} of {len(rows)}"
    assert "set the threshold" in section.caution
    assert all("calibration rows" in plot.caption for plot in [*page.sections[0].plots, *section.plots])


def test_unseen_rows_are_all_measured_at_every_level():
    model = regressor(confidence_level=[0.8, 0.9]).fit(X, Y)
    page = fit_page(model, X_NEW, Y_NEW, unseen=True, by=pd.Series(X_NEW[:, 1], name="age"))
    hits = metrics.covered(Y_NEW, model.predict_interval(X_NEW)).sum(axis=0)
    assert [row[:2] for row in page.sections[-1].table[1:]] == [
        ["80%", f"{hits[0]} of 200"],
        ["90%", f"{hits[1]} of 200"],
    ]
    assert not page.sections[-1].caution
    assert {"Coverage against level", "Coverage by age"} <= set(titles(page))


def test_other_rows_are_not_taken_for_the_fitted_table():
    with pytest.raises(ValueError, match="unseen=True"):
        fit_page(MODEL, X_NEW, Y_NEW)
    with pytest.raises(ValueError, match="fitted"):
        fit_page(regressor())


def test_cross_conformal_measures_no_coverage_on_its_own_rows():
    model = CrossConformalRegressor(Ridge(), cv=5).fit(X, Y)
    page = fit_page(model, X, Y)
    assert "at least" not in page.answer
    assert not any(section.table for section in page.sections)
    assert fit_page(model, X_NEW, Y_NEW, unseen=True).sections[-1].table


@pytest.mark.filterwarnings("ignore::tightsplit.InfiniteIntervalWarning")
@pytest.mark.parametrize(
    ("model", "arguments", "phrase"),
    [
        (regressor(split="chronological"), {}, "with no guarantee"),
        (regressor(), {"groups": np.arange(300) // 3}, "new groups"),
        (regressor(), {"likelihood_ratio": np.exp(X[:, 0] / 3)}, "shifted rows"),
        (regressor(), {"strata": X[:, 0] > 0}, "in each stratum"),
        (regressor(FrozenEstimator(Ridge().fit(X_NEW, Y_NEW))), {}, "must never have seen"),
        (regressor(confidence_level=0.999), {}, "too few rows"),
        (regressor(interval_shape="asymmetric", lower_tail_share=0), {}, "Asymmetric"),
        (CrossConformalRegressor(Ridge(), 0.999), {}, "too few rows"),
    ],
)
def test_the_answer_promises_only_what_holds(model, arguments, phrase):
    conditions = {name: values for name, values in arguments.items() if name != "groups"}
    page = fit_page(model.fit(X, Y, **arguments), X, Y, **conditions)
    assert phrase in words(page)
    assert page.alarming == (phrase == "too few rows")


def test_a_page_is_one_file_in_which_users_text_stays_text(tmp_path, recwarn):
    labels = np.array([HOSTILE, "plain"], dtype=object)[(Y > 0).astype(int)]
    model = ConformalClassifier(LogisticRegression(), random_state=0).fit(X, labels)
    page = fit_page(model, X, labels, target=HOSTILE, notes=[HOSTILE, "\ud800"])
    page.save(tmp_path / "page.html")
    parsed = Parsed((tmp_path / "page.html").read_text("utf-8"))
    assert not parsed.tags & {"script", "link", "a", "iframe"}
    assert parsed.text.count(SHOWN) >= 3
    assert all(link.startswith("data:image/svg+xml;base64,") for link in parsed.links)
    drawn = [ElementTree.fromstring(base64.b64decode(link.split(",")[1])) for link in parsed.links]
    assert any(SHOWN[:30] in "".join(svg.itertext()) for svg in drawn)
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_a_page_is_the_same_each_time():
    assert plan_page(MODEL.plan_).to_html() == plan_page(MODEL.plan_).to_html()


def test_a_failed_audit_names_the_segment():
    site = np.where(X_NEW[:, 1] > 1, "<far>", "near")
    drifted = Y_NEW + 9 * (site == "<far>")
    page = audit_page(audit_model(MODEL, X_NEW, drifted, by=site))
    assert page.alarming
    assert "FAILED" in page.answer
    assert "“<far>”: 0.0% covered" in Parsed(page.to_html()).text


def test_an_audit_without_rows_shows_no_coverage():
    page = audit_page(audit_model(MODEL))
    assert not page.alarming
    assert not titles(page)
    assert page.sections[0].table[1][2] == str(MODEL.plan_.n_calibration + 1)
