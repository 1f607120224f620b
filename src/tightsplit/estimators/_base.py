"""The interface that all the estimators share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from importlib import import_module
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .._errors import listed
from ..calibration._allowances import Allowances
from ..calibration._guarantee import Guarantee
from ..columns._description import InputColumns
from ..core._arrays import BoolArray, FloatArray, IntArray
from ..core._levels import Level, as_levels
from ..core._rows import Rows, as_rows, count_rows
from ..fitting._boosters import require_separate_validation, with_trained_categories
from ..fitting._copies import as_model, clonable
from ..fitting._dataset import Dataset
from ..fitting._findings import Findings
from ..learners._families import default_model
from ..learners._models import FunctionModel, UsersModel, is_frozen
from ..metrics import covered
from ._shown import Shown


class ConformalEstimator(MetaEstimatorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """What every tightsplit estimator has, so that audits, reports and files can serve them all alike.

    Inputs reach the model inside as they are, so an estimator accepts what its model does. A frame's columns
    are matched to those of `fit` by name.

    Attributes:
        task: "regression" or "classification".
        estimator_: The fitted model.
        inputs_: The columns that it takes.
        plan_ (SplitPlan | None): The split; None for CV+, which has none.
    """

    task: ClassVar[Literal["regression", "classification"]] = "regression"
    estimator: UsersModel | None
    confidence_level: Any
    estimator_: Any
    inputs_: InputColumns
    allowances_: Allowances | None
    findings_: Findings
    _shown = Shown()

    @property
    def levels(self) -> tuple[float, ...]:
        """The default level or levels, always as a tuple. Of a level for each class, the least."""
        level = self.confidence_level
        if isinstance(level, Mapping):
            return (float(min(as_levels(list(level.values())))),)
        return tuple(map(float, as_levels(level)))

    @property
    @abstractmethod
    def guarantee_(self) -> Guarantee:
        """What the fitted estimator promises."""

    @property
    def conditions_(self) -> tuple[str, ...]:
        """The keywords that new rows need beside X, such as `strata`, or `prediction` with no model."""
        if isinstance(self.estimator_, FunctionModel) and self.estimator_.function is None:
            return ("prediction" if self.task == "regression" else "probabilities",)
        return ()

    @abstractmethod
    def regions(
        self, X: Rows | None, levels: Sequence[Level] | None = None, **conditions: Any
    ) -> NDArray[Any]:
        """Intervals or sets, always with an axis of levels.

        Args:
            X: The new rows.
            levels: With None they are the model's own, which for sets may differ by class.
            **conditions: Those that `conditions_` names, of `strata`, `subgroups`, `likelihood_ratio`, and
                `prediction` or `probabilities`. They are as in `predict_interval` or `predict_set`.

        Returns:
            Intervals of shape (rows, 2, levels), or sets of shape (rows, classes, levels).
        """

    def covers(
        self, X: Rows | None, y: ArrayLike, levels: Sequence[Level] | None = None, **conditions: Any
    ) -> BoolArray:
        """Whether each row's interval or set holds its target.

        Args:
            X: The rows.
            y: Their targets, of shape (rows,).
            levels: With None they are the model's own.
            **conditions: `strata`, `subgroups`, `likelihood_ratio`, and `prediction` or `probabilities`, as
                in `regions`.

        Returns:
            Shape (rows, levels).
        """
        return covered(y, self.regions(X, levels, **conditions))

    def unfamiliar(self, X: Rows) -> NDArray[Any]:
        """For each row, how it is visibly unlike the rows that `fit` was given.

        That is a number far outside their range, a blank or a category where they had none, or anything else
        that its answer is widened for. The guarantee does not speak for such rows.

        Args:
            X: The new rows.

        Returns:
            The reason, which names the column, or "" for an ordinary row. Shape (rows,).
        """
        self._require_fitted()
        rows = as_rows(X)
        if self.allowances_ is None:
            return np.full(count_rows(rows), "", dtype=object)
        return self.allowances_.reasons(self.inputs_, self.inputs_.arranged(rows))

    @abstractmethod
    def recalibrate(self, X: Rows | None, y: ArrayLike) -> Self:
        """Calibrate afresh on newly labelled rows, keeping the model.

        Args:
            X: Rows that the model has never seen.
            y: Their targets.

        Returns:
            This estimator.
        """

    @abstractmethod
    def rows_sure_to_train(self, y: ArrayLike, *, strata: Any = None, groups: Any = None) -> IntArray:
        """Positions of rows that `fit` will train on whatever X holds, if `random_state` is a number.

        Choices that are made outside the model, such as the types of columns, may read these rows.
        Copies are not known without X, so some of them may be among these.

        Args:
            y: The targets that `fit` will be given.
            strata: Its strata, if any.
            groups: Its groups, if any.

        Returns:
            A flat array of positions in the table.
        """

    @abstractmethod
    def summary(self) -> str:
        """The method and the guarantee in words."""

    @property
    def n_features_in_(self) -> int:
        """The number of features that `fit` was given."""
        return int(self.inputs_.width or self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """Their names, if they had names."""
        if not (names := self.inputs_.names) or not all(isinstance(name, str) for name in names):
            raise AttributeError("The features had no names.")
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is None:
            tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        else:
            with suppress(AttributeError):  # a function, or a model from elsewhere, has no tags
                tags.input_tags = cast(Any, self.estimator).__sklearn_tags__().input_tags
        return tags

    def __sklearn_clone__(self) -> Self:
        twin = copy(self)
        twin.estimator = clonable(self.estimator)
        return cast(Self, BaseEstimator.__sklearn_clone__(twin))

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in vars(self)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        """In a notebook, a fitted model shows the first screen of its report."""
        if not self.__sklearn_is_fitted__():
            return cast(dict[str, str], super()._repr_mimebundle_(**kwargs))
        # The one import that goes upward, and only when a notebook asks.
        page = import_module("tightsplit.report._fit_page").first_screen(self)
        return {"text/plain": repr(self), "text/html": page._repr_html_()}

    @property
    def _repr_html_(self) -> Callable[[], str]:
        if not self.__sklearn_is_fitted__():
            return cast(Callable[[], str], super()._repr_html_)
        return lambda: self._repr_mimebundle_()["text/html"]

    def _arranged(self, X: Rows) -> Rows:
        return with_trained_categories(self.estimator_, self.inputs_, self.inputs_.arranged(X))

    def _require_fitted(self) -> None:
        # check_is_fitted builds the estimator's tags, which takes longer than one row's interval.
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _model_for(self, data: Dataset) -> Any:
        """The model that `estimator` stands for, with these rows."""
        if self.estimator is not None:
            model = as_model(self.estimator)
        elif data.outputs is not None:
            model = FunctionModel(None)
        else:
            model = default_model(data.X, classify=self.task == "classification")
        if is_frozen(model):
            if data.fit_params:
                raise TypeError(
                    f"A frozen model is not trained, so fit has no use for {listed(list(data.fit_params))}."
                )
            return model
        if data.outputs is not None:
            raise ValueError(
                "Outputs can be handed in only with no estimator or a frozen one; this one would be trained."
            )
        if self.__sklearn_tags__().input_tags.pairwise:
            raise ValueError(
                "A precomputed kernel or distance matrix cannot be split by rows. Pass the features."
            )
        require_separate_validation(data)
        return model

    def remarks(self) -> list[str]:
        """What `fit` found in the table, and which rows it widens for. The summary ends with these."""
        widened = [] if self.allowances_ is None else self.allowances_.sentences(self.inputs_)
        return [*widened, *self.findings_.sentences()]

    def _added_variance(self, rows: Rows) -> FloatArray | None:
        return None if self.allowances_ is None else self.allowances_.added_variance(self.inputs_, rows)
