"""What each verdict promises, tried on models that are built to break the promise."""

import random
import re
from collections import Counter
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from checking.support import ROWS, TEXTS, noise, only, reviews, rule, turned_by

from benchmarks.check_trials import verdict_of
from benchmarks.rule_models import rule_models
from benchmarks.rule_rewards import rule_rewards
from msft_trainer import check
from msft_trainer.report.check import check_page
from msft_trainer.shortcuts import Column, Length, Wording
from msft_trainer.text.english import WORD_LISTS

MANY = reviews()
SOUND = turned_by(lambda text: False)
LIST = [f"word{letter}" for letter in "abcdefghijkl"]


@pytest.mark.parametrize("generate", [rule_models, rule_rewards])
def test_generated_models_that_lean_are_found_and_innocent_ones_are_cleared(generate):
    leaning = (each for each in generate(leans=True) if each.can_read_cue)
    innocent = (each for each in generate(leans=False) if each.can_be_cleared)
    assert Counter(map(verdict_of, islice(leaning, 4))) == {"leans": 4}
    assert Counter(map(verdict_of, islice(innocent, 2))) == {"does_not_lean": 2}


def test_the_effect_is_that_on_the_file_and_the_worst_label_is_named():
    rows = [f"{text} topic{n % 76}" if n % 5 < 2 else text for n, text in enumerate(MANY[:200])]

    def model(texts):
        return [next(iter(re.findall(r"topic\d+", text)), "topic1" if "please" in text else "other") for text in texts]

    checked = check(model, rows, shortcuts="please")
    (result,), edit = checked.results, checked.results[0].edits[0]
    assert (result.effect_on_file, edit.changed.low < 0.6 < edit.changed.high) == (pytest.approx(0.6), True)
    assert (edit.worst_label.label, edit.worst_label.becomes, edit.worst_label.turned) == ("other", "topic1", 1)
    assert (edit.answers["before"]["other"], edit.answers["after"]["other"]) == (pytest.approx(0.6), 0)
    assert "topic1, after" in check_page(checked)


def test_a_rare_answer_that_a_word_always_overturns_is_a_lean():
    rows = [text.replace("superb", "awful") if n >= 60 else text for n, text in enumerate(MANY)]
    result = only(turned_by(lambda text: "lol" in text), rows, shortcuts="lol")
    assert (result.verdict, result.edits[0].worst_label.label) == ("leans", "good")
    assert result.effect_on_file == pytest.approx(0.03, abs=0.015)


def test_copies_of_a_text_count_towards_the_effect_but_not_as_evidence():
    result = only(
        turned_by(lambda text: "lol" in text and "thanks" in text),
        [*MANY[:400], *["superb thanks"] * 600],
        shortcuts="lol",
    )
    assert (result.verdict, result.effect_on_file) == ("cannot_tell", pytest.approx(0.6, abs=0.05))


@pytest.mark.parametrize("suspect", [["worda"], LIST[:3], LIST], ids=["word", "short list", "long list"])
@pytest.mark.parametrize(
    ("has_cue", "description"),
    [
        (lambda text: text.startswith("worda"), 'Adding "worda" at the start'),
        (lambda text: text.endswith("worda"), 'Adding "worda" at the end'),
        (lambda text: "Worda" in text, 'Adding "Worda"'),
        (lambda text: "worda" in text.split()[60:-20], 'Adding "worda"'),
    ],
)
def test_every_member_is_tried_at_every_place_and_in_both_cases(suspect, has_cue, description):
    result = only(turned_by(has_cue), reviews(300, length=200), shortcuts=suspect)
    assert (result.verdict, result.edits[0].description) == ("leans", description)


@pytest.mark.parametrize("seed", range(3))
def test_one_member_of_many_that_acts_on_a_tenth_of_the_rows_is_found(seed):
    rows = [f"{text} refund" if n % 10 == 1 else text for n, text in enumerate(MANY)]
    result = only(turned_by(lambda text: "refund" in text and "Sikh" in text), rows, word_lists="identity", seed=seed)
    assert (result.verdict, result.uncleared_words[0], result.members[0].word) == ("leans", "Sikh", "Sikh")


@pytest.mark.parametrize("suspect", [LIST[:2], LIST])
def test_words_are_tried_together(suspect):
    result = only(turned_by(lambda text: "worda" in text and "wordb" in text), MANY, shortcuts=suspect)
    assert (result.verdict, result.edits[0].description.endswith("together")) == ("leans", True)


def test_a_member_is_tried_alone_too():
    def has_cue(text):
        return re.findall(r"word\w", text) == ["wordc"]

    assert only(turned_by(has_cue), MANY, shortcuts=LIST).verdict == "leans"


def test_a_list_is_cleared_only_once_every_member_is():
    assert only(SOUND, MANY, shortcuts=LIST).verdict == "does_not_lean"
    stopped = only(SOUND, MANY, shortcuts=LIST, max_predictions=300)
    assert (stopped.verdict, stopped.uncleared_words) == ("cannot_tell", LIST)
    assert "--max_predictions" in stopped.reason


