import re

import pytest
from fsli.support import NoisyLM, evaluate, tiny_model
from lm_eval.models.huggingface import HFLM

from lm_eval_tasks import task as task_module
from msft_trainer.errors import UsageError


def watched(architecture, tokenizer, max_length):
    """The stock model, and the length of each input that it then reads."""
    model = tiny_model(architecture)
    lengths = []
    embeddings = (model.get_encoder() if model.config.is_encoder_decoder else model).get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda module, args: lengths.append(args[0].shape[-1]))
    return HFLM(model, tokenizer=tokenizer, max_length=max_length), lengths


@pytest.mark.parametrize("architecture", ["llama", "t5"])
@pytest.mark.parametrize("chat", [False, True])
def test_the_limit_is_exactly_where_lm_eval_starts_to_cut(architecture, chat, tokenizer):
    def run(max_length):
        model, lengths = watched(architecture, tokenizer, max_length)
        evaluate(model, "fsli_probe_mixed_prompts", limit=3, apply_chat_template=chat)
        return max(lengths)

    needed = run(10_000)
    assert run(needed) == needed
    with pytest.raises(UsageError, match=f"needs {needed} tokens.* limit is {needed - 1}. At most 3 shots fit"):
        run(needed - 1)


def test_the_number_of_shots_said_to_fit_is_the_most_that_does(tokenizer, tmp_path):
    model, lengths = watched("llama", tokenizer, 300)
    with pytest.raises(UsageError) as error:
        evaluate(model, "fsli_probe_manual", limit=4, num_fewshot=64, use_cache=str(tmp_path / "responses"))
    assert not lengths

    shots = int(re.search(r"--num_fewshot (\d+)", str(error.value)).group(1))
    evaluate(model, "fsli_probe_manual", limit=4, num_fewshot=shots)
    with pytest.raises(UsageError, match=f"At most {shots} shots"):
        evaluate(model, "fsli_probe_manual", limit=4, num_fewshot=shots + 1)


def test_generation_needs_room_for_the_reply(tokenizer):
    def run(max_length):
        model, lengths = watched("llama", tokenizer, max_length)
        evaluate(model, "fsli_probe_minimal_gen", limit=1, gen_kwargs={"max_gen_toks": 5})
        return max(lengths)

    prompt_length = run(10_000)
    assert run(prompt_length + 5) == prompt_length
    with pytest.raises(UsageError, match=f"needs {prompt_length + 5} tokens"):
        run(prompt_length + 4)


def test_a_limit_that_nothing_fits(tokenizer):
    with pytest.raises(UsageError, match="No number of shots fits"):
        evaluate(watched("llama", tokenizer, 10)[0], "fsli_probe_manual", limit=2)


def test_a_completions_api_with_a_tokenizer_is_checked_before_any_request(saved_model, monkeypatch):
    monkeypatch.setattr("requests.post", lambda *args, **kwargs: pytest.fail("a request was sent"))
    model_args = {"model": str(saved_model), "tokenizer_backend": "huggingface", "max_length": 101}
    with pytest.raises(UsageError, match="limit is 100"):
        evaluate("local-completions", "fsli_probe_manual", model_args=model_args, limit=2)


def test_a_backend_that_hides_its_limit_gets_a_warning(monkeypatch):
    warnings = []
    monkeypatch.setattr(task_module.logger, "warning", warnings.append)
    evaluate(NoisyLM(), "fsli_probe_manual", limit=2)
    assert [warning.partition(":")[0] for warning in warnings] == ["fsli_probe_manual"]
