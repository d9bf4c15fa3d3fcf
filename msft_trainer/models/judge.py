"""Asks a reward model, or a user's function, which of two responses it prefers."""

import inspect
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np

from msft_trainer.data.preferences import Preferences
from msft_trainer.data.responses import Pair, Response
from msft_trainer.errors import UsageError
from msft_trainer.models.function import without_arrays

logger = logging.getLogger(__name__)

_PAIRS_PER_CALL = 16
_VERDICTS = {"first": 1.0, "a": 1.0, "second": -1.0, "b": -1.0, "tie": 0.0}


class Judge:
    """A reward model's folder or name, a function from responses to rewards, or `judge(prompt, first, second)`.

    Attributes:
        is_function: Whether it is the user's own code, which may answer at random and sees which response is first.
        gives_rewards: Whether it scores each response, where a judge only names the better of two.
    """

    def __init__(self, model: Any) -> None:
        if isinstance(model, str | PathLike):
            from msft_trainer.models.reward import RewardModel  # Brings in torch, which a function does not need.

            model = RewardModel(str(model))
        self._model = model
        self.is_function = not hasattr(model, "rewards")
        if self.is_function and (not callable(model) or hasattr(model, "state_dict") or hasattr(model, "task")):
            raise UsageError(
                f"A {type(model).__name__} cannot be given preference pairs. Pass a reward model's folder or Hub name, "
                "a function from a list of (prompt, response) tuples to scores, or judge(prompt, first, second)."
            )
        self.gives_rewards = not self.is_function or _required_arguments(model) != 3

    def read_pairs(self, pairs: Preferences) -> Preferences:
        """Returns the pairs without those whose answers a saved model never reaches. They would all be ties."""
        if not hasattr(self._model, "tells_apart"):
            return pairs
        is_read = [self._model.tells_apart(*pair) for pair in pairs.pairs]
        if not all(is_read):
            message = (
                "%s: left out %d of %d pairs, whose answers differ only beyond the %d tokens that the model reads."
            )
            logger.warning(message, pairs.source, is_read.count(False), len(pairs), self._model.max_length)
        return pairs.take(np.flatnonzero(is_read))

    def preferences(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Returns 1 where it prefers the first response, -1 for the second, 0 for a tie, and NaN for no answer."""
        first, second = self.scores(pairs).T
        preferences = (first > second).astype(float) - (first < second)
        preferences[np.isnan(first) | np.isnan(second)] = np.nan
        return preferences

    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Returns a score for each response, of shape (pairs, 2). A judge's mean something only within their pair."""
        scores = np.zeros((len(pairs), 2))
        if not self.gives_rewards:
            scores[:, 0] = [_verdict(self._model(first.prompt, first.text, second.text)) for first, second in pairs]
            return scores
        batch_size = _PAIRS_PER_CALL if self.is_function else max(len(pairs), 1)
        for start in range(0, len(pairs), batch_size):
            batch = slice(start, start + batch_size)
            responses = [response for pair in pairs[batch] for response in pair]
            scores[batch] = self._rewards(responses).reshape(-1, 2)
        return scores

    def _rewards(self, responses: list[Response]) -> np.ndarray:
        returned = self._model(responses) if self.is_function else self._model.rewards(responses)
        with suppress(TypeError, ValueError):
            rewards = np.array(without_arrays(list(returned)), dtype=float)
            if rewards.shape in ((len(responses),), (len(responses), 1)):
                return rewards.ravel()
        raise UsageError(
            f"Given {len(responses)} (prompt, response) tuples, the function returned {returned!r:.80}. Have it return "
            "one number for each, or None where it has no answer."
        )


def _required_arguments(function: Callable[..., Any]) -> int:
    parameters = inspect.signature(function).parameters.values()
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)


def _verdict(answer: Any) -> float:
    """Returns a judge's answer as the first response's lead, which is NaN for any text that names neither."""
    if answer is None:
        return np.nan
    if not isinstance(answer, str):
        raise UsageError(f'The judge returned {answer!r:.80}. Have it return "first", "second", "tie" or None.')
    return _VERDICTS.get(answer.strip(" \n.").casefold(), np.nan)
