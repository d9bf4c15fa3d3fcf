import numpy as np
import pytest
from scipy.stats import binomtest

from msft_trainer.evaluation.intervals import CellMeans, estimate, mean_cell, share_interval
from msft_trainer.evaluation.sequential import evidence_above, running_interval, times_needed


def test_one_win_multiplies_the_wealth_by_one_plus_the_mean_stake():
    stake = 0.3 * 0.95 + 0.25 * 0.6 + 0.2 * 0.3 + 0.12 * 0.12 + 0.08 * 0.05 + 0.05 * 0.02
    assert np.exp(evidence_above(np.ones(1))) == pytest.approx(1 + stake)


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_an_interval_holds_at_every_look_at_once(share):
    draws = np.random.default_rng(0).random((200, 400)) < share
    looks = ([running_interval(each[:count], least=0) for count in (6, 12, 25, 50, 100, 200, 400)] for each in draws)
    assert np.mean([all(look.low <= share <= look.high for look in each) for each in looks]) >= 0.95


def test_it_says_how_many_more_values_give_the_evidence():
    values = np.array([1.0, 0, 0, 0])
    times = times_needed(values, 0, 10)
    assert evidence_above(np.tile(values, int(times / 1.25))) < 10 <= evidence_above(np.tile(values, int(times) + 1))
    assert times_needed(-values, 0, 10) == np.inf


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_a_share_gets_wilsons_interval(hits):
    ours, scipys = share_interval(np.arange(20) < hits), binomtest(hits, 20).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx(tuple(scipys))


def test_copies_of_a_row_do_not_narrow_an_interval():
    right = np.arange(40)[None] % 4 > 0
    copied = CellMeans.of(np.tile(right, 25), [np.arange(1_000)], families=np.arange(1_000) % 40)
    assert estimate(mean_cell, copied) == pytest.approx(estimate(mean_cell, CellMeans.of(right, [np.arange(40)])))
