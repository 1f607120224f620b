"""Rehearsing the rows that are unlike any in the table, to learn how much wider they need to be.

A blank or an unknown category is rehearsed by altering rows that the model has not seen. New customers and
later dates each take one more fit, without some whole customers or without the latest rows. All of it may
read calibration rows, since it can only widen.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..calibration._allowances import Allowances, Rehearsed
from ..columns._description import InputColumns
from ..columns._familiar import FamiliarValues, Trait
from ..columns._kinds import as_numbers, factorized, values_to_keep
from ..columns._relations import most_telling, recurring_entity
from ..core._arrays import BoolArray, IntArray
from ..core._rows import take_rows
from ._altering import blanked, column_of, with_new_category
from ._dataset import Dataset
from ._players import Player

_ROWS_DESCRIBED = 20_000
_ROWS_SCREENED = 1_000
_ROWS_ALTERED = 400
_MOST_SCORED = 2_000
_MOST_COLUMNS = 24
_SHARE_OF_ENTITIES = 0.3
_SHARE_OF_DATES = 0.2
_FAMILIAR_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Stage:
    """Where rehearsals take place.

    Attributes:
        data: All the rows.
        columns: Their description.
        training: The positions of those that may train, shuffled.
        unseen: The positions of rows that the player has not learned from.
        in_time_order: Whether those are already later than the training rows.
    """

    data: Dataset
    columns: InputColumns
    training: IntArray
    unseen: IntArray
    in_time_order: bool = False

    def sample(self, most: int = _ROWS_DESCRIBED) -> IntArray:
        """Rows that show what is ordinary: training rows, or any if nothing trains."""
        if len(self.training):
            return self.training[:most]
        return self.unseen[:: -(-len(self.unseen) // most)]


def familiar_values(stage: Stage) -> Allowances | None:
    """What tells unfamiliar rows, with no allowance for any. None if the rows are no table."""
    if not stage.columns.used:
        return None
    X = take_rows(stage.data.X, stage.sample())
    return Allowances(FamiliarValues.of(stage.columns, X, stage.columns.codes(X)))


def rehearse(player: Player, stage: Stage, level: float, *, sets: bool = False) -> Allowances | None:
    """The same, with what each kind of unfamiliar row needed."""
    if (plain := familiar_values(stage)) is None:
        return None
    familiar, rng = plain.familiar, np.random.default_rng(0)
    rehearsals = list(_altering_columns(player, stage, familiar))
    sample = stage.data.take(stage.sample())
    # With groups, the calibration rows are new customers already.
    entity = None if stage.data.groups is not None else recurring_entity(stage.columns, sample.X, sample.y)
    if entity is not None:
        values = column_of(stage.data.X, entity)
        if stage.columns.kinds[entity] == "number":
            familiar = replace(familiar, codes={entity: values_to_keep(values.take(stage.training))})
        codes = factorized(values)[0]
        apart = np.append(rng.random(codes.max() + 1) < _SHARE_OF_ENTITIES, False)[codes]
        rehearsals += _holding_out(player, stage, ("new", entity), apart)
    if stage.columns.calendar and not stage.in_time_order:
        dates = {at: as_numbers(column_of(stage.data.X, at), "date") for at in stage.columns.calendar}
        date = max(dates, key=lambda at: np.nanmedian(dates[at]))  # not a date of birth
        familiar = replace(familiar, date=date, last=float(np.nanmax(dates[date])))
        apart = dates[date] > np.nanquantile(dates[date], 1 - _SHARE_OF_DATES, method="lower")
        rehearsals += _holding_out(player, stage, ("later", date), apart)
    return Allowances.of(familiar, rehearsals, level, entity, sets=sets)


def _altering_columns(player: Player, stage: Stage, familiar: FamiliarValues) -> Iterator[Rehearsed]:
    positions, columns = stage.unseen[-_ROWS_ALTERED:], stage.columns
    rows, usual = stage.data.take(positions), None
    categories = [position for position in columns.used if columns.kinds[position] == "category"]
    traits: list[Trait] = [("blank", at) for at in _most_telling(stage, familiar.complete)]
    traits += [("new", at) for at in _most_telling(stage, categories)]
    for kind, position in traits if len(rows) else ():
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                altered = (blanked if kind == "blank" else with_new_category)(rows.X, position)
                scores = player.scores(replace(rows, X=altered), positions)
        except Exception:  # a model that refuses such rows now will refuse new ones too
            continue
        usual = player.scores(rows, positions) if usual is None else usual
        yield Rehearsed((kind, position), usual, scores, paired=True)


def _most_telling(stage: Stage, positions: list[int]) -> list[int]:
    if len(positions) <= _MOST_COLUMNS:
        return positions
    rows, columns = stage.data.take(stage.sample(_ROWS_SCREENED)), stage.columns
    codes = columns.codes(rows.X)[:, np.searchsorted(columns.used, positions)]
    order = most_telling(codes, [columns.kinds[position] == "category" for position in positions], rows.y)
    return [positions[place] for place in order[:_MOST_COLUMNS]]


def _holding_out(player: Player, stage: Stage, trait: Trait, apart: BoolArray) -> list[Rehearsed]:
    """Fit without the rows that are `apart`, and compare them with others that it has not seen."""
    rest = stage.training[~apart[stage.training]]
    cut = int((1 - _FAMILIAR_SHARE) * len(rest))
    records = np.random.default_rng(0).permutation(np.union1d(stage.training, stage.unseen))
    unfamiliar = records[apart[records]][:_MOST_SCORED]
    familiar = records[~apart[records] & ~np.isin(records, rest[:cut])][:_MOST_SCORED]
    try:
        refitted = player.refitted(stage.data, rest[:cut])
        scores = [refitted.scores(stage.data.take(rows), rows) for rows in (familiar, unfamiliar)]
    except Exception:  # like any pilot
        return []
    return [Rehearsed(trait, scores[0], scores[1], paired=False)]
