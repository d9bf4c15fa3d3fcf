"""Models whose layout differs from BERT's: tokens before rows, nested configs, relative positions."""

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from every_method import BY_STYLE, EVERY_METHOD
from methods.test_losses import BATCH, LABELS, prior_offsets, whole_batch_steps
from peft import LoraConfig
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSequenceClassification, BertForMaskedLM

from msft_trainer import MitigationTrainer, cli
from msft_trainer.errors import UsageError
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.parts import head_module_names, position_limit, word_embeddings

each_architecture = pytest.mark.parametrize("architecture", tiny.MORE_ARCHITECTURES)


@each_architecture
def test_prior_takes_its_step(architecture, tmp_path):
    net, ours = tiny.model(architecture), whole_batch_steps(tmp_path, "prior", net=tiny.model(architecture))
    loss = cross_entropy(net(**BATCH).logits + prior_offsets(1), LABELS)
    tiny.assert_same_weights(ours, tiny.sgd_step(net, loss), 2e-5)


@each_architecture
def test_stretch_takes_its_step(architecture, tmp_path):
    net = tiny.model(architecture)
    ours = whole_batch_steps(tmp_path, EVERY_METHOD["stretch"], net=tiny.model(architecture))
    excess, centroid = torch.as_tensor(ours.plan.excess)[:, None, None], torch.as_tensor(ours.plan.centroid)
    excess = excess.transpose(0, 1) if architecture == "xlnet" else excess

    def stretch_once(_module, _inputs, z):
        hook.remove()  # T5's decoder may call the same module.
        return torch.where(excess, centroid + 2 * (z - centroid), z)

    hook = word_embeddings(net).register_forward_hook(stretch_once)
    tiny.assert_same_weights(ours, tiny.sgd_step(net, net(**BATCH, labels=LABELS).loss), 2e-5)


@pytest.mark.parametrize("name", ["erase", "reweight", "nfl_co", "llr", "jtt"])
@each_architecture
def test_each_kind_of_method_acts(architecture, name, tmp_path):
    plain, ours = (
        whole_batch_steps(tmp_path, EVERY_METHOD[each], steps=2, net=tiny.model(architecture))
        for each in ("none", name)
    )
    assert tiny.distance(ours, plain) > 1e-5


@pytest.mark.parametrize("flags", ["", "--use_peft"], ids=["full", "lora"])
@each_architecture
def test_a_row_gets_one_answer_whatever_shares_its_batch(architecture, flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.model(architecture).save_pretrained("base")
    tiny.tokenizer().save_pretrained("base")
    rows = pd.DataFrame(tiny.rows(16))
    rows.to_csv("rows.csv", index=False)
    tiny.forget_earlier_arguments()
    line = "train --model_name_or_path base --train_file rows.csv --method prior --max_steps 1 --output_dir out"
    cli.main([*line.split(), *flags.split()])
    classifier, texts = Classifier("out"), ["good", *rows["text"]]
    np.testing.assert_allclose(classifier.outputs([texts])[:1], classifier.outputs([texts[:1]]), atol=1e-5)


@pytest.mark.parametrize(("architecture", "limit"), [("bert", 64), ("camembert", 63), ("t5", None), ("xlnet", None)])
def test_the_model_is_asked_for_its_length_limit(architecture, limit):
    assert position_limit(tiny.model(architecture)) == limit


def test_a_backbone_that_the_model_does_not_name_is_no_part_of_the_head():
    net = tiny.model()
    net.base_model_prefix = ""
    assert head_module_names(net) == ["classifier"]


def adapted(folder, net):
    trainer = tiny.trained(MitigationTrainer, folder, net, method="prior", plan=BY_STYLE, peft_config=LoraConfig())
    trainer.save_model()
    return trainer.model.eval()


def test_an_adapter_keeps_the_pooler_that_its_base_lacks(tmp_path):
    BertForMaskedLM(tiny.model().config).save_pretrained(tmp_path / "base")
    trained = adapted(tmp_path / "out", AutoModelForSequenceClassification.from_pretrained(tmp_path / "base"))
    reloaded = Classifier(str(tmp_path / "out")).outputs([[row["text"] for row in tiny.rows()]])
    np.testing.assert_allclose(reloaded, trained(**BATCH).logits.softmax(-1).detach(), atol=1e-5)


def test_an_adapter_over_a_base_that_has_changed_is_refused(tmp_path):
    base = tiny.save_pretrained(tmp_path / "base")
    adapted(tmp_path / "out", AutoModelForSequenceClassification.from_pretrained(base))
    tiny.model(initializer_range=0.5).base_model.save_pretrained(base)
    with pytest.raises(UsageError, match="would not predict as it did"):
        Classifier(str(tmp_path / "out"))
