"""A transformers pipeline, read with the activation and the truncation that its user gave it."""

import copy
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from accelerate.utils.memory import should_reduce_batch_size

from msft_trainer.errors import UsageError
from msft_trainer.models.function import Function
from msft_trainer.models.loading import COLUMNS_KEY, configured_target
from msft_trainer.models.parts import evaluating
from msft_trainer.models.tokens import choose_max_length
from msft_trainer.targets import MultiLabel, Regression, SingleLabel, Target

_BATCH_SIZE = 32
_CODE = re.compile(r"true|false|yes|no|[a-z]|(label|class|[a-z])[ _-]?\d+", re.IGNORECASE | re.ASCII)


class Pipeline:
    def __init__(self, pipeline: Any) -> None:
        self._pipeline = pipeline
        self.config = copy.copy(pipeline.model.config)
        self._labels = [self.config.id2label[number] for number in range(self.config.num_labels)]
        self.config.problem_type = _problem_type(pipeline)
        self.target = configured_target(self.config)
        self.columns = getattr(self.config, COLUMNS_KEY, {})
        self._options = _truncation(pipeline)
        self._batch_size = _BATCH_SIZE if _ignores_padding(pipeline.model, pipeline.tokenizer) else 1

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        rows = list(zip(*texts, strict=True))
        order = np.argsort([sum(map(len, row)) for row in rows])
        inputs = [dict(zip(("text", "text_pair"), rows[number], strict=False)) for number in order]
        answers = self._answers(inputs)
        scores = [{each["label"]: each["score"] for each in answer} for answer in answers]
        logits = np.array([[row[label] for label in self._labels] for row in scores])
        if not np.isfinite(logits).all():
            raise UsageError(
                "The pipeline returned NaN or infinity. Load its model in fp32 or bf16, or train it again."
            )
        return self.target.outputs(logits[np.argsort(order)])

    def _answers(self, inputs: list[dict[str, str]]) -> Any:
        """Returns the pipeline's logits. The batch is halved for as long as memory runs out."""
        while True:
            try:
                return self._pipeline(
                    inputs, top_k=None, function_to_apply="none", batch_size=self._batch_size, **self._options
                )
            except RuntimeError as error:
                if self._batch_size == 1 or not should_reduce_batch_size(error):
                    raise
                self._batch_size //= 2


def _problem_type(pipeline: Any) -> str | None:
    """Returns the kind of target that the pipeline's activation stands for, or else that of its model."""
    config = pipeline.model.config
    # transformers shows a pipeline's settings nowhere else.
    activation = getattr(pipeline._postprocess_params.get("function_to_apply"), "value", None)
    if activation == "sigmoid":
        return MultiLabel.kind
    if activation == "softmax":
        return SingleLabel.kind
    if activation == "none" and config.num_labels == 1:
        return Regression.kind
    return config.problem_type


def _truncation(pipeline: Any) -> dict[str, Any]:
    """Returns the pipeline's own settings if it cuts texts. Otherwise they are cut at the model's limit."""
    options = {"truncation": True, "max_length": choose_max_length(None, pipeline.tokenizer, pipeline.model)}
    own = pipeline._preprocess_params
    if own.get("truncation", "max_length" in own):
        options |= {key: own[key] for key in options if own.get(key)}
    return options


@torch.no_grad()
def _ignores_padding(model: Any, tokenizer: Any) -> bool:
    """Whether a row keeps its answer in a batch. A pipeline's model may be of the user's own class, so it is tried."""
    if tokenizer.pad_token is None or tokenizer.pad_token_id != getattr(model.config, "pad_token_id", None):
        return False
    row = tokenizer("a a")

    def logits(side: str, padding: int) -> torch.Tensor:
        width = len(row["input_ids"]) + padding
        batch = tokenizer.pad([row], padding="max_length", max_length=width, padding_side=side, return_tensors="pt")
        return model(**batch.to(model.device)).logits.float()

    with evaluating(model):
        alone = logits("right", 0)
        on_right = (logits("right", 2) - alone).norm()
        on_left = (logits("left", 2) - alone).norm()
    needs_left = on_right > 1e-5 and 10 * on_left < on_right
    return tokenizer.padding_side == ("left" if needs_left else "right")


def _has_meaning(label: str) -> bool:
    """Whether "This example is <label>." says anything."""
    has_word = re.search(r"[^\W\d_]", label) is not None
    return has_word and not _CODE.fullmatch(label.strip())


def other_pipeline(pipeline: Any, expected: Target | None) -> Function:
    """A zero-shot pipeline, or a subclass whose own last step may do anything."""
    options: dict[str, Any] = {}
    if "zero-shot" in pipeline.task and "candidate_labels" not in pipeline._preprocess_params:
        names = [] if expected is None else expected.names
        if expected is None or len(names) < 2 or not all(map(_has_meaning, names)):
            raise UsageError(
                "A zero-shot pipeline needs labels to choose from, in words that say what they mean. Build it with "
                "the candidate_labels=[...] that you use, and give any labels of the rows those names."
            )
        options = {"candidate_labels": list(names), "multi_label": not expected.is_exclusive}

    def answers(rows: list[Any]) -> Any:
        return pipeline(
            [row if isinstance(row, str) else {"text": row[0], "text_pair": row[1]} for row in rows], **options
        )

    return Function(answers, expected)
