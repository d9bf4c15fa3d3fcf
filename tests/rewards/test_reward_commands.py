import json

import pairs
import pandas as pd
import pytest
import tiny
from datasets import Dataset
from peft import AutoPeftModelForSequenceClassification
from transformers import AutoModelForSequenceClassification

from msft_trainer import cli, fix
from msft_trainer.data.preferences import preferences_in
from msft_trainer.data.table import ReadOptions
from msft_trainer.errors import UsageError
from msft_trainer.fixing import reward_model
from msft_trainer.shortcuts import Length, Markdown
from msft_trainer.tasks import Pairs
from msft_trainer.tasks.reversal import reverse_cues

pytest.importorskip("trl")
QUICK = {"learning_rate": 0.01, "num_train_epochs": 1, "save_strategy": "no", "use_cpu": True, "bf16": False}


@pytest.fixture
def base(tmp_path):
    return tiny.save_pretrained(tmp_path / "base", "llama")


def train(tmp_path, rows, *flags):
    pd.DataFrame(rows).to_json(tmp_path / "pairs.jsonl", orient="records", lines=True)
    given = [f"--{name}={value}" for name, value in QUICK.items()]
    cli.main(
        ["train", *given, f"--train_file={tmp_path}/pairs.jsonl", f"--output_dir={tmp_path}/model", *map(str, flags)]
    )
    return json.loads((tmp_path / "model/all_results.json").read_bytes())


@pytest.mark.parametrize("flags", [[], ["--use_peft"]], ids=["whole", "lora"])
def test_train_learns_the_preference_and_keeps_scored_prompts_out(flags, base, tmp_path, caplog):
    rows = pairs.rows(200, longer=0.5)
    pd.DataFrame(rows[90:110]).to_csv(tmp_path / "test.csv")
    more = ["--method=poe", "--num_train_epochs=4", "--test_file", tmp_path / "test.csv", *flags]
    results = train(tmp_path, [row | {"margin": 0.5} for row in rows], "--model_name_or_path", base, *more)
    assert results["train_samples"] == 180 and "left out 20 of 200 pairs" in caplog.text
    assert min(results["test_longer_accuracy"], results["test_shorter_accuracy"]) >= 0.9
    saved = str(tmp_path / "model")
    loaded = AutoPeftModelForSequenceClassification.from_pretrained(saved, num_labels=1) if flags else saved
    stock = pairs.trainer(tmp_path, model=loaded, eval_dataset=Dataset.from_list(rows[90:110]))
    assert stock.evaluate()["eval_accuracy"] == pytest.approx(results["test_accuracy"], abs=0.05)


def test_train_adapts_to_production_pairs_and_counts_those_that_are_too_long(base, tmp_path, caplog):
    pd.DataFrame(pairs.rows(4, seed=1)).to_csv(tmp_path / "production.csv")
    long = {"prompt": "yo", "chosen": " good" * 60, "rejected": " bad"}
    flags = ["--model_name_or_path", base, "--production_file", tmp_path / "production.csv", "--max_seq_length=40"]
    assert train(tmp_path, [long, *pairs.rows()], *flags)["method"] == "adapt"
    assert "Left out 1 of 17 training pairs" in caplog.text


@pytest.mark.parametrize(
    ("form", "flag", "message"),
    [(dict, "--method=prior", "prior trains"), (pairs.as_messages, "--method=poe", "has no chat template")],
)
def test_train_refuses_what_cannot_work(form, flag, message, base, tmp_path, capsys):
    with pytest.raises(SystemExit) as stopped:
        train(tmp_path, list(map(form, pairs.rows())), "--model_name_or_path", base, flag)
    assert message in f"{stopped.value.code}{capsys.readouterr().err}"
    assert not (tmp_path / "model").exists()


def test_fix_trains_both_models_reuses_them_and_delivers_a_stock_one(base, tmp_path, caplog):
    rows, options = pairs.rows(200, longer=0.9), {"model_name_or_path": base, "output_dir": tmp_path / "fixed", **QUICK}
    first = fix(rows, **options)
    assert (first.differences["built_anti"].plain, first.outcome, first.kept) == (1, "no_clear_gain", "plain")
    assert (first.tried_method, [each.kind for each in first.tried]) == ("poe", ["length"])
    assert AutoModelForSequenceClassification.from_pretrained(first.model_dir).config.num_labels == 1
    assert "the mean of those two" in (tmp_path / "fixed/fix.html").read_text()
    caplog.set_level("INFO")
    assert fix(rows, **options).differences == first.differences
    assert caplog.text.count("Reusing") == 2
    assert fix(rows, leave=[1], **options).outcome == "nothing_treated"
    with pytest.raises(UsageError, match="only scores the production pairs"):
        fix(rows, production=rows[:20], rows_to_label=50, **options)


class Rule:
    """Stands in for a trained model."""

    def __init__(self, rule):
        self.rewards = lambda responses: [rule(text) for _, text in responses]


def longest(text):
    return len(text.split())


@pytest.mark.parametrize(
    ("plain", "treated", "production", "outcome"),
    [
        (longest, lambda text: "good" in text, None, "unproven"),
        (longest, lambda text: "good" in text, 0.2, "better"),
        (longest, lambda text: -longest(text), None, "no_clear_gain"),
        (longest, longest, 0.2, "no_clear_gain"),
        (lambda text: "good" in text, lambda text: -longest(text), 0.2, "no_clear_gain"),
    ],
)
def test_fix_claims_only_what_the_two_models_show(plain, treated, production, outcome, base, tmp_path, monkeypatch):
    monkeypatch.setattr(reward_model, "train_reward_model", lambda *_: None)
    monkeypatch.setattr(reward_model, "RewardModel", lambda name, **_: Rule(treated if "poe" in name[-30:] else plain))
    elsewhere = production and [row | {"prompt": f"yo {row['prompt']}"} for row in pairs.rows(50, production)]
    result = fix(
        pairs.rows(400, longer=0.7), production=elsewhere, model_name_or_path=base, output_dir=tmp_path / "out"
    )
    assert result.outcome == outcome
    if outcome == "better":
        assert (result.differences["production"].plain, result.differences["production"].treated) == pytest.approx(
            (0.2, 1)
        )


@pytest.mark.parametrize(
    ("cue", "usual", "expected"),
    [
        (Length(), ("a b c", "x"), ("a", "x x x")),
        (Length(), ("a b c d", "x y z x y z"), ("a b c d a b", "x y z x")),
        (Markdown(), ("- a", "x"), ("a", "- **x**")),
        (Markdown(), ("a", "- x"), ("- **a**", "x")),
    ],
)
def test_reversed_pairs_trade_the_cue(cue, usual, expected):
    read = preferences_in([dict(zip(("chosen", "rejected"), usual, strict=True))], ReadOptions(), "")
    edited, _ = reverse_cues(Pairs(read), [cue], Pairs(read), 0)
    assert tuple(edited.table.texts[0]) == expected
