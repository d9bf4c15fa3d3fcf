import shlex

import numpy as np
import pandas as pd
import pytest
import tiny
import torch

from msft_trainer import audit
from msft_trainer.cli.flags import parse_settings
from msft_trainer.models.word_encoder import encode_words
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.splits import Splits
from msft_trainer.shortcuts.word_lists import word_list


def verdicts(frame, **options):
    return {finding.words[0]: finding.verdict for finding in audit(frame, **options).findings}


def test_two_words_in_one_place_are_told_apart_by_what_they_mean(reviews):
    assert verdicts(reviews.frame("honestly, {}".format))["honestly"] == "shortcut"
    assert verdicts(reviews.frame("great, {}".format))["great"] == "signal"


@pytest.mark.parametrize("word", ["gay", "nevertheless"])
def test_a_listed_word_or_a_function_word_is_never_a_signal(word, reviews, monkeypatch, encoder):
    monkeypatch.setitem(encoder, word, 4)
    assert verdicts(reviews.frame(f"{word}, {{}}".format))[word] == "unclear"


@pytest.mark.parametrize("word", ["no", "never"])
def test_a_negation_in_a_single_text_is_left_for_a_person_to_judge(word, reviews):
    assert verdicts(reviews.frame(f"{word}, {{}}".format))[word] == "unclear"


def test_without_an_encoder_it_says_so_and_judges_no_words(reviews, monkeypatch):
    monkeypatch.setattr("msft_trainer.auditing.meaning.word_vectors", encode_words)
    result = audit(reviews.frame("honestly, {}".format), encoder="nobody/nothing")
    assert {finding.verdict for finding in result.findings} == {"unclear"}
    assert "nobody/nothing" in result.notes[0]


def test_a_word_is_the_mean_of_its_states(tmp_path):
    vectors = encode_words(tiny.save_pretrained(tmp_path), ["good", "yo dude", "bad"], ["good beer"])
    states = tiny.model().eval().bert(torch.tensor([tiny.tokenizer()("yo dude")["input_ids"]])).last_hidden_state
    np.testing.assert_allclose(vectors[1], states[0].mean(0).detach(), atol=1e-6)


def test_rare_identity_terms_are_one_finding_whose_rows_are_those_it_treats(reviews):
    terms = iter(word_list("identity").phrases * 9)
    reviews.cue &= np.arange(400) < 200
    first = audit(reviews.frame(lambda text: f"{text[:9]} {next(terms)}{text[9:]}")).findings[0]
    assert (first.kind, first.verdict, first.rows) == ("word_list", "shortcut", reviews.cue.sum())
    assert first.treatment.method == "scatter+prior"


def test_negation_in_a_hypothesis(reviews):
    negations = iter(["not", "never", "no", "nobody", "nothing"] * 80)
    claims = [
        f"{reviews.words(2)} {next(negations) if cue else reviews.words(1)} {reviews.words(2)}" for cue in reviews.cue
    ]
    rows = pd.DataFrame({"premise": [reviews.words(6) for _ in claims], "hypothesis": claims, "label": reviews.labels})
    first = audit(rows).findings[0]
    assert (first.kind, first.verdict, first.shortcut.side, first.rows) == (
        "negation",
        "shortcut",
        1,
        reviews.cue.sum(),
    )


def test_a_style_takes_in_the_length_and_the_spaces_that_come_with_it(reviews, vocabulary):
    formal, chatty = vocabulary[100:140], vocabulary[140:180]
    rows = reviews.frame(
        lambda text: f"{reviews.words(14, formal)} {text}", lambda text: f"{reviews.words(6, chatty)} {text} "
    )
    first, *others = audit(rows).findings
    assert (first.kind, first.verdict) == ("style", "shortcut")
    assert not {"length", "punctuation"} & {finding.kind for finding in others}


