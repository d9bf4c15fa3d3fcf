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
_SOURCE_STRENGTH, _SOURCE_CUE_STRENGTH, _SOURCE_CUES = 0.5, 0.1, 2
_ROWS_FITTED = 5_000


def source_cues(evidence: Evidence, cues: Sequence[Candidate]) -> list[Candidate]:
    """The cues that show the labels to come from separate sources: they mean nothing, and all but tell the label."""
    telling = [cue for cue in cues if cue.strength >= _SOURCE_CUE_STRENGTH and _shows_a_source(cue)]
    if any(_is_source_alone(cue) for cue in telling):
        return telling
    if len(telling) < _SOURCE_CUES or not any(cue.is_form for cue in telling):
        return []
    if all(cue.shortcut.is_erased and cue.judge()[0] == SHORTCUT for cue in telling):
        return []  # Such as a tag and a signature: erasing them leaves no sign of a source.
    rows = evidence.rng().permutation(np.flatnonzero(evidence.counted))[:_ROWS_FITTED]
    groups = [cue.groups if cue.held_out_groups is None else cue.held_out_groups for cue in telling]
    features, labels = OneHotEncoder().fit_transform(np.column_stack(groups)[rows]), evidence.labels[rows]
    left = log_loss(labels, LogisticRegression(max_iter=500).fit(features, labels).predict_proba(features))
    return telling if 1 - left / evidence.label_entropy > _SOURCE_STRENGTH else []


def _shows_a_source(cue: Candidate) -> bool:
    """A label that leaks in one place, and can be erased there, leaves the rest of the text to be judged by itself."""
    if cue.judge()[0] == SHORTCUT:
        return not (cue.shortcut.is_erased and cue.strength > _NEARLY_THE_LABEL)
    return cue.lacks_meaning or (cue.is_form and cue.held_out_groups is None)


def _is_source_alone(cue: Candidate) -> bool:
    """Another column may only be the label again."""
    return cue.shortcut.reads_text and cue.strength > _NEARLY_THE_LABEL and cue.judge()[0] == SHORTCUT


def judge(evidence: Evidence, cues: Sequence[Candidate], *, has_sources: bool) -> dict[Candidate, Judgement]:
    own = {cue: cue.judge() for cue in cues}
    shortcuts = [cue for cue in cues if own[cue][0] == SHORTCUT]
    is_swamped = has_sources or any(cue.strength > _NEARLY_THE_LABEL for cue in shortcuts)
    phrases = [phrase for cue in shortcuts if cue.shortcut.is_erased for phrase in cue.shortcut.declared]
    ids = evidence.vocabulary.ids
    erased = [ids[word] for phrase in phrases for word in words_of(phrase) if word in ids]
    is_all_there_is = bool(erased) and not _rest_tells_label(evidence, erased)

    def doubt(cue: Candidate) -> str | None:
        verdict, is_the_label = own[cue][0], cue.strength > _NEARLY_THE_LABEL
        if verdict == SIGNAL and is_swamped:
            return "But other cues nearly give the label away, which can make any word beside them look meaningful."
        if verdict != SHORTCUT:
            return None
        if is_all_there_is and cue.is_wording:
            return "But little else in the text predicts the label, so these words may be the real signal."
        if is_the_label and not cue.shortcut.is_erased:
            return "But it matches the label so closely that too few rows could teach a model to do without it."
        if has_sources and not is_the_label:
            return "But the sources differ in many ways, so treating this one is unlikely to help."
        return None

    return {cue: (UNCLEAR, [*own[cue][1], why]) if (why := doubt(cue)) else own[cue] for cue in cues}


def _rest_tells_label(evidence: Evidence, hidden: list[int]) -> bool:
    chance = 1 / len(evidence.label_names)
    noise = np.sqrt(chance * np.sum((1 - chance) / np.maximum(evidence.label_counts * 0.4, 1))) * chance
    return recall_without(evidence, hidden, evidence.labels) > chance + 3 * noise
