"""The API reference lists every public name, and no public signature hides its keywords."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules, resolve_name

import pytest

import tightsplit
from tightsplit import ConformalRegressor, diagnostics, plan_split
from tightsplit.estimators import subsample_split
from tightsplit.planning import SubsamplePlanner

REFERENCE = (Path(__file__).parent.parent / "docs" / "api.md").read_text("utf-8")
MODULES = [tightsplit] + [
    import_module(f"tightsplit.{each.name}")
    for each in iter_modules(tightsplit.__path__)
    if each.name != "cli" and not each.name.startswith("_")
]
EXPORTED = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in getattr(module, "__all__", ())
}


def listed():
    """Each object that the reference shows. A member that it names must exist."""
    for path, options in re.findall(r"^::: (\S+)((?:\n +.*)*)", REFERENCE, re.MULTILINE):
        yield (owner := resolve_name(path))
        if members := re.search(r" members: \[(.*)\]", options):
            yield from (getattr(owner, name) for name in members[1].split(", "))
        elif " members: false" not in options:
            yield from (getattr(owner, name) for name in getattr(owner, "__all__", ()))


def public_callables():
    for path, exported in EXPORTED.items():
        members = inspect.getmembers(exported) if inspect.isclass(exported) else [("", exported)]
        for name, member in members:
            is_public = name == "__init__" or not name.startswith("_")
            is_function = inspect.isfunction(member) or inspect.ismethod(member)
            # scikit-learn writes the set_*_request methods.
            if is_public and is_function and member.__module__.startswith("tightsplit"):
                yield f"{path}.{name}".rstrip("."), member


def defaults(function):
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def test_every_exported_name_is_in_the_reference():
    shown = list(listed())
    assert [path for path, each in EXPORTED.items() if not any(each is other for other in shown)] == []


def test_no_signature_hides_its_keywords():
    hidden = []
    for path, function in public_callables():
        keywords, doc = inspect.getfullargspec(inspect.unwrap(function)).varkw, inspect.getdoc(function) or ""
        for_the_model = keywords == "fit_params" and "**fit_params:" in doc
        by_estimator = (
            keywords == "conditions"
            and function.__name__ in ("regions", "covers")
            and re.search("`(prediction|probabilities)`", doc)
        )
        if keywords and not (for_the_model or by_estimator):
            hidden.append(path)
    assert hidden == []


def test_plan_split_takes_the_settings_of_the_regressor():
    settings = defaults(ConformalRegressor) | {"interval_shape": None}
    del settings["estimator"]
    assert settings.items() <= defaults(plan_split).items()
    assert defaults(plan_split).items() <= (settings | defaults(ConformalRegressor.fit)).items()


def test_plan_split_hands_every_setting_on(monkeypatch):
    monkeypatch.setattr(ConformalRegressor, "plan", lambda self, *_, **__: self.get_params(deep=False))
    settings = {name: object() for name in defaults(ConformalRegressor)}
    assert plan_split(X=None, y=None, **settings) == settings


def test_subsample_split_takes_the_settings_of_its_planner():
    assert defaults(SubsamplePlanner).items() <= defaults(subsample_split).items()


@pytest.mark.parametrize(("by", "name"), [("feature", ""), ("prediction", "prediction"), ("width", "width")])
def test_coverage_tables_take_the_options_of_coverage_by(by, name):
    expected = defaults(diagnostics.coverage_by) | {"name": name}
    assert defaults(getattr(diagnostics, f"coverage_by_{by}")) == expected
