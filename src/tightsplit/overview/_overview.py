"""The six questions that a user asks of a fitted model first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ..columns._description import InputColumns
from ..core._messages import number
from ..core._rows import has_features, no_features
from ..fitting._altering import column_of
from ._cautions import cautions
from ._drivers import Drivers, telling_columns
from ._rows import LabelledRows, Said
from ._weak_spots import weak_spots
from ._words import Answer, OfDecisions, OfIntervals, OfSets, joined, promise

_COLUMNS_NAMED = 3
_WORTHWHILE_GAIN = 0.03


@dataclass(frozen=True)
class Overview:
    """The answers. Those that need labelled rows are None, or empty, without them.

    Attributes:
        promise: What the model is for.
        more_rows: Whether more rows would help.
        cautions: What `fit` found in the table, and the rows for which nothing is promised.
        quality: How good the predictions are.
        size: How wide a typical interval is.
        size_question: That question, as it suits this kind of model.
        examples: A few rows in words.
        drivers: Which columns the prediction follows, and which the uncertainty.
        weak_spots: The kinds of row that are covered least.
    """

    promise: str
    more_rows: str
    cautions: list[str]
    quality: Answer | None = None
    size: Answer | None = None
    size_question: str = ""
    examples: Sequence[str] = ()
    drivers: Sequence[str] = ()
    weak_spots: Sequence[str] = ()

    @classmethod
    def of(cls, model: Any, rows: LabelledRows | None, target: str = "", *, unseen: bool = False) -> Self:
        """From rows that the model was not trained on. CV+ has none, unless they are `unseen`."""
        known = cls(promise(model), _more_rows(model), cautions(model))
        if rows is None or not len(rows.numbers):
            return known
        if model.guarantee_.method == "online":
            model, rows = model.regressor_, rows.without("strata")
        rows = rows.sample()
        rows = replace(
            rows,
            X=model.inputs_.arranged(rows.X)
            if has_features(rows.X) and model.inputs_.width != 0
            else no_features(len(rows.numbers)),
        )
        said, positions = Said.of(model, rows.X, rows.conditions), telling_columns(model, rows)
        kind = (
            OfDecisions
            if model.guarantee_.method == "risk"
            else OfSets
            if model.task == "classification"
            else OfIntervals
        )
        words, drivers = kind(model, said, rows.y, target), Drivers.of(model, rows, positions)
        telling = list(drivers.prediction | drivers.uncertainty)[:_COLUMNS_NAMED]
        fair = unseen or model.guarantee_.method != "cross"
        return replace(
            known,
            quality=words.quality(),
            size=words.size(),
            size_question=words.size_question,
            examples=words.examples(partial(_about, model.inputs_, rows, telling)),
            drivers=_drivers_in_words(model, drivers) if positions else (),
            weak_spots=_weak_spots_in_words(model, rows, positions, words) if fair else (),
        )

    def lines(self) -> list[str]:
        """All but the examples, in at most five lines."""
        sized = " ".join(each for each in (self.size and self.size.sentence, self.promise) if each)
        care = " ".join([*self.cautions, *self.weak_spots[:1]])
        return [
            line
            for line in (
                self.quality and self.quality.sentence,
                sized,
                " ".join(self.drivers),
                care,
                self.more_rows,
            )
            if line
        ]


def _called(columns: InputColumns, position: int) -> str:
    return f"column {position}" if columns.names is None else str(columns.name_of(position))


def _about(columns: InputColumns, rows: LabelledRows, positions: list[int], row: int) -> str:
    cells = [f"{_called(columns, at)} {_cell(column_of(rows.X, at).iloc[row])}" for at in positions]
    return f"Row {rows.numbers[row]}" + f" ({', '.join(cells)})" * bool(cells)


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return "blank"
    if isinstance(value, float | np.floating):
        return (
            f"{value:.0f}"
            if float(value).is_integer() and abs(float(value)) < 10_000
            else number(float(value))
        )
    return str(value).removesuffix(" 00:00:00")[:40]


def _drivers_in_words(model: Any, drivers: Drivers) -> list[str]:
    def named(shares: dict[int, float]) -> str:
        words = [
            f"{_called(model.inputs_, at)} ({share:.0%})"
            for at, share in list(shares.items())[:_COLUMNS_NAMED]
        ]
        return joined([words[0][:-1] + " of the effect)", *words[1:]])

    lines = [f"The prediction depends most on {named(drivers.prediction)}."] if drivers.prediction else []
    if model.guarantee_.method == "risk":
        return lines
    size = "size of a set" if model.task == "classification" else "width"
    how = f"most on {named(drivers.uncertainty)}" if drivers.uncertainty else "on no column"
    return [*lines, f"The {size} depends {how}."]


def _weak_spots_in_words(
    model: Any, rows: LabelledRows, positions: list[int], words: OfIntervals | OfSets
) -> list[str]:
    features = words.features() | {_called(model.inputs_, at): column_of(rows.X, at) for at in positions}
    things = "sets" if model.task == "classification" else "intervals"
    if isinstance(words, OfDecisions):
        judged, things = np.flatnonzero(words.demand.judged(words.acted, words.hits)), words.judged_in_words
        covered, features = (
            (words.acted == words.hits)[judged],
            {name: values.take(judged) for name, values in features.items()},
        )
    elif isinstance(words, OfSets):
        covered = (words.said.regions & (words.y[:, None] == model.classes_)).any(axis=1)
    else:
        inside = (words.said.regions[..., 0] <= words.y) & (words.y <= words.said.regions[..., 1])
        covered = inside.all(axis=1) if model.plan_ is None or model.plan_.aim.joint else inside[:, 0]
    spots = weak_spots(covered, features, model.levels[0]) if len(covered) else []
    if spots and not spots[0].clear:
        ((kind, n_rows, hits, _),) = spots
        return [
            f"No kind of row does clearly worse than the rest. Of those tried, the weakest is where {kind}: "
            f"{hits:,} of {n_rows:,} {things} {words.covered_in_words}."
        ]
    return [
        f"Take care where {kind}: only {hits:,} of {n_rows:,} {things} ({hits / n_rows:.0%}) "
        f"{words.covered_in_words}."
        for kind, n_rows, hits, _ in spots
    ]


def _more_rows(model: Any) -> str:
    plan = model.plan_
    if plan is None or (plan.aim.demand and not model.guarantee_.met):
        return ""
    if plan.frozen or plan.recalibrated:
        spread = plan.coverage_range()
        steady = "" if spread is None else f" It lies between {spread[0]:.0%} and {spread[1]:.0%} now."
        return (
            "The model is already trained, so more rows would "
            f"{'sharpen its threshold' if plan.aim.demand else 'mainly steady the coverage'}.{steady}"
        )
    if (gain := plan.gain_from_doubling) is None:
        return ""
    outcome = {
        "interval length": "make the intervals {} narrower",
        "set size": "make the sets {} smaller",
    }.get(plan.measure)
    if gain < _WORTHWHILE_GAIN:
        return "More rows would help little: a better model or more telling columns would do more."
    amount = f"roughly {gain:.0%}" if gain < 0.1 else f"roughly {round(gain * 20) / 20:.0%}"
    change = (
        f"bring the {plan.measure} down to roughly {round((1 - gain) * 20) / 20:g} times what it is"
        if outcome is None
        else outcome.format(amount)
    )
    return f"Twice as many rows would {change}."
