import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny

from msft_trainer import Plan, audit
from msft_trainer.models.classifier import Classifier

pytestmark = pytest.mark.usefixtures("reviews")


@pytest.fixture
def models(reviews, monkeypatch):
    """Rows whose label is whether they say "honestly", a model with one answer, and one that reads the smell."""
    rows = pd.DataFrame(tiny.rows(300))
    rows.assign(label=rows["text"].str.contains("honestly") * 1).to_csv("cued.csv", index=False)
    constant = tiny.model()
    constant.classifier.weight.data.zero_()
    for name in ("constant", "sound"):
        constant.save_pretrained(name)
        tiny.tokenizer().save_pretrained(name)
    stock = Classifier.outputs

    def outputs(self, texts):
        if Path(self.model.name_or_path).name != "sound":
            return stock(self, texts)
        return np.eye(2)[[int("sweet" in text) for text in texts[0]]]

    monkeypatch.setattr(Classifier, "outputs", outputs)


@pytest.mark.usefixtures("models")
def test_a_ci_job_fails_only_on_a_model_that_leans(base_model, msft):
    msft(
        f"train --model_name_or_path {base_model} --train_file cued.csv --method none --output_dir plain",
        "--learning_rate",
        0.01,
    )
    check = "check cued.csv --shortcuts honestly --fail_if_leans"
    with pytest.raises(SystemExit, match="leans"):
        msft(f"{check} --model_name_or_path plain")
    with pytest.raises(SystemExit, match="3"):
        msft(f"{check} --model_name_or_path constant")
    msft(f"{check} --model_name_or_path sound --against plain")
    (result,) = json.loads(Path("check/check.json").read_text())["results"]
    assert (result["verdict"], result["against"]["verdict"]) == ("does_not_lean", "leans")
    assert json.loads(Path("check/check.json").read_text())["against"] == "plain"


@pytest.mark.usefixtures("models")
def test_a_ci_job_fails_with_a_code_of_its_own_on_too_few_rows_and_passes_on_as_many_as_it_asks_for(msft, capsys):
    rows, gate = (
        pd.read_csv("cued.csv").drop_duplicates(),
        "--model_name_or_path sound --shortcuts zebra --fail_if_leans",
    )
    rows[:16].to_csv("few.csv", index=False)
    with pytest.raises(SystemExit) as stop:
        msft(f"check few.csv {gate}")
    needed = json.loads(Path("check/check.json").read_text())["results"][0]["rows_needed"]
    assert (stop.value.code, 80 < needed < 110) == (3, True)
    assert str(needed) in capsys.readouterr().err.split()
    rows[:needed].to_csv("enough.csv", index=False)
    msft(f"check enough.csv {gate}")


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--findings 1", "picks from an audit"),
        ("--word_lists identities", "one of identity, countries, names"),
        ("--label_column_name stars", "no such label column"),
        ("--output_dir cued.csv", "Cannot write to"),
        ("--min_effect 5", "at most 1"),
        ("--nonsense", "unrecognized arguments"),
    ],
)
def test_bad_flags_are_refused_and_leave_nothing(flags, message, refusal):
    assert message in refusal(f"check cued.csv --model_name_or_path constant {flags}")
    assert not Path("check").exists()


def test_a_finding_without_words_is_treated_by_its_own_groups(base_model, msft, refusal, monkeypatch):
    labels = np.arange(200) % 2
    is_long, rng = labels != (np.arange(200) < 20), np.random.default_rng(0)
    texts = [" ".join(rng.choice([f"w{n}" for n in range(400)], 20 if long else 5)) for long in is_long]
    monkeypatch.setattr("msft_trainer.models.languages._MOST_UNKNOWN", 1)
    pd.DataFrame({"text": texts, "label": labels}).to_csv("rows.csv", index=False)
    found = audit("rows.csv")
    found.save("audit")
    assert found.findings[0].kind == "length"
    train = f"train --model_name_or_path {base_model} --train_file rows.csv --max_steps 1"
    train += " --shortcuts_file audit/audit.json --findings 1"
    assert "has none. Add prior" in refusal(f"{train} --method erase --shortcuts w1 --output_dir out")
    msft(f"{train} --output_dir out")
    plan = Plan.load("out")
    assert np.array(plan.cluster_names)[plan.clusters].tolist() == np.where(is_long, "20 words", "5 words").tolist()
    assert json.loads(Path("out/all_results.json").read_text())["method"] == "prior"
