"""Telling whether rows have been seen before, without keeping them.

Each row sets one bit of a small bitmap. About one in eight of all other rows hits a set bit too, so
the bitmap gives no row back, while many rows together show clearly whether they were there.
"""

import base64
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import bdtrc

from ..core._state import saved_as
from ._hashes import Words

_BITS_A_ROW = 8
_MOST_BITS = 2**19  # of a larger table, only the rows whose bits fall within these are marked
_BY_CHANCE = 1e-6


@saved_as("SeenRows", "whole span bits repeat_rate")
@dataclass(frozen=True)
class SeenRows:
    """A digest of some rows' hashes, whatever their order.

    Attributes:
        whole: The sum of the hashes, in hexadecimal.
        span: The number of places that a hash can fall in.
        bits: The first of those places, marked where one fell, in base 64.
        repeat_rate: About how often a new row equals one of these by nature. It errs high.
    """

    whole: str
    span: int
    bits: str = field(repr=False)
    repeat_rate: float

    @classmethod
    def of(cls, hashes: Words, bits_a_row: int = _BITS_A_ROW) -> Self:
        distinct, counts = np.unique(hashes, return_counts=True)
        span = bits_a_row * len(distinct)
        bits, places = np.zeros(min(span, _MOST_BITS), dtype=bool), distinct % np.uint64(span)
        bits[places[places < len(bits)]] = True
        # A new row equals an old one about as often as an old one has a twin.
        n_twins = int(counts[counts > 1].sum())
        repeat_rate = min((n_twins + 3 * (2 * n_twins) ** 0.5 + 3) / len(hashes), 1.0)
        return cls(
            f"{int(hashes.sum()):x}",
            span,
            base64.b64encode(np.packbits(bits).tobytes()).decode(),
            repeat_rate,
        )

    def share_of(self, hashes: Words) -> float:
        """The share of other rows that are among these; 0 unless more match than chance explains."""
        if f"{int(hashes.sum()):x}" == self.whole:
            return 1.0
        bits = np.unpackbits(np.frombuffer(base64.b64decode(self.bits), dtype=np.uint8))
        places = np.unique(hashes) % np.uint64(self.span)
        hits = bits[places[places < len(bits)]]
        expected = 1 - (1 - self.repeat_rate) * (1 - bits.mean())
        if not hits.any() or bdtrc(int(hits.sum()) - 1, len(hits), expected) > _BY_CHANCE:
            return 0.0
        return float((hits.mean() - expected) / (1 - expected))


def share_in_words(share: float) -> str:
    """So many of "these rows"."""
    return "these rows" if share == 1 else f"about {share:.0%} of these rows"
