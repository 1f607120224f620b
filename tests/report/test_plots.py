import io
from dataclasses import replace
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.integrate import trapezoid

from tightsplit import report
from tightsplit.audit import check_coverage
from tightsplit.diagnostics import CoverageTable
from tightsplit.planning import LengthCurve, SplitPlan
from tightsplit.report._style import BLUE, RED

SIZES = np.arange(9, 400)
CURVE = LengthCurve(SIZES, 10 + ((SIZES - 99) / 200) ** 2)
PLAN = SplitPlan(np.arange(301), np.arange(301, 400), (0.9,), "Because.", curve=CURVE)
TABLE = CoverageTable("site", ["a", "b"], np.array([100, 100]), np.array([88, 60]))
SHAPE = SimpleNamespace(name="scaled", candidate_widths={"absolute": 10.0, "scaled": 8.0})

PLOTS = {
    report.plot_plan: (PLAN,),
    report.plot_coverage_law: (PLAN,),
    report.plot_candidate_widths: (SHAPE,),
    report.plot_residuals: (SimpleNamespace(residuals_=np.arange(30.0), confidence_level=0.9),),
    report.plot_coverage: (TABLE, 0.9),
    report.plot_coverage_by_level: (replace(TABLE, labels=[0.9, 0.6]),),
    report.plot_intervals: ([1, 5], [[0, 2], [0, 4]]),
    report.plot_bands: (check_coverage([True] * 9 + [False], 0.9, 99),),
}


def texts(ax):
    return [text.get_text() for text in (*ax.texts, *(ax.get_legend().texts if ax.get_legend() else ()))]


@pytest.mark.parametrize("plot", PLOTS)
def test_draws_on_the_given_axes_and_touches_no_setting(plot):
    before, ax = matplotlib.rcParams.copy(), Figure().subplots()
    assert plot(*PLOTS[plot], ax=ax) is ax
    assert ax.has_data()
    assert plot(*PLOTS[plot]).figure is not ax.figure
    assert matplotlib.rcParams.copy() == before


def test_the_plan_marks_its_choice_and_the_usual_splits_in_view():
    ax = report.plot_plan(PLAN)
    marks = [line.get_xydata()[0] for line in ax.lines if len(line.get_xydata()) == 1]
    np.testing.assert_allclose(marks, [[301 / 400, 10], [0.5, CURVE.at(200)], [0.8, CURVE.at(80)]])
    assert all(ax.viewLim.contains(*mark) for mark in marks)


def test_a_plan_without_a_curve_is_a_divided_bar():
    assert [bar.get_width() for bar in report.plot_plan(replace(PLAN, curve=None)).patches] == [301, 99]


def test_the_law_is_a_density_with_mean_k_over_n_plus_one():
    x, density = report.plot_coverage_law(PLAN).lines[0].get_data()
    assert trapezoid(density, x) == pytest.approx(1, abs=1e-3)
    assert trapezoid(x * density, x) == pytest.approx(90 / 100, abs=1e-3)


@pytest.mark.parametrize(
    "change",
    [
        {"weighted": True},
        {"chronological": True},
        {"group_counts": (30, 10)},
        {"confidence_levels": (0.999,)},
    ],
)
def test_no_law_is_drawn_where_none_holds(change):
    ax = report.plot_coverage_law(replace(PLAN, **change))
    assert not ax.lines
    assert texts(ax)


def test_only_a_range_wholly_below_the_level_is_red():
    points = report.plot_coverage(TABLE, 0.9).collections[-1]
    assert [to_hex(colour).upper() for colour in points.get_facecolor()] == [BLUE, RED]
    np.testing.assert_allclose(points.get_offsets()[:, 0], [0.88, 0.6])


def test_candidates_are_compared_with_the_constant_width():
    assert texts(report.plot_candidate_widths(SHAPE)) == ["10", "8 (-20%)"]


def test_of_many_intervals_some_are_drawn_and_all_are_counted():
    y = np.arange(1000.0)
    intervals = np.column_stack([np.where(y % 10 == 0, y + 1, -np.inf), y + 2])
    ax = report.plot_intervals(y, intervals, y)
    assert texts(ax) == ["prediction", "900 covered", "100 missed"]
    bars = np.array(ax.collections[0].get_segments())
    assert bars.shape == (150, 2, 2)
    assert np.isfinite(bars).all()


def test_of_many_bands_the_failing_one_is_drawn():
    segment = np.repeat(np.arange(60), 30)
    ax = report.plot_bands(check_coverage(segment != 59, 0.9, 999, by=segment))
    assert "90%, 59" in [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize("label", [r"$\nonsense{$", "$5 to $10", "_hidden", "a\x00\x1b\n\u202eb", "x" * 5000])
def test_users_text_stays_text(label):
    table = replace(TABLE, by=label, labels=[label, "b"])
    for ax in (report.plot_coverage(table, 0.9), report.plot_intervals([1], [[0, 2]], target=label)):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(svg := io.StringIO(), format="svg")
        assert ascii(label[:20])[1:-1].replace("\\\\", "\\") in svg.getvalue()
