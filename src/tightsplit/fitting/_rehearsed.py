"""What a rehearsal showed, and the allowances that it calls for."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..calibration._allowances import Allowances
from ..columns._familiar import Trait
from ..core._arrays import FloatArray
from ..core._ranks import least_calibration_size
from ..core._smoothing import smooth_quantile
from ._players import Scored

_LEAST_STRETCH = 1.05
_LEAST_SHORTFALL = 0.01
_LEAST_SHORTFALL_IF_ORDINARY = 0.1
_STANDARD_ERRORS = 1.5


class Rehearsed(NamedTuple):
    """The scores of familiar rows and of rows with a trait, under one model that saw neither.

    If they are `paired`, they are the same rows before and after a column was altered. If the trait is
    `ordinary`, the calibration rows have their share of it, so a small shortfall is not worth the width.
    """

    trait: Trait
    familiar: Scored
    unfamiliar: Scored
    paired: bool
    ordinary: bool = False

    def is_worse(self, level: float) -> bool:
        """Whether the rows with the trait, or those of one class, are clearly covered less often."""
        usual, unusual = self.familiar, self.unfamiliar
        pairs = [(usual.scores, unusual.scores)]
        if usual.labels is not None and unusual.labels is not None:
            pairs += [
                (usual.scores[usual.labels == label], unusual.scores[unusual.labels == label])
                for label in np.unique(unusual.labels)
            ]
        return any(self._falls_short(*pair, level) for pair in pairs)

    def stretch(self, level: float) -> float:
        """How many times wider an interval of typical scale must be, for those rows to reach the level."""
        usual = smooth_quantile(np.sort(self.familiar.scores), level)
        if not usual > 0:
            return 1.0
        scales = self.unfamiliar.scales / np.mean(self.familiar.scales)
        needed = np.sqrt(1 + np.maximum((self.unfamiliar.scores / usual) ** 2 - 1, 0) * scales**2)
        return smooth_quantile(np.sort(needed), level)

    def _falls_short(self, familiar: FloatArray, unfamiliar: FloatArray, level: float) -> bool:
        if min(len(familiar), len(unfamiliar)) < least_calibration_size(min(level, 0.9)):
            return False
        usual = smooth_quantile(np.sort(familiar), level)
        shortfall = np.mean(unfamiliar > usual) - np.mean(familiar > usual)
        if shortfall <= (_LEAST_SHORTFALL_IF_ORDINARY if self.ordinary else _LEAST_SHORTFALL):
            return False
        if self.paired:
            return True
        inverse_size = 1 / len(familiar) + 1 / len(unfamiliar)
        # Comparing all the scores sees a general rise sooner than counting the few misses does.
        lead = np.searchsorted(np.sort(familiar), unfamiliar).mean() / len(familiar) - 0.5
        evidence = max(shortfall / (level * (1 - level)) ** 0.5, lead * 12**0.5) / inverse_size**0.5
        return bool(evidence > _STANDARD_ERRORS)


def allowing_for(rehearsals: Iterable[Rehearsed], plain: Allowances, level: float, sets: bool) -> Allowances:
    """Allowances with what these rehearsals call for. Of two for one trait, the worse counts."""
    worse = [each for each in rehearsals if each.is_worse(level)]
    worse.sort(key=lambda each: each.stretch(level))
    if not sets:
        stretches = {each.trait: each.stretch(level) for each in worse}
        return replace(
            plain, stretches={trait: value for trait, value in stretches.items() if value >= _LEAST_STRETCH}
        )
    scores, labels = {}, {}
    for trait, _, unfamiliar, *_ in worse:
        order = np.argsort(unfamiliar.scores, kind="stable")
        scores[trait] = unfamiliar.scores[order]
        if unfamiliar.labels is not None:
            labels[trait] = unfamiliar.labels[order]
    return replace(plain, scores=scores, labels=labels)
