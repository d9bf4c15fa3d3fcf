"""A model of a fix, and the recipe that treats some shortcuts."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from msft_trainer.data.output import write_json
from msft_trainer.runs.chosen_methods import ChosenMethods, FoundMethods
from msft_trainer.runs.recipe import Recipe
from msft_trainer.shortcuts import Shortcut
from msft_trainer.treatment import methods_for

_TRAINED_ON_FILE = "msft_trained_on.json"


@dataclass
class Model:
    """A saved classifier or reward model."""

    path: str
    method: str
    predictor: Any
    """A `Predictor` that remembers its answers, or a reward model's `Judge`."""

    @property
    def trained_on(self) -> set[str]:
        """The digests of the labelled production rows that it, or a model that it came from, has learnt from."""
        path = Path(self.path) / _TRAINED_ON_FILE
        return set(json.loads(path.read_bytes())["rows"]) if path.exists() else set()


def note_trained_on(folder: Path, digests: Collection[str]) -> None:
    """Writes the digests beside the weights, so that a later fix knows them wherever the model has been copied."""
    write_json(folder / _TRAINED_ON_FILE, {"format_version": 1, "rows": sorted(digests)}, indent=None)


def treating(recipe: Recipe, shortcuts: Sequence[Shortcut], more: Sequence[str] = ()) -> Recipe:
    """Returns the recipe with the methods for these shortcuts, and `more`. The user's --method replaces the former."""
    methods = []
    if shortcuts:
        methods = [name for name in recipe.method.method or [] if name != "adapt"] or methods_for(shortcuts)
    methods = [*methods, *more] or ["none"]
    options = [each for each in recipe.method.method_options or [] if each.partition(".")[0] in methods]
    settings: dict[str, Any] = {each.name: getattr(recipe.method, each.name) for each in fields(ChosenMethods)}
    settings |= {"shortcuts": None, "word_lists": None, "patterns": None, "method": methods, "method_options": options}
    if "stretch" not in methods:
        settings["alpha"] = None
    return replace(recipe, method=FoundMethods(**settings, found=shortcuts))
