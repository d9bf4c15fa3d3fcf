import pytest
import torch
import transformers
from fsli.support import evaluate, tiny_model
from lm_eval.models.huggingface import HFLM

from lm_eval_tasks.prefix_cache import PrefixCacheLM

pytestmark = pytest.mark.skipif(transformers.__version__.startswith("4."), reason="a fault of transformers 5")


@pytest.fixture
def like_flan_t5(tmp_path, tokenizer):
    """A checkpoint with an output layer of its own, and that layer."""
    model = tiny_model("t5")
    model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight))
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    return str(tmp_path), model.lm_head.weight


def test_lm_eval_overwrites_the_output_layer_and_a_task_restores_it(like_flan_t5):
    path, output_layer = like_flan_t5
    stock = HFLM(path, device="cpu")
    assert stock.model.lm_head.weight is stock.model.shared.weight, "mended upstream: untied_weights.py can go"

    evaluate(stock, "fsli_probe_manual", limit=1)

    assert torch.equal(stock.model.lm_head.weight, output_layer)
    assert not torch.equal(stock.model.shared.weight, output_layer)


def test_the_prefix_cache_model_restores_it_for_every_task(like_flan_t5):
    path, output_layer = like_flan_t5
    model = PrefixCacheLM(path, device="cpu", dtype="bfloat16").model
    assert torch.equal(model.lm_head.weight, output_layer.bfloat16())


def test_a_checkpoint_that_is_tied_stays_tied(tmp_path, tokenizer):
    tiny_model("t5").save_pretrained(tmp_path)
    model = PrefixCacheLM(str(tmp_path), tokenizer=tokenizer, device="cpu").model
    assert model.lm_head.weight is model.shared.weight
