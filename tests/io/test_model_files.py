"""Models come back the same, and a file that cannot be trusted to do so is refused with the reason."""

import datetime
import json
import pickle
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import sklearn
from fixtures.make_model_files import table
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import random as sparse_random
from sklearn import ensemble, linear_model, preprocessing
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR

from tightsplit import ConformalClassifier, ConformalRegressor, load, save
from tightsplit.cli._models import named_model
from tightsplit.io import ModelFileError, load_metadata
from tightsplit.io.model_files import _file
from tightsplit.io.model_files._probes import as_input, make_probe
from tightsplit.learners._models import ColumnOutputs

X, FRAME, Y = table(120)
CLASSES = np.array(["low", "middle", "high"])[np.digitize(Y, [1.5, 3])]
DOCUMENTS = [
    f"lot {round(10 * a):02} grade {site * 2}" for a, site in zip(FRAME["a"], FRAME["site"], strict=True)
]
WIDE = sparse_random(120, 5000, density=0.01, format="csr", random_state=0)
SMALL = {"boosting": ["max_iter=3"], "forest": ["n_estimators=3"], "mlp": ["max_iter=2"]}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def fitted(estimator=None, rows=X, **arguments):
    estimator = Ridge() if estimator is None else estimator
    model = ConformalRegressor(estimator, split=0.5, interval_shape="absolute", random_state=0)
    return model.fit(rows, Y, **arguments)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "the.model"


def rewrite(path, member, change):
    with ZipFile(path) as zipped:
        members = {name: zipped.read(name) for name in zipped.namelist()}
    members[member] = change(members[member].decode())
    with ZipFile(path, "w") as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)


def as_if_saved_with(path, release):
    versions = {"versions": {"scikit-learn": release}}
    rewrite(path, "tightsplit.json", lambda text: json.dumps(json.loads(text) | versions))


class Picky(RegressorMixin, BaseEstimator):
    """A user's own model, which takes rows that nobody could make up."""

    def fit(self, X, y):
        self.mean_ = float(np.mean(y))
        return self

    def predict(self, X):
        return np.array([self.mean_ + len(row.split("grade")[1]) for row in X])


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("family", ["linear", "boosting", "forest", "neighbours", "kernel", "mlp"])
def test_every_family_of_the_command_line(family, classify, path):
    pipeline = named_model(family, SMALL.get(family, []), classify=classify)
    model = (
        ConformalClassifier(pipeline, split=0.5).fit(FRAME, CLASSES) if classify else fitted(pipeline, FRAME)
    )
    save(model, path)
    method = "predict_set" if classify else "predict_interval"
    np.testing.assert_array_equal(getattr(load(path), method)(FRAME), getattr(model, method)(FRAME))
    telling = make_probe(model).answers["predict_proba" if classify else "predict"]
    assert len(np.unique(telling, axis=0)) >= 3


def on_columns(*steps):
    return make_pipeline(make_column_transformer(*steps), Ridge())


USERS_MODELS = {
    "prediction column": (ColumnOutputs(["a"]), FRAME[["a"]]),
    "named columns": (
        on_columns(
            (preprocessing.OneHotEncoder(), ["site"]),
            (make_pipeline(SimpleImputer(), preprocessing.RobustScaler()), FRAME.columns[:2]),
        ),
        FRAME,
    ),
    "column of documents": (
        on_columns((TfidfVectorizer(), "text"), ("passthrough", ["a"])),
        FRAME.assign(text=DOCUMENTS),
    ),
    "array with text": (
        on_columns((preprocessing.OrdinalEncoder(), [1]), (preprocessing.MinMaxScaler(), slice(0, 1))),
        FRAME[["a", "site"]].to_numpy(dtype=object),
    ),
    "native categories": (
        ensemble.HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=5, categorical_features=["site"]),
        FRAME[["a", "site"]].astype({"site": "category"}),
    ),
    "documents": (make_pipeline(TfidfVectorizer(), Ridge()), DOCUMENTS),
    "hashed documents": (make_pipeline(HashingVectorizer(n_features=64), Ridge()), DOCUMENTS),
    "sparse": (Ridge(), WIDE),
    "sparse support vectors": (SVR(), WIDE),
    "logarithms": (make_pipeline(preprocessing.FunctionTransformer(np.log), Ridge()), X),
    "target transform": (TransformedTargetRegressor(Ridge(), func=np.arcsinh, inverse_func=np.sinh), X),
    "search": (GridSearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=2, scoring="neg_mean_absolute_error"), X),
    "default search": (GridSearchCV(SVR(), {"C": [1, 2]}, cv=2), X),
    "far from the origin": (ensemble.ExtraTreesRegressor(3), 5e4 + 100 * X),
    "boosting": (ensemble.GradientBoostingRegressor(n_estimators=9, loss="huber"), X),
    "bagging": (ensemble.BaggingRegressor(n_estimators=3, max_features=1), X),
    "stacking": (ensemble.StackingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())], cv=2), X),
    "ball tree": (KNeighborsRegressor(algorithm="ball_tree", p=1), X),
    "gaussian process": (GaussianProcessRegressor(kernels.RBF() + kernels.WhiteKernel(), optimizer=None), X),
    "gradient descent": (linear_model.SGDRegressor(), X),
    "tweedie": (linear_model.TweedieRegressor(), X),
}


