"""The teacher, the threshold, the choice among the candidates and the round of proof."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
from scipy.special import softmax
from transformers import pipeline

from msft_trainer import fix
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.metrics import Precision, Recall, auc, classifier_metric
from msft_trainer.evaluation.thresholds import Floor, Scores, best_offsets
from msft_trainer.fixing.aim import Aim
from msft_trainer.fixing.arguments import FixArguments
from msft_trainer.fixing.candidates import CrossFitted, Judged
from msft_trainer.fixing.teacher import Seen, Teacher
from msft_trainer.models.classifier import Classifier
from msft_trainer.runs.operating_point import save_with_offsets
from msft_trainer.targets import SingleLabel

TRAIN, LOGS = tiny.planted(), tiny.planted(count=400, agreement=0.1, seed=1)
TRUTH = dict(LOGS.to_numpy())
AIM = Aim.of(SingleLabel(["no", "yes"]), FixArguments())


@pytest.fixture
def flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny.fix_flags(tmp_path) | {"encoder": None, "leave": 1}


def fill_in(sheet, truth=TRUTH):
    rows = pd.read_csv(sheet.path)
    rows.assign(label=rows["text"].map(truth)).to_csv(sheet.path, index=False)


def accuracy(model, rows):
    classifier = Classifier(model)
    answers = classifier.target.spelt(classifier.outputs([rows["text"].tolist()]).argmax(axis=1))
    return (rows["label"] == answers).mean()


def rare_label(count, rng):
    """One row in ten has it. A row's score is normal about -1 without it, and about 1 with it."""
    labels = (rng.random(count) < 0.1).astype(int)
    logits = 2 * (2 * labels - 1 + rng.normal(size=count)) + np.log(0.1 / 0.9)
    return Scores(np.outer(logits, (0, 1)), np.ones(count)), np.eye(2)[labels]


@pytest.mark.parametrize(
    ("metric", "floors", "threshold"),
    [
        ("balanced_accuracy", [], 0.0),
        ("accuracy", [], 1.1),
        ("accuracy", [Floor(Recall(1), 0.95)], -0.64),
        ("balanced_accuracy", [Floor(Precision(1), 0.8)], 1.24),
    ],
)
def test_the_threshold_is_where_two_normal_curves_put_it(metric, floors, threshold):
    rng = np.random.default_rng(0)
    (labelled, labels), (traffic, _) = rare_label(10_000, rng), rare_label(4_000, rng)
    without, with_label = best_offsets(classifier_metric(metric, labels), floors, labelled, labels, traffic)
    assert (without - with_label - np.log(0.1 / 0.9)) / 2 == pytest.approx(threshold, abs=0.25)


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_offsets_are_folded_into_a_stock_head(architecture, tmp_path):
    tiny.model(architecture).save_pretrained(tmp_path / "old")
    tiny.tokenizer().save_pretrained(tmp_path / "old")
    texts = [LOGS["text"].tolist()]
    save_with_offsets(str(tmp_path / "old"), np.array([0.0, 2.0]), [texts[0][:200]], tmp_path / "new")
    logits = np.log(Classifier(str(tmp_path / "old")).outputs(texts)[200:220])
    stock = pipeline("text-classification", str(tmp_path / "new"), device="cpu")(texts[0][200:220])
    assert [each["score"] for each in stock] == pytest.approx(
        softmax(logits + np.array([0, 2]), axis=1)[:, 1], abs=0.02
    )


def test_the_folds_do_not_vouch_for_a_finished_model_that_is_worse_than_they_are():
    labels = np.eye(2)[[0, 0, 1, 1]]
    fitted = CrossFitted(AIM, labels, np.ones(4), np.arange(4) % 2, np.ones(4))
    three_right, two_right = np.eye(2)[[0, 1, 1, 1]], np.eye(2)[[1, 1, 1, 1]]
    assert fitted.no_better_than(Judged(three_right, three_right), labels).outputs is three_right
    assert fitted.no_better_than(Judged(three_right, three_right), two_right).outputs is two_right


def test_the_teacher_learns_what_the_old_model_lacks_and_stands_back_from_a_better_one():
    rng = np.random.default_rng(0)
    labels = np.eye(2)[rng.integers(2, size=400)]
    vectors = rng.normal(size=(400, 20)) + 1.5 * labels @ np.eye(2, 20)

    def taught(old_outputs, vectors):
        rows = Seen(vectors, old_outputs)
        labelled, others = np.arange(60), np.arange(60, 400)
        return Teacher(rows.take(others), None).soft_labels(rows.take(labelled), labels[labelled], np.ones(60))

    assert auc(labels[60:], taught(softmax(rng.normal(size=(400, 2)), axis=1), vectors)) > 0.85
    of_a_perfect_model = taught(0.8 * labels + 0.1, rng.normal(size=(400, 20)))
    assert of_a_perfect_model is None or auc(labels[60:], of_a_perfect_model) > 0.99


