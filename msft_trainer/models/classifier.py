"""Runs a saved sequence classifier, whole or with an adapter, over texts."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from accelerate.utils.memory import should_reduce_batch_size
from peft import PeftModel
from tqdm.auto import tqdm

from msft_trainer.errors import UsageError
from msft_trainer.models.adapter import BASE_CONFIG_FOLDER
from msft_trainer.models.device import occupy, prediction_device, vacate
from msft_trainer.models.loading import BORROWED_KEY, COLUMNS_KEY, configured_target
from msft_trainer.models.onednn import faster_linear_layers
from msft_trainer.models.saved_model import is_quantized, load_model, saved_config, saved_tokenizer
from msft_trainer.models.savings import only_the_pooled_token
from msft_trainer.models.tokens import agree_on_padding, choose_max_length, padding_side, tokenize
from msft_trainer.models.unpadded import can_skip_padding, skipping_padding

logger = logging.getLogger(__name__)

_CHUNK_CHARACTERS = 500_000
_CHARACTERS_PER_ROW = 50
_BATCH_TOKENS_ON_CPU = 2_048
_BATCH_TOKENS_ON_ACCELERATOR = 16_384

Encoded = dict[str, list[list[int]]]


class Classifier:
    """A saved model that labels texts. It takes the accelerator when it predicts, and yields it to the next model.

    Args:
        model_name_or_path: A folder or a Hub name.
        max_seq_length: Where to cut texts. By default the model's limit.
        bf16: Runs an fp32 model in bf16. Close calls are run again in fp32, so that rounding does not decide a label.
        use_cpu: Stays on the CPU even if there is an accelerator.
    """

    _is_reward_model = False

    def __init__(
        self, model_name_or_path: str, *, max_seq_length: int | None = None, bf16: bool = False, use_cpu: bool = False
    ) -> None:
        name = str(model_name_or_path)
        config = saved_config(name)
        if getattr(config, BORROWED_KEY, False) and config.num_labels == 1 and not self._is_reward_model:
            raise UsageError(
                f"The adapter {name} has one output, and does not say whether that is a value or log-odds. "
                f"Save the model's config, with its problem_type, in the adapter's folder {BASE_CONFIG_FOLDER}."
            )
        self._device = prediction_device(use_cpu)
        self.model = _load_trained(name, config, self._device)
        self.config = self.model.config
        self.target = configured_target(self.config)
        self.columns: dict[str, Any] = getattr(self.config, COLUMNS_KEY, {})
        self.tokenizer = saved_tokenizer(name)
        agree_on_padding(self.tokenizer, self.config, model_decides=True)
        self.tokenizer.padding_side = padding_side(self.config)
        self.max_length = choose_max_length(max_seq_length, self.tokenizer, self.model)
        self._has_noted_cuts = False
        self._bf16 = bf16 and self.model.dtype == torch.float32
        self._batch_tokens = _BATCH_TOKENS_ON_CPU if self._device.type == "cpu" else _BATCH_TOKENS_ON_ACCELERATOR

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        """Returns each row's probabilities or value. `texts` holds one list for each text column."""
        trained_on = self.columns.get("text", texts)
        if len(trained_on) != len(texts):
            raise UsageError(
                f"The model was trained on the text columns {trained_on}. Give as many --text_column_names."
            )
        # bf16 has three digits, which would round every value of a regression.
        bf16 = self._bf16 and not self.target.is_continuous
        logits = np.empty((len(texts[0]), self.config.num_labels), dtype=np.float32)
        with tqdm(total=len(logits), desc="Predicting", unit="row", leave=False, disable=None) as bar:
            for rows in _chunks(texts):
                encoded = tokenize(self.tokenizer, [side[rows[0] : rows[-1] + 1] for side in texts], self.max_length)
                self._note_cut_texts(encoded)
                logits[rows] = self._logits(encoded, np.arange(len(rows)), bar, bf16=bf16)
                if bf16:
                    close = np.flatnonzero(self.target.close_calls(logits[rows]))
                    logits[rows[close]] = self._logits(encoded, close, None, bf16=False)
        if not np.isfinite(logits).all():
            self._refuse_infinity()
        return self.target.outputs(logits)

    def _refuse_infinity(self) -> None:
        name = self.model.name_or_path
        if self.model.dtype == torch.float16:
            raise UsageError(f"{name} answers NaN or infinity in fp16. Save it in bf16 or fp32, or pass --use_cpu.")
        raise UsageError(
            f"{name} answers NaN or infinity, so its training diverged. Train it again with a lower learning rate."
        )

    def _note_cut_texts(self, encoded: Encoded) -> None:
        if not self._has_noted_cuts and any(len(tokens) == self.max_length for tokens in encoded["input_ids"]):
            logger.info("Some texts reach max_seq_length (%d tokens), and the model reads no further.", self.max_length)
            self._has_noted_cuts = True

    @torch.no_grad()
    def _logits(self, encoded: Encoded, rows: np.ndarray, bar: tqdm | None, *, bf16: bool) -> np.ndarray:
        occupy(self._device, self.model)
        lengths = np.array([len(encoded["input_ids"][row]) for row in rows])
        # Rows of like length go together, so that next to nothing is spent on padding.
        waiting = np.argsort(-lengths, kind="stable")
        logits = np.empty((len(rows), self.config.num_labels), dtype=np.float32)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=bf16):  # It casts the weights once per block.
            while len(waiting):
                width = int(lengths[waiting[0]])
                places = waiting[: max(self._batch_tokens // width, 1)]
                try:
                    logits[places] = self._batch_logits(encoded, rows[places])
                except RuntimeError as error:
                    if not should_reduce_batch_size(error):
                        raise
                    self._halve_batch(len(places), width)
                    continue
                waiting = waiting[len(places) :]
                if bar is not None:
                    bar.update(len(places))
        return logits

    def _batch_logits(self, encoded: Encoded, rows: np.ndarray) -> np.ndarray:
        features = {key: [values[row] for row in rows] for key, values in encoded.items()}
        batch = self.tokenizer.pad(features, return_tensors="pt").to(self._device)
        with self._saving_work(batch), faster_linear_layers(self._device):
            return self.model(**batch).logits.float().cpu().numpy()

    def _halve_batch(self, rows: int, width: int) -> None:
        """Takes the shape of a batch for which memory ran out. All later batches are at most half as large."""
        if rows == 1:
            raise UsageError(
                f"Memory ran out on a single text of {width:,} tokens. Lower --max_seq_length, or use a device with "
                "more memory; --use_cpu leaves the GPU alone."
            )
        self._batch_tokens = rows // 2 * width
        logger.info("Memory ran out, so a batch now holds at most %d tokens.", self._batch_tokens)

    def _saving_work(self, batch: Any) -> AbstractContextManager[None]:
        """Attention row by row suits a CPU. An accelerator wants whole batches."""
        suits = self._device.type == "cpu" and self.tokenizer.padding_side == "right"
        if suits and "attention_mask" in batch and can_skip_padding(self.model):
            return skipping_padding(self.model, batch["attention_mask"])
        return only_the_pooled_token(self.model)


def _chunks(texts: Sequence[Sequence[str]]) -> list[np.ndarray]:
    """Returns runs of rows to tokenize at a time, since tokens take far more memory than their text."""
    sizes = [_CHARACTERS_PER_ROW + sum(map(len, row)) for row in zip(*texts, strict=True)]
    chunk_numbers = np.cumsum(sizes) // _CHUNK_CHARACTERS
    starts = np.flatnonzero(np.diff(chunk_numbers)) + 1
    return np.split(np.arange(len(sizes)), starts)


def _load_trained(name_or_path: str, config: Any, device: torch.device) -> Any:
    """Half precision saves an accelerator's memory. On a CPU it is often slower, so there the model is fp32."""
    on_accelerator = device.type != "cpu"
    if on_accelerator and is_quantized(config):
        vacate()  # It is loaded straight onto the device.
    model, missing = load_model(name_or_path, config, device=device, keep_dtype=on_accelerator)
    if missing:
        raise UsageError(
            f"{name_or_path} is not a trained classifier: it has no {min(missing)}, so its labels would be random. "
            "Train one with `msft train`."
        )
    # Merged into half-precision or quantized weights, much of what an adapter has learnt would be rounded away.
    if isinstance(model, PeftModel) and model.dtype == torch.float32 and not is_quantized(model.config):
        model = model.merge_and_unload()
    if is_quantized(model.config):
        occupy(device, model)
    return model.eval()
