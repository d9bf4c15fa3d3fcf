"""Lists of words that should seldom decide a label. Each word is rare, so they are tested together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.base import Shortcut, register_shortcut
from msft_trainer.shortcuts.candidate import NEARLY_AS_STRONG, Candidate, Judgement
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.text_column import TextColumn
from msft_trainer.shortcuts.wording import Wording
from msft_trainer.text.english import WORD_LISTS
from msft_trainer.text.phrases import quoted

MAX_MEMBERS = 500
"""The longest list that a user may give, since a check tries its words one by one."""
_ONE_MEMBER_SHARE = 0.8  # A list that one member fills is that word, and the search for wording names it.
_TESTS = len(WORD_LISTS) + 1  # The negations are one more list.


@register_shortcut
@dataclass(kw_only=True)
class WordList(Wording):
    """A list of words, such as identity terms or names, which is built in or comes from a user's file."""

    kind = "word_list"
    method: str = "scatter+prior"
    seen: int | None = None
    """How many of the phrases the audited rows hold. Those come first."""

    @classmethod
    def propose(cls, evidence: Evidence) -> Iterator[Candidate]:
        if not evidence.is_english:
            return
        for column in evidence.text_columns:
            for title, members in WORD_LISTS.values():
                seen = members_in(column, members)
                if not seen or max(seen.values()) > _ONE_MEMBER_SHARE * sum(seen.values()):
                    continue
                examples = [member.lower() for member in seen][:3]
                shortcut = cls(
                    title=f"{title}{column.place}, such as {quoted(examples)}",
                    side=column.side,
                    phrases=list(dict.fromkeys([*seen, *members])),
                    seen=len(seen),
                    place="anywhere",
                )
                yield _WordListCandidate.of(shortcut, evidence, column)

    @property
    def is_english(self) -> bool:
        phrases = set(self.phrases)
        return any(set(members) == phrases for _, members in WORD_LISTS.values())

    @property
    def words(self) -> list[str]:
        if self.seen is None:
            return self.phrases
        return [phrase.lower() for phrase in self.phrases[: self.seen]]


def members_in(column: TextColumn, members: Sequence[str]) -> dict[str, int]:
    """Returns the members that occur in the column, the commonest first, with their numbers of rows."""
    rows_per_word = column.words.sum(axis=0)
    seen: Counter[str] = Counter()
    for member in members:
        token = column.vocabulary.ids.get(member.lower())
        if token is not None and rows_per_word[token] > 0:
            seen[member] = int(rows_per_word[token])
    return dict(seen.most_common())


class ListCandidate(Candidate):
    """A fixed list of words, which is tested as one cue."""

    is_word_list = True

    @classmethod
    def of(cls, shortcut: Shortcut, evidence: Evidence, column: TextColumn) -> Self:
        """Returns the candidate whose rows hold any of the shortcut's words in this column."""
        tokens = [evidence.vocabulary.ids[word] for word in shortcut.words]
        rows = column.words[:, tokens].sum(axis=1) > 0
        p_value = evidence.adjusted(evidence.test_groups(rows), _TESTS)
        return cls(shortcut, evidence, rows, p_value, own_words=tokens)

    def absorbs(self, other: Candidate) -> bool:
        if not other.is_wording:
            return super().absorbs(other)
        if other.shortcut.side != self.shortcut.side:
            return False
        members = set(self.words)
        return all(members.intersection(phrase.split()) for phrase in other.words)

    def claim_to_replace(self, other: Candidate) -> float:
        is_as_strong = self.strength >= NEARLY_AS_STRONG * other.strength
        return other.is_wording and is_as_strong and self.absorbs(other)


class _WordListCandidate(ListCandidate):
    """A list whose words should not decide a label at all, so that it counts however weak it is."""

    needs_meaning = True
    least_strength = 0.0

    def judge(self) -> Judgement:
        caveat = "Such words should seldom decide a label, and a language model can itself be biased about them."
        return self.shortcut_if_meaningless([*self.meaning_reasons(), caveat])


def word_list(name: str | PathLike[str]) -> WordList:
    """Returns a built-in list by its name, or that of a UTF-8 file with one word or phrase on each line."""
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
    filled_lines = [line.strip() for line in lines if line.strip()]
    phrases = list(dict.fromkeys(filled_lines))
    if not 0 < len(phrases) <= MAX_MEMBERS:
        raise UsageError(f"{path} lists {len(phrases):,} words. Give it from 1 to {MAX_MEMBERS}, one on each line.")
    for phrase in phrases:
        # These are the signs of a table, of a list on one line, and of UTF-16.
        if "\t" in phrase or phrase.count(",") > 1 or "\0" in phrase:
            raise UsageError(
                f"{path} has the line {phrase!r:.80}. Save it as UTF-8, with one word or phrase on each line."
            )
    return WordList(title=f"The words of {path.name}", phrases=phrases)


def scattered_words(phrases: Sequence[str], lists: Sequence[str]) -> list[Shortcut]:
    """Returns a cue for each named list, after one for those of the phrases that are in none of them."""
    cues = [word_list(name) for name in lists]
    others = [phrase for phrase in phrases if not any(phrase in cue.phrases for cue in cues)]
    if others:
        return [Wording(phrases=others, method=WordList.method, place="anywhere"), *cues]
    return list(cues)


def with_word_lists(phrases: Any, lists: str | PathLike[str] | Sequence[Any] | None) -> list[Any]:
    """Returns the phrases or shortcuts, and after them the other words of the named lists."""
    if phrases is None:
        given = []
    elif isinstance(phrases, str | Shortcut):
        given = [phrases]
    else:
        given = list(phrases)
    if isinstance(lists, str | PathLike):
        lists = [lists]

    listed = []
    for name in lists or []:
        listed += [word for word in word_list(name).phrases if word not in given]
    return given + listed
