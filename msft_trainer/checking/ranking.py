"""Which trials of a search a report shows, and in which order."""

from msft_trainer.checking.results import LEANS
from msft_trainer.checking.search import Search
from msft_trainer.checking.trial import Trial
from msft_trainer.checking.word_edits import Addition

_MEMBERS_SHOWN = 3
# One word at no particular place is the plainest finding, so the others lead only where they do much more.
_WEIGHT_OF_SEVERAL_WORDS = 0.5
_WEIGHT_OF_A_PLACED_WORD = 0.75


def ranked_trials(search: Search) -> list[Trial]:
    """Returns the trials, the most telling first: one that leans, or else an open one with enough rows to quote."""
    tried = [trial for trial in search.trials if trial.share_of_file]
    open_trials = set(search.open_trials)
    enough_rows = min(search.effort.rows // 2, max((trial.stage for trial in tried), default=0))
    leans = search.verdict == LEANS

    def rank(trial: Trial) -> tuple[bool, bool, bool, float]:
        size = trial.size if leans or trial.edit.starts_from_fragments else trial.changed
        size *= _plainness(trial, search)
        return not search.proven_effect(trial), trial.stage < enough_rows, trial not in open_trials, -round(size, 6)

    return sorted(tried, key=rank)


def shown_trials(search: Search) -> list[Trial]:
    """Returns the ranked trials, with only the first few of those that add a member of a list."""
    ranked = ranked_trials(search)
    members = [trial for trial in ranked if search.is_list and isinstance(trial.edit, Addition)]
    left_out = set(members[_MEMBERS_SHOWN:])
    return [trial for trial in ranked if trial not in left_out]


def _plainness(trial: Trial, search: Search) -> float:
    if isinstance(trial.edit, Addition):
        return 1 if trial.edit.slot.is_plain else _WEIGHT_OF_A_PLACED_WORD
    if search.is_list and trial.edit.name == "add":
        return _WEIGHT_OF_SEVERAL_WORDS
    return 1
