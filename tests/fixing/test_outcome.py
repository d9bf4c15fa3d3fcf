import numpy as np
import pytest

from msft_trainer.evaluation.intervals import Interval
from msft_trainer.evaluation.metrics import classifier_metric
from msft_trainer.evaluation.scoring import LabelledRows
from msft_trainer.fixing.aim import Aim
from msft_trainer.fixing.arguments import FixArguments
from msft_trainer.fixing.candidates import Judged, choose
from msft_trainer.fixing.figures import difference
from msft_trainer.fixing.outcome import labels_to_settle, level_of_look, outcome_of
from msft_trainer.fixing.results import Difference
from msft_trainer.targets import Regression, SingleLabel

AIM = Aim.of(SingleLabel(["a", "b"]), FixArguments())


def gain(mean, margin):
    return Difference(0, 0, Interval(mean, mean - margin, mean + margin, 100))


@pytest.mark.parametrize(
    ("production", "is_favoured", "reversed_", "held_out", "outcome"),
    [
        (None, False, (0.4, 0.05), -0.1, "unproven"),
        (None, False, (0.04, 0.05), 0, "no_clear_gain"),
        (None, False, (0.06, 0.05), -0.07, "no_clear_gain"),
        (None, False, None, 0.2, "no_clear_gain"),
        ((0.2, 0.1), True, None, -0.1, "better"),
        ((0.2, 0.1), False, None, 0, "no_clear_gain"),
        ((0.05, 0.1), True, None, -0.03, "unproven"),
        ((-0.01, 0.1), False, (0.4, 0.05), -0.1, "unproven"),
        ((-0.05, 0.1), False, (0.4, 0.05), -0.1, "no_clear_gain"),
    ],
)
def test_the_rule(production, is_favoured, reversed_, held_out, outcome):
    given = {"production": production, "built_anti": reversed_, "held_out": (held_out, 0.05), "anti": (0.9, 0.01)}
    differences = {name: gain(*each) for name, each in given.items() if each}
    assert outcome_of(differences, 1.0, is_favoured=is_favoured, is_sound=True) == outcome
    if not is_favoured:
        assert outcome_of(differences, 1.0, is_favoured=False, is_sound=False) == "no_clear_gain"


def test_all_looks_together_claim_a_gain_falsely_five_times_in_a_hundred():
    assert [level_of_look(look) for look in (1, 2)] == pytest.approx([0.95, 0.975])
    assert sum((1 - level_of_look(look)) / 2 for look in range(1, 40)) == pytest.approx(0.05)


def test_each_label_weighs_the_same_and_each_row_as_it_was_drawn():
    labels, plain, treated = np.eye(2)[[[0, 0, 0, 1], [0, 1, 1, 0], [0, 0, 1, 1]]]
    found = difference(AIM.metric(labels), LabelledRows(labels, np.array([1, 2, 1, 9.0])), plain, treated)
    assert (found.plain, found.treated, found.gain.mean) == pytest.approx((1 / 8, 7 / 8, 3 / 4))


def test_a_smaller_error_is_a_gain():
    values = np.arange(4.0)[:, None]
    metric = Aim.of(Regression(["y"]), FixArguments()).metric(values)
    assert difference(metric, LabelledRows(values, np.ones(4)), values + 2, values - 0.5).gain.mean == 1.5


@pytest.mark.parametrize("classes", [2, 30])
def test_the_interval_covers_the_true_gain(classes):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(40):
        labels = np.minimum(rng.geometric(1.5 / classes, 100) - 1, classes - 1)
        answers = [np.where(rng.random(100) < right, labels, (labels + 1) % classes) for right in (0.6, 0.7)]
        labels, *answers = np.eye(classes)[[labels, *answers]]
        rows = LabelledRows(labels, rng.choice([0.5, 1.5], 100))
        found = difference(classifier_metric("balanced_accuracy", labels), rows, *answers).gain
        covered += found.low <= 0.1 <= found.high
    assert covered >= 36


def test_how_many_labels_would_settle_it():
    assert [labels_to_settle(gain(mean, 0.1).gain) for mean in (0.05, 0.2, -0.05)] == [820, None, None]


def chosen(**scores):
    labels = np.eye(2)[np.arange(100) % 2]
    outputs = {name: np.column_stack([1 - each, each]) for name, each in scores.items()}
    judged = {name: Judged(each, each) for name, each in outputs.items()}
    return choose(AIM, LabelledRows(labels, np.ones(100)), judged)


def test_a_model_that_ranks_worse_never_wins_by_its_threshold():
    is_b = np.arange(100) % 2
    perfect_but_timid, mostly_right = 0.1 + 0.2 * is_b, np.where(np.arange(100) < 20, 1 - is_b, is_b) * 0.8 + 0.1
    assert chosen(plain=perfect_but_timid, treated=mostly_right) == "plain"
    assert chosen(plain=perfect_but_timid, treated=mostly_right, rethresholded=0.4 + 0.2 * is_b) == "rethresholded"


def test_better_scores_decide_where_the_answers_are_level():
    is_b = np.arange(100) % 2
    noisy = 0.1 + 0.3 * np.random.default_rng(0).random(100)
    assert chosen(plain=noisy, treated=0.1 + 0.2 * is_b) == "treated"
