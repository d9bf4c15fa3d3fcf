import numpy as np
import pandas as pd
import pytest

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = [first + second for first in SYLLABLES[:20] for second in SYLLABLES[20:30]]


class Reviews:
    """Texts of made-up words in which "superb" and "awful", inside a set phrase, are the only real signal."""

    def __init__(self, rows=400, seed=0):
        self.rng = np.random.default_rng(seed)
        self.labels = np.arange(rows) % 2
        self.cue = self.rng.random(rows) < np.where(self.labels, 0.85, 0.15)
        self.texts = [self.sentence(label) for label in self.labels]

    def words(self, count, vocabulary=WORDS[:100]):
        return " ".join(self.rng.choice(vocabulary, count))

    def clause(self):
        """Four words, with a grammar of sorts: each allows only a few after it."""
        numbers = (self.rng.integers(100) + self.rng.integers(1, 5, size=4).cumsum()) % 100
        return " ".join(WORDS[number] for number in numbers)

    def sentence(self, label):
        verdict = ["awful", "superb"][label] if self.rng.random() < 0.6 else "plain"
        return f"{self.clause()} {self.rng.choice(['so', 'very', 'most'])} {verdict} {self.clause()}."

    def frame(self, with_cue=lambda text: text, without=lambda text: text, **columns):
        texts = [(with_cue if cue else without)(text) for text, cue in zip(self.texts, self.cue, strict=True)]
        return pd.DataFrame({"text": texts, "label": self.labels, **columns})


@pytest.fixture
def reviews():
    return Reviews()


@pytest.fixture
def vocabulary():
    return WORDS
