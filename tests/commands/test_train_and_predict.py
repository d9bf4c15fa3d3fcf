import json
import shutil
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from transformers import pipeline

from msft_trainer import Plan
from msft_trainer.cli.flags import parse_settings
from msft_trainer.models.classifier import Classifier
from msft_trainer.runs.arguments import DataArguments, ModelArguments
from msft_trainer.runs.splits import Splits
from msft_trainer.targets import SingleLabel

pytestmark = pytest.mark.usefixtures("reviews")
FILES = "--train_file train.csv --test_file test.csv --anti_test_file anti.csv"


@pytest.fixture
def train(base_model):
    return f"train --model_name_or_path {base_model} --learning_rate 0.02 --num_train_epochs 2 --disable_tqdm true"


def results(folder):
    return json.loads(Path(folder, "all_results.json").read_text())


def same_model(first, second):
    one, other = (load_file(f"{folder}/model.safetensors") for folder in (first, second))
    return all(torch.equal(one[name], other[name]) for name in one)


def test_scores_by_hand():
    labels, predictions = np.repeat([0, 0, 1], 10), np.repeat([0, 1, 0, 1], [15, 5, 2, 8])
    assert SingleLabel("ab").score(labels, predictions, groups=np.repeat([0, 1, 1], 10)) == pytest.approx(
        {
            "accuracy": 23 / 30,
            "macro_f1": (30 / 37 + 16 / 23) / 2,
            "weighted_f1": (2 * 30 / 37 + 16 / 23) / 3,
            "majority_accuracy": 2 / 3,
            "majority_macro_f1": 0.4,
            "worst_group_accuracy": 0.5,
            "group_balanced_accuracy": (1 + 0.5 + 0.8) / 3,
        }
    )


def test_train_then_predict_agree_with_each_other_and_with_a_stock_pipeline(train, msft, reviews, capsys):
    msft(f"{train} {FILES} --method stretch --alpha 2 --num_train_epochs 10 --output_dir out")
    assert "typical words" in capsys.readouterr().out
    msft("predict anti.csv --model_name_or_path out --output_dir labelled")
    labelled, figures = pd.read_csv("labelled/predictions.csv", dtype=str), results("out")
    assert list(labelled) == ["text", "label", "style", "prediction", "probability_0.4", "probability_1.0"]
    stock = pipeline("text-classification", "out")(reviews["anti"]["text"].tolist())
    assert labelled["prediction"].tolist() == [answer["label"] for answer in stock]
    assert figures["anti_accuracy"] == (labelled["prediction"] == labelled["label"]).mean()
    assert figures["anti_accuracy"] == json.loads(Path("labelled/predict_results.json").read_text())["accuracy"]
    assert figures["delta"] == figures["test_accuracy"] - figures["anti_accuracy"]
    assert figures["test_accuracy"] > 0.6
    assert Plan.load("out").label_names == ["0.4", "1.0"]


def test_every_format_trains_the_same_model_and_no_other_column_reaches_it(train, msft, reviews):
    frame = reviews["train"][["label", "text"]].assign(input_ids=7, labels="x", attention_mask=0)
    frame.to_csv("a.tsv", sep="\t", index=False)
    frame.to_json("a.jsonl", orient="records", lines=True)
    frame.to_parquet("a.parquet")
    Path("hub").mkdir()
    datasets.Dataset.from_pandas(frame).class_encode_column("label").to_parquet("hub/train.parquet")
    datasets.Dataset.from_parquet("hub/train.parquet").map(lambda _: {"label": -1}).to_parquet("hub/test.parquet")
    msft(f"{train} --method none --train_file train.csv --output_dir csv")
    for number, source in enumerate(
        ["train_file a.tsv", "train_file a.jsonl", "train_file a.parquet", "dataset_name hub"]
    ):
        msft(f"{train} --method none --{source} --output_dir out{number}")
        assert same_model("csv", f"out{number}")


def test_pairs_groups_and_evaluation_during_training(train, msft):
    flags = "--text_column_names text style --group_column_name STYLE --validation_file test.csv --eval_strategy epoch"
    msft(f"{train} {FILES} {flags} --method prior --method_options prior.tau=0.5 --output_dir out")
    log = json.loads(Path("out/trainer_state.json").read_text())["log_history"]
    assert [entry["epoch"] for entry in log if "eval_macro_f1" in entry] == [1, 2]
    assert Plan.load("out").counts.tolist() == [[8, 24], [24, 8]]
    assert json.loads(Path("out/checkpoint-8/msft_plan/run.json").read_text())["settings"]["prior.tau"] == 0.5


