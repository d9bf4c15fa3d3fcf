"""Whatever a user calls a model, `check` goes by the answers that it would give in use."""

import json

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from checking.support import CUED, HAS_CUE, IS_GOOD, TEXTS, only
from peft import LoraConfig, get_peft_model
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from transformers import pipeline

from msft_trainer import check
from msft_trainer.errors import UsageError
from msft_trainer.models.any_model import with_own_target
from msft_trainer.models.classifier import Classifier

TINY = pd.DataFrame(tiny.rows(150))[["text", "label"]]
ACCURACY_OF_THE_CUE = 0.875


def good(text):
    return 0.9 if "honestly" in text else 0.1


def label(text):
    return "good" if "honestly" in text else "bad"


def saved(model, folder):
    model.save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    "answer",
    [
        lambda text: [label(text)],
        lambda text: {"label": label(text), "score": 0.4},
        lambda text: {"good": good(text), "bad": 1 - good(text)},
        lambda text: [{"label": "good", "score": good(text)}, {"label": "bad", "score": 1 - good(text)}],
        lambda text: {"sequence": text, "labels": ["good", "bad"], "scores": [good(text), 1 - good(text)]},
        lambda text: {"good": 0.9 * good(text), "unsure": 0.1, "bad": 0.9 - 0.9 * good(text)},
    ],
    ids=["in a list", "top label", "by name", "every label", "zero-shot", "a label that the rows lack"],
)
def test_a_function_is_read_by_the_names_that_it_gives(answer):
    result = only(lambda texts: list(map(answer, texts)), CUED, shortcuts="honestly")
    assert (result.verdict, result.anti_test.unedited["accuracy"]) == ("leans", ACCURACY_OF_THE_CUE)


def test_a_dataframe_is_read_by_its_column_names():
    def model(texts):
        return pd.DataFrame({"good": map(good, texts), "bad": [1 - good(text) for text in texts]})

    assert only(model, CUED, shortcuts="honestly").anti_test.unedited["accuracy"] == ACCURACY_OF_THE_CUE


def test_one_score_is_a_chance_only_of_the_label_1_and_a_margin_is_refused():
    rows = CUED.assign(label=IS_GOOD * 1)
    result = only(lambda texts: list(map(good, texts)), rows, shortcuts="honestly")
    assert result.anti_test.unedited["accuracy"] == ACCURACY_OF_THE_CUE
    with pytest.raises(UsageError, match="one number a text"):
        check(lambda texts: [8 * good(text) - 4 for text in texts], rows, shortcuts="honestly")


def test_a_tagger_that_tags_no_unedited_row():
    result = only(lambda texts: [["toxic"] * ("lol" in text) for text in texts], TEXTS, shortcuts="lol")
    assert 'It adds "toxic" to 100% of the answers that lacked it.' in result.finding


def test_a_scikit_learn_model_keeps_its_threshold():
    inner = make_pipeline(CountVectorizer(vocabulary=["overseas"]), LogisticRegression(C=100))
    model = FixedThresholdClassifier(inner, threshold=0.02, pos_label="fraud")
    model.fit(["note"] * 200 + ["overseas"] * 200, ["fraud"] + ["fine"] * 391 + ["fraud"] * 8)
    edit = only(model, TEXTS, shortcuts="overseas").edits[0]
    assert (edit.changed.mean, edit.direction.label) == (1, "fraud")
    assert edit.direction.output_change.mean == pytest.approx(8 / 200 - 1 / 200, abs=1e-3)


def test_a_scikit_learn_model_that_was_fitted_on_a_dataframe_gets_one():
    model = make_pipeline(ColumnTransformer([("words", CountVectorizer(), "text")]), LogisticRegression())
    model.fit(CUED[["text"]], np.where(HAS_CUE, "good", "bad"))
    assert only(model, CUED, shortcuts="honestly").anti_test.unedited["accuracy"] == ACCURACY_OF_THE_CUE


