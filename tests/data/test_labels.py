import pandas as pd
import pytest

from msft_trainer.data.labels import LabelSet
from msft_trainer.data.table import ReadOptions, as_table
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
        ([["a", "b"], ["a"]], "Multi-label"),
        (["['a', 'b']", "['a']"], "Multi-label"),
    ],
)
def test_what_is_not_a_column_of_classes_is_refused(labels, message):
    with pytest.raises(UsageError, match=message):
        LabelSet.of(table(labels))


def test_an_unseen_label_is_named():
    with pytest.raises(UsageError, match=r"t.csv has labels that were not seen in training: 'neutral'"):
        LabelSet(["good", "bad"]).encode(table(["Good", "neutral"]))


def test_a_class_of_one_row_is_pointed_out(caplog):
    LabelSet.of(table(["good", "bad", "good", "bad", "goood"]))
    assert "one row each has the label 'goood'" in caplog.text
