"""Orders the cues by strength and suspicion, and merges those that mark the same rows."""

import math
from dataclasses import dataclass, field

import numpy as np

from msft_trainer.auditing.cue import FORM_KINDS, POOLED_KINDS, PREDICTION_KINDS, WORDING_KINDS, Cue
from msft_trainer.auditing.evidence import Evidence
from msft_trainer.auditing.suspicion import SignReader, Signs
from msft_trainer.auditing.word_model import recall_without
from msft_trainer.stats.contingency import conditional_information, crosstab, entropy, explained_share, information

_MIN_STRENGTH = 0.002
_SAME_ROWS_INFORMATION = 0.6
_LEFT_UNEXPLAINED = 0.4
_NEARLY_AS_STRONG = 0.75
_HELD_OUT_STRENGTH = 0.5
_MOST_WORDS = 0.7
_STYLE_SHARE = 0.5
_STILL_CLEAR = 0.9


@dataclass(eq=False)
class Suspect:
    cue: Cue
    strength: float
    """The share of the label's entropy that the cue removes."""
    signs: Signs
    merged: list[Cue] = field(default_factory=list)
    merged_score: float = 0.0
    """The score of a vaguer cue whose place this one took."""

    @property
    def score(self) -> float:
        return max(self.strength * self.signs.suspicion, self.merged_score)

    @property
    def is_wording(self) -> bool:
        return self.cue.kind in WORDING_KINDS


def rank(evidence: Evidence, cues: list[Cue], limit: int) -> list[Suspect]:
    if not cues:
        return []
    reader = SignReader(evidence)
    suspects = [
        Suspect(cue, evidence.information(cue.scored_groups) / evidence.label_entropy, reader.read(cue)) for cue in cues
    ]
    if contents := [suspect for suspect in suspects if suspect.cue.kind == "topic_content"]:
        main = max(contents, key=lambda suspect: suspect.strength)
        mentions = [each for each in suspects if each.cue.kind == "topic" and each.strength < main.strength]
        for suspect in (*contents, *mentions):
            suspect.signs.is_main_topic = _shares_words(main.cue, suspect.cue)
        suspects = [suspect for suspect in suspects if not any(_is_fragment(suspect, whole) for whole in contents)]
    waiting = sorted((suspect for suspect in suspects if suspect.strength >= _MIN_STRENGTH), key=lambda s: -s.score)
    _lead_with_style(evidence, waiting)
    kept: list[Suspect] = []
    while waiting:
        suspect = waiting.pop(0)
        if leader := next((leader for leader in kept if _absorbs(evidence, leader, suspect)), None):
            leader.merged.append(suspect.cue)
        elif len(kept) < limit:
            if names := [other for other in waiting if _names_better(evidence, other, suspect)]:
                better = max(names, key=lambda other: (other.cue.kind == "category", other.score))
                waiting.remove(better)
                better.merged.append(suspect.cue)
                better.merged_score = 0 if better.signs.is_woven else suspect.score
                suspect = better
            kept.append(suspect)
    return sorted(kept, key=lambda suspect: -suspect.score)


def _lead_with_style(evidence: Evidence, waiting: list[Suspect]) -> None:
    """Words that are one trace of a style among many must not stand for it, since erasing them would leave the rest."""
    style = next((suspect for suspect in waiting if suspect.cue.kind == "style" and suspect.cue.is_distinct), None)
    if style is None:
        return
    traces = [each for each in waiting if each.is_wording and _is_trace(evidence, style.cue, each.cue)]
    if traces and recall_without(evidence, np.asarray(traces[0].cue.own_words), style.cue.rows) >= _STILL_CLEAR:
        style.merged_score = traces[0].score
        style.merged += [each.cue for each in traces]
        waiting[:] = sorted((each for each in waiting if each not in traces), key=lambda each: -each.score)


def _is_fragment(suspect: Suspect, whole: Suspect) -> bool:
    """Whether a finer clustering cut `suspect` from a topic that tells more. `swap` needs the whole topic."""
    if suspect.cue.kind != whole.cue.kind or suspect.strength >= whole.strength:
        return False
    shared = len(set(suspect.cue.words) & set(whole.cue.words))
    return len(suspect.cue.words) * _MOST_WORDS <= shared <= len(whole.cue.words) * _MOST_WORDS


def _names_better(evidence: Evidence, other: Suspect, suspect: Suspect) -> bool:
    """Whether `other` is the wording behind a vaguer cue, such as the word that makes a cluster or adds a comma."""
    if other.cue.kind == "style" and suspect.cue.kind in FORM_KINDS and suspect.cue.own_words is None:
        return other.strength >= _STYLE_SHARE * suspect.strength and _comes_with(evidence, other.cue, suspect.cue)
    if other.cue.kind in POOLED_KINDS and suspect.is_wording:
        return _is_member(suspect.cue, other.cue) and other.strength >= _NEARLY_AS_STRONG * suspect.strength
    if not other.is_wording or (other.signs.is_tied and not suspect.is_wording):
        return False
    if suspect.is_wording:
        # A category names both sides of its split. Its strength is held out, which a family's is not.
        needed = {"category": _HELD_OUT_STRENGTH, "family": 1}.get(other.cue.kind, math.inf) * suspect.strength
        is_wider = other.strength > needed and suspect.cue.kind != "category" and not other.signs.is_woven
        return is_wider and _is_part_of(suspect.cue, other.cue) and not _is_frame_of(suspect.cue, other.cue)
    return other.strength >= _NEARLY_AS_STRONG * suspect.strength and _stands_for(evidence, other, suspect)


