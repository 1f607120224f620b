"""`tightsplit theory`: the best split from the paper's expansions, with no data."""

import math
from contextlib import suppress
from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ._options import DEFAULT_LEVEL, Json, parse_shares
from ._terminal import say, say_json, say_table

if TYPE_CHECKING:
    from ..theory import BestSplit, LengthMoments

_NOISE_NAMES = {"normal": "norm", "t": "t:5", "lognormal": "lognorm:1"}
_FIXED_PERCENTS = (50, 80)


class Model(StrEnum):
    """The error rates on offer."""

    linear = "linear"
    kernel = "kernel"
    network = "network"
    power = "power"


class Objective(StrEnum):
    """What the split minimises."""

    length = "length"
    mse = "mse"


def theory(
    rows: Annotated[int | None, Option(min=1, metavar="N", help="Find the best split of N rows.")] = None,
    within: Annotated[
        str | None, Option(metavar="SHARE", help="Or find the rows that come this near the oracle, as 2%.")
    ] = None,
    model: Annotated[Model, Option(help="How the model's error falls with training rows.")] = Model.linear,
    features: Annotated[int | None, Option(min=1, metavar="D", help="The number of features.")] = None,
    pair: Annotated[
        list[str] | None,
        Option(metavar="P,K", help="network: a smoothness and an order, in place of 1,D. Repeatable."),
    ] = None,
    decay: Annotated[
        float | None, Option(metavar="BETA", help="power: the squared error falls as rows^-BETA.")
    ] = None,
    error: Annotated[
        float | None, Option(metavar="RMSE", help="Not linear: the model's own error, without the noise.")
    ] = None,
    error_rows: Annotated[
        int | None, Option(min=1, metavar="N", help="The training rows at which the model has that error.")
    ] = None,
    noise: Annotated[
        str, Option(metavar="NAME", help="normal, t, lognormal, or from scipy.stats: laplace, t:3, gamma:2.")
    ] = "normal",
    noise_sd: Annotated[float, Option(metavar="SD", help="The noise's standard deviation.")] = 1.0,
    level: Annotated[
        str, Option("--level", "--confidence-level", "-l", metavar="LEVEL", help="Coverage wanted.")
    ] = str(DEFAULT_LEVEL),
    asymmetric: Annotated[bool, Option("--asymmetric", help="Use the interval with equal tails.")] = False,
    lower_tail_share: Annotated[
        str | None, Option(metavar="SHARE", help="Or with this share of the misses below it.")
    ] = None,
    objective: Annotated[
        Objective, Option(help="Least mean length, or least mean squared distance from the oracle's.")
    ] = Objective.length,
    json: Json = False,
) -> None:
    """Find the best split, or the rows needed, from theory alone.

    The oracle is the interval that knows the regression function and the noise.

    Example: tightsplit theory --rows 300 --features 5
    """
    if (rows is None) == (within is None):
        raise ValueError(
            "Give --rows N for the best split, or --within 2% for the rows needed; one of the two."
        )
    if within is not None and objective is not Objective.length:
        raise ValueError("--within is about the mean length, so it cannot go with --objective mse.")
    from .. import theory as paper
    from ..core._messages import percent

    rate = _error_rate(model, features, pair, decay, error, error_rows)
    tails = lower_tail_share or ("0.5" if asymmetric else None)
    setting: dict[str, Any] = {
        "noise": _noise(noise, noise_sd),
        "confidence_level": _one_share(level, "--level"),
        "lower_tail_share": None if tails is None else _one_share(tails, "--lower-tail-share"),
    }
    if rows is None:
        excess = _one_share(str(within), "--within")
        best = paper.rows_needed(excess, rate, **setting)
        opening = f"Coming within {percent(excess)} of the oracle's length takes {best.n_rows:,} rows.\n"
    else:
        best, opening = paper.best_split(rows, rate, objective=objective.value, **setting), ""
    splits = {"best": best}
    for share in _FIXED_PERCENTS:
        n_train = best.n_rows * share // 100
        with suppress(paper.NotApplicableError):
            length = paper.length_moments(n_train, best.n_rows - n_train, rate, **setting)
            splits[f"{share}/{100 - share}"] = paper.BestSplit(n_train, best.n_rows - n_train, length)
    if json:
        facts = {
            "n_rows": best.n_rows,
            "confidence_level": setting["confidence_level"],
            "objective": objective,
        }
        say_json(facts | _facts(splits.pop("best")) | {"fixed": {k: _facts(s) for k, s in splits.items()}})
        return
    say(
        f"{opening}Train on {best.n_train:,} rows ({best.share:.1%}) and calibrate on {best.n_calibration:,}."
    )
    say(_terms_in_words(best.length, percent(setting["confidence_level"])) + "\n")
    say_table(
        ["Split", "Train", "Calibrate", "Mean length", "Over oracle", "SD of length"],
        [_table_row(name, split) for name, split in splits.items()],
    )


