"""A user's own function from text to text, such as a rewrite by an LLM."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from numpy.random import Generator

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.base import Edited, Shortcut


@dataclass(kw_only=True)
class OwnEdit(Shortcut):
    """An edit by a function, which must leave the label true. It is called once for each distinct text."""

    kind = "own_edit"
    function: Callable[[str], str]

    def __post_init__(self) -> None:
        if not self.title:
            name = getattr(self.function, "__name__", type(self.function).__name__)
            self.title = f"The edit {name}"

    @cached_property
    def apply(self) -> Callable[[str], str]:
        """The function, with its results checked and remembered."""

        def checked(text: str) -> str:
            edited = self.function(text)
            if not isinstance(edited, str) or not edited.strip():
                raise UsageError(
                    f"{self.title} turned {text!r:.80} into {edited!r:.80}. Have it return a text, and the same one "
                    "where it has nothing to change."
                )
            return edited

        return cache(checked)

    def add(self, text: str, rng: Generator) -> Edited:
        return Edited(self.apply(text))

    def describe(self, name: str) -> tuple[str, str | None]:
        return self.title, None

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "title": self.title}
