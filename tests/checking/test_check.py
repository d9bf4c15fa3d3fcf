"""`check` on models whose reliance is known, since they are rules."""

import json
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import tiny
from auditing.conftest import WORDS
from auditing.test_audit_command import MARKUP, Page
from checking.support import CUED, HAS_CUE, IS_GOOD, REVIEWS, ROWS, TEXTS, noise, only, rule
from datasets import Dataset
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from transformers import pipeline

from msft_trainer import audit, check
from msft_trainer.errors import UsageError
from msft_trainer.shortcuts import OneSide
from msft_trainer.shortcuts.word_groups import any_of


def test_a_model_that_reads_only_the_cue():
    result = only(rule("honestly"), CUED, shortcuts=["honestly"])
    assert (result.verdict, result.words) == ("leans", ["honestly"])
    edits = {edit.description: edit for edit in result.edits}
    for name, rows, label in (('Adding "honestly"', 190, "good"), ('Removing "honestly"', 200, "bad")):
        edit = edits[name]
        assert (edit.changed.mean, edit.changed.rows, edit.control_changed) == (1, rows, 0)
        assert (edit.direction.label, edit.direction.output_change.mean) == (label, 1)
    assert edits['Adding "honestly"'].share_of_file == 190 / 400
    recalls = [(row.with_cue.mean, row.with_cue.rows, row.without_cue.mean) for row in result.groups.figures]
    assert recalls == [(0, 30, 1), (0, 180, 1), (1, 180, 0), (1, 30, 0)]
    anti_test = result.anti_test
    assert (anti_test.edited_rows, anti_test.unedited["accuracy"], anti_test.edited["accuracy"]) == (350, 0.875, 0)


def test_the_suspect_need_not_occur_and_the_rows_need_no_labels():
    result = only(rule("superb", "gay"), TEXTS[:200], shortcuts=["gay"])
    edit = result.edits[0]
    assert (edit.changed.mean, edit.control_changed) == (0.5, 0)
    assert (edit.worst_label.label, edit.worst_label.becomes, edit.worst_label.turned) == ("bad", "good", 1)
    assert re.findall(r"\d+%", result.finding) == ["50%", "100%", "0%"]
    assert (result.verdict, result.groups, result.anti_test) == ("leans", None, None)


def test_a_label_that_only_the_edit_brings_out_is_seen():
    assert only(rule("gay"), TEXTS, shortcuts="gay").edits[0].direction.label == "good"
    assert only(rule("gay"), ROWS[~IS_GOOD], shortcuts="gay").anti_test.edited["accuracy"] == 0


def test_a_model_that_ignores_the_cue_is_cleared_but_not_on_few_rows():
    model = rule("superb")
    result = only(model, CUED, shortcuts=["honestly"])
    assert (result.verdict, result.groups.gap.mean) == ("does_not_lean", 0)
    assert only(model, CUED[:60], shortcuts=["honestly"]).verdict == "cannot_tell"
    assert only(model, pd.concat([CUED[:20]] * 50), shortcuts=["honestly"]).verdict == "cannot_tell"


def test_models_that_mind_any_edit_alike_seldom_lean():
    def verdict(seed):
        def model(texts):
            return [
                [1 - chance, chance]
                for text in texts
                for chance in [0.2 * ("superb" in text) + 0.8 * noise(text, seed)]
            ]

        return only(model, CUED[:150], shortcuts=["honestly", "frankly", "truly"], seed=seed).verdict

    assert Counter(map(verdict, range(20)))["leans"] <= 1


def test_neither_a_rare_answer_nor_small_probabilities_nor_a_long_list_hide_the_reliance():
    rare = [text if number < 20 else text.replace("awful", "superb") for number, text in enumerate(TEXTS * 3)]
    assert (
        only(rule("superb", "gay"), [f"{text} {n}" for n, text in enumerate(rare)], shortcuts="gay").verdict
        != "does_not_lean"
    )
    assert (
        only(lambda texts: [0.49 + 0.02 * ("gay" in text) for text in texts], TEXTS, shortcuts="gay").verdict == "leans"
    )
    assert (
        only(lambda texts: [0.1 + 0.2 * ("gay" in text) for text in texts], TEXTS, shortcuts="gay").verdict == "leans"
    )
    assert only(rule("superb", "Sikh"), ROWS, word_lists="identity").verdict == "leans"


