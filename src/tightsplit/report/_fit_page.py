"""The page of a fitted model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..core._rows import Rows
from ..estimators._base import ConformalEstimator
from ..estimators._multi_output import MultiOutputConformalRegressor
from ..estimators._regressor import ConformalRegressor
from ..estimators._risk_controlled import RiskControlledClassifier
from ..overview._overview import Overview
from ..overview._rows import LabelledRows, calibration_part
from ._choices import plot_candidate_widths, plot_residuals
from ._page import Fact, Page, Plot, Section
from ._plan_page import LIMITS, guarantee_points, notes_point, plan_plots, split_points
from ._rows_section import rows_sections

# Learned shapes explain themselves, in their reason.
_MEANINGS = {
    "absolute": "every row gets the same width, around its prediction",
    "asymmetric": "every row gets the same width, with each end set by itself",
    "quantile_models": "the ends follow two quantile models",
    "lac": "a set holds every class that is likely enough, which gives the smallest sets",
    "aps": "a set takes classes, the likeliest first, until they are likely enough together",
    "raps": "a set takes classes, the likeliest first, with a penalty on long sets",
}


def fit_page(
    model: Any,
    X: Rows | None = None,
    y: Any = None,
    *,
    unseen: bool = False,
    strata: Any = None,
    subgroups: Any = None,
    likelihood_ratio: Any = None,
    prediction: Any = None,
    probabilities: Any = None,
    by: Any = None,
    target: str = "",
    title: str = "",
    notes: Sequence[str] = (),
) -> Page:
    """A page that says how good a fitted model is, what drives it and where not to trust it.

    The method is folded below.

    Args:
        model: A fitted estimator.
        X: The table that was last given to `fit` or `recalibrate`. Only its calibration rows are shown, and
            the page says so; CV+ has none. Without rows, the page shows no measured coverage.
        y: Their targets.
        unseen: Set it if X and y are instead rows that the model has never seen.
        strata: The rows' strata, if the model has strata.
        subgroups: Likewise their subgroups.
        likelihood_ratio: Their likelihood ratios, if `fit` was given any.
        prediction: Their predictions, if there is no model. X may then be None.
        probabilities: Likewise, for classes.
        by: A feature of the rows by which to show coverage too.
        target: What is predicted; by default, the name of y's column.
        title: The heading.
        notes: Further sentences for the reader, such as rows that were dropped.

    Returns:
        The page, whose `save` writes one HTML file.
    """
    if not (isinstance(model, ConformalEstimator) and model.__sklearn_is_fitted__()):
        raise ValueError(f"fit_page takes a fitted model; this {type(model).__name__} is not one.")
    target, rows = target or str(getattr(y, "name", None) or ""), None
    if X is not None or y is not None:
        given = {"strata": strata, "subgroups": subgroups, "likelihood_ratio": likelihood_ratio}
        rows = LabelledRows.checked(X, y, by, prediction=prediction, probabilities=probabilities, **given)
        rows = rows if unseen else calibration_part(model, rows)
    page = _first_screen(model, rows, target, notes, unseen=unseen)
    inner = getattr(model, "regressor_", model)
    sections = [_cross_section(model) if model.plan_ is None else _method_section(model, inner)]
    if rows is not None and len(rows.numbers) and (unseen or model.plan_ is not None):
        rows = rows if inner is model else rows.without("strata")
        pictures, evidence = rows_sections(inner, rows, target or "target", unseen=unseen)
        sections = [pictures, *sections, *(replace(each, folded=True) for each in evidence)]
    return replace(page, title=title or page.title, sections=sections)


def first_screen(model: Any) -> Page:
    """The top of that page alone, from the rows that the model holds in memory."""
    inner = getattr(model, "regressor_", model)
    return _first_screen(model, LabelledRows.kept_by(inner), inner._shown.target, (), unseen=False)


def _first_screen(
    model: Any, rows: LabelledRows | None, target: str, notes: Sequence[str], *, unseen: bool
) -> Page:
    overview, guarantee = Overview.of(model, rows, target, unseen=unseen), model.guarantee_
    answers = [each for each in (overview.quality, overview.size) if each is not None]
    facts = [Fact(each.figure, each.meaning) for each in answers if each.meaning]
    questions = ("How good is it?", overview.size_question)
    found = [
        *overview.cautions,
        *overview.weak_spots,
        "Rows unlike these, such as those of a new market or season, can be missed more often.",
    ]
    points = [
        *zip(questions, (each.sentence for each in answers), strict=False),
        ("For example", "\n".join(overview.examples)),
        ("What drives it?", "\n".join(overview.drivers)),
        ("Where not to trust it", "\n".join(dict.fromkeys(found))),
        ("Would more rows help?", overview.more_rows),
        ("About the table", "\n".join(notes)),
        (
            "What is missing?",
            "" if answers else "Its errors, widths and examples need labelled rows: pass them to fit_page.",
        ),
    ]
    what = {"regression": "Prediction intervals", "classification": "Prediction sets"}[model.task]
    what = "Decisions" if guarantee.method == "risk" else what
    alarming = not guarantee.is_finite(max(model.levels))
    return Page(f"{what} for {target}" if target else what, overview.promise, facts, points, [], alarming)


def _method_section(model: Any, inner: Any) -> Section:
    plan = model.plan_
    points = [
        *split_points(plan),
        *_shape_points(inner),
        *guarantee_points(plan, model.guarantee_),
        notes_point(plan, model.remarks()),
    ]
    split, *law = plan_plots(plan)
    return Section("How it was made", plots=[split, *_shape_plots(inner), *law], points=points, folded=True)


def _shape_points(model: Any) -> list[tuple[str, str]]:
    if isinstance(model, RiskControlledClassifier):
        return []
    if isinstance(model, MultiOutputConformalRegressor):
        shapes = Counter(each.interval_shape_ for each in model.regressors_)
        return [
            (
                "The shapes",
                "Each target has its own: "
                + ", ".join(f"{count:,} {name}" for name, count in shapes.items())
                + ".",
            )
        ]
    if model.task == "regression":
        topic, name, more = "The shape", model.interval_shape_, model.shape_.reason
        shown = name.replace("_", " ").capitalize()
    else:
        topic, name = "The sets", model.conformity_score_
        shown, more = name.upper(), "Each class is a stratum." if model.per_class_ else ""
    meaning = f": {_MEANINGS[name]}" if name in _MEANINGS else ""
    return [(topic, f"{shown}{meaning}. {more}".strip())]


def _shape_plots(model: Any) -> list[Plot]:
    if not isinstance(model, ConformalRegressor) or len(model.shape_.candidate_widths) < 2:
        return []
    return [
        Plot(
            plot_candidate_widths(model),
            "These means were estimated on training rows, only to choose the shape, so they differ from "
            "the typical width above.",
        )
    ]


def _cross_section(model: Any) -> Section:
    method, promises = model.summary().splitlines()[0], model.guarantee_.sentences()
    points = [
        ("The method", method),
        ("The guarantee", " ".join(promises)),
        ("Its limits", LIMITS),
        notes_point(None, model.remarks()),
    ]
    caption = "Every row helped to set the intervals, so only new rows can measure their coverage."
    return Section(
        "How it was made", plots=[Plot(plot_residuals(model), caption)], points=points, folded=True
    )
