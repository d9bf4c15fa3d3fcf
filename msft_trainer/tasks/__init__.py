"""What the audit and the check work on: a classifier's rows, or preference pairs, behind one interface."""

from msft_trainer.tasks.base import CheckedModel, Moves, Task
from msft_trainer.tasks.pairs import Pairs
from msft_trainer.tasks.rows import Rows

__all__ = ["CheckedModel", "Moves", "Pairs", "Rows", "Task"]