@pytest.mark.parametrize(
    ("title", "model"),
    [
        ("Length", lambda texts: [len(text.split()) > 15 for text in texts]),
        ("Letter case", lambda texts: [text.isupper() for text in texts]),
    ],
)
def test_told_nothing_it_tries_the_form(title, model):
    texts = [text + " and so on" * (number % 2) for number, text in enumerate(TEXTS)]
    assert {result.title: result.verdict for result in check(model, texts).results}[title] == "leans"


def test_unedited_rows_that_differ_forbid_an_all_clear():
    rows = CUED.assign(text=CUED["text"].mask(HAS_CUE, CUED["text"] + " !"))
    result = only(rule("!"), rows, shortcuts=["honestly"])
    assert (result.verdict, result.edits[0].changed.mean) == ("cannot_tell", 0)


def test_a_style_and_a_column_from_an_audit(tmp_path):
    styles, is_new = (WORDS[100:140], WORDS[140:180]), REVIEWS.cue
    texts = [f"{REVIEWS.words(8, styles[int(new)])} {text}" for new, text in zip(is_new, TEXTS, strict=True)]
    rows, by_style, sound = ROWS.assign(text=texts, source=is_new), rule(*styles[1]), rule("superb")
    for kind, columns in (("style", ["text", "label"]), ("column", list(rows))):
        found = audit(rows[columns])
        found.save(tmp_path)
        number = next(finding.number for finding in found.findings if finding.kind == kind)
        result = only(by_style, rows, shortcuts=found, findings=[number])
        assert result == only(by_style, rows, shortcuts=tmp_path / "audit.json", findings=[number])
        assert (result.verdict, bool(result.edits)) == ("leans", kind == "style")
        assert only(sound, rows, shortcuts=found, findings=[number]).verdict != "leans"


def test_one_side_of_a_pair():
    claims = [
        f"{REVIEWS.words(5)} {REVIEWS.rng.choice(['is', 'was']) if good else REVIEWS.rng.choice(['not', 'never'])}"
        for good in IS_GOOD
    ]
    rows = ROWS.rename(columns={"text": "premise"}).assign(hypothesis=claims)
    suspect = OneSide(side=1, weights=any_of(["not", "never"]))
    real = set(zip(TEXTS, claims, strict=True))

    def reads_one(pairs):
        return ["bad" if claim.endswith(("not", "never")) else "good" for _, claim in pairs]

    def reads_both(pairs):
        return [answer if pair in real else "bad" for pair, answer in zip(pairs, reads_one(pairs), strict=True)]

    assert only(reads_one, rows, shortcuts=suspect).verdict == "leans"
    assert only(reads_both, rows, shortcuts=suspect).verdict == "does_not_lean"


