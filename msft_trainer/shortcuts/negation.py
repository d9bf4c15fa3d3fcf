"""A negation in one side of a pair. Taking one out would change the label, so the edit adds an idle one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from numpy.random import Generator

from msft_trainer.shortcuts.base import Edited, Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import Candidate, Judgement
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.word_lists import PooledCandidate
from msft_trainer.text.english import NEGATIONS
from msft_trainer.text.phrases import Phrases, Spans, quoted


@register_shortcut
@dataclass(kw_only=True)
class Negation(Shortcut):
    kind = "negation"
    is_partly_evidence = True
    phrases: list[str]

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for column in evidence.text_columns if len(evidence.text_columns) == 2 and evidence.is_english else ():
            if len(seen := _Negations.members_in(column, NEGATIONS)) > 1:
                title = f"Negation{column.place}, such as {quoted([*seen][:3])}"
                yield _Negations.of(cls(title=title, side=column.side, phrases=[*seen]), evidence, column)

    @property
    def words(self) -> list[str]:
        return self.phrases

    @cached_property
    def _matcher(self) -> Phrases:
        return Phrases(self.phrases)

    def spans(self, text: str) -> Spans:
        return self._matcher.spans(text)

    def add(self, text: str, rng: Generator) -> Edited:
        return Edited(
            *(f"{text.rstrip(' .')}, and {truism}." for truism in ("false is not true", "true is still true"))
        )

    def remove(self, text: str, rng: Generator) -> None:
        return None

    def describe(self, name: str) -> tuple[str, str | None]:
        return 'Adding "and false is not true"', 'adding "and true is still true"'


class _Negations(PooledCandidate):
    least_strength = 0.03

    def judge(self) -> Judgement:
        return self.shortcut_if_strong(
            ["The label of a pair should depend on both texts, but this cue is in only one."]
        )
