"""Lists of words that should seldom decide a label. Each word is rare, so they are tested together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.base import Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import NEARLY_AS_STRONG, UNCLEAR, Candidate, Judgement
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.text_column import TextColumn
from msft_trainer.shortcuts.wording import Wording
from msft_trainer.text.english import WORD_LISTS
from msft_trainer.text.phrases import quoted

MAX_MEMBERS = 500


@register_shortcut
@dataclass(kw_only=True)
class WordList(Wording):
    kind = "word_list"
    method: str = "scatter+prior"
    seen: int | None = None
    """How many of the phrases the audited rows hold. Those come first."""

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        for column in evidence.text_columns if evidence.is_english else ():
            for title, members in WORD_LISTS.values():
                seen = PooledCandidate.members_in(column, members)
                # A list that one member fills is that word, and the search for wording names it.
                if seen and max(seen.values()) <= 0.8 * sum(seen.values()):
                    shortcut = cls(
                        title=f"{title}{column.place}, such as {quoted([each.lower() for each in seen][:3])}",
                        side=column.side,
                        phrases=list(dict.fromkeys([*seen, *members])),
                        seen=len(seen),
                        place="anywhere",
                    )
                    yield _Members.of(shortcut, evidence, column)

    @property
    def is_english(self) -> bool:
        return any({*members} == {*self.phrases} for _, members in WORD_LISTS.values())

    @property
    def words(self) -> list[str]:
        return self.phrases if self.seen is None else [phrase.lower() for phrase in self.phrases[: self.seen]]


class PooledCandidate(Candidate):
    is_word_list = True

    @staticmethod
    def members_in(column: TextColumn, members: Sequence[str]) -> dict[str, int]:
        """Those that occur, the commonest first, with their numbers of rows."""
        ids, rows = column.vocabulary.ids, column.words.sum(axis=0)
        return dict(
            (+Counter({each: int(rows[ids[each.lower()]]) for each in members if each.lower() in ids})).most_common()
        )

    @classmethod
    def of(cls, shortcut: Shortcut, evidence: Evidence, column: TextColumn) -> Self:
        tokens = [evidence.vocabulary.ids[word] for word in shortcut.words]
        rows = column.words[:, tokens].sum(axis=1) > 0
        p_value = evidence.adjusted(evidence.test_groups(rows), len(WORD_LISTS) + 1)
        return cls(shortcut, evidence, rows, p_value, own_words=tokens)

    def absorbs(self, other: Candidate) -> bool:
        if other.is_wording:
            is_member = all({*phrase.split()} & {*self.words} for phrase in other.words)
            return is_member and other.shortcut.side == self.shortcut.side
        return super().absorbs(other)

    def claim_to_replace(self, other: Candidate) -> float:
        return other.is_wording and self.absorbs(other) and self.strength >= NEARLY_AS_STRONG * other.strength


class _Members(PooledCandidate):
    needs_meaning = True
    least_strength = 0.0

    def judge(self) -> Judgement:
        reasons = [
            *self.meaning_reasons(),
            "Such words should seldom decide a label, and a language model can itself be biased about them.",
        ]
        return self.shortcut_if_strong(reasons) if self.lacks_meaning else (UNCLEAR, reasons)


def word_list(name: str | PathLike[str]) -> WordList:
    """A built-in list by its name, or a UTF-8 file with one word or phrase on each line."""
    if name in WORD_LISTS:
        title, members = WORD_LISTS[str(name)]
        return WordList(title=title, phrases=list(members), place="anywhere")
    path = Path(name).expanduser()
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(
            f"Cannot read the word list {str(name)!r} ({error}). Give one of {', '.join(WORD_LISTS)}, or a UTF-8 file "
            "with one word or phrase on each line."
        ) from error
    phrases = list(dict.fromkeys(filter(None, map(str.strip, lines))))
    if not 0 < len(phrases) <= MAX_MEMBERS:
        raise UsageError(f"{path} lists {len(phrases):,} words. Give it from 1 to {MAX_MEMBERS}, one on each line.")
    if odd := next((phrase for phrase in phrases if phrase.count(",") > 1 or "\t" in phrase or "\0" in phrase), None):
        raise UsageError(f"{path} has the line {odd!r:.80}. Save it as UTF-8, with one word or phrase on each line.")
    return WordList(title=f"The words of {path.name}", phrases=phrases)


def with_word_lists(phrases: Any, lists: str | PathLike[str] | Sequence[Any] | None) -> list[Any]:
    names = [lists] if isinstance(lists, str | PathLike) else lists or []
    own = [phrases] if isinstance(phrases, str | Shortcut) else [] if phrases is None else list(phrases)
    return [*own, *(word for name in names for word in word_list(name).phrases if word not in own)]
