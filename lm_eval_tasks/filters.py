"""lm-eval filters that turn a model's responses into label scores or a label."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from lm_eval.api.filter import Filter
from lm_eval.api.registry import register_filter

FAVOURED, OTHER, UNPARSED = "favoured", "other", "unparsed"
REASONING_KEY = "backend_strips_reasoning"
"""Set on a document whose prompt ends in an open reasoning block."""

# An impossible label's -inf would turn every calibrated score into NaN.
_LOWEST_LOG_PROBABILITY = -1e4

_TAG = r"(?:think|thinking|thought|reasoning|analysis|scratchpad|seed:think)"
_OPENS = (
    rf"<{_TAG}(?: [^>]*)?>|\[THINK\]|<\|(?:begin_of_thought|START_THINKING)\|>|\u25c1think\u25b7"
    r"|<\|channel\|?>(?:analysis|thought)"
)
_CLOSES = rf"</{_TAG}>|\[/THINK\]|<\|(?:end_of_thought|END_THINKING)\|>|\u25c1/think\u25b7|<channel\|>"
# gpt-oss's channels, with their special tokens and as they read once a server has dropped those.
_FINAL_CHANNEL = r"<\|channel\|>final<\|message\|>|assistantfinal"
_CLOSED_REASONING = re.compile(rf"\A.*(?:{_CLOSES}|{_FINAL_CHANNEL})", re.DOTALL | re.IGNORECASE)
_OPEN_REASONING = re.compile(rf"{_OPENS}|(?-i:\Aanalysis(?=[A-Z]))", re.IGNORECASE)
_OPENED_AT_THE_END = re.compile(rf"(?:{_OPENS})(?:<\|message\|>)?\s*\Z", re.IGNORECASE)
_LEAD_IN = re.compile(r"[\W_]*(?:(?:the )?(?:final )?(?:answer|label)(?: is)?[\W_]+)?", re.IGNORECASE)
_ENDS_AN_ANSWER = re.compile(
    r"[*_`\"')\]]*(?:[ \t]*\n|[.!:;,]\s|[ \t]+[-(\u2013\u2014]|[\u2013\u2014]| because | since )"
)
_TAKES_IT_BACK = re.compile(r"\b(?:wait|actually|on second thought|correction|or|maybe|perhaps)\b", re.IGNORECASE)
_NEGATION = re.compile(r"(?:\bnot|\bnon|n['\u2019]t)[-_ *\"'`]+\Z", re.IGNORECASE)
_NO_AS_IN_NO_WAY = re.compile(r"(?<=\w )no(?= (?!or\b|and\b|but\b|because\b|since\b|as\b|yes\b)[a-z])")


@register_filter("fsli_sum_label_sets")
class SumLabelSets(Filter):
    """Gives each choice the log of the summed probability of its set. Choices come favoured first."""

    def __init__(self, favoured: Sequence[str], other: Sequence[str], more: Sequence[Sequence[str]] = ()) -> None:
        self._sizes = list(map(len, (favoured, other, *more)))

    def apply(self, resps: Iterable[Sequence[tuple[float, bool]]], docs: list[dict[str, Any]]) -> list[float]:
        # A request that pads one process's share to another's length has several responses.
        scores = np.array([responses[0][0] for responses in resps], dtype=float).reshape(-1, sum(self._sizes))
        sets = np.split(scores.clip(min=_LOWEST_LOG_PROBABILITY), np.cumsum(self._sizes)[:-1], axis=1)
        totals = np.stack([np.logaddexp.reduce(each, axis=1) for each in sets], axis=1)
        return np.repeat(totals, self._sizes, axis=1).ravel().tolist()


@register_filter("fsli_parse_label")
class ParseLabel(Filter):
    """Reads a reply as "favoured", "other" or "unparsed". Further labels are "other_2" and so on."""

    def __init__(self, favoured: Sequence[str], other: Sequence[str], more: Sequence[Sequence[str]] = ()) -> None:
        sides = [(word, label_name(label)) for label, words in enumerate((favoured, other, *more)) for word in words]
        # Longest first, so that "Non-entailment" is not read as "entailment".
        sides.sort(key=lambda item: -len(item[0]))
        self._side_of_group = [side for _, side in sides]
        alternatives = "|".join(f"({_spelt_loosely(word)})" for word, _ in sides)
        self._label = re.compile(rf"(?<![^\W_])(?:{alternatives})(?![^\W_])", re.IGNORECASE)

    def apply(self, resps: Iterable[Sequence[str | None]], docs: list[dict[str, Any]]) -> list[str]:
        return [
            self._parse(responses[0] or "", doc.get(REASONING_KEY)) for responses, doc in zip(resps, docs, strict=True)
        ]

    def _parse(self, reply: str, is_stripped: bool | None) -> str:
        answer = _CLOSED_REASONING.sub("", reply)
        if _OPEN_REASONING.search(answer):
            return UNPARSED
        if is_stripped is not None and answer == reply:
            # A backend that cuts reasoning away hands over an unfinished block as if it were the answer.
            return (is_stripped and self._opening_answer(f"{answer}\n")) or UNPARSED
        if (side := self._opening_answer(answer)) is not None:
            return side
        found = set()
        for match in self._label.finditer(answer):
            if _NEGATION.search(answer, 0, match.start()):
                return UNPARSED
            if not (match.group() == "no" and _NO_AS_IN_NO_WAY.match(answer, match.start())):
                found.add(self._side(match))
        return found.pop() if len(found) == 1 else UNPARSED

    def _opening_answer(self, reply: str) -> str | None:
        """A label that stands alone at the start, unless what follows offers another answer. None if there is none."""
        lead_in = _LEAD_IN.match(reply)
        first = self._label.match(reply, lead_in.end() if lead_in else 0)
        if first is None or not _ENDS_AN_ANSWER.match(reply, first.end()):
            return None
        for other in self._label.finditer(reply, first.end()):
            stands_alone = not re.match(r" \w", reply[other.end() :]) and not _NEGATION.search(reply, 0, other.start())
            is_offered = stands_alone or _TAKES_IT_BACK.search(reply, first.end(), other.start())
            if self._side(other) != self._side(first) and is_offered:
                return UNPARSED
        return self._side(first)

    def _side(self, label: re.Match[str]) -> str:
        return self._side_of_group[(label.lastindex or 0) - 1]


def label_name(label: int) -> str:
    return (FAVOURED, OTHER)[label] if label < 2 else f"{OTHER}_{label}"


def opens_reasoning(prompt: object) -> bool:
    return isinstance(prompt, str) and _OPENED_AT_THE_END.search(prompt) is not None


def _spelt_loosely(word: str) -> str:
    """A pattern in which "not_spam", "not-spam" and "not spam" are one."""
    return "[-_ ]".join(map(re.escape, re.split("[-_ ]", word)))
