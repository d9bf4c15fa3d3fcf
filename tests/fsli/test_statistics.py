import math

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from lm_eval_tasks import estimates, paired_tests
from msft_trainer.evaluation.multiple_tests import holm

FAVOURED = np.array([True, True, True, False, False, False])
MARGINS = np.array([5.0, 4.0, 1.0, 2.0, 1.0, -1.0])


def draw(rng, count=200):
    favoured = np.arange(count) % 2 == 0
    return favoured, rng.normal(size=count) + favoured + 1


def test_hand_computed_figures():
    credits = estimates.credit(FAVOURED, MARGINS)
    assert credits.tolist() == [1, 1, 1, 0, 0, 1]
    assert estimates.decline(FAVOURED, credits) == pytest.approx((2 / 3, 1 / 3))
    # Placements are 1, 1, 1/2 and 2/3, 5/6, 1, whose variances are 1/12 and 1/36.
    assert estimates.auc(FAVOURED, MARGINS) == pytest.approx((5 / 6, math.sqrt(1 / 36 + 1 / 108)))
    # Less their mean of 2, the margins are 3, 2, -1 and 0, -1, -3. The tie earns half.
    assert estimates.calibrated_accuracy(FAVOURED, MARGINS).value == pytest.approx(4.5 / 6)
    assert estimates.calibrated_decline(FAVOURED, MARGINS).value == pytest.approx(2 / 3 - 2.5 / 3)


@pytest.mark.parametrize("seed", range(5))
def test_auc_agrees_with_scikit_learn_under_ties_and_imbalance(seed):
    rng = np.random.default_rng(seed)
    favoured, margins = rng.random(50) < 0.3, rng.integers(5, size=50).astype(float)
    assert estimates.auc(favoured, margins).value == pytest.approx(roc_auc_score(favoured, margins))


@pytest.mark.parametrize("estimate", [estimates.auc, estimates.calibrated_accuracy, estimates.calibrated_decline])
def test_figures_ignore_order_and_a_plain_preference_for_one_answer(estimate):
    rng = np.random.default_rng(0)
    favoured, margins = draw(rng)
    order = rng.permutation(len(margins))
    assert estimate(favoured[order], margins[order]) == estimate(favoured, margins)
    assert estimate(favoured, margins + 7) == pytest.approx(estimate(favoured, margins))


def test_standard_errors_match_the_spread_over_fresh_samples():
    rng = np.random.default_rng(0)
    samples = [draw(rng) for _ in range(600)]
    favoured = samples[0][0]
    centred = [(margins > margins.mean()) == favoured for _, margins in samples]
    spreads = {
        estimates.auc: np.std([estimates.auc(*sample).value for sample in samples]),
        estimates.calibrated_accuracy: np.std([right.mean() for right in centred]),
        estimates.calibrated_decline: np.std([right[favoured].mean() - right[~favoured].mean() for right in centred]),
    }
    for estimate, spread in spreads.items():
        assert np.mean([estimate(*sample).stderr for sample in samples[:8]]) == pytest.approx(spread, rel=0.15)


def test_a_shift_towards_one_answer_changes_decline_and_not_accuracy():
    favoured = np.arange(16) % 2 == 0
    always_favoured, always_other = favoured.astype(float), (~favoured).astype(float)
    assert paired_tests.accuracy_p(favoured, always_other, always_favoured) == 1
    # 16 of 16 changes in one direction.
    assert paired_tests.decline_p(favoured, always_other, always_favoured) == pytest.approx(2 / 2**16)


def test_accuracy_gets_mcnemars_test():
    # 12 gains and 4 losses.
    credits, baseline = np.array([1.0] * 12 + [0.0] * 4 + [1.0] * 30), np.array([0.0] * 12 + [1.0] * 34)
    assert paired_tests.accuracy_p(np.arange(46) % 2 == 0, credits, baseline) == pytest.approx(2 * 2517 / 2**16)
    assert paired_tests.accuracy_p(np.arange(4) % 2 == 0, np.ones(4), np.zeros(4)) == pytest.approx(0.125)


def test_equally_good_variants_differ_one_time_in_twenty():
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(500):
        favoured, common = draw(rng)
        margins = [common + rng.normal(size=len(common)) for _ in range(2)]
        credits = [estimates.credit(favoured, each) for each in margins]
        tests = [(paired_tests.accuracy_p, credits), (paired_tests.decline_p, credits), (paired_tests.auc_p, margins)]
        p_values.append([test(favoured, *values) for test, values in tests])
    assert (np.array(p_values) < 0.05).mean(axis=0) == pytest.approx([0.05] * 3, abs=0.025)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm([0.002, 0.001], tests=100) == pytest.approx([0.198, 0.1])
