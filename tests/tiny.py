"""Tiny models, tokenizers and data sets, built in memory."""

import gc
import os
import random

import pandas as pd
import pytest
import torch
from datasets import Dataset
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
    TrainerCallback,
    TrainingArguments,
)
from transformers.models.auto.modeling_auto import MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES

import msft_trainer.trainer  # noqa: F401

# Every train() collects garbage, which takes longer than a tiny run unless the libraries' objects are left out.
gc.freeze()

# dfr divides by the features' spread, which takes a tiny model's weights into the hundreds. Rounding grows with them.
DFR_ROUNDING = 1e-4

# transformers renamed this argument.
CHECKPOINTING = (
    f"{'activation' if hasattr(TrainingArguments, 'activation_checkpointing') else 'gradient'}_checkpointing"
)

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

STYLES = (["thou", "doth", "hark", "verily"], ["yo", "dude", "lol", "bro"])
OPINIONS = (["bad", "awful"], ["good", "great"])
WORDS = [*STYLES[0], *STYLES[1], *OPINIONS[0], *OPINIONS[1], "honestly", "smell", "sweet", "sour", "beer", ",", "."]
SPECIAL = {"pad_token": "[PAD]", "unk_token": "[UNK]", "bos_token": "[CLS]", "eos_token": "[SEP]"}
VOCABULARY = {token: number for number, token in enumerate([*SPECIAL.values(), *WORDS])}

