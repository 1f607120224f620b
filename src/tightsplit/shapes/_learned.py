"""Shapes that follow each row's difficulty."""

from dataclasses import dataclass
from typing import Any

from ._constant import Absolute
from ._protocol import IntervalShape, TrainingRows


@dataclass
class Auto:
    """Work in progress."""

    def learn(self, rows: TrainingRows) -> IntervalShape:
        rows.held_out()
        return Absolute()


@dataclass
class Scaled(Auto):
    scale_model: Any = None


class Quantile(Auto):
    pass


class Recentred(Auto):
    pass
