"""What lm-eval knows about a run and does not hand to a task, read from the calls that are building its requests."""

import inspect
from typing import Any

from lm_eval.api.model import LM, CachingLM
from lm_eval.utils import simple_parse_args_string


def current_model() -> LM | None:
    model = _locals_of("evaluate").get("lm")
    return model.lm if isinstance(model, CachingLM) else model


def current_tasks() -> list[Any]:
    return list(_locals_of("evaluate").get("eval_tasks", {}).values())


def current_model_args() -> dict[str, Any] | None:
    """None where the caller built the model itself, and so may have put its arguments in the metadata by hand."""
    call = _locals_of("simple_evaluate")
    if not isinstance(call.get("model"), str):
        return None
    model_args = call["model_args"]
    return model_args if isinstance(model_args, dict) else simple_parse_args_string(model_args)


def is_hf(model: LM | None) -> bool:
    """By name, since importing the class would load torch and transformers for every backend."""
    return any(base.__name__ == "HFLM" for base in type(model).__mro__)


def _locals_of(function: str) -> dict[str, Any]:
    frame = inspect.currentframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != ("lm_eval.evaluator", function):
        frame = frame.f_back
    return dict(frame.f_locals) if frame else {}
