"""How often more labels prove a gain, truly or falsely: `python -m benchmarks.proof_simulation [GAIN/SHARE ...]`.

Two fixed models disagree on a share of the traffic. A trial looks at the first sheet, and then at each sheet for proof
in turn, alone and with all the labels, as `msft fix` does.
"""

import numpy as np

from benchmarks.common import record_cases
from benchmarks.simulated_log import SimulatedLog
from msft_trainer.evaluation.metrics import classifier_metric
from msft_trainer.evaluation.scoring import gain, gain_on_fresh_rows
from msft_trainer.fixing.arguments import ROWS_TO_LABEL
from msft_trainer.fixing.outcome import level_of_look
from msft_trainer.fixing.proof import ROWS_FOR_PROOF

TRIALS = 400
PROOF_SHEETS = 3
CASES = [f"{points}/{share}" for share in (10, 20) for points in (0, 3, 4, 5)]


def log_with(true_gain: float, disagreeing: float, rng: np.random.Generator) -> SimulatedLog:
    """Returns a log on which the new model gains exactly so much, under each of its two labels."""
    log = SimulatedLog.of(rng, balance=0.5, has_repeats=False)
    log.new = log.old
    is_right = (log.old == log.labels).all(axis=1)
    for has_label in log.labels.T.astype(bool):
        for was_right, share in ((False, disagreeing + true_gain), (True, disagreeing - true_gain)):
            rows = rng.permutation(np.flatnonzero(has_label & (is_right == was_right)))
            changed = rows[: round(has_label.sum() * share / 2)]
            log.new[changed] = 1 - log.new[changed]
    return log


def sheets_until_proved(log: SimulatedLog, most: int) -> int | None:
    """Returns after how many sheets for proof the outcome is `better`, or None if it never is."""
    metric = classifier_metric("balanced_accuracy", log.labels)
    log.label_for_learning(ROWS_TO_LABEL)
    for sheets in range(most + 1):
        if sheets:
            log.label_for_proof(ROWS_FOR_PROOF)
        places, rows = log.labelled()
        old, new = log.old[places], log.new[places]
        if sheets:
            fresh = log.weights_in_last_round(places)
            if gain_on_fresh_rows(metric, rows, old, new, fresh, level_of_look(2 * sheets)).low > 0:
                return sheets
        if gain(metric, rows, old, new, level=level_of_look(2 * sheets + 1)).low > 0:
            return sheets
    return None


def simulate(case: str, trials: int = TRIALS) -> list[float]:
    """Returns the share of trials that say `better` after the first sheet, and after each further one."""
    true_gain, disagreeing = (int(each) / 100 for each in case.split("/"))
    most = 1 if true_gain else PROOF_SHEETS
    logs = (log_with(true_gain, disagreeing, np.random.default_rng(seed)) for seed in range(trials))
    needed = np.array([sheets_until_proved(log, most) for log in logs], dtype=float)
    return [round(float(np.mean(needed <= sheets)), 4) for sheets in range(most + 1)]


if __name__ == "__main__":
    record_cases("proof_simulation", CASES, simulate)
