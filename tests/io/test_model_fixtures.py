"""Files from every release open whole, and every type that `fit` makes has a lasting name."""

import json
from traceback import walk_tb
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import sklearn
from fixtures.make_model_files import FOLDER, answers, fitted_models, fitted_streams
from sklearn.linear_model import Ridge

from tightsplit.cli import main
from tightsplit.io import ModelFileError, load, load_metadata, save
from tightsplit.io.model_files._probes import make_probe
from tightsplit.shapes import Absolute

FILES = sorted(FOLDER.glob("*/*.model"))
COMMAND_LINE_ANSWERS = {
    "recentred": ["--quantile", "0.2,0.8", "--cdf", "300000"],
    "prediction_column": ["--quantile", "0.5"],
    "classes": ["--p-values"],
    "cross": [],
    "adaptive": [],
}


@pytest.fixture(scope="module")
def fresh():
    return fitted_models()


def caused_by_scikit_learn(error):
    """Whether loading failed in scikit-learn's own code or on its own objects, and not in ours."""
    cause = error.__cause__
    if cause is None:
        return False
    if isinstance(cause, AttributeError | ImportError):
        owner = cause.name if isinstance(cause, ImportError) else type(cause.obj).__module__
        owner = getattr(cause.obj, "__name__", owner) if owner == "builtins" else owner
        return str(owner).startswith("sklearn")
    modules = [frame.f_globals["__name__"].partition(".")[0] for frame, _ in walk_tb(cause.__traceback__)]
    return [module for module in modules if module in ("sklearn", "tightsplit")][-1] == "sklearn"


def released(path):
    """The model in a released file. Only a change in scikit-learn's objects excuses a refusal."""
    with ZipFile(path) as zipped:
        saved_with = json.loads(zipped.read("tightsplit.json"))["versions"]["scikit-learn"]
    try:
        return load(path)
    except ModelFileError as error:
        if saved_with == sklearn.__version__ or not caused_by_scikit_learn(error):
            raise
        refusal = str(error)
    assert f"scikit-learn=={saved_with}" in refusal
    pytest.skip(refusal)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_opens_and_answers_as_it_did(path):
    model = released(path)
    np.testing.assert_allclose(answers(path.stem, model), load_metadata(path)["answers"], rtol=1e-7)
    assert model.summary()


def test_a_fault_of_ours_is_not_put_down_to_a_new_scikit_learn(monkeypatch):
    path = FOLDER / "0.1.0" / "absolute.model"
    monkeypatch.setattr(sklearn, "__version__", "99.0")
    with monkeypatch.context() as patch:
        patch.setattr(Absolute, "invert", lambda self, *_: self.renamed)
        with pytest.raises(ModelFileError):
            released(path)
    with monkeypatch.context() as patch:
        patch.setattr(Absolute, "invert", lambda self, X, prediction, _: [[prediction], [prediction]])
        with pytest.raises(ModelFileError):
            released(path)
    monkeypatch.setattr(Ridge, "predict", lambda self, X: self.renamed_)
    with pytest.raises(ModelFileError) as refusal:
        load(path)
    assert caused_by_scikit_learn(refusal.value)


def assert_predicts(model, expected, tmp_path, options=()):
    released(model)
    output = tmp_path / "answers.csv"
    assert main(["predict", str(model), str(model.parent / "rows.csv"), "-o", str(output), *options]) == 0
    expected = pd.read_csv(expected)
    pd.testing.assert_frame_equal(pd.read_csv(output)[expected.columns], expected, rtol=1e-7)


@pytest.mark.parametrize("folder", sorted(FOLDER.glob("*/command_line")), ids=lambda path: path.parent.name)
def test_a_released_command_line_file_reads_tables_as_it_did(folder, tmp_path):
    assert_predicts(folder / "homes.model", folder / "intervals.csv", tmp_path)


@pytest.mark.parametrize("name", COMMAND_LINE_ANSWERS)
def test_each_kind_of_command_line_file_in_format_1_answers_as_it_did(name, tmp_path):
    folder = FOLDER / "format-1" / name
    assert_predicts(folder / "fitted.model", folder / "answers.csv", tmp_path, COMMAND_LINE_ANSWERS[name])


def test_each_kind_of_model_has_a_file(fresh):
    assert {path.stem for path in FILES} >= {*fresh, *fitted_streams()}


def test_every_kind_of_model_has_a_probe_and_comes_back_the_same(fresh, tmp_path):
    for name, model in fresh.items():
        assert make_probe(model) is not None, name
        save(model, tmp_path / name)
        loaded = load(tmp_path / name)
        assert answers(name, loaded) == answers(name, model), name
        assert loaded.summary() == model.summary()


def test_files_hold_no_path_of_our_modules():
    for path in FILES:
        with ZipFile(path) as zipped:
            for name in {"schema.json", "state.json"} & set(zipped.namelist()):
                assert b'"tightsplit.' not in zipped.read(name)
