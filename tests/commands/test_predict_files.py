"""What the user gave comes back exact, or is refused before any inference."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import tiny
from openpyxl import load_workbook
from pyarrow import parquet

from msft_trainer.data.table import ReadOptions, read_table
from msft_trainer.models import classifier
from msft_trainer.models.classifier import Classifier

LONG_ID = 1234567890123456789


@pytest.fixture
def predict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.model().save_pretrained("model")
    tiny.tokenizer().save_pretrained("model")
    return "predict {} --model_name_or_path model --output_dir out --output_format {}".format


def write_lines(*rows):
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "rows.jsonl"


def read_back(suffix):
    path = Path(f"out/predictions.{suffix}")
    if suffix == "xlsx":
        names, *rows = load_workbook(path).active.values
        return [dict(zip(names, row, strict=True)) for row in rows]
    if suffix == "csv":
        return pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("records")
    return (
        parquet.read_table(path).to_pylist()
        if suffix == "parquet"
        else [*map(json.loads, path.read_text().splitlines())]
    )


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("source", ["jsonl", "parquet"])
def test_long_ids_and_nested_values_beside_gaps(source, suffix, predict, msft):
    rows = [
        {"text": "good", "id": LONG_ID, "meta": {"ids": [LONG_ID, None]}},
        {"text": "bad", "id": None, "meta": None},
    ]
    parquet.write_table(pa.Table.from_pylist(rows), "rows.parquet")
    write_lines(*rows)
    msft(predict(f"rows.{source}", suffix))
    first, second = read_back(suffix)
    is_flat = suffix in ("csv", "xlsx")
    assert first["id"] == (str(LONG_ID) if is_flat else LONG_ID)
    assert (json.loads(first["meta"]) if is_flat else first["meta"]) == rows[0]["meta"]
    assert not second["id"]


def test_an_index_a_time_zone_and_an_unnamed_column_are_kept(predict, msft):
    frame = pd.DataFrame(
        {"text": ["good"], "at": pd.to_datetime(["2024-05-01T10:00+02:00"])}, pd.Index([7], name="key")
    )
    frame.to_parquet("rows.parquet")
    msft(predict("rows.parquet", "xlsx"))
    assert [read_back("xlsx")[0][name] for name in ("key", "at")] == [7, "2024-05-01 10:00:00+02:00"]
    Path("rows.csv").write_text(",text,label\n007,good, 1.0\n")
    Path("out/predictions.xlsx").unlink()
    msft(predict("rows.csv", "csv"))
    assert Path("out/predictions.csv").read_text().splitlines()[1].startswith("007,good, 1.0,")


def test_a_column_of_several_types_becomes_text_in_parquet(predict, msft):
    msft(
        predict(
            write_lines({"text": "good", "n": 1, "m": {"a": 1}}, {"text": "bad", "n": "x", "m": {"b": 2}}), "parquet"
        )
    )
    assert [(row["n"], row["m"]) for row in read_back("parquet")] == [("1", '{"a": 1}'), ("x", '{"b": 2}')]


@pytest.mark.parametrize(
    ("name", "content", "suffix", "message"),
    [
        ("rows.csv", "text,note,note\ngood,a,b\n", "jsonl", "two columns are called 'note'"),
        ("rows.jsonl", '{"text": "a"}\n{"text": "b", "note": "\\ud83d"}\n', "csv", "Line 2 holds half of a character"),
        ("rows.csv", "text,note\ngood,\x01\n", "xlsx", "no control characters"),
        ("rows.txt", "the beer is good\nthe beer is bad\nsour and awful\n", "csv", "may be a text or a header"),
    ],
)
def test_what_cannot_come_back_is_refused_before_inference(
    name, content, suffix, message, predict, refusal, monkeypatch
):
    Path(name).write_text(content)
    monkeypatch.delattr(Classifier, "outputs")
    assert message in refusal(predict(name, suffix))
    assert not Path("out").exists()


def test_rows_are_tokenized_a_stretch_at_a_time(predict, monkeypatch):
    texts, model = [[row["text"] for row in tiny.rows(50)]], Classifier("model")
    whole, sizes, tokenize = model.outputs(texts), [], classifier.tokenize
    monkeypatch.setattr(classifier, "_CHUNK_CHARACTERS", 1_000)
    monkeypatch.setattr(
        classifier, "tokenize", lambda tok, sides, n: sizes.append(len(sides[0])) or tokenize(tok, sides, n)
    )
    assert model.outputs(texts) == pytest.approx(whole, abs=1e-5)
    assert (sum(sizes), max(sizes) < 12) == (50, True)


@pytest.mark.parametrize(("labels", "kept"), [(["neutral", "-", "entailment"], 2), (["+", "-", "0"], 3)])
def test_a_dash_among_words_is_no_label(labels, kept, tmp_path):
    pd.DataFrame({"text": [*"abc"], "gold_label": labels}).to_csv(tmp_path / "rows.csv", index=False)
    assert len(read_table(tmp_path / "rows.csv", ReadOptions()).frame) == kept
