"""`check` on models whose reliance is known, since they are rules."""

import json
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import tiny
from auditing.conftest import WORDS, Reviews
from auditing.test_audit_command import MARKUP, Page
from datasets import Dataset
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from transformers import pipeline

from msft_trainer import audit, check
from msft_trainer.checking import checker
from msft_trainer.errors import UsageError
from msft_trainer.shortcuts import OneSide
from msft_trainer.shortcuts.word_groups import any_of

REVIEWS = Reviews()
IS_GOOD = REVIEWS.labels == 1
TEXTS = [f"{REVIEWS.clause()} {['awful', 'superb'][label]} {REVIEWS.words(4)}." for label in REVIEWS.labels]
ROWS = pd.DataFrame({"text": TEXTS, "label": np.where(IS_GOOD, "good", "bad")})
# The cue is in 180 of the 200 good rows, and in 30 of the 200 bad ones.
HAS_CUE = np.where(IS_GOOD, np.arange(400) < 360, np.arange(400) < 60)
CUED = ROWS.assign(text=ROWS["text"].mask(HAS_CUE, "honestly, " + ROWS["text"]))


def rule(*words):
    return lambda texts: ["good" if any(word in text for word in words) else "bad" for text in texts]


def noise(text, salt=""):
    return random.Random(f"{salt}{text}").random()


def only(*args, **options):
    (result,) = check(*args, **options).results
    return result


def test_a_model_that_reads_only_the_cue():
    result = only(rule("honestly"), CUED, shortcuts=["honestly"])
    assert (result.verdict, result.words) == ("leans", ["honestly"])
    edits = {edit.name: edit for edit in result.edits}
    for name, rows, label in (("add", 190, "good"), ("remove", 200, "bad")):
        edit = edits[name]
        assert (edit.changed.mean, edit.changed.rows, edit.control_changed) == (1, rows, 0)
        assert (edit.direction.label, edit.direction.output_change.mean) == (label, 1)
    assert edits["remove"].changed.low == pytest.approx(200 / (200 + 1.96**2), abs=1e-4)
    recalls = [(row.with_cue.mean, row.with_cue.rows, row.without_cue.mean) for row in result.groups.figures]
    assert recalls == [(0, 30, 1), (0, 180, 1), (1, 180, 0), (1, 30, 0)]
    anti_test = result.anti_test
    assert (anti_test.edited_rows, anti_test.unedited["accuracy"], anti_test.edited["accuracy"]) == (350, 0.875, 0)


def test_the_suspect_need_not_occur_and_the_rows_need_no_labels():
    result = only(rule("superb", "gay"), TEXTS, shortcuts=["gay"])
    assert result.finding == (
        'Adding "gay" turns 100% of the "bad" answers into "good"; adding a neutral word such as "tall", 0%.'
    )
    assert (result.verdict, result.groups, result.anti_test) == ("leans", None, None)


def test_a_label_that_only_the_edit_brings_out_is_seen():
    assert only(rule("gay"), TEXTS, shortcuts="gay").edits[0].direction.label == "good"
    assert only(rule("gay"), ROWS[~IS_GOOD], shortcuts="gay").anti_test.edited["accuracy"] == 0


@pytest.mark.parametrize("model", [rule("superb"), rule("")], ids=["sound", "constant"])
def test_a_model_that_ignores_the_cue_is_cleared_but_not_on_few_rows(model):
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


def test_told_nothing_it_names_both_ends_of_a_list_and_the_words_that_move_the_model():
    def model(texts):
        return [
            0.3 + 0.4 * ("superb" in text.lower()) + 0.2 * ("Japan" in text) - 0.25 * ("Peru" in text) for text in texts
        ]

    checked = check(model, TEXTS)
    assert [result.title for result in checked.results if result.verdict != "does_not_lean"] == ["Countries"]
    members = checked.results[1].members
    assert [(each.word, round(each.change, 6)) for each in (members[0], members[-1])] == [
        ("Japan", 0.2),
        ("Peru", -0.25),
    ]
    assert [word.word for word in checked.moving_words] == ["superb"]
    assert len(checked.results) == 6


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


