"""Mean width and interval score over those of MAPIE's 80/20 split interval around the same model."""

import logging
import warnings

import pandas as pd
from cases import CASES, MODELS, UNSEEN_CASES, argument_parser, draw, geometric_mean
from crepes import WrapRegressor
from crepes.extras import DifficultyEstimator
from joblib import Parallel, delayed
from mapie.conformity_scores import ResidualNormalisedScore
from mapie.regression import ConformalizedQuantileRegressor, CrossConformalRegressor, SplitConformalRegressor

from tightsplit import ConformalRegressor, metrics

LEVEL = 0.9
BASELINE = "MAPIE split"


def four_fifths(X, y):
    cut = len(y) * 4 // 5
    return (X[:cut], y[:cut]), (X[cut:], y[cut:])


def mapie_split(wrapper, X, y, X_test):
    train, calibration = four_fifths(X, y)
    return wrapper.fit(*train).conformalize(*calibration).predict_interval(X_test)[1][:, :, 0]


def mapie_plain(model, X, y, X_test, seed):
    return mapie_split(SplitConformalRegressor(model, LEVEL, prefit=False), X, y, X_test)


def mapie_normalised(model, X, y, X_test, seed):
    # Its default model of the residuals is linear in their logarithm, and overflows on some cases.
    score = ResidualNormalisedScore(MODELS["boosting"](), random_state=seed)
    return mapie_split(
        SplitConformalRegressor(model, LEVEL, conformity_score=score, prefit=False), X, y, X_test
    )


def mapie_quantile(model, X, y, X_test, seed):
    if "objective" not in model.get_params():
        return None
    return mapie_split(
        ConformalizedQuantileRegressor(model.set_params(objective="quantile", alpha=0.5), LEVEL), X, y, X_test
    )


def mapie_cv(model, X, y, X_test, seed):
    wrapper = CrossConformalRegressor(model, LEVEL, cv=5, random_state=seed)
    return wrapper.fit_conformalize(X, y).predict_interval(X_test)[1][:, :, 0]


def crepes_scaled(model, X, y, X_test, seed):
    train, calibration = four_fifths(X, y)
    wrapper = WrapRegressor(model)
    wrapper.fit(*train)
    wrapper.calibrate(*calibration, de=DifficultyEstimator().fit(train[0], y=train[1], scaler=True))
    return wrapper.predict_int(X_test, confidence=LEVEL)


def ours(shape):
    def intervals(model, X, y, X_test, seed):
        return (
            ConformalRegressor(model, LEVEL, interval_shape=shape, random_state=seed)
            .fit(X, y)
            .predict_interval(X_test)
        )

    return intervals


METHODS = {BASELINE: mapie_plain, "ours: split alone": ours("absolute"), "ours: default": ours("auto")}
OTHERS = {
    "ours: scaled": ours("scaled"),
    "ours: quantile": ours("quantile"),
    "MAPIE CV+": mapie_cv,
    "MAPIE quantile": mapie_quantile,
    "MAPIE normalised": mapie_normalised,
    "crepes scaled": crepes_scaled,
}


def run_case(name, n_rows, model, arguments):
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    records = []
    for seed in range(arguments.shuffles):
        X, y, X_test, y_test = draw(arguments.data, name, n_rows, seed)
        for method, intervals_of in (METHODS if arguments.brief else METHODS | OTHERS).items():
            if (bounds := intervals_of(MODELS[model](), X, y, X_test, seed)) is not None:
                figures = metrics.mean_width(bounds), metrics.interval_score(y_test, bounds, LEVEL)
                records.append(
                    (model, f"{name}/{n_rows}", method, *figures, metrics.coverage(y_test, bounds))
                )
    return records


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--models", nargs="+", default=["boosting", "ridge"], choices=MODELS)
    parser.add_argument("--unseen", action="store_true", help="cases that no constant was tuned on")
    parser.add_argument("--shuffles", type=int, default=6)
    parser.add_argument("--only", help="the name of one data set")
    parser.add_argument("--brief", action="store_true", help="only the baseline and our default")
    arguments = parser.parse_args()
    results = Parallel(arguments.jobs)(
        delayed(run_case)(name, n_rows, model, arguments)
        for name, n_rows in (UNSEEN_CASES if arguments.unseen else CASES)
        for model in arguments.models
        if arguments.only in (None, name)
    )
    columns = ["model", "case", "method", "width", "score", "coverage"]
    runs = pd.DataFrame([record for records in results for record in records], columns=columns)
    means = runs.groupby(columns[:3]).mean()
    means[["width", "score"]] /= means.xs(BASELINE, level="method")[["width", "score"]]
    print(means.width.xs("ours: default", level="method").unstack("model").round(3).to_string(), end="\n\n")
    summary = means.groupby(["model", "method"]).agg(
        width=("width", geometric_mean),
        worst=("width", "max"),
        score=("score", geometric_mean),
        coverage=("coverage", "mean"),
    )
    print(summary.round(3).to_string(), end="\n\n")
    for model, widths in summary.width.unstack("method").iterrows():
        split, both = widths["ours: split alone"], widths["ours: default"]
        print(f"{model}: the split gives x{split:.3f} and the shape x{both / split:.3f}")


if __name__ == "__main__":
    main()
