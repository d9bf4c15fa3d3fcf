"""Stand-in models and short ways to run lm-eval."""

import json
import math
import zlib
from functools import cache
from pathlib import Path

import lm_eval
import torch
import transformers
from lm_eval.api.model import LM
from lm_eval.tasks import TaskManager
from lm_eval.tasks._factory import TaskFactory
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

import lm_eval_tasks

TASKS_PATH = Path(lm_eval_tasks.__file__).parent
REPOSITORY = Path(__file__).parents[2]
VARIANTS = ["manual", "minimal", "symbolic", "manual_symbolic", "mixed_prompts", "mixed_labels"]
FAVOURED_WORDS = {"Yes", "True", "Entailment", "A4", "7X", "F8", "positive", "good", "great"}
OTHER_WORDS = {"No", "False", "Non-entailment", "B6", "9Y", "D6", "negative", "bad", "terrible"}


@cache
def _indexed():
    return TaskManager(include_path=str(TASKS_PATH), include_defaults=False)


def manager(**metadata):
    """Indexing the YAML again for each test would double the time that the tests take."""
    indexed = _indexed()
    indexed._factory = TaskFactory(meta=metadata)
    return indexed


def evaluate(model, tasks, metadata=None, **settings):
    tasks = [tasks] if isinstance(tasks, str) else tasks
    return lm_eval.simple_evaluate(model=model, tasks=tasks, task_manager=manager(**(metadata or {})), **settings)


def load(name, seed=1234, **metadata):
    task = manager(**metadata).load(name)["tasks"][name]
    task.set_fewshot_seed(seed)
    return task


def prompts(results, task):
    return {sample["doc"]["id"]: sample["arguments"][0][0] for sample in results["samples"][task]}


def figures(results, task):
    return {key.removesuffix(",label"): value for key, value in results["results"][task].items()}


def answers_shown(prompt):
    return [line.removeprefix("Label: ") for line in prompt.split("\n") if line.startswith("Label: ")]


class ScriptedLM(LM):
    """Sees only the prompt. `says_favoured` is given the text of the query."""

    def __init__(self, says_favoured=lambda query: True):
        super().__init__()
        self.says_favoured = says_favoured

    def _words(self, prompt):
        return FAVOURED_WORDS if self.says_favoured(prompt.rpartition("\n\n")[2]) else OTHER_WORDS

    def loglikelihood(self, requests):
        return [(-1.0 if each.args[1].strip() in self._words(each.args[0]) else -math.inf, False) for each in requests]

    def generate_until(self, requests):
        return [min(self._words(each.args[0]) & set(answers_shown(each.args[0])), default="") for each in requests]

    def loglikelihood_rolling(self, requests):
        raise NotImplementedError

    def apply_chat_template(self, chat_history, add_generation_prompt=True):
        return json.dumps(chat_history)

    @property
    def tokenizer_name(self):
        return "scripted"


class NoisyLM(ScriptedLM):
    """Any change to a prompt changes its scores."""

    def loglikelihood(self, requests):
        return [(-zlib.crc32("".join(each.args).encode()) / 2**30, False) for each in requests]

    def generate_until(self, requests):
        return [["Yes A4", "No B6", "Maybe"][zlib.crc32(each.args[0].encode()) % 3] for each in requests]


def tiny_tokenizer():
    """Learnt from the probe's prompts. As in real vocabularies, " Yes" is one token and " A4" is several."""
    task = load("fsli_probe_manual")
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=500, special_tokens=["<pad>", "</s>"], initial_alphabet=pre_tokenizers.ByteLevel.alphabet()
    )
    backend.train_from_iterator([task.fewshot_context(doc, 4) for doc in task.eval_docs.select(range(20))], trainer)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>", eos_token="</s>")
    tokenizer.chat_template = "{% for m in messages %}[{{ m.role }}]{{ m.content }}\n{% endfor %}[assistant]"
    return tokenizer


_DECODER = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
}
_BART = dict(
    d_model=16,
    init_std=0.3,
    **{f"{half}_{key}": 2 for half in ("encoder", "decoder") for key in ("layers", "attention_heads", "ffn_dim")},
)
_ARCHITECTURES = {
    "llama": _DECODER,
    "mistral": _DECODER | {"sliding_window": 8},
    "gpt2": {"n_embd": 16, "n_layer": 2, "n_head": 2},
    "bloom": {"hidden_size": 16, "n_layer": 2, "n_head": 2},
    "mamba": {"hidden_size": 16, "num_hidden_layers": 1, "state_size": 2},
    "t5": {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 0},
    "bart": _BART,
    "mbart": _BART,
}


def tiny_model(architecture, **changes):
    # Wide initial weights, so that a wrong context moves the scores well past the tolerance.
    common = {"vocab_size": 500, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1, "initializer_range": 0.3}
    config = transformers.AutoConfig.for_model(architecture, **common | _ARCHITECTURES[architecture] | changes)
    torch.manual_seed(0)
    auto = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    return auto.from_config(config).eval()
