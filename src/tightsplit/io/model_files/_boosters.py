"""XGBoost, LightGBM and CatBoost models in their native formats, which their later releases read."""

from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...fitting._boosters import is_fitted_booster

_KINDS = {
    "xgboost": ("Booster", "XGBClassifier", "XGBRegressor", "XGBRFClassifier", "XGBRFRegressor"),
    "lightgbm": ("Booster",),  # its wrappers hold one of these among plain values
    "catboost": ("CatBoost", "CatBoostClassifier", "CatBoostRegressor"),
}
SUFFIXES = {"xgboost": "ubj", "lightgbm": "txt", "catboost": "cbm"}


def native_library(value: object) -> str | None:
    """The library whose own format holds this value, if any."""
    library = type(value).__module__.partition(".")[0]
    return library if type(value).__name__ in _KINDS.get(library, ()) else None


def booster_settings(booster: Any) -> dict[str, Any]:
    """The settings of a wrapper, without the callbacks that only training calls."""
    settings = booster.get_params() if hasattr(booster, "get_params") else {}
    return {name: value for name, value in settings.items() if name != "callbacks"}


def booster_bytes(booster: Any) -> bytes | None:
    """The trees of a booster; None if it is not fitted."""
    library = native_library(booster)
    if library == "lightgbm":
        return str(booster.model_to_string()).encode()
    if type(booster).__name__ != "Booster" and not is_fitted_booster(booster):
        return None
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"model.{SUFFIXES[str(library)]}"
        booster.save_model(str(path))
        return path.read_bytes()


def read_booster(library: str, kind: str, settings: dict[str, Any], content: bytes | None) -> Any:
    """The booster that was written."""
    if kind not in _KINDS[library]:
        raise ValueError(f"{library}.{kind} is no booster")
    build = getattr(import_module(library), kind)
    if library == "lightgbm":
        return build(model_str=(content or b"").decode())
    booster = build().set_params(**settings) if settings else build()
    if content is not None and library == "catboost":
        booster.load_model(blob=content)
    elif content is not None:
        booster.load_model(bytearray(content))
    return booster
