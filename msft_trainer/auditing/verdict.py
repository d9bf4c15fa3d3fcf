"""Judges a suspect. `signal` is an all-clear, so it needs positive evidence."""

from msft_trainer.auditing.cue import FORM_KINDS
from msft_trainer.auditing.suspects import Suspect
from msft_trainer.shortcuts.word_lists import word_list
from msft_trainer.text.english import FUNCTION_WORDS, NEGATIONS, WORD_LISTS
from msft_trainer.text.phrases import words_of

_NEARLY_THE_LABEL = 0.6
_TELLING_STRENGTH, _TELLING_STYLE_STRENGTH = 0.03, 0.05
"""Clean data has many weaker cues that mean nothing and go with the label by accident."""
_MEANINGLESS_Z, _MEANINGFUL_Z = 1.0, 1.5
_LISTED = {member.lower() for name in WORD_LISTS for member in word_list(name).phrases}


def needs_meaning(suspect: Suspect) -> bool:
    return suspect.cue.kind in ("phrase", "family", "category", "word_list", "style", "topic")


def judge(suspect: Suspect, z: float | None) -> tuple[str, list[str]]:
    """The verdict and its reasons. `z` is how strongly the cue's words are expected to point to its labels."""
    cue, is_strong = suspect.cue, suspect.strength >= _TELLING_STRENGTH
    if_strong = "shortcut" if is_strong else "unclear"
    if cue.kind == "column":
        return "shortcut", ["The model does not see this column, but can learn any trace that it leaves in the text."]
    if cue.kind in ("one_side", "negation"):
        return if_strong, ["The label of a pair should depend on both of its texts, and this is in one alone."]
    if suspect.signs.is_main_topic:
        return "unclear", ["No other topic predicts the label as well, so this may be what the label is about."]
    if cue.kind == "topic_content":
        return "unclear", [
            "Another topic predicts the label better. If the label is not about this one, it is a shortcut."
        ]
    if cue.kind == "punctuation" and suspect.signs.has_meaning and (suspect.signs.is_tied or not cue.removability):
        return "unclear", ["A mark can carry meaning, and an encoder cannot judge it alone."]
    if not needs_meaning(suspect):
        return if_strong, ["It predicts the label without regard to what the text means."]
    if z is None:
        return "unclear", ["What its words mean was not judged."]

    words = [word for phrase in cue.words for word in words_of(phrase)]
    is_listed = cue.kind == "word_list" or any(word in _LISTED for word in (*words, *cue.words))
    is_empty = all(word in FUNCTION_WORDS for word in words)
    expects = "does not expect" if z < _MEANINGLESS_Z else "expects" if z >= _MEANINGFUL_Z else "partly expects"
    said = [f"A model fitted without these words {expects} them to point to these labels (z = {z:.1f})."]
    said += [
        "It is on a built-in list of words that should seldom decide a label. An encoder can share their bias."
    ] * is_listed
    said += ["These are function words, which an encoder cannot judge alone."] * is_empty
    if cue.kind in ("style", "topic"):
        shows_in_form = any(other.kind in FORM_KINDS and other.own_words is None for other in suspect.merged)
        said += ["It shows in length, letter case or spacing too, as a style does."] * shows_in_form
        said += ["Little but these words sets its rows apart, so it may be no style at all."] * (not cue.is_distinct)
        # Where a style all but equals the label, no words can be judged apart from it.
        is_empty_of_meaning = z < _MEANINGLESS_Z or (shows_in_form and suspect.strength > _NEARLY_THE_LABEL)
        is_style = is_empty_of_meaning and cue.is_distinct and suspect.strength >= _TELLING_STYLE_STRENGTH
        return "shortcut" if is_style else "unclear", said
    if z < _MEANINGLESS_Z and any(phrase in NEGATIONS for phrase in cue.words):
        return "unclear", [*said, "But a negation changes what the rest of a text means, so it is not safe to remove."]
    if z < _MEANINGLESS_Z and suspect.signs.is_woven:
        return "unclear", [*said, "But it is woven into its sentences, as words that carry their meaning are."]
    if z < _MEANINGLESS_Z and suspect.signs.is_tied:
        return "unclear", [*said, "But among rows of one label it goes with the rest of the text, as a signal does."]
    if z < _MEANINGLESS_Z:
        return "shortcut" if cue.kind == "word_list" else if_strong, said
    is_cleared = z >= _MEANINGFUL_Z and not (is_listed or is_empty or cue.kind == "category")
    return "signal" if is_cleared else "unclear", said
