"""The page of a fitted model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core._levels import as_levels
from ..core._messages import number, percent
from ..core._rows import Rows
from ..estimators._base import ConformalEstimator
from ._choices import plot_candidate_widths, plot_residuals
from ._page import Fact, Page, Plot, Section
from ._plan_page import LIMITS, guarantee_points, notes_point, plan_facts, plan_plots, split_points
from ._rows_section import LabelledRows, rows_section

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
    likelihood_ratio: Any = None,
    prediction: Any = None,
    probabilities: Any = None,
    by: Any = None,
    target: str = "",
    title: str = "",
    notes: Sequence[str] = (),
) -> Page:
    """A page that says what a fitted model promises, how it was made, and how it does on labelled rows.

    Args:
        model: A fitted `ConformalRegressor`, `CrossConformalRegressor` or `ConformalClassifier`.
        X: The table that was last given to `fit` or `recalibrate`. Only its calibration rows are shown, and
            the page says so; CV+ has none. Without rows, the page shows no measured coverage.
        y: Their targets.
        unseen: Set it if X and y are instead rows that the model has never seen.
        strata: The rows' strata, if the model has strata.
        likelihood_ratio: Their likelihood ratios, if `fit` was given any.
        prediction: Their predictions, if there is no model. X may then be None.
        probabilities: Likewise, for classes.
        by: A feature of the rows by which to show coverage too.
        target: What is predicted; by default, the name of y's column.
        title: The heading.
        notes: Further sentences for the reader, such as rows that were dropped.
    """
    fitted = isinstance(model, ConformalEstimator) and model.__sklearn_is_fitted__()
    if not fitted or model.guarantee_.method == "online":
        raise ValueError(
            f"fit_page takes a fitted split or cross-conformal model; this {type(model).__name__} is not."
        )
    plan, has_classes = model.plan_, model.task == "classification"
    target = target or str(getattr(y, "name", None) or "")
    if plan is None:
        facts, points, sections = _cross_parts(model)
    else:
        facts, points = plan_facts(plan), [*split_points(plan), _shape_point(model), *guarantee_points(plan)]
        facts[-1:-1] = _shape_facts(model)
        split, *law = plan_plots(plan)
        sections = [Section("How the model was made", plots=[split, *_shape_plots(model), *law])]

    if X is not None or y is not None:
        rows = LabelledRows.checked(
            X,
            y,
            by,
            strata=strata,
            likelihood_ratio=likelihood_ratio,
            prediction=prediction,
            probabilities=probabilities,
        )
        if not unseen and len(rows.y) != (n_fitted := _n_rows_given(model)):
            raise ValueError(
                f"The model was last fitted or recalibrated on {n_fitted:,} rows, and these are "
                f"{len(rows.y):,}. If it has never seen them, pass unseen=True."
            )
        if unseen or (plan and plan.n_calibration):
            shown = rows if unseen or plan is None else rows.take(plan.calibration_indices)
            section, size = rows_section(model, shown, target or "target", unseen=unseen)
            sections.append(section)
            if np.isfinite(size):
                level = percent(as_levels(model.confidence_level)[0])
                facts.insert(
                    0, Fact(number(size), f"mean {'set size' if has_classes else 'width'} at {level}")
                )

    what = "Prediction sets" if has_classes else "Prediction intervals"
    title = title or (f"{what} for {target}" if target else what)
    alarming = not model.guarantee_.is_finite(max(model.levels))
    return Page(
        title,
        _answer(model, alarming),
        facts,
        [*points, notes_point(plan, [*model.remarks(), *notes])],
        sections,
        alarming,
    )


def _n_rows_given(model: Any) -> int:
    if model.plan_ is None:
        return len(model.row_folds_)
    plan = model.plan_
    return int((plan.n_calibration if plan.recalibrated else plan.n_rows) + plan.n_copies)


def _answer(model: Any, unbounded: bool) -> str:
    plan = model.plan_
    things, truth = ("sets", "class") if model.task == "classification" else ("intervals", "value")
    levels = [percent(level) for level in as_levels(model.confidence_level)]
    share = levels[0] if len(levels) == 1 else f"{', '.join(levels[:-1])} and {levels[-1]}"
    if unbounded:
        outcome = "rule no class out" if truth == "class" else "are infinite"
        highest = percent(max(as_levels(model.confidence_level)))
        return f"There are too few rows to calibrate: at {highest} the {things} {outcome}."
    if plan is None:
        return f"These intervals usually hold the true value for about {share} of new rows like these."
    if plan.chronological:
        return f"These {things} aim to hold the true {truth} for {share} of later rows, with no guarantee."
    if (net := plan.promise.net_level(level := max(model.levels))) < level:
        return (
            f"Many new rows will bring a class never seen, so these sets hold only about {net:.0%} of them."
        )
    if plan.weighted:
        return f"On average, these {things} hold the true {truth} for about {share} of the shifted rows."
    whom = "the rows of new groups" if plan.group_counts else "new rows like these"
    return f"On average, these {things} hold the true {truth} for at least {share} of {whom}."


def _shape_point(model: Any) -> tuple[str, str]:
    if model.task == "regression":
        topic, name, more = "The shape", model.interval_shape_, model.shape_.reason
        shown = name.replace("_", " ").capitalize()
    else:
        topic, name = "The sets", model.conformity_score_
        shown, more = name.upper(), "Each class is a stratum." if model.per_class_ else ""
    meaning = f": {_MEANINGS[name]}" if name in _MEANINGS else ""
    return topic, f"{shown}{meaning}. {more}".strip()


def _shape_facts(model: Any) -> list[Fact]:
    widths = model.shape_.candidate_widths if model.task == "regression" else {}
    if "absolute" not in widths or not widths.get(model.interval_shape_, np.inf) < widths["absolute"]:
        return []
    gain = 1 - widths[model.interval_shape_] / widths["absolute"]
    return [Fact(f"{gain:.0%} shorter", "estimated, against one width for all")]


def _shape_plots(model: Any) -> list[Plot]:
    if model.task != "regression" or len(model.shape_.candidate_widths) < 2:
        return []
    return [Plot(plot_candidate_widths(model), "The shape was chosen without reading any calibration row.")]


def _cross_parts(model: Any) -> tuple[list[Fact], list[tuple[str, str]], list[Section]]:
    method, promises = model.summary().splitlines()[0], model.guarantee_.sentences()
    level = as_levels(model.confidence_level)[0]
    facts = [
        Fact(f"{model.n_rows_:,}", "rows, which both train and calibrate"),
        Fact(f"{len(model.estimators_):,}", "models behind each interval"),
        Fact(model.guarantee_.least_in_words(), f"coverage guaranteed on average at {percent(level)}"),
    ]
    points = [("The method", method), ("The guarantee", " ".join(promises)), ("Its limits", LIMITS)]
    caption = "Every row helped to set the intervals, so only new rows can measure their coverage."
    return facts, points, [Section("How the model was made", plots=[Plot(plot_residuals(model), caption)])]
