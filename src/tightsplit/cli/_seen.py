"""Telling whether an audit's rows are those that `fit` had, without keeping them.

Each row sets one bit of a small bitmap. About one in eight of all other rows hits a set bit too, so
the bitmap gives no row back, while many rows together show clearly whether they were there.
"""

import base64
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

from ..io import TableError

_BITS_A_ROW = 8
_MOST_BITS = 2**19  # of a larger table, only the rows whose bits fall within these are marked
_BY_CHANCE = 1e-6
_TOLERATED_SHARE = 0.1


def digest_rows(X: pd.DataFrame, y: Any) -> dict[str, Any]:
    """Plain JSON that depends on the rows' values, and not on their order or their file's format."""
    hashes = _hashes(X, y)
    distinct, counts = np.unique(hashes, return_counts=True)
    span = _BITS_A_ROW * len(distinct)
    bits, places = np.zeros(min(span, _MOST_BITS), dtype=bool), distinct % np.uint64(span)
    bits[places[places < len(bits)]] = True
    n_twins = int(counts[counts > 1].sum())
    return {
        "whole": f"{int(hashes.sum()):x}",
        "span": span,
        "bits": base64.b64encode(np.packbits(bits).tobytes()).decode(),
        # A new row equals an old one about as often as an old one has a twin. This errs high.
        "repeat_rate": min((n_twins + 3 * (2 * n_twins) ** 0.5 + 3) / len(hashes), 1.0),
    }


def require_unseen(file: str, digest: dict[str, Any] | None, X: pd.DataFrame, y: Any) -> list[str]:
    """Refuse rows of which many were given to `fit`. If a few were, return a note that says so."""
    share = 0.0 if digest is None else _seen_share(digest, _hashes(X, y))
    if not share:
        return []
    which = "these rows" if share == 1 else f"about {share:.0%} of these rows"
    problem = f"`fit` was given {which}, so their coverage flatters the model."
    if share >= _TOLERATED_SHARE:
        raise TableError(
            f"{file}: {problem} Audit only rows that it has never seen (--skip-rows leaves rows out), "
            "or give no table to check the count alone."
        )
    return [problem]


def _seen_share(digest: dict[str, Any], hashes: Any) -> float:
    """The share of rows that `fit` had; 0 unless more match than chance and natural repeats explain."""
    if f"{int(hashes.sum()):x}" == digest["whole"]:
        return 1.0
    bits = np.unpackbits(np.frombuffer(base64.b64decode(digest["bits"]), dtype=np.uint8))
    places = np.unique(hashes) % np.uint64(digest["span"])
    hits = bits[places[places < len(bits)]]
    expected = 1 - (1 - digest["repeat_rate"]) * (1 - bits.mean())
    if binom.sf(int(hits.sum()) - 1, len(hits), expected) > _BY_CHANCE:
        return 0.0
    return float((hits.mean() - expected) / (1 - expected))


def _hashes(X: pd.DataFrame, y: Any) -> Any:
    columns = [*(column for _, column in X.items()), pd.Series(np.asarray(y), X.index)]
    values = pd.DataFrame(dict(enumerate(map(_comparable, columns))))
    # Hashed again, since pandas leaves patterns in the low bits when it joins columns.
    return pd.util.hash_array(pd.util.hash_pandas_object(values, index=False).to_numpy())


def _comparable(column: pd.Series) -> Any:
    if column.dtype.kind == "f":  # a spreadsheet drops the last digits when it saves
        with np.errstate(over="ignore"):
            return np.nan_to_num(column.to_numpy(dtype=np.float32) + np.float32(0), nan=np.inf)
    return (
        column.array if column.dtype.kind == "M" or column.dtype == "category" else column.astype(str).array
    )
