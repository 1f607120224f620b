"""The quirks of XGBoost, LightGBM and CatBoost. None of the three is imported here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator

from .._errors import InputError, listed
from ..columns._description import InputColumns
from ..columns._frames import as_frame, column_labels
from ..columns._hashes import labelled_hashes
from ..columns._seen import SeenRows
from ..core._rows import Rows, no_features, take_rows
from ..core._state import saved_as
from ..learners._models import classifies
from ._classes import class_codes
from ._dataset import Dataset

_LIBRARIES = {"XGBModel": "xgboost", "LGBMModel": "lightgbm", "CatBoost": "catboost"}
_VERBOSITY = {"verbose", "verbosity", "silent", "logging_level", "verbose_eval"}
_EARLY_STOPPING = (
    "early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change", "od_wait",
    "od_type", "od_pval", "use_best_model",
)  # fmt: skip
_VALIDATION_SHARE = 0.15


def library_of(model: object) -> str | None:
    """The library of a booster's scikit-learn wrapper; None for any other model."""
    for kind in type(model).__mro__:
        if (library := _LIBRARIES.get(kind.__name__)) and kind.__module__.startswith(library):
            return library
    return None


def is_fitted_booster(booster: Any) -> bool:
    return bool(booster.is_fitted() if library_of(booster) == "catboost" else booster.__sklearn_is_fitted__())


def clonable_catboost(model: Any) -> Any:
    """An unfitted twin. `clone` refuses a CatBoost model that has a list among its settings."""
    twin = type(model)().set_params(**model.get_params())
    twin.__sklearn_clone__ = partial(clonable_catboost, twin)
    return twin


def booster_defaults(booster: Any, seed: int) -> dict[str, Any]:
    """For what the user left unset: a seed, and no log or folder from each of the many fits."""
    library = library_of(booster)
    given = {name for name, value in booster.get_params().items() if value is not None}
    defaults: dict[str, Any] = {}
    if not given & {"random_state", "random_seed", "seed"}:
        defaults["random_state"] = seed
    if library != "xgboost" and not given & _VERBOSITY:
        defaults["verbose"] = -1 if library == "lightgbm" else False
    if library == "catboost" and not given & {"allow_writing_files", "train_dir"}:
        defaults["allow_writing_files"] = False
    return defaults


def unwrapped(model: Any) -> Any:
    """The model inside any wrappers that freeze it or renumber its classes."""
    while isinstance(model, FrozenEstimator | RenumberedClasses):
        model = model.estimator
    return model


def refuse_polars_categories(model: Any, X: Rows) -> None:
    """CatBoost fails on them, and LightGBM ends the process, as it does on text."""
    library = library_of(unwrapped(model))
    if library not in ("lightgbm", "catboost") or not hasattr(X, "get_columns"):
        return
    refused = ("Categorical", "Enum", "String") if library == "lightgbm" else ("Categorical", "Enum")
    if names := [column.name for column in X.get_columns() if str(column.dtype).startswith(refused)]:
        raise InputError(
            f"{library} does not take the categories of polars, as in {listed(names)}.",
            "Pass X.to_pandas() instead, with those columns of type 'category'.",
        )


def with_trained_categories(model: Any, inputs: InputColumns, X: Rows) -> Rows:
    """Arranged rows for a booster, which must get as categories what it learned as such."""
    library = library_of(unwrapped(model)) if "category" in inputs.storage else None
    if library is None or column_labels(X) is None or (library == "xgboost" and hasattr(X, "get_columns")):
        return X
    frame = as_frame(X)
    plain = {
        name: "category"
        for (name, dtype), storage in zip(frame.dtypes.items(), inputs.storage, strict=True)
        if storage == "category" and dtype != "category"
    }
    return cast(Rows, frame.astype(plain) if plain else frame)


def declare_categories(booster: Any, data: Dataset) -> None:
    """Tell a booster of a frame's categories, unless the user has. LightGBM finds them by itself."""
    library, settings = library_of(booster), booster.get_params()
    dtypes = [str(dtype).lower() for dtype in getattr(data.X, "dtypes", ())] if column_labels(data.X) else []
    refuse_polars_categories(booster, data.X)
    if library == "lightgbm":
        return
    if library == "xgboost":
        if any(dtype.startswith(("categor", "enum")) for dtype in dtypes):
            booster.set_params(enable_categorical=True)
        return
    described = {"cat_features", "text_features", "embedding_features"} & {*settings, *data.fit_params}
    text = [at for at, dtype in enumerate(dtypes) if dtype.startswith(("categor", "enum", "str", "object"))]
    if text and not described:
        booster.set_params(cat_features=text)


