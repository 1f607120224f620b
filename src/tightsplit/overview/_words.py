"""The answers to a user's first questions about intervals, sets and decisions."""

from collections.abc import Callable, Sequence
from math import floor, log10
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._errors import quoted
from ..calibration._risk import Decided
from ..core._messages import number, percent
from ._rows import Said

_MOST_TARGETS = 4
_MOST_CLASSES = 5


def promise(model: Any) -> str:
    """What the model is for, in one sentence that promises no more than the guarantee."""
    guarantee, plan = model.guarantee_, model.plan_
    if guarantee.method == "risk":
        return str(guarantee.sentences()[0])
    things, truth = (
        ("sets", "the true class") if model.task == "classification" else ("intervals", "the true value")
    )
    levels = [percent(level) for level in model.levels]
    share = joined(levels)
    if not guarantee.is_finite(max(model.levels)):
        outcome = "rule no class out" if model.task == "classification" else "are infinite"
        return f"There are too few rows to calibrate: at {percent(max(model.levels))} the {things} {outcome}."
    if plan is None:
        return f"These intervals usually hold the true value for about {share} of new rows like these."
    if guarantee.method == "online":
        return f"In the long run, these intervals hold the true value for {share} of the rows to come."
    if plan.aim.n_targets > 1:
        truth = "all the true values at once" if plan.aim.joint else "each true value"
    if plan.chronological:
        return f"These {things} aim to hold {truth} for {share} of later rows, with no guarantee."
    if (net := guarantee.net_level(level := max(model.levels))) < level:
        return (
            f"Many new rows will bring a class never seen, so these sets hold only about {net:.0%} of them."
        )
    if plan.weighted:
        return f"On average, these {things} hold {truth} for about {share} of the shifted rows."
    if plan.aim.stratum_levels:
        return str(guarantee.sentences()[0])
    whom = "the rows of new groups" if plan.group_counts else "new rows like these"
    within = (
        ", in each subgroup" if plan.aim.subgroups else ", in each stratum" * ("strata" in model.conditions_)
    )
    if plan.aim.subgroups and plan.aim.subgroups.pooled:
        within += f" but {len(plan.aim.subgroups.pooled):,} that are too rare"
    within += ", in each class" * bool(getattr(model, "per_class_", False))
    how_sure = "On average" if plan.aim.certainty is None else f"With {percent(plan.aim.certainty)} certainty"
    return f"{how_sure}, these {things} hold {truth} for at least {share} of {whom}{within}."


