"""Finds the model that a task is being run on."""

import inspect

from lm_eval.api.model import LM, CachingLM


def model_under_evaluation() -> LM | None:
    """lm-eval hands a task no model, so this takes it from the `evaluate` call that is building the requests."""
    frame = inspect.currentframe()
    while frame and not (frame.f_globals.get("__name__") == "lm_eval.evaluator" and "lm" in frame.f_locals):
        frame = frame.f_back
    model = frame.f_locals["lm"] if frame else None
    return model.lm if isinstance(model, CachingLM) else model


def is_hf(model: LM | None) -> bool:
    """By name, since importing the class would load torch and transformers for every backend."""
    return any(base.__name__ == "HFLM" for base in type(model).__mro__)
