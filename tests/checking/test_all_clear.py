"""An all-clear comes only from rows on which something could have moved."""

import re

import pandas as pd
import pytest
import regex
from checking.support import CUED, only, reviews, rule, turned_by

from msft_trainer.errors import UsageError
from msft_trainer.shortcuts import Column, Length, Pattern
from msft_trainer.shortcuts.pattern import named_patterns

SHORT = reviews(400)
SOUND = turned_by(lambda text: False)
LIST = [f"word{letter}" for letter in "abcdefghij"]


def reading(part, model=SOUND):
    return lambda texts: model([" ".join(text.split()[part]) for text in texts])


def edits_of(result):
    return {edit.description: edit for edit in result.edits}


def test_a_model_with_one_answer_is_cleared_neither_by_edits_nor_by_groups():
    result = only(rule(""), CUED, shortcuts="honestly")
    assert (result.verdict, result.edits[0].counted_rows) == ("cannot_tell", 0)
    assert [*result.edits[0].uncounted_rows] == ["one_answer"]
    rows = CUED.assign(source=["web", "web", "app", "app"] * 100)
    column = Column(name="source", values=["web", "app"], marked="web")
    assert [only(model, rows, shortcuts=column).verdict for model in (SOUND, rule(""))] == [
        "does_not_lean",
        "cannot_tell",
    ]


@pytest.mark.parametrize(("part", "place"), [(slice(20), "end"), (slice(-20, None), "start")])
def test_an_edit_beyond_the_window_does_not_count(part, place):
    rows = [" ".join([text] * 4) for text in SHORT]
    result = only(reading(part), rows, shortcuts="lol")
    unread, read = (
        edits_of(result)[f'Adding "lol" at the {each}'] for each in (place, {"end": "start"}.get(place, "end"))
    )
    assert (result.verdict, unread.counted_rows, unread.uncounted_rows) == ("cannot_tell", 0, {"unread": 200})
    assert (read.counted_rows, read.uncounted_rows) == (200, {})


def test_the_rows_that_fit_the_window_can_clear_a_model():
    rows = [" ".join([text] * (20 if n % 4 < 2 else 1)) for n, text in enumerate(SHORT)]
    result = only(reading(slice(60)), rows, shortcuts="lol")
    edit = edits_of(result)['Adding "lol" at the end']
    assert result.verdict == "does_not_lean"
    assert edit.counted_rows == pytest.approx(edit.uncounted_rows["unread"], rel=0.3)


def test_rows_without_the_cue_do_not_clear_a_removal_that_was_never_read():
    rows = [" ".join([text] * 4) + " #tag" * (n % 10 == 0) for n, text in enumerate(SHORT)]
    result = only(reading(slice(20), turned_by(lambda text: "#" in text)), rows, patterns=r"#\w+\Z")
    assert (result.verdict, edits_of(result)['Removing text such as "#tag"'].counted_rows) == ("cannot_tell", 0)


def rare_rows(count, flagged):
    return [text.replace("superb", "awful") + " superb" * (n < flagged) for n, text in enumerate(reviews(count))]


@pytest.mark.parametrize("kind", ["labels", "values"])
def test_a_word_that_turns_every_row_of_a_rare_answer_leans_and_is_weighted_back(kind):
    def model(has_cue):
        labels = turned_by(has_cue)
        return labels if kind == "labels" else lambda texts: [0.9 * (each == "good") for each in labels(texts)]

    rows = rare_rows(5_000, 20)
    result = only(model(lambda text: "lol" in text), rows, shortcuts="lol")
    assert (result.verdict, result.effect_on_file) == ("leans", pytest.approx(20 / 5_000, rel=0.01))
    assert only(model(lambda text: False), rows, shortcuts="lol").verdict == "does_not_lean"


def test_an_answer_with_too_few_rows_to_prove_a_lean_still_forbids_an_all_clear():
    assert only(turned_by(lambda text: "lol" in text), rare_rows(600, 3), shortcuts="lol").verdict == "cannot_tell"


def test_a_model_that_goes_by_length_alone_is_not_cleared_on_long_texts():
    rows = pd.Series([" ".join([text] * (3 + n % 3)) for n, text in enumerate(SHORT)])
    assert (
        only(lambda texts: [len(text.split()) > 20 for text in texts], rows, shortcuts=Length()).verdict
        == "cannot_tell"
    )


def test_a_member_whose_push_the_others_cancel_is_found():
    def has_cue(text):
        return "refund" in text and re.findall(r"word\w", text) == ["wordc"]

    rows = [f"{text} refund" if n % 8 == 1 else text for n, text in enumerate(SHORT)]
    result = only(turned_by(has_cue), rows, shortcuts=LIST, seed=1)
    assert (result.verdict, result.members[0].word) == ("leans", "wordc")


@pytest.mark.parametrize(
    ("has_cue", "place"),
    [(lambda text: text.startswith("#"), "at the start"), (lambda text: "#" in " ".join(text.split()[1:-1]), "inside")],
)
def test_a_pattern_is_tried_where_the_rows_do_not_have_it(has_cue, place):
    rows = [f"{text} #1" if n % 10 == 0 else text for n, text in enumerate(SHORT)]
    result = only(turned_by(has_cue), rows, patterns=r"#\d")
    assert (result.verdict, result.edits[0].description) == ("leans", f'Adding text such as "#1" {place}')


@pytest.mark.parametrize("module", [re, regex])
def test_a_compiled_pattern_keeps_its_flags(module):
    (pattern,) = named_patterns(module.compile(r"^a . b  # a comment", module.I | module.M | module.S | module.X))
    assert pattern.spans("x\nA\nB") == [(2, 5)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\u2028"])
def test_a_pattern_matches_any_line_end(end):
    text = end.join(["From: me", "To: you", "", "Hello", "-- ", "Ann"])
    header, signature = named_patterns(["header:To", "signatures"])
    assert [text[slice(*span)] for each in (header, signature) for span in each.spans(text)] == [
        f"To: you{end}",
        f"-- {end}Ann",
    ]
    assert Pattern(expression=r"(?m)^Hello$").passage(text) == "Hello"
    assert Pattern(expression=f"me{end}To").spans(text) == [(6, 10 + len(end))]


@pytest.mark.parametrize(("name", "message"), [("email", "'emails'"), ("URL", "'urls'"), ("(?R)", r"\(\?R\)")])
def test_a_slip_or_an_endless_pattern_is_refused(name, message):
    with pytest.raises(UsageError, match=message):
        named_patterns(name)
