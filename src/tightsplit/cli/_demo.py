"""`tightsplit demo`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..io._atomic import atomic_write
from ._options import DEFAULT_SEED, Json, Seed, check_outputs
from ._terminal import note, progress, say, say_json, say_table

_HELD_OUT = 100
_METHODS: dict[str, dict[str, Any]] = {
    "50/50 split, constant width": {"split": 0.5, "interval_shape": "absolute"},
    "planned split, constant width": {"interval_shape": "absolute"},
    "planned split and shape (default)": {},
}


def demo(
    plot: Annotated[Path, Option("--plot", metavar="FILE.png", help="Where to save the plot.")] = Path(
        "tightsplit-demo.png"
    ),
    repeats: Annotated[int, Option("--repeats", min=2, metavar="N", help="Shuffles to average over.")] = 40,
    seed: Seed = DEFAULT_SEED,
    as_json: Json = False,
) -> None:
    """Show the plan and the intervals on scikit-learn's diabetes data. Needs no network."""
    check_outputs(plot, to_files=True)
    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot must end in .png, .svg or .pdf; got {plot}.")
    import numpy as np
    from sklearn.datasets import load_diabetes
    from sklearn.linear_model import RidgeCV

    from ..estimators._regressor import ConformalRegressor
    from ..metrics import coverage, mean_width

    X, y = load_diabetes(return_X_y=True)
    rng, figures = np.random.default_rng(seed), np.empty((repeats, len(_METHODS), 2))
    with progress("Fitting", total=repeats) as advance:
        for repeat in range(repeats):
            held_out, rows = np.split(rng.permutation(len(y)), [_HELD_OUT])
            for position, options in enumerate(_METHODS.values()):
                model = ConformalRegressor(RidgeCV(np.logspace(-3, 1, 5)), random_state=repeat, **options)
                intervals = model.fit(X[rows], y[rows]).predict_interval(X[held_out])
                figures[repeat, position] = coverage(y[held_out], intervals), mean_width(intervals)
            advance(1)
    _save_plot(plot, model, X[held_out], y[held_out])

    changes = (figures[:, :, 1] - figures[:, :1, 1]) / figures[:, 0, 1].mean()
    results = {
        name: {
            "coverage": figures[:, position, 0].mean(),
            "mean_width": figures[:, position, 1].mean(),
            "width_against_50_50": changes[:, position].mean(),
            "standard_error": changes[:, position].std(ddof=1) / np.sqrt(repeats),
        }
        for position, name in enumerate(_METHODS)
    }
    if as_json:
        say_json({"plan": model.plan_.to_dict(), "repeats": repeats, "held_out": results, "plot": str(plot)})
    else:
        say(f"Diabetes progression in {len(y)} patients: 90% intervals around ridge regression.")
        say(f"\n{_HELD_OUT} patients are held out. The plan for the other {len(rows)}:\n")
        say(model.summary())
        say(f"\nOn the held-out patients, averaged over {repeats} shuffles (± one standard error):\n")
        say_table(["", "coverage", "mean width", "against 50/50"], [_row(*item) for item in results.items()])
    note(f"\nWrote {plot}.")


def _row(name: str, result: dict[str, Any]) -> list[str]:
    change = f"{result['width_against_50_50']:+.1%} ± {result['standard_error']:.1%}"
    return [
        name,
        f"{result['coverage']:.1%}",
        f"{result['mean_width']:.1f}",
        change if result["standard_error"] else "",
    ]


def _save_plot(path: Path, model: Any, X: Any, y: Any) -> None:
    from matplotlib.figure import Figure

    from ..report import plot_intervals, plot_plan

    figure = Figure(figsize=(11, 3.8), dpi=110, layout="constrained")
    left, right = figure.subplots(1, 2)
    plot_plan(model.plan_, ax=left)
    plot_intervals(y, model.predict_interval(X), model.predict(X), target="progression", ax=right)
    with atomic_write(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower())
