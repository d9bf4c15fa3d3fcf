import re

import numpy as np
import pytest
import tiny
import torch
from auditing.conftest import WORDS, Reviews
from datasets import Dataset
from methods.test_losses import BATCH, DATA, IS_NEW, LABELS, whole_batch_steps
from torch.nn.functional import cross_entropy
from transformers import Trainer

import msft_trainer
from msft_trainer import MitigationTrainer, NflCpConfig, PoeConfig
from msft_trainer.errors import UsageError
from msft_trainer.methods.poe import Poe
from msft_trainer.training.checkpoint import RunState

SECOND = torch.where(IS_NEW, 0.8, 0.3)


@pytest.mark.parametrize("cells", [SECOND.tolist(), [[1 - p, p] for p in SECOND.tolist()]], ids=["second", "both"])
def test_poe_adds_the_log_of_the_users_probabilities(cells, tmp_path):
    ours = whole_batch_steps(tmp_path, PoeConfig(column="bias", tau=0.5), data=DATA.add_column("bias", cells))
    net, shifts = tiny.model(), 0.5 * torch.stack([1 - SECOND, SECOND], 1).log()
    tiny.assert_same_weights(ours, tiny.sgd_step(net, cross_entropy(net(**BATCH).logits + shifts, LABELS)))


@pytest.mark.parametrize(
    ("config", "message"),
    [(PoeConfig(column="style"), "probability of each label"), (PoeConfig(reads="second"), "pairs only")],
)
def test_poe_refuses_what_it_cannot_read(config, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        whole_batch_steps(tmp_path, config)


def test_poe_finds_the_telling_side_and_learns_no_row_by_heart(tmp_path, monkeypatch, caplog):
    reviews, fit, shifts = Reviews(), Poe._fit, []
    monkeypatch.setattr(Poe, "_fit", lambda self: shifts.append(fit(self)) or shifts[-1])
    pairs = [(reviews.words(30), f"{'bad' if cue else 'good'} {reviews.words(1)}") for cue in reviews.cue]
    rows = [
        {"a": a, "b": b, "label": int(y), **tiny.tokenizer()(a, b)}
        for (a, b), y in zip(pairs, reviews.labels, strict=True)
    ]
    caplog.set_level("INFO", "msft_trainer")
    for method in ("poe", PoeConfig(reads="first")):
        tiny.trained(MitigationTrainer, tmp_path, data=Dataset.from_list(rows), args={"max_steps": 1}, method=method)
    assert "reads the second text" in caplog.text
    assert np.mean(shifts[0].argmax(axis=1) == reviews.cue) > 0.98
    assert np.mean(shifts[1].argmax(axis=1) == reviews.labels) < 0.6


def test_poe_takes_a_side_that_tells_a_little_before_an_overlap_that_tells_more(tmp_path, caplog):
    rng, rows = np.random.default_rng(0), []
    for label in [0, 1] * 200:
        first, other = (" ".join(words) for words in np.split(rng.permutation(tiny.WORDS[:8]), 2))
        second = first if label == (rng.random() < 0.95) else other
        second += " bad" if label == (rng.random() < 0.8) else " good"
        rows.append({"a": first, "b": second, "label": label, **tiny.tokenizer()(first, second)})
    caplog.set_level("INFO", "msft_trainer")
    for method in ("poe", PoeConfig(reads="overlap")):
        tiny.trained(MitigationTrainer, tmp_path, data=Dataset.from_list(rows), args={"max_steps": 1}, method=method)
    (default, on_side), (_, on_overlap) = re.findall(r"reads the (\w+).*?gets ([\d.]+)%", caplog.text)
    assert default == "second"
    assert float(on_overlap) > float(on_side) > 70


def test_a_run_that_learns_nothing_names_the_setting_to_lower(tmp_path, caplog):
    tiny.trained(MitigationTrainer, tmp_path, args={"learning_rate": 1e-9}, method=NflCpConfig())
    assert re.findall(r"\w+\.\w+=\d+", caplog.text) == ["nfl_cp.strength=15000"]


def as_dataset(frame):
    rows = frame.to_dict("records")
    return Dataset.from_list(
        [row | dict(tiny.tokenizer()(row["text"], truncation=True, max_length=60)) for row in rows]
    )


def with_style(reviews):
    return [lambda text, own=own: f"{reviews.words(8, own)} {text}" for own in (WORDS[100:140], WORDS[140:180])]


@pytest.mark.parametrize(
    ("changes", "chosen"),
    [
        (lambda reviews: ["honestly, {}".format], "method=[EraseConfig(shortcuts=['honestly'])]"),
        (
            lambda reviews: [lambda text: f"{reviews.words(6)} {text}"],
            "method=[PriorConfig()], plan=PlanConfig(shortcuts=[",
        ),
        (with_style, "Shortcut.load("),
    ],
    ids=["word", "length", "style"],
)
def test_auto_prints_a_choice_that_trains_the_same_model(changes, chosen, tmp_path, capsys):
    reviews = Reviews()
    reviews.texts = [text.replace("superb", "good").replace("awful", "bad") for text in reviews.texts]
    data, args = as_dataset(reviews.frame(*changes(reviews))), {"max_steps": 3}
    ours = tiny.trained(MitigationTrainer, tmp_path, data=data, args=args, method="auto")
    arguments = re.search("To repeat this choice, pass (.*)", capsys.readouterr().out)[1]
    assert chosen in arguments
    pasted = eval(f"dict({arguments})", {name: getattr(msft_trainer, name) for name in msft_trainer.__all__})
    assert tiny.distance(ours, tiny.trained(MitigationTrainer, tmp_path, data=data, args=args, **pasted)) == 0
    assert tiny.distance(ours, tiny.trained(Trainer, tmp_path, data=data, args=args)) > 1e-4


def test_with_no_shortcut_auto_trains_plain_and_says_so(tmp_path, capsys):
    data, args = as_dataset(Reviews().frame()), {"max_steps": 3}
    ours = tiny.trained(MitigationTrainer, tmp_path, data=data, args=args, method="auto")
    assert "nothing" in capsys.readouterr().out
    tiny.assert_same_weights(ours, tiny.trained(Trainer, tmp_path, data=data, args=args))


def test_a_resume_keeps_the_choice_without_another_audit(tmp_path, monkeypatch):
    reviews = Reviews()
    options = {"data": as_dataset(reviews.frame(lambda text: f"{reviews.words(6)} {text}")), "method": "auto"}
    options["args"] = {"max_steps": 4, "save_strategy": "steps", "save_steps": 2}
    unbroken = tiny.trained(MitigationTrainer, tmp_path, **options)
    monkeypatch.delattr("msft_trainer.auto.findings_of")
    resumed = tiny.trainer(MitigationTrainer, tmp_path, **options)
    resumed.train(tmp_path / "checkpoint-2")
    assert tiny.distance(unbroken, resumed) == 0
    assert "prior" in RunState.load(tmp_path / "checkpoint-2").settings["method"]
