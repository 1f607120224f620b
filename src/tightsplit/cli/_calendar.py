"""The parts of a date that repeat."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin


class CalendarParts(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Add the day of the week, the day of the year and the hour of each of a frame's date columns.

    A date by itself says only how late a row is, and every new row is later than all that were seen.
    """

    def __init__(self, columns: tuple[str, ...] = ()) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the names of the columns, which a pipeline takes from its first step."""
        self.feature_names_in_ = np.array(X.columns, dtype=object)
        self.n_features_in_ = len(X.columns)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """The frame with three more columns for each date."""
        frame = X if isinstance(X, pd.DataFrame) else X.to_pandas()
        parts = {}
        for name in (name for name in self.columns if name in frame):  # the next step names missing ones
            dates = pd.to_datetime(frame[name], utc=True).dt
            parts[f"{name}: weekday"] = dates.day_of_week
            parts[f"{name}: day of year"] = dates.day_of_year
            parts[f"{name}: hour"] = dates.hour
        return frame.assign(**parts)
