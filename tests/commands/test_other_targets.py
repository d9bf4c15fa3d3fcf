"""Label lists, measurements and a checkpoint's own labels, through the commands."""

import json
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import tiny
from safetensors.torch import load_file
from transformers import AutoConfig, pipeline

from msft_trainer.runs.arguments import DataArguments
from msft_trainer.runs.splits import Splits
from msft_trainer.targets import MultiLabel, Regression, SingleLabel

pytestmark = pytest.mark.usefixtures("reviews")
TEXTS = [row["text"] for row in tiny.rows(12)]
LISTS = [["a"], ["a", "b"], ["b"], []] * 3
MARKS = [[1, 0], [1, 1], [0, 1], [0, 0]] * 3


@pytest.fixture
def train(base_model):
    return f"train --model_name_or_path {base_model} --method prior --max_steps 2 --disable_tqdm true"


def write(name, **columns):
    frame = pd.DataFrame({"text": TEXTS, **columns})
    frame.to_json(name, orient="records", lines=True) if name.endswith("jsonl") else frame.to_csv(name, index=False)
    return name


@pytest.mark.parametrize(
    ("name", "columns", "options"),
    [
        ("lists.jsonl", {"labels": LISTS}, {}),
        ("printed.csv", {"labels": LISTS}, {}),
        ("commas.csv", {"labels": list(map(", ".join, LISTS))}, {}),
        ("bars.csv", {"labels": list(map("|".join, LISTS))}, {}),
        ("slashes.csv", {"labels": list(map("/".join, LISTS))}, {"label_delimiter": "/"}),
        ("vectors.jsonl", {"labels": MARKS}, {}),
        ("columns.csv", dict(zip("ab", np.transpose(MARKS), strict=True)), {"label_column_names": ["a", "b"]}),
    ],
)
def test_every_way_to_write_label_lists_reads_alike(name, columns, options):
    splits = Splits.load(DataArguments(train_file=write(name, **columns), **options))
    assert (type(splits.target), splits.labels("train").tolist()) == (MultiLabel, MARKS)


@pytest.mark.parametrize(
    ("labels", "options", "kind"),
    [
        ([0.4, 0.6, 0.8, 1.0] * 3, {}, SingleLabel),
        ([0.4, 0.6, 0.8, 1.0] * 3, {"do_regression": True}, Regression),
        (["Food, drink", "Travel"] * 6, {}, SingleLabel),
    ],
)
def test_a_few_fractions_and_names_with_commas_stay_classes(labels, options, kind):
    assert type(Splits.load(DataArguments(train_file=write("rows.csv", label=labels), **options)).target) is kind


@pytest.mark.parametrize(
    ("labels", "flags", "column", "figure"),
    [
        (list(map(",".join, LISTS)), "", "probability_b", "micro_f1"),
        (["no", "yes"] * 6, "--problem_type binary_classification", "probability_yes", "auc"),
        ([0.5, 2, 3.25] * 4, "--do_regression", "prediction", "mae"),
    ],
    ids=["multi-label", "binary", "regression"],
)
def test_train_predict_and_a_stock_pipeline_agree(labels, flags, column, figure, train, msft):
    write("rows.csv", label=labels)
    msft(f"{train} --train_file rows.csv --test_file rows.csv --bf16 false --output_dir out {flags}")
    msft("predict rows.csv --model_name_or_path out --output_dir labelled")
    scored = json.loads(Path("labelled/predict_results.json").read_text())
    assert scored[figure] == pytest.approx(json.loads(Path("out/all_results.json").read_text())[f"test_{figure}"])
    stock = [
        max(row, key=lambda each: each["label"])["score"]
        for row in pipeline("text-classification", "out")(TEXTS, top_k=None)
    ]
    np.testing.assert_allclose(pd.read_csv("labelled/predictions.csv")[column], stock, atol=1e-5)


def test_compare_ranks_a_regression_by_its_error(base_model, msft):
    files = "--train_file train.csv --test_file test.csv --anti_test_file anti.csv --do_regression"
    msft(f"compare --model_name_or_path {base_model} {files} --methods prior --seeds 0 --output_dir out")
    methods = json.loads(Path("out/compare.json").read_text())["methods"]
    errors = [max(entry["figures"][f"{split}_mae"]["mean"] for split in ("test", "anti")) for entry in methods]
    assert errors == sorted(errors) == [-entry["rank_score"] for entry in methods]


@pytest.mark.parametrize(
    ("names", "labels", "kept", "message"),
    [
        (["pos", "neg"], ["neg", "pos"], ["pos", "neg"], ""),
        (["LABEL_0", "LABEL_1"], [1, 0], ["LABEL_0", "LABEL_1"], ""),
        (["POS", "NEG"], ["neg", "pos"], ["POS", "NEG"], ""),
        (["pos", "neg"], [1, 0], ["pos", "neg"], "'0' is the model's 'pos'"),
        (["pos", "neg"], ["good", "neg"], ["good", "neg"], "'good' is the model's 'pos'"),
    ],
)
def test_a_checkpoints_label_order_is_kept_and_a_mapping_printed(names, labels, kept, message, train, msft, caplog):
    tiny.model(id2label=dict(enumerate(names))).save_pretrained("tuned")
    tiny.tokenizer().save_pretrained("tuned")
    msft(f"{train} --model_name_or_path tuned --train_file {write('rows.csv', label=labels * 6)} --output_dir out")
    assert list(AutoConfig.from_pretrained("out").id2label.values()) == kept
    assert message in caplog.text if message else "is the model's" not in caplog.text


def test_a_parquet_class_label_reads_by_name_and_minus_one_is_no_label():
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["neg", "pos"]))
    datasets.Dataset.from_dict({"text": TEXTS, "label": [0, 1, -1] * 4}, features).to_parquet("rows.parquet")
    splits = Splits.load(DataArguments(train_file="rows.parquet"))
    assert (splits.target.names, splits.labels("train").tolist()) == (["neg", "pos"], [0, 1] * 4)


def test_a_hub_data_sets_dev_split_is_read_and_any_other_named(monkeypatch, caplog):
    rows = datasets.Dataset.from_list(tiny.rows())
    monkeypatch.setattr(datasets, "load_dataset", lambda *_: {"train": rows, "dev": rows, "extra": rows})
    assert list(Splits.load(DataArguments(dataset_name="some/set")).tables) == ["train", "validation"]
    assert "['extra'], left unread" in caplog.text


def test_no_held_out_text_is_also_trained_on(reviews):
    pd.concat([reviews["train"]] * 2).to_csv("twice.csv", index=False)
    tables = Splits.load(DataArguments(train_file="twice.csv")).with_held_out(0).tables
    assert len(tables["held_out"].frame) > 20
    assert not set(tables["held_out"].texts[0]) & set(tables["train"].texts[0])


@pytest.mark.parametrize(
    ("labels", "flags", "start"),
    [
        (["a", "a,b", "a", ""] * 3, "--label_delimiter ,", [9.5 / 13, 3.5 / 13]),
        ([100, 300] * 6, "--do_regression", [200]),
    ],
)
def test_a_new_head_starts_at_the_base_rates(labels, flags, start, train, msft):
    msft(f"{train} --train_file {write('rows.csv', label=labels)} --learning_rate 1e-12 --output_dir out {flags}")
    bias = load_file("out/model.safetensors")["classifier.bias"]
    assert (bias.sigmoid() if len(start) > 1 else bias).tolist() == pytest.approx(start)
