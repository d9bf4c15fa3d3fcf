# ruff: noqa: RUF001
import pandas as pd
import pytest

from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import ReadOptions, TargetOptions, as_table, read_table
from msft_trainer.errors import UsageError


def table(labels):
    return as_table(
        pd.DataFrame({"text": "a", "label": pd.Series(labels, dtype=object)}), ReadOptions(), source="t.csv"
    )


@pytest.mark.parametrize(
    ("labels", "names", "ids"),
    [
        ([10, 2, "2.0", -1, "1.0E+01"], ["-1", "2", "10"], [2, 1, 1, 0, 2]),
        (["1.0", "0.4", "0,4"], ["0.4", "1.0"], [1, 0, 0]),
        ([" Positive ", "positive.", "Positive", "negative"], ["negative", "Positive"], [1, 1, 1, 0]),
        ([True, "FALSE", "true"], ["FALSE", "True"], [1, 0, 1]),
        (["1.10", "1.1", "1,10", "1.2", "1", "1.0"], ["1", "1.1", "1.10", "1.2"], [2, 1, 2, 3, 0, 0]),
        ([["a"], ("b",), ["a"]], ["a", "b"], [0, 1, 0]),
        (["['a']", '["b"]', "[3]"], ["3", "a", "b"], [1, 2, 0]),
        ([{"choice": "a"}, '{"choice": "b"}', '{"choice": ["a"]}'], ["a", "b"], [0, 1, 0]),
        (["[deleted]", "{other}", "C#", "C"], ["[deleted]", "C", "C#", "{other}"], [0, 3, 2, 1]),
        (["007", "7", "b"], ["007", "7", "b"], [0, 1, 2]),
    ],
)
def test_spellings_of_one_class_agree(labels, names, ids):
    label_set = LabelSet.of(table(labels))
    assert label_set.names == names
    assert label_set.encode(table(labels)).tolist() == ids


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "A"], "holds one class"),
        (range(50), "50 values in 50 rows, like an id"),
        ([*range(5_001)] * 2, "over the limit of 5,000"),
        ([n / 1000 for n in range(200)] * 2, "holds measurements, not classes.*--do_regression"),
        ([{"pos": 1, "neg": 0}, {"pos": 0, "neg": 1}], "row 1: the column 'label' holds a record"),
        ([{"pos": True}, {"neg": True}], "row 2: the column 'label' holds a record"),
        (["a", "[{'start': 0, 'labels': ['b']}]"], "row 2: the column 'label' holds a record"),
        ([[[0, 4, "a"]], [[1, 2, "b"]]], "holds a record"),
        ([["a", "b"], ["a"]], "Multi-label"),
        (["['a', 'b']", "['a']"], "Multi-label"),
    ],
)
def test_what_is_not_a_column_of_classes_is_refused(labels, message):
    with pytest.raises(UsageError, match=message):
        LabelSet.of(table(labels))


def test_an_unseen_label_is_named():
    with pytest.raises(UsageError, match=r"t\.csv.*training: 'neutral'"):
        LabelSet(["good", "bad"]).encode(table(["Good", "neutral"]))


def test_a_class_of_one_row_is_pointed_out(caplog):
    LabelSet.of(table(["good", "bad", "good", "bad", "goood"]))
    assert [record.args for record in caplog.records] == [("t.csv", "'goood'")]


@pytest.mark.parametrize("cells", [["a", '{"choices": ["a", "b"]}', "b"], ["a", "a#b", "b"]], ids=["records", "hashes"])
def test_several_labels_as_annotation_tools_export_them(cells):
    rows = as_table(pd.DataFrame({"text": "x", "label": cells}), TargetOptions(), source="t.csv")
    assert rows.label_lists.rows == [["a"], ["a", "b"], ["b"]]


def test_a_rejected_proposal_is_no_label(caplog):
    frame = pd.DataFrame({"text": [*"xyz"], "label": [*"aab"], "answer": ["accept", "reject", "accept"]})
    assert as_table(frame, ReadOptions(), source="t.jsonl").texts == [["x", "z"]]
    assert "`answer` is not accept" in caplog.text


def test_a_file_without_a_header_is_read_by_naming_its_columns(tmp_path):
    (path := tmp_path / "rows.tsv").write_text(
        "1\t味道很好，送得也快。\n0\t等了两个小时，都凉了。\n1\t分量足，下次还点。\n"
    )
    with pytest.raises(UsageError, match="--column_names"):
        read_table(path, ReadOptions())
    assert read_table(path, ReadOptions(column_names=["label", "text"])).frame["label"].tolist() == ["1", "0", "1"]
    assert read_table(path, ReadOptions(column_names=["label", "评论"])).text_columns == ["评论"]
    with pytest.raises(UsageError, match="has 2 columns"):
        read_table(path, ReadOptions(column_names=["id", "label", "text"]))
    path.write_text("__label__a some text\n__label__b more, text\n")
    with pytest.raises(UsageError, match="fastText"):
        read_table(path, ReadOptions())


@pytest.mark.parametrize(("cell", "labels"), [("a#c", ["a", "c"]), ("C#", ["C#"])])
def test_a_hash_between_two_labels_separates_them(cell, labels):
    options = TargetOptions(problem_type="multi_label_classification")
    assert (
        as_table(pd.DataFrame({"text": "x", "label": [cell, "a"]}), options, source="t").label_lists.rows[0] == labels
    )
