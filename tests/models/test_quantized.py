"""Real 4-bit models, on the accelerator or else the CPU. bitsandbytes is no dependency, so these may skip."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from peft import LoraConfig
from transformers import AutoModelForSequenceClassification, BertForMaskedLM, BitsAndBytesConfig

from msft_trainer import MitigationTrainer, cli, fix
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.device import prediction_device

bitsandbytes = pytest.importorskip("bitsandbytes")

ROWS = pd.DataFrame(tiny.rows(64))
TEXTS = [ROWS["text"].tolist()]


@pytest.fixture(params=["llama", "roberta"])
def quantized(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.forget_earlier_arguments()
    net = tiny.model(request.param, hidden_size=64, intermediate_size=64)
    if request.param == "bert":
        net = BertForMaskedLM(net.config)  # It has neither a head nor a pooler.
    net.save_pretrained("base")
    return AutoModelForSequenceClassification.from_pretrained(
        "base",
        quantization_config=BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4"),
        device_map={"": prediction_device(use_cpu=False)},
    )


@torch.no_grad()
def probabilities(net):
    batch = tiny.tokenizer()(TEXTS[0], padding=True, return_tensors="pt").to(net.device)
    return net.eval()(**batch).logits.softmax(1).cpu()


def is_in_four_bits(net):
    return any(isinstance(module, bitsandbytes.nn.Linear4bit) for module in net.modules())


def saved(net):
    net.save_pretrained("whole")
    tiny.tokenizer().save_pretrained("whole")
    return "whole"


@pytest.mark.parametrize("quantized", ["llama", "bert", "roberta"], indirect=True)
def test_a_qlora_adapter_predicts_as_it_trained(quantized):
    args = {"use_cpu": quantized.device.type == "cpu"}
    trainer = tiny.trained(
        MitigationTrainer, "adapter", quantized, args=args, method="stretch", peft_config=LoraConfig()
    )
    trainer.save_model()
    classifier = Classifier("adapter")
    assert is_in_four_bits(classifier.model)
    np.testing.assert_allclose(classifier.outputs(TEXTS), probabilities(trainer.model), atol=1e-3)


def test_a_whole_quantized_model_predicts_and_trains_an_adapter_with_one_more_label(quantized):
    np.testing.assert_allclose(Classifier(saved(quantized)).outputs(TEXTS), probabilities(quantized), atol=1e-3)
    ROWS.assign(label=[0, 1, 2, 2] * 16).to_csv("rows.csv", index=False)
    flags = "--method none --max_steps 1 --learning_rate 1e-6 --bf16 false --output_dir out"
    cli.main(f"train --model_name_or_path whole --train_file rows.csv {flags}".split())
    classifier = Classifier("out")
    assert Path("out/adapter_config.json").exists()
    assert is_in_four_bits(classifier.model)
    known = classifier.outputs(TEXTS)[:, :2]
    np.testing.assert_allclose(known / known.sum(axis=1, keepdims=True), probabilities(quantized), atol=0.01)


@pytest.mark.parametrize("quantized", ["llama"], indirect=True)
def test_fix_starts_from_a_whole_quantized_model(quantized):
    rows = tiny.planted(count=200, names=(0, 1))
    production = tiny.planted(count=40, agreement=0.5, seed=1, names=(0, 1))
    result = fix(rows, production=production, trained_model=saved(quantized), disable_tqdm=True, bf16=False)
    assert is_in_four_bits(Classifier(result.model_dir).model)
