"""Files hold declared state, so that no change to the code can touch a saved model."""

import json
import pkgutil
from dataclasses import dataclass, fields, is_dataclass
from importlib import import_module
from inspect import isabstract, signature
from zipfile import ZipFile

import numpy as np
import pytest
from fixtures.make_model_files import FOLDER, table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import tightsplit
from tightsplit import ConformalRegressor, load, save
from tightsplit.core import _state
from tightsplit.core._state import SCHEMAS_BY_NAME, SCHEMAS_BY_TYPE, saved_as
from tightsplit.io import ModelFileError
from tightsplit.io.model_files._format2 import Reader, Writer
from tightsplit.shapes import Auto, Scaled

X, FRAME, Y = table(300)
MODULES = [
    import_module(found.name)
    for found in pkgutil.walk_packages(tightsplit.__path__, "tightsplit.")
    if "__main__" not in found.name
]


def read_back(value, tmp_path):
    with ZipFile(tmp_path / "value.zip", "w") as zipped:
        for name, content in Writer(value).members.items():
            zipped.writestr(name, content)
    return lambda: Reader(ZipFile(tmp_path / "value.zip")).read()


def test_keys_change_only_with_a_new_version():
    """After adding an upgrade or a type, add its keys to the file. Never edit those that are there."""
    pinned = json.loads((FOLDER / "saved_state.json").read_text("utf-8"))
    today = {
        f"{name} {each.version}": " ".join(sorted([*each.arguments, *each.fitted]))
        for name, each in SCHEMAS_BY_NAME.items()
    }
    assert today.items() <= pinned.items()
    assert {name.split()[0] for name in pinned} == set(SCHEMAS_BY_NAME)


@pytest.mark.parametrize("name", SCHEMAS_BY_NAME)
def test_a_schema_declares_every_argument(name):
    schema = SCHEMAS_BY_NAME[name]
    arguments = (
        [field.name for field in fields(schema.kind)]
        if is_dataclass(schema.kind)
        else signature(schema.kind).parameters
    )
    assert set(arguments) == set(schema.arguments.values())


def test_every_type_that_a_fit_can_leave_in_a_model_is_declared():
    methods = ("predict", "transform", "invert", "learn", "choose", "sets", "shift", "estimates")
    kinds = {
        kind
        for module in MODULES
        for kind in vars(module).values()
        if isinstance(kind, type)
        and kind.__module__ == module.__name__
        and not isabstract(kind)
        and kind.__name__[0] != "_"
        if any(callable(getattr(kind, method, None)) for method in methods)
        and not getattr(kind, "_is_protocol", False)
    }
    assert len(kinds) > 25
    assert {kind.__name__ for kind in kinds - set(SCHEMAS_BY_TYPE)} == {"PowerPlanner"}  # only `fit` holds it


def test_the_users_scale_model_can_be_saved(tmp_path):
    model = ConformalRegressor(Ridge(), interval_shape=Scaled(scale_model=Ridge()), random_state=0).fit(X, Y)
    save(model, tmp_path / "m")
    np.testing.assert_array_equal(load(tmp_path / "m").predict_interval(X), model.predict_interval(X))


def test_retuning_every_constant_touches_no_saved_model(tmp_path, monkeypatch):
    model = ConformalRegressor(interval_shape="recentred", random_state=0).fit(
        FRAME, Y, deployment_X=FRAME[::2]
    )
    save(model, tmp_path / "m")
    old = FOLDER / "0.1.0" / "auto.model"
    expected = model.predict_interval(FRAME), load(old).predict_interval(X)
    tuned = [
        module for module in MODULES if module.__name__.split(".")[1] in ("columns", "learners", "shapes")
    ]
    for module in tuned:
        for name, value in list(vars(module).items()):
            if name.lstrip("_").isupper() and type(value) in (int, float) and name != "GAP":
                monkeypatch.setattr(module, name, 2 * value)
    np.testing.assert_array_equal(load(tmp_path / "m").predict_interval(FRAME), expected[0])
    np.testing.assert_array_equal(load(old).predict_interval(X), expected[1])


def test_a_field_can_be_renamed_or_added_but_not_forgotten(tmp_path, monkeypatch):
    monkeypatch.setitem(_state.SCHEMAS_BY_NAME, "Thing", None)

    def declared(keys, *names, **options):
        kind = dataclass(type("Thing", (), {"__annotations__": dict.fromkeys(names, int)}))
        monkeypatch.setitem(_state.SCHEMAS_BY_TYPE, kind, None)
        return saved_as("Thing", keys, **options)(kind)

    read = read_back(declared("size", "size")(3), tmp_path)
    assert declared("size=width", "width")(3) == read()
    assert (
        declared("size depth", "size", "depth", upgrades=[lambda state: state | {"depth": 1}])(3, 1) == read()
    )
    declared("width", "width")
    with pytest.raises(ValueError, match="has or lacks"):
        read()


def test_an_attribute_that_is_not_declared_stops_the_save(tmp_path):
    model = ConformalRegressor(Ridge(), interval_shape="absolute").fit(X, Y)
    model.novel_ = 1
    with pytest.raises(ModelFileError, match="novel_"):
        save(model, tmp_path / "m")


PLAIN = st.none() | st.booleans() | st.integers() | st.text() | st.floats(allow_nan=False) | st.fractions()


@given(
    st.recursive(
        PLAIN,
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(PLAIN, inner),
        max_leaves=8,
    )
)
def test_plain_values_come_back_with_their_types(tmp_path_factory, value):
    assert repr(read_back(value, tmp_path_factory.mktemp("value"))()) == repr(value)


def test_skops_holds_none_of_our_objects(tmp_path):
    save(ConformalRegressor(random_state=0).fit(None, Y, prediction=X[:, 0]), tmp_path / "m")
    assert "schema.json" not in ZipFile(tmp_path / "m").namelist()


class Line:
    """A centre and its learner from outside the package: the true slope on the first feature."""

    def learn(self, rows):
        self.slope = np.polyfit(rows.features[:, 0], rows.y - rows.prediction, 1)
        return self, self.shift(rows.features, rows.prediction)

    def shift(self, features, prediction):
        return np.polyval(self.slope, features[:, 0])


class Even:
    """Likewise a spread: the same for every row."""

    def learn(self, rows):
        self.unit = float(np.abs(rows.y - rows.prediction).mean())
        return self, self.estimates(rows.features)

    def estimates(self, features):
        return np.ones((len(features), 3))


def test_learners_plug_in_and_are_saved(tmp_path):
    y = 20 * X[:, 0] + np.sin(99 * X[:, 1])
    model = ConformalRegressor(interval_shape=Auto(centres=[Line()], spreads=[Even()]), random_state=0)
    model.fit(X, y, prediction=np.full(300, 10.0))
    source = model.shape_.source
    assert list(map(type, [*source.blend.members, *source.spreads])) == [Line, Even]
    save(model, tmp_path / "m")
    bounds = load(tmp_path / "m", trusted=[Line, Even]).predict_interval(X, prediction=np.full(300, 10.0))
    np.testing.assert_array_equal(bounds, model.predict_interval(X, prediction=np.full(300, 10.0)))
