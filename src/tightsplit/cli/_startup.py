"""Importing the estimators without what only fitting needs.

scikit-learn imports `scipy.stats` at once, which takes a third of a small command's time, though predicting
seldom calls it. While it is imported, a stand-in holds that module's place, and loads it on first use.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_STATISTICS = "scipy.stats"


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        self.step_aside()
        return getattr(import_module(self.__name__), name)

    def step_aside(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def import_estimators() -> None:
    stand_in = _StandIn(_STATISTICS)
    sys.modules.setdefault(_STATISTICS, stand_in)
    try:
        import_module("..estimators", __package__)
    finally:
        stand_in.step_aside()