def _absorbs(evidence: Evidence, leader: Suspect, suspect: Suspect) -> bool:
    if _is_frame_of(suspect.cue, leader.cue):
        return False
    if leader.cue.kind in POOLED_KINDS and suspect.is_wording:
        return _is_member(suspect.cue, leader.cue)
    if suspect.cue.kind == "word_list" and leader.is_wording:
        return leader.cue.kind != "phrase" and _is_part_of(suspect.cue, leader.cue)
    if leader.cue.kind == "style" and suspect.cue.kind in FORM_KINDS and _comes_with(evidence, leader.cue, suspect.cue):
        return True
    if leader.is_wording and suspect.is_wording and _is_part_of(suspect.cue, leader.cue):
        return True
    if leader.cue.kind == suspect.cue.kind == "punctuation" and leader.cue.words[0] in suspect.cue.words[0]:
        return True
    # A prediction of the label would explain any cue.
    if leader.cue.kind in PREDICTION_KINDS and suspect.cue.kind not in (leader.cue.kind, "topic"):
        return False
    if leader.cue.kind == "style" and suspect.cue.kind == "topic_content" and suspect.signs.is_detached:
        return False
    return _is_same_topic(leader.cue, suspect.cue) or _stands_for(evidence, leader, suspect)


def _stands_for(evidence: Evidence, leader: Suspect, suspect: Suspect) -> bool:
    if not _explains(evidence, leader.cue, suspect.cue):
        return False
    # A real signal that all but equals the label marks the same rows as any strong style, and must not hide it.
    could_hide = leader.signs.is_woven and not suspect.is_wording
    return not could_hide or _go_together(evidence, leader.cue, suspect.cue)


def _explains(evidence: Evidence, leader: Cue, cue: Cue) -> bool:
    """Whether the two mark the same rows, or `cue` comes with `leader` and then adds little about the label."""
    first, second, labels = (codes[evidence.counted] for codes in (leader.groups, cue.groups, evidence.labels))
    shared = crosstab(first, second)
    if information(shared) >= _SAME_ROWS_INFORMATION * max(entropy(shared.sum(axis=axis)) for axis in (0, 1)):
        return True
    left, _ = conditional_information(second, labels, given=first)
    # A strong cue leaves little for any other to add, so the two must also go together within a label.
    return left <= _LEFT_UNEXPLAINED * evidence.information(cue.groups) and _go_together(evidence, leader, cue)


def _go_together(evidence: Evidence, one: Cue, other: Cue, least_shared: float = -math.inf) -> bool:
    """Whether, among rows of one label, they share more information than chance gives, and at least this much."""
    first, second, labels = (codes[evidence.counted] for codes in (one.groups, other.groups, evidence.labels))
    shared, p_value = conditional_information(first, second, given=labels)
    return p_value < 1e-4 and shared >= least_shared


def _comes_with(evidence: Evidence, style: Cue, form: Cue) -> bool:
    """Whether a habit of form, among rows of one label, goes with the style more than it goes with the label at all."""
    return _go_together(evidence, style, form, evidence.information(form.groups)) or _explains(evidence, style, form)


def _is_trace(evidence: Evidence, style: Cue, cue: Cue) -> bool:
    groups, labels = cue.groups[evidence.counted], evidence.labels[evidence.counted]
    return explained_share(style.groups[evidence.counted], groups) > explained_share(labels, groups) and _explains(
        evidence, style, cue
    )


def _is_member(cue: Cue, pooled: Cue) -> bool:
    return cue.text_column is pooled.text_column and all({*phrase.split()} & {*pooled.words} for phrase in cue.words)


def _is_part_of(cue: Cue, whole: Cue) -> bool:
    """Whether most of the cue's rows are the whole's, and through the same words."""
    shares_words = np.isin(np.asarray(cue.own_words), np.asarray(whole.own_words)).any()
    return bool(shares_words) and (whole.kind == "category" or whole.rows[cue.rows].mean() > 0.7)


def _is_frame_of(cue: Cue, category: Cue) -> bool:
    """Having the stock phrase at all is another cue than what fills it, and erasing the fillers would leave it."""
    return cue.kind == "phrase" and category.kind == "category" and (cue.rows == (category.groups > 0)).mean() > 0.95


def _is_same_topic(leader: Cue, cue: Cue) -> bool:
    return leader.kind == cue.kind and cue.kind in ("topic", "topic_content") and _shares_words(leader, cue)


def _shares_words(leader: Cue, cue: Cue) -> bool:
    return len(set(leader.words) & set(cue.words)) >= min(len(leader.words), len(cue.words)) / 3
