"""The model that a run starts from, in whatever form it was saved."""

import numpy as np
import pytest
import tiny
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForSequenceClassification

from msft_trainer import MitigationTrainer
from msft_trainer.errors import UsageError
from msft_trainer.models.classifier import Classifier
from msft_trainer.runs.arguments import ModelArguments
from msft_trainer.runs.starting_model import load_starting_model, starting_config
from msft_trainer.targets import Binary, MultiLabel, Preference, SingleLabel
from msft_trainer.targets.choice import known_places, with_new_labels

BATCH, _ = tiny.whole_batch(tiny.dataset())
TEXTS = [list(tiny.dataset()["text"])]
NAMES = {0: "GOOD", 1: "BAD"}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(net, folder="model"):
    net.save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    return net.eval()


def stock_adapter(architecture="bert", added_tokens=0, **settings):
    """As peft saves one: with no config and no tokenizer."""
    net = AutoModelForSequenceClassification.from_pretrained(tiny.save_pretrained("base", architecture), **settings)
    if added_tokens:
        net.resize_token_embeddings(len(tiny.VOCABULARY) + added_tokens)
    adapter = get_peft_model(net, LoraConfig(task_type="SEQ_CLS", init_lora_weights=False))
    adapter.save_pretrained("model")
    return adapter.eval()


def start(target, name="model", **options):
    return load_starting_model(ModelArguments(name), target, tiny.arguments("out"), **options).model.eval()


@torch.no_grad()
def logits(net):
    return net(**BATCH).logits


@pytest.mark.parametrize("form", ["whole", "adapter"])
@pytest.mark.parametrize("architecture", ["bert", "roberta", "llama"])
def test_a_head_gains_a_label_and_keeps_its_own(architecture, form):
    if form == "whole":
        before = saved(tiny.model(architecture, id2label=NAMES))
    else:
        before = stock_adapter(architecture, id2label=NAMES)
        before.config.save_pretrained("model")
    grown = start(SingleLabel(["good", "bad", "fine"]))
    assert grown.config.id2label == {**NAMES, 2: "fine"}
    torch.testing.assert_close(logits(grown)[:, :2], logits(before))
    assert torch.equal(logits(grown).argmax(1), logits(before).argmax(1))

    data = tiny.dataset().map(lambda _: {"label": 2}, with_indices=False).select(range(16))
    data = data.add_item(tiny.dataset()[0])
    tiny.trained(MitigationTrainer, "out", grown, data, method="none").save_model()
    reloaded = Classifier("out")
    assert reloaded.target.names == ["GOOD", "BAD", "fine"]
    np.testing.assert_allclose(reloaded.outputs(TEXTS), logits(grown.eval()).softmax(1), atol=1e-5)
    assert (reloaded.outputs(TEXTS).argmax(1) == 2).mean() > 0.5


def test_one_logit_gains_a_label_and_keeps_its_odds():
    before = saved(tiny.model(num_labels=1, id2label={0: "spam"}))
    grown = start(with_new_labels(Binary(["not spam", "spam"]), ["Spam", "scam"]))
    assert list(grown.config.id2label.values()) == ["not spam", "spam", "scam"]
    torch.testing.assert_close(logits(grown)[:, 1] - logits(grown)[:, 0], logits(before)[:, 0])


def test_a_new_one_of_several_labels_starts_at_its_base_rate():
    before = saved(tiny.model(id2label=NAMES, problem_type=MultiLabel.kind))
    grown = start(MultiLabel(["fine", "bad", "good"]), starting_logits=np.array([-3.0, 1.0, 1.0]))
    assert list(grown.config.id2label.values()) == ["fine", "BAD", "GOOD"]
    torch.testing.assert_close(logits(grown)[:, [2, 1]], logits(before))
    assert logits(grown)[:, 0].tolist() == [-3.0] * 32


@pytest.mark.parametrize(
    ("names", "places"),
    [
        (["neg", "POS", "other"], [1, 0, None]),
        (["0", "1", "other"], [0, 1, None]),
        (["0", "1", "2"], None),
        (["pos", "other", "more"], None),
    ],
)
def test_outputs_are_kept_only_if_every_known_label_is_there(names, places):
    assert known_places(SingleLabel(["pos", "neg"]), SingleLabel(names)) == places


@pytest.mark.parametrize("added_tokens", [0, 3])
def test_a_stock_adapter_predicts_and_trains_as_it_was_saved(added_tokens):
    before = stock_adapter("llama", added_tokens)
    np.testing.assert_allclose(Classifier("model").outputs(TEXTS), logits(before).softmax(1), atol=1e-5)
    loaded = start(SingleLabel(["0", "1"]))
    torch.testing.assert_close(logits(loaded), logits(before))
    assert loaded.get_nb_trainable_parameters() == before.get_nb_trainable_parameters()


def test_a_reward_model_goes_on_from_its_adapter():
    before = stock_adapter("llama", num_labels=1)
    torch.testing.assert_close(logits(start(Preference())), logits(before))


@pytest.mark.parametrize("use_peft", [False, True])
def test_the_model_is_not_run_before_the_trainer_has_it(use_peft):
    arguments, calls = ModelArguments(tiny.save_pretrained("base"), use_peft=use_peft), []
    with torch.nn.modules.module.register_module_forward_pre_hook(lambda module, _: calls.append(module)):
        load_starting_model(arguments, SingleLabel(["a", "b"]), tiny.arguments("out"))
    assert calls == []


def test_an_adapter_that_trained_over_a_quantized_base_loads_without_the_library(monkeypatch, caplog):
    monkeypatch.setattr("msft_trainer.models.saved_model.is_bitsandbytes_available", lambda: False)
    before = stock_adapter("llama")
    before.config.quantization_config = {"quant_method": "bitsandbytes", "load_in_4bit": True}
    before.config.save_pretrained("model/base_config")
    np.testing.assert_allclose(Classifier("model").outputs(TEXTS), logits(before).softmax(1), atol=1e-5)
    assert "unquantized" in caplog.text


def test_a_quantization_that_cannot_train_is_refused_from_the_config_alone():
    config = tiny.model().config
    config.quantization_config = {"quant_method": "fbgemm_fp8"}
    config.save_pretrained("model")
    with pytest.raises(UsageError, match="cannot be trained"):
        starting_config("model")


@pytest.mark.parametrize(("stated", "expected"), [(131_072, 2_048), (int(1e30), 2_048), (700, 700)])
def test_a_model_is_read_up_to_its_true_limit(stated, expected):
    tiny.model("gpt2", n_positions=2_048).save_pretrained("model")
    tokenizer = tiny.tokenizer()
    tokenizer.model_max_length = stated
    tokenizer.save_pretrained("model")
    assert Classifier("model").max_length == expected
