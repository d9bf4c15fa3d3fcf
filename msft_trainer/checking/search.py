"""Spends predictions on one suspect, on whichever of its edits are still open, until its verdict is settled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from msft_trainer.checking.baseline import Baseline
from msft_trainer.checking.effects import Effect
from msft_trainer.checking.results import CANNOT_TELL, DOES_NOT_LEAN, LEANS
from msft_trainer.checking.rival import against_strongest_control
from msft_trainer.checking.sample import SAMPLE_ROWS
from msft_trainer.checking.screen import Screen
from msft_trainer.checking.trial import STAGES, Trial, advance, measure_all
from msft_trainer.checking.verdict import Rule
from msft_trainer.checking.word_edits import Addition, Placement, Slot, WordEdits
from msft_trainer.shortcuts import Shortcut

_LONGEST_UNSCREENED_LIST = 8
_MOST_TEAMS = 3
_TRIALS_AT_A_TIME = 8
_FIRST_ROWS_OF_A_MEMBER = STAGES[2]
_ROWS_THAT_HINT_AT_A_LEAN = STAGES[3]
_LONG_RUN = 800
"""An edit that is still open after so many rows is near the limit, and waits for the others."""

_ROWS_PER_ANSWER = (20, 40, 80, 160, 320, 640)
"""The numbers of an answer's rows that an edit is made to, for as long as that answer is open."""
_FEWEST_ROWS_THAT_CLEAR = 3
"""Divided by `min_effect`. Fewer rows cannot rule it out, even if none of them changes."""

Step = Callable[[], None]


@dataclass(frozen=True)
class Effort:
    """How many predictions a check may spend."""

    rows: int = 200
    """An edit is made to so many before it is reported."""
    max_predictions: int = 50_000
    """For one suspect. The step that passes this is the last."""
    max_to_clear: int = 50_000
    """After so many, only an edit that looks like a lean gets more. A quick screen's pooled texts do not count."""
    predictions_per_member: int = 0
    """Raises both limits for a long list."""
    sample_rows: int = SAMPLE_ROWS
    asks_about_every_row: bool = True
    """Whether it looks beyond the sample's first rows for rare answers, before it clears a suspect."""
    is_quick: bool = False


THOROUGH = Effort(predictions_per_member=1_000)
MODEST = Effort(max_predictions=6_000, max_to_clear=3_000, asks_about_every_row=False)
"""For a check that is one step of another command."""
QUICK = Effort(
    rows=100, max_predictions=3_000, max_to_clear=300, sample_rows=450, asks_about_every_row=False, is_quick=True
)