def joined(words: Sequence[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def rounded(value: float, scale: float) -> str:
    """A number with no more digits than matter beside a difference of `scale`.

    Examples:
        >>> rounded(251337.2, 41000), rounded(9.2468, 1.5), rounded(3.0, 2)
        ('251,300', '9.25', '3')
    """
    if not (np.isfinite(value) and 1e-6 < scale < 1e15):
        return number(value) if np.isfinite(value) else "infinite"
    digits = 2 - floor(log10(scale))
    text = f"{round(float(value), digits) + 0.0:,.{max(digits, 0)}f}"
    return text.rstrip("0").removesuffix(".") if digits > 0 else text


class Answer(NamedTuple):
    """An answer in a sentence, and as a figure with what it means."""

    sentence: str
    figure: str
    meaning: str


class OfIntervals:
    """For one target or several."""

    size_question = "How wide is it?"
    covered_in_words = "held the true value"

    def __init__(self, model: Any, said: Said, y: Any, target: str) -> None:
        self.model, self.said = model, said
        self.y = np.reshape(np.asarray(y, dtype=np.float64), said.centres.shape)
        self.widths = np.median(said.sizes, axis=0)
        names = getattr(model, "target_names_", [target])
        self.names = [f"target {name}" if isinstance(name, int) else quoted(name) for name in names][
            :_MOST_TARGETS
        ]

    def quality(self) -> Answer:
        errors, guesses = (
            np.abs(self.y - centre).mean(axis=0) for centre in (self.said.centres, np.median(self.y, axis=0))
        )
        if self.model.guarantee_.method == "cross":  # its own rows would flatter it
            errors = self.model.residuals_.mean(keepdims=True)
        error, guess = ([rounded(each, each) for each in values] for values in (errors, guesses))
        verdict = ", so the model adds little" if (errors > 0.95 * guesses).all() else ""
        sentence = (
            f"On {self._rows}, predictions are off by {self._each(error)} on average; always guessing the "
            f"median would be off by {joined(guess[:_MOST_TARGETS])}{verdict}."
        )
        return Answer(
            sentence, error[0], f"average error{self._of_first}, against {guess[0]} for guessing the median"
        )

    def size(self) -> Answer:
        widths, level = [rounded(width, width) for width in self.widths], percent(self.model.levels[0])
        lower, upper = np.isinf(self.said.regions).all(axis=(0, 1))
        if lower != upper:
            side = "above" if lower else "below"
            return Answer(
                f"A typical {level} bound lies {self._each(widths)} {side} its prediction.",
                widths[0],
                f"typical distance to the bound{self._of_first}",
            )
        sentence = (
            f"A typical {level} interval has a width of {self._each(widths)}, from its lower end to its "
            "upper."
        )
        return Answer(sentence, widths[0], f"typical width of an interval{self._of_first}")

    def examples(self, about: Callable[[int], str]) -> list[str]:
        """A low, a middling and a high prediction."""
        order = np.argsort(self.said.centres[:, 0], kind="stable")
        rows = dict.fromkeys(order[(np.array([0.15, 0.5, 0.85]) * len(order)).astype(int)].tolist())
        return [
            f"{about(row)}: {'; '.join(self._example(row, at) for at in range(len(self.names)))}."
            for row in rows
        ]

    def features(self) -> dict[str, Any]:
        """What to divide the rows by, besides their columns."""
        return {"the prediction": self.said.centres[:, 0]}

    def _example(self, row: int, at: int) -> str:
        (lower, upper), scale = self.said.regions[row, at], self.widths[at]
        ends = [
            f"{words} {rounded(end, scale)}"
            for words, end in (("at least", lower), ("at most", upper))
            if np.isfinite(end)
        ]
        span = (
            f"between {rounded(lower, scale)} and {rounded(upper, scale)}"
            if len(ends) == 2
            else next(iter(ends), "anything")
        )
        name = f"{self.names[at]} " * (len(self.names) > 1)
        return (
            f"{name}predicted {rounded(self.said.centres[row, at], scale)}, likely {span}, and it was "
            f"{rounded(self.y[row, at], scale)}"
        )

    @property
    def _rows(self) -> str:
        return (
            "rows left out in turn"
            if self.model.guarantee_.method == "cross"
            else f"{len(self.y):,} test rows"
        )

    def _each(self, figures: list[str]) -> str:
        if len(self.names) == 1:
            return figures[0]
        return joined([f"{figure} for {name}" for figure, name in zip(figures, self.names, strict=False)])

    @property
    def _of_first(self) -> str:
        return f" for {self.names[0]}" * (len(self.names) > 1)


class OfSets:
    """For sets of classes."""

    size_question = "How large is a set?"
    covered_in_words = "held the true class"

    def __init__(self, model: Any, said: Said, y: Any, target: str) -> None:
        self.model, self.said, self.y = model, said, np.ravel(y)
        self.classes = model.classes_.tolist()

    def quality(self) -> Answer:
        accuracy = np.mean(self.model.classes_[self.said.centres.argmax(axis=1)] == self.y)
        right = f"{accuracy:.0%}"
        counts = pd.Series(self.y).value_counts(normalize=True)
        verdict = ", so its first choice adds little" if 1 - accuracy > 0.95 * (1 - counts.iloc[0]) else ""
        commonest, share = quoted(counts.index.tolist()[0]), f"{counts.iloc[0]:.0%}"
        sentence = (
            f"On {len(self.y):,} test rows, the likeliest class is right for {right}; always guessing the "
            f"commonest, {commonest}, would be for {share}{verdict}."
        )
        return Answer(sentence, right, f"predicted rightly, against {share} for guessing the commonest")

    def size(self) -> Answer:
        sizes = self.said.sizes[:, 0]
        single, several, empty = (f"{np.mean(rows):.0%}" for rows in (sizes == 1, sizes > 1, sizes == 0))
        many = "both" if len(self.classes) == 2 else "several"
        more = [f"{several} get {many}"] * bool((sizes > 1).any())
        if len(self.classes) > 2 and more:
            more[0] += f", typically {np.median(sizes[sizes > 1]):.0f}"
        more += [f"{empty} get none, because no class is likely enough"] * bool((sizes == 0).any())
        return Answer(
            "; ".join([f"Each row gets the set of its likely classes: {single} get a single one", *more])
            + ".",
            single,
            "of rows get a single class",
        )

    def examples(self, about: Callable[[int], str]) -> list[str]:
        """A sure row, a middling one and a doubtful one."""
        order = np.argsort(-self.said.centres.max(axis=1), kind="stable")
        rows = dict.fromkeys(order[(np.array([0.15, 0.6, 0.95]) * len(order)).astype(int)].tolist())
        return [
            f"{about(row)}: {self._answer(row)}, and it was {quoted(self.y[row : row + 1].tolist()[0])}."
            for row in rows
        ]

    def features(self) -> dict[str, Any]:
        """What to divide the rows by, besides their columns."""
        return {} if self.model.plan_.aim.stratum_levels else {"the true class": self.y.astype(str)}

    def _answer(self, row: int) -> str:
        likeliest_first = np.argsort(-self.said.centres[row], kind="stable")
        members = [quoted(self.classes[at]) for at in likeliest_first if self.said.regions[row, at]]
        if len(members) == len(self.classes) > 1:
            return "the model cannot tell"
        if len(members) > _MOST_CLASSES:
            members[_MOST_CLASSES - 1 :] = [f"{len(members) - _MOST_CLASSES + 1:,} others"]
        return f"likely {joined(members, 'or')}" if members else "no class is likely enough"


class OfDecisions(OfSets):
    """For decisions within a bound."""

    size_question = "What is the rule?"
    covered_in_words = "were decided rightly"

    def __init__(self, model: Any, said: Said, y: Any, target: str) -> None:
        super().__init__(model, said, y, target)
        self.demand, self.acted = model.guarantee_.demand, model.acts_on(said.centres)
        self.scores, self.hits = self.demand.scores_and_hits(said.centres, model.classes_, self.y)

    def quality(self) -> Answer:
        decided, by_chance = Decided.of(self.acted, self.hits), f"{self.hits.mean():.0%}"
        power = (
            f"{self.demand.power(decided.acted_hits, decided.acted_misses, decided.hits, decided.misses):.0%}"
        )
        did = f"On test rows, it {decided.in_words(self.demand)}."
        if self.demand.metric == "accuracy":
            return Answer(
                f"{did} Answering all would be right for {by_chance}.", power, "of rows are answered"
            )
        gain = (
            "of the others are left alone"
            if self.demand.metric == "recall"
            else f"of the rows that are {quoted(self.demand.label)} are found"
        )
        return Answer(f"{did} Flagging at random would be right for {by_chance}.", power, gain)

    def size(self) -> Answer:
        rule = self.model.rule() if self.model.guarantee_.met else self.model.guarantee_.sentences()[-1]
        return Answer(
            rule,
            f"{self.acted.mean():.0%}",
            f"of all rows are {self._verb}" if self.demand.label is not None else "",
        )

    def examples(self, about: Callable[[int], str]) -> list[str]:
        """Two rows that are acted on, and one that is not."""
        if not self.model.guarantee_.met:
            return []
        order, n_acted = np.argsort(-self.scores, kind="stable"), int(self.acted.sum())
        rows = dict.fromkeys(
            order[
                [n_acted // 4, 3 * n_acted // 4, min(n_acted + (len(order) - n_acted) // 3, len(order) - 1)]
            ].tolist()
        )
        return [
            f"{about(row)}: a probability of {self.scores[row]:.0%}, so "
            f"{'' if self.acted[row] else 'not '}{self._verb}, and it was "
            f"{quoted(self.y[row : row + 1].tolist()[0])}."
            for row in rows
        ]

    def features(self) -> dict[str, Any]:
        return {}

    @property
    def judged_in_words(self) -> str:
        """The rows that the bound is a share of."""
        others = {"recall": "positive rows", "false-positive rate": "other rows"}
        return others.get(self.demand.metric, f"{self._verb} rows")

    @property
    def _verb(self) -> str:
        return "answered" if self.demand.metric == "accuracy" else "flagged"
