"""Loads sequence classifiers, stock or LoRA, and runs them over texts."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import PeftConfig, PeftModel, load_peft_weights
from safetensors import SafetensorError
from tqdm.auto import tqdm
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import find_adapter_config_file
from transformers.utils import logging as transformers_logging

from msft_trainer.data.labels import LabelSet
from msft_trainer.errors import UsageError
from msft_trainer.models.hardware import has_accelerator
from msft_trainer.models.savings import only_the_pooled_token
from msft_trainer.validation import check_count

logger = logging.getLogger(__name__)

BASE_CONFIG_FOLDER = "base_config"
"""Beside an adapter, this holds what `adapter_config.json` lacks: the labels and the padding token."""

COLUMNS_KEY = "msft_columns"
"""Where `msft train` notes, in the model's config, the text and label columns that it read."""

_DEFAULT_MAX_LENGTH = 512
_CLOSE_CALL_LOGITS = 0.1
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.txt", "vocab.json")
_BATCH_TOKENS = 2_048
_BATCH_TOKENS_ON_ACCELERATOR = 16_384


class Classifier:
    """With `bf16`, close calls are run again in full precision, so that rounding does not decide a label."""

    def __init__(self, model_name_or_path: str, *, max_seq_length: int | None = None, bf16: bool = False) -> None:
        self.model = _load_trained(str(model_name_or_path)).eval()
        if has_accelerator():
            self.model.to(torch.accelerator.current_accelerator())
        config = self.model.config
        if config.num_labels < 2 or config.problem_type in ("regression", "multi_label_classification"):
            raise UsageError(
                f"{model_name_or_path} is a regression or multi-label model. Give a single-label classifier."
            )
        self.tokenizer = load_tokenizer(str(model_name_or_path), fallback=self.model.name_or_path)
        if config.pad_token_id is None:
            config.pad_token_id = self.tokenizer.pad_token_id
        self.columns: dict[str, Any] = getattr(config, COLUMNS_KEY, {})
        self.labels = LabelSet(config.id2label[number] for number in range(config.num_labels))
        self.max_length = choose_max_length(max_seq_length, self.tokenizer, config)
        self._bf16 = bf16

    def probabilities(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        """One row of class probabilities per example. `texts` holds one list per text column."""
        if len(trained_on := self.columns.get("text", texts)) != len(texts):
            raise UsageError(
                f"The model was trained on the text columns {trained_on}. Give as many --text_column_names."
            )
        encoded = tokenize(self.tokenizer, texts, self.max_length)
        logits = self._logits(encoded, np.arange(len(texts[0])), bf16=self._bf16)
        if self._bf16:
            best = logits.topk(2).values
            close = np.flatnonzero(best[:, 0] - best[:, 1] < _CLOSE_CALL_LOGITS)
            logits[close] = self._logits(encoded, close, bf16=False)
        return logits.softmax(dim=-1).numpy()

    @torch.no_grad()
    def _logits(self, encoded: dict[str, list[list[int]]], rows: np.ndarray, *, bf16: bool) -> torch.Tensor:
        lengths = np.array([len(encoded["input_ids"][row]) for row in rows])
        device = self.model.device
        budget = _BATCH_TOKENS if device.type == "cpu" else _BATCH_TOKENS_ON_ACCELERATOR
        # Rows of like length go together, so that next to nothing is spent on padding.
        waiting = np.argsort(-lengths, kind="stable")
        logits = torch.empty(len(rows), len(self.labels))
        with tqdm(total=len(rows), desc="Predicting", unit="row", leave=False, disable=None) as bar:
            while len(waiting):
                places, waiting = np.split(waiting, [max(budget // lengths[waiting[0]], 1)])
                features = {key: [values[row] for row in rows[places]] for key, values in encoded.items()}
                with torch.autocast(device.type, torch.bfloat16, enabled=bf16), only_the_pooled_token(self.model):
                    outputs = self.model(**self.tokenizer.pad(features, return_tensors="pt").to(device))
                logits[places] = outputs.logits.float().cpu()
                bar.update(len(places))
        return logits


def load_tokenizer(name_or_path: str, fallback: str | None = None) -> Any:
    """`fallback` is for an adapter that relies on its base model's tokenizer."""
    folder = Path(name_or_path)
    # Given a folder without a tokenizer, transformers makes an empty one.
    if folder.is_dir() and not any((folder / name).exists() for name in _TOKENIZER_FILES):
        if fallback:
            return load_tokenizer(fallback)
        raise UsageError(f"{folder} holds no tokenizer. Save it there with tokenizer.save_pretrained(...).")
    with _reading("tokenizer", name_or_path, Exception):  # The tokenizers library raises nothing narrower.
        tokenizer = AutoTokenizer.from_pretrained(name_or_path)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    # Left padding would make GPT-2's and BERT's positions, and so their answers, depend on the batch.
    tokenizer.padding_side = "right"
    return tokenizer


def load_quietly(name_or_path: str, **options: Any) -> tuple[Any, set[str]]:
    """The model, and the names of the weights that its files lacked, in place of transformers' report on them."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    try:
        with _reading("weights", name_or_path):
            model, report = AutoModelForSequenceClassification.from_pretrained(
                name_or_path, output_loading_info=True, **options
            )
    finally:
        transformers_logging.set_verbosity(verbosity)
    return model, set(report["missing_keys"])


def load_config(name_or_path: str, **options: Any) -> Any:
    try:
        return AutoConfig.from_pretrained(name_or_path, **options)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"Cannot load the model {name_or_path!r}: {str(error).splitlines()[0]} "
            "Give --model_name_or_path a Hub model's name, or a folder that holds a saved model."
        ) from error


def choose_max_length(asked: int | None, tokenizer: Any, config: Any) -> int:
    positions = getattr(config, "max_position_embeddings", None) or _DEFAULT_MAX_LENGTH
    # RoBERTa's positions start after its padding token.
    positions -= config.pad_token_id + 1 if "roberta" in config.model_type or config.model_type == "mpnet" else 0
    if asked is None:
        return min(
            tokenizer.model_max_length if tokenizer.model_max_length <= positions else _DEFAULT_MAX_LENGTH, positions
        )
    check_count("max_seq_length", asked, low=tokenizer.num_special_tokens_to_add(pair=True) + 2)
    if asked > positions and hasattr(config, "max_position_embeddings"):
        raise UsageError(f"max_seq_length is {asked}, but the model has {positions} positions. Pass at most that.")
    return asked


def tokenize(tokenizer: Any, texts: Sequence[Sequence[str]], max_length: int) -> dict[str, list[list[int]]]:
    encoded = dict(tokenizer(*map(list, texts), truncation=True, max_length=max_length))
    for row, tokens in enumerate(encoded["input_ids"]):
        if not tokens:  # A causal model adds no special tokens, and cannot pool an empty row.
            for key, values in encoded.items():
                values[row] = [{"input_ids": tokenizer.pad_token_id, "attention_mask": 1}.get(key, 0)]
    if full := sum(len(tokens) == max_length for tokens in encoded["input_ids"]):
        logger.info("%d of %d texts reach max_seq_length (%d tokens) and end there.", full, len(texts[0]), max_length)
    return encoded


@contextmanager
def _reading(part: str, name_or_path: str, errors: type[Exception] = SafetensorError) -> Iterator[None]:
    try:
        yield
    except (OSError, JSONDecodeError, errors) as error:
        # transformers words a broken connection as a wrong name, and keeps the real fault as the cause.
        raise UsageError(
            f"Cannot read the {part} of {name_or_path!r} ({error.__cause__ or error}). If a download was cut short, "
            "run this again; if a file is damaged, fetch or save the model anew."
        ) from error


def _load_trained(name_or_path: str) -> Any:
    try:
        is_adapter = find_adapter_config_file(name_or_path) is not None
    except (OSError, ValueError):
        is_adapter = False  # load_config says what is wrong with the name.
    if is_adapter:
        with _reading("adapter", name_or_path):
            return _load_adapter(name_or_path)
    model, missing = load_quietly(name_or_path, config=load_config(name_or_path))
    if missing:
        raise UsageError(
            f"{name_or_path} is not a trained classifier: it has no {min(missing)}, so its labels would be random. "
            "Train one with `msft train`."
        )
    return model


def _load_adapter(name_or_path: str) -> Any:
    base = PeftConfig.from_pretrained(name_or_path).base_model_name_or_path
    try:
        config = AutoConfig.from_pretrained(name_or_path, subfolder=BASE_CONFIG_FOLDER)
    except (OSError, ValueError):
        # An adapter from elsewhere tells its number of labels only by the shape of its head.
        weights = load_peft_weights(name_or_path, device="cpu")
        heads = [len(weight) for name, weight in weights.items() if weight.ndim == 2 and "lora_" not in name]
        if not heads:
            raise UsageError(f"The adapter {name_or_path} has no classification head. Train it as SEQ_CLS.") from None
        config = load_config(base, num_labels=min(heads))
    model, _ = load_quietly(base, config=config, ignore_mismatched_sizes=True)
    return PeftModel.from_pretrained(model, name_or_path).merge_and_unload()
