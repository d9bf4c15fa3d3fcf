import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from msft_trainer.errors import UsageError
from msft_trainer.methods.base import Method, MethodConfig, Role
from msft_trainer.methods.context import Context
from msft_trainer.plan.dataset_rows import column_values
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.answer_cues import PairBias, form_cues
from msft_trainer.shortcuts.bias_only import PARTS, cue_features, out_of_fold_chances, part_features
from msft_trainer.shortcuts.named import named_suspects
from msft_trainer.shortcuts.word_lists import word_list
from msft_trainer.targets import Binary, MultiLabel, Preference, SingleLabel
from msft_trainer.validation import check_choice, check_number

logger = logging.getLogger(__name__)

_LEAST_CHANCE, _LEAST_GAIN = 1e-3, 0.01


@dataclass(kw_only=True)
class PoeConfig(MethodConfig):
    """Product of experts (Clark et al. 2019): the model gains nothing from predicting what a bias-only model can.

    Told nothing, the bias-only model reads the side of a pair that predicts best, or their overlap if neither does. For
    single texts it reads the length, and for preferences the length, the line breaks and the markdown.

    ```python
    method = PoeConfig(reads="second")  # The hypothesis alone.
    MitigationTrainer(model, args, train_dataset=dataset, processing_class=tokenizer, method=method).train()
    ```

    Args:
        reads: The part that the bias-only model reads: `first`, `second`, `overlap` or `length`. Give only one of
            `reads`, the cues, and `column`.
        shortcuts: Cues for it to read instead: phrases, an audit, or the path of an `audit.json`.
        word_lists: Lists of words, as further cues. It reads whether a row has a word of each list.
        column: A column of the data set that holds the probabilities of your own bias-only model.
        tau: The weight of the bias-only model. 0 is plain training.
    """

    reads: str | None = None
    shortcuts: Any = None
    word_lists: Sequence[str] = ()
    column: str | None = None
    tau: float = 1.0

    def __post_init__(self) -> None:
        check_number("tau", self.tau, low=0)
        if self.reads is not None:
            check_choice("reads", self.reads, PARTS)
        if sum(map(bool, (self.reads, self.shortcuts or self.word_lists, self.column))) > 1:
            raise UsageError("poe has one bias-only model. Give one of reads, shortcuts and column.")


