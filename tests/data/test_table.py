import json
import random

import numpy as np
import pandas as pd
import pytest

from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import MAX_TEXT_CHARACTERS, ReadOptions, as_table, read_table
from msft_trainer.data.table_writer import write_table
from msft_trainer.errors import UsageError

TEXTS = ["Fine, truly", "NA", 'Café "noir"; dull', "Two\nlines"]
CLEAN = 'text,label\n"Fine, truly",1\nNA,0\n"Café ""noir""; dull",0\n"Two\nlines",1\n'
BODY = CLEAN.split("\n", 1)[1]


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", for_prediction=False, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, ReadOptions(**options), for_prediction=for_prediction)

    return read


def classes(table):
    return LabelSet.of(table).encode(table).tolist()


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param("\ufeff" + CLEAN, id="byte-order mark"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(CLEAN.replace("\n", "\r"), id="CR"),
        pytest.param('text;label\nFine, truly;1,0\nNA;0\n"Café ""noir""; dull";0\n"Two\nlines";1\n', id="semicolons"),
        pytest.param('text\tlabel\nFine, truly\t1\nNA\t0\n"Café ""noir""; dull"\t0\n"Two\nlines"\t1\n', id="tabs"),
        pytest.param("\n" + CLEAN.replace("NA,0\n", "\nNA,0\n,\n") + ",\n\n", id="empty rows"),
        pytest.param(CLEAN.replace("label\n", "label,,\n").replace(",0\n", ",0,,\n"), id="unnamed columns"),
        pytest.param("Reviews of 2024\n\n" + CLEAN, id="title"),
        pytest.param("Exported,2024-05-01\n" + CLEAN, id="title as wide as the header"),
        pytest.param("Exported,2024-05-01\nreview,label\n" + BODY, id="wide title over one known name"),
        pytest.param(CLEAN.replace("text,", "text, ").replace(",1", ', "1"'), id="a space after the separator"),
        pytest.param(" Text ,LABEL\n" + BODY, id="names in another case"),
        pytest.param(CLEAN.replace('truly",1', 'truly", 1.0 '), id="labels spelt two ways"),
        pytest.param(CLEAN.replace("NA,0\n", "text,label\nNA,0\n"), id="two files joined"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_rows(read, content):
    table = read(content)
    assert table.texts == [TEXTS]
    assert classes(table) == [1, 0, 0, 1]
    assert table.frame.shape == (4, 2)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
def test_any_text_survives_writing_and_reading(tmp_path, suffix):
    rng = random.Random(0)
    pieces = ["a", "é", "😀", " ", ",", ";", "\t", '"', "'", "\n", "\\n", "=", "null", "007", "\u2028"]
    pieces += ["\r"] * (suffix != ".xlsx")
    texts = ["=1+1", "#N/A", "1.10", *("".join(rng.choices(pieces, k=6)) + "x" for _ in range(200))]
    write_table(pd.DataFrame({"text": texts, "label": 1}), tmp_path / f"f{suffix}", for_spreadsheet=False)
    assert read_table(tmp_path / f"f{suffix}", ReadOptions()).texts == [texts]


def test_the_header_tells_whether_a_space_belongs_to_the_separator(read):
    assert read('label, text\n0, plain\n1, "well, yes"\n').texts == [["plain", "well, yes"]]
    assert read("label,text\n0, plain\n1, yes\n").texts == [[" plain", " yes"]]


def test_unquoted_tabs_keep_their_quotes_and_every_row(read):
    table = read('text\tlabel\n"He said\t0\nplain\t1\nthe end"\t0\n"Yes" he said\t1\n', "data.tsv")
    assert table.texts == [['"He said', "plain", 'the end"', '"Yes" he said']]


def test_a_workbook_is_read_from_the_sheet_with_the_data_below_its_title(tmp_path, caplog):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as writer:
        pd.DataFrame([["Cover"]]).to_excel(writer, sheet_name="About", header=False, index=False)
        rows = [["Reviews", None], [None, None], ["Text", "Label"], ["null", 1], [42, 0.0]]
        pd.DataFrame(rows).to_excel(writer, sheet_name="Rows", header=False, index=False, startcol=1)
    table = read_table(tmp_path / "book.xlsx", ReadOptions())
    assert table.texts == [["null", "42"]]
    assert classes(table) == [1, 0]
    assert "not 'About'" in caplog.text


def test_json_may_be_one_array(read):
    assert read(json.dumps([{"text": "a", "label": 0}, {"text": "b", "label": 1}]), "d.json").texts == [["a", "b"]]


def test_rows_without_a_text_or_label_are_counted_and_placed(read, caplog):
    table = read("text,label\na,0\n ,1\nb,\nc,1\nd,n/a\n")
    assert table.texts == [["a", "c"]]
    assert table.skipped == {"no text": 1, "no label": 2}
    assert [record.args[-2:] for record in caplog.records] == [("no text", "line 3"), ("no label", "lines 4, 6")]


def test_none_is_a_class_among_words(read):
    assert LabelSet.of(read("text,label\na,None\nb,Mild\nc,Severe\n")).names == ["Mild", "None", "Severe"]


def test_prediction_keeps_every_row(read):
    table = read("text,label\na,0\n,1\nb,\n", for_prediction=True)
    assert table.texts == [["a", "", "b"]]
    assert LabelSet(["0", "1"]).encode(table).tolist() == [0, 1, -1]
    assert read("text\na\n\nb\n", for_prediction=True).texts == [["a", "", "b"]]
    assert read("text,stars\na,1\nb,2\n", for_prediction=True).label_column is None


def test_encoding_is_the_users_word(read):
    content = "text,label\nok,0\ncafé,1\n".encode("cp1252")
    with pytest.raises(UsageError, match=r"data.csv is not valid utf-8 at line 3.*--encoding"):
        read(content)
    assert read(content, encoding="cp1252").texts == [["ok", "café"]]
    assert read(content, encoding_errors="replace").texts == [["ok", "caf\ufffd"]]


@pytest.mark.parametrize(
    ("header", "options", "texts", "label"),
    [
        ("id,review,note,stars", {}, ["review"], "stars"),
        ("id,premise,hypothesis,gold_label", {}, ["premise", "hypothesis"], "gold_label"),
        ("id,A,B,Class", {"text_column_names": ["a,b"], "label_column_name": "class"}, ["A", "B"], "Class"),
    ],
)
def test_columns_are_found_when_one_choice_is_plain(read, header, options, texts, label):
    table = read("A title,,,\n" + header + "".join(f"\n{n},this is row {n},n{n},{n % 2}" for n in range(8)), **options)
    assert (table.text_columns, table.label_column) == (texts, label)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("title,body,label\nit is one,it is two,0\n", "d.csv", "holds the text.*'title', 'body', 'label'"),
        ("label,source\n" + "0,web\n1,app\n" * 3, "d.csv", "holds the text"),
        ("text,stars,source\n" + "a,1,x\nb,2,y\n" * 2, "d.csv", "holds the label.*'text', 'stars', 'source'"),
        ("it was so good,1\nit was so bad,0\nit was very fine,1\n", "d.csv", "no header"),
        ("text,label,label\na,0,1\n", "d.csv", "2 columns called 'label'"),
        ("text,label\na,0\nwell, yes,1\n", "d.csv", "line 3: 3 cells under a header of 2"),
        ('text,label\na,0\n"open,1\nb,0\n"c",1\n', "d.csv", "quote.*line 3"),
        ("text,label\n", "d.csv", "has no rows"),
        ("", "d.jsonl", "has no rows"),
        ('{"text": "a", "label": 0}\n{"text": \n', "d.jsonl", "not valid JSON at line 2"),
        ('{"text": ["a"], "label": 0}\n', "d.jsonl", "line 1: the column 'text' holds a list"),
        ("text,label\na,0\n", "d.xlsx", "cannot be read as an xlsx"),
        ("text,label\na,0\n", "d.parquet", "cannot be read as Parquet"),
        ("text,label\na,0\n", "d.xls", "not a file of a known format"),
    ],
)
def test_what_cannot_be_read_names_its_cause(read, content, name, message):
    with pytest.raises(UsageError, match=message):
        read(content, name)


