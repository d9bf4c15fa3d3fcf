"""lm-eval filters that turn a model's responses into label scores or a label."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from lm_eval.api.filter import Filter
from lm_eval.api.registry import register_filter

FAVOURED, OTHER, UNPARSED = "favoured", "other", "unparsed"

# An impossible label's -inf would turn every calibrated score into NaN.
_LOWEST_LOG_PROBABILITY = -1e4

_REASONING_TAG = r"(?:think|thinking|thought|reasoning)"
# Some chat templates open the block in the prompt, so the reply holds only its end.
_CLOSED_REASONING = re.compile(rf"\A.*(?:</{_REASONING_TAG}>|\[/THINK\])", re.DOTALL | re.IGNORECASE)
_OPEN_REASONING = re.compile(rf"<{_REASONING_TAG}>|\[THINK\]", re.IGNORECASE)
_NEGATION = re.compile(r"(?:\bnot|\bnon|n['\u2019]t)[-_ *\"'`]+\Z", re.IGNORECASE)
_NO_AS_IN_NO_WAY = re.compile(r"(?<=\w )no(?= (?!or\b|and\b|but\b|because\b|since\b|as\b|yes\b)[a-z])")


@register_filter("fsli_sum_label_sets")
class SumLabelSets(Filter):
    """Gives each choice the log of the summed probability of its set. Choices come favoured first."""

    def __init__(self, favoured: Sequence[str], other: Sequence[str]) -> None:
        self._sizes = (len(favoured), len(other))

    def apply(self, resps: Iterable[Sequence[tuple[float, bool]]], docs: list[dict[str, Any]]) -> list[float]:
        # A request that pads one process's share to another's length has several responses.
        scores = np.array([responses[0][0] for responses in resps], dtype=float).reshape(-1, sum(self._sizes))
        sets = np.split(scores.clip(min=_LOWEST_LOG_PROBABILITY), [self._sizes[0]], axis=1)
        totals = np.stack([np.logaddexp.reduce(each, axis=1) for each in sets], axis=1)
        return np.repeat(totals, self._sizes, axis=1).ravel().tolist()


@register_filter("fsli_parse_label")
class ParseLabel(Filter):
    """Reads a reply as "favoured", "other" or "unparsed"."""

    def __init__(self, favoured: Sequence[str], other: Sequence[str]) -> None:
        sides = [(word, FAVOURED) for word in favoured] + [(word, OTHER) for word in other]
        # Longest first, so that "Non-entailment" is not read as "entailment".
        sides.sort(key=lambda item: -len(item[0]))
        self._side_of_group = [side for _, side in sides]
        alternatives = "|".join(f"({_spelt_loosely(word)})" for word, _ in sides)
        self._label = re.compile(rf"(?<![^\W_])(?:{alternatives})(?![^\W_])", re.IGNORECASE)

    def apply(self, resps: Iterable[Sequence[str | None]], docs: list[dict[str, Any]]) -> list[str]:
        return [self._parse(responses[0] or "") for responses in resps]

    def _parse(self, reply: str) -> str:
        answer = _CLOSED_REASONING.sub("", reply)
        if _OPEN_REASONING.search(answer):
            return UNPARSED
        found = set()
        for match in self._label.finditer(answer):
            if _NEGATION.search(answer, 0, match.start()):
                return UNPARSED
            if not (match.group() == "no" and _NO_AS_IN_NO_WAY.match(answer, match.start())):
                found.add(self._side_of_group[(match.lastindex or 0) - 1])
        return found.pop() if len(found) == 1 else UNPARSED


def _spelt_loosely(word: str) -> str:
    """A pattern in which "not_spam", "not-spam" and "not spam" are one."""
    return "[-_ ]".join(map(re.escape, re.split("[-_ ]", word)))
