"""No label is lost, moved to another row or put back after a correction."""

import contextlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from labelling.labelling_desk import fill, labels_in, read, run, task, texts

from msft_trainer.errors import UsageError
from msft_trainer.labelling.record import read_entries
from msft_trainer.labelling.sheets import sheets_in

LOG = pd.DataFrame({"text": texts(200)})
RECORD = Path("fixed/labels.jsonl")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_label_is_recorded_with_its_row_its_giver_its_round_and_its_chance():
    _, sheet = run(LOG)
    first = fill(sheet, "good").iloc[0]
    run(LOG)
    entry = next(each for each in read_entries(RECORD) if each["entry"] == "label")
    wanted = {"id": first["msft_id"], "texts": [first["text"]], "label": "good", "by": "person", "round": 1}
    assert entry.items() >= wanted.items()
    assert entry["chance"] == pytest.approx(20 / 200)


def test_two_tasks_share_a_folder_and_a_log():
    _, first = run(LOG)
    fill(first, "good")
    topics = task(("sport", "money"), "topic")
    _, second = run(LOG, of=topics)
    fill(second, "money", "topic")
    assert first != second
    assert [*labels_in(run(LOG)[0]).values(), *labels_in(run(LOG, of=topics)[0]).values()] == ["good"] * 20 + [
        "money"
    ] * 20


def test_texts_that_differ_by_an_emoji_or_a_space_keep_their_own_labels():
    truth = {
        f"{text}{end}": label for text in texts(6) for end, label in (("🙂", "good"), ("🙁", "bad"), ("🙁 ", "good"))
    }
    log = pd.DataFrame({"text": list(truth)})
    rows = fill(sheet := run(log)[1], truth.get)
    rows.assign(text=rows["text"].str.strip()).to_csv(sheet, index=False, encoding="cp1252", errors="replace")
    assert labels_in(run(log)[0]) == truth


def test_a_correction_outlives_the_stale_copy_on_a_later_sheet():
    _, first = run(LOG)
    fill(first, "bad")
    _, second = run(LOG, 30)
    corrected = fill(first, "good")["text"]
    fill(second, read(second)["label"].replace("", "bad"))
    found = labels_in(run(LOG)[0])
    assert ([found[text] for text in corrected], len(found)) == (["good"] * 20, 30)


def test_two_people_who_disagree_are_named_and_one_can_give_way(caplog):
    _, sheet = run(LOG)
    other = shutil.copy(sheet, "fixed/second person.csv")
    disputed = fill(sheet, "good")["text"][0]
    fill(other, ["bad"] + ["good"] * 19)
    evidence, _ = run(LOG)
    assert (evidence.counts.disputed, evidence.counts.proving, disputed in caplog.text) == (1, 19, True)
    fill(other, "good")
    assert labels_in(run(LOG)[0])[disputed] == "good"


def test_a_row_that_was_not_drawn_is_reported_and_only_teaches(caplog):
    _, sheet = run(LOG)
    pd.concat([fill(sheet, "good"), pd.DataFrame({"text": ["of my own"], "label": "bad"})]).to_csv(sheet, index=False)
    counts = run(LOG)[0].counts
    assert (counts.proving, counts.teaching_only, "match no drawn row" in caplog.text) == (20, 1, True)


def test_a_record_of_a_later_release_is_refused_and_left_alone():
    run(LOG)
    RECORD.write_text(later := json.dumps({"format_version": 2, "entry": "task", "task": "t"}))
    with pytest.raises(UsageError, match="version 2"):
        run(LOG)
    assert RECORD.read_text() == later


class KilledError(BaseException):
    pass


@contextlib.contextmanager
def killed_at(write, monkeypatch):
    """The process dies just before it puts its nth file in place."""
    replace, writes = Path.replace, iter(range(write + 1))

    def dying(path, target):
        if next(writes) == write:
            raise KilledError
        return replace(path, target)

    with monkeypatch.context() as patch, contextlib.suppress(KilledError):
        patch.setattr(Path, "replace", dying)
        yield


@pytest.mark.parametrize("seed", range(8))
def test_every_label_survives_random_edits_reruns_and_kills(seed, monkeypatch):
    rng, wanted, given, before = np.random.default_rng(seed), 20, set(), b""
    run(LOG)
    text_of = {}
    for step in range(10):
        sheet = rng.choice(sheets_in(Path("fixed")))
        rows = read(sheet)
        text_of = dict(rows[["msft_id", "text"]].to_numpy()) | text_of
        rows.loc[rng.random(len(rows)) < 0.3, "label"] = rng.choice(["good", "bad", "?"])
        rows.loc[rng.random(len(rows)) < 0.1, "text"] += " (edited)"
        rows = rows.sample(frac=0.95, random_state=step)
        move = rng.choice(["save", "copy", "rename"])
        if move == "rename":
            sheet.unlink()
        rows.to_csv(sheet if move == "save" else f"fixed/{move} {step}.csv", index=False)
        given |= {(text_of[row], label) for row, label in rows[["msft_id", "label"]].to_numpy() if label}

        sheets = {path: path.read_bytes() for path in sheets_in(Path("fixed"))}
        wanted += rng.choice([0, 10])
        with killed_at(int(rng.integers(4)), monkeypatch):
            run(LOG, wanted)
        evidence, _ = run(LOG, wanted)
        assert {path: path.read_bytes() for path in sheets} == sheets
        assert RECORD.read_bytes().startswith(before)
        before = RECORD.read_bytes()
        assert {(*each["texts"], each["label"]) for each in read_entries(RECORD) if "label" in each} == given
        assert labels_in(evidence).items() <= given
