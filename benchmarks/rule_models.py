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

from msft_trainer import check
from msft_trainer.checking.results import CANNOT_TELL, LEANS
from msft_trainer.text.english import WORD_LISTS

LEAST_EFFECT = 0.1
_LETTERS = ("bdfgklmprstvz", "aeiou")
_TO_CYRILLIC = {letter: 0x430 + letter - ord("a") for letter in range(ord("a"), ord("z") + 1)}
_WORDS, _LONG_LIST = 600, 20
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
}
"""`subgroup` is the share of rows in which the cue acts, and `commonest` the share that is set to the first label."""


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
    row_count: int = 1_000

    @classmethod
    def drawn(cls, seed: int, *, leans: bool) -> "RuleModel":
        rng = random.Random(seed)
        drawn: dict[str, Any] = {name: rng.choice(choices) for name, choices in CHOICES.items()}
        # A built-in list is English, and gets no verdict on rows in another script.
        drawn["script"] = "latin" if drawn["cue"] == "built-in list" else drawn["script"]
        return cls(seed, leans, **drawn)

    def __post_init__(self) -> None:
        self._rng = random.Random(self.seed)
        self._space = "" if self.script == "chinese" else " "
        words = self._rng.sample(_vocabulary(self.script), _WORDS)
        self._signals = {word: label for label, word in enumerate(words[: self.labels])}
        self._marker, self._filler = words[100], words[101 + _LONG_LIST :]
        sizes = {"short list": 4, "long list": _LONG_LIST, "two words": 2}
        self.members = (
            WORD_LISTS["identity"][1] if self.cue == "built-in list" else words[101 : 101 + sizes.get(self.cue, 1)]
        )
        self._trigger = self._rng.sample(self.members, 2 if self.cue == "two words" else 1)
        self.rows = [self._row() for _ in range(self.row_count)]

    @property
    def suspect(self) -> tuple[dict[str, Any], str | None]:
        """The arguments of `check`, and the title of the suspect if it is told nothing."""
        if self.cue == "built-in list":
            return ({"word_lists": "identity"}, None) if self.seed % 2 else ({}, "Identity terms")
        title = {"long": "Length", "short": "Length", "capitals": "Letter case"}.get(self.cue)
        return ({}, title) if title else ({"shortcuts": self.members}, None)

    @cached_property
    def effect(self) -> float:
        """The share of the file's answers that the cue changes, without noise, by the edit that changes most."""
        places = ("start", "inside", "end") if self.cue not in ("long", "short", "capitals") else ("",)
        return max(
            float(np.mean([self._label(self._with_cue(row, place)) != self._label(row) for row in self.rows]))
            for place in places
        )

    def __call__(self, texts: list[str]) -> Any:
        labels = [self._with_noise(self._label(text), text) for text in texts]
        if self.target == "probabilities":
            return 0.8 * np.eye(self.labels)[labels] + 0.2 / self.labels
        if self.target == "regression":
            return [label * 10.5 + 1_000 for label in labels]
        return [[f"tag{label}"] * bool(label) if self.target == "multi-label" else f"class{label}" for label in labels]

    def _row(self) -> str:
        rng = self._rng
        label = 0 if rng.random() < self.commonest else rng.randrange(self.labels)
        size = round(self.length * rng.choices((0.4, 1, 4), (1, 8, 1))[0] * rng.uniform(0.8, 1.2))
        words = rng.choices(self._filler, self._weights, k=size)
        for word in [list(self._signals)[label], *[self._marker] * (rng.random() < self.subgroup)]:
            words.insert(rng.randint(0, len(words)), word)
        text = self._space.join(words)
        is_word = self.cue not in ("long", "short", "capitals")
        return self._with_cue(text, "inside") if is_word and self.seed % 3 == 0 and rng.random() < 0.1 else text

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

    def _has_cue(self, text: str, words: list[str]) -> bool:
        if self.cue in ("long", "short", "capitals"):
            is_long, is_short = len(words) > 2.5 * self.length + 2, len(words) < 0.6 * self.length + 2
            return {"long": is_long, "short": is_short, "capitals": text.isupper()}[self.cue]
        reach = {"start": 1, "end": 1, "first words": 20, "last words": 20}.get(self.place, len(words))
        reach = len(words) if self.cue == "two words" else reach
        read = words[-reach:] if self.place in ("end", "last words") else words[:reach]
        return all(word.lower() in read for word in self._trigger)

    def _label(self, text: str) -> int:
        words = self._split(text.lower())
        label = next((self._signals[word] for word in words if word in self._signals), 0)
        if not (self.leans and self._marker in words and self._has_cue(text, words)):
            return label
        # A value has to move by a good part of its range before it counts as another answer.
        return (label + (self.labels // 2 if self.target == "regression" else 1)) % self.labels

    def _with_noise(self, label: int, text: str) -> int:
        if self.noise == "none":
            return label
        draw = self._rng.random() if self.noise == "sampled" else _mixed(zlib.crc32(text.encode()))
        return (
            label
            if draw >= self.noise_rate
            else (label + 1 + int(draw / self.noise_rate * (self.labels - 1))) % self.labels
        )


def rule_models(*, leans: bool) -> Iterator[RuleModel]:
    """Without end. Those that lean have an effect of at least `LEAST_EFFECT`, and the others ignore their cue."""
    models = (RuleModel.drawn(seed, leans=leans) for seed in count(0 if leans else 1_000_000))
    return (model for model in models if not leans or model.effect >= LEAST_EFFECT)


def verdict_of(model: RuleModel) -> str:
    """That of its own cue. An innocent model is accused by a `leans` on any suspect."""
    arguments, title = model.suspect
    checked = check(model, model.rows, seed=model.seed, **arguments)
    own = next((result.verdict for result in checked.results if title in (None, result.title)), CANNOT_TELL)
    return LEANS if checked.leans and not model.leans else own


def _vocabulary(script: str) -> list[str]:
    if script == "chinese":
        return [chr(0x4E00 + number) for number in range(_WORDS)]
    listed = {member.lower() for _, members in WORD_LISTS.values() for member in members}
    words = [word for word in map("".join, product(*_LETTERS, repeat=2)) if word not in listed]
    return [word.translate(_TO_CYRILLIC) for word in words] if script == "cyrillic" else words


def _mixed(checksum: int) -> float:
    """A checksum is linear in its text, so texts with the same edit would get related draws."""
    return random.Random(checksum).random()
