"""Whether the figures of a sheet stand for its log: `python -m benchmarks.label_simulation [SETTING ...]`.

Each trial makes a new log, labels the drawn rows, and sets the balanced accuracy and the gain beside the whole log's.
"""

from dataclasses import dataclass

import numpy as np

from benchmarks.common import record_cases
from benchmarks.simulated_log import SimulatedLog
from msft_trainer.evaluation.metrics import classifier_metric
from msft_trainer.evaluation.scoring import gain, score

TRIALS = 400


@dataclass
class Setting:
    balance: float = 0.5
    has_repeats: bool = False
    labels: int = 100
    rounds: int = 1
    blank: float = 0.0


SETTINGS = {
    "even": Setting(),
    "10% rare": Setting(balance=0.1),
    "4% rare": Setting(balance=0.04),
    "2% rare": Setting(balance=0.02),
    "repeats": Setting(has_repeats=True),
    "30 labels": Setting(labels=30),
    "300 labels": Setting(labels=300),
    "3 rounds": Setting(labels=150, rounds=3),
    "40% blank": Setting(blank=0.4),
    "10% rare, repeats, 2 rounds, 20% blank": Setting(0.1, has_repeats=True, rounds=2, blank=0.2),
    "2% rare, repeats, 300 labels, 3 rounds": Setting(0.02, has_repeats=True, labels=300, rounds=3),
}


def simulate(setting: Setting, trials: int = TRIALS) -> dict[str, float]:
    """Returns the bias and the coverage of both figures. A sheet with one label only gets no figure from `msft fix`."""
    errors, covered = [], []
    for seed in range(trials):
        log = SimulatedLog.of(np.random.default_rng(seed), balance=setting.balance, has_repeats=setting.has_repeats)
        for _ in range(setting.rounds):
            log.label_for_learning(setting.labels // setting.rounds, setting.blank)
        places, rows = log.labelled()
        if not rows.labels.any(axis=0).all():
            continue
        metric = classifier_metric("balanced_accuracy", rows.labels)
        before, after = (metric.of(log.labels, answers, log.copies) for answers in (log.old, log.new))
        old, new = log.old[places], log.new[places]
        found = [(score(metric, rows, old), before), (gain(metric, rows, old, new), after - before)]
        errors.append([each.mean - truth for each, truth in found])
        covered.append([each.low <= truth <= each.high for each, truth in found])
    figures = np.concatenate([np.mean(errors, axis=0), np.mean(covered, axis=0), [len(errors) / trials]])
    names = ("score_bias", "gain_bias", "score_coverage", "gain_coverage", "with_both_labels")
    return dict(zip(names, figures.round(4).tolist(), strict=True))


if __name__ == "__main__":
    record_cases("label_simulation", SETTINGS, lambda name: simulate(SETTINGS[name]))
