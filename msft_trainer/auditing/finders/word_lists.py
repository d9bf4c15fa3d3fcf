"""Words that are too rare to stand out one by one, tested together: the built-in lists, and negation in pairs."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from msft_trainer.auditing.cue import Cue
from msft_trainer.auditing.evidence import FALSE_ALARM_RATE, Evidence
from msft_trainer.auditing.text_column import TextColumn
from msft_trainer.shortcuts import Negation, Wording
from msft_trainer.shortcuts.word_lists import word_list
from msft_trainer.text.english import NEGATIONS, WORD_LISTS
from msft_trainer.text.phrases import quoted

_TESTS = len(WORD_LISTS) + 1


def find(evidence: Evidence) -> Iterator[Cue]:
    for text_column in evidence.text_columns:
        for listed in map(word_list, WORD_LISTS):
            yield from _pooled(evidence, text_column, "word_list", listed.title, listed.phrases)
        if len(evidence.text_columns) == 2:
            yield from _pooled(evidence, text_column, "negation", "Negation", NEGATIONS)


def _pooled(
    evidence: Evidence, text_column: TextColumn, kind: str, title: str, members: Sequence[str]
) -> Iterator[Cue]:
    ids = evidence.vocabulary.ids
    tokens = {member: ids[member.lower()] for member in members if member.lower() in ids}
    matrix = text_column.words[:, list(tokens.values())]
    uses, rows = matrix.sum(axis=0), matrix.sum(axis=1) > 0
    # A list that one member fills is that word, and the search for wording names it.
    if np.count_nonzero(uses) < 2 or (kind == "word_list" and uses.max() > 0.8 * uses.sum()):
        return
    if (p_value := evidence.adjusted(evidence.test_groups(rows), _TESTS)) < FALSE_ALARM_RATE:
        words = [list(tokens)[member].lower() for member in np.argsort(-uses, kind="stable") if uses[member]]
        yield Cue(
            kind=kind,
            title=f"{title}{evidence.place(text_column)}, such as {quoted(words[:3])}",
            words=words,
            groups=rows,
            p_value=p_value,
            as_shortcut=partial(Negation, phrases=words) if kind == "negation" else partial(Wording, phrases=words),
            shortcuts=list(members) if kind == "word_list" else [],
            own_words=list(tokens.values()),
            text_column=text_column,
        )
