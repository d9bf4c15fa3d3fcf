"""What must hold for every method."""

import functools

import pytest
import tiny
import torch
from every_method import BY_STYLE, EVERY_METHOD
from peft import LoraConfig, PeftModel
from transformers import AutoModelForSequenceClassification

from msft_trainer import EraseConfig, MitigationTrainer, PriorConfig, StretchConfig
from msft_trainer.errors import UsageError
from msft_trainer.methods import METHODS, build_methods

MITIGATIONS = [name for name in EVERY_METHOD if name != "none"]


def trained(folder, name, *positional, **options):
    return tiny.trained(MitigationTrainer, folder, *positional, method=EVERY_METHOD[name], plan=BY_STYLE, **options)


def test_the_matrix_has_every_registered_method():
    assert {*EVERY_METHOD, "auto"} == METHODS.keys()


@pytest.fixture(scope="module")
def train_on(tmp_path_factory):
    @functools.cache
    def train(name, architecture, lora):
        config = LoraConfig(r=2, lora_alpha=8) if lora else None
        return trained(tmp_path_factory.mktemp(name), name, tiny.model(architecture), peft_config=config)

    return train


@pytest.mark.parametrize("name", MITIGATIONS)
@pytest.mark.parametrize("lora", [False, True], ids=["full", "lora"])
@pytest.mark.parametrize("architecture", ["bert", "roberta", "llama"])
def test_it_changes_the_model_and_saves_a_stock_one(name, architecture, lora, train_on, tmp_path):
    ours = train_on(name, architecture, lora)
    assert tiny.distance(ours, train_on("none", architecture, lora)) > 1e-5
    ours.save_model(tmp_path)
    if lora:
        loaded = PeftModel.from_pretrained(tiny.model(architecture), tmp_path)
    else:
        loaded = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    batch, _ = tiny.whole_batch(tiny.dataset(8))
    torch.testing.assert_close(loaded.eval()(**batch).logits, ours.model.eval()(**batch).logits)


@pytest.mark.parametrize("name", [name for name in MITIGATIONS if name != "stretch"])
def test_accumulation_equals_one_large_batch_even_when_the_last_is_short(name, tmp_path):
    data = tiny.dataset(30)
    accumulated = trained(
        tmp_path, name, None, data, {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 2}
    )
    # dfr's solver stops at a tolerance of its own.
    tolerances = (5e-3, tiny.DFR_ROUNDING) if name == "dfr" else (1e-4, 0)
    tiny.assert_same_weights(accumulated, trained(tmp_path, name, None, data), *tolerances)


@pytest.mark.parametrize("name", MITIGATIONS)
def test_a_resumed_run_equals_an_unbroken_one(name, tmp_path):
    def run(resume):
        args = {"num_train_epochs": 3, "save_strategy": "steps", "save_steps": 5}
        net = tiny.model(hidden_dropout_prob=0.1)
        built = tiny.trainer(MitigationTrainer, tmp_path, net, args=args, method=EVERY_METHOD[name], plan=BY_STYLE)
        built.train(resume)
        return built

    assert tiny.distance(run(None), run(str(tmp_path / "checkpoint-5"))) == 0


@pytest.mark.parametrize("name", ["swap", "dro"])
def test_persistent_workers_see_each_new_epoch(name, tmp_path):
    args = {"num_train_epochs": 3}
    workers = {**args, "dataloader_num_workers": 1, "dataloader_persistent_workers": True}
    assert tiny.distance(trained(tmp_path, name, args=workers), trained(tmp_path, name, args=args)) == 0


@pytest.mark.parametrize("name", ["prior", "dro", "nfl_co", "self"])
def test_it_trains_in_bf16(name, tmp_path):
    assert 0 < tiny.distance(trained(tmp_path, name, args={"bf16": True}), trained(tmp_path, name)) < 0.1


@pytest.mark.parametrize(
    "pair", [[PriorConfig(), StretchConfig(alpha=2.0)], ["prior", EraseConfig(shortcuts=["honestly"])]], ids=str
)
def test_both_methods_of_a_pair_act(pair, tmp_path):
    both, *alone = (tiny.trained(MitigationTrainer, tmp_path, method=choice, plan=BY_STYLE) for choice in (pair, *pair))
    assert min(tiny.distance(both, one) for one in alone) > 1e-3


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        (["prior", "reweight"], "overshoot"),
        (["erase", "scatter"], "both rewrite"),
        (["stretch", "drop"], "removes every row"),
        (["stretch", "nfl_co"], "undo the stretch"),
        (["nfl_cp", "nfl_co"], "pretrained self"),
        (["dfr", "prior"], "two stages"),
        (["none", "prior"], "plain training"),
        (["prior", "prior"], "same method"),
    ],
)
def test_other_pairs_are_refused_with_the_reason(names, reason):
    with pytest.raises(UsageError, match=reason):
        build_methods([EVERY_METHOD[name] for name in names])


@pytest.mark.parametrize(
    ("choice", "message"), [("priors", "one of: none, stretch"), ([], "empty"), ("erase", "--shortcuts")]
)
def test_a_bad_choice_says_what_to_pass(choice, message):
    with pytest.raises(UsageError, match=message):
        build_methods(choice)


def test_every_option_rejects_nan():
    checked = 0
    for config in EVERY_METHOD.values():
        for option in getattr(config, "__dataclass_fields__", {}).keys() - {
            "shortcuts",
            "word_lists",
            "function",
            "column",
            "dataset",
            "patterns",
        }:
            with pytest.raises(UsageError, match=f"{option} must be"):
                type(config)(**{option: float("nan")})
            checked += 1
    assert checked > 15
