import pytest
import tiny
import torch
from peft import LoraConfig

from msft_trainer import MitigationTrainer
from msft_trainer.models.unpadded import can_skip_padding, skipping_padding
from msft_trainer.runs.training import RowTrainer


def logits_and_gradients(net, batch, labels):
    outputs = net(**batch, labels=labels)
    outputs.loss.backward()
    return outputs.logits, [weight.grad for weight in net.parameters()]


@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta", "electra"])
def test_skipping_padding_changes_neither_logits_nor_gradients(architecture, layers, monkeypatch):
    monkeypatch.setitem(tiny.ARCHITECTURES, architecture, tiny.ARCHITECTURES["bert"])
    batch, labels = tiny.whole_batch(tiny.dataset(8))
    mask = batch["attention_mask"]
    mask[3, 1:] = 0  # A row of one token.
    batch["token_type_ids"] = (torch.arange(mask.shape[1]) > 4) * mask
    expected = logits_and_gradients(tiny.model(architecture, num_hidden_layers=layers), batch, labels)
    net, read = tiny.model(architecture, num_hidden_layers=layers), []
    keys = net.base_model.encoder.layer[0].attention.self.key
    keys.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].shape[:-1].numel()))
    assert can_skip_padding(net)
    with skipping_padding(net, mask):
        torch.testing.assert_close(logits_and_gradients(net, batch, labels), expected)
    net(**batch)
    assert read == [mask.sum(), mask.numel()]


def test_attention_dropout_acts_in_training_only():
    batch, _ = tiny.whole_batch(tiny.dataset(8))
    net = tiny.model(attention_probs_dropout_prob=0.5)

    def logits():
        with skipping_padding(net, batch["attention_mask"]):
            return net(**batch).logits

    net.train()
    assert not torch.equal(logits(), logits())
    net.eval()
    assert torch.equal(logits(), logits())


def test_a_second_pass_in_one_step_reads_its_own_mask():
    (batch, _), net = tiny.whole_batch(tiny.dataset(8)), tiny.model()
    reversed_rows = {key: values.flip(0) for key, values in batch.items()}
    with skipping_padding(net, batch["attention_mask"]):
        torch.testing.assert_close(net(**batch).logits.flip(0), net(**reversed_rows).logits)


def test_lora_takes_the_padded_step(tmp_path):
    options = {"method": "none", "peft_config": LoraConfig(r=2, target_modules="all-linear")}
    tiny.assert_same_weights(*(tiny.trained(cls, tmp_path, **options) for cls in (RowTrainer, MitigationTrainer)))


def test_models_with_other_attention_or_with_checkpointing_keep_their_own_forward(tmp_path):
    checkpointed = tiny.trained(RowTrainer, tmp_path, args={tiny.CHECKPOINTING: True}, method="none").model
    relative = tiny.model(position_embedding_type="relative_key")
    for net in (checkpointed, relative, tiny.model(is_decoder=True), tiny.model("deberta-v2")):
        assert not can_skip_padding(net)
