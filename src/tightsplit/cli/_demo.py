"""`tightsplit demo`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..io._atomic import atomic_write
from ._options import DEFAULT_SEED, Json, Seed, check_outputs
from ._terminal import note, progress, say, say_json, say_table

_MEASURED = 2_000
_MOUNTAIN_METRES = 800
_METHODS: dict[str, dict[str, Any]] = {
    "50/50 split, constant width": {"split": 0.5, "interval_shape": "absolute"},
    "planned split, constant width": {"interval_shape": "absolute"},
    "planned split and shape (default)": {},
}


def demo(
    plot: Annotated[Path, Option("--plot", metavar="FILE.png", help="Where to save the plot.")] = Path(
        "tightsplit-demo.png"
    ),
    repeats: Annotated[int, Option("--repeats", min=2, metavar="N", help="Shuffles to average over.")] = 5,
    seed: Seed = DEFAULT_SEED,
    as_json: Json = False,
) -> None:
    """Map a coast's heights and depths from a sample, with intervals. Needs no network."""
    check_outputs(plot, to_files=True)
    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot must end in .png, .svg or .pdf; got {plot}.")
    import numpy as np
    from matplotlib.cbook import get_sample_data
    from sklearn.neighbors import KNeighborsRegressor

    from ..estimators._regressor import ConformalRegressor
    from ..metrics import coverage, mean_width
    from ..report._terrain import terrain_figure

    survey: Any = get_sample_data("topobathy.npz")
    places = np.stack(np.meshgrid(survey["longitude"] - 360, survey["latitude"]), axis=-1)
    X, y = places.reshape(-1, 2), survey["topo"].ravel()
    rng, figures = np.random.default_rng(seed), np.empty((repeats, len(_METHODS), 3))
    with progress("Fitting", total=repeats) as advance:
        for repeat in range(repeats):
            measured, others = np.split(rng.permutation(len(y)), [_MEASURED])
            mountains, answers = others[y[others] > _MOUNTAIN_METRES], []
            for position, options in enumerate(_METHODS.values()):
                neighbours = KNeighborsRegressor(4, weights="distance")
                model = ConformalRegressor(neighbours, random_state=repeat, **options)
                intervals = model.fit(X[measured], y[measured]).predict_interval(X)
                figures[repeat, position] = (
                    coverage(y[others], intervals[others]),
                    coverage(y[mountains], intervals[mountains]),
                    mean_width(intervals[others]),
                )
                answers.append(intervals.reshape(places.shape))
            advance(1)
    with atomic_write(plot) as stream:
        figure = terrain_figure(places, survey["topo"], usual=answers[0], ours=answers[-1])
        figure.savefig(stream, format=plot.suffix[1:].lower())

    changes = (figures[:, :, 2] - figures[:, :1, 2]) / figures[:, 0, 2].mean()
    results = {
        name: {
            "coverage": figures[:, position, 0].mean(),
            "mountain_coverage": figures[:, position, 1].mean(),
            "mean_width": figures[:, position, 2].mean(),
            "width_against_50_50": changes[:, position].mean(),
            "standard_error": changes[:, position].std(ddof=1) / np.sqrt(repeats),
        }
        for position, name in enumerate(_METHODS)
    }
    if as_json:
        say_json({"plan": model.plan_.to_dict(), "repeats": repeats, "held_out": results, "plot": str(plot)})
    else:
        say(f"Heights and depths around Vancouver Island, measured at {_MEASURED:,} places.")
        say(f"A nearest-neighbour model fills in the other {len(others):,}, with 90% intervals.")
        say(f"\nOn those, over {repeats} shuffles (± one standard error):\n")
        headings = ["", "coverage", f"above {_MOUNTAIN_METRES} m", "width", "change"]
        say_table(headings, [_row(*item) for item in results.items()])
        say(f"\nThe last plan trains on {model.plan_.n_train:,} rows and calibrates on the rest.")
    note(f"\nWrote {plot}.")


def _row(name: str, result: dict[str, Any]) -> list[str]:
    change = f"{result['width_against_50_50']:+.0%} ± {result['standard_error']:.0%}"
    return [
        name,
        f"{result['coverage']:.1%}",
        f"{result['mountain_coverage']:.0%}",
        f"{result['mean_width']:.0f} m",
        change if result["standard_error"] else "",
    ]
