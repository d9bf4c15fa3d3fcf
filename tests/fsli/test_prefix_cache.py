import gc
import random

import peft
import pytest
from fsli.support import load, tiny_model
from lm_eval.api.instance import Instance
from lm_eval.api.model import CachingLM
from lm_eval.models.huggingface import HFLM
from transformers import DynamicCache

from lm_eval_tasks.prefix_cache import PrefixCacheLM


def requests_for(pairs):
    return [Instance("loglikelihood", {}, pair, 0) for pair in pairs]


def task_requests(shots, documents, shared=False):
    task = load("fsli_probe_mixed_labels", fsli_shared_demonstrations=shared)
    docs = task.eval_docs.select(range(documents))
    return requests_for((task.fewshot_context(doc, shots), f" {w}") for doc in docs for w in task.doc_to_choice(doc))


def random_requests():
    """Contexts that repeat, extend and match each other's length, with choices of many lengths."""
    rng = random.Random(0)

    def words(most):
        return "".join(rng.choices([" the", " nurse", " pilot", " A4"], k=rng.randint(1, most)))

    contexts = [rng.choice(["", "The baker paid the guard and the"]) + words(3) for _ in range(14)]
    return requests_for([(rng.choice(contexts), words(3)) for _ in range(30)] + [("The", words(4)) for _ in range(14)])


def scores_and_tokens_read(model_class, model, tokenizer, requests, **settings):
    read = []

    def count(module, args, kwargs):
        read.append((args[0] if args else kwargs["input_ids"]).numel())

    reader = model.get_encoder() if model.config.is_encoder_decoder else model.get_input_embeddings()
    with reader.register_forward_pre_hook(count, with_kwargs=True):
        return model_class(model, tokenizer=tokenizer, **settings).loglikelihood(requests), sum(read)


def saving(model, tokenizer, requests, **settings):
    """Checks the scores against the stock model's, and returns how many times fewer tokens were read."""
    expected, stock_tokens = scores_and_tokens_read(HFLM, model, tokenizer, requests, **settings)
    found, tokens = scores_and_tokens_read(PrefixCacheLM, model, tokenizer, requests, **settings)
    assert [score for score, _ in found] == pytest.approx([score for score, _ in expected], abs=1e-4)
    assert [is_greedy for _, is_greedy in found] == [is_greedy for _, is_greedy in expected]
    return stock_tokens / tokens


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "bloom", "t5", "bart"])
@pytest.mark.parametrize("batch_size", [1, 4])
def test_scores_are_the_stock_models(architecture, batch_size, tokenizer):
    requests = random_requests() + task_requests(2, 2) + task_requests(2, 3, shared=True)
    assert saving(tiny_model(architecture), tokenizer, requests, batch_size=batch_size) > 2


def test_the_greedy_continuation_is_reported(tokenizer):
    model = PrefixCacheLM(tiny_model("llama"), tokenizer=tokenizer)
    pairs = [("The nurse", tokenizer.decode([token])) for token in range(2, len(tokenizer))]
    requests = requests_for(pairs)
    assert any(is_greedy for _, is_greedy in model.loglikelihood(requests))
    saving(model.model, tokenizer, requests, batch_size=64)


def test_shared_demonstrations_are_read_once(tokenizer):
    requests = task_requests(32, 10, shared=True)
    _, read = scores_and_tokens_read(PrefixCacheLM, tiny_model("llama"), tokenizer, requests)
    assert read < 1.5 * len(tokenizer.encode(requests[0].args[0]))


def test_an_encoder_reads_each_context_once(tokenizer):
    requests = task_requests(4, 3)
    _, read = scores_and_tokens_read(PrefixCacheLM, tiny_model("t5"), tokenizer, requests)
    support_check = 2
    assert read == support_check + sum(len(tokenizer.encode(each.args[0])) for each in requests[::8])


LONG_ROPE = {
    "rope_type": "longrope",
    "rope_theta": 1e4,
    "factor": 4.0,
    "short_factor": [1.0] * 4,
    "long_factor": [4.0] * 4,
}


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        ("mistral", {}),
        ("mamba", {}),
        ("mbart", {}),
        ("llama", {"rope_scaling": LONG_ROPE | {"original_max_position_embeddings": 8}}),
    ],
)
def test_models_whose_cache_cannot_be_cropped_take_the_stock_path(architecture, changes, tokenizer):
    assert 0.95 < saving(tiny_model(architecture, **changes), tokenizer, task_requests(1, 1)) <= 1


def test_lora_shares_the_prefix_and_prompt_tuning_does_not(tokenizer):
    lora = peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False)
    assert saving(peft.get_peft_model(tiny_model("llama"), lora), tokenizer, task_requests(2, 1)) > 2
    tuning = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3)
    assert saving(peft.get_peft_model(tiny_model("llama"), tuning), tokenizer, task_requests(2, 1)) <= 1


@pytest.mark.parametrize("architecture", ["llama", "t5"])
def test_other_tasks_long_and_empty_contexts_are_treated_as_by_the_stock_model(architecture, tokenizer):
    saving(tiny_model(architecture), tokenizer, random_requests(), max_length=12)
    saving(tiny_model(architecture), tokenizer, requests_for([("", "The nurse"), ("The", " nurse")]))


def test_an_automatic_batch_size(tokenizer):
    assert saving(tiny_model("llama"), tokenizer, task_requests(2, 2), batch_size="auto", max_batch_size=2) > 1


def test_one_cache_is_kept_however_many_documents_are_scored(tokenizer):
    model = PrefixCacheLM(tiny_model("llama"), tokenizer=tokenizer)
    requests = task_requests(1, 70)[::8]
    seen = []

    def count_caches_at_the_end(kind, pair, score):
        seen.append(pair)
        if len(seen) == len(requests):
            seen.append(sum(type(each) is DynamicCache for each in gc.get_objects()))

    model.cache_hook.add_partial = count_caches_at_the_end
    gc.collect()
    model.loglikelihood(requests)
    assert seen[-1] == 1


def test_an_interrupted_run_keeps_its_scores_in_the_response_cache(tokenizer, tmp_path):
    model = PrefixCacheLM(tiny_model("llama"), tokenizer=tokenizer)
    cached = CachingLM(model, str(tmp_path / "responses.db"))
    model.loglikelihood(task_requests(1, 2))
    assert len(cached.dbdict) == 16
