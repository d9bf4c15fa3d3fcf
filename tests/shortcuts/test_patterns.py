import re

import numpy as np
import pandas as pd
import pytest
import tiny
from auditing.conftest import WORDS, Reviews

from msft_trainer import EraseConfig, ScatterConfig, SwapConfig, VaryConfig, audit, check
from msft_trainer.errors import UsageError
from msft_trainer.methods import build_methods
from msft_trainer.methods.context import TrainingTexts
from msft_trainer.runs.chosen_methods import ChosenMethods
from msft_trainer.shortcuts import Capitals, Habit
from msft_trainer.shortcuts.pattern import named_patterns


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("headers", "From: a@b.c\nX-Mailer: Elm\n  2.4\n\nNote: it works", "Note: it works"),
        ("header:From", "From: a@b.c\nSubject: hi\nbody", "Subject: hi\nbody"),
        ("emails", "ask a.b+c@mail.example.org today", "ask today"),
        ("urls", "see https://example.org/a?b=1, then go", "see , then go"),
        ("quotes", "Ann writes:\n> old\n> older\nnew > old", "new > old"),
        ("signatures", "thanks\n-- \nAnn\nACME", "thanks"),
        ("datelines", "WASHINGTON (Reuters) - The vote (today) - passed", "The vote (today) - passed"),
        ("html", "a<br />b <a href='x'>c</a> &amp; 1 < 2", "ab c& 1 < 2".replace("& ", "")),
        ("markdown", "## Title\n- **bold** 2 * 3", "Title\nbold2 * 3"),
        ("digits", "order 1234567 of 2024", "order of 2024"),
        ("placeholders", "Dear @CAPS1 of [CITY] XXXX, hi", "Dear of , hi"),
    ],
)
def test_each_built_in_pattern(name, text, left):
    assert named_patterns(name)[0].erased(text).replace(" ", "") == left.replace(" ", "")


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(Reuters", "not a regular expression"),
        ("a*", "empty string"),
        (r"\b", "empty string"),
        ("(a|aa)+$", "took over"),
    ],
)
def test_a_bad_pattern_is_refused(pattern, message, monkeypatch):
    monkeypatch.setattr("msft_trainer.shortcuts.pattern.SECONDS_PER_TEXT", 0.01)
    with pytest.raises(UsageError, match=message):
        named_patterns(pattern)[0].spans("a" * 60 + "!")


def test_header_fields_are_named_and_never_mixed_with_words_of_the_text():
    reviews = Reviews()
    hosts = [[f"{word}.example.org" for word in WORDS[start : start + 4]] for start in (100, 104)]
    texts = [
        f"Host: {reviews.rng.choice(hosts[y])}\nPath: {reviews.rng.choice(hosts[y])}!news\nLines: {n % 7}\n\n{text}"
        for n, (y, text) in enumerate(zip(reviews.labels, reviews.texts, strict=True))
    ]
    first, *others = audit(pd.DataFrame({"text": texts, "label": reviews.labels})).findings
    assert (first.kind, first.verdict, first.rows) == ("pattern", "shortcut", 200)
    assert [field for field in ("Host", "Path", "Lines") if field in first.title] == ["Host", "Path"]
    assert first.shortcut.erased(texts[0]) == f"Lines: 0\n\n{reviews.texts[0]}"
    assert not any("example" in word for each in others for word in each.words)


@pytest.mark.parametrize(
    "shape", ["[REF-{}] @", "@ Ticket no. {}", "\N{LEFT BLACK LENTICULAR BRACKET}{}\N{RIGHT BLACK LENTICULAR BRACKET}@"]
)
def test_the_shape_of_a_ticket_number_is_found(shape):
    reviews = Reviews()
    rows = reviews.frame(lambda text: shape.format(reviews.rng.integers(10**4, 10**5)).replace("@", text))
    first = audit(rows).findings[0]
    assert (first.kind, first.verdict) == ("pattern", "shortcut")
    assert list(map(first.shortcut.erased, rows["text"])) == reviews.texts


def test_a_link_may_be_part_of_what_a_text_says():
    first = audit(Reviews().frame("{} http://example.org".format)).findings
    assert {each.verdict for each in first if each.kind == "pattern"} == {"unclear"}


@pytest.mark.parametrize(("reads", "verdict"), [("(Reuters)", "leans"), ("superb", "does_not_lean")])
def test_a_pattern_is_checked(reads, verdict):
    rows = Reviews().frame("(Reuters) - {}".format)
    result = check(
        lambda texts: [int(reads in text) for text in texts], rows, shortcuts=named_patterns(r"^\(Reuters\) -")
    )
    assert result.results[0].verdict == verdict


def edited(config, texts):
    edit = build_methods(config)[0].text_edit(TrainingTexts([[text] for text in texts], tiny.tokenizer(), 0, None))
    return pd.Series([edit(text, row, 0) for row, text in enumerate(texts)])


def test_a_pattern_is_erased_scattered_and_swapped():
    texts, pattern = [f"#{row % 2} good" if row % 4 < 2 else "bad" for row in range(400)], r"^#\d "
    assert set(edited(EraseConfig(patterns=pattern), texts)) == {"good", "bad"}
    assert edited(ScatterConfig(patterns=pattern), texts)[2::4].str.startswith("#").mean() == pytest.approx(
        0.5, abs=0.1
    )
    swapped = edited(SwapConfig(patterns=pattern), texts)
    assert (set(swapped), set(swapped[::4])) == ({"#0 good", "#1 good", "bad"}, {"#0 good", "#1 good"})
    (config,) = ChosenMethods(["swap"], patterns=[pattern]).configs()
    assert config == SwapConfig(patterns=pattern)
    with pytest.raises(UsageError, match=re.escape(named_patterns("urls")[0].title)):
        edited(ScatterConfig(patterns="urls"), texts)


@pytest.mark.parametrize(
    ("shortcut", "texts"),
    [
        (Capitals(), ["Ann Meets Bob Today", "Ann meets Bob today"]),
        (Habit(name="no capital letters"), ["ann meets bob", "Ann meets Bob"]),
        (Habit(name="no closing punctuation"), ["ann meets bob", "ann meets bob!"]),
        (Habit(name="curly quotes"), ["\u201cit\u2019s ok\u201d", '"it\'s ok"']),
    ],
)
def test_after_vary_a_habit_tells_nothing(shortcut, texts):
    varied = edited(VaryConfig(shortcuts=[shortcut]), texts * 500)
    counts = pd.crosstab(varied, np.arange(1000) % 2)
    assert len(counts) > 1
    assert (counts[0] - counts[1]).abs().max() < 60