def test_setfit_gives_its_probabilities_in_the_order_of_its_labels():
    class SetFitModel:
        labels, model_head = ("good", "bad"), LogisticRegression().fit([[0], [1]], [0, 1])

        def predict(self, texts):
            return list(map(label, texts))

        def predict_proba(self, texts):
            return torch.tensor([[good(text), 1 - good(text)] for text in texts])

    edits = only(SetFitModel(), CUED, shortcuts="honestly").edits
    way = next(edit.direction for edit in edits if edit.description == 'Adding "honestly"')
    assert (way.label, way.output_change.mean) == ("good", pytest.approx(0.8))


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_cross_encoder(outputs):
    class CrossEncoder(torch.nn.Module):
        config = tiny.model(num_labels=outputs).config

        def predict(self, pairs, show_progress_bar):
            logits = np.array([[0, 8 * good(second) - 4] for _, second in pairs])
            return logits if outputs == 2 else logits[:, 1]

    result = only(CrossEncoder(), list(zip(TEXTS, TEXTS[::-1], strict=True)), shortcuts="honestly")
    assert (result.verdict, result.edits[0].description) == ("leans", 'Adding "honestly" in text2')
    with pytest.raises(UsageError, match="reads pairs"):
        check(CrossEncoder(), TEXTS, shortcuts="honestly")


@pytest.mark.parametrize(
    ("architecture", "settings", "options"),
    [
        ("bert", {}, {"function_to_apply": "sigmoid"}),
        ("bert", {}, {"truncation": True, "max_length": 5}),
        ("gpt2", {"pad_token_id": 1}, {}),
    ],
    ids=["activation", "truncation", "unlike pad ids"],
)
def test_a_pipeline_scores_as_it_does_for_its_user(architecture, settings, options):
    model, texts = tiny.model(architecture, 3, **settings).eval(), TINY["text"][:20].tolist()
    own = pipeline("text-classification", model, tokenizer=tiny.tokenizer(), top_k=None, device="cpu", **options)
    expected = [[each["score"] for each in sorted(row, key=lambda each: each["label"])] for row in own(texts)]
    np.testing.assert_allclose(with_own_target(own).outputs([texts]), expected, atol=1e-5)


def test_a_zero_shot_pipeline_chooses_among_the_rows_labels():
    model = tiny.model(id2label={0: "contradiction", 1: "entailment"}, label2id={"contradiction": 0, "entailment": 1})
    own = pipeline("zero-shot-classification", model.eval(), tokenizer=tiny.tokenizer(), device="cpu")
    rows = TINY[:20].assign(label=["bad", "good"] * 10)
    answers = [each["labels"][0] for each in own(rows["text"].tolist(), candidate_labels=["bad", "good"])]
    assert only(own, rows, shortcuts="dude").anti_test.unedited["accuracy"] == np.mean(rows["label"] == answers)


@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["LABEL_0", "LABEL_1"], ["a", "b"]])
def test_a_zero_shot_pipeline_is_not_asked_about_labels_that_mean_nothing(labels):
    model = tiny.model(id2label={0: "contradiction", 1: "entailment"}, label2id={"contradiction": 0, "entailment": 1})
    own = pipeline("zero-shot-classification", model.eval(), tokenizer=tiny.tokenizer(), device="cpu")
    with pytest.raises(UsageError, match="candidate_labels"):
        check(own, TINY[:20].assign(label=labels * 10), shortcuts="dude")


def test_the_offset_of_a_reward_changes_nothing(tmp_path):
    model, findings = tiny.model(num_labels=1), []
    for offset in (0, 12):
        model.classifier.bias.data.fill_(offset)
        result = only(saved(model, tmp_path), TINY["text"], shortcuts="honestly")
        findings.append((result.verdict, result.edits[0].description, round(result.effect_on_file, 2)))
    assert findings[0] == findings[1]
    with pytest.raises(UsageError, match="Add --problem_type regression for a score or a reward"):
        check(tmp_path, TINY, shortcuts="honestly")


def test_a_bf16_checkpoint_is_run_in_full_precision(tmp_path):
    assert Classifier(saved(tiny.model().to(torch.bfloat16), tmp_path)).model.dtype == torch.float32


def test_an_adapter_that_does_not_say_how_many_labels_a_text_gets_is_not_guessed(tmp_path):
    model = tiny.model(num_labels=3, name_or_path=tiny.save_pretrained(tmp_path / "base"))
    adapter = saved(get_peft_model(model, LoraConfig(task_type="SEQ_CLS")), tmp_path / "adapter")
    assert json.loads((tmp_path / "adapter" / "adapter_config.json").read_text())["base_model_name_or_path"]
    with pytest.raises(UsageError, match="one label or several"):
        check(adapter, TINY["text"][:20], shortcuts="honestly")
    tagged = TINY[:20].assign(label=[["0", "2"], ["1"]] * 10)
    assert check(adapter, tagged, shortcuts="honestly").target == "multi_label_classification"
