"""The page of a plan, whose parts also open the page of a fit."""

from collections.abc import Sequence

from ..calibration._guarantee import Guarantee
from ..core._messages import percent
from ..planning._plan import SplitPlan
from ._choices import plot_coverage_law, plot_plan
from ._page import Fact, Page, Plot, Section

LIMITS = (
    "The average may hide a kind of row that is covered less often, unless that kind is a stratum. And it "
    "can fail once new rows differ from these in ways that the model was not told of."
)


def plan_page(plan: SplitPlan, *, title: str = "How to split the rows", notes: Sequence[str] = ()) -> Page:
    """A page that says how to split, why, what that gains, and what coverage follows.

    Args:
        plan: From `plan_split`, or a fitted model's `plan_`.
        title: The heading, such as the name of the table.
        notes: Further sentences for the reader, such as rows that were dropped.

    Returns:
        The page, whose `save` writes one HTML file.
    """
    points = [
        *split_points(plan, with_sizes=False),
        *guarantee_points(plan, plan.promise),
        notes_point(plan, notes),
    ]
    section = Section("The split, and the coverage that follows", plots=plan_plots(plan))
    alarming = not plan.promise.is_finite(max(plan.confidence_levels))
    return Page(title, plan.division(), plan_facts(plan), points, [section], alarming)


def plan_facts(plan: SplitPlan) -> list[Fact]:
    """The sizes, the gain and the range of coverage."""
    facts = [Fact(f"{plan.n_train:,} + {plan.n_calibration:,}", f"rows {plan.training_job} + calibrate")]
    gain, level = plan.gain_over(0.5), plan.confidence_levels[0]
    if gain is not None and -1 < gain < 1:
        facts.append(Fact(f"{abs(gain):.1%} {_smaller(plan, gain)}", "predicted, against a 50/50 split"))
    if (spread := plan.coverage_range(level)) and spread[0] < 1:
        whose = "the smallest stratum's" if plan.stratum_sizes else "this model's"
        meaning = f"{whose} coverage at {percent(level)}, 9 times in 10"
        facts.append(Fact(f"{100 * spread[0]:.1f}–{spread[1]:.1%}", meaning))
    return facts


def split_points(plan: SplitPlan, *, with_sizes: bool = True) -> list[tuple[str, str]]:
    """The split and why, and what it gains."""
    split = f"{plan.division()} {plan.reason}" if with_sizes else plan.reason
    if plan.pilots:
        split += f" Choosing took {len(plan.pilots)} trial fits on {plan.rows_fitted:,} rows in all."
    return [("The split", split), ("The gain", _gains(plan))]


def guarantee_points(plan: SplitPlan, guarantee: Guarantee) -> list[tuple[str, str]]:
    """What is promised, and what is not."""
    return [
        ("The guarantee", " ".join(guarantee.sentences())),
        ("Its limits", "" if plan.chronological else LIMITS),
    ]


def notes_point(plan: SplitPlan | None, notes: Sequence[str]) -> tuple[str, str]:
    """Whatever deserves a second look."""
    return "Worth knowing", "\n".join([*(plan.notes() if plan else []), *notes])


def plan_plots(plan: SplitPlan) -> list[Plot]:
    """The curve behind the split, and the Beta law where it holds."""
    caption = "Training rows improve the model, and calibration rows tighten the threshold."
    if plan.curve is not None and plan.measure == "interval length":
        caption += (
            " The curve is for one width on all rows. It zigzags because only whole rows can be missed."
        )
    plots = [Plot(plot_plan(plan), caption)]
    spread = plan.coverage_range()
    if spread and spread[0] < 1:
        caption = (
            "Another draw of calibration rows would give another threshold. More rows would narrow this "
            "range."
        )
        plots.append(Plot(plot_coverage_law(plan), caption))
    return plots


def _smaller(plan: SplitPlan, gain: float) -> str:
    words = ("shorter", "longer") if plan.measure == "interval length" else ("smaller", "larger")
    return words[gain < 0]


def _gains(plan: SplitPlan) -> str:
    length = plan.predicted_length
    if length is None or length == float("inf"):
        return ""
    comparisons = []
    for share, name in ((0.5, "50/50"), (0.8, "80/20")):
        gain = plan.gain_over(share) or 0.0
        comparisons.append(
            f"{name} leaves too few rows to calibrate"
            if gain == 1
            else f"{abs(gain):.1%} {_smaller(plan, gain)} than at {name}"
        )
    return f"The predicted {plan.measure}: {'; '.join(comparisons)}."