@pytest.mark.parametrize("name", USERS_MODELS)
def test_users_models_come_back_the_same_and_have_a_telling_probe(name, path):
    estimator, rows = USERS_MODELS[name]
    model = fitted(estimator, rows)
    save(model, path)
    np.testing.assert_array_equal(load(path).predict_interval(rows), model.predict_interval(rows))
    assert len(np.unique(make_probe(model).answers["predict"])) >= 4


@pytest.mark.parametrize(
    "estimator", [SVC(), ensemble.GradientBoostingClassifier(n_estimators=2), linear_model.SGDClassifier()]
)
@pytest.mark.parametrize("labels", [CLASSES, Y > 2])
def test_classes_within_strata(estimator, labels, path):
    site = FRAME["site"]
    model = ConformalClassifier(estimator, 0.5, split=0.4, per_class=True, random_state=0)
    save(model.fit(X, labels, strata=site), path)
    np.testing.assert_array_equal(load(path).predict_set(X, strata=site), model.predict_set(X, strata=site))
    assert make_probe(model) is not None


MONTHS = pd.Series(pd.to_datetime(np.where(X[:, 0] < 0.5, "2020-01-01", "2020-02-01")))


@pytest.mark.parametrize(
    "strata",
    [
        X[:, 0] < 0.5,
        np.where(X[:, 0] < 0.5, np.array(1, object), np.array("1", object)),
        pd.cut(X[:, 0], 2),
        pd.cut(MONTHS, 2),
        MONTHS,
        MONTHS.dt.tz_localize("Europe/Paris"),
        MONTHS.dt.to_period("M"),
        MONTHS.dt.date,
        MONTHS - datetime.datetime(2020, 1, 1),
        [(site, 1) for site in FRAME["site"]],
    ],
)
def test_strata_keep_their_types(strata, path):
    model = fitted(strata=strata)
    save(model, path)
    bounds = load(path).predict_interval(X, strata=strata)
    assert np.isfinite(bounds).all()
    np.testing.assert_array_equal(bounds, model.predict_interval(X, strata=strata))


def test_given_likelihood_ratios_and_distributions(path):
    ratio = 0.5 + X[:, 0]
    model = fitted(likelihood_ratio=ratio)
    expected = model.predict_quantiles(X, [0.2, 0.7], likelihood_ratio=ratio)
    save(model, path)
    np.testing.assert_array_equal(
        load(path).predict_quantiles(X, [0.2, 0.7], likelihood_ratio=ratio), expected
    )
    assert make_probe(model) is not None


def test_saving_leaves_the_model_as_it_was(path):
    model = fitted(KNeighborsRegressor(algorithm="kd_tree"), strata=MONTHS)
    save(model, path)
    assert np.isfinite(model.predict_interval(X, strata=MONTHS)).all()


def test_probe_rows_are_not_the_users():
    made_up = as_input((model := fitted(KNeighborsRegressor())).inputs_, make_probe(model).cells)
    assert not np.isin(made_up, X).any()


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


@settings(max_examples=10)
@given(st.dictionaries(st.text(), JSON, max_size=3))
def test_metadata_comes_back(tmp_path_factory, metadata):
    path = tmp_path_factory.mktemp("metadata") / "the.model"
    save(fitted(), path, metadata)
    assert load_metadata(path) == metadata


@pytest.mark.parametrize(
    ("model", "metadata", "error", "message"),
    [
        (
            fitted(make_pipeline(preprocessing.FunctionTransformer(lambda X: X), Ridge())),
            None,
            ModelFileError,
            "lambda",
        ),
        (fitted(), {"when": datetime.date(2020, 1, 1)}, ModelFileError, "plain JSON"),
        (ConformalRegressor(), None, NotFittedError, "not fitted"),
        (Ridge().fit(X, Y), None, TypeError, "tightsplit estimator"),
    ],
)
def test_a_failed_save_keeps_the_old_file(model, metadata, error, message, path):
    path.write_bytes(b"old")
    with pytest.raises(error, match=message):
        save(model, path, metadata)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps(Ridge()), b"PK\x05\x06" + bytes(18)])
