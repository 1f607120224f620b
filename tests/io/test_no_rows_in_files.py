"""Trying to read training rows back from a default model's file, and failing."""

from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from cli.commands import fit
from sklearn.neighbors import KNeighborsRegressor
from support import curved_data

from tightsplit import ConformalClassifier, ConformalRegressor, CrossConformalRegressor, load, save
from tightsplit.columns._encoder import TableEncoder
from tightsplit.fitting._parts import parts
from tightsplit.learners import KernelCentre
from tightsplit.shapes import Recentred


def staff(n=400):
    """Addresses that occur from once to thirty times, and salaries that each belong to one row."""
    rng = np.random.default_rng(0)
    who = np.append(rng.zipf(1.2, n // 2) % 997, rng.integers(1000, 1090, n // 2))
    table = pd.DataFrame(
        {"mail": [f"person{number}@example.org" for number in who], "age": rng.normal(40, 9, n)}
    )
    table["office"] = np.where(np.arange(n) < 3, "tiny office", rng.choice(["east", "west"], n))
    return table.assign(price=(1000 * table.age + rng.normal(0, 9000, n)).round(3))


def numbers_in(model):
    held = [part for part in parts(model) if isinstance(part, np.ndarray) and part.dtype.kind == "f"]
    return np.concatenate([array.ravel() for array in held])


@pytest.mark.parametrize("kind", ["intervals", "cross", "sets", "command line"])
def test_no_rare_category_and_no_target_can_be_read(kind, tmp_path):
    table, path = staff(), tmp_path / "model"
    X, y = table.drop(columns="price"), table.price
    if kind == "command line":
        fit(table, tmp_path)
    elif kind == "sets":
        save(ConformalClassifier(split=0.7, random_state=0).fit(X, y > 40_000), path)
    else:
        model = (
            ConformalRegressor(interval_shape="recentred")
            if kind == "intervals"
            else CrossConformalRegressor(cv=2)
        )
        save(model.set_params(random_state=0).fit(X, y), path)
    with ZipFile(path) as zipped:
        content = b"".join(map(zipped.read, zipped.namelist()))
    counts = pd.concat([table.mail.value_counts(), table.office.value_counts()])
    found = np.array(
        [any(name.encode(code) in content for code in ("utf-8", "utf-32-le")) for name in counts.index]
    )
    assert found[counts >= 15].all()
    assert not found[counts < 5].any()
    assert not np.isclose(numbers_in(load(path))[:, None], y.to_numpy(), rtol=0, atol=1e-6).any()


@pytest.mark.parametrize("on_a_grid", [False, True])
def test_no_landmark_of_a_kernel_is_a_row(on_a_grid):
    X, y = curved_data(200)
    if on_a_grid:
        X = np.array(np.unravel_index(np.arange(200), (5, 5, 8))).T - 2.0
        y = 2 * X[:, 0] ** 2 + X[:, 1] * X[:, 2] + y / 20
    kernels = Recentred(centres=[KernelCentre()])
    source = ConformalRegressor(interval_shape=kernels, random_state=0).fit(X, y).shape_.source
    rows, (centre,) = source.features.matrix(X), source.blend.members
    assert centre.fits
    for kernel in centre.fits:
        distances = np.linalg.norm((rows @ kernel.projection)[:, None] - kernel.landmarks, axis=2)
        assert distances.min() > 1e-6


def test_a_model_that_is_its_rows_says_so():
    assert (
        "made of its training rows"
        in ConformalRegressor(KNeighborsRegressor()).fit(*curved_data(60)).summary()
    )


def test_the_model_never_sees_a_bare_target_that_it_could_keep_as_a_cut_point():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"agent": [f"a{number // 2}" for number in rng.permutation(240)]})
    y = rng.lognormal(10, 1, 240)
    encoded = TableEncoder().fit_transform(X, y)
    assert len(np.unique(encoded)) > 100
    assert not np.isin(y, encoded).any()
