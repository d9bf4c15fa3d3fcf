import numpy as np
import pytest
import tiny
import torch
from peft import PromptTuningConfig, get_peft_model

from msft_trainer.models import onednn
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.unpadded import can_skip_padding

TEXTS = ["good", *(row["text"] for row in tiny.rows(8))]
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@needs_onednn
@pytest.mark.parametrize("is_amd", [False, True])
@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert", "llama"])
def test_a_batch_gets_the_stock_models_answer_to_each_row(architecture, is_amd, tmp_path, monkeypatch):
    monkeypatch.setattr(onednn, "_onednn_is_faster", lambda: is_amd)
    model, tokenizer = tiny.model(architecture).eval(), tiny.tokenizer()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    rows = (torch.tensor([tokenizer(text)["input_ids"]]) for text in TEXTS)
    expected = torch.cat([model(input_ids=row).logits for row in rows]).softmax(dim=1).detach()
    classifier = Classifier(str(tmp_path), use_cpu=True)
    with torch.profiler.profile() as profile:
        outputs = classifier.outputs([TEXTS])
    np.testing.assert_allclose(outputs, expected, atol=1e-5)
    assert any(event.name == "mkldnn::_linear_pointwise" for event in profile.events()) == is_amd


@needs_onednn
@pytest.mark.parametrize(("shape", "dtype"), [((4,), torch.float32), ((2, 4), torch.float64), ((1, 2, 3, 4), None)])
def test_what_onednn_does_not_take_runs_as_before(shape, dtype):
    layer, states = torch.nn.Linear(4, 3, dtype=dtype), torch.randn(shape, dtype=dtype)
    with torch.no_grad(), onednn.OneDnnLinear():
        outputs = layer(states)
    assert torch.equal(outputs, layer(states))


def test_a_learnt_prompt_keeps_its_padding():
    prompted = get_peft_model(tiny.model(), PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=2))
    assert not can_skip_padding(prompted)
