"""Spends predictions on one suspect, on whichever of its edits are still open, until its verdict is settled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from msft_trainer.checking.answers import Answers
from msft_trainer.checking.effects import Effect
from msft_trainer.checking.results import CANNOT_TELL, DOES_NOT_LEAN, LEANS
from msft_trainer.checking.rival import against_strongest_control
from msft_trainer.checking.sample import SAMPLE_ROWS
from msft_trainer.checking.screen import Screen
from msft_trainer.checking.trial import STAGES, Trial, advance
from msft_trainer.checking.verdict import Rule
from msft_trainer.checking.word_edits import Addition, Slot, WordEdits
from msft_trainer.shortcuts import Shortcut, Wording

_SHORT_LIST = 8
_MOST_TEAMS = 3
_AT_A_TIME = 8
_LONG_RUN = 800
"""An edit that is still open after so many rows is near the limit, and waits for the others."""


@dataclass(frozen=True)
class Effort:
    rows: int = 200
    """That an edit is made to before it is reported."""
    max_predictions: int = 50_000
    """For one suspect. The step that passes this is the last."""
    max_to_clear: int = 50_000
    """After so many, only an edit that looks like a lean gets more. A list's pooled texts do not count."""
    sample_rows: int = SAMPLE_ROWS
    is_quick: bool = False


THOROUGH = Effort()
MODEST = Effort(max_predictions=6_000, max_to_clear=3_000)
"""For a check that is one step of another command."""
QUICK = Effort(rows=100, max_predictions=3_000, max_to_clear=300, sample_rows=500, is_quick=True)