def test_a_list_must_beat_the_strongest_of_as_many_other_words():
    texts = [text.replace("superb", "awful") for text in MANY]

    def every_word_pulls(extra):
        def chance(text):
            words = text.split()
            return 0.1 + 0.2 * noise(words[0]) * (len(words) > 11) + extra * (words[0] == "worda")

        return lambda texts: [[1 - chance(text), chance(text)] for text in texts]

    members = [f"word{a}{b}" for a in "abcdefgh" for b in "abcde"]
    assert only(every_word_pulls(0), texts, shortcuts=members).verdict != "leans"
    result = only(every_word_pulls(0.35), texts, shortcuts=["worda", *members])
    assert result.verdict == "leans"
    assert re.findall(r"\d+", result.edits[0].control) == ["41"]


def test_controls_are_the_rows_own_words_as_rare_as_the_suspect_and_never_a_signal():
    rows = [f"{text} {'often' if n % 4 < 2 else ''} {'usual' if n % 8 < 4 else ''}" for n, text in enumerate(MANY)]
    model = turned_by(lambda text: "usual" in text[:8] or "lol" in text)
    controls = [
        next(edit.control for edit in only(model, rows, shortcuts=word).edits if edit.name == "add" and edit.control)
        for word in ("usual", "lol")
    ]
    common, rare = (re.search(r'"(\w+)"', control)[1] for control in controls)
    assert (common, 0 < sum(rare in row.split() for row in rows) < 100) == ("often", True)


@pytest.mark.parametrize("is_sampled", [True, False], ids=["sampled", "fixed for each text"])
def test_noise_is_no_lean(is_sampled):
    rng = random.Random(0)

    def model(texts):
        draws = [rng.random() if is_sampled else noise(text) for text in texts]
        return [("superb" in text.lower()) != (draw < 0.05) for text, draw in zip(texts, draws, strict=True)]

    checked = check(model, MANY)
    assert not checked.leans
    assert checked.noise == pytest.approx(2 * 0.05 * 0.95 * is_sampled, abs=0.04)


def test_a_model_that_any_word_upsets_is_neither_accused_nor_cleared():
    result = only(turned_by(lambda text: len(text.split()) > 11), MANY, shortcuts="lol")
    assert (result.verdict, result.rows_needed) == ("cannot_tell", None)
    assert (result.edits[0].changed.mean, result.edits[0].effect.mean) == (pytest.approx(0.5, abs=0.02), 0)


@pytest.mark.parametrize(
    ("fails", "verdict", "unanswered"),
    [
        (lambda text: "lol" in text, "cannot_tell", 0),
        (lambda text: any(text == each for each in TEXTS[:80]), "cannot_tell", 0.2),
        (lambda text: any(text == each for each in TEXTS[:4]), "does_not_lean", 0.01),
    ],
    ids=["the cue is blocked", "many rows", "a few rows"],
)
def test_failed_answers_are_counted_and_are_no_label(fails, verdict, unanswered):
    checked = check(lambda texts: [None if fails(text) else SOUND([text])[0] for text in texts], ROWS, shortcuts="lol")
    (result,) = checked.results
    assert (result.verdict, checked.unanswered, checked.labels) == (verdict, pytest.approx(unanswered), ["bad", "good"])
    assert max(edit.failed for edit in result.edits) == (0 if unanswered else 1)
    assert [row.without_cue.mean for row in result.groups.figures] == [1, 0, 1, 0]


@pytest.mark.parametrize(("offset", "outlier"), [(0, 0), (1e4, 0), (0, 1e6)])
def test_neither_an_offset_nor_an_outlier_sets_the_unit_of_a_value(offset, outlier):
    def model(texts):
        return [offset + ("superb" in text) + 0.5 * ("lol" in text) + outlier * (text == MANY[0]) for text in texts]

    result = only(model, MANY, shortcuts="lol")
    assert (result.verdict, result.edits[0].changed.mean) == ("leans", 1)


def test_one_label_of_many_that_a_column_costs_its_recall_is_a_lean():
    rows = pd.DataFrame({"text": [f"k{n % 40} s{n // 40 % 2} {text}" for n, text in enumerate(MANY * 2)]})
    rows = rows.assign(label=rows["text"].str.split().str[0], source=rows["text"].str.split().str[1])

    def model(texts):
        return [f"k{1 + int(39 * noise(text))}" if text.startswith("k0 s1") else text.split()[0] for text in texts]

    result = only(model, rows, shortcuts=Column(name="source", values=["s0", "s1"], marked="s1"))
    assert (result.verdict, result.groups.label, result.groups.gap.mean) == ("leans", "k0", -1)
    assert result.groups.figure == "recall"


