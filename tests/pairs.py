"""Preference pairs in the tiny models' words, and TRL's trainer around them."""

import random

import pytest
import tiny
from datasets import Dataset

from msft_trainer import MitigationMixin

TEMPLATE = "{% for m in messages %}[CLS] {{ m.content }} [SEP] {% endfor %}"
PROMPTS = ["beer", "smell", "sweet", "sour"]


def rows(count=16, longer=0.75, seed=0):
    """The chosen answer says "good", the rejected one "bad", and so many of the chosen are the longer."""
    rng, made = random.Random(seed), []
    for number in range(count):
        sizes = [rng.randint(8, 12), rng.randint(2, 5)][:: 1 if number < longer * count else -1]
        chosen, rejected = ([*rng.choices(tiny.STYLES[0], k=size)] for size in sizes)
        chosen.insert(rng.randint(1, 2), "good")
        rejected.insert(rng.randint(1, 2), "bad")
        prompt = " ".join(PROMPTS[number >> shift & 3] for shift in range(0, 12, 2)) + " ,"
        made.append({"prompt": prompt, "chosen": f" {' '.join(chosen)} .", "rejected": f" {' '.join(rejected)} ."})
    return made


def as_messages(row):
    answers = {side: [{"role": "assistant", "content": row[side].strip()}] for side in ("chosen", "rejected")}
    return row | {"prompt": [{"role": "user", "content": row["prompt"]}], **answers}


def with_implicit_prompt(row):
    return {side: row["prompt"] + row[side] for side in ("chosen", "rejected")}


def tokenizer():
    built = tiny.tokenizer()
    built.chat_template = TEMPLATE
    return built


def trainer(folder, data=None, model=None, args=None, **options):
    """TRL's own without a method."""
    trl = pytest.importorskip("trl")

    class Mine(MitigationMixin, trl.RewardTrainer): ...

    settings = tiny.SETTINGS | {"bf16": False, tiny.CHECKPOINTING: False, "pad_to_multiple_of": None} | (args or {})
    tiny.forget_earlier_arguments()
    return (Mine if "method" in options else trl.RewardTrainer)(
        tiny.model("llama", 1) if model is None else model,
        trl.RewardConfig(output_dir=str(folder), **settings),
        train_dataset=Dataset.from_list(data or rows()),
        processing_class=tokenizer(),
        **options,
    )


def trained(*args, **options):
    built = trainer(*args, **options)
    built.train()
    return built
