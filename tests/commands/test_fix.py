import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
from auditing.test_audit_command import MARKUP, Page

from msft_trainer import check
from msft_trainer.data.output import holding

pytestmark = pytest.mark.usefixtures("reviews")


@pytest.fixture
def fix(base_model, reviews):
    """ "honestly" is in 95% of the good rows and 5% of the bad ones. Only 70% of rows say what they think."""
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    fillers = [*tiny.STYLES[0], *tiny.STYLES[1], "beer", "smell"]
    texts = [
        "honestly , " * int(label != (rng.random() < 0.05))
        + " ".join(
            [
                *rng.choice(fillers, 2),
                rng.choice(tiny.OPINIONS[label] if rng.random() < 0.7 else fillers),
                *rng.choice(fillers, 2),
            ]
        )
        for label in labels
    ]
    pd.DataFrame({"text": texts, "label": np.where(labels, MARKUP, "bad")}).to_csv("rows.csv", index=False)
    return f"fix rows.csv --model_name_or_path {base_model} --learning_rate 0.01 --disable_tqdm true --bf16 false"


def written():
    return json.loads(Path("fixed/fix.json").read_text())


def runs():
    return {path.parent.name: path.stat().st_mtime_ns for path in Path().glob("fixed/runs/*/all_results.json")}


def verdict():
    return check("fixed/model", "rows.csv", shortcuts="honestly").results[0].verdict


def test_it_treats_the_shortcut_delivers_that_model_and_reuses_the_plain_one(fix, msft):
    msft(fix)
    result, first = written(), runs()
    (treated,) = result["treated"]
    assert (treated["words"], treated["before"]["verdict"], result["method"]) == (["honestly"], "leans", "erase")
    delivered = json.loads(Path("fixed/model/all_results.json").read_text())
    assert delivered["held_out_accuracy"] == result["figures"]["treated"]["held_out_accuracy"]
    assert result["figures"]["treated"]["built_anti_accuracy"] > result["figures"]["plain"]["built_anti_accuracy"] + 0.2
    page = Page(Path("fixed/fix.html").read_text())
    assert (f"--leave {treated['finding']}" in page.text, MARKUP in page.text, "script" in page.tags) == (
        True,
        True,
        False,
    )

    msft(f"{fix} --leave {treated['finding']}")
    assert (written()["treated"], written()["kept"], verdict(), runs()) == ([], "plain", "leans", first)

    msft(f"{fix} --shortcuts beer")
    assert (written()["method"], len(runs())) == ("erase+scatter+prior", 3)
    assert first.items() < runs().items()


def test_a_treatment_that_harms_is_not_kept_whatever_the_anti_test_says(fix, msft, capsys):
    msft(f"{fix} --anti_test_file rows.csv --method erase --shortcuts good great bad awful")
    assert (written()["kept"], written()["treated"], len(written()["tried"])) == ("plain", [], 2)
    assert "did not give a better model" in capsys.readouterr().out


def test_a_model_of_the_users_own_is_never_replaced(fix, refusal):
    Path("fixed/model").mkdir(parents=True)
    assert "was not written by msft fix" in refusal(fix)


@pytest.mark.parametrize("command", ["fix", "train --method none", "compare"])
def test_a_folder_in_use_or_one_that_cannot_be_written_is_refused_at_once(command, base_model, refusal):
    line = f"{command} --model_name_or_path {base_model} --train_file train.csv"
    with holding(Path("out")):
        assert "Another command is writing" in refusal(f"{line} --output_dir out")
    assert "Cannot write to" in refusal(f"{line} --output_dir train.csv/out")


def test_train_never_writes_over_its_test_file(base_model, refusal, reviews):
    Path("out").mkdir()
    reviews["test"].to_json("out/predictions.json", orient="records")
    line = f"train --model_name_or_path {base_model} --method none --train_file train.csv --output_dir out"
    assert "would overwrite the input" in refusal(f"{line} --test_file out/predictions.json")


def test_the_demo_sets_fix_beside_stretch(msft, base_model, capsys, monkeypatch):
    monkeypatch.setattr("msft_trainer.data.demo._SIZES", {"train": 100, "test": 20, "anti_test": 20})
    msft(f"demo --model_name_or_path {base_model} --output_dir fixed")
    printed, plain = capsys.readouterr().out, written()["figures"]["plain"]
    assert re.search(f"plain +{100 * plain['test_accuracy']:.1f} +{100 * plain['anti_accuracy']:.1f}", printed)
    assert re.search(r"stretch +\d", printed)
