"""Files from every release open whole, and every type that `fit` makes has a lasting name."""

import json
import pkgutil
from importlib import import_module
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import sklearn
from fixtures.make_model_files import FOLDER, answers, fitted_models
from sklearn.base import BaseEstimator

import tightsplit
from tightsplit.cli import main
from tightsplit.io import ModelFileError, load, load_metadata, save
from tightsplit.io._model_archive import Archive
from tightsplit.io._model_parts import parts
from tightsplit.io._model_probes import make_probe
from tightsplit.io._model_types import OWN_TYPES, stored_name, trusted_names

FILES = sorted(FOLDER.glob("*/*.model"))
# A ridge or logistic model is a few arrays, which mean the same in every scikit-learn.
PORTABLE = {"absolute", "asymmetric", "strata", "groups", "frozen", "subsample", "cross", "online"}


@pytest.fixture(scope="module")
def fresh():
    return fitted_models()


def own_parts(model):
    return [part for part in parts(model) if type(part).__module__.startswith("tightsplit.")]


def attributes(part):
    return set(getattr(part, "_fields", None) or part.__getstate__() or ()) - {"_sklearn_version"}


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_opens_and_answers_as_it_did(path, fresh):
    with ZipFile(path) as zipped:
        saved_with = json.loads(zipped.read("tightsplit.json"))["versions"]["scikit-learn"]
        archive = Archive(zipped)
        assert archive.type_names <= trusted_names()
    try:
        model = load(path)
    except ModelFileError as error:
        if saved_with == sklearn.__version__ or path.stem in PORTABLE:
            raise
        refusal = str(error)
    else:
        np.testing.assert_allclose(answers(path.stem, model), load_metadata(path)["answers"], rtol=1e-7)
        assert model.summary()
        # An attribute that was added since would be missing from the old file: that takes a migration.
        today = {type(part): attributes(part) for new in fresh.values() for part in own_parts(new)}
        for part in own_parts(model):
            if (
                not isinstance(part, BaseEstimator)
                or hasattr(part, "calibration_")
                or hasattr(part, "kinds_")
            ):
                assert attributes(part) >= today.get(type(part), set()), type(part)
        return
    assert f"scikit-learn=={saved_with}" in refusal


@pytest.mark.parametrize("folder", sorted(FOLDER.glob("*/command_line")), ids=lambda path: path.parent.name)
def test_a_released_command_line_file_reads_tables_as_it_did(folder, tmp_path, capsys):
    model, output = folder / "homes.model", tmp_path / "intervals.csv"
    if main(["predict", str(model), str(folder / "rows.csv"), "--output", str(output)]) == 0:
        pd.testing.assert_frame_equal(pd.read_csv(output), pd.read_csv(folder / "intervals.csv"), rtol=1e-7)
    else:
        with ZipFile(model) as zipped:
            saved_with = json.loads(zipped.read("tightsplit.json"))["versions"]["scikit-learn"]
        assert saved_with != sklearn.__version__
        assert f"scikit-learn=={saved_with}" in capsys.readouterr().err


def test_each_kind_of_model_has_a_file(fresh):
    assert {path.stem for path in FILES} >= set(fresh)


def test_every_fitted_type_is_in_a_file(fresh):
    in_files = set()
    for path in FILES:
        with ZipFile(path) as zipped:
            in_files |= Archive(zipped).type_names
    fitted = {type(part) for model in fresh.values() for part in own_parts(model)}
    assert {stored_name(kind.__module__, kind.__name__) for kind in fitted} <= in_files


def test_every_kind_of_model_has_a_probe_and_comes_back_the_same(fresh, tmp_path):
    for name, model in fresh.items():
        assert make_probe(model) is not None, name
        save(model, tmp_path / name)
        loaded = load(tmp_path / name)
        assert answers(name, loaded) == answers(name, model), name
        assert loaded.summary() == model.summary()


def test_every_estimator_shape_score_and_planner_has_a_lasting_name():
    for package in (tightsplit.estimators, tightsplit.planning, tightsplit.shapes):
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            for kind in vars(import_module(found.name)).values():
                if not isinstance(kind, type) or kind.__module__ != found.name or kind.__name__[0] == "_":
                    continue
                stored = any(hasattr(kind, method) for method in ("fit", "invert", "choose", "sets"))
                abstract = getattr(kind, "__abstractmethods__", None) or getattr(kind, "_is_protocol", False)
                if stored and not abstract and kind.__name__ in package.__all__:
                    assert stored_name(kind.__module__, kind.__name__).count(".") == 1


@pytest.mark.parametrize("name", OWN_TYPES)
def test_every_lasting_name_leads_to_a_type(name):
    module, _, attribute = f"tightsplit.{OWN_TYPES[name]}".rpartition(".")
    kind = getattr(import_module(module), attribute)
    assert stored_name(kind.__module__, kind.__name__) == f"tightsplit.{name}"


def test_files_hold_no_path_of_our_modules():
    for path in FILES:
        with ZipFile(path) as zipped:
            assert b'"tightsplit.' not in zipped.read("schema.json")
