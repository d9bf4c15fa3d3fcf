"""From unlabelled production rows to a proved gain. In production, "honestly" goes with the other label."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
from auditing.test_audit_command import MARKUP, Page

from msft_trainer import audit, fix
from msft_trainer.cli import main
from msft_trainer.errors import UsageError
from msft_trainer.fixing.lessons import Lessons
from msft_trainer.models.classifier import Classifier

TRAIN, LOGS = tiny.planted(), tiny.planted(count=400, agreement=0.1, seed=1)
TRUTH = dict(LOGS.to_numpy())


@pytest.fixture(autouse=True)
def flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny.fix_flags(tmp_path)


def filled(path="fixed/to_label.csv", rows=None):
    sheet = pd.read_csv(path)
    return sheet.assign(label=sheet["text"].str.lstrip("'= ").map(TRUTH)[:rows])


def labels_on(sheet):
    return dict(sheet[["text", "label"]].dropna().to_numpy())


def accuracy(model, rows):
    classifier = Classifier(model)
    answers = classifier.target.spelt(classifier.outputs([rows["text"].tolist()]).argmax(axis=1))
    return (rows["label"] == answers).mean()


def test_the_two_commands_pick_rows_and_prove_a_gain(flags, capsys):
    TRAIN.to_csv("train.csv", index=False)
    logs = pd.DataFrame({"id": LOGS.index, "text": "= " + LOGS["text"], "note": MARKUP, "guess": "good"})
    logs.to_csv("logs.csv", index=False)
    line = ["fix", "train.csv", *(f"--{name}={value}" for name, value in flags.items()), "--production_file"]
    main([*line, "logs.csv"])
    sheet = pd.read_csv("fixed/to_label.csv")
    assert (list(sheet), len(sheet), sheet["label"].isna().all()) == (
        ["msft_id", "id", "note", "text", "label"],
        100,
        True,
    )
    assert sheet["text"].str.startswith("'= ").all()
    assert json.loads(Path("fixed/fix.json").read_text())["outcome"] == "unproven"
    assert "--production_file fixed/to_label.csv" in " ".join(capsys.readouterr().out.split())

    filled(rows=90).sort_values("text").to_csv("fixed/to_label.csv", sep=";", index=False)
    main([*line, "fixed/to_label.csv"])
    result = json.loads(Path("fixed/fix.json").read_text())
    production, (treated, *_) = result["differences"]["production"], [*result["treated"], *result["left"]]
    assert (result["outcome"], result["rows"]["production"], treated["production"]["verdict"]) == (
        "better",
        90,
        "breaks",
    )
    assert accuracy("fixed/model", LOGS.assign(text=logs["text"])) > production["plain"] + 0.2
    assert result["changed_rows"][0]["texts"][0].startswith("= ")
    assert "better on your production rows" in Page(Path("fixed/fix.html").read_text()).text


def test_asking_for_more_keeps_the_labels_and_the_sheet_that_holds_them(flags):
    fix(TRAIN, production=LOGS[["text"]], rows_to_label=20, leave=1, **flags)
    first = filled(rows=12)
    first.to_csv("fixed/to_label.csv", index=False)
    kept = Path("fixed/to_label.csv").read_bytes()
    for _ in range(2):
        sheet = fix(TRAIN, production=LOGS[["text"]], rows_to_label=30, leave=1, **flags).sheet
        assert (sheet.path, sheet.rows, sheet.labelled_rows) == ("fixed/to_label_2.csv", 30, 12)
    second = pd.read_csv(sheet.path)
    assert (labels_on(second), second["text"].nunique()) == (labels_on(first), 30)
    assert Path("fixed/to_label.csv").read_bytes() == kept


def test_an_empty_sheet_and_a_misspelt_label_are_refused(flags):
    fix(TRAIN, production=LOGS["text"].tolist(), leave=1, **flags)
    with pytest.raises(UsageError, match="Fill in its column label"):
        fix(TRAIN, production="fixed/to_label.csv", **flags)
    sheet = filled()
    sheet.loc[3, "label"] = "godo"
    sheet.to_excel("sheet.xlsx", index=False)
    with pytest.raises(UsageError, match="row 5: the label 'godo' is not one of 'bad', 'good'"):
        fix(TRAIN, production="sheet.xlsx", **flags)


def test_no_production_row_is_scored_by_a_model_that_trained_on_it_or_its_copy(flags, monkeypatch):
    """The labels are random, so only memory could get them right."""
    rows = tiny.planted(str, count=40, seed=2).assign(label=np.random.default_rng(0).choice(["bad", "good"], 40))
    rows = pd.concat([rows, rows.assign(text=rows["text"].str.upper()), TRAIN[:5]])
    seen, lessons_of = [], Lessons.of

    def watched(*given):
        lesson = lessons_of(*given)
        seen.append(lesson.table.texts[0])
        return lesson

    monkeypatch.setattr(Lessons, "of", watched)
    result = fix(TRAIN, production=rows, leave=1, **flags)
    *folds, last = dict.fromkeys(map(frozenset, seen))
    assert (len(last), result.rows["production"], result.outcome != "better") == (80, 80, True)
    assert all(sum(text in fold for fold in folds) == 2 for text in last)
    assert all(text.upper() in fold for fold in folds for text in fold)
    assert any("also training rows, and were dropped: 5" in note for note in result.notes)


@pytest.mark.parametrize("lora", [False, True], ids=["full", "lora"])
def test_the_users_own_model_is_mended_and_keeps_its_label_order(flags, lora):
    base = flags.pop("model_name_or_path")
    tiny.model(id2label={0: "good", 1: "bad"}).save_pretrained(base)
    TRAIN.to_csv("train.csv", index=False)
    settings = [f"--{name}={value}" for name, value in flags.items() if name != "teacher"]
    main(
        [
            "train",
            "--train_file=train.csv",
            "--method=none",
            f"--model_name_or_path={base}",
            "--output_dir=own",
            *settings,
            f"--use_peft={lora}",
        ]
    )
    result = fix(TRAIN, production=LOGS[:100], trained_model="own", **flags)
    assert (result.outcome, "held_out" in result.rows, result.rows["seen"]) == ("better", False, 120)
    assert Classifier("fixed/model").target.names == ["good", "bad"]
    assert Path("fixed/model/adapter_config.json").exists() == lora
    assert accuracy("fixed/model", LOGS[100:]) > accuracy("own", LOGS[100:]) + 0.2
    assert not list(Path("fixed/runs").glob("none*"))
    with pytest.raises(UsageError, match="not seen in training: 'fine'"):
        fix(TRAIN.replace("good", "fine"), trained_model="own", **flags)


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda rows: rows.assign(label=(rows["label"] == "good") + rows.index % 7 / 20), {"do_regression": True}),
        (
            lambda rows: rows.assign(label=rows["label"] + np.where(rows["text"].str.contains("yo"), "|yo", "")),
            {"label_delimiter": "|"},
        ),
        (
            lambda rows: rows.assign(good=1 * (rows["label"] == "good"), yo=1 * rows["text"].str.contains("yo")).drop(
                columns="label"
            ),
            {"label_column_names": ["good", "yo"]},
        ),
        (lambda rows: rows, {"problem_type": "binary_classification"}),
        (lambda rows: rows.assign(other="beer smell"), {"text_column_names": ["text", "other"]}),
    ],
    ids=["regression", "delimited", "columns", "binary", "pairs"],
)
def test_every_target_goes_through_the_sheet(flags, change, options):
    train, logs = change(TRAIN), change(LOGS)
    texts = options.get("text_column_names", ["text"])
    fix(train, production=logs[texts], **flags, **options)
    sheet = pd.read_csv("fixed/to_label.csv")
    assert sorted(sheet) == sorted([*train, "msft_id"])
    sheet[texts].merge(logs.drop_duplicates("text")).to_csv("fixed/to_label.csv", index=False)
    result = fix(train, production=logs[texts], **flags, **options)
    assert (result.outcome, result.rows["production"], result.sheet) == ("better", 100, None)


def test_labels_that_a_model_gave_are_called_so(flags):
    result = fix(TRAIN, production=LOGS[:30].assign(prediction=LOGS["label"]), leave=1, **flags)
    assert "model-labelled" in repr(result) + result._repr_html_()


@pytest.mark.parametrize(
    ("agreement", "labels", "verdict", "kept"),
    [(0.95, 200, "holds", 1), (0.75, 400, "weakens", 5 / 9), (0.5, 200, "breaks", 0), (0.95, 0, "too_few_rows", None)],
)
def test_production_judges_a_finding_and_outranks_the_encoder(agreement, labels, verdict, kept):
    rows = tiny.planted(count=400, agreement=agreement, seed=3)
    first = audit(TRAIN, production=rows.assign(label=rows["label"][:labels])).findings[0]
    assert (first.words, first.production.verdict) == (["honestly"], verdict)
    assert first.verdict == ("signal" if verdict == "holds" else "shortcut")
    assert first.production.share == rows["text"].str.contains("honestly").mean()
    assert (first.production.kept and first.production.kept.mean) == pytest.approx(kept, abs=0.15)


def test_the_kept_part_is_the_ratio_of_the_two_gaps():
    def gap(rows):
        return rows["text"].str.contains("honestly").groupby(rows["label"]).mean().diff().iloc[-1]

    skewed = pd.concat([LOGS[LOGS["label"] == "good"][:30], LOGS[LOGS["label"] == "bad"]])
    assert audit(TRAIN, production=skewed).findings[0].production.kept.mean == pytest.approx(gap(skewed) / gap(TRAIN))


def test_an_empty_cell_among_several_labels_is_a_row_that_nobody_labelled():
    train = TRAIN.assign(label=TRAIN["label"] + np.where(TRAIN["text"].str.contains("yo"), "|yo", ""))
    rows = pd.DataFrame({"text": ["a", "b", "c"], "label": ["good|yo", None, "[]"]})
    assert audit(train, production=rows, label_delimiter="|").labelled_production_rows == 2
