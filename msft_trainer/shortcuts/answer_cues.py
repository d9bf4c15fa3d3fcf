"""The cues by which one answer of a preference pair can differ from the other, and what they alone predict."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import regex
from sklearn.linear_model import LogisticRegression

from msft_trainer.data.table import Table
from msft_trainer.shortcuts import Column, Length, LineBreaks, Markdown, Pattern, Shortcut
from msft_trainer.targets import Preference
from msft_trainer.text.english import FLATTERY, REFUSAL
from msft_trainer.text.phrases import split_sentences

_FEWEST_USES, _MOST_PHRASES, _MOST_SOURCES = 10, 15, 50
_CLAUSE_MARK, _SENTENCE_MARK = ",:\uff0c\uff1a", ".!?\u3002\uff01\uff1f"
_OPENER = regex.compile(
    rf"\A\s*+([^{_CLAUSE_MARK}{_SENTENCE_MARK}\n]{{2,40}}[{_CLAUSE_MARK}{_SENTENCE_MARK}]|\S+ \S+ \S+)"
)
_FIRST_WORDS = regex.compile(r"\S+ \S+ \S+|\S{6}")
REFUSALS = Pattern(title="A refusal", method="poe", expression=REFUSAL, at_start=True)


def form_cues() -> list[Shortcut]:
    return [Length(method="poe"), LineBreaks(), Markdown()]


def flattery() -> Shortcut:
    expression = rf"\A\s*(?:{'|'.join(regex.escape(each, literal_spaces=True) for each in FLATTERY)})"
    return Pattern(title="A flattering opener", expression=expression, samples=list(FLATTERY), at_start=True)


def stock_phrases(texts: Sequence[str]) -> list[Shortcut]:
    """The commonest openers and closers. Those of refusals are left to `REFUSALS`."""
    texts = [text for text in texts if not REFUSALS.found_in(text)]
    openers = Counter(match[1] for match in map(_OPENER.match, texts) if match and regex.search(r"\p{L}", match[1]))
    endings = (sentences[-1].strip() for text in texts if len(sentences := split_sentences(text.strip())) > 1)
    closers = Counter(match[0] for match in map(_FIRST_WORDS.match, endings) if match)
    rest = rf"[^{_SENTENCE_MARK}\n]*+[{_SENTENCE_MARK}]?\s*\Z"
    return [
        Pattern(
            title=f'The {name} "{phrase}"',
            method="poe",
            expression=shape.format(regex.escape(phrase, literal_spaces=True)),
        )
        for name, counts, shape in (
            ("opener", openers, r"\A\s*{}(?!(?<=\w)\w)"),
            ("closer", closers, rf"(?<=[\s{_SENTENCE_MARK}]){{}}{rest}"),
        )
        for phrase, count in counts.most_common(_MOST_PHRASES)
        if count >= _FEWEST_USES
    ]


def sources(responses: Table) -> list[Shortcut]:
    """Each common value of a pair of columns that says where each answer came from."""
    cues: list[Shortcut] = []
    for name, column in responses.frame.drop(columns=[*responses.text_columns, "label"]).items():
        is_named = column.map(pd.api.types.is_scalar).all() and pd.to_numeric(column, errors="coerce").isna().any()
        counts = column.dropna().astype(str).value_counts() if is_named else pd.Series()
        values = counts.index[counts >= _FEWEST_USES].tolist()[:_MOST_SOURCES]
        # Of two sources, one wins exactly where the other loses.
        cues += [
            Column(title=f'The source "{value}"', method="poe", name=str(name), values=values, marked=value)
            for value in values[: 1 if len(counts) == 2 else None]
        ]
    return cues


def amounts(cue: Shortcut, responses: Table) -> np.ndarray:
    """How much of the cue each response has."""
    if isinstance(cue, Length):
        return cue.measure(responses)[:, 0]
    if not cue.reads_text:
        return cue.holders(responses).astype(float)
    return np.array([len(cue.spans(text)) or cue.found_in(text) for text in responses.texts[0]], dtype=float)


def sides_of(cue: Shortcut, responses: Table) -> np.ndarray:
    """For each pair, 1 if the chosen answer has more of the cue, -1 if it has less, and otherwise 0."""
    return np.sign(Preference.leads(amounts(cue, responses)))


def fit_choices(leads: np.ndarray) -> LogisticRegression:
    """`leads` are the chosen answers' features less the rejected ones'. Each pair is seen in both orders."""
    is_first_chosen = np.repeat([1, 0], len(leads))
    return LogisticRegression(fit_intercept=False, max_iter=1_000).fit(np.vstack([leads, -leads]), is_first_chosen)


class PairBias:
    """Reads which answer has more of each cue, and how much more. With so few weights, it needs no folds."""

    def __init__(self, cues: Sequence[Shortcut], responses: Table) -> None:
        self._cues = [cue.fitted(responses) for cue in cues]
        self._model = fit_choices(self._features(responses))

    def log_odds(self, responses: Table) -> np.ndarray:
        """That each pair's chosen answer is the one to be chosen, going by the cues alone."""
        return self._model.decision_function(self._features(responses))

    def _features(self, responses: Table) -> np.ndarray:
        leads = np.column_stack([Preference.leads(np.log1p(amounts(cue, responses))) for cue in self._cues])
        return np.hstack([np.sign(leads), np.tanh(leads)])
