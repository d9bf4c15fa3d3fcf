"""The teacher and the threshold, without any training: `python -m benchmarks.teacher_trials [SET[/LABEL=RECALL] ...]`.

Each trial draws a hundred labels as `msft fix` does, and scores the teacher on the pool's other rows. It stands in for
the taught model, so its threshold is set from the folds as that model's is. The vectors are cached.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.common import record_cases
from benchmarks.production_runs import Trial, frames
from msft_trainer.evaluation.metrics import Recall, auc
from msft_trainer.evaluation.scoring import LabelledRows
from msft_trainer.evaluation.splits import folds as split_into_folds
from msft_trainer.fixing.aim import Aim
from msft_trainer.fixing.arguments import DEFAULT_TEACHER, ROWS_TO_LABEL, FixArguments
from msft_trainer.fixing.candidates import MENDED, OLD, RETHRESHOLDED, CrossFitted, Judged, Outputs, choose
from msft_trainer.fixing.mending import FOLDS
from msft_trainer.fixing.teacher import Seen, Teacher
from msft_trainer.labelling.picking import interest_for_learning, pick, spread_order
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.sentence_vectors import sentence_vectors
from msft_trainer.targets import Target

TRIALS = 20
RARE = "forum_to_tweets_rare_hate"
CASES = ("reddit_to_isear", "movies_to_airline", "clinc_to_hwu", "headlines_politics", RARE, f"{RARE}/hate=0.7")


@dataclass
class Cached:
    """The pool of a set with its true labels, and the vectors and labels of its training rows."""

    target: Target
    texts: list[str]
    pool: Seen
    labels: np.ndarray
    training: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, name: str) -> "Cached":
        trial = Trial(name, 0)
        model, pool, train = Classifier(str(trial.trained())), trial.halves()[0], frames(name)["train"]

        def read(rows: Any) -> tuple[np.ndarray, np.ndarray]:
            folder, length = trial.folder.parent / "vectors", trial.settings["max_seq_length"]
            vectors = sentence_vectors(DEFAULT_TEACHER, rows["text"].tolist(), folder, max_length=length)
            return vectors, (rows["label"].to_numpy()[:, None] == np.array(model.target.names)).astype(float)

        texts, (vectors, labels) = pool["text"].tolist(), read(pool)
        return cls(model.target, texts, Seen(vectors, model.outputs([texts])), labels, read(train))


def one_trial(cached: Cached, aim: Aim, seed: int) -> dict[str, float]:
    """Returns the figures of the old model and of the candidate that the labels favour, on the unlabelled rows."""
    old, ones = cached.pool.old_outputs, np.ones(len(cached.texts))
    order = spread_order(cached.texts, old.argmax(axis=1), ROWS_TO_LABEL, seed)
    drawn, chances = pick(ones, interest_for_learning(old, ones), order, ROWS_TO_LABEL, np.random.default_rng(seed))
    others, labels = np.setdiff1d(order, drawn), cached.labels[drawn]
    folds = split_into_folds(np.arange(len(drawn)), FOLDS, seed, labels.argmax(axis=1))
    fitted = CrossFitted(aim, labels, 1 / chances, folds, ones[others])

    def taught(seen: np.ndarray) -> Outputs:
        unseen = np.setdiff1d(order, drawn[seen])
        teacher = Teacher(cached.pool.take(unseen), cached.training)
        soft_labels = teacher.soft_labels(cached.pool.take(drawn[seen]), labels[seen], ones[: seen.sum()])
        outputs = old.copy()
        if soft_labels is not None:
            outputs[unseen] = soft_labels
        return Outputs(outputs[drawn], outputs[others])

    by_fold = {
        RETHRESHOLDED: [Outputs(old[drawn], old[others])] * FOLDS,
        MENDED: [taught(folds != n) for n in range(FOLDS)],
    }
    finished = {OLD: old[others], RETHRESHOLDED: old[others], MENDED: taught(folds >= 0).traffic}
    cross_fitted = {OLD: Judged(old[drawn], old[drawn])}
    for name, models in by_fold.items():
        cross_fitted[name] = fitted.judged(models)
        finished[name] = aim.probabilities(aim.logits(finished[name]) + fitted.offsets(models, finished[name]))
    finished["kept"] = finished[choose(aim, LabelledRows(labels, 1 / chances, chances=chances), cross_fitted)]

    truth, figures = cached.labels[others], {}
    for name, outputs in finished.items():
        figures[f"{name}_balanced_accuracy"] = aim.metric(truth).of(truth, aim.answers(outputs))
        figures[f"{name}_auc"] = auc(truth, outputs) or 0.5
    for floor in aim.floors:
        figures["recall"] = Recall(floor.metric.column).of(truth, aim.answers(finished["kept"]))
        figures["nearly_met"] = float(figures["recall"] >= floor.least - 0.05)
    losses = [figures[f"{OLD}_{each}"] - figures[f"kept_{each}"] for each in ("balanced_accuracy", "auc")]
    return figures | {"harmed": float(max(losses) > 0.02)}


def measure(case: str) -> dict[str, float]:
    name, *floors = case.split("/")
    cached = Cached.of(name)
    aim = Aim.of(cached.target, FixArguments(min_recall=floors))
    trials = [one_trial(cached, aim, seed) for seed in range(TRIALS)]
    return {key: round(float(np.mean([each[key] for each in trials])), 4) for key in trials[0]}


if __name__ == "__main__":
    record_cases("teacher_trials", CASES, measure)
