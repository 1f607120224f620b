"""A fitted `ConformalRegressor` for each of several targets, from one split."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ..calibration._aim import Aim
from ..calibration._box import Box
from ..core._arrays import FloatArray, rows_at
from ..core._rows import take_rows
from ..fitting._dataset import Dataset
from ..fitting._held_out import FittedRows, out_of_fold
from ..fitting._several import all_predictions, of_target, predict_targets
from ..fitting._splitting import Division
from ..fitting._trained import Trained, describe_inputs
from ..fitting._training import Trainer
from ..learners._models import EachTarget, FunctionModel
from ..shapes._protocol import IntervalShape
from ._regressor import ConformalRegressor


def fit_each(
    blank: ConformalRegressor, data: Dataset, trainer: Trainer, division: Division, trained: Trained
) -> Iterator[tuple[ConformalRegressor, FittedRows]]:
    """Each target's regressor, and the rows that taught its shape."""
    division = replace(division, request=replace(division.request, aim=of_one(division.request.aim)))
    if isinstance(trained.model, EachTarget):
        alone = Trainer(trainer.model, trainer.seed, trainer.n_jobs)
        for place, model in enumerate(trained.model.models):
            pilots = {rows: each.models[place] for rows, each in division.pilot_models.items()}
            inputs = describe_inputs(model, take_rows(data.X, division.train_rows))
            own, regressor = replace(trained, model=model, inputs=inputs, seen=None), copy(blank)
            yield (
                regressor,
                regressor._finish(of_target(data, place), alone, replace(division, pilot_models=pilots), own),
            )
        return
    # One model serves all targets, so it is asked once, and each regressor is handed its column.
    judged = out_of_fold(data, trainer, division, all_predictions) if len(division.train_rows) else None
    calibrating = division.plan().calibration_indices
    with rows_at(calibrating):
        predicted = with_outputs(trained.model, data.take(calibrating)).outputs
    outputs = np.zeros(data.y.shape, predicted.dtype)
    outputs[calibrating] = predicted
    positions, held_out = judged or (calibrating[:0], outputs[:0])
    handed = Trainer(FunctionModel(None), trainer.seed, trainer.n_jobs)
    own = replace(trained, model=handed.model, seen=None)
    for place in range(data.y.shape[1]):
        regressor, rows = (
            copy(blank).set_params(estimator=None),
            of_target(replace(data, outputs=outputs), place),
        )
        yield regressor, regressor._finish(rows, handed, division, own, (positions, held_out[:, place]))


def box_around(regressors: Sequence[ConformalRegressor], taught: Sequence[FittedRows], level: float) -> Box:
    """The box that suits the held-out training rows."""
    scores = [_held_out_scores(each.shape_, rows) for each, rows in zip(regressors, taught, strict=True)]
    return Box.of(scores, [each.plan_.lower_tail_share for each in regressors], level)


def joint_scores(box: Box, regressors: list[ConformalRegressor], rows: Dataset) -> FloatArray:
    """One score for each labelled row."""
    scores = []
    for place, each in enumerate(regressors if len(rows) else ()):
        own = of_target(rows, place)
        scores.append(each.conformity_scores(own.X, own.y, prediction=own.outputs))
    return box.scores(scores) if scores else np.empty(0)


def of_one(aim: Aim) -> Aim:
    """The same aim for one target."""
    return replace(aim, n_targets=1, joint=False)


def with_outputs(model: Any, rows: Dataset) -> Dataset:
    """The rows with the predictions of a model that serves all targets."""
    if isinstance(model, EachTarget):
        return rows
    return replace(rows, outputs=predict_targets(model, rows.X, rows.outputs, rows.y.shape[1]))


def _held_out_scores(shape: IntervalShape, rows: FittedRows) -> FloatArray:
    """If the model cannot be fitted on parts, the spread of the targets stands in for that of the errors."""
    held = rows.held_out()
    if held is None:
        return shape.score(rows.X, np.full(len(rows.y), np.median(rows.y)), rows.y)
    return shape.score(held.X, held.prediction, held.y)