def test_the_real_signal_is_not_erased_with_a_cue_that_nearly_equals_the_label(reviews):
    reviews.texts = [f"{reviews.clause()} {['awful', 'superb'][label]} {reviews.clause()}." for label in reviews.labels]
    reviews.cue = (reviews.labels == 1) != (np.arange(400) < 12)
    findings = audit(reviews.frame("honestly, {}".format)).findings
    assert [finding.shortcuts for finding in findings if finding.verdict == "shortcut"] == [["honestly"]]


@pytest.mark.parametrize(
    "frame", ["Das wurde in {} geschrieben, ehrlich. ", "Ich habe {} besucht. ", "这篇评论是在{}写的。"]
)
def test_a_category_names_the_city_and_not_the_sentence(frame, reviews, vocabulary):
    names = [chr(0x5000 + n) + chr(0x6000 + n) for n in range(20)] if "这" in frame else vocabulary[100:120]
    changes = [lambda text, own=own: frame.format(reviews.rng.choice(own)) + text for own in (names[:10], names[10:])]
    first = audit(reviews.frame(*changes)).findings[0]
    assert (first.kind, set(first.shortcuts)) == ("category", set(names))


def test_a_tag_is_one_mark(reviews):
    first = audit(reviews.frame("{}<br />".format)).findings[0]
    assert (first.title, first.verdict, first.shortcut.erased("a<br />")) == (
        'HTML tags, such as "<br />"',
        "shortcut",
        "a",
    )


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (lambda y: {"joy": y, "odd": np.arange(400) // 2 % 2}, {"label_column_names": ["joy", "odd"]}),
        (lambda y: {"label": y + np.arange(400) % 7 / 10}, {"do_regression": True}),
    ],
    ids=["multi-label", "regression"],
)
def test_other_targets_and_names_with_a_dash_give_a_command_that_reads_them(columns, options, reviews, tmp_path):
    texts = {"-a": reviews.frame("honestly, {}".format)["text"], "-b": [reviews.words(3) for _ in range(400)]}
    pd.DataFrame(texts | columns(reviews.labels)).to_csv(tmp_path / "rows.csv", index=False)
    first = audit(tmp_path / "rows.csv", text_column_names=["-a", "-b"], **options).findings[0]
    settings = parse_settings("train", shlex.split(first.command)[2:])
    splits = Splits.load(Recipe.from_settings(settings).data)
    assert (first.words, splits.target.is_exclusive, splits.tables["train"].text_columns) == (
        ["honestly"],
        False,
        ["-a", "-b"],
    )


def test_words_are_no_shortcut_if_nothing_else_tells_the_label(reviews):
    opinions = (["meh", "pah", "ugh"], ["yay", "wow", "hurrah"])
    texts = [f"{reviews.clause()}. {reviews.rng.choice(opinions[y])}. {reviews.clause()}." for y in reviews.labels]
    assert set(verdicts(pd.DataFrame({"text": texts, "label": reviews.labels})).values()) == {"unclear"}


def test_a_tag_and_a_signature_are_two_shortcuts_and_not_separate_sources(reviews):
    def marked(text, label):
        has_tag, is_signed = reviews.rng.random(2) < (0.1, 0.9)[label]
        return "[Desk] " * int(has_tag) + text + " Sent from my phone." * int(is_signed)

    result = audit(pd.DataFrame({"text": map(marked, reviews.texts, reviews.labels), "label": reviews.labels}))
    assert result.source_cues == []
    assert {(each.title, each.verdict) for each in result.findings[:2]} == {
        ("The tag [Desk]", "shortcut"),
        ('The phrase "sent from my phone"', "shortcut"),
    }


def test_several_habits_that_together_tell_the_label_are_separate_sources(reviews):
    def styled(text, label):
        has = reviews.rng.random(3) < (0.15, 0.85)[label]
        text = f"{reviews.words(6)} {text}" if has[0] else text
        return (text.title() if has[1] else text) + " " * int(has[2])

    result = audit(pd.DataFrame({"text": map(styled, reviews.texts, reviews.labels), "label": reviews.labels}))
    assert len(result.source_cues) == 3
    assert "shortcut" not in {finding.verdict for finding in result.findings}
    assert all(title in repr(result).splitlines()[0] for title in result.source_cues)
