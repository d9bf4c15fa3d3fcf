import numpy as np
import pytest

from msft_trainer.evaluation.intervals import Interval
from msft_trainer.fixing.outcome import difference, labels_to_settle, outcome_of
from msft_trainer.fixing.results import Difference
from msft_trainer.targets import Regression, SingleLabel

TARGET = SingleLabel(["a", "b"])


def gain(mean, margin):
    return Difference(0, 0, Interval(mean, mean - margin, mean + margin, 100))


@pytest.mark.parametrize(
    ("production", "reversed_", "held_out", "outcome"),
    [
        (None, (0.4, 0.05), -0.1, "unproven"),
        (None, (0.04, 0.05), 0, "no_clear_gain"),
        (None, (0.06, 0.05), -0.07, "no_clear_gain"),
        (None, None, 0.2, "no_clear_gain"),
        ((0.2, 0.1), None, -0.1, "better"),
        ((0.05, 0.1), None, -0.01, "unproven"),
        ((0.05, 0.1), None, -0.03, "no_clear_gain"),
        ((0, 0.1), None, 0, "no_clear_gain"),
        ((-0.01, 0.1), (0.4, 0.05), -0.1, "unproven"),
        ((-0.05, 0.1), (0.4, 0.05), -0.1, "no_clear_gain"),
    ],
)
def test_the_rule(production, reversed_, held_out, outcome):
    given = {"production": production, "built_anti": reversed_, "held_out": (held_out, 0.05), "anti": (0.9, 0.01)}
    differences = {name: gain(*each) for name, each in given.items() if each}
    assert outcome_of(differences, 1.0, has_learnt=True) == outcome
    assert outcome_of(differences, 1.0, has_learnt=False) == outcome.replace("unproven", "no_clear_gain")


def test_each_label_weighs_the_same_and_each_row_as_it_was_drawn():
    labels, plain, treated = np.array([0, 0, 0, 1]), np.array([0, 1, 1, 0]), np.array([0, 0, 1, 1])
    found = difference(TARGET, labels, (plain, treated), np.arange(4), np.array([1, 2, 1, 9.0]))
    assert (found.plain, found.treated, found.gain.mean) == pytest.approx((1 / 8, 7 / 8, 3 / 4))


def test_a_smaller_error_is_a_gain():
    values = np.arange(4.0)
    assert difference(Regression(["y"]), values, (values + 2, values - 0.5), np.arange(4)).gain.mean == 1.5


def test_only_a_difference_of_shares_is_bounded():
    labels = np.arange(20) % 2
    assert difference(TARGET, labels, (1 - labels, labels), np.arange(20)).gain.high == 1
    assert difference(TARGET, labels, (labels, 1 - labels), np.arange(20)).gain.low == -1
    assert difference(Regression(["y"]), 1.0 * labels, (labels + 5.0, labels), np.arange(20)).gain.high > 5


def test_copies_are_no_further_evidence():
    labels, plain = np.arange(40) % 2, np.arange(40) // 2 % 2
    once = difference(TARGET, labels, (plain, labels), np.arange(40)).gain
    copied = difference(TARGET, np.tile(labels, 9), (np.tile(plain, 9), np.tile(labels, 9)), np.tile(np.arange(40), 9))
    assert copied.gain.low == pytest.approx(once.low)


@pytest.mark.parametrize("classes", [2, 30])
def test_the_interval_covers_the_true_gain(classes):
    rng, target, covered = np.random.default_rng(0), SingleLabel(list(map(str, range(classes)))), 0
    for _ in range(300):
        labels = np.minimum(rng.geometric(1.5 / classes, 100) - 1, classes - 1)
        answers = [np.where(rng.random(100) < right, labels, -1) for right in (0.6, 0.7)]
        found = difference(target, labels, answers, np.arange(100), rng.choice([0.5, 1.5], 100)).gain
        covered += found.low <= 0.1 <= found.high
    assert covered / 300 > 0.92


def test_how_many_labels_would_settle_it():
    assert [labels_to_settle(gain(mean, 0.1).gain) for mean in (0.05, 0.2, -0.05)] == [820, None, None]
