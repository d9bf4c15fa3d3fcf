"""A negation in one side of a pair. Taking one out would change the label, so the edit adds an idle one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from numpy.random import Generator

from msft_trainer.shortcuts.base import Edited, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import Candidate, OneTextCandidate
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.word_lists import ListCandidate, members_in
from msft_trainer.text.english import NEGATIONS
from msft_trainer.text.phrases import Phrases, Spans, quoted


@register_shortcut
@dataclass(kw_only=True)
class Negation(Shortcut):
    """One text of a pair holds one of the `phrases`, such as "not" or "never"."""

    kind = "negation"
    is_partly_evidence = True
    phrases: list[str]

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        if len(evidence.text_columns) != 2 or not evidence.is_english:
            return
        for column in evidence.text_columns:
            seen = list(members_in(column, NEGATIONS))
            if len(seen) > 1:
                title = f"Negation{column.place}, such as {quoted(seen[:3])}"
                shortcut = cls(title=title, side=column.side, phrases=seen)
                yield _NegationCandidate.of(shortcut, evidence, column)

    @property
    def words(self) -> list[str]:
        return self.phrases

    @cached_property
    def _matcher(self) -> Phrases:
        return Phrases(self.phrases)

    def spans(self, text: str) -> Spans:
        return self._matcher.spans(text)

    def add(self, text: str, rng: Generator) -> Edited:
        claim = text.rstrip(" .")
        return Edited(f"{claim}, and false is not true.", control=f"{claim}, and true is still true.")

    def remove(self, text: str, rng: Generator) -> None:
        return None

    def describe(self, name: str) -> tuple[str, str | None]:
        return 'Adding "and false is not true"', 'adding "and true is still true"'


class _NegationCandidate(ListCandidate, OneTextCandidate):
    """The negations in one text of a pair, which need no test of their meaning."""
