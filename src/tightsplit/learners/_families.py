"""The default model, and any other behind the encoder."""

from typing import Any, cast

from sklearn.pipeline import Pipeline

from ..columns._encoder import Output, TableEncoder
from ..core._rows import Rows, is_sparse
from ..core._state import saved_as
from ._blended_classifier import BlendedClassifier
from ._boosting import Boosting
from ._models import Trainable, classifies


@saved_as("DefaultPipeline", "steps")
class DefaultPipeline(Pipeline):  # type: ignore[misc]
    """Our encoder and our model, of which a file holds nothing that is scikit-learn's."""

    def __init__(self, steps: list[tuple[str, Any]]) -> None:
        super().__init__(steps)

    def __getitem__(self, place: Any) -> Any:
        return Pipeline(self.steps)[place]

    def predict(self, X: Rows) -> Any:
        (_, encoder), (_, model) = self.steps
        return model.predict(encoder.transform(X))


def table_pipeline(model: Trainable, *, standardise: bool = False) -> Pipeline:
    """`model` behind preprocessing for a table with text, dates and missing values.

    Text becomes indicators or, with more than 64 values, the cross-fitted mean target of each value. A date
    also gives its weekday, day of the year and hour. What looks like an identifier is left out.

    Args:
        model: The last step, named "model".
        standardise: Fill in missing numbers and scale them, as models other than trees need.

    Returns:
        An unfitted scikit-learn Pipeline.
    """
    return encoded_pipeline(model, "standardised" if standardise else "indicators")


def encoded_pipeline(model: Trainable, output: Output, *, keep_identifiers: bool = False) -> Pipeline:
    """`model` behind a `TableEncoder` with this output."""
    return Pipeline([("encode", TableEncoder(output, classifies(model), keep_identifiers)), ("model", model)])


def default_model(X: Rows, *, classify: bool) -> Trainable:
    """Our own learners for tables, and a linear model for sparse matrices. Only the type of X is read.

    A regressor's trees are only the first member of its blend: the shape adds the others.
    """
    if is_sparse(X):
        from sklearn.linear_model import LogisticRegression, Ridge

        return cast(Trainable, LogisticRegression(max_iter=1000) if classify else Ridge())
    encoder = TableEncoder("standardised" if classify else "indicators", classify)
    return cast(
        Trainable,
        DefaultPipeline([("encode", encoder), ("model", BlendedClassifier() if classify else Boosting())]),
    )


def is_ours(model: object) -> bool:
    """Whether a model is a pipeline behind our encoder."""
    return isinstance(model, Pipeline) and isinstance(model.steps[0][1], TableEncoder)
