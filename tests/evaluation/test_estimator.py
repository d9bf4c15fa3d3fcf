import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, f1_score

from msft_trainer.evaluation.estimator import estimate, mean_of, ratio_of_sums
from msft_trainer.evaluation.metrics import Accuracy, BalancedError, Precision, Recall, auc, classifier_metric
from msft_trainer.evaluation.scoring import LabelledRows, gain, score


def marks(classes, count=2):
    return np.eye(count)[classes]


@pytest.mark.parametrize("seed", range(5))
def test_weighted_metrics_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    labels, answers, weights = rng.integers(3, size=40), rng.integers(3, size=40), rng.random(40)
    given = marks(labels, 3), marks(answers, 3), weights
    assert classifier_metric("balanced_accuracy", given[0]).of(*given) == pytest.approx(
        balanced_accuracy_score(labels, answers, sample_weight=weights)
    )
    assert classifier_metric("macro_f1", given[0]).of(*given) == pytest.approx(
        f1_score(labels, answers, average="macro", sample_weight=weights)
    )


def test_figures_by_hand():
    given = marks([0, 0, 1, 1]), marks([0, 1, 1, 0]), np.array([6.0, 2, 1, 1])
    assert [each.of(*given) for each in (Accuracy(), Recall(0), Precision(1))] == pytest.approx([0.7, 0.75, 1 / 3])
    assert auc(given[0], np.array([[0.9, 0.1], [0.4, 0.6], [0.2, 0.8], [0.7, 0.3]]), given[2]) == pytest.approx(14 / 16)
    values = np.array([[0.0], [0], [0], [5]]), np.array([[1.0], [1], [1], [2]])
    assert BalancedError(np.array([0, 5])).of(*values) == 2


def test_rows_that_all_agree_get_the_mid_p_interval():
    found = mean_of(np.ones(20))
    assert (found.mean, found.high) == pytest.approx((1, 1))
    assert found.low == pytest.approx(stats.beta.ppf(0.025, 20, 0.5), abs=0.015)


def test_copies_do_not_narrow_the_interval():
    values = np.arange(30) % 2
    once, often = mean_of(values), mean_of(np.tile(values, 10), clusters=np.tile(np.arange(30), 10))
    assert often.high - often.low == pytest.approx(once.high - once.low, abs=0.02)


def test_the_bias_of_a_ratio_is_corrected_only_for_rows_that_were_drawn():
    parts = np.array([[1.0, 1]] * 4 + [[0, 4]])
    assert estimate(ratio_of_sums, parts, chances=np.ones(5)).mean == 0.5
    # Without the heavy row the ratio is 1, and a straight line would give 0.75.
    assert estimate(ratio_of_sums, parts, chances=np.array([1, 1, 1, 1, 0.25])).mean == pytest.approx(0.3125, abs=1e-4)


def test_a_rare_label_that_was_always_found_is_not_taken_for_perfect():
    labels = marks([1] * 3 + [0] * 97)
    found = score(classifier_metric("balanced_accuracy", labels), LabelledRows(labels, np.ones(100)), labels)
    assert (found.mean, found.low) == pytest.approx((1, 0.5 + stats.beta.ppf(0.025, 3, 0.5) / 2), abs=0.03)


def test_two_models_that_agree_on_every_row_may_still_differ():
    labels = marks(np.arange(40) % 2)
    found = gain(Accuracy(), LabelledRows(labels, np.ones(40)), labels, labels)
    assert (found.mean, found.low < -0.03, found.high > 0.03) == (0, True, True)


@pytest.mark.parametrize("answer", [0, 1], ids=["right", "wrong"])
def test_four_rows_of_one_label_leave_a_gain_in_doubt(answer):
    labels, answers = np.eye(2)[[0] * 4], np.eye(2)[[answer] * 4]
    found = gain(Accuracy(), LabelledRows(labels, np.ones(4)), answers, answers)
    assert found.low < -0.3 < 0.3 < found.high


def test_a_row_that_the_new_model_trained_on_adds_nothing_to_its_gain():
    labels, old = marks([0, 0, 1, 1] * 10), marks([0, 1, 1, 0] * 10)
    change = np.array([0.0] * 36 + [0, 4, 0, 0])
    found = gain(Accuracy(), LabelledRows(labels, np.ones(40)), old, labels, change_weights=change)
    assert (found.mean, found.rows) == (pytest.approx(0.1), 1)