def _one_share(text: str, option: str) -> float:
    share, *others = parse_shares([text], option)
    if others:
        raise ValueError(f"Here {option} takes one value; got {text!r}.")
    return share


def _error_rate(
    model: Model,
    features: int | None,
    pairs: list[str] | None,
    decay: float | None,
    error: float | None,
    error_rows: int | None,
) -> Any:
    from ..theory import LeastSquares, PowerLaw, kernel_decay, network_decay

    given = {
        "--features": features,
        "--pair": pairs,
        "--decay": decay,
        "--error": error,
        "--error-rows": error_rows,
    }
    source = (
        "--decay" if model is Model.power else "--pair" if model is Model.network and pairs else "--features"
    )
    needed = [source] if model is Model.linear else [source, "--error", "--error-rows"]
    if stray := [name for name, value in given.items() if value is not None and name not in needed]:
        raise ValueError(f"--model {model} with {source} has no use for {', '.join(stray)}.")
    if missing := [name for name in needed if given[name] is None]:
        raise ValueError(f"--model {model} needs {', '.join(missing)}.")
    if error is None or error_rows is None:
        return LeastSquares(features or 0)
    if not 0 < error < 1e150:
        raise ValueError(f"--error must be a positive number; got {error}.")
    if decay is None:
        d = features or 0
        decay = kernel_decay(d) if model is Model.kernel else network_decay(map(_pair, pairs or [f"1,{d}"]))
    return PowerLaw.through(error_rows, error**2, decay)


def _pair(text: str) -> tuple[float, int]:
    smoothness, _, order = text.partition(",")
    try:
        return float(smoothness), int(order)
    except ValueError:
        raise ValueError(f"--pair takes a smoothness and a whole order, such as 2,5; got {text!r}.") from None


def _noise(text: str, deviation: float) -> Any:
    """The named distribution, moved and scaled to mean 0 and this standard deviation."""
    from scipy import stats

    if not 0 < deviation < math.inf:
        raise ValueError(f"--noise-sd must be a positive number; got {deviation}.")
    name, _, arguments = _NOISE_NAMES.get(text.lower(), text.lower()).partition(":")
    family = getattr(stats, name, None)
    if not isinstance(family, stats.rv_continuous):
        raise ValueError(
            f"--noise must be normal, t, lognormal or a continuous distribution of scipy.stats; got {text!r}."
        )
    try:
        shapes = [float(argument) for argument in arguments.split(",") if argument]
    except ValueError:
        shapes = [math.nan] * (family.numargs + 1)
    if len(shapes) != family.numargs:
        form = f"{name}:{family.shapes.upper().replace(' ', '')}, with numbers" if family.numargs else name
        raise ValueError(f"Write this noise as {form}; got {text!r}.")
    mean, variance = family.stats(*shapes)
    if not 0 < variance < math.inf:
        raise ValueError(f"--noise {text} has no finite standard deviation to scale to --noise-sd.")
    scale = deviation / math.sqrt(variance)
    return family(*shapes, loc=-mean * scale, scale=scale)


def _facts(split: "BestSplit") -> dict[str, Any]:
    length = split.length
    sizes = {"n_train": split.n_train, "n_calibration": split.n_calibration, "share": split.share}
    return sizes | {"mean_length": length.mean, "length_variance": length.variance, "terms": asdict(length)}


def _terms_in_words(length: "LengthMoments", level: str) -> str:
    theorem = length.theorem.replace("a", "(a)").replace("b", "(b)")
    text = (
        f"By Theorem {theorem}, the mean length at {level} is the oracle's {length.oracle:.5g}, plus "
        f"{length.training:.2g} for training, {length.calibration:.2g} for calibration and "
        f"{length.rounding:.2g} for rounding the ranks."
    )
    if length.excess > 0.1 * length.oracle:
        text += "\nThe expansion is of first order, so this far from the oracle it is rough."
    return text


def _table_row(name: str, split: "BestSplit") -> list[str]:
    length = split.length
    figures = f"{length.mean:#.5g}", f"{length.excess / length.oracle:.2%}", f"{length.variance**0.5:#.3g}"
    return [name, f"{split.n_train:,}", f"{split.n_calibration:,}", *figures]
