"""`--model` and `--param`: a named family, or the user's own model from their own code."""

import ast
import sys
from difflib import get_close_matches
from importlib import import_module
from inspect import Parameter, isclass, isroutine, signature
from operator import attrgetter
from pathlib import Path
from typing import Any

from sklearn.base import clone

from ..fitting._boosters import library_of
from ..fitting._copies import as_model, clonable
from ..learners._families import default_model
from ..learners._models import is_frozen

_WORDS = {"true": True, "false": False, "none": None}


def import_from_here() -> None:
    """Let the user's modules be found in the working folder too, after all that is installed."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)


def named_model(family: str, settings: list[str], *, classify: bool) -> Any:
    """An unfitted pipeline, with each NAME=VALUE of `settings` applied to its model."""
    if family == "boosting" and not settings:
        return default_model([], classify=classify)
    from ..learners._named import family_model

    values = _parsed(settings)
    pipeline: Any = family_model(family, classify=classify, own_penalty=not {"C", "alpha"}.isdisjoint(values))
    _apply(values, pipeline["model"], family)
    return pipeline


def own_model(address: str, settings: list[str]) -> Any:
    """What package.module:name stands for: a model, a class or factory that makes one, or a function of X."""
    found, values = _imported(address), _parsed(settings)
    makes_one = isclass(found) or (isroutine(found) and not _needs_rows(found, values))
    try:
        model = as_model(found(**values) if makes_one else found)
    except TypeError as error:
        raise ValueError(f"--model {address}: {error}") from error
    if makes_one or not values:
        return model
    if is_frozen(model):
        raise ValueError(f"--param does not go with {address}, which is not trained here.")
    model = clone(clonable(model))
    _apply(values, model, address)
    return model


def _imported(address: str) -> Any:
    module, _, name = address.rpartition(":")
    import_from_here()
    try:
        found = import_module(module.removesuffix(".py"))
    except (ImportError, TypeError, ValueError) as error:
        raise ValueError(
            f"Cannot import {module!r} for --model ({error}). It must be installed, or lie in this folder."
        ) from error
    try:
        return attrgetter(name)(found)
    except AttributeError:
        close = "".join(f" Did you mean {match}?" for match in get_close_matches(name, dir(found), n=1))
        raise ValueError(f"{module} has no {name!r} for --model.{close}") from None


def _needs_rows(function: Any, values: dict[str, Any]) -> bool:
    positional = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
    return any(
        each.kind in positional and each.default is Parameter.empty and name not in values
        for name, each in signature(function).parameters.items()
    )


def _parsed(settings: list[str]) -> dict[str, Any]:
    values = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise ValueError(f"--param takes NAME=VALUE, such as max_depth=4; got {setting!r}.")
        try:
            values[name.replace("-", "_")] = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            values[name.replace("-", "_")] = _WORDS.get(text.lower(), text)
    return values


def _apply(values: dict[str, Any], model: Any, called: str) -> None:
    paths = {path.split("__")[-1]: path for path in model.get_params()}
    for name, value in values.items():
        if name == "alpha" and "alphas" in paths:  # ridge chooses among the penalties that it is given
            name, value = "alphas", list(value) if isinstance(value, tuple) else [value]
        if name not in paths and name not in model.get_params() and library_of(model) is None:
            close = "".join(f" Did you mean {match}?" for match in get_close_matches(name, paths, n=1))
            raise ValueError(
                f"The {called} model has no --param {name}.{close} It has: {', '.join(sorted(paths))}."
            )
        model.set_params(**{paths.get(name, name): value})
