import pytest
import tiny
import torch

from msft_trainer.models.savings import only_the_pooled_token, only_the_words_used

TWO_LAYERS = {"num_hidden_layers": 2}


def logits_and_gradients(net):
    batch, labels = tiny.whole_batch(tiny.dataset(8))
    for _ in range(2):  # The second pass adds to the first one's gradients.
        outputs = net(**batch, labels=labels, output_hidden_states=True)
        outputs.loss.backward()
    return outputs, [weight.grad for weight in net.parameters()]


@pytest.mark.parametrize("architecture", [*tiny.ARCHITECTURES, "xlm-roberta", "electra"])
def test_savings_change_neither_logits_nor_gradients(architecture, monkeypatch):
    monkeypatch.setitem(
        tiny.ARCHITECTURES, architecture, tiny.ARCHITECTURES.get(architecture, tiny.ARCHITECTURES["bert"])
    )
    whole, expected = logits_and_gradients(tiny.model(architecture, **TWO_LAYERS))
    net = tiny.model(architecture, **TWO_LAYERS)
    with only_the_words_used(net), only_the_pooled_token(net):
        saving, gradients = logits_and_gradients(net)
    torch.testing.assert_close(saving.logits, whole.logits)
    torch.testing.assert_close(gradients, expected)
    if architecture not in ("deberta-v2", "gpt2", "llama", "bart"):
        assert saving.hidden_states[-1].shape[1] == 1
        assert logits_and_gradients(net)[0].hidden_states[-1].shape == whole.hidden_states[-1].shape
    assert not net.get_input_embeddings().sparse