def test_the_first_command_caches_the_teachers_vectors_and_the_second_learns_from_it(flags, monkeypatch):
    flags["teacher"] = fix(TRAIN, output_dir="teacher", **flags | {"leave": None}).model_dir
    fill_in(fix(TRAIN, production=LOGS[["text"]], rows_to_label=30, **flags).sheet)
    vectors = {path: path.read_bytes() for path in Path("fixed/vectors").iterdir()}
    result = fix(TRAIN, production=LOGS[["text"]], **flags)
    assert (len(vectors), {path: path.read_bytes() for path in vectors}) == (1, vectors)
    assert "taught" in result.method
    assert accuracy(result.model_dir, LOGS) > accuracy(result.other_model_dir, LOGS) + 0.2

    monkeypatch.setattr("msft_trainer.fixing.classifiers.train_model", None)  # Another aim needs no training.
    cautious = fix(TRAIN, production=LOGS[["text"]], min_recall={"bad": 0.95}, **flags)
    answers = pipeline("text-classification", cautious.model_dir, device="cpu")(
        LOGS.query("label == 'bad'")["text"].tolist()
    )
    assert np.mean([each["label"] == "bad" for each in answers]) >= 0.9


def test_an_unproven_model_gets_a_second_sheet_that_judges_that_very_model(flags, monkeypatch):
    del flags["leave"]
    fill_in(fix(TRAIN, production=LOGS[["text"]], **flags).sheet)
    with monkeypatch.context() as patch:
        patch.setattr("msft_trainer.fixing.run.outcome_of", lambda *_, **__: "unproven")
        first = fix(TRAIN, production=LOGS[["text"]], **flags)
    weights = Path("fixed/model/model.safetensors").read_bytes()
    asked = pd.read_csv(first.sheet.path)["text"].tolist()
    old, new = (Classifier(each).outputs([asked]).argmax(axis=1) for each in (first.other_model_dir, first.model_dir))
    assert (first.sheet.is_for_proof, len(asked), (old != new).sum()) == (True, 50, 45)

    fill_in(first.sheet)
    second = fix(TRAIN, production=LOGS[["text"]], **flags)
    gain = second.differences["production"]
    assert (second.outcome, second.production.is_proof, gain.gain.rows, gain.level) == ("better", True, 50, 0.975)
    assert Path("fixed/model/model.safetensors").read_bytes() == weights
    assert json.loads(Path("fixed/fix-earlier-1.json").read_text())["outcome"] == "unproven"


def test_a_model_without_a_training_file_gains_a_label_and_a_misspelling_is_refused(flags):
    own = fix(TRAIN, output_dir="own", **flags).model_dir
    del flags["model_name_or_path"], flags["leave"]
    logs = tiny.planted(count=300, seed=1)
    logs.loc[::3, ["text", "label"]] = [
        (f"yo yo {text.split()[0]} dude {'yo ' * (row % 9)}", "chat") for row, text in logs["text"][::3].items()
    ]
    with pytest.raises(UsageError, match="--new_labels"):
        fix(production=logs, trained_model=own, new_labels="chta", **flags)
    result = fix(production=logs, trained_model=own, new_labels="chat", **flags)
    assert (result.outcome, Classifier(result.model_dir).target.names) == ("better", ["bad", "good", "chat"])
    assert accuracy(result.model_dir, logs) > 0.85


def test_a_word_that_is_both_named_and_found_is_treated_once(flags):
    del flags["leave"]
    result = fix(tiny.planted(count=200), production=LOGS[:60], shortcuts=["honestly"], **flags)
    assert [each.verdict for each in (*result.treated, *result.tried) if "honestly" in each.words] == ["named"]


def test_a_stock_model_with_one_logit_is_mended_as_it_is(flags):
    base = flags.pop("model_name_or_path")
    tiny.model(num_labels=1).save_pretrained(base)
    train, logs = (rows.replace({"bad": "0", "good": "1"}) for rows in (TRAIN, LOGS))
    result = fix(train, production=logs[:100], trained_model=base, **flags)
    assert (result.target, Classifier(result.model_dir).config.num_labels) == ("binary_classification", 1)
    assert accuracy(result.model_dir, logs[100:]) > 0.7