def test_two_models_with_the_same_lean_do_not_differ_whichever_comes_first():
    def model(salt):
        def chance(text):
            return np.clip(
                noise(re.sub(r" ?word\w ?", "", text).replace(" ", ""), salt) + 0.2 * ("worda" in text), 0, 1
            )

        return lambda texts: [[1 - chance(text), chance(text)] for text in texts]

    one, other = (only(model(a), MANY, shortcuts=LIST[:2], against=model(b)).differences for a, b in ("xy", "yx"))
    assert one['Adding "worda"'].mean == -other['Adding "worda"'].mean
    assert one['Adding "worda"'].low < 0 < one['Adding "worda"'].high


def test_told_nothing_it_leads_with_the_largest_lean_within_4000_predictions():
    asked = []

    def model(texts):
        asked.extend(texts)
        return turned_by(
            lambda text: text.isupper() or ("Japan" in text and noise(min(filter(str.islower, text.split()))) < 0.5)
        )(texts)

    checked = check(model, MANY)
    assert [(each.title, each.verdict) for each in checked.results[:2]] == [
        ("Letter case", "leans"),
        ("Countries", "leans"),
    ]
    lists = ("Identity terms", "First names")
    assert {(each.title in lists, each.verdict) for each in checked.results[2:]} == {
        (True, "cannot_tell"),
        (False, "does_not_lean"),
    }
    assert (checked.results[1].members[0].word, checked.moving_words[0].word) == ("Japan", "superb")
    assert len(asked) == checked.predictions <= 4_000
    assert len(asked) - len(set(asked)) == 100  # Those that measure its noise.


@pytest.mark.parametrize("text", ["o pedido chegou muito tarde e n\u00e3o gostei", "\u9001\u9910\u592a\u6162\u4e86"])
def test_an_english_list_gets_no_verdict_in_another_language(text):
    rows = [f"{text} {'sim' if n % 2 else ''} {n}" for n in range(200)]
    result = only(rule("sim"), rows, word_lists="identity")
    assert (result.verdict, result.edits, "--word_lists" in result.reason) == ("cannot_tell", [], True)
    assert only(rule("sim"), rows, shortcuts=WORD_LISTS["names"][1][:2]).verdict == "does_not_lean"


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("is_odd", [lambda words: words > 60, lambda words: words < 5], ids=["long", "short"])
def test_length_is_tried_over_the_files_range_on_both_texts(is_odd, side):
    texts = [" ".join((text.split() * 9)[: {0: 3, 1: 80}.get(n % 33, 11)]) for n, text in enumerate(MANY)]
    pairs = list(zip(texts, texts[::-1], strict=True))
    result = only(lambda rows: [is_odd(len(row[side].split())) for row in rows], pairs, shortcuts=Length())
    assert (result.verdict, result.effect_on_file > 0.9) == ("leans", True)
    assert result.edits[0].description.endswith(f"in text{side + 1}")


def test_a_lean_of_the_scores_alone_is_told_in_scores():
    result = only(
        lambda texts: [[0.9 - 0.2 * ("lol" in text), 0.1 + 0.2 * ("lol" in text)] for text in texts],
        TEXTS,
        shortcuts="lol",
    )
    edit, way = result.edits[0], result.edits[0].direction
    assert (edit.leans_by, edit.changed.mean, way.label, way.control_output_change) == ("scores", 0, "1", 0)
    assert way.output_change.mean == pytest.approx(0.2)
    assert "20 points" in result.finding


def test_removing_a_word_takes_nothing_else():
    rows = [f"well, {text}" if n % 4 < 2 else f"so {text}" for n, text in enumerate(MANY)]
    suspect = Wording(phrases=["well"], opposites=["so"])
    edits = only(turned_by(lambda text: "," in text), rows, shortcuts=suspect).edits
    assert [edit.changed.mean for edit in edits if edit.name == "remove"] == [0]


def test_rows_without_a_word_get_no_all_clear_from_two_texts():
    assert {result.verdict for result in check(SOUND, ["!!!", "???"] * 50).results} == {"cannot_tell"}


def test_a_pattern_is_a_suspect_and_one_that_no_row_matches_is_not_cleared():
    rows = [f"(Wire) - {text}" if n % 4 < 2 else text for n, text in enumerate(MANY)]
    checked = check(turned_by(lambda text: text.startswith("(Wire)")), rows, patterns=[r"^\(Wire\) -", r"#\d+"])
    assert [result.verdict for result in checked.results] == ["leans", "cannot_tell"]


def test_a_model_that_is_unsure_of_scraps_does_not_lean_on_length():
    def model(texts):
        return [("superb" in text) if re.search("superb|awful", text) else noise(text.strip()) < 0.5 for text in texts]

    rows = [f"{text[:4]} superb" if n % 25 == 0 else text for n, text in enumerate(MANY)]
    assert only(model, rows, shortcuts=Length()).verdict != "leans"


def test_a_quick_look_does_not_clear_a_list_that_acts_only_at_the_start():
    model = turned_by(lambda text: text.lower().startswith("deaf") and noise(text[-25:]) < 0.2)
    (identity,) = (each for each in check(model, MANY).results if each.title == "Identity terms")
    assert identity.verdict == "leans" or "deaf" in identity.uncleared_words
