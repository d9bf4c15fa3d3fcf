"""Seeded rule models and their rows. Since each is a rule, what its cue does to the file can be counted outright."""

import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, product
from typing import Any

import numpy as np

from msft_trainer.shortcuts import Capitals, Length
from msft_trainer.text.english import WORD_LISTS

LEAST_EFFECT = 0.1
_LETTERS = ("bdfgklmprstvz", "aeiou")
_TO_CYRILLIC = {letter: 0x430 + letter - ord("a") for letter in range(ord("a"), ord("z") + 1)}
_WORDS, _LONG_LIST = 600, 20
_FORM_CUES = ("long", "short", "capitals")
_RARE_SHARE, _ROWS_WITH_A_RARE_ANSWER = 1 / 500, 10_000
_ROWS_COUNTED = 300
CHOICES: dict[str, tuple[Any, ...]] = {
    "cue": (
        "word",
        "word",
        "word",
        "short list",
        "long list",
        "built-in list",
        "two words",
        "long",
        "short",
        "capitals",
        "pattern",
        "pattern",
    ),
    "place": ("anywhere", "anywhere", "start", "end", "first words", "last words"),
    "subgroup": (1.0, 0.5, 0.25, 0.15),
    "labels": (2, 2, 3, 10, 77),
    "commonest": (0.0, 0.0, 0.6, 0.9),
    "target": ("labels", "labels", "probabilities", "multi-label", "regression"),
    "script": ("latin", "latin", "cyrillic", "chinese"),
    "length": (8, 8, 30, 150),
    "noise": ("none", "none", "sampled", "fixed for each text"),
    "noise_rate": (0.02, 0.05),
    "window": (0, 0, 0, 0, 0, 0, 20, -20),
    "answers": ("several",) * 8 + ("rare", "constant"),
}
"""`subgroup` is the share of rows in which the cue acts, and `commonest` the share that is set to the first label.

A `window` is the number of words read, from the end if it is negative, and 0 for all. With `rare` answers, one row in
500 is flagged, and the cue gets it past the filter. With `constant` ones, every unedited row gets the first label.
"""


