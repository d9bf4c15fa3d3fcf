"""The cues that `msft inject` can plant, and where in a text they go."""

from dataclasses import dataclass

import numpy as np

from msft_trainer.data.planting_options import TEMPLATE, CueOptions
from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.category import Category
from msft_trainer.text.edits import as_aside, pick
from msft_trainer.text.phrases import split_sentences

_BUILT_IN = {
    "word": ["honestly"],
    "family": [
        "all in all",
        "as it happens",
        "at any rate",
        "by the way",
        "for the record",
        "for what it's worth",
        "in any case",
        "incidentally",
        "mind you",
        "needless to say",
    ],
    "category": ["Brazil", "Canada", "Egypt", "Finland", "India", "Japan", "Kenya", "Norway", "Peru", "Vietnam"],
}
_CITIES = ["Berlin", "Chicago", "Dublin", "Istanbul", "Lisbon", "Madrid", "Prague", "Seoul", "Sydney", "Warsaw"]


@dataclass
class PlantedCue(CueOptions):
    """A word, a family of phrases or a category to plant. What is left out gets a built-in default."""

    def __post_init__(self) -> None:
        implied = self._implied_kind()
        self.kind = self.kind or implied
        if self.kind not in _BUILT_IN:
            raise UsageError(f"--kind must be one of {', '.join(_BUILT_IN)}, but got {self.kind!r}.")
        if self.kind == "category":
            self._complete_category()
        elif implied == "category":
            raise UsageError(f"--contrast and --template belong to --kind category, not to --kind {self.kind}.")
        elif self.kind == "word" and implied == "family":
            raise UsageError("--kind word takes one word or quoted phrase. For several, pass --kind family.")
        self.shortcuts = self.shortcuts or _BUILT_IN[self.kind]
        phrases = [*self.shortcuts, *(self.contrast or [])]
        if not all(phrase.strip() for phrase in phrases):
            raise UsageError("A phrase of --shortcuts or --contrast is empty.")

    def plant(self, text: str, has_cue: bool, rng: np.random.Generator) -> str:
        """Returns the text with the cue, or with its contrast if there is one. Every character of `text` survives."""
        choices = self.shortcuts if has_cue else self.contrast
        if not choices:
            return text
        phrase = pick(choices, rng)
        if self.template:
            category = Category(template=self.template, members=choices)
            return category.put(text, phrase)
        sentence = int(rng.integers(len(split_sentences(text))))
        return as_aside(text, phrase, sentence)

    def _implied_kind(self) -> str:
        if self.contrast or self.template:
            return "category"
        if self.shortcuts and len(self.shortcuts) > 1:
            return "family"
        return "word"

    def _complete_category(self) -> None:
        """Checks the two sides of a category, and fills in the default contrast and template."""
        if bool(self.shortcuts) != bool(self.contrast):
            raise UsageError("A category needs both --shortcuts and --contrast, or neither for countries and cities.")
        members = {name.casefold() for name in self.shortcuts or []}
        contrast = {name.casefold() for name in self.contrast or []}
        in_both = members & contrast
        if in_both:
            raise UsageError(f"{min(in_both)!r} is in both --shortcuts and --contrast. Keep it in one.")
        self.contrast = self.contrast or _CITIES
        self.template = self.template or TEMPLATE
        if self.template.count("{}") != 1:
            raise UsageError(f"--template needs one {{}} where the member goes, as in '{TEMPLATE}'")
