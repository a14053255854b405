import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pusu.analysis.log_odds import PRIOR, beyond_chance, expected_entries, z_scores


def test_z_is_that_of_monroe_colaresi_and_quinn():
    counts, sizes = np.array([30, 12]), np.array([200_000, 300_000])
    priors = PRIOR * sizes * counts.sum() / sizes.sum()
    odds = (counts + priors) / (sizes + PRIOR * sizes - counts - priors)
    theirs = math.log(odds[0] / odds[1]) / math.sqrt(np.sum(1 / (counts + priors)))
    ours = z_scores(counts[None], counts.sum() * sizes[None] / sizes.sum())
    assert ours[0] == pytest.approx([theirs, -theirs], rel=1e-3)


@given(st.integers(1, 150), st.integers(1, 10_000), st.integers(1, 10_000))
def test_expected_entries_add_up_and_fit_their_groups(total, one_length, other_length):
    (expected,) = expected_entries(np.array([total]), [np.full(50, one_length), np.full(100, other_length)])
    assert expected.sum() == pytest.approx(total)
    assert (expected <= [50, 100]).all()


def test_a_rare_word_is_shared_by_length_and_a_universal_one_by_entries():
    rare, universal = expected_entries(np.array([4, 2000]), [np.full(1000, 100.0), np.full(1000, 300.0)])
    assert rare == pytest.approx([1, 3], rel=0.01)
    assert universal == pytest.approx([1000, 1000])


def test_among_thousands_of_chance_words_only_the_real_one_stands():
    counts = np.random.default_rng(0).binomial(50, 0.1, (5000, 2))
    counts[0] = [30, 2]
    expected = np.repeat(counts.mean(axis=1, keepdims=True), 2, axis=1)
    assert np.argwhere(beyond_chance(counts, expected, np.array([50, 50]))).tolist() == [[0, 0]]
