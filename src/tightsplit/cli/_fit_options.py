"""The options that `plan` and `fit` share: what the columns are for, and which method to use."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from ._options import DEFAULT_SEED, Jobs, Levels, Scheduler, Seed

FAMILIES = ("boosting", "linear", "forest", "neighbours", "kernel", "mlp")
Shape = StrEnum("Shape", ["auto", "absolute", "asymmetric", "scaled", "quantile", "recentred"])
Score = StrEnum("Score", ["lac", "aps", "raps"])
Task = StrEnum("Task", ["regression", "classification"])


def _known_model(name: str | None) -> str | None:
    if name is not None and name not in FAMILIES and ":" not in name:
        raise BadParameter(
            f"{name!r} is not one of {', '.join(FAMILIES)}, nor your own as package.module:name."
        )
    return name


@dataclass
class Roles:
    """What each column is for."""

    target: Annotated[
        list[str], Option("--target", "-t", metavar="COLUMN", help="The column to predict, or several.")
    ]
    drop: Annotated[list[str] | None, Option("--drop", metavar="COLUMNS", help="Do not use these.")] = None
    keep: Annotated[list[str] | None, Option("--keep", metavar="COLUMNS", help="Use only these.")] = None
    prediction_column: Annotated[
        list[str] | None,
        Option("--prediction-column", metavar="COLUMN", help="Calibrate these predictions; fit no model."),
    ] = None
    probability_columns: Annotated[
        list[str] | None,
        Option("--probability-columns", metavar="COLUMNS", help="Likewise for classes: one column for each."),
    ] = None
    strata: Annotated[
        str | None, Option("--strata", metavar="COLUMN", help="Keep the coverage within each of its values.")
    ] = None
    subgroups: Annotated[
        list[str] | None,
        Option("--subgroups", metavar="COLUMNS", help="Likewise for several columns; pools rare values."),
    ] = None
    groups: Annotated[
        str | None, Option("--groups", metavar="COLUMN", help="Rows that share its value belong together.")
    ] = None
    time: Annotated[
        list[str] | None,
        Option(
            "--time", metavar="COLUMNS", help="Sort by these; train on early rows, calibrate on late ones."
        ),
    ] = None
    weight: Annotated[
        str | None, Option("--weight", metavar="COLUMN", help="How much each row counts in training.")
    ] = None
    likelihood_ratio: Annotated[
        str | None,
        Option("--likelihood-ratio", metavar="COLUMN", help="How much likelier each row is among new rows."),
    ] = None
    deployment: Annotated[
        Path | None,
        Option("--deployment", metavar="DATA", help="New rows, unlike these, to estimate that ratio from."),
    ] = None


@dataclass(frozen=True)
class Method:
    """How intervals or sets are made."""

    level: Levels = None
    certainty: Annotated[
        str | None,
        Option("--certainty", metavar="SHARE", help="How sure to be that this one model keeps its promise."),
    ] = None
    joint: Annotated[
        bool | None,
        Option("--joint/--no-joint", help="Cover several targets at once, or each alone.  [default: joint]"),
    ] = None
    model: Annotated[
        str | None,
        Option(
            "--model",
            "-m",
            metavar="NAME",
            callback=_known_model,
            help=f"{', '.join(FAMILIES)}, or your own as package.module:name.  [default: boosting]",
        ),
    ] = None
    param: Annotated[
        list[str] | None, Option("--param", metavar="NAME=VALUE", help="A setting of the model. Repeatable.")
    ] = None
    split: Annotated[
        str, Option("--split", metavar="HOW", help="auto, subsample, chronological, or a training share.")
    ] = "auto"
    shape: Annotated[
        Shape | None,
        Option("--shape", "--interval-shape", help="How width follows the row.  [default: auto]"),
    ] = None
    lower_tail_share: Annotated[
        str | None,
        Option(
            "--lower-tail-share", metavar="SHARE", help="Of the misses, the share below: 0 to 1, or auto."
        ),
    ] = None
    correct_prediction: Annotated[
        bool | None,
        Option(
            "--correct-prediction/--no-correct-prediction",
            help="Predict the centre that the shape learns.  [default: unless the model is your own]",
        ),
    ] = None
    lower_bound: Annotated[
        float | None, Option("--lower-bound", metavar="X", help="The target is never less than this.")
    ] = None
    upper_bound: Annotated[
        float | None, Option("--upper-bound", metavar="X", help="The target is never more than this.")
    ] = None
    min_calibration_size: Annotated[
        int | None, Option("--min-calibration-size", min=1, metavar="N", help="Calibrate on at least N rows.")
    ] = None
    coverage_tolerance: Annotated[
        str | None,
        Option("--coverage-tolerance", metavar="SHARE", help="Keep this model's coverage so near the level."),
    ] = None
    cv: Annotated[
        str | None, Option("--cv", metavar="FOLDS", help="For few rows: CV+ on so many folds, or jackknife.")
    ] = None
    adaptive: Annotated[
        bool, Option("--adaptive", help="For drift: let `predict` adjust to the targets that it is shown.")
    ] = False
    task: Annotated[Task | None, Option("--task", help="[default: classification for text, or 0 and 1]")] = (
        None
    )
    score: Annotated[Score | None, Option("--score", help="How classes enter a set.  [default: lac]")] = None
    per_class: Annotated[
        bool | None,
        Option("--per-class/--no-per-class", help="Cover each class.  [default: if one needs it]"),
    ] = None
    min_precision: Annotated[
        str | None,
        Option("--min-precision", metavar="SHARE", help="Flag rows, of which so many are positive."),
    ] = None
    min_recall: Annotated[
        str | None, Option("--min-recall", metavar="SHARE", help="Flag so many of the positive rows.")
    ] = None
    max_false_positive_rate: Annotated[
        str | None,
        Option("--max-false-positive-rate", metavar="SHARE", help="Flag at most so many of the others."),
    ] = None
    min_accuracy: Annotated[
        str | None,
        Option("--min-accuracy", metavar="SHARE", help="Answer only where so many answers are right."),
    ] = None
    positive_class: Annotated[
        str | None,
        Option(
            "--positive-class", metavar="CLASS", help="The class to flag.  [default: 1, yes or the rarer]"
        ),
    ] = None
    seed: Seed = DEFAULT_SEED
    jobs: Jobs = None
    scheduler: Scheduler = None
