"""A transformers pipeline, read with the activation and the truncation that its user gave it."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from msft_trainer.errors import UsageError
from msft_trainer.models.function import Function
from msft_trainer.models.loading import COLUMNS_KEY, configured_target
from msft_trainer.models.parts import evaluating
from msft_trainer.models.tokens import choose_max_length
from msft_trainer.targets import MultiLabel, Regression, SingleLabel, Target

_BATCH_SIZE = 32


class Pipeline:
    def __init__(self, pipeline: Any) -> None:
        self._pipeline, self.config = pipeline, copy.copy(pipeline.model.config)
        model, tokenizer, config = pipeline.model, pipeline.tokenizer, self.config
        self._labels = [config.id2label[number] for number in range(config.num_labels)]
        # transformers shows these settings nowhere else.
        activation = getattr(pipeline._postprocess_params.get("function_to_apply"), "value", None)
        self._options = {"truncation": True, "max_length": choose_max_length(None, tokenizer, model)}
        if (own := pipeline._preprocess_params).get("truncation", "max_length" in own):
            self._options |= {key: own[key] for key in self._options if own.get(key)}
        kinds = {"sigmoid": MultiLabel.kind, "softmax": SingleLabel.kind}
        kinds |= {"none": Regression.kind} if config.num_labels == 1 else {}
        config.problem_type = kinds.get(str(activation), config.problem_type)
        self.target, self.columns = configured_target(config), getattr(config, COLUMNS_KEY, {})
        self._options["batch_size"] = _BATCH_SIZE if _ignores_padding(model, tokenizer) else 1

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        rows = list(zip(*texts, strict=True))
        order = np.argsort([sum(map(len, row)) for row in rows])
        inputs = [dict(zip(("text", "text_pair"), rows[number], strict=False)) for number in order]
        answers = self._pipeline(inputs, top_k=None, function_to_apply="none", **self._options)
        scores = [{each["label"]: each["score"] for each in answer} for answer in answers]
        logits = np.array([[row[label] for label in self._labels] for row in scores])
        if not np.isfinite(logits).all():
            raise UsageError(
                "The pipeline returned NaN or infinity. Load its model in fp32 or bf16, or train it again."
            )
        return self.target.outputs(logits[np.argsort(order)])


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


def other_pipeline(pipeline: Any, expected: Target | None) -> Function:
    """A zero-shot pipeline, or a subclass whose own last step may do anything."""
    options: dict[str, Any] = {}
    if "zero-shot" in pipeline.task and "candidate_labels" not in pipeline._preprocess_params:
        if expected is None or len(expected.names) < 2:
            raise UsageError(
                "A zero-shot pipeline needs labels to choose from. Build it with candidate_labels=[...], or give rows "
                "that have labels."
            )
        options = {"candidate_labels": list(expected.names), "multi_label": not expected.is_exclusive}

    def answers(rows: list[Any]) -> Any:
        return pipeline(
            [row if isinstance(row, str) else {"text": row[0], "text_pair": row[1]} for row in rows], **options
        )

    return Function(answers, expected)
