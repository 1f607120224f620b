"""The one migration from format 1, in which skops held our attributes as they were in release 0.1.0.

Each old object is read as a bare record of its attributes. Copying the model then turns each record, from the
inside out, into the first version of today's state. The constants here are those that 0.1.0 predicted with.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, cast
from zipfile import ZipFile

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from ...calibration._aim import ON_AVERAGE
from ...columns._description import InputColumns
from ...columns._encoder import TableEncoder
from ...columns._support import ANY_NUMBER
from ...core._arrays import FloatArray, IntArray
from ...core._labels import Labels
from ...core._state import State
from ...estimators._base import ConformalEstimator
from ...fitting._columns_read import columns_read
from ...fitting._findings import Findings
from ...fitting._parts import copy_with, parts
from ._archive import Archive
from ._checks import check_structures
from ._format2 import schema_named
from ._parts import rebuild_search_trees
from ._probes import Probe

_UNCHANGED = """APS Absolute Asymmetric ChronologicalPlanner Correction
    FixedPlanner KernelFit LAC LengthCurve LengthPlanner NadarayaWatsonRegressor Pilot QuantileModels RAPS
    ReLUNetworkRegressor SubsamplePlanner"""
_KINDS = {"number": "number", "time": "date", "text": "category"}
# The probes of format 1 hold plain numbers for some dates.
_STORAGE = {"number": "float", "time": "float", "text": "text"}


class _Record:
    """The attributes of an old object, whose copy is today's object."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        name, state = type(self).__name__, deepcopy(vars(self), memo)
        state = {key: value for key, value in state.items() if not key.startswith("_")}
        return _MIGRATIONS[name](state) if name in _MIGRATIONS else _today(name, state)


def _today(name: str, state: State) -> Any:
    return schema_named(name).restore(state, 1)


def _adding(name: str, **added: Any) -> Callable[[State], Any]:
    return lambda state: _today(name, state | added)


def _columns(tidy: State, positions: list[int] | None = None) -> InputColumns:
    """A `TidyTable` that read the columns at these positions, after any calendar parts were added."""
    names, dates = tidy["columns_"], tidy.get("dates", ())
    n_read = len(names) - 3 * len(dates)
    positions = list(range(n_read)) if positions is None else positions
    width = max(positions) + 1
    state: State = {"kinds": ["unused"] * width, "storage": ["float"] * width, "categories": [[]] * width}
    labels: list[Any] = [f"unused {position}" for position in range(width)]
    for place, position in enumerate(positions):
        kind, labels[position] = tidy["kinds_"][place], names[place]
        state["kinds"][position] = "empty" if place in tidy["empty_"] else _KINDS[kind]
        state["storage"][position], state["categories"][position] = _STORAGE[kind], tidy["categories_"][place]
    unnamed = names == [str(place) for place in range(len(names))]
    state |= {
        "width": width,
        "names": None if unnamed else labels,
        "centres": [0.0] * width,
        "spreads": [1.0] * width,
    }
    return cast(
        InputColumns, _today("InputColumns", state | {"calendar": [names.index(name) for name in dates]})
    )


def _encoder(tidy: State) -> Any:
    state: State = {"output": "categories", "classify": False, "keep_identifiers": True}
    if "kinds_" in tidy:
        names = [
            f"{'many' if len(values) > 64 else 'x'}{at}" for at, values in enumerate(tidy["categories_"])
        ]
        columns, nothing = _columns(tidy), np.empty(0)
        state |= {"columns_": columns, "names_": names, "centre_": nothing, "scale_": nothing}
        state["encoding_"] = _encoding(columns, nothing.astype(np.int64), nothing)
    return _today("TableEncoder", state)


def _encoding(columns: InputColumns | None, sources: IntArray, matches: FloatArray) -> Any:
    return _today("Encoding", {"columns": columns, "sources": sources, "matches": matches, "means": {}})


def _features(old: State) -> Any:
    positions, sources = old["columns"], old["sources"]
    columns = None if old["tidy"] is None else _columns(old["tidy"], positions)
    if columns is None and positions:
        sources = np.array(positions)[sources]
    state = {key: old[key] for key in ("centre", "scale", "complete")}
    return _today(
        "Features", state | {"encoding": _encoding(columns, sources, old["matches"]), "farthest": 6.0}
    )


def _learned_shape(old: State) -> Any:
    inputs = old["inputs"]
    units = {
        "centre": inputs["target_centre"],
        "scale": inputs["target_scale"],
        "farthest": 1e12,
        "grain": 2.0**-30,
    }
    state = {key: old[key] for key in ("candidate_widths", "reason")} | {
        "features": inputs["features"],
        "units": _today("StandardUnits", units),
        "centre": old["correction"],
        "spread": old["forest"],
        "sides": _today("Sides", {"power": old["power"], "sidedness": old["sidedness"], "floor": 0.1}),
        "reach": None,
        "shift_grain": 2.0**-16,
    }
    return _today("LearnedShape", state)


def _adaptive(old: State) -> Any:
    added: State = {"finite": False, "largest_move": 0.5, "doubling": 5.0, "n_revised": 0}
    added |= {"longest_wait": old.pop("largest_batch"), "highest_missed": np.ones(len(old["levels"]))}
    return _today("AdaptiveCalibration", old | added)


