"""Which rows of a trial count towards an all-clear. "Nothing moved" is evidence only where something could have."""

from dataclasses import dataclass, field

import numpy as np

UNREAD, ONE_ANSWER, TOO_FAR_APART = "unread", "one_answer", "too_far_apart"
"""Why a row does not count."""


@dataclass
class Tally:
    """The rows that an edit has been tried on, without copies of earlier rows.

    Attributes:
        numbers: The rows that were edited.
        is_random: Whether each stands for the file, and was not taken for its answer.
        changed: Whether each lost or changed its answer.
        excess_changes: That, less the same for the control.
        doubts: Why each does not count, or an empty text if it does.
        skipped: The rows that the edit does not apply to.
        random_skipped: How many of those stand for the file.
    """

    numbers: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    is_random: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    changed: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    excess_changes: np.ndarray = field(default_factory=lambda: np.zeros(0))
    doubts: np.ndarray = field(default_factory=lambda: np.zeros(0, str))
    skipped: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    random_skipped: int = 0

    @property
    def counts(self) -> np.ndarray:
        """Whether each edited row counts."""
        return self.doubts == ""

    @property
    def counted_share(self) -> float:
        """The share of the random edited rows that count."""
        return float(self.counts[self.is_random].mean()) if self.is_random.any() else 1.0

    @property
    def uncounted(self) -> dict[str, int]:
        """How many edited rows do not count, by the reason."""
        reasons, rows = np.unique(self.doubts[~self.counts], return_counts=True)
        return dict(zip(reasons.tolist(), rows.tolist(), strict=True))

    def of_file(self) -> np.ndarray:
        """Returns the excess changes of the random rows that count."""
        return self._counted(self.excess_changes, self.is_random, self.random_skipped)

    def of_answer(self, has_answer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the changes and the excess changes of the rows that count, among those of the sample marked."""
        edited = has_answer[self.numbers]
        skipped = int(has_answer[self.skipped].sum())
        return self._counted(self.changed, edited, skipped), self._counted(self.excess_changes, edited, skipped)

    def _counted(self, values: np.ndarray, rows: np.ndarray, skipped: int) -> np.ndarray:
        """Returns the values of these rows that count, and zeros for the skipped ones.

        Those are kept in the same share as the edited rows, or they alone could clear an edit that was never read.
        """
        counts = self.counts[rows]
        zeros = round(skipped * counts.mean()) if len(counts) else skipped
        return np.concatenate([values[rows][counts], np.zeros(zeros)])
