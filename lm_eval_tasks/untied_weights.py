"""Undoes the damage that lm-eval's `hf` model does to Flan-T5 and T5 1.1 under transformers 5.

Their checkpoints hold an output layer of their own, but transformers marks every T5 config as tied. Loading notices and
keeps the two apart. lm-eval then calls `tie_weights()`, which puts the input embeddings in the output layer's place,
and the model answers nonsense without any error.
"""

import logging
from typing import Any

logger = logging.getLogger(f"lm_eval.{__name__}")


def restore_untied_weights(harness_model: Any) -> None:
    """Read again from the checkpoint each weight that was loaded apart from another and has since been tied to it."""
    model = harness_model.model
    model = model.get_base_model() if hasattr(model, "get_base_model") else model
    if not hasattr(model, "all_tied_weights_keys"):
        return
    overwritten = [
        name
        for name, source in model.get_expanded_tied_weights_keys(all_submodels=True).items()
        if name not in model.all_tied_weights_keys and model.get_parameter(name) is model.get_parameter(source)
    ]
    if not overwritten:
        return
    checkpoint = type(model).from_pretrained(model.name_or_path, revision=harness_model.revision, dtype="auto")
    for name in overwritten:
        module, _, attribute = name.rpartition(".")
        weight = checkpoint.get_parameter(name)
        weight.data = weight.data.to(model.get_parameter(name), copy=True)
        setattr(model.get_submodule(module), attribute, weight)
    logger.warning(f"lm-eval overwrote {', '.join(overwritten)} by tying weights; restored from {model.name_or_path}.")
