"""A reward model or a judge under a check: where each answer of a pair stands beside the other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from msft_trainer.data.responses import Pair
from msft_trainer.errors import UsageError
from msft_trainer.models.judge import Judge
from msft_trainer.models.predictor import Replies
from msft_trainer.shortcuts.answer_cues import SHOWN_FIRST, answer_order
from msft_trainer.shortcuts.base import Row, Shortcut
from msft_trainer.targets import Preference
from msft_trainer.tasks.base import CheckedModel, Moves

_MOST_UNANSWERED = 0.5
_CLOSE_MARGIN = 0.25
"""A pair is close if its rewards differ by at most this part of the median difference."""
_FEWEST_CLOSE_PAIRS = 0.1
_STANDINGS = {1: "wins", 0: "ties", -1: "loses"}
_ANSWERS = ("the rejected answer", "neither answer", "the chosen answer")


class _Question(NamedTuple):
    """Two texts that stand in the places of a pair's chosen and rejected answers."""

    pair: int
    texts: tuple[str, str]
    first: int
    """Which of them the model is shown first."""


class CheckedJudge(CheckedModel):
    """Its replies have a column for each answer of a pair.

    The `marks` are 1 if that answer beats the other one as it was written, 0 if they tie, and -1 if it loses. The
    `outputs` are its reward or, for a judge that gives none, how it stands against its own unedited copy. Only their
    order is ever read, so a reward's offset and scale cannot matter.
    """

    def __init__(self, judge: Judge, pairs: Sequence[Pair], first_rows: Sequence[Row], seed: int) -> None:
        self.target = Preference()
        self._judge = judge
        self._pairs = pairs
        # A judge that favours the first answer must not seem to favour the chosen one.
        self._shown_first = np.random.default_rng(seed).integers(2, size=len(pairs)).tolist()
        self._scores: dict[bool, dict[_Question, np.ndarray]] = {False: {}, True: {}}

        (unedited,) = self.replies(first_rows)
        _refuse_no_preferences(unedited)
        self.sets_against_copies = not (judge.gives_rewards and _has_close_pairs(unedited))
        """Whether an edited answer is set against its own copy too, as the pairs may be too far apart to turn."""

    @property
    def predictions(self) -> int:
        return sum(len(known) for known in self._scores.values())

    @property
    def columns(self) -> list[str]:
        return ["the edited answer"]

    @property
    def own_suspects(self) -> list[Shortcut]:
        return [answer_order()] if self._judge.is_function else []

    def ask(self, rows: Sequence[Row], *, again: bool = False) -> None:
        known = self._scores[again]
        questions = dict.fromkeys(question for row in rows for question in self._questions(row))
        new = [question for question in questions if question not in known]
        scores = self._judge.scores([self._as_shown(question) for question in new])
        for question, shown_scores in zip(new, scores, strict=True):
            known[question] = shown_scores[::-1] if question.first else shown_scores

    def replies(self, *row_lists: Sequence[Row], again: bool = False) -> list[Replies]:
        self.ask([row for rows in row_lists for row in rows], again=again)
        return [self._recalled(rows, self._scores[again]) for rows in row_lists]

    def compare(self, before: Replies, after: Replies, *, may_worsen: bool = False) -> Moves:
        """Chance turns a pair towards an edited answer as often as away from it, so a move is the sum of the two."""
        has_both = ~(before.failed | after.failed)[:, None]
        turns = np.sign(after.marks - before.marks) * has_both
        against_copy = np.sign(after.outputs - before.outputs) * has_both * self.sets_against_copies
        changed = (turns > 0 if may_worsen else turns != 0).any(axis=1)
        is_minded = (against_copy > 0 if may_worsen else against_copy != 0).any(axis=1)
        return Moves(
            outputs=against_copy.sum(axis=1, keepdims=True).clip(-1, 1),
            answers=turns.sum(axis=1, keepdims=True).clip(-1, 1),
            changed=changed,
            failed=after.failed,
            falls_short=is_minded & ~changed,
        )

    def tells_apart(self, first: Replies, second: Replies) -> np.ndarray:
        differs = (first.marks != second.marks) | (first.outputs != second.outputs)
        return differs.any(axis=1) & ~(first.failed | second.failed)

    def varies(self, replies: Replies) -> bool:
        return bool(replies.marks.any())

    def contrasts(self, rows: Sequence[Row], side: int) -> Iterator[tuple[Row, Row]]:
        for chosen, rejected, number in rows:
            if self.varies(*self.replies([(chosen, rejected, number)])):
                # Only one answer changes, and it becomes the other.
                yield (chosen, rejected, number), (rejected, rejected, number)

    def classes_of(self, replies: Replies) -> np.ndarray:
        return replies.marks[:, 0].astype(int) + 1

    def labels(self) -> np.ndarray:
        return np.ones(len(self._pairs), dtype=int)

    def predicted(self, replies: Replies) -> np.ndarray:
        """Returns 1 where it prefers the chosen answer, 0 where it prefers the other, and a half for a tie."""
        return (replies.marks[:, 0] + 1) / 2

    def spelt(self, replies: Replies) -> list[str]:
        return [_ANSWERS[answer] for answer in self.classes_of(replies)]

    def example(self, before: Row, after: Row) -> tuple[list[str], list[str], str, str]:
        old, new = (replies.marks[0] for replies in self.replies([before], [after]))
        side = int(np.abs(new - old).argmax())
        prompt = self._pairs[int(before[2])][side].question
        rival = before[1 - side]
        return (
            [prompt, before[side], rival],
            [prompt, after[side], rival],
            f"The answer {_STANDINGS[int(old[side])]}",
            _STANDINGS[int(new[side])],
        )

    def notes(self, unedited: Replies) -> list[str]:
        scores = self.predicted(unedited)[~unedited.failed]
        notes = [f"The model prefers the chosen answer in {scores.mean():.1%} of {len(scores):,} pairs."]
        if not self._judge.is_function:
            notes.append(
                "It read each prompt and answer joined as TRL's RewardTrainer joins them. If you give it its texts in "
                "another way, check a function that does so."
            )
        return notes

    def _questions(self, row: Row) -> list[_Question]:
        """Returns each answer of a row beside its unedited rival, and then any questions about its own copy."""
        number = int(row[2])
        chosen, rejected = (response.text for response in self._pairs[number])
        first = self._shown_first[number]
        is_each_first = SHOWN_FIRST in row[3:]
        questions = [
            _Question(number, (row[0], rejected), 0 if is_each_first else first),
            _Question(number, (chosen, row[1]), 1 if is_each_first else first),
        ]
        edits = [(new, old) for new, old in ((row[0], chosen), (row[1], rejected)) if new != old]
        if edits and not self._judge.gives_rewards:
            edited, unedited = edits[number % len(edits)]  # One answer is enough, and saves predictions.
            questions.append(_Question(number, (edited, unedited), first))
            questions.append(_Question(number, (unedited, unedited), first))
        return questions

    def _as_shown(self, question: _Question) -> Pair:
        chosen, rejected = self._pairs[question.pair]
        pair = chosen.saying(question.texts[0]), rejected.saying(question.texts[1])
        return pair[::-1] if question.first else pair

    def _recalled(self, rows: Sequence[Row], known: dict[_Question, np.ndarray]) -> Replies:
        outputs = np.zeros((len(rows), 2))
        marks = np.zeros((len(rows), 2))
        for place, row in enumerate(rows):
            with_chosen, with_rejected, *with_copy = (known[question] for question in self._questions(row))
            marks[place] = _standing(with_chosen), -_standing(with_rejected)
            if with_copy:
                outputs[place, 0] = _standing(with_copy[0]) - _standing(with_copy[1])
            elif self._judge.gives_rewards:
                outputs[place] = with_chosen[0], with_rejected[1]
        failed = np.isnan(marks.sum(axis=1) + np.sign(outputs).sum(axis=1))
        outputs[failed] = marks[failed] = 0
        return Replies(outputs, marks, failed)