class Search:
    """The trials of one suspect on one model. `run` carries them out."""

    def __init__(self, suspect: Shortcut, classes: np.ndarray, baseline: Baseline, rule: Rule, effort: Effort) -> None:
        """`rule` is the suspect's. Its chance of a false `leans` is shared here among the edits."""
        self.baseline = baseline
        self.effort = effort
        self.is_list = len(suspect.placed_phrases) > 1
        self.is_out_of_predictions = False
        self.predictions = 0
        self.screen: Screen | None = None
        self._word_edits: WordEdits | None = None
        self._teams_tried = 0
        self._list_budget = effort.predictions_per_member * len(suspect.placed_phrases)
        self._shared_predictions = 0
        """Those of unedited rows, which serve every suspect and are charged to none."""
        self._judged: dict[tuple[Trial, int, int, int], tuple[bool, list[int]]] = {}

        screened_edits = 0
        if suspect.placed_phrases:
            self._word_edits = words = WordEdits(suspect, baseline)
            if len(words.phrases) > _LONGEST_UNSCREENED_LIST:
                self.screen = Screen(words, baseline, rule.min_effect, is_quick=effort.is_quick)
                screened_edits = len(words.phrases) * len(words.slots)
            edits = words.first_edits(is_screened=self.screen is not None)
        else:
            edits = baseline.sample.task.edits(suspect, classes)
        self.rule = rule.shared_by(len(edits) + screened_edits)
        self.trials = [Trial(edit, baseline) for edit in edits]

    def run(self) -> None:
        """Tries every edit on a first lot of rows, and then goes on step by step for as long as that can help."""
        model = self.baseline.model
        made_before = model.predictions
        step: Step | None = self._start
        while step is not None:
            step()
            self.predictions = model.predictions - made_before - self._shared_predictions
            step = self._next_step()

    @property
    def verdict(self) -> str:
        """`leans` takes one edit, and `does_not_lean` takes them all."""
        if any(self.proven_effect(trial) for trial in self.trials):
            return LEANS
        if self.trials and not self.open_trials and not self.uncleared_words:
            return DOES_NOT_LEAN
        return CANNOT_TELL

    @property
    def open_trials(self) -> list[Trial]:
        """The trials that do not rule out a lean."""
        return [trial for trial in self.trials if not self._clears_file(trial) or self.open_answers(trial)]

    def open_answers(self, trial: Trial) -> list[int]:
        """Returns the answers that keep a trial open, though it rules out a lean on the file as a whole."""
        return self._judgement(trial)[1]

    @property
    def uncleared_words(self) -> list[str]:
        """The members of a list that are still in doubt, those that moved the model most first."""
        if not self.is_list:
            return []
        largest_first = sorted(self.open_trials, key=lambda trial: -trial.size)
        words = [trial.edit.phrase for trial in largest_first if isinstance(trial.edit, Addition)]
        if self.screen is not None:
            words += self.screen.uncleared
        return list(dict.fromkeys(words))

    @property
    def rows_needed(self) -> int | None:
        """About how many distinct rows would settle the verdict. None if it is settled, or more rows would not."""
        is_quick_screen = self.screen is not None and self.effort.is_quick
        if self.is_out_of_predictions or self.verdict != CANNOT_TELL or is_quick_screen:
            return None
        stopped = [trial for trial in self.open_trials if trial.share_of_file and not self._can_go_on(trial)]
        needed = {trial: self.rule.rows_needed(trial) for trial in stopped}
        to_show_a_lean = [rows for trial, rows in needed.items() if rows and trial.size >= self.rule.min_effect]
        if to_show_a_lean:
            return min(to_show_a_lean)
        if None in needed.values():
            return None
        to_clear = [rows for rows in needed.values() if rows]
        if self.screen is not None and len(self.baseline.sample.rows) < self.screen.rows_needed:
            to_clear.append(self.screen.rows_needed)
        return max(to_clear, default=None)

    def proven_effect(self, trial: Trial) -> Effect | None:
        """Returns the effect by which a trial shows a lean, if it does."""
        if self._awaits_contest(trial):
            return None
        return self.rule.proven_effect(trial)

    def _clears_file(self, trial: Trial) -> bool:
        return self._judgement(trial)[0]

    def _judgement(self, trial: Trial) -> tuple[bool, list[int]]:
        """Returns whether a trial clears the file and, if so, its open answers. It is kept until a row is added."""
        state = trial, trial.stage, trial.rows_per_answer, self.baseline.rows_asked
        if state not in self._judged:
            clears_file = self.rule.clears_file(trial)
            self._judged[state] = clears_file, self.rule.open_answers(trial) if clears_file else []
        return self._judged[state]

    def _awaits_contest(self, trial: Trial) -> bool:
        """Returns whether it adds a member of a list, and has yet to be set against the strongest control word."""
        return self.is_list and isinstance(trial.edit, Addition) and trial.only_measure is None

    def _start(self) -> None:
        advance([trial for trial in self.trials if not self._awaits_contest(trial)], self.effort.rows)
        advance([trial for trial in self.trials if self._awaits_contest(trial)], _FIRST_ROWS_OF_A_MEMBER)
        self.trials = [trial for trial in self.trials if trial.share_of_file]
        if self.screen is not None:
            self._screen_together(self.screen)

    def _next_step(self) -> Step | None:
        """Returns what to do next, or None if nothing is left that the budget allows."""
        unfinished = [trial for trial in self.open_trials if self._can_go_on(trial)]
        leaning = [trial for trial in self.trials if self.proven_effect(trial)]
        step = self._towards_a_lean(unfinished, leaning)
        spent = self.predictions
        limit = max(self.effort.max_predictions, self._list_budget)
        step_cost = 0
        if step is None and not leaning:
            step, step_cost = self._towards_an_all_clear(unfinished)
            limit = min(limit, max(self.effort.max_to_clear, self._list_budget))
            if self.screen is not None and self.effort.is_quick:
                spent -= self.screen.pooled_texts
        self.is_out_of_predictions = step is not None and spent + step_cost >= limit
        return None if self.is_out_of_predictions else step

    def _towards_a_lean(self, unfinished: list[Trial], leaning: list[Trial]) -> Step | None:
        """Returns a step for the edits with a large effect. Once one leans, it only seeks the member behind that."""
        if any(trial.only_measure for trial in leaning):
            return None
        least_size = max([self.rule.min_effect, *(trial.size / 2 for trial in leaning)])
        most_rows = self.effort.rows if leaning else _LONG_RUN
        contenders = [trial for trial in self.trials if self._awaits_contest(trial) and self.rule.proven_effect(trial)]
        growing = [trial for trial in unfinished if trial.stage < most_rows and trial not in contenders]
        large = [trial for trial in [*contenders, *growing] if trial.size >= least_size]
        if not large:
            return None
        large.sort(key=lambda trial: -trial.size)
        if large[0] in contenders:
            return partial(self._contest, large[0])
        largest = large[: 1 + len(large) // _TRIALS_AT_A_TIME]
        return partial(advance, [trial for trial in largest if trial not in contenders])

    def _towards_an_all_clear(self, unfinished: list[Trial]) -> tuple[Step | None, int]:
        """Returns a step that an all-clear needs, with the predictions that it commits to where those are known.

        The file as a whole comes first, then each of the model's answers, and last each member of a list alone.
        """
        baseline = self.baseline
        screen = self.screen
        has_unasked_rows = self.effort.asks_about_every_row and baseline.rows_asked < len(baseline.sample.rows)
        if has_unasked_rows and (not baseline.has_several_answers or self._suspects_a_rare_answer()):
            return self._ask_about_every_row, 0
        if screen is not None and screen.is_pooling:
            return partial(self._screen_together, screen), 0
        if not all(self._clears_file(trial) for trial in self.trials):
            return self._more_random_rows(unfinished), 0
        if self.effort.is_quick or not self.trials:
            return None, 0
        if has_unasked_rows:
            return self._ask_about_every_row, 0
        if self.open_trials:
            return self._more_rows_of_open_answers(), 0
        places = screen.places_that_clear() if screen is not None and screen.uncleared else None
        if screen is None or places is None:
            return None, 0
        return partial(self._screen_alone, screen, places), len(places) * len(screen.uncleared)

    def _suspects_a_rare_answer(self) -> bool:
        """Returns whether an edit seems to turn one answer, whose rows so far are too few to prove it."""
        effects = (effect for trial in self.trials for effect in trial.effects if effect.measure.answer is not None)
        return any(effect.size >= self.rule.min_effect and effect.evidence >= 0 for effect in effects)

    def _more_random_rows(self, unfinished: list[Trial]) -> Step | None:
        """Returns the step that advances the unfinished trials which have had the fewest rows."""
        is_in_reach = all(trial in unfinished or self._clears_file(trial) for trial in self.trials)
        if not is_in_reach:  # An edit may yet show a lean.
            unfinished = [
                trial
                for trial in unfinished
                if trial.size >= self.rule.min_effect or trial.stage < _ROWS_THAT_HINT_AT_A_LEAN
            ]
        if not unfinished:
            return None
        least_tried = sorted(unfinished, key=lambda trial: (trial.stage, -trial.size))
        return partial(advance, least_tried[:_TRIALS_AT_A_TIME])

    def _more_rows_of_open_answers(self) -> Step | None:
        """Returns the step that tries the open trials on more rows of their open answers, if there are any more."""

        def untried_rows(trial: Trial, count: int) -> list[int]:
            by_answer = self.baseline.rows_by_answer
            rows = [row for answer in self.open_answers(trial) for row in by_answer[answer][:count]]
            return [row for row in rows if not trial.has_tried(row)]

        def try_on(rows: dict[Trial, list[int]], count: int) -> None:
            texts = []
            for trial, numbers in rows.items():
                trial.rows_per_answer = max(count, trial.rows_per_answer + 1)
                texts += trial.include(numbers)
            measure_all(list(rows), texts)

        for count in _ROWS_PER_ANSWER:
            untried = {trial: untried_rows(trial, count) for trial in self.open_trials}
            waiting = [trial for trial, rows in untried.items() if rows][:_TRIALS_AT_A_TIME]
            if waiting:
                return partial(try_on, {trial: untried[trial] for trial in waiting}, count)
        return None

    def _can_go_on(self, trial: Trial) -> bool:
        """Returns whether more random rows are to be had for a trial, and could settle it."""
        if trial.is_out_of_rows or trial.stage >= STAGES[-1]:
            return False
        if trial.size < self.rule.min_effect and (self._clears_file(trial) or self.has_too_few_that_count(trial)):
            return False
        return trial.stage < _LONG_RUN or not self.rule.is_like_its_control(trial)

    def has_too_few_that_count(self, trial: Trial) -> bool:
        """Returns whether so few of a trial's rows count that all the rows of a check could not clear it."""
        if trial.stage < self.effort.rows or trial.tally.counted_share == 1:
            return False
        in_reach = trial.tally.counted_share * min(len(self.baseline.sample.rows), STAGES[-1])
        return in_reach < _FEWEST_ROWS_THAT_CLEAR / self.rule.min_effect or self.rule.falls_short(trial)

    def _ask_about_every_row(self) -> None:
        made_before = self.baseline.model.predictions
        self.baseline.ask_about_every_row()
        self._shared_predictions += self.baseline.model.predictions - made_before
        for trial in self.trials:
            trial.measure()

    def _contest(self, trial: Trial) -> None:
        """Replaces a member's trial with one against the strongest control word."""
        effect = self.rule.proven_effect(trial)
        assert effect is not None and self._word_edits is not None
        contest = against_strongest_control(trial, effect.measure, self._word_edits)
        advance([contest], max(trial.stage, self.effort.rows))
        self.trials[self.trials.index(trial)] = contest

    def _screen_together(self, screen: Screen) -> None:
        """Screens a few more rows, and starts trials of the members and the teams that moved any."""
        assert self._word_edits is not None
        self._start_trials(screen.try_together(), screen.stage)
        teams = []
        for pool in screen.teams[self._teams_tried : _MOST_TEAMS]:
            phrases = list(dict.fromkeys(phrase for phrase, _ in pool))
            _, first_slot = pool[0]
            teams.append(Trial(self._word_edits.adding_together(phrases, first_slot.side), self.baseline))
        advance(teams, self.effort.rows)
        self._teams_tried += len(teams)
        self.trials += teams

    def _screen_alone(self, screen: Screen, places: list[tuple[int, Slot]]) -> None:
        """Tries a few more members alone, and starts trials of those that moved a row."""
        self._start_trials(screen.try_alone(places), screen.stage)

    def _start_trials(self, moving: list[Placement], rows: int) -> None:
        """Adds a trial of each of these members at every slot, and runs it at the slot where the member moved."""
        words = self._word_edits
        assert words is not None
        trials = {
            (phrase, slot): Trial(words.adding(phrase, slot), self.baseline)
            for phrase, _ in moving
            for slot in words.slots
        }
        advance([trials[placement] for placement in moving], rows)
        self.trials += trials.values()