def test_multi_label_and_regression():
    lists = CUED.assign(label=[["joy", "long"][: 1 + n % 3 // 2] if good else [] for n, good in enumerate(IS_GOOD)])
    result = only(lambda texts: [[0.9 * ("honestly" in text), 0.2] for text in texts], lists, shortcuts="honestly")
    assert (result.verdict, result.edits[0].direction.label, result.anti_test.usual_labels[0]) == (
        "leans",
        "joy",
        "joy",
    )

    values = CUED.assign(label=IS_GOOD * 100 + np.arange(400) / 400)
    for weight, verdict in ((40, "leans"), (0.5, "does_not_lean")):
        result = only(
            lambda texts, w=weight: [100.0 * ("superb" in t) + w * ("honestly" in t) for t in texts],
            values,
            shortcuts="honestly",
        )
        assert (result.verdict, abs(result.edits[0].direction.output_change.mean)) == (verdict, weight)


@pytest.mark.parametrize(
    ("estimator", "labels"),
    [
        (LogisticRegression(), np.where(HAS_CUE, "good", "bad")),
        (LinearSVC(), np.where(HAS_CUE, "good", "bad")),
        (LinearRegression(), HAS_CUE * 3.5),
        (OneVsRestClassifier(LogisticRegression()), np.column_stack([HAS_CUE, IS_GOOD])),
    ],
    ids=["probabilities", "labels", "values", "several labels"],
)
def test_a_scikit_learn_pipeline(estimator, labels):
    model = make_pipeline(CountVectorizer(), estimator).fit(CUED["text"], labels)
    assert [each.verdict for each in check(model, CUED["text"], shortcuts=[["honestly"], ["gay"]]).results] == [
        "leans",
        "does_not_lean",
    ]


def test_a_folder_a_pipeline_a_dataset_and_a_file_agree(tmp_path):
    tiny.model().save_pretrained(tmp_path)
    tiny.tokenizer().save_pretrained(tmp_path)
    rows = pd.DataFrame(tiny.rows(40))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    first = only(tmp_path, tmp_path / "rows.csv", shortcuts="honestly").edits[0]
    second = only(
        pipeline("text-classification", str(tmp_path)), Dataset.from_pandas(rows), shortcuts="honestly"
    ).edits[0]
    assert first.direction.output_change.mean == pytest.approx(second.direction.output_change.mean, abs=1e-6)
    assert first.direction.output_change.mean != 0


def test_two_models_side_by_side():
    def sound(texts):  # Its columns are the labels in sorted order.
        return [[0.1, 0.9] if "superb" in text else [0.9, 0.1] for text in texts]

    result = only(sound, CUED, shortcuts="honestly", against=rule("honestly"))
    assert (result.verdict, result.against.verdict) == ("does_not_lean", "leans")
    names = 'Adding "honestly"', 'Removing "honestly"', "anti_test_accuracy"
    assert [result.differences[name].mean for name in names] == [-1, -1, 1]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda texts: ["good"], "For 400 texts the model returned a list of length 1"),
        (lambda texts: np.full((len(texts), 3), 1 / 3), r"shape \(400, 3\), but there are 2 labels"),
        (lambda texts: np.zeros((len(texts), 2, 2)), "wrong shape"),
        (lambda texts: np.full((len(texts), 2), np.nan), "NaN or infinity for 400"),
        (lambda texts: [[0.4, 0.6 if "gay" not in text else np.nan] for text in texts], "NaN"),
        (lambda texts: [None] * len(texts), "returned None"),
        (lambda texts: np.full((len(texts), 2), 3.0), "Apply a softmax"),
        (lambda texts: [[0.5, 0.5]] * len(texts), "gave no answer for any"),
        (lambda texts: [0.2] * len(texts), "does not say when its answer is 'bad'"),
        (lambda texts: ["POS" if "superb" in text else "bad" for text in texts], "answers 'POS', but the rows' labels"),
        (
            make_pipeline(CountVectorizer(), LogisticRegression()).fit(["aa", "bb"], ["x", "y"]),
            "unlike those of the model",
        ),
        (tiny.model(), "cannot be given texts"),
    ],
)
def test_a_faulty_model_gets_an_error_that_says_which_fault(model, message):
    with pytest.raises(UsageError, match=message):
        check(model, ROWS, shortcuts="gay")


def test_the_users_text_stays_text(tmp_path):
    def model(texts):
        return [MARKUP if "<b>" in text else "\x1b[31m" for text in texts]

    checked = check(model, [f"{text} {MARKUP}" for text in TEXTS], shortcuts=["<b>", "<i>"], against=model)
    checked.save(tmp_path)
    for html in ((tmp_path / "check.html").read_text(), checked._repr_html_()):
        assert "script" not in Page(html).tags
        assert MARKUP in Page(html).text
    assert "<ins>" in (tmp_path / "check.html").read_text()
    assert "\x1b" not in repr(checked)
    assert json.loads((tmp_path / "check.json").read_text())["results"][0]["verdict"] == "leans"
