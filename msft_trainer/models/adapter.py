"""Wraps a classifier in a peft adapter that saves its whole head."""

import copy
from typing import Any

from peft import PeftConfig, PeftModel, TaskType, get_peft_model

from msft_trainer.errors import UsageError
from msft_trainer.models.parts import head_module_names


def with_adapter(model: Any, config: PeftConfig) -> PeftModel:
    if isinstance(model, PeftModel):
        raise UsageError("The model already has an adapter. Pass either a PeftModel or peft_config, not both.")
    config = copy.deepcopy(config)
    config.task_type = config.task_type or TaskType.SEQ_CLS
    if hasattr(config, "modules_to_save"):
        # peft knows `classifier` and `score`. DeBERTa's `pooler` and BART's head would stay random, and unsaved.
        config.modules_to_save = list(dict.fromkeys([*(config.modules_to_save or []), *head_module_names(model)]))
    return get_peft_model(model, config)
