"""Asks a reward model, or a user's function, which of two responses it prefers."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np

from msft_trainer.data.preferences import Pair
from msft_trainer.errors import UsageError
from msft_trainer.models.function import without_arrays

_PAIRS_PER_CALL = 16
_VERDICTS = {"first": 1.0, "a": 1.0, "second": -1.0, "b": -1.0, "tie": 0.0}


class Judge:
    """Only the order of two rewards is ever read, so their offset and scale cannot matter."""

    def __init__(self, model: Any) -> None:
        if isinstance(model, str | PathLike):
            from msft_trainer.models.reward import RewardModel  # Brings in torch, which a function does not need.

            model = RewardModel(str(model))
        self.is_function = not hasattr(model, "rewards")
        """A function may answer at random, and sees which response comes first."""
        self.predictions = 0
        self._function: Callable[..., Any] = model if self.is_function else model.rewards
        if self.is_function and (not callable(model) or hasattr(model, "state_dict") or hasattr(model, "task")):
            raise UsageError(
                f"A {type(model).__name__} cannot be given preference pairs. Pass a reward model's folder or Hub name, "
                "a function from a list of (prompt, response) tuples to scores, or judge(prompt, first, second)."
            )
        self._is_pairwise = _required_arguments(self._function) == 3

    def preferences(self, pairs: Sequence[Pair]) -> np.ndarray:
        """1 for the first response, -1 for the second, 0 for a tie, and NaN for no answer."""
        self.predictions += len(pairs)
        if self._is_pairwise:
            return np.array([_verdict(self._function(one.prompt, one.text, other.text)) for one, other in pairs])
        size = _PAIRS_PER_CALL if self.is_function else max(len(pairs), 1)
        batches = (pairs[start : start + size] for start in range(0, len(pairs), size))
        scores = np.concatenate([[], *(self._scores([each for pair in batch for each in pair]) for batch in batches)])
        first, second = scores[0::2], scores[1::2]
        return np.where(np.isnan(first) | np.isnan(second), np.nan, 1.0 * (first > second) - (first < second))

    def _scores(self, responses: list[Any]) -> np.ndarray:
        given = self._function(responses)
        with suppress(TypeError, ValueError):
            scores = np.array(without_arrays(list(given)), dtype=float)
            if scores.shape in ((len(responses),), (len(responses), 1)):
                return scores.ravel()
        raise UsageError(
            f"Given {len(responses)} (prompt, response) tuples, the function returned {given!r:.80}. Have it return "
            "one number for each, or None where it has no answer."
        )


def _required_arguments(function: Callable[..., Any]) -> int:
    parameters = inspect.signature(function).parameters.values()
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)


def _verdict(answer: Any) -> float:
    if answer is not None and not isinstance(answer, str):
        raise UsageError(f'The judge returned {answer!r:.80}. Have it return "first", "second", "tie" or None.')
    return _VERDICTS.get((answer or "").strip(" \n.").casefold(), np.nan)
