import json
from pathlib import Path

import pandas as pd
import pytest
import tiny
from auditing.test_audit_command import MARKUP, Page

from msft_trainer import check
from msft_trainer.data.output import holding

pytestmark = pytest.mark.usefixtures("reviews")


@pytest.fixture
def fix(base_model, reviews):
    tiny.planted(names=("bad", MARKUP)).to_csv("rows.csv", index=False)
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
    assert (result["outcome"], result["format_version"]) == ("unproven", 3)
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
    assert (written()["method"], len(runs())) == ("scatter+prior+erase", 3)
    assert first.items() < runs().items()


def test_a_treatment_that_harms_is_not_kept_whatever_the_anti_test_says(fix, msft, capsys):
    """The anti-test's labels go against its opinions, so it rewards the model that has lost the real signal."""
    tiny.planted(str).to_csv("rows.csv", index=False)
    tiny.planted(str, seed=1, names=("good", "bad")).to_csv("against.csv", index=False)
    msft(f"{fix} --anti_test_file against.csv --method erase --shortcuts good great bad awful")
    result = written()
    assert result["differences"]["anti"]["gain"]["low"] > 0.1
    assert (result["outcome"], result["kept"], result["treated"], len(result["tried"])) == (
        "no_clear_gain",
        "plain",
        [],
        1,
    )
    assert "gave no clear gain" in capsys.readouterr().out


def test_files_of_the_users_own_survive_a_rerun_and_never_lie_beside_another_model(fix, msft):
    msft(fix)
    Path("fixed/model/model.onnx").write_text("mine")
    msft(fix)
    assert Path("fixed/model/model.onnx").read_text() == "mine"
    msft(f"{fix} --leave 1")
    assert [str(path) for path in Path().rglob("*.onnx")] == ["fixed/model-earlier-1/model.onnx"]
    assert any("model-earlier-1" in note for note in written()["notes"])


def test_a_wrong_number_replaces_nothing_and_other_columns_get_another_model(fix, msft, refusal):
    msft(f"{fix} --leave 1")
    files = {path: path.read_bytes() for path in Path("fixed").rglob("*.json")}
    assert "no cue number 99" in refusal(f"{fix} --findings 99 --plan_seed 1")
    assert files == {path: path.read_bytes() for path in Path("fixed").rglob("*.json")}
    pd.read_csv("rows.csv").rename(columns={"text": "review"}).to_csv("rows.csv", index=False)
    msft(f"{fix} --leave 1")
    assert json.loads(Path("fixed/model/config.json").read_text())["msft_columns"]["text"] == ["review"]


def test_a_small_validation_file_is_held_out_without_its_training_rows_and_warnings_reach_the_page(fix, msft):
    known = pd.read_csv("rows.csv")[:7]
    new = tiny.planted(count=50, seed=1, names=(MARKUP, "bad"))
    pd.concat([known.assign(text=known["text"].str.upper() + " !"), new]).to_csv("validation.csv", index=False)
    for _ in range(2):  # The second run reuses the model, and must still say that it is a poor one.
        msft(f"{fix} --validation_file validation.csv --leave 1")
        text = Page(Path("fixed/fix.html").read_text()).text
        assert written()["rows"] == {"train": 600, "held_out": 50}
        assert "also training rows, and were dropped: 7" in text
        assert "no better than the majority baseline" in text


def test_a_model_that_cannot_read_the_rows_is_refused(fix, refusal):
    pd.DataFrame({"text": ["好 吃", "难 吃"] * 20, "label": [0, 1] * 20}).to_csv("rows.csv", index=False)
    assert "100% of their tokens are unknown to it. Give a multilingual model" in refusal(fix)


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


def test_a_pattern_is_treated_and_one_that_matches_nothing_is_refused_before_any_training(fix, msft, refusal):
    assert "No training row matches" in refusal(f"{fix} --patterns urls")
    assert not runs()
    msft(f"{fix} --patterns ^honestly --leave 1")
    assert [(each["kind"], each["method"]) for each in written()["treated"]] == [("pattern", "erase")]
