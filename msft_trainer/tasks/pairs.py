"""Preference pairs as a task."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from msft_trainer.data.preferences import CHOSEN, REJECTED, Preferences
from msft_trainer.errors import UsageError
from msft_trainer.shortcuts import answer_cues
from msft_trainer.shortcuts.base import Change, Edit, Row, Shortcut
from msft_trainer.shortcuts.candidate import Candidate
from msft_trainer.shortcuts.search.evidence import Evidence
from msft_trainer.targets import Preference, SingleLabel, Target
from msft_trainer.tasks.base import CheckedModel, Task, generator_for
from msft_trainer.tasks.checked_judge import CheckedJudge
from msft_trainer.tasks.paired_evidence import PairedEvidence

_PAIRS_FOR_LANGUAGE = 500


class Pairs(Task):
    """Its `table` has the answers, the chosen one of each pair first. No edit reaches a prompt.

    A row is a pair's chosen answer, its rejected one, and its number. An edit changes both answers, and a model then
    sets each of them against the other as it was.
    """

    is_paired = True
    texts_per_row = 2

    def __init__(self, preferences: Preferences) -> None:
        self.preferences = preferences
        self.table = preferences.responses

    @property
    def target(self) -> Target:
        return Preference()

    @property
    def table_target(self) -> Target:
        return SingleLabel([CHOSEN, REJECTED])

    @property
    def is_labelled(self) -> np.ndarray:
        return np.ones(len(self), dtype=bool)

    @property
    def families(self) -> np.ndarray:
        """The pairs of one prompt often share an answer, so they count as one."""
        return self.preferences.prompt_ids

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.preferences.take(rows))

    @cached_property
    def rows(self) -> list[Row]:
        return [(pair[0].text, pair[1].text, str(number)) for number, pair in enumerate(self.preferences.pairs)]

    @property
    def shown_columns(self) -> list[str]:
        return ["prompt", "answer", "other answer"]

    def texts_in(self, row: Row, side: int | None = None) -> Sequence[str]:
        return row[:2]

    def prompt_of(self, row: Row) -> str:
        return self.preferences.pairs[int(row[2])][0].context

    def cue_groups(self, shortcut: Shortcut) -> tuple[np.ndarray, np.ndarray]:
        """Returns whether each pair's chosen answer has more of the cue, and whether it has less."""
        try:
            sides = answer_cues.sides_of(shortcut, self.table)
        except UsageError:
            if shortcut.reads_text:
                raise
            sides = np.zeros(len(self))  # It is in columns that these pairs lack.
        return sides > 0, sides < 0

    def rewritten(self, row: Row, side: int, rewrite: Callable[[str], str]) -> Row:
        return (rewrite(row[0]), rewrite(row[1]), *row[2:])

    def row_edit(self, edit: Edit) -> Edit:
        # A swap pushes the two answers opposite ways, so their moves would cancel.
        sides = (1,) if edit.name == "swap" else (0, 1)

        def change(number: int, rng: Generator) -> Change | None:
            row = self.rows[number]
            after = list(row)
            control = list(row)
            for side in sides:
                of_answer = edit.change(2 * number + side, rng)
                if of_answer is None:
                    continue
                after[side], *how_shown = of_answer.after
                after[3:] = how_shown
                if of_answer.control is None or of_answer.control == of_answer.before:
                    control[side] += " "
                else:
                    control[side] = of_answer.control[0]
            if tuple(after) == row:
                return None
            return Change(row, tuple(after), tuple(control))

        return replace(edit, change=change)

    def edits(self, shortcut: Shortcut, classes: np.ndarray) -> list[Edit]:
        is_rejected = np.tile([0, 1], len(self))
        return [self.row_edit(edit) for edit in shortcut.answer_edits(self.table, is_rejected)]

    def leaning(self, shortcut: Shortcut) -> np.ndarray:
        has_more, has_less = self.cue_groups(shortcut)
        towards_chosen = has_more.mean() - has_less.mean()
        return np.array([towards_chosen, -towards_chosen])

    def with_cue_reversed(self, shortcut: Shortcut, leaning: np.ndarray, seed: int) -> Self | None:
        """Returns the pairs after their answers have traded the cue, wherever it did not mislead already."""
        favours_chosen = leaning[0] >= 0
        has_more, has_less = self.cue_groups(shortcut)
        misleads = has_less if favours_chosen else has_more
        answers = []
        for number, (chosen, rejected, _) in enumerate(self.rows):
            rng = generator_for(seed, number)
            if not misleads[number] and favours_chosen:
                chosen, rejected = shortcut.traded(chosen, rejected, rng)
            elif not misleads[number]:
                rejected, chosen = shortcut.traded(rejected, chosen, rng)
            answers.append((chosen, rejected))
        edited = type(self)(self.preferences.with_answers(answers))
        return edited if edited.rows != self.rows else None

    def in_editing_order(self, shortcuts: Sequence[Shortcut]) -> list[Shortcut]:
        return sorted(shortcuts, key=lambda shortcut: shortcut.is_changed_by_any_edit)

    def checked_model(self, model: Any, first_rows: int, seed: int, like: CheckedModel | None = None) -> CheckedModel:
        return CheckedJudge(model, self.preferences.pairs, self.rows[:first_rows], seed)

    def usual_suspects(self) -> list[Shortcut]:
        return answer_cues.usual_answer_cues(self.sample(_PAIRS_FOR_LANGUAGE).table.texts[0])

    def evidence(self, seed: int) -> Evidence:
        return PairedEvidence(self.table, self.table_target, self.families, seed)

    def searched_kinds(self, kinds: Sequence[type[Shortcut]]) -> list[type[Shortcut]]:
        return [kind for kind in kinds if kind not in answer_cues.COMPARED_KINDS]

    def own_candidates(self, evidence: Evidence) -> list[Candidate]:
        return answer_cues.answer_candidates(evidence)

    def recount(self, candidate: Candidate) -> None:
        candidate.recount()
        if not candidate.shortcut.is_content:
            answer_cues.group_by_comparison(candidate)

    def title_of(self, candidate: Candidate) -> str:
        if candidate.shortcut.is_content:
            return candidate.shortcut.title
        more = int(candidate.rows[0::2].sum())
        less = int(candidate.rows[1::2].sum())
        return candidate.shortcut.title_in_pairs(more, less, len(self))

    def lines_shown_with(self, line: int) -> list[int]:
        chosen = line - line % 2
        return [chosen, chosen + 1]