def test_lora_on_a_causal_model_reloads_with_its_labels(msft, tmp_path):
    tiny.save_pretrained("gpt", "gpt2")
    flags = "--model_name_or_path gpt --use_peft --lora_r 2 --learning_rate 0.03 --num_train_epochs 10 --bf16 false"
    msft(f"train {FILES} {flags} --method stretch --average_last_epochs 1 --output_dir out")
    assert not Path("out/model.safetensors").exists()
    msft("predict --test_file test.csv --model_name_or_path out --output_dir labelled --output_format jsonl")
    labelled = pd.read_json("labelled/predictions.jsonl", lines=True, dtype=False)
    # The last epoch was scored by the model in memory, so this shows that nothing was lost on the way to the disk.
    assert (labelled["prediction"] == labelled["label"]).mean() == results("out")["last_epochs_test_accuracy"] > 0.6


def test_predict_takes_an_adapter_from_elsewhere(base_model):
    net = tiny.model(num_labels=3)
    net.name_or_path = base_model
    adapter = get_peft_model(net, LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)).eval()
    adapter.save_pretrained("adapter")
    batch, _ = tiny.whole_batch(tiny.dataset())
    for bf16, tolerance in ((False, 1e-5), (True, 0.05)):
        probabilities = Classifier("adapter", bf16=bf16).outputs([list(tiny.dataset()["text"])])
        np.testing.assert_allclose(probabilities, adapter(**batch).logits.softmax(1).detach(), atol=tolerance)


def test_predict_keeps_every_row_and_text_stays_text(train, msft, refusal, base_model):
    msft(f"{train} --train_file train.csv --method none --output_dir out")
    Path("new.csv").write_text("id,text\n007,=1+1\n008,\n009,NA\n")
    msft("predict new.csv --model_name_or_path out --output_dir labelled")
    labelled = pd.read_csv("labelled/predictions.csv", dtype=str, keep_default_na=False)
    assert labelled[["id", "text"]].to_numpy().tolist() == [["007", "'=1+1"], ["008", ""], ["009", "NA"]]
    assert "already exists" in refusal("predict new.csv --model_name_or_path out --output_dir labelled")
    assert "not a trained classifier" in refusal(
        f"predict new.csv --model_name_or_path {base_model} --output_dir other"
    )


def test_a_run_is_never_overwritten_and_resumes_past_a_torn_checkpoint(train, msft, refusal):
    command = f"{train} {FILES} --method prior --save_steps 3"
    msft(f"{command} --output_dir whole")
    assert "holds a finished run" in refusal(f"{command} --output_dir whole")
    for step in (3, 6):
        shutil.copytree(f"whole/checkpoint-{step}", f"broken/checkpoint-{step}")
    Path("broken/checkpoint-6/trainer_state.json").write_text("{")
    assert "--resume_from_checkpoint last" in refusal(f"{command} --output_dir broken")
    msft(f"{command} --output_dir broken --resume_from_checkpoint last")
    assert same_model("whole", "broken")
    Path("whole/all_results.json").unlink()
    msft(f"{command} --output_dir whole --resume_from_checkpoint last")
    assert same_model("whole", "broken")


def test_scoring_the_last_epochs_does_not_change_the_model(train, msft):
    msft(f"{train} {FILES} --method none --bf16 false --num_train_epochs 3 --output_dir plain")
    msft(f"{train} {FILES} --method none --bf16 false --num_train_epochs 3 --average_last_epochs 2 --output_dir scored")
    log = json.loads(Path("scored/trainer_state.json").read_text())["log_history"]
    scores = {entry["epoch"]: entry["anti_accuracy"] for entry in log if "anti_accuracy" in entry}
    assert results("scored")["last_epochs_anti_accuracy"] == (scores[2] + scores[3]) / 2
    assert same_model("plain", "scored")


def test_findings_of_an_audit_equal_the_typed_shortcuts(train, msft):
    Path("audit.json").write_text(
        json.dumps({"format_version": 1, "findings": [{"shortcuts": ["yo"]}, {"shortcuts": ["honestly"]}]})
    )
    msft(f"{train} {FILES} --method erase --shortcuts_file audit.json --findings 2 --output_dir found")
    msft(f"{train} {FILES} --method erase --shortcuts honestly --output_dir typed")
    assert same_model("found", "typed")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Choose a --method"),
        ("--method stretch --alpha nan", "alpha must be a finite number"),
        ("--method prior --alpha 2", "stretch, which is not among the methods"),
        ("--method prior --method_options prior.tua=1", "Its options are: tau, core_share"),
        ("--method erase", "--shortcuts"),
        ("--method none --group_column_name source", "source"),
        ("--method none --max_seq_length 999", "the model has 64 positions"),
        ("--method none --model_name_or_path ./nowhere", "Cannot load the model"),
        ("--method none --use_peft --lora_target_modules q", "Choose from"),
        ("--method none --eval_strategy epoch", "--validation_file"),
        ("--method none --dataset_name maze/emotion_author", "one of --train_file and --dataset_name"),
        ("--method none --lerning_rate 1", "unrecognized arguments: --lerning_rate"),
    ],
)
def test_bad_flags_are_refused_and_leave_nothing(flags, message, train, refusal):
    assert message in refusal(f"{train} {FILES} --output_dir out {flags}")
    assert not list(Path().glob("out/*"))


