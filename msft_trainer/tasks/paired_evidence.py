"""The answers of preference pairs under audit."""

import numpy as np
import pandas as pd
from scipy import sparse

from msft_trainer.data.table import Table
from msft_trainer.evaluation.paired import paired_feature_p_values, paired_groups_p_value
from msft_trainer.evaluation.splits import folds
from msft_trainer.shortcuts.search.evidence import FOLDS, Evidence
from msft_trainer.targets import Target


class PairedEvidence(Evidence):
    """Its tests set each chosen answer against its own rejected one, and count the pairs of one prompt as one.

    Every search of a kind of shortcut goes through these tests, so it works on pairs as it is.
    """

    def __init__(self, answers: Table, target: Target, prompt_ids: np.ndarray, seed: int) -> None:
        """`answers` has two lines a pair, the chosen answer first. `prompt_ids` has one number a pair."""
        super().__init__(answers, target, seed)
        self._prompts = np.repeat(prompt_ids, 2)
        pairs = pd.DataFrame({"prompt": prompt_ids, "chosen": self.text_ids[0::2], "rejected": self.text_ids[1::2]})
        self.counted = np.repeat(~pairs.duplicated().to_numpy(), 2)
        # A model that has seen one answer to a prompt would give the other the same label, which is the wrong one.
        self.folds = folds(self._prompts, FOLDS, seed)

    def test_features(self, features: sparse.csc_array) -> tuple[np.ndarray, np.ndarray]:
        _, information = super().test_features(features)
        return paired_feature_p_values(self._leads(features, self.counted)), information

    def test_groups(self, groups: np.ndarray, rows: np.ndarray | None = None) -> float:
        tested = self.counted if rows is None else self.counted & rows
        numbers = np.unique(groups, return_inverse=True)[1]
        membership = sparse.csr_array((np.ones(len(self)), (np.arange(len(self)), numbers)))
        return paired_groups_p_value(self._leads(membership, tested))

    def _leads(self, features: sparse.sparray, tested: np.ndarray) -> sparse.csr_array:
        """Returns, for each prompt, how many more of its chosen answers than its rejected ones have each feature."""
        signs = np.tile([1.0, -1.0], len(self) // 2) * tested
        by_prompt = sparse.csr_array((signs, (self._prompts, np.arange(len(self)))))
        return sparse.csr_array(by_prompt @ features)