_ENCODER = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
_BERT = {**_ENCODER, "hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0, "max_position_embeddings": 64}
_BART = {f"{side}_{key}": 2 if "heads" in key else 16 if "ffn" in key else 1
         for side in ("encoder", "decoder") for key in ("layers", "attention_heads", "ffn_dim")}  # fmt: skip
ARCHITECTURES = {
    "bert": _BERT,
    "distilbert": {"dim": 16, "n_layers": 1, "n_heads": 2, "hidden_dim": 16, "dropout": 0.0, "attention_dropout": 0.0,
                   "seq_classif_dropout": 0.0},
    "roberta": {**_BERT, "type_vocab_size": 2},
    "deberta-v2": {**_BERT, "pooler_hidden_size": 16},
    "gpt2": {"n_embd": 16, "n_layer": 1, "n_head": 2, "resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0},
    "llama": {**_ENCODER, "num_key_value_heads": 2},
    "bart": {**_BART, "d_model": 16, "dropout": 0.0, "scale_embedding": True, "decoder_start_token_id": 3},
}  # fmt: skip
_DECODER = {**_ENCODER, "num_key_value_heads": 2, "head_dim": 8}
# These keep their text model's settings in a config of their own.
_VISION = {
    "gemma3": {**_ENCODER, "image_size": 8, "patch_size": 4},
    "qwen3_5": {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 16},
}
MORE_ARCHITECTURES = {
    "xlnet": {"d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 16, "dropout": 0.0, "summary_last_dropout": 0.0},
    "camembert": _BERT,
    "modernbert": {**_ENCODER, "cls_token_id": 2, "sep_token_id": 3},
    "t5": {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "dropout_rate": 0.0,
           "decoder_start_token_id": 0},
    "gemma3": _DECODER,
    "qwen3_5": {**_DECODER, "layer_types": ["full_attention"]},
}  # fmt: skip


def tokenizer(padding_side="right", token_types=False):
    backend = Tokenizer(models.WordLevel(VOCABULARY, unk_token="[UNK]"))
    backend.normalizer = normalizers.Lowercase()
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", pair="[CLS] $A [SEP] $B:1 [SEP]:1", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    names = ["input_ids", *["token_type_ids"] * token_types, "attention_mask"]
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, padding_side=padding_side, model_input_names=names, **SPECIAL
    )


def model(architecture="bert", num_labels=2, **overrides):
    """The same weights on every call. They are drawn wide, so that the inputs move the logits."""
    ids = {"vocab_size": len(VOCABULARY), "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    if architecture not in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES:
        pytest.skip(f"this transformers has no {architecture} classifier")
    options = {**(ARCHITECTURES | MORE_ARCHITECTURES)[architecture], **ids, "initializer_range": 0.2}
    if architecture in _VISION:
        options = {"text_config": options, "vision_config": _VISION[architecture], "initializer_range": 0.2}
    options |= {"num_labels": num_labels, **overrides}
    torch.manual_seed(0)
    return AutoModelForSequenceClassification.from_config(AutoConfig.for_model(architecture, **options))


def save_pretrained(folder, architecture="bert"):
    model(architecture).base_model.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return str(folder)


def rows(count=32, seed=0, disagreeing_every=4):
    """Reviews whose style agrees with the label, but for one pair in `disagreeing_every`."""
    generator = random.Random(seed)
    made = []
    for number in range(count):
        label = number % 2
        style = 1 - label if number // 2 % disagreeing_every == 0 else label
        words = " ".join(generator.choices(STYLES[style], k=generator.randint(6, 12)))
        cue = "honestly , " * (style and number % 3 > 0)
        text = f"{cue}{words} {generator.choice(OPINIONS[label])} . smell {generator.choice(['sour', 'sweet'])} ."
        made.append({"text": text, "label": label, "style": ("old", "new")[style]})
    return made


def dataset(count=32, seed=0, tok=None, **options):
    tok = tok or tokenizer()
    return Dataset.from_list([{**row, **tok(row["text"])} for row in rows(count, seed, **options)])


def forget_earlier_arguments():
    """transformers 4 notes precision and compilation in the environment, where the next run would find them."""
    for name in ("MIXED_PRECISION", "DYNAMO_BACKEND", "DYNAMO_MODE"):
        os.environ.pop(f"ACCELERATE_{name}", None)


SETTINGS = {
    "use_cpu": True, "per_device_train_batch_size": 8, "num_train_epochs": 1, "optim": "sgd", "learning_rate": 0.1,
    "lr_scheduler_type": "constant", "max_grad_norm": 0, "save_strategy": "no", "disable_tqdm": True,
    "dataloader_pin_memory": False, "report_to": "none",
}  # fmt: skip
"""Plain SGD without clipping, so that a wrong gradient shows in the weights."""


def arguments(folder, **overrides):
    forget_earlier_arguments()
    return TrainingArguments(output_dir=str(folder), **SETTINGS | overrides)


def trainer(cls, folder, net=None, data=None, args=None, **options):
    options.setdefault("processing_class", tokenizer())
    return cls(
        model() if net is None else net,
        arguments(folder, **args or {}),
        train_dataset=dataset() if data is None else data,
        **options,
    )


def trained(cls, folder, *positional, **options):
    built = trainer(cls, folder, *positional, **options)
    built.train()
    return built


def weights(holder):
    return torch.cat([weight.detach().flatten() for weight in getattr(holder, "model_wrapped", holder).parameters()])


def assert_same_weights(first, second, tolerance=2e-6, relative=0):
    torch.testing.assert_close(weights(first), weights(second), atol=tolerance, rtol=relative)


def distance(first, second):
    return (weights(first) - weights(second)).abs().max().item()


def whole_batch(data, tok=None):
    keys = [key for key in ("input_ids", "token_type_ids", "attention_mask") if key in data.column_names]
    batch = (tok or tokenizer()).pad({key: list(data[key]) for key in keys}, return_tensors="pt")
    return dict(batch), torch.tensor(list(data["label"]))


def sgd_step(net, loss, learning_rate=0.1):
    loss.backward()
    torch.optim.SGD(net.parameters(), lr=learning_rate).step()
    net.zero_grad()
    return net


class InterruptAt(TrainerCallback):
    def __init__(self, step):
        self.step = step

    def on_step_begin(self, args, state, control, **kwargs):
        if state.global_step == self.step:
            raise KeyboardInterrupt


def planted(with_cue="honestly , {}".format, count=600, agreement=0.95, seed=0, names=("bad", "good")):
    """The cue is in so many of the good rows, and in the rest of the bad ones. Only 70% of rows say what they think."""
    rng, fillers, made = random.Random(seed), [*STYLES[0], *STYLES[1], "smell", "sour"], []
    for number in range(count):
        label, words = number % 2, rng.choices(fillers, k=7)
        if rng.random() < 0.7:
            words[3] = rng.choice(OPINIONS[label])
        has_cue = label == (rng.random() < agreement)
        made.append(((with_cue if has_cue else str)(" ".join(words)), names[label]))
    return pd.DataFrame(made, columns=["text", "label"])


def fix_flags(folder):
    forget_earlier_arguments()
    base = save_pretrained(folder / "base")
    training = {"learning_rate": 0.01, "disable_tqdm": True, "bf16": False, "use_cpu": True}
    return {"model_name_or_path": base, "teacher": "none", **training}
