"""Checking the guarantee by counting, and checking its one assumption on new rows.

The guarantee has two parts. The first is a count: of N scores, let each in turn be the test point and
calibrate on the rest, and at least ⌈N·level⌉ of these *placements* are covered. The second is an
assumption: a new row is as likely to be any one placement as another.

| To check | Use |
|---|---|
| the count, for the rank rule | `orbit`, `contragredient` |
| the count, for anyone's code | `audit_rule`, `sweep_rule`, `assert_rule_covers` |
| the assumption, on newly labelled rows | `check_coverage` |
| both, for a fitted model | `audit_model` |

`review_order` then arranges checked rows so that the first few show the coverage of all.
"""

from ._contragredient import Contragredient, contragredient
from ._decisions import DecisionCheck
from ._labelled import covered_rows
from ._model import ModelAudit, audit_model
from ._new_rows import CoverageBand, CoverageCheck, check_coverage
from ._orbit import Orbit, orbit
from ._placements import PlacementCount
from ._review import ReviewOrder, review_order
from ._rules import Sweep, assert_rule_covers, audit_rule, sweep_rule
from ._verdicts import as_verdicts

__all__ = [
    "Contragredient",
    "CoverageBand",
    "CoverageCheck",
    "DecisionCheck",
    "ModelAudit",
    "Orbit",
    "PlacementCount",
    "ReviewOrder",
    "Sweep",
    "as_verdicts",
    "assert_rule_covers",
    "audit_model",
    "audit_rule",
    "check_coverage",
    "contragredient",
    "covered_rows",
    "orbit",
    "review_order",
    "sweep_rule",
]
