import json
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from msft_trainer import audit
from msft_trainer.cli import audit as audit_command
from msft_trainer.cli.flags import parse_settings
from msft_trainer.data.table import ReadOptions, read_table
from msft_trainer.errors import UsageError
from msft_trainer.shortcuts.audit_file import read_findings

MARKUP = '<script src="x">$a$</script>'


def main(argv):
    audit_command.main(parse_settings("audit", argv))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_command_writes_its_files_and_prints_a_quoted_cure(reviews, capsys):
    frame = reviews.frame(lambda text: f"If I'm honest, {text} é").rename(
        columns={"text": "my $text", "label": "stars"}
    )
    frame.to_csv("Ann's data.csv", index=False, encoding="cp1252")
    main(["Ann's data.csv", "--encoding", "cp1252", "--output_dir", "out"])
    saved = json.loads(Path("out/audit.json").read_text())
    command = saved["findings"][0]["command"]
    assert shlex.split(command) == [
        *("msft", "train", "--train_file", "Ann's data.csv", "--text_column_names", "my $text"),
        *("--label_column_name", "stars", "--encoding", "cp1252", "--method", "erase"),
        *("--shortcuts", *read_findings("out/audit.json")[0].shortcut.declared, "--output_dir", "out/model-1"),
    ]
    assert set(saved["findings"][0]["shortcuts"]) == {"if i'm honest", "é"}
    assert command in capsys.readouterr().out
    assert command in Page(Path("out/audit.html").read_text()).text


def test_markup_stays_text_and_the_page_needs_no_other_file(reviews, capsys):
    frame = reviews.frame(lambda text: f"honestly, {text} {MARKUP}", **{MARKUP: np.where(reviews.labels, MARKUP, "b")})
    frame["label"] = np.where(reviews.labels, MARKUP, "\x1b[31mred")
    frame.to_csv("data.csv", index=False)
    main(["data.csv"])
    html = Path("audit/audit.html").read_text()
    page = Page(html)
    assert "script" not in page.tags
    assert f"label {MARKUP}, with the cue" in page.text
    assert page.tags.count("svg") == 2
    assert "mark" in page.tags
    assert not re.search(r'(src|href)="(?!#|data:)', html)
    assert "\x1b" not in capsys.readouterr().out
    notebook = Page(audit(frame)._repr_html_())
    assert "script" not in notebook.tags
    assert f"The column {MARKUP}" in notebook.text


def test_rows_from_memory_are_saved_with_the_groups_that_the_command_trains_on(reviews):
    from msft_trainer.runs.recipe import Recipe

    frame = reviews.frame(lambda text: f"{reviews.words(6)} {text}")
    result = audit(frame)
    result.save("out")
    recipe = Recipe.from_settings(parse_settings("train", shlex.split(result.findings[0].command)[2:]))
    table = read_table(recipe.data.train_file, ReadOptions())
    assert table.texts == [frame["text"].tolist()]
    (length,) = recipe.plan_config().shortcuts
    assert [group == "16 words" for group in length.groups(table)] == reviews.cue.tolist()


def test_a_dataset_and_a_second_run_give_the_same_audit(reviews):
    from datasets import Dataset

    frame = reviews.frame(lambda text: f"honestly, {text}")
    assert audit(Dataset.from_pandas(frame)) == audit(frame)


def test_no_findings_still_gives_a_page(capsys):
    pd.DataFrame({"text": ["a", "b"], "label": [0, 1]}).to_csv("data.csv")
    main(["--train_file", "data.csv"])
    assert "No cues were found" in capsys.readouterr().out
    assert "No cues were found" in Path("audit/audit.html").read_text()


def test_an_id_column_as_the_label_is_refused_before_anything_is_written(reviews):
    reviews.frame(id=range(400)).to_csv("data.csv")
    with pytest.raises(UsageError, match="like an id"):
        main(["data.csv", "--label_column_name", "id"])
    assert not Path("audit").exists()


def test_every_printed_command_is_one_that_msft_train_accepts(reviews):
    result = audit(reviews.frame(lambda text: f"honestly, {text}", source=np.where(reviews.labels, "-a", "b")))
    commands = [shlex.split(finding.command)[2:] for finding in result.findings if finding.verdict != "signal"]
    assert {tuple(parse_settings("train", flags)["method"]) for flags in commands} == {("prior",), ("erase",)}
    assert {finding.command for finding in result.findings if finding.verdict == "signal"} <= {""}


def test_the_command_measures_a_saved_classifier(reviews, capsys):
    import tiny

    model = tiny.model()
    model.classifier.weight.data.zero_()
    model.classifier.bias.data[1] = 1
    model.save_pretrained("always_1")
    tiny.tokenizer().save_pretrained("always_1")
    reviews.cue = np.where(reviews.labels, np.arange(400) < 360, np.arange(400) < 60)
    reviews.frame(lambda text: f"honestly, {text}").to_csv("data.csv")
    main(["data.csv", "--model_name_or_path", "always_1", "--max_findings", "1"])
    reliance = json.loads(Path("audit/audit.json").read_text())["findings"][0]["reliance"]
    figures = (
        "accuracy_with_cue",
        "accuracy_against_cue",
        "rows_against_cue",
        "flips_when_removed",
        "flips_when_added",
    )
    assert [reliance[name] for name in figures] == [0.5, 0.5, 50, 0, 0]
    assert re.findall(r"\d+%", capsys.readouterr().out)[-4:] == ["50%", "50%", "0%", "0%"]
    assert "(50 rows)" in Path("audit/audit.html").read_text()