def test_a_text_may_be_long_but_not_past_the_limit(read):
    longest = "a" * MAX_TEXT_CHARACTERS
    assert read(f"text,label\n{longest},0\n").texts == [[longest]]
    with pytest.raises(UsageError, match="line 2: a text of 1,000,001 characters"):
        read(f"text,label\n{longest}a,0\n")


def test_a_frame_is_left_unchanged_and_its_floats_keep_their_spelling():
    frame = pd.DataFrame({"Text": ["a", None, "c"], "label": np.float32([0.4, 1, 1])}, index=[7, 7, 9])
    before = frame.copy()
    table = as_table(frame, ReadOptions(), source="frame")
    assert table.column("LABEL").to_dict() == {0: "0.4", 1: "1.0"}
    pd.testing.assert_frame_equal(frame, before)


def test_a_datasets_class_labels_become_their_names():
    from datasets import ClassLabel, Dataset, DatasetDict

    data = Dataset.from_dict({"text": ["a", "b", "c", "d"], "label": [1, -1, 0, 0]})
    data = data.cast_column("label", ClassLabel(names=["neg", "pos"])).select([2, 1, 0])
    table = as_table(data, ReadOptions(), source="data")
    assert table.frame.to_dict("list") == {"text": ["c", "a"], "label": ["neg", "pos"]}
    with pytest.raises(UsageError, match="Pick one split"):
        as_table(DatasetDict(train=data), ReadOptions(), source="data")
