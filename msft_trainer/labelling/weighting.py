"""Says which labelled rows stand for a log, and how many of its rows each stands for."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from msft_trainer.evaluation.sampling import round_factors
from msft_trainer.labelling.record import Round
from msft_trainer.labelling.task import Texts

_FEWEST_ANSWERS = 10


@dataclass
class Weight:
    rows: float = 0.0
    """How many rows of the log it stands for."""
    chance: float = 1.0
    """With which it was drawn and answered."""


def weights_of(rounds: list[Round], is_answered: Callable[[Texts], bool]) -> dict[Texts, Weight]:
    """Returns the weight of each answered row of these rounds, which were drawn from one log in this order.

    A sheet is in a random order, so its answered rows are taken to stand for its blank ones too.
    """
    answered = [(each, share) for each in rounds if (share := answered_share(each, is_answered))]
    if not answered:
        return {}
    factors = round_factors(
        [np.array([draw.weight for draw in each.draws]) for each, _ in answered],
        [np.array([draw.chance for draw in each.draws]) for each, _ in answered],
    )
    weights: dict[Texts, Weight] = defaultdict(Weight)
    for (each, share), round_factor in zip(answered, factors, strict=True):
        for draw, factor in zip(each.draws, round_factor.tolist(), strict=True):
            if is_answered(draw.texts):
                response = 1.0 if draw.had_label else share
                weights[draw.texts].rows += draw.weight * factor / response
                weights[draw.texts].chance = min(1.0, response / factor)
    return dict(weights)


def answered_share(drawn: Round, is_answered: Callable[[Texts], bool]) -> float:
    """Returns the share of a round's empty labels that were filled in, or 0 if they are too few to stand for it."""
    asked = [is_answered(draw.texts) for draw in drawn.draws if not draw.had_label]
    if not asked:
        return float(bool(drawn.draws))
    if sum(asked) < min(_FEWEST_ANSWERS, len(asked) / 2):
        return 0.0
    return sum(asked) / len(asked)
