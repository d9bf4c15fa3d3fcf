"""`MitigationMixin` in front of TRL's `RewardTrainer`."""

import json

import numpy as np
import pairs
import pytest
import tiny
import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModelForSequenceClassification

from msft_trainer import AdaptConfig, EraseConfig, Plan, PoeConfig, ScatterConfig, StretchConfig
from msft_trainer.errors import UsageError
from msft_trainer.methods import METHODS

FORMS = {
    "strings": dict,
    "implicit strings": pairs.with_implicit_prompt,
    "messages": pairs.as_messages,
    "implicit messages": lambda row: pairs.with_implicit_prompt(pairs.as_messages(row)),
}
LORA = {"task_type": "SEQ_CLS", "r": 2, "target_modules": ["q_proj", "v_proj"]}


def seen_batches(trainer):
    seen = []
    trainer.model.register_forward_pre_hook(
        lambda model, _, inputs: seen.append(inputs["input_ids"]) if model.training else None, with_kwargs=True
    )
    trainer.train()
    return [trainer.processing_class.decode(row, skip_special_tokens=True) for batch in seen for row in batch]


@pytest.mark.parametrize("method", ["none", StretchConfig(alpha=1), PoeConfig(tau=0)], ids=str)
@pytest.mark.parametrize("args", [{}, {"gradient_accumulation_steps": 2, tiny.CHECKPOINTING: True}])
def test_without_a_correction_it_is_trls_trainer_bit_for_bit(method, args, tmp_path):
    stock, mine = pairs.trained(tmp_path, args=args), pairs.trained(tmp_path, args=args, method=method)
    tiny.assert_same_weights(mine, stock, tolerance=0)
    assert tiny.distance(stock, tiny.model("llama", 1)) > 0.01


def test_a_models_name_and_an_adapter_go_to_trl_as_they_are(tmp_path):
    name = tiny.save_pretrained(tmp_path / "base", "llama")
    stock, mine = (
        pairs.trained(tmp_path, model=name, peft_config=LoraConfig(**LORA), **method)
        for method in ({}, {"method": "none"})
    )
    tiny.assert_same_weights(mine, stock, tolerance=0)


@pytest.mark.parametrize("architecture", ["llama", "bert"])
@pytest.mark.parametrize("form", FORMS)
def test_poe_is_trl_with_the_bias_taken_off_the_margin(form, architecture, tmp_path):
    """Three in four chosen answers are the longer, each by the same words, so the bias is near the log of 3."""
    plain = [
        {"prompt": "beer ,", **dict(zip(("chosen", "rejected"), answers, strict=True))}
        for answers in [(" good thou doth", " bad")] * 150 + [(" good", " bad thou doth")] * 50
    ]
    options = {"args": {"per_device_train_batch_size": 200, "center_rewards_coefficient": 0.1}}
    mine = pairs.trained(
        tmp_path,
        [FORMS[form](row) | {"margin": 0.25} for row in plain],
        tiny.model(architecture, 1),
        method=PoeConfig(tau=2),
        **options,
    )
    margins = 0.25 - 2 * np.log(3) * np.repeat([1, -1], [150, 50])
    data = [FORMS[form](row) | {"margin": margin} for row, margin in zip(plain, margins, strict=True)]
    stock = pairs.trained(tmp_path, data, tiny.model(architecture, 1), **options)
    assert tiny.distance(mine, stock) < 0.02 * tiny.distance(stock, tiny.model(architecture, 1))


def test_pairs_that_trl_drops_do_not_shift_the_rest(tmp_path):
    long = {"prompt": "beer ,", "chosen": " good", "rejected": " thou" * 50}
    with_long, without = (
        pairs.trained(tmp_path, data, args={"max_length": 40}, method="poe")
        for data in ([long, *pairs.rows()], pairs.rows())
    )
    tiny.assert_same_weights(with_long, without, tolerance=0)


@pytest.mark.parametrize("form", FORMS)
def test_a_text_method_edits_the_answers_and_leaves_the_prompt(form, tmp_path):
    marked = [row | {"prompt": "honestly " + row["prompt"]} for row in pairs.rows()]
    data = [FORMS[form](row | {"chosen": " honestly" + row["chosen"]}) for row in marked]
    mine = pairs.trained(tmp_path, data, method=EraseConfig(shortcuts=["honestly"]))
    tiny.assert_same_weights(mine, pairs.trained(tmp_path, list(map(FORMS[form], marked))))