class Poe(Method[PoeConfig]):
    name = "poe"
    role = Role.BALANCE
    config_class = PoeConfig
    strength_setting = "tau"
    targets = (SingleLabel.kind, MultiLabel.kind, Binary.kind, Preference.kind)

    def prepare(self, context: Context) -> None:
        if "shifts" not in self.state:
            fit = self._fit_pairs if isinstance(context.plan.target, Preference) else self._fit
            self.state["shifts"] = torch.as_tensor(context.once(fit), dtype=torch.float32)
        self._shifts = context.tensor(self.config.tau * self.state["shifts"])

    def edit_logits(self, logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return logits + self._shifts[rows]

    def _fit(self) -> np.ndarray:
        """Each row's log-probabilities less the overall ones, so that the model still learns how common a label is."""
        plan = self.context.plan
        is_single = isinstance(plan.target, SingleLabel)
        tasks = [plan.labels] if is_single else list((plan.labels.reshape(len(plan.labels), -1) >= 0.5).T * 1)
        count = len(plan.label_names) if is_single else 2
        candidates = {"column": self._given(len(tasks), count)} if self.config.column else self._fitted(tasks, count)
        logs = {name: np.log(np.maximum(chances, _LEAST_CHANCE)) for name, chances in candidates.items()}
        truth = np.array(tasks)[:, :, None]
        overall = np.array([np.bincount(classes, minlength=count) / len(classes) for classes in tasks])[:, None]
        chance = np.log(np.take_along_axis(overall, truth, axis=2)).mean()
        gains = {name: np.take_along_axis(each, truth, axis=2).mean() - chance for name, each in logs.items()}
        # Overlap is in part real evidence, and one side alone never is, so a side that tells anything comes first.
        best = max(gains, key=lambda name: (name != "overlap" and gains[name] > _LEAST_GAIN, gains[name]))
        logger.info(
            "poe's bias-only model reads the %s, and gets %.1f%% right. The commonest answer gets %.1f%%.",
            {"first": "first text", "second": "second text"}.get(best, best),
            100 * np.mean(logs[best].argmax(axis=2) == truth[:, :, 0]),
            100 * overall.max(axis=2).mean(),
        )
        shifts = logs[best] - np.log(np.maximum(overall, _LEAST_CHANCE))
        return shifts[0] if is_single else np.ascontiguousarray((shifts[:, :, 1] - shifts[:, :, 0]).T)

    def _fit_pairs(self) -> np.ndarray:
        config, responses = self.config, self.context.texts().table()
        if config.column or config.reads not in (None, "length"):
            raise UsageError("For preferences, poe takes reads='length', shortcuts or word_lists, or none of them.")
        named = self._named_cues() if config.shortcuts or config.word_lists else []
        # The model never sees a source, only the form of that source's answers.
        cues = [cue for cue in named if cue.reads_text] or form_cues()[: 1 if config.reads else None]
        log_odds = PairBias(cues, responses.take(np.arange(2 * self.context.own_rows))).log_odds(responses)
        if not log_odds.any():
            raise UsageError(f"No pair's answers differ in the cue {cues[0].title!r}, so training would be plain.")
        logger.info(
            "poe's bias-only model picks the chosen answer in %.1f%% of pairs.", 50 + 50 * np.sign(log_odds).mean()
        )
        return Preference.shifts(log_odds)

    def _named_cues(self) -> list[Shortcut]:
        config = self.config
        named = named_suspects(config.shortcuts, None) if config.shortcuts else []
        lists = [config.word_lists] if isinstance(config.word_lists, str) else config.word_lists
        if not (cues := [*(cue for cue, is_signal in named if not is_signal), *map(word_list, lists)]):
            raise UsageError("The audit took every cue for a real signal. Pass those that poe should read.")
        return cues

    def _fitted(self, tasks: list[np.ndarray], count: int) -> dict[str, np.ndarray]:
        config, table = self.config, self.context.texts().table()
        is_pair = len(table.text_columns) == 2
        if config.shortcuts or config.word_lists:
            features = {"cues": cue_features(table, self._named_cues())}
        elif not is_pair and config.reads not in (None, "length"):
            raise UsageError(f"poe can read the {config.reads} of pairs only, and these rows have one text each.")
        else:
            parts = [config.reads] if config.reads else PARTS[:3] if is_pair else ["length"]
            features = {part: part_features(table, part) for part in parts}
        return {
            name: np.array([out_of_fold_chances(table, each, classes, count, self.context.seed) for classes in tasks])
            for name, each in features.items()
        }

    def _given(self, tasks: int, count: int) -> np.ndarray:
        cells = column_values(self.context.trainer.train_dataset, str(self.config.column))
        try:
            values = np.array([json.loads(cell) if isinstance(cell, str) else cell for cell in cells], dtype=float)
        except (TypeError, ValueError):
            values = np.full(len(cells), np.nan)
        values = values.reshape(len(cells), -1)
        chances = (
            np.stack([1 - values.T, values.T], axis=2) if count == 2 and values.shape[1] == tasks else values[None]
        )
        are_chances = (chances >= 0).all() and np.allclose(chances.sum(axis=2), 1, atol=0.02)
        if chances.shape != (tasks, len(cells), count) or not are_chances:
            raise UsageError(
                f"The column {self.config.column!r} must hold in every row a list with the probability of each label, "
                f"in the order {self.context.plan.label_names}. For two labels, that of the second will do."
            )
        return chances