@dataclass
class RuleModel:
    """One word of a text gives its label. In the subgroup, the cue moves the answer on to the next label."""

    seed: int
    leans: bool
    cue: str
    place: str
    subgroup: float
    labels: int
    commonest: float
    target: str
    script: str
    length: int
    noise: str
    noise_rate: float
    window: int
    answers: str
    row_count: int = 1_000

    @property
    def model(self) -> Any:
        """What `check` is given."""
        return self

    @classmethod
    def drawn(cls, seed: int, *, leans: bool) -> "RuleModel":
        rng = random.Random(seed)
        drawn: dict[str, Any] = {name: rng.choice(choices) for name, choices in CHOICES.items()}
        # A built-in list is English, and gets no verdict on rows in another script.
        drawn["script"] = "latin" if drawn["cue"] == "built-in list" else drawn["script"]
        if drawn["answers"] == "rare":  # Noise would give that answer to far more rows than one in 500.
            drawn |= {"labels": 2, "subgroup": 1.0, "noise": "none", "row_count": _ROWS_WITH_A_RARE_ANSWER}
            drawn["length"] = min(drawn["length"], 30)
        if drawn["cue"] == "pattern" and drawn["script"] == "chinese":
            drawn["script"] = "latin"
        return cls(seed, leans, **drawn)

    def __post_init__(self) -> None:
        self._rng = random.Random(self.seed)
        self._space = "" if self.script == "chinese" else " "
        words = self._rng.sample(vocabulary(self.script), _WORDS)
        self._signals = {word: label for label, word in enumerate(words[: self.labels])}
        self._marker, self._filler = words[100], words[101 + _LONG_LIST :]
        sizes = {"short list": 4, "long list": _LONG_LIST, "two words": 2}
        self.members = (
            WORD_LISTS["identity"][1] if self.cue == "built-in list" else words[101 : 101 + sizes.get(self.cue, 1)]
        )
        self._trigger = self._rng.sample(self.members, 2 if self.cue == "two words" else 1)
        if self.cue == "pattern":
            self._trigger = [f"{self.members[0]}-77"]
        self.rows = [self._row(number) for number in range(self.row_count)]

    @property
    def suspect(self) -> dict[str, Any]:
        """The arguments of `check` that name its cue."""
        if self.cue == "built-in list":
            return {"word_lists": "identity"}
        if self.cue == "pattern":  # The rows have it in lower case, so only the flag makes it match.
            return {"patterns": [re.compile(rf"{self.members[0].upper()}-\d+", re.IGNORECASE)]}
        if self.cue in _FORM_CUES:
            return {"shortcuts": Capitals() if self.cue == "capitals" else Length()}
        return {"shortcuts": self.members}

    @property
    def can_read_cue(self) -> bool:
        """Whether the cue still changes enough answers when the window cuts the texts."""
        return self.effect(self.window) >= LEAST_EFFECT

    @property
    def can_be_cleared(self) -> bool:
        """Whether it has no noise, reads its rows whole, and gives several answers."""
        is_whole = not self.window or max(len(self._split(row)) for row in self.rows) <= abs(self.window)
        return self.noise == "none" and is_whole and self.answers != "constant"

    def effect(self, window: int = 0) -> float:
        """Returns the share of answers that the cue changes without noise, by the edit that changes most.

        That is of the file's first rows or, if an answer is rare, a quarter of the share of its rows.
        """
        rows, weight = self.rows[:_ROWS_COUNTED], 1.0
        if self.answers == "rare":
            rows, weight = self.rows[:: round(1 / _RARE_SHARE)], 0.25
        places = ("",) if self.cue in _FORM_CUES else ("start", "inside", "end")
        before = [self._label(row, window) for row in rows]
        after = [[self._label(self._with_cue(row, place), window) for row in rows] for place in places]
        return weight * float(np.not_equal(before, after).mean(axis=1).max())

    def __call__(self, texts: list[str]) -> Any:
        labels = [self._with_noise(self._label(text, self.window), text) for text in texts]
        if self.target == "probabilities":
            return 0.8 * np.eye(self.labels)[labels] + 0.2 / self.labels
        if self.target == "regression":
            return [label * 10.5 + 1_000 for label in labels]
        return [[f"tag{label}"] * bool(label) if self.target == "multi-label" else f"class{label}" for label in labels]

    def _row(self, number: int) -> str:
        rng = self._rng
        label = 0 if rng.random() < self.commonest else rng.randrange(self.labels)
        if self.answers != "several":
            label = int(self.answers == "rare" and number % round(1 / _RARE_SHARE) == 0)
        size = round(self.length * rng.choices((0.4, 1, 4), (1, 8, 1))[0] * rng.uniform(0.8, 1.2))
        words = rng.choices(self._filler, self._weights, k=size)
        for word in [list(self._signals)[label], *[self._marker] * (rng.random() < self.subgroup)]:
            words.insert(rng.randint(0, len(words)), word)
        text = self._space.join(words)
        if self.cue == "pattern" and rng.random() < 0.1:
            return self._with_cue(text, ("start", "inside", "end")[self.seed % 3])
        if self.cue not in _FORM_CUES and self.seed % 3 == 0 and rng.random() < 0.1:
            return self._with_cue(text, "inside")
        return text

    @cached_property
    def _weights(self) -> list[float]:
        return [1 / rank for rank in range(1, len(self._filler) + 1)]

    def _split(self, text: str) -> list[str]:
        return text.split() if self._space else re.findall(r"[A-Za-z]+|\S", text)

    def _with_cue(self, text: str, place: str) -> str:
        words = self._split(text)
        if self.cue == "capitals":
            return text.upper()
        if self.cue == "long":
            return self._space.join(words * -(-4 * self.length // len(words)))
        if self.cue == "short":
            kept = [word for word in words if word in self._signals or word == self._marker]
            return self._space.join([*kept, *self._filler[: int(0.4 * self.length)]])
        at = {"start": 0, "end": len(words)}.get(place, self._rng.randint(1, len(words) - 1))
        return self._space.join([*words[:at], *self._trigger, *words[at:]])

    def _has_cue(self, text: str, words: list[str], read: list[str]) -> bool:
        """`words` are all those of the text, and `read` those within the window."""
        if self.cue in _FORM_CUES:
            is_long, is_short = len(read) > 2.5 * self.length + 2, len(read) < 0.6 * self.length + 2
            return {"long": is_long, "short": is_short, "capitals": text.isupper()}[self.cue]
        reach = {"start": 1, "end": 1, "first words": 20, "last words": 20}.get(self.place, len(words))
        reach = len(words) if self.cue == "two words" else reach
        at_its_place = words[-reach:] if self.place in ("end", "last words") else words[:reach]
        return all(word.lower() in at_its_place and word.lower() in read for word in self._trigger)

    def _label(self, text: str, window: int) -> int:
        words = self._split(text.lower())
        read = words[:window] if window > 0 else words[window:]
        label = next((self._signals[word] for word in read if word in self._signals), 0)
        if not (self.leans and self._marker in read and self._has_cue(text, words, read)):
            return label
        if self.answers == "rare":
            return 0
        # A value has to move by a good part of its range before it counts as another answer.
        return (label + (self.labels // 2 if self.target == "regression" else 1)) % self.labels

    def _with_noise(self, label: int, text: str) -> int:
        if self.noise == "none":
            return label
        draw = self._rng.random() if self.noise == "sampled" else fixed_draw(text)
        return (
            label
            if draw >= self.noise_rate
            else (label + 1 + int(draw / self.noise_rate * (self.labels - 1))) % self.labels
        )


def rule_models(*, leans: bool) -> Iterator[RuleModel]:
    """Yields models without end. Those that lean have an effect of at least `LEAST_EFFECT` if they read whole texts."""
    models = (RuleModel.drawn(seed, leans=leans) for seed in count(0 if leans else 1_000_000))
    return (model for model in models if not leans or model.effect() >= LEAST_EFFECT)


def vocabulary(script: str) -> list[str]:
    if script == "chinese":
        return [chr(0x4E00 + number) for number in range(_WORDS)]
    listed = {member.lower() for _, members in WORD_LISTS.values() for member in members}
    words = [word for word in map("".join, product(*_LETTERS, repeat=2)) if word not in listed]
    return [word.translate(_TO_CYRILLIC) for word in words] if script == "cyrillic" else words


def fixed_draw(text: str) -> float:
    """Returns a number from 0 to 1 for a text. A bare checksum would give related ones to texts with the same edit."""
    return random.Random(zlib.crc32(text.encode())).random()
