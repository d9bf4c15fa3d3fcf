import json

import pandas as pd
import pytest

from msft_trainer.data.table import ReadOptions, as_table
from msft_trainer.errors import UsageError
from msft_trainer.runs.chosen_methods import ChosenMethods
from msft_trainer.shortcuts.audit_file import read_findings

AUDIT = {
    "format_version": 1,
    "findings": [{"shortcuts": ["a", "b c"]}, {"shortcuts": ["e"]}, {"shortcuts": ["a", "d"]}],
}


def declared(tmp_path, content, findings):
    (tmp_path / "audit.json").write_text(json.dumps(content))
    return ChosenMethods(shortcuts_file=str(tmp_path / "audit.json"), findings=findings).every_phrase


def test_the_chosen_findings_give_each_phrase_once(tmp_path):
    assert declared(tmp_path, AUDIT, [1, 3]) == ["a", "b c", "d"]
    assert declared(tmp_path, {**AUDIT, "findings": AUDIT["findings"][:1]}, None) == ["a", "b c"]


@pytest.mark.parametrize(
    ("content", "findings", "message"),
    [
        (AUDIT, None, "lists 3 cues. Choose"),
        (AUDIT, [0], "no cue number 0"),
        (AUDIT, [4], "from 1 to 3"),
        ({**AUDIT, "findings": []}, [1], "lists no cues"),
        ({"format_version": 4}, [1], "format version 4"),
        ({**AUDIT, "findings": [{"shortcuts": "ab"}]}, [1], "list of phrases"),
        (["a"], [1], "not an audit.json"),
    ],
)
def test_a_wrong_file_or_number_is_refused(tmp_path, content, findings, message):
    with pytest.raises(UsageError, match=message):
        declared(tmp_path, content, findings)


@pytest.mark.parametrize(
    ("kind", "title", "words", "holders"),
    [
        ("phrase", 'The word "lol" in b', ["lol"], [0, 1]),
        ("category", 'What fills "from ___" in a: "peru" against "lima"', ["peru"], [1, 0]),
        ("style", 'A style or topic, marked by "from"', ["peru"], [1, 0]),
        ("topic", 'Whether there are sentences about "lol" in b', ["lol"], [0, 1]),
        ("topic_content", 'What is said in sentences about "lol" in b', ["lol"], [0, 1]),
        ("length", "Length in a: 4 words", ["length in a"], [0, 1]),
        ("case", "Letter case in a: 0.50 capitals a word", ["letter case in a"], [1, 0]),
        ("case", "Text with no capital letters in a", ["no capital letters"], [0, 1]),
        ("punctuation", "The mark ! in b", ["!"], [1, 0]),
        ("overlap", "Word overlap: 100% of b's words", ["word overlap"], [0, 1]),
        ("one_side", "b alone predicts the label", ["lol"], [0, 1]),
        ("column", "The column Source: web", ["Source", "web"], [1, 0]),
        ("column", "The column Year: 2020 in value", ["the column year"], [0, 1]),
    ],
)
def test_every_kind_of_version_1_finds_its_rows(kind, title, words, holders, tmp_path):
    finding = {
        "kind": kind,
        "title": title,
        "words": words,
        "shortcuts": [],
        "groups": [{"name": "web"}, {"name": "app"}],
    }
    (tmp_path / "audit.json").write_text(json.dumps({**AUDIT, "text_columns": ["a", "b"], "findings": [finding]}))
    frame = pd.DataFrame({"a": ["From Peru lol", "from lima so lol"], "b": ["no!", "so lol"], "Source": ["web", "app"]})
    table = as_table(frame.assign(Year=[2010, 2020]), ReadOptions(["a", "b"]), source="rows", for_prediction=True)
    (stored,) = read_findings(tmp_path / "audit.json")
    assert stored.shortcut.fitted(table).holders(table).tolist() == holders