@pytest.mark.parametrize("read", [load, load_metadata])
def test_a_foreign_file(content, read, path):
    path.write_bytes(content)
    with pytest.raises(ModelFileError, match="not a tightsplit model file"):
        read(path)


def test_a_file_that_is_cut_short_or_has_a_changed_byte_never_predicts_wrongly(path):
    model = fitted()
    save(model, path)
    whole = path.read_bytes()
    for end in (50, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:end])
        with pytest.raises(ModelFileError, match="cut short or damaged"):
            load(path)
    refused = 0
    for at in range(0, len(whole), len(whole) // 60):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        try:
            np.testing.assert_array_equal(load(path).predict_interval(X), model.predict_interval(X))
        except ModelFileError:
            refused += 1
    assert refused > 30


@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        ("tightsplit.json", '"format": 2', '"format": 99'),
        ("state.json", "Absolute", "Novel"),
        ("state.json", '"version":1', '"version":9'),
    ],
)
def test_a_newer_file(member, old, new, path):
    save(fitted(), path)
    rewrite(path, member, lambda text: text.replace(old, new))
    with pytest.raises(ModelFileError, match="Upgrade tightsplit"):
        load(path)


def test_a_file_past_the_limit_is_neither_written_nor_read(path, monkeypatch):
    save(fitted(), path)
    monkeypatch.setattr(_file, "_MOST_BYTES", 1000)
    for attempt in (lambda: load(path), lambda: save(fitted(), path)):
        with pytest.raises(ModelFileError, match="once unpacked"):
            attempt()


def test_an_unknown_type_is_refused_by_name_until_trusted(path):
    model, name = fitted(Picky(), DOCUMENTS), f"{Picky.__module__}.Picky"
    save(model, path)
    with pytest.raises(ModelFileError, match=f"not trusted: {name}"):
        load(path)
    for trusted in ([Picky], [name], name):
        np.testing.assert_array_equal(load(path, trusted).predict(DOCUMENTS), model.predict(DOCUMENTS))


def test_an_untrusted_module_is_not_even_imported(path, monkeypatch):
    (path.parent / "noisy.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(path.parent)
    save(fitted(), path)
    rewrite(path, "schema.json", lambda text: text.replace("sklearn.linear_model", "noisy"))
    with pytest.raises(ModelFileError, match=r"not trusted: noisy\.Ridge"):
        load(path)


def test_arrays_are_only_ever_read_as_data(path):
    save(fitted(), path)
    rewrite(path, "schema.json", lambda text: text.replace("NdArrayNode", "ConstructorFromReduceNode"))
    with pytest.raises(ModelFileError, match=r"not trusted: numpy\.ndarray\.__new__"):
        load(path)


def test_another_release_that_predicts_the_same_loads_in_silence(path, recwarn):
    save(fitted(), path)
    as_if_saved_with(path, "0.1")
    rewrite(path, "schema.json", lambda text: text.replace(sklearn.__version__, "0.1"))
    assert load(path).predict_interval(X).shape == (120, 2)
    assert not recwarn


@pytest.mark.parametrize(
    ("predict", "problem"),
    [
        (lambda self, X: X @ self.coef_ * 1.001 + self.intercept_, "no longer predicts as it did"),
        (lambda self, X: self.renamed_, "no longer works"),
    ],
)
def test_a_release_that_predicts_otherwise_names_the_one_to_install(predict, problem, path, monkeypatch):
    save(fitted(), path)
    as_if_saved_with(path, "0.1")
    monkeypatch.setattr(Ridge, "predict", predict)
    with pytest.raises(ModelFileError, match=f"{problem}.*Install scikit-learn==0.1"):
        load(path)


def test_without_a_probe_only_the_same_release_loads(path):
    model = fitted(Picky(), DOCUMENTS)
    assert make_probe(model) is None
    save(model, path)
    as_if_saved_with(path, "0.1")
    with pytest.raises(ModelFileError, match=r"could not be made up.*Install scikit-learn==0\.1"):
        load(path, [Picky])


def test_saving_twice_gives_the_same_bytes(path):
    model = fitted(ensemble.ExtraTreesRegressor(2))
    save(model, path)
    first = path.read_bytes()
    save(model, path)
    assert path.read_bytes() == first


def test_a_setting_that_scikit_learn_has_gained_gets_its_default(path):
    model = fitted(Ridge())
    del model.estimator.positive, model.estimator_.positive
    save(model, path)
    as_if_saved_with(path, "0.1")
    assert load(path).get_params()["estimator__positive"] is False
