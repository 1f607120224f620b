"""Rehearsing the rows that are unlike any in the table, to learn how much wider they need to be.

A blank or an unknown category is rehearsed by altering rows that the model has not seen. New customers and
later dates each take one more fit, without some whole customers or without the latest rows. All of it may
read calibration rows, since it can only widen.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..calibration._allowances import Allowances
from ..columns._description import InputColumns
from ..columns._familiar import FamiliarValues, Trait
from ..columns._kinds import as_numbers, factorized, values_to_keep
from ..columns._relations import latest_date, most_telling, recurring_entity, rising_numbers
from ..core._arrays import BoolArray, FloatArray, IntArray
from ..core._progress import report
from ..core._rows import take_rows
from ._altering import blanked, column_of, with_new_category
from ._dataset import Dataset
from ._players import Player, Scored
from ._rehearsed import Rehearsed, allowing_for

_ROWS_DESCRIBED = 20_000
_ROWS_SCREENED = 1_000
_ROWS_ALTERED = 400
_MOST_SCORED = 2_000
_MOST_COLUMNS = 24
_SHARE_OF_ENTITIES = 0.3
_SHARE_OF_DATES = 0.2
_PERIODS = 3
_LEAST_ROWS_A_PERIOD = 100
_FAMILIAR_SHARE = 0.15
_ORDINARY_SHARE = 0.02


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
        """Rows that show what is ordinary: training rows, or a few of any if nothing trains."""
        if len(self.training):
            return self.training[:most]
        return self.unseen[:: -(-len(self.unseen) // min(most, _ROWS_SCREENED))]


def familiar_values(stage: Stage) -> Allowances | None:
    """What tells unfamiliar rows, with no allowance for any. None if the rows are no table."""
    if not stage.columns.used:
        return None
    X = take_rows(stage.data.X, stage.sample())
    return Allowances(FamiliarValues.of(stage.columns, X, stage.columns.codes(X)))


def rehearse(player: Player, stage: Stage, level: float, *, sets: bool = False) -> Allowances | None:
    """The same, with what each kind of unfamiliar row needed."""
    plain, unseen = familiar_values(stage), stage.unseen[-_ROWS_ALTERED:]
    if plain is None or not len(unseen):
        return plain
    report("rehearsing unfamiliar rows")
    familiar, usual = plain.familiar, player.scores(stage.data.take(unseen), unseen)
    rehearsals = list(_altering_columns(player, stage, familiar, unseen, usual))
    entity, date = _entity_and_date(stage)
    if entity is not None:
        values = column_of(stage.data.X, entity)
        if stage.columns.kinds[entity] == "number":
            familiar = replace(familiar, codes={entity: values_to_keep(values.take(stage.training))})
        rehearsals += _holding_out(player, stage, ("new", entity), _of_some_entities(factorized(values)[0]))
    if date is not None:
        dates = as_numbers(column_of(stage.data.X, date), stage.columns.kinds[date])
        familiar = replace(familiar, date=date, last=float(np.nanmax(dates)))
        rehearsals += _holding_out(player, stage, ("later", date), _latest(dates), dates)
    ordinary = _ordinary_traits(stage, familiar, [each.trait for each in rehearsals])
    rehearsals = [each._replace(ordinary=each.trait in ordinary) for each in rehearsals]
    plain = Allowances(familiar, typical_scale=float(np.mean(usual.scales)), entity=entity)
    return allowing_for(rehearsals, plain, level, sets)


def _entity_and_date(stage: Stage) -> tuple[int | None, int | None]:
    """The columns to rehearse as each. A year is no customer, and customers' rising numbers are no date."""
    columns, sample = stage.columns, stage.data.take(stage.sample())
    codes = columns.codes(take_rows(stage.data.X, np.sort(stage.sample(_ROWS_SCREENED))))
    date, entity = latest_date(columns, codes), None
    if stage.data.groups is None:  # with groups, the calibration rows are new customers already
        entity = recurring_entity(columns, sample.X, sample.y, apart_from=date)
    if date is None:
        date = next((at for at in rising_numbers(columns, codes) if at != entity), None)
    return entity, None if stage.in_time_order else date


def _altering_columns(
    player: Player, stage: Stage, familiar: FamiliarValues, positions: IntArray, usual: Scored
) -> Iterator[Rehearsed]:
    rows, columns = stage.data.take(positions), stage.columns
    categories = [position for position in columns.used if columns.kinds[position] == "category"]
    traits: list[Trait] = [("blank", at) for at in _most_telling(stage, familiar.complete)]
    traits += [("new", at) for at in _most_telling(stage, categories)]
    for kind, position in traits:
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                altered = (blanked if kind == "blank" else with_new_category)(rows.X, position)
                scores = player.scores(replace(rows, X=altered), positions)
        except Exception:  # a model that refuses such rows now will refuse new ones too
            continue
        yield Rehearsed((kind, position), usual, scores, paired=True)


def _ordinary_traits(stage: Stage, familiar: FamiliarValues, traits: list[Trait]) -> set[Trait]:
    """Those that the table's own rows often have, as with a long tail of rare categories."""
    X = take_rows(stage.data.X, stage.unseen[-_ROWS_SCREENED:])
    found = familiar.rows_with(stage.columns, X, traits)
    return {trait for trait, rows in found.items() if rows.mean() > _ORDINARY_SHARE}


def _most_telling(stage: Stage, positions: list[int]) -> list[int]:
    if len(positions) <= _MOST_COLUMNS:
        return positions
    rows, columns = stage.data.take(stage.sample(_ROWS_SCREENED)), stage.columns
    codes = columns.codes(rows.X)[:, np.searchsorted(columns.used, positions)]
    order = most_telling(codes, [columns.kinds[position] == "category" for position in positions], rows.y)
    return [positions[place] for place in order[:_MOST_COLUMNS]]


def _holding_out(
    player: Player, stage: Stage, trait: Trait, apart: BoolArray, dates: FloatArray | None = None
) -> list[Rehearsed]:
    """Fit without the rows that are `apart`, and compare them with others that it has not seen.

    One stretch of time differs from the next, so with `dates` each third of the rows is also judged by
    itself.
    """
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
    parts = [scores[1]]
    if dates is not None and len(unfamiliar) >= _PERIODS * _LEAST_ROWS_A_PERIOD:
        parts += map(scores[1].take, np.array_split(np.argsort(dates[unfamiliar], kind="stable"), _PERIODS))
    return [Rehearsed(trait, scores[0], part, paired=False) for part in parts]


def _of_some_entities(codes: IntArray) -> BoolArray:
    chosen = np.random.default_rng(0).random(codes.max() + 1) < _SHARE_OF_ENTITIES
    return np.asarray(np.append(chosen, False)[codes])  # a blank has the code -1


def _latest(dates: FloatArray) -> BoolArray:
    """The rows of the last stretch of time, and at least those of the last date."""
    start = np.nanquantile(dates, 1 - _SHARE_OF_DATES, method="lower")
    return np.asarray((dates > start) | (dates == np.nanmax(dates)))
