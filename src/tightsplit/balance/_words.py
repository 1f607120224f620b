"""Binary words whose ones are spread as evenly as they can be."""

import numpy as np
from numpy.typing import ArrayLike

from ._inputs import Indices, as_count


def balanced_word(k: int, n: int) -> Indices:
    """The centred word of k ones among n letters: every prefix's rate is within 1/(2t) of k/n.

    The first t letters hold ⌊tk/n + 1/2⌋ ones. That is computed in integers, because floats round it
    wrongly as early as k = 15, n = 22.

    Examples:
        >>> balanced_word(8, 10)
        array([1, 1, 0, 1, 1, 1, 1, 0, 1, 1])

    Args:
        k: The number of ones.
        n: The number of letters.

    Returns:
        Zeros and ones, of shape (n,).
    """
    k, n = _ones_and_length(k, n)
    return np.diff((2 * k * np.arange(n + 1, dtype=np.int64) + n) // max(2 * n, 1))


def greedy_word(k: int, n: int) -> Indices:
    """Write whichever letter keeps the count of ones closest to its quota, and 1 on a tie.

    With two letters, looking one step ahead is enough: the result is `balanced_word(k, n)`.

    Examples:
        >>> greedy_word(8, 10)
        array([1, 1, 0, 1, 1, 1, 1, 0, 1, 1])

    Args:
        k: The number of ones.
        n: The number of letters.

    Returns:
        Zeros and ones, of shape (n,).
    """
    k, n = _ones_and_length(k, n)
    word = np.zeros(n, dtype=np.int64)
    owed = 0  # quota less count, in units of 1/n
    for step in range(n):
        owed += k
        if abs(owed - n) <= abs(owed):
            word[step] = 1
            owed -= n
    return word


def is_balanced(word: ArrayLike) -> bool:
    """Whether any two windows of one length hold numbers of ones that differ by at most one.

    Comparing all windows would take quadratic time. But in a balanced word the rarer letter is
    isolated, the gaps between its occurrences take two consecutive lengths, and the word of long and
    short gaps is balanced in turn. That word is at most half as long, so the test takes linear time.

    Examples:
        >>> is_balanced([1, 0, 1, 1, 0, 1]), is_balanced([1, 1, 0, 1, 0, 0])
        (True, False)

    Args:
        word: A flat sequence of zeros and ones.

    Returns:
        True if the word is balanced.
    """
    letters = np.asarray(word)
    if letters.ndim != 1 or not np.isin(letters, (0, 1)).all():
        raise ValueError("A word must be a flat sequence of zeros and ones.")
    letters = letters.astype(bool)
    while True:
        rare = np.flatnonzero(letters if 2 * letters.sum() <= len(letters) else ~letters)
        if len(rare) < 2:
            return True
        gaps = np.diff(rare, prepend=-1, append=len(letters))
        short = gaps[1:-1].min()
        if gaps.max() > short + 1:
            return False
        # The gaps at the two ends are cut off, so they are known only if they are long already.
        letters = gaps[int(gaps[0] <= short) : len(gaps) - int(gaps[-1] <= short)] > short


def _ones_and_length(k: int, n: int) -> tuple[int, int]:
    k, n = as_count(k, "k"), as_count(n, "n")
    if k > n:
        raise ValueError(f"A word of n = {n:,} letters cannot hold k = {k:,} ones.")
    return k, n