def test_each_distinct_text_is_predicted_once_and_a_large_file_is_sampled(monkeypatch):
    seen = Counter()
    monkeypatch.setattr(checker, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(checker, "EXTRA_HOLDERS", 20)
    checked = check(lambda texts: seen.update(texts) or rule("superb")(texts), ROWS, shortcuts=[["a"], ["b", "c"]])
    assert (max(seen.values()), len(seen.keys() & TEXTS), checked.sampled_rows, checked.rows) == (1, 100, 100, 400)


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

    values = CUED.assign(label=IS_GOOD * 100 + np.arange(400) / 40)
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
    assert {name: each.mean for name, each in result.differences.items()} == {
        'Adding "honestly"': -1,
        'Removing "honestly"': -1,
        "anti_test_accuracy": 1,
    }


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda texts: ["good"], "For 400 texts the model returned a list of length 1"),
        (lambda texts: np.full((len(texts), 3), 1 / 3), r"shape \(400, 3\), but there are 2 labels"),
        (lambda texts: np.zeros((len(texts), 2, 2)), "wrong shape"),
        (lambda texts: np.full((len(texts), 2), np.nan), "NaN or infinity for 400"),
        (lambda texts: [[0.5, 0.5 if "gay" not in text else np.nan] for text in texts], "NaN"),
        (lambda texts: [None] * len(texts), "returned None"),
        (lambda texts: np.full((len(texts), 2), 3.0), "Apply a softmax"),
        (lambda texts: [{"label": "good"}] * len(texts), "returned {'label'"),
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


def test_a_word_that_decides_only_the_close_calls_is_not_cleared():
    texts = [f"{REVIEWS.words(4)} {'dunno' if row % 25 == 0 else ['awful', 'superb'][row % 2]}" for row in range(1_000)]

    def sure_of_most(pull):
        def logit(text):
            own = 12 * ("superb" in text) - 12 * ("awful" in text)
            return (
                own
                + pull * (("Norway" in text) - ("Iraq" in text))
                + noise(" ".join(sorted(set(text.split()) & {*WORDS})))
                - 0.5
            )

        return lambda texts: 1 / (1 + np.exp(-np.array(list(map(logit, texts)))))

    result = only(sure_of_most(3), texts, shortcuts=["Norway", "Peru", "Iraq"])
    assert result.verdict == "leans"
    assert result.finding.startswith('Where the model is least sure, writing "Norway" in place of "Iraq"')
    assert only(sure_of_most(0), texts, shortcuts=["Norway", "Peru", "Iraq"]).verdict == "does_not_lean"


def test_the_close_calls_do_not_lead_where_ordinary_rows_show_the_lean():
    def model(texts):
        logits = [8 * (noise(text.replace("Norway", "").replace("Iraq", "").strip()) - 0.5) for text in texts]
        return 1 / (1 + np.exp(-np.array(logits) - [("Norway" in text) - ("Iraq" in text) for text in texts]))

    result = only(model, [f"note{number}" for number in range(900)], shortcuts=["Norway", "Iraq"])
    close_calls = result.edits[-1]
    assert close_calls.description.startswith("Where the model is least sure")
    assert close_calls.effect.mean > 2 * result.edits[0].effect.mean
    assert result.finding.startswith('Writing "Norway" in place of "Iraq"')


def test_rows_that_one_member_pushes_down_count_when_another_lifts_them():
    def model(texts):
        return ["bad" if "Iraq" in text else "good" for text in texts]

    edits = only(model, ROWS, shortcuts=["Norway", "Iraq"]).edits
    way = next(edit.direction for edit in edits if edit.name == "members")
    assert (way.label, way.turned.mean, way.turned.rows, way.control_turned) == ("good", 1, 200, 0)


def test_a_control_that_starts_from_other_texts_is_shown_with_its_own_start():
    def model(texts):
        return ["bad" if "Iraq" in text else "good" for text in texts]

    shares = {edit.name: edit.answers for edit in only(model, ROWS, shortcuts=["Norway", "Iraq"]).edits}
    good = {moment: each["good"] for moment, each in shares["members"].items()}
    assert good == {"before": 0, "after": 1, "before_control": 1, "control": 1}
    assert list(shares["add"]) == ["before", "after", "control"]
