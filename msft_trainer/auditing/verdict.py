"""Each kind judges its own cue. These rules then look at the file as a whole, and can only withdraw a verdict."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import OneHotEncoder

from msft_trainer.shortcuts.candidate import SHORTCUT, SIGNAL, UNCLEAR, Candidate, Judgement
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.shortcuts.search.word_model import recall_without
from msft_trainer.text.phrases import words_of

_NEARLY_THE_LABEL = 0.6
_DECIDES_PAIRS = 0.9
_SOURCE_STRENGTH = 0.5
"""Of all the cues that show a source, together."""
_SOURCE_CUE_STRENGTH = 0.1
_FEWEST_SOURCE_CUES = 2
_ROWS_FITTED = 5_000
_SCORED_SHARE = 0.4
"""`recall_without` scores two folds of five."""


def source_cues(evidence: Evidence, cues: Sequence[Candidate]) -> list[Candidate]:
    """Returns the cues that show the labels to come from separate sources: they mean nothing, and all but tell it."""
    telling = [cue for cue in cues if cue.strength >= _SOURCE_CUE_STRENGTH and _hints_at_a_source(cue)]
    if any(_shows_a_source_alone(cue) for cue in telling):
        return telling
    if len(telling) < _FEWEST_SOURCE_CUES or not any(cue.is_form for cue in telling):
        return []
    if all(cue.shortcut.is_erased and cue.judge()[0] == SHORTCUT for cue in telling):
        return []  # Such as a tag and a signature: erasing them leaves no sign of a source.
    return telling if _joint_strength(evidence, telling) > _SOURCE_STRENGTH else []


def judge(
    evidence: Evidence, cues: Sequence[Candidate], *, has_sources: bool, is_paired: bool
) -> dict[Candidate, Judgement]:
    """Returns each cue's own judgement, or `unclear` with the reason why the rest of the file puts that in doubt."""
    judgements = {cue: cue.judge() for cue in cues}
    shortcuts = [cue for cue in cues if judgements[cue][0] == SHORTCUT]
    is_label_given_away = has_sources or any(cue.strength > _NEARLY_THE_LABEL for cue in shortcuts)
    erased_tokens = _erased_tokens(evidence, shortcuts)
    is_nothing_left = bool(erased_tokens) and not _rest_tells_label(evidence, erased_tokens)
    do_words_decide_pairs = is_paired and any(cue.is_wording and cue.strength > _DECIDES_PAIRS for cue in cues)

    def doubt(cue: Candidate, verdict: str) -> str | None:
        if verdict == SIGNAL and is_label_given_away:
            return "But other cues nearly give the label away, which can make any word beside them look meaningful."
        if verdict != SHORTCUT:
            return None
        if is_nothing_left and cue.is_wording:
            return "But little else in the text predicts the label, so these words may be the real signal."
        is_the_label = cue.strength > _NEARLY_THE_LABEL
        if do_words_decide_pairs and cue.is_wording:
            return "But some words decide nearly every pair, so these may be part of the judges' real reason."
        # Pairs are corrected by how much more of a cue an answer has, which needs no pairs that go against it.
        if is_the_label and not cue.shortcut.is_erased and not is_paired:
            return "But it matches the label so closely that too few rows could teach a model to do without it."
        if has_sources and not is_the_label:
            return "But the sources differ in many ways, so treating this one is unlikely to help."
        return None

    for cue, (verdict, reasons) in judgements.items():
        why = doubt(cue, verdict)
        if why:
            judgements[cue] = UNCLEAR, [*reasons, why]
    return judgements


def _hints_at_a_source(cue: Candidate) -> bool:
    """A label that leaks in one place, and can be erased there, leaves the rest of the text to be judged by itself."""
    if cue.judge()[0] == SHORTCUT:
        return not (cue.shortcut.is_erased and cue.strength > _NEARLY_THE_LABEL)
    return cue.lacks_meaning or (cue.is_form and cue.held_out_groups is None)


def _shows_a_source_alone(cue: Candidate) -> bool:
    """Only a cue in the text can, since another column may be the label again."""
    return cue.shortcut.reads_text and cue.strength > _NEARLY_THE_LABEL and cue.judge()[0] == SHORTCUT


def _joint_strength(evidence: Evidence, cues: Sequence[Candidate]) -> float:
    """Returns the share of the label's entropy that the cues remove together."""
    rows = evidence.sample_counted(_ROWS_FITTED)
    groups = [cue.groups if cue.held_out_groups is None else cue.held_out_groups for cue in cues]
    features = OneHotEncoder().fit_transform(np.column_stack(groups)[rows])
    labels = evidence.labels[rows]
    chances = LogisticRegression(max_iter=500).fit(features, labels).predict_proba(features)
    return float(1 - log_loss(labels, chances) / evidence.label_entropy)


def _erased_tokens(evidence: Evidence, shortcuts: Sequence[Candidate]) -> list[int]:
    """Returns the tokens of the words that treating these shortcuts would erase."""
    phrases = [phrase for cue in shortcuts if cue.shortcut.is_erased for phrase in cue.shortcut.declared]
    ids = evidence.vocabulary.ids
    return [ids[word] for phrase in phrases for word in words_of(phrase) if word in ids]


def _rest_tells_label(evidence: Evidence, hidden: list[int]) -> bool:
    """Returns whether the other words predict the label clearly better than chance."""
    chance = 1 / len(evidence.label_names)
    scored_rows = np.maximum(evidence.label_counts * _SCORED_SHARE, 1)
    error = chance * np.sqrt(np.sum(chance * (1 - chance) / scored_rows))
    return recall_without(evidence, hidden, evidence.labels) > chance + 3 * error