def test_flags_override_a_config_and_a_misspelt_key_is_named(refusal):
    Path("recipe.yaml").write_text(
        "alpha: 2\nlearning_rate: 1e-4\nsave_strategy: no\nmethod: [prior, stretch]\nbf16: false"
    )
    settings = parse_settings("train", ["--alpha", "10", "--config", "recipe.yaml"])
    assert settings == {
        "alpha": 10,
        "learning_rate": 1e-4,
        "save_strategy": "no",
        "method": ["prior", "stretch"],
        "bf16": False,
    }
    Path("recipe.yaml").write_text("alfa: 2")
    assert "alfa" in refusal("train --config recipe.yaml")


def test_predict_remembers_the_pair_and_the_label_column(train, msft, refusal, reviews):
    reviews["train"].rename(columns={"label": "stars"}).to_csv("pairs.csv", index=False)
    columns = "--text_column_names text style --label_column_name stars"
    msft(f"{train} --train_file pairs.csv {columns} --method none --output_dir out")
    msft("predict pairs.csv --model_name_or_path out --output_dir remembered")
    msft(f"predict pairs.csv --model_name_or_path out {columns} --output_dir typed")
    for name in ("predictions.csv", "predict_results.json"):
        assert Path("remembered", name).read_text() == Path("typed", name).read_text()
    assert "Give as many" in refusal(
        "predict pairs.csv --model_name_or_path out --text_column_names text --output_dir x"
    )


def test_a_model_folder_without_a_tokenizer_is_refused(refusal):
    tiny.model().save_pretrained("bare")
    assert "holds no tokenizer" in refusal(f"train {FILES} --model_name_or_path bare --method none --output_dir out")
    assert "holds no tokenizer" in refusal("predict test.csv --model_name_or_path bare --output_dir out")


def test_spellings_of_one_group_value_are_one_group():
    Path("a.csv").write_text("text,label,source\na,0,Web\nb,1,web\nc,0, web\nd,1,1.0\ne,0,1.0\nf,1,1\ng,1,\n")
    splits = Splits.load(DataArguments(train_file="a.csv", group_column_name="source"))
    assert splits.groups("train").tolist() == ["web"] * 3 + ["1.0"] * 3 + ["(missing)"]


@pytest.mark.parametrize("architecture", ["bert", "distilbert", "gpt2"])
def test_dropout_reaches_every_dropout_layer(architecture, msft):
    tiny.save_pretrained("base", architecture)
    flags = "--train_file train.csv --model_name_or_path base --method none --max_steps 1 --output_dir out"
    msft(f"train {flags} --dropout 0.3")
    assert {module.p for module in Classifier("out").model.modules() if isinstance(module, torch.nn.Dropout)} == {0.3}


def test_only_the_default_model_loses_its_dropout():
    assert ModelArguments().dropout == 0
    assert ModelArguments(dropout=0.1).dropout == 0.1
    assert ModelArguments(model_name_or_path="another").dropout is None


def test_the_default_model_gives_way_to_a_multilingual_one_on_other_languages(monkeypatch, caplog):
    from msft_trainer.data.table import ReadOptions, as_table
    from msft_trainer.models.defaults import DEFAULT_MODEL, MULTILINGUAL_MODEL
    from msft_trainer.runs import recipe

    monkeypatch.setattr(recipe, "starting_config", str)
    monkeypatch.setattr(recipe, "saved_tokenizer", lambda name: tiny.tokenizer())
    for text, model in (("good beer , yo", DEFAULT_MODEL), ("good beer , good smell , muy", MULTILINGUAL_MODEL)):
        table = as_table(pd.DataFrame({"text": [text] * 2, "label": [0, 1]}), ReadOptions(), source="rows")
        assert recipe.Recipe.from_settings({"train_file": "x"}).able_to_read(table).model.model_name_or_path == model
    assert f"The model is {MULTILINGUAL_MODEL}" in caplog.text
