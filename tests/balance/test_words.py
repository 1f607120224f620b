from itertools import product

import numpy as np
import pytest

from tightsplit.balance import balanced_word, greedy_word, is_balanced


def test_every_word_up_to_100_letters_keeps_within_a_half_and_is_the_greedy_word():
    for n in range(101):
        steps = np.arange(1, n + 1)
        for k in range(n + 1):
            word = balanced_word(k, n)
            assert (len(word), word.sum()) == (n, k)
            assert (2 * np.abs(word.cumsum() * n - steps * k) <= n).all()
            assert is_balanced(word)
            assert (word == greedy_word(k, n)).all()


def test_the_word_of_eight_in_ten_has_its_zeros_at_steps_three_and_eight():
    assert (np.flatnonzero(balanced_word(8, 10) == 0) + 1).tolist() == [3, 8]


def test_an_exact_half_rounds_up_where_floats_round_it_down():
    assert np.floor(11 * (15 / 22) + 0.5) == 7
    assert balanced_word(15, 22)[:11].sum() == 8


def windows_agree(word):
    counts = np.cumsum([0, *word])
    return all(np.ptp(counts[size:] - counts[:-size]) <= 1 for size in range(1, len(word) + 1))


def test_balance_agrees_with_its_definition_on_every_short_word():
    for n in range(13):
        for word in product((0, 1), repeat=n):
            assert is_balanced(word) == windows_agree(word), word


def test_balance_agrees_with_its_definition_on_long_words_with_one_swap():
    rng = np.random.default_rng(0)
    answers = []
    for _ in range(300):
        word = np.roll(balanced_word(rng.integers(1, 60), 60), rng.integers(60))
        at = rng.choice(np.flatnonzero(np.diff(word))) if rng.random() < 0.8 else 0
        word[[at, at + 1]] = word[[at + 1, at]]
        answers.append(windows_agree(word))
        assert is_balanced(word) == answers[-1]
    assert set(answers) == {True, False}


@pytest.mark.parametrize(
    ("k", "n", "message"),
    [
        (4, 3, "cannot hold"),
        (-1, 3, "k must be a whole number"),
        (1.5, 3, "k must be a whole number"),
        (1, np.nan, "n must be a whole number"),
        (1, "3", "n must be a whole number"),
        (1, 10**12, "at most"),
    ],
)
def test_bad_counts_are_refused(k, n, message):
    with pytest.raises(ValueError, match=message):
        balanced_word(k, n)


@pytest.mark.parametrize("word", [[0, 2], [[0, 1]], [0, np.nan], "01"])
def test_only_binary_words_are_judged(word):
    with pytest.raises(ValueError, match="zeros and ones"):
        is_balanced(word)
