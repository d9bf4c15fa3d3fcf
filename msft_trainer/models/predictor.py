from collections.abc import Sequence
from typing import Protocol

import numpy as np

from msft_trainer.targets import Target


class Predictor(Protocol):
    """A model to be tested: texts in, and probabilities or values out."""

    target: Target

    def outputs(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        """One row per example, and one column per name of the target. `texts` holds one list per text column."""
        ...