def lacks_validation_rows(booster: Any, fit_params: Mapping[str, Any]) -> bool:
    """Whether a booster stops early and has no rows to stop by."""
    settings = booster.get_params() | {name.rpartition("__")[2]: value for name, value in fit_params.items()}
    stops = any(settings.get(name) for name in _EARLY_STOPPING) or any(
        "EarlyStopping" in type(callback).__name__ for callback in settings.get("callbacks") or ()
    )
    return stops and all(settings.get(name) is None for name in ("eval_set", "eval_X", "eval_fraction"))


def with_validation_rows(booster: Any, data: Dataset) -> Dataset:
    """The rows to train on. If the booster lacks validation rows, the last ones become its `eval_set`."""
    if not lacks_validation_rows(booster, data.fit_params):
        return data
    units = data.units()
    validates = units >= min(int((1 - _VALIDATION_SHARE) * (units[-1] + 1)), units[-1])
    if classifies(booster):  # a rare class's only rows must train
        validates &= np.isin(data.y, data.y[~validates])
    training, validation = data.take(np.flatnonzero(~validates)), data.take(np.flatnonzero(validates))
    return replace(
        training, fit_params={**_eval_arguments(booster, validation, data.y), **training.fit_params}
    )


def _eval_arguments(booster: Any, rows: Dataset, every_y: NDArray[Any]) -> dict[str, Any]:
    library, accepted = library_of(booster), signature(booster.fit).parameters
    arguments: dict[str, Any] = {"eval_set": [(rows.X, rows.y)]}
    # LightGBM 4.7 prefers eval_y, but does not encode the labels in it.
    if "eval_X" in accepted and (not classifies(booster) or _counts_from_zero(np.unique(every_y))):
        arguments = {"eval_X": rows.X, "eval_y": rows.y}
    for name in ("sample_weight_eval_set", "eval_sample_weight"):
        if name in accepted and rows.sample_weight is not None:
            arguments[name] = [rows.sample_weight]
    return arguments | ({"verbose": False} if library == "xgboost" else {})


def require_separate_validation(data: Dataset) -> None:
    """Refuse validation rows from the table itself: some would calibrate a model that they had steered."""
    given = {name.rpartition("__")[2]: value for name, value in data.fit_params.items()}
    sets: list[Any] = [(given.get("eval_X"), given.get("eval_y")), (given.get("X_val"), given.get("y_val"))]
    if (eval_set := given.get("eval_set")) is not None:
        sets += eval_set if isinstance(eval_set, list) else [eval_set]
    for each in sets:
        if hasattr(each, "get_label"):  # CatBoost's Pool gives back only its targets
            own, other = (labelled_hashes(no_features(len(y)), y) for y in (data.y, each.get_label()))
        elif isinstance(each, tuple | list) and each[0] is not None and not isinstance(each[0], tuple):
            own, other = labelled_hashes(data.X, data.y), labelled_hashes(*each)
        else:
            continue
        if share := SeenRows.of(own).share_of(other):
            raise InputError(
                f"Of the validation set, {share:.0%} is also in X, where some rows calibrate and so must not "
                "steer the model.",
                "Give other rows, or leave it out: a booster that stops early then gets training rows.",
            )


def needs_renumbering(booster: Any, data: Dataset) -> bool:
    """XGBoost takes only the labels 0, 1, 2, ... with none missing, and so does LightGBM's `eval_y`."""
    library = library_of(booster)
    if library not in ("xgboost", "lightgbm") or not classifies(booster):
        return False
    classes = np.unique(data.y)
    if library == "lightgbm":
        by_label = isinstance(booster.class_weight, dict)
        return (
            lacks_validation_rows(booster, data.fit_params)
            and not by_label
            and not _counts_from_zero(classes)
        )
    if len(classes) == 2 and str(booster.objective).startswith("multi"):
        booster.set_params(num_class=2)
        return True
    return not _counts_from_zero(classes)


def _counts_from_zero(classes: NDArray[Any]) -> bool:
    return classes.dtype.kind in "iuf" and np.array_equal(classes, np.arange(len(classes)))


def renumbered(data: Dataset) -> tuple[Dataset, NDArray[Any]]:
    """The rows with each label's place in the classes, in any `eval_set` too, and those classes."""
    classes, codes = np.unique(data.y, return_inverse=True)
    fit_params = dict(data.fit_params)
    for name in (name for name in fit_params if name.endswith("eval_set") and "weight" not in name):
        sets = [(X, class_codes(classes, y)) for X, y in fit_params[name]]
        fit_params[name] = [(take_rows(X, np.flatnonzero(y >= 0)), y[y >= 0]) for X, y in sets]
    return replace(data, y=codes, fit_params=fit_params), classes


@saved_as("RenumberedClasses", "estimator classes=classes_")
@dataclass(frozen=True, eq=False)
class RenumberedClasses:
    """A classifier that was trained on the places of the labels in `classes_`, and answers in labels."""

    estimator: Any
    classes_: NDArray[Any]

    def predict(self, X: Rows) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def predict_proba(self, X: Rows) -> NDArray[Any]:
        return np.asarray(self.estimator.predict_proba(X))
