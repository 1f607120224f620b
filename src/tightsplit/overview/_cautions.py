"""What limits a model's promise, in the reader's terms."""

from collections.abc import Iterator
from typing import Any

from .._errors import listed, quoted
from ..calibration._allowances import Allowances
from ..columns._description import InputColumns
from ..columns._familiar import Trait

_CLEARLY_WIDER = 1.25
_MOST_NAMED = 8


def cautions(model: Any) -> list[str]:
    """What `fit` found in the table, and the rows for which nothing is promised."""
    plan, lines = model.plan_, list(model.findings_.doubts())
    if plan is not None and plan.pretrained:
        lines.append("All of this holds only if the model had never seen these rows.")
    if plan is not None and plan.stratum_sizes and (short := plan.promise.short_strata()):
        names = [plan.stratum_sizes[code][0] for code in short]
        lines.append(f"There are too few rows to say anything of {listed(names, _MOST_NAMED)}.")
    if plan is not None and plan.aim.subgroups and (pooled := plan.aim.subgroups.pooled):
        lines.append(f"Too rare for a promise of their own: {listed(list(pooled), _MOST_NAMED)}.")
    if model.allowances_ is None or model.guarantee_.method == "online":
        return lines
    return [*lines, *_unfamiliar_rows(model.allowances_, model.inputs_)]


def _unfamiliar_rows(allowances: Allowances, columns: InputColumns) -> Iterator[str]:
    """Later dates and new customers, which most new rows will be."""

    def widening(trait: Trait) -> str:
        if (stretch := allowances.stretches.get(trait, 1)) >= _CLEARLY_WIDER:
            return f"intervals about {stretch:,.1f} times as wide, and "
        return "larger sets, and " * (trait in allowances.scores)

    if (date := allowances.familiar.date) is not None:
        yield f"Rows with a later {quoted(columns.name_of(date))} get {widening(('later', date))}no promise."
    if (entity := allowances.entity) is not None and (wider := widening(("new", entity))):
        yield f"Rows with a new {quoted(columns.name_of(entity))} get {wider}no promise."