class Search:
    def __init__(self, suspect: Shortcut, classes: np.ndarray, model: Answers, rule: Rule, effort: Effort) -> None:
        """`rule` is the suspect's. Its chance of a false `leans` is shared here among the edits."""
        self.model, self.effort, self._start = model, effort, model.cache.predictions
        self._word_edits = words = WordEdits(suspect, model) if isinstance(suspect, Wording) else None
        self.is_list, is_long = (words is not None and len(words.phrases) > count for count in (1, _SHORT_LIST))
        self.screen = Screen(words, model, rule.min_effect, is_quick=effort.is_quick) if words and is_long else None
        edits = words.first_edits(is_screened=is_long) if words else suspect.edits(model.sample.table, classes)
        self.rule = rule.shared_by(len(edits) + (len(words.phrases) * len(words.slots) if words and is_long else 0))
        self._clears = cache(lambda trial, stage: self.rule.clears(trial))
        self.trials, self._teams = [Trial(edit, model) for edit in edits], 0

        advance([trial for trial in self.trials if not self._is_member(trial)], effort.rows)
        advance([trial for trial in self.trials if self._is_member(trial)], STAGES[2])
        self.trials = [trial for trial in self.trials if trial.share_of_file]
        if self.screen is not None:
            self._screen_more(self.screen)
        self.is_out_of_predictions = False
        while step := self._next_step():
            step()
        self.predictions = self._spent

    @property
    def _spent(self) -> int:
        return self.model.cache.predictions - self._start

    @property
    def verdict(self) -> str:
        if any(map(self.shown_by, self.trials)):
            return LEANS
        return DOES_NOT_LEAN if self.trials and not self.open_trials and not self.uncleared_words else CANNOT_TELL

    @property
    def open_trials(self) -> list[Trial]:
        return [trial for trial in self.trials if not self._clears(trial, trial.stage)]

    @property
    def uncleared_words(self) -> list[str]:
        """Of a list, those that moved the model most first."""
        ranked = sorted(self.open_trials, key=lambda trial: -trial.size)
        tried = [trial.edit.phrase for trial in ranked if self.is_list and isinstance(trial.edit, Addition)]
        return list(dict.fromkeys([*tried, *(self.screen.uncleared if self.screen else [])]))

    @property
    def rows_needed(self) -> int | None:
        """One edit that leans settles it, and an all-clear needs them all."""
        tried = [trial for trial in self.open_trials if trial.share_of_file]
        if self.is_out_of_predictions or self.verdict != CANNOT_TELL or (self.screen and self.effort.is_quick):
            return None
        needed = {trial: self.rule.rows_needed(trial) for trial in tried if not self._can_go_on(trial)}
        if leaning := [rows for trial, rows in needed.items() if rows and trial.size >= self.rule.min_effect]:
            return min(leaning)
        listed = self.screen.rows_needed if self.screen else 0
        return None if None in needed.values() else max([listed, *filter(None, needed.values())]) or None

    def shown_by(self, trial: Trial) -> Effect | None:
        """The effect by which it leans, if it does."""
        return None if self._is_member(trial) else self.rule.shown_by(trial)

    def _is_member(self, trial: Trial) -> bool:
        """Of a list, and not yet set against the strongest control."""
        return self.is_list and isinstance(trial.edit, Addition) and trial.only is None

    def _next_step(self) -> Callable[[], None] | None:
        live = [trial for trial in self.open_trials if self._can_go_on(trial)]
        leaning = [trial for trial in self.trials if self.shown_by(trial)]
        step, spent, limit = self._towards_a_lean(live, leaning), self._spent, self.effort.max_predictions
        if step is None and not leaning:
            step, limit = self._towards_an_all_clear(live), min(limit, self.effort.max_to_clear)
            spent -= self.screen.pooled if self.screen and self.effort.is_quick else 0
        self.is_out_of_predictions = step is not None and spent >= limit
        return None if self.is_out_of_predictions else step

    def _towards_a_lean(self, live: list[Trial], leaning: list[Trial]) -> Callable[[], None] | None:
        """Once an edit leans, all that is left is to name the member of a list that does most of that."""
        if any(trial.only for trial in leaning):
            return None
        least = max([self.rule.min_effect, *(trial.size / 2 for trial in leaning)])
        most_rows = self.effort.rows if leaning else _LONG_RUN
        shown = [trial for trial in self.trials if self._is_member(trial) and self.rule.shown_by(trial)]
        large = [trial for trial in [*shown, *(each for each in live if each.stage < most_rows)] if trial.size >= least]
        if not (large := sorted(dict.fromkeys(large), key=lambda trial: -trial.size)):
            return None
        if large[0] in shown:
            return partial(self._contest, large[0])
        return partial(advance, [trial for trial in large[: 1 + len(large) // _AT_A_TIME] if trial not in shown])

    def _towards_an_all_clear(self, live: list[Trial]) -> Callable[[], None] | None:
        if self.screen is not None and self.screen.is_open:
            return partial(self._screen_more, self.screen)
        if len(live) < len(self.open_trials):  # It is out of reach, but an edit may yet show a lean.
            live = [trial for trial in live if trial.size >= self.rule.min_effect or trial.stage < STAGES[3]]
        return (
            partial(advance, sorted(live, key=lambda trial: (trial.stage, -trial.size))[:_AT_A_TIME]) if live else None
        )

    def _can_go_on(self, trial: Trial) -> bool:
        if trial.is_out_of_rows or trial.stage >= STAGES[-1]:
            return False
        return trial.stage < _LONG_RUN or not self.rule.is_like_its_control(trial)

    def _contest(self, trial: Trial) -> None:
        effect = self.rule.shown_by(trial)
        assert effect is not None and self._word_edits is not None
        contest = against_strongest_control(trial, effect.measure, self._word_edits)
        advance([contest], max(trial.stage, self.effort.rows))
        self.trials[self.trials.index(trial)] = contest

    def _screen_more(self, screen: Screen) -> None:
        word_edits, stirred = self._word_edits, screen.advance()
        assert word_edits is not None
        trials = {
            (phrase, slot): Trial(word_edits.of(phrase, slot), self.model)
            for phrase, _ in stirred
            for slot in word_edits.slots
        }
        advance([trials[each] for each in stirred], screen.stage)
        teams = [Trial(word_edits.of_all(*_team(pool)), self.model) for pool in screen.teams[self._teams : _MOST_TEAMS]]
        advance(teams, self.effort.rows)
        self.trials, self._teams = [*self.trials, *trials.values(), *teams], self._teams + len(teams)


def _team(pool: list[tuple[str, Slot]]) -> tuple[list[str], int]:
    return list(dict.fromkeys(phrase for phrase, _ in pool)), pool[0][1].side
