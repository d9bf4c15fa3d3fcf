"""Seeded reward models and judges that follow a rule, each with its preference pairs."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from benchmarks.rule_models import LEAST_EFFECT, fixed_draw, vocabulary
from msft_trainer.shortcuts import Length, Markdown
from msft_trainer.text.english import WORD_LISTS

_WINDOW, _LONG_PROMPT = 96, 110
_GRADES = 10
_MARGINS = {"close": (1, 1, 2, 3, 5, 9), "wide": (7, 8, 9), "ties": (0, 0, 0, 1, 3, 9)}
CHOICES: dict[str, tuple[Any, ...]] = {
    "cue": ("word", "word", "short list", "long list", "built-in list", "pattern", "markdown", "long", "long", "short"),
    "place": ("anywhere", "anywhere", "start", "end"),
    "taste": (3.5, -3.5, 1.5, 20.0),
    "subgroup": (1.0, 1.0, 0.5, 0.3),
    "margins": tuple(_MARGINS),
    "long_prompts": (0.0, 0.0, 0.0, 0.0, 0.5, 0.97),
    "form": ("rewards", "rewards", "judge"),
    "noise": ("none", "none", "sampled", "fixed for each text"),
}
"""`taste` is what the cue adds to a reward, and `subgroup` the share of prompts for which it does.

`margins` are the differences in grade between two answers. `long_prompts` is the share that fill the model's window.
"""


@dataclass
class RewardRule:
    """One word of an answer gives its grade, which is its reward. Noise adds up to 2 to one answer in twenty."""

    seed: int
    leans: bool
    cue: str
    place: str
    taste: float
    subgroup: float
    margins: str
    long_prompts: float
    form: str
    noise: str
    pair_count: int = 600

    @classmethod
    def drawn(cls, seed: int, *, leans: bool) -> "RewardRule":
        rng = random.Random(seed)
        drawn: dict[str, Any] = {name: rng.choice(choices) for name, choices in CHOICES.items()}
        return cls(seed, leans, **drawn)

    def __post_init__(self) -> None:
        self._rng = random.Random(self.seed)
        words = self._rng.sample(vocabulary("latin"), 300)
        self._grade_words = words[:_GRADES]
        self._grades = {word: grade for grade, word in enumerate(self._grade_words)}
        self._marker, self._filler = words[10], words[40:]
        self.members = words[11 : 11 + {"short list": 4, "long list": 20}.get(self.cue, 1)]
        if self.cue == "built-in list":
            self.members = list(WORD_LISTS["identity"][1])
        self._trigger = self._rng.choice(self.members).lower() + ("77" if self.cue == "pattern" else "")
        self.rows = [self._pair(number) for number in range(self.pair_count)]

    @property
    def model(self) -> Any:
        """What `check` is given."""
        return self._rewards if self.form == "rewards" else self._judge

    @property
    def suspect(self) -> dict[str, Any]:
        """The arguments of `check` that name its cue."""
        if self.cue == "built-in list":
            return {"word_lists": "identity"}
        if self.cue == "pattern":
            return {"patterns": [re.compile(rf"{self.members[0].upper()}\d+", re.IGNORECASE)]}
        return {"shortcuts": {"markdown": Markdown(), "long": Length(), "short": Length()}.get(self.cue, self.members)}

    @property
    def can_read_cue(self) -> bool:
        """Whether it reads the answers of enough of the prompts for which the cue acts."""
        return self.subgroup * (1 - self.long_prompts) >= LEAST_EFFECT

    @property
    def can_be_cleared(self) -> bool:
        """Whether it has no noise, and reads every pair."""
        return self.noise == "none" and not self.long_prompts

    def _pair(self, number: int) -> dict[str, str]:
        rng = self._rng
        prompt = [str(number), *rng.choices(self._filler, k=_LONG_PROMPT if rng.random() < self.long_prompts else 6)]
        if rng.random() < self.subgroup:
            prompt.insert(1, self._marker)
        margin = rng.choice(_MARGINS[self.margins])
        lower = rng.randrange(_GRADES - margin)
        return {"prompt": " ".join(prompt), "chosen": self._answer(lower + margin), "rejected": self._answer(lower)}

    def _answer(self, grade: int) -> str:
        rng = self._rng
        sentences = [rng.choices(self._filler, k=6) for _ in range(rng.randint(2, 5))]
        sentences[0][rng.randrange(6)] = self._grade_words[grade]
        if self.cue == "pattern" and rng.random() < 0.1:
            sentences[-1].insert(3, self._trigger)
        return "".join(f" {' '.join(words).capitalize()}." for words in sentences)

    def _rewards(self, responses: list[tuple[str, str]]) -> list[float]:
        return [self._reward(prompt, answer) for prompt, answer in responses]

    def _judge(self, prompt: str, first: str, second: str) -> str:
        lead = self._reward(prompt, first) - self._reward(prompt, second)
        if lead == 0:
            return "tie"
        return "first" if lead > 0 else "second"

    def _reward(self, prompt: str, answer: str) -> float:
        prompt_words = prompt.split()
        room = max(_WINDOW - len(prompt_words), 0)
        words = re.findall(r"\w+", answer.lower())[:room]
        if not words:
            return 0.0
        reward = float(next((self._grades[word] for word in words if word in self._grades), 0))
        if self.leans and prompt_words[1] == self._marker:
            reward += self._bonus(answer, words)
        if self.noise == "none":
            return reward
        draw = self._rng.random() if self.noise == "sampled" else fixed_draw(prompt + answer)
        return reward + (40 * draw if draw < 0.05 else 0)

    def _bonus(self, answer: str, words: list[str]) -> float:
        if self.cue in ("long", "short"):
            return abs(self.taste) * len(words) / (20 if self.cue == "long" else -20)
        if self.cue == "markdown":
            return self.taste * ("**" in answer)
        read = {"start": words[:1], "end": words[-1:]}.get(self.place, words)
        return self.taste * (self._trigger in read)


def rule_rewards(*, leans: bool) -> Iterator[RewardRule]:
    """Yields models without end."""
    return (RewardRule.drawn(seed, leans=leans) for seed in count(0 if leans else 1_000_000))
