"""What a user's training script would build, and a fresh process to measure it in."""

import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import pandas as pd
from datasets import Dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, TrainingArguments, set_seed

from msft_trainer.models.hardware import bf16_is_faster, has_accelerator

# Importing the recipe's DEFAULT_MODEL would load the methods into the stock side's memory.
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DISTILBERT = "distilbert/distilbert-base-uncased"


def tokenized(frame: pd.DataFrame, model_name: str, **options: Any) -> Dataset:
    tokens = AutoTokenizer.from_pretrained(model_name)(frame["text"].tolist(), truncation=True, **options)
    return Dataset.from_dict({**tokens, "labels": pd.factorize(frame["label"], sort=True)[0]})


def trainer_arguments(
    model_name: str, dataset: Dataset, folder: str, config: dict[str, Any] | None = None, **options: Any
) -> dict[str, Any]:
    on_cpu = not has_accelerator()
    defaults = {
        "use_cpu": on_cpu,
        "bf16": bf16_is_faster(on_cpu),
        "per_device_train_batch_size": 16,
        "save_strategy": "no",
        "disable_tqdm": True,
    }
    set_seed(0)
    classes = len(dataset.unique("labels"))
    return {
        "model": AutoModelForSequenceClassification.from_pretrained(model_name, num_labels=classes, **(config or {})),
        "args": TrainingArguments(folder, **defaults | options),
        "train_dataset": dataset,
        "processing_class": AutoTokenizer.from_pretrained(model_name),
    }


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