def _estimator_state(old: State) -> State:
    """Any of the four estimators. Their inputs are described once the probe is known."""
    state = old | {"inputs_": InputColumns(), "findings_": Findings()}
    if "regressor_" not in old:
        state["allowances_"] = None
    else:
        state["stream_"] = _today("Stream", {"pooled": state.pop("calibration_"), "strata": None})
        state |= {
            "awaited_": _today("Awaited", {"rows_repeat": False, "entries": {}}),
            "allow_infinite": True,
        }
    if "folds_" in old:
        state["row_folds_"] = (
            old["folds_"] if old["n_groups_"] is None else np.zeros(old["n_rows_"], np.int64)
        )
    if "shape_" in old:
        state["correct_prediction"] = "auto"
    if "plan_" in old:
        scores, distribution = state.pop("calibration_"), state.pop("distribution_", None)
        calibrated = {"scores": scores, "guarantee": old["plan_"].promise, "distribution": distribution}
        state["calibrated_"] = _today(
            "Calibrated", calibrated | {"slack": state.pop("slack_", 0.0), "outcomes": None}
        )
        state |= {"trained_on_": None, "certainty": None}
    return {key: state[key] for key in state.keys() - {"interval_shape_", "classes_", "conformity_score_"}}


def _estimator(name: str) -> Callable[[State], Any]:
    return lambda old: _today(name, _estimator_state(old))


_ESTIMATORS = (
    "ConformalClassifier",
    "ConformalRegressor",
    "CrossConformalRegressor",
    "OnlineConformalRegressor",
)
_MIGRATIONS: dict[str, Callable[[State], Any]] = {
    **{name: _estimator(name) for name in _ESTIMATORS},
    **{
        name: _adding(name, centres=None, spreads=None, lower_tail_share=None, corrects_prediction=False)
        for name in ("Auto", "Quantile", "Recentred", "Scaled")
    },
    "AdaptiveCalibration": _adaptive,
    "CalendarParts": dict,
    "Calibration": _adding("Calibration", certainty=None, subgroups=None),
    "ClassScorer": lambda old: _today(
        "ClassScorer", {key: old[key] for key in ("classes", "score", "seed")} | {"fixed_draw": None}
    ),
    "Features": _features,
    "Inputs": dict,
    "LearnedShape": _learned_shape,
    "LikelihoodRatio": _adding("LikelihoodRatio", largest_log_ratio=5.0),
    "SplitPlan": _adding(
        "SplitPlan", recalibrated=False, n_copies=0, unseen_share=0.0, aim=ON_AVERAGE, gain_from_doubling=None
    ),
    "ScoreDistribution": _adding(
        "ScoreDistribution",
        support=ANY_NUMBER,
        offset=None,
        for_chances=None,
        piles=(None, None),
        plain=None,
        subgroups=None,
    ),
    "SpreadForest": _adding("GrownForest"),
    "TidyTable": _encoder,
}
_RECORDS = {
    name: type(name, (_Record,), {"__module__": __name__}) for name in [*_UNCHANGED.split(), *_MIGRATIONS]
}
globals().update(_RECORDS)  # skops imports each type by its name
_OWN_TYPES = {f"tightsplit.{name}": kind for name, kind in (_RECORDS | {"Labels": Labels}).items()}


class Format1Reader:
    """Reads a format-1 file as today's objects."""

    def __init__(self, zipped: ZipFile) -> None:
        self._archive = Archive(zipped)

    @property
    def type_names(self) -> set[str]:
        """The other libraries' types that reading would touch."""
        return self._archive.type_names - _OWN_TYPES.keys()

    def read(self) -> dict[str, Any]:
        """The model and its probe. This trusts every type, so check `type_names` first."""
        content = self._archive.build(_OWN_TYPES)
        check_structures(content)
        for part in list(parts(content)):
            _prepare(part)
        model, probe = copy_with(content["model"], {}), content["probe"]
        rebuild_search_trees(model)
        rows = None if probe is None else _probe_rows(probe)
        for part in list(parts(model)):
            if isinstance(part, ConformalEstimator):
                if "inputs_" not in vars(part):  # the user's own subclass
                    part.__dict__ = _estimator_state(dict(vars(part)))
                part.inputs_ = _inputs(part.estimator_, rows)
        if rows is None:
            return {"model": model, "probe": None}
        return {"model": model, "probe": Probe(rows, probe["answers"])}


def _prepare(part: Any) -> None:
    """Join what today is one object. A shape's `TidyTable` is no encoder, and calendar parts are no step."""
    if isinstance(part, _RECORDS["Features"]) and (tidy := vars(part)["tidy"]) is not None:
        vars(part)["tidy"] = vars(tidy)
    elif isinstance(part, Pipeline) and isinstance(part.steps[0][1], _RECORDS["CalendarParts"]):
        calendar = part.steps.pop(0)[1]
        vars(part.steps[0][1])["dates"] = vars(calendar)["columns"]


def _inputs(model: Any, rows: Any) -> InputColumns:
    """The inputs as the encoder knows them, or else as the made-up rows of the probe show them."""
    if isinstance(model, Pipeline) and isinstance(model[0], TableEncoder):
        return model[0].columns_
    return InputColumns() if rows is None else InputColumns.of(rows, columns_read(model, rows))


def _probe_rows(probe: dict[str, Any]) -> Any:
    if "documents" in probe:
        return probe["documents"]
    if not (probe["names"] or probe["text"] or probe["dates"]):
        return probe["numbers"]
    frame = pd.DataFrame(probe["numbers"], columns=probe["names"], copy=True)
    for position, values in probe["text"]:
        frame.isetitem(position, pd.Series(values, dtype="category" if probe["categorical"] else None))
    for position in probe["dates"]:
        frame.isetitem(position, pd.to_datetime((frame.iloc[:, position] * 24).round(), unit="h"))
    return frame if probe["names"] else frame.to_numpy(dtype=object)