def _standing(scores: np.ndarray) -> float:
    """Returns 1 if the first of two scores is higher, -1 if it is lower, 0 for a tie, and NaN for no answer."""
    first, second = scores.tolist()
    if first != first or second != second:
        return np.nan
    return (first > second) - (first < second)


def _has_close_pairs(unedited: Replies) -> bool:
    """Returns whether enough pairs are so close that a taste which matters would turn some."""
    is_decided = ~unedited.failed & (unedited.marks[:, 0] != 0)
    rewards = unedited.outputs[is_decided]
    margins = np.abs(rewards[:, 0] - rewards[:, 1])
    return bool(np.mean(margins <= _CLOSE_MARGIN * np.median(margins)) >= _FEWEST_CLOSE_PAIRS)


def _refuse_no_preferences(unedited: Replies) -> None:
    unanswered = unedited.failed.mean()
    is_tie = ~unedited.failed & (unedited.marks[:, 0] == 0)
    if unanswered > _MOST_UNANSWERED or (is_tie | unedited.failed).all():
        raise UsageError(
            f"The model gave no answer for {unanswered:.0%} of the pairs, and a tie for {is_tie.mean():.0%}, so it "
            'cannot be checked. See that it reads as far as the answers, and that a judge returns "first", "second" '
            'or "tie".'
        )
