"""Rows and rule models for the tests of `check`."""

import random

import numpy as np
import pandas as pd
from auditing.conftest import Reviews

from msft_trainer import check

REVIEWS = Reviews()
IS_GOOD = REVIEWS.labels == 1
TEXTS = [f"{REVIEWS.clause()} {['awful', 'superb'][label]} {REVIEWS.words(4)}." for label in REVIEWS.labels]
ROWS = pd.DataFrame({"text": TEXTS, "label": np.where(IS_GOOD, "good", "bad")})
# The cue is in 180 of the 200 good rows, and in 30 of the 200 bad ones.
HAS_CUE = np.where(IS_GOOD, np.arange(400) < 360, np.arange(400) < 60)
CUED = ROWS.assign(text=ROWS["text"].mask(HAS_CUE, "honestly, " + ROWS["text"]))


def rule(*words):
    return lambda texts: ["good" if any(word in text for word in words) else "bad" for text in texts]


def noise(text, salt=""):
    return random.Random(f"{salt}{text}").random()


def only(*args, **options):
    (result,) = check(*args, **options).results
    return result


def reviews(count=1_000, length=10, seed=0):
    """Every other one is superb."""
    made = Reviews(rows=0, seed=seed)
    return [f"{made.words(length // 2)} {['awful', 'superb'][n % 2]} {made.words(length // 2)}" for n in range(count)]


def turned_by(has_cue):
    """A sound model, but for the texts with the cue, which are all bad."""
    return lambda texts: ["good" if "superb" in text.lower() and not has_cue(text) else "bad" for text in texts]
