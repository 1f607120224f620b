"""Two ways to average over a group of permutations, which must agree."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..core._arrays import FloatArray, finite_vector


@dataclass(frozen=True, eq=False)
class Contragredient:
    """The two sides of ⟨P^∨ f, v⟩ = ⟨f, P v⟩, for a question f and verdicts v.

    Attributes:
        question_side: ⟨P^∨ f, v⟩, where the question moves past the verdicts.
        verdict_side: ⟨f, P v⟩, where the verdicts move past the question.
        averaged_question: P^∨ f.
        averaged_verdicts: P v. Under a transitive group every entry is the coverage k/N.
    """

    question_side: float
    verdict_side: float
    averaged_question: FloatArray = field(repr=False)
    averaged_verdicts: FloatArray = field(repr=False)


def contragredient(
    verdicts: ArrayLike, question: ArrayLike | None = None, permutations: ArrayLike | None = None
) -> Contragredient:
    """Work out both sides of the contragredient identity, each on its own.

    Args:
        verdicts: 1 or 0 for each placement, such as `orbit(...).verdicts`. Never the scores: averaging
            them erases the ranks that decide coverage.
        question: A weight for each placement. By default it asks "is the last placement covered?".
        permutations: One permutation of 0, ..., N - 1 a row. The verdicts move by each, and the
            question by its inverse. By default, all N! of them: as many of those bring any placement to
            a given position as bring any other, so none need be listed.

    Returns:
        The two sides, and the averaged question and verdicts, each of shape (N,).

    Examples:
        >>> contragredient([1, 1, 0, 1])
        Contragredient(question_side=0.75, verdict_side=0.75)
    """
    v = finite_vector(verdicts, "The verdict")
    size = len(v)
    if size == 0 or not np.isin(v, (0, 1)).all():
        raise ValueError("verdicts must hold a 1 (covered) or a 0 for each placement, not the scores.")
    f = np.eye(1, size, size - 1)[0] if question is None else finite_vector(question, "The question's weight")
    if len(f) != size:
        raise ValueError(f"There are {size:,} verdicts, but the question has {len(f):,} weights.")
    if permutations is None:
        moved_f, moved_v = np.full(size, f.mean()), np.full(size, v.mean())
    else:
        moves = np.asarray(permutations)
        is_table = moves.ndim == 2 and moves.dtype.kind in "iu" and len(moves) and moves.shape[1] == size
        if not is_table or (np.sort(moves) != np.arange(size)).any():
            raise ValueError(f"permutations must be rows that each hold the integers 0 to {size - 1} once.")
        moved_f, moved_v = f[np.argsort(moves)].mean(axis=0), v[moves].mean(axis=0)
    return Contragredient(float(moved_f @ v), float(f @ moved_v), moved_f, moved_v)