def test_pairs_that_came_as_tokens_are_edited_after_what_they_share(tmp_path):
    tokenize = pairs.tokenizer()
    data = [
        {f"{side}_ids": tokenize(row["prompt"] + row[side])["input_ids"] for side in ("chosen", "rejected")}
        for row in pairs.rows()
    ]
    seen = seen_batches(pairs.trainer(tmp_path, data, method=ScatterConfig(shortcuts=["honestly"], share=1)))
    assert len(seen) == 32
    assert all(text.index("honestly") > text.index(",") for text in seen)


def test_stretch_moves_the_excess_responses_and_no_others(tmp_path):
    mine = pairs.trainer(tmp_path, args={"per_device_train_batch_size": 16}, method=StretchConfig(alpha=0))
    seen = {}
    mine.model.register_forward_pre_hook(lambda _, __, inputs: seen.update(inputs), with_kwargs=True)
    mine.model.model.layers[0].register_forward_pre_hook(lambda _, inputs: seen.update(embedded=inputs[0]))
    mine.train()
    at_centroid = (seen["embedded"] - torch.tensor(mine.plan.centroid)).abs().amax(dim=(1, 2)) < 1e-6
    moved = {
        tuple(ids[mask > 0].tolist())
        for ids, mask in zip(seen["input_ids"][at_centroid], seen["attention_mask"][at_centroid], strict=True)
    }
    responses = [tuple(pair[side]) for pair in mine.train_dataset for side in ("chosen_ids", "rejected_ids")]
    assert moved == {responses[row] for row in np.flatnonzero(mine.plan.excess)} != set()


@pytest.mark.parametrize("has_margin", [False, True])
def test_adapt_takes_pairs_as_they_are_written(has_margin, tmp_path):
    production = [{"prompt": "yo ,", "chosen": " great", "rejected": " awful"}]
    data = [row | ({"margin": 0.5} if has_margin else {}) for row in pairs.rows()]
    method = ["poe", AdaptConfig(dataset=Dataset.from_list(production), share=0.5)]
    seen = seen_batches(pairs.trainer(tmp_path, data, method=method))
    assert (len(seen), seen.count("yo , great"), seen.count("yo , awful")) == (64, 16, 16)


def test_auto_chooses_poe_on_the_length_and_says_so(tmp_path, capsys):
    data = pairs.rows(120, longer=0.9)
    mine = pairs.trained(tmp_path, data, method="auto")
    (saved,) = (tmp_path / "msft_auto").iterdir()
    assert (json.loads(saved.read_text())["shortcut"]["kind"], "90%" in capsys.readouterr().out) == ("length", True)
    tiny.assert_same_weights(mine, pairs.trained(tmp_path, data, method=PoeConfig(reads="length")), tolerance=0)
    even = pairs.rows(120, longer=0.5)
    tiny.assert_same_weights(pairs.trained(tmp_path, even, method="auto"), pairs.trained(tmp_path, even))


@pytest.mark.parametrize(
    "name", ["prior", "reweight", "dro", "jtt", "dfr", "llr", "afr", "self", "drop", "nfl_co", "nfl_cp"]
)
def test_any_other_method_is_refused_by_name(name, tmp_path):
    assert name in METHODS
    with pytest.raises(UsageError, match=f"{name} trains .* this one is preference"):
        pairs.trainer(tmp_path, method=name)


@pytest.mark.parametrize("adapter", [{}, {"peft_config": LoraConfig(**LORA)}], ids=["whole", "lora"])
def test_a_resumed_run_ends_where_a_whole_one_does(adapter, tmp_path):
    method = ["poe", ScatterConfig(shortcuts=["honestly"])]
    options = {"args": {"num_train_epochs": 2, "save_strategy": "steps", "save_steps": 1}, "method": method, **adapter}
    whole = pairs.trained(tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        pairs.trained(tmp_path / "cut", callbacks=[tiny.InterruptAt(3)], **options)
    resumed = pairs.trainer(tmp_path / "cut", **options)
    resumed.train(resume_from_checkpoint=True)
    tiny.assert_same_weights(resumed, whole)


def test_the_saved_model_is_a_stock_one_that_scores_as_trl_does(tmp_path):
    mine = pairs.trained(tmp_path, method="poe", eval_dataset=Dataset.from_list(pairs.rows(8, seed=1)))
    mine.save_model(str(tmp_path / "model"))
    loaded = AutoModelForSequenceClassification.from_pretrained(tmp_path / "model")
    stock = pairs.trainer(tmp_path, model=loaded, eval_dataset=Dataset.from_list(pairs.rows(8, seed=1)))
    assert stock.evaluate()["eval_loss"] == pytest.approx(mine.evaluate()["eval_loss"])
    assert Plan.load(tmp_path / "model").labels.tolist() == [1, 0] * 16
