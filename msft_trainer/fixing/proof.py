"""Adapts to the labelled production rows, and scores each of them by a model that did not train on it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from msft_trainer.data.near_copies import near_copy_ids
from msft_trainer.fixing.models import Model, mending, scratch_model
from msft_trainer.fixing.outcome import balancing_weights, unit_of
from msft_trainer.fixing.results import Suspect
from msft_trainer.labelling.production import Production
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.splits import Splits

logger = logging.getLogger(__name__)

FOLDS = 3
_WORTH_A_CHANGE = 0.03


@dataclass
class Cure:
    start: Model
    suspects: Callable[[np.ndarray], list[Suspect]]
    """Those to treat as well, going by these labelled rows alone."""


@dataclass
class Proof:
    model: Model
    """Trained on every labelled row."""
    recipe: Recipe
    suspects: list[Suspect]
    outputs: np.ndarray
    """For each labelled row, those of a model that neither trained on it nor was chosen by it."""


def prove(cures: Sequence[Cure], production: Production, recipe: Recipe, splits: Splits) -> Proof:
    """The first cure is taken, unless the folds show another to be clearly better."""
    rows, target = production.labelled, splits.target
    labels = target.encode(rows)
    fold_of = _folds(near_copy_ids(rows.texts), target.strata(labels), recipe.method.plan_seed)
    outputs = np.zeros((len(cures), *cures[0].start.outputs(rows).shape))

    def run(cure: Cure, seen: np.ndarray) -> tuple[Recipe, Splits]:
        shortcuts = [each.shortcut for each in cure.suspects(seen)]
        return mending(cure.start, recipe, splits, shortcuts, rows.take(seen), len(labels))

    for fold in np.unique(fold_of):
        seen, unseen, known = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold), {}
        logger.info("Fold %d of %d.", fold + 1, FOLDS)
        for number, cure in enumerate(cures):
            if (key := (cure.start.path, *cure.suspects(seen))) not in known:
                with scratch_model(*run(cure, seen)) as model:
                    known[key] = model.outputs(rows.take(unseen))
            outputs[number, unseen] = known[key]

    scores = np.array([target.sign * target.row_scores(labels, target.from_outputs(each)) for each in outputs], float)

    def best(among: np.ndarray) -> int:
        means = scores[:, among] @ balancing_weights(target.strata(labels[among]), production.weights[among])
        return int(np.argmax(means + (np.arange(len(cures)) == 0) * _WORTH_A_CHANGE * unit_of(target, labels)))

    every_row = np.arange(len(labels))
    chosen = cures[best(every_row)]
    by_other_folds = np.array([best(fold_of != fold) for fold in range(fold_of.max() + 1)])
    final = run(chosen, every_row)
    return Proof(Model.train(*final), final[0], chosen.suspects(every_row), outputs[by_other_folds[fold_of], every_row])


def _folds(copies: np.ndarray, strata: np.ndarray, seed: int) -> np.ndarray:
    """Each label is spread over the folds, and near-copies stay in one."""
    own = pd.Series(strata).groupby(copies).first().to_numpy()
    order = np.lexsort((np.random.default_rng(seed).random(len(own)), own))
    return (np.argsort(order) % FOLDS)[copies]
