"""Every use of lm-eval's private interface. Each raises when a release of lm-eval has changed what it relies on."""

import argparse
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import lm_eval
from lm_eval.api.model import LM, CachingLM
from lm_eval.utils import simple_parse_args_string

Request = tuple[tuple[str, str], list[int], list[int]]
"""A context and its continuation, as text and then each as tokens."""


def current_model() -> LM | None:
    """lm-eval does not hand a task the model, so this reads it from the call that is building the requests."""
    model = _local("evaluate", "lm")
    return model.lm if isinstance(model, CachingLM) else model


def current_tasks() -> list[Any]:
    return list((_local("evaluate", "eval_tasks") or {}).values())


def current_model_args() -> dict[str, Any] | None:
    """None where the caller built the model itself, and so may have put its arguments in the metadata by hand."""
    if not isinstance(_local("simple_evaluate", "model"), str):
        return None
    model_args = _local("simple_evaluate", "model_args")
    return model_args if isinstance(model_args, dict) else simple_parse_args_string(model_args)


def is_hf(model: LM | None) -> bool:
    """By name, since importing the class would load torch and transformers for every backend."""
    return any(base.__name__ == "HFLM" for base in type(model).__mro__)


def add_commands(commands: "argparse._SubParsersAction[Any]") -> None:
    from lm_eval._cli.ls import List
    from lm_eval._cli.run import Run

    Run.create(commands)
    List.create(commands)


@contextmanager
def evaluating_with(evaluate: Callable[..., Any]) -> Iterator[None]:
    """lm-eval's command returns nothing and has no hook, but looks `simple_evaluate` up when it runs."""
    from lm_eval._cli import run

    if "simple_evaluate" in vars(run):
        raise _changed("how its command finds simple_evaluate")
    stock, lm_eval.simple_evaluate = lm_eval.simple_evaluate, evaluate
    try:
        yield
    finally:
        lm_eval.simple_evaluate = stock


def encoded_request(model: Any, pair: tuple[str, str]) -> Request:
    context, continuation = model._encode_pair(*pair)
    return pair, context, continuation


def largest_batch_size(model: Any, longest: Request) -> int:
    return model._detect_batch_size([longest])


def stock_scores(model: Any, requests: list[Request], batch_size: int) -> list[tuple[float, bool]]:
    return model._loglikelihood_tokens(requests, disable_tqdm=True, override_bs=batch_size)


def _local(function: str, name: str) -> Any:
    """A variable of the running call of that function of the evaluator. None if there is no such call."""
    from lm_eval import evaluator

    code = getattr(inspect.unwrap(getattr(evaluator, function, lambda: None)), "__code__", None)
    if code is None or name not in (*code.co_varnames, *code.co_cellvars):
        raise _changed(f"{name} in evaluator.{function}")
    frame = inspect.currentframe()
    while frame and frame.f_code is not code:
        frame = frame.f_back
    return frame.f_locals[name] if frame else None


def _changed(what: str) -> RuntimeError:
    return RuntimeError(
        f"lm-eval {version('lm-eval')} has changed {what}, which the fsli_* tasks rely on. "
        "Upgrade msft-trainer, or install lm-eval 0.4.13."
    )
