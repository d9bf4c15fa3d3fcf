"""For a comparison without an anti-test: the held-out rows, with each suspect set against its usual label."""

import hashlib
import json
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from msft_trainer.auditing.search import findings_of
from msft_trainer.data.output import write_json
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.defaults import DEFAULT_MODEL
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.splits import Splits
from msft_trainer.shortcuts import Shortcut
from msft_trainer.shortcuts.base import Row, rows_of
from msft_trainer.shortcuts.candidate import SHORTCUT
from msft_trainer.shortcuts.named import cue_behind, topic_content_cue
from msft_trainer.tasks import Rows
from msft_trainer.tasks.reversal import reverse_cues

logger = logging.getLogger(__name__)

_FILE = "built_anti_test.json"
_MOST_ROWS = 2_000
_AUDITED_ROWS = 20_000
_MOST_SUSPECTS = 3


@dataclass
class BuiltAntiTest:
    suspects: list[Shortcut]
    table: Table
    labels: np.ndarray
    edited_rows: int
    holders: list[np.ndarray]
    """Which unedited held-out rows have each suspect."""

    @classmethod
    def of(cls, recipe: Recipe, splits: Splits, methods: set[str]) -> Self | None:
        """None if there is no suspect that an edit can reverse."""
        seed = recipe.method.plan_seed
        suspects = _suspects(recipe, splits, splits.tables["train"].sample(_AUDITED_ROWS, seed), methods)
        target = splits.target
        held_out = splits.tables["held_out"]
        unedited = Rows(held_out, target).sample(_MOST_ROWS, seed)
        edited, used = reverse_cues(unedited, suspects, Rows(splits.tables["train"], target), seed)
        if not used:
            return None
        edited_rows = sum(new != old for new, old in zip(edited.rows, unedited.rows, strict=True))
        holders = [suspect.holders(held_out) for suspect in used]
        return cls(used, edited.table, target.encode(edited.table), edited_rows, holders)

    @property
    def rows(self) -> list[Row]:
        return rows_of(self.table)

    def predictions(self, folder: Path, *, bf16: bool, use_cpu: bool) -> list[Any]:
        """Those of the model in `folder`, where they are kept for the next time."""
        digest, path = hashlib.sha256(json.dumps(self.rows).encode()).hexdigest(), folder / _FILE
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        if stored.get("rows_digest") != digest:
            model = Classifier(str(folder), bf16=bf16, use_cpu=use_cpu)
            answers = model.target.from_outputs(model.outputs(list(zip(*self.rows, strict=True))))
            stored = {"format_version": 1, "rows_digest": digest, "predictions": answers.tolist()}
            write_json(path, stored, indent=None)
        return stored["predictions"]

    def description(self) -> dict[str, Any]:
        suspects = [{"title": each.title, "kind": each.kind, "words": each.words} for each in self.suspects]
        return {"suspects": suspects, "rows": len(self.rows), "edited_rows": self.edited_rows}


def _suspects(recipe: Recipe, splits: Splits, train: Table, methods: set[str]) -> list[Shortcut]:
    """What the user named, or else what an audit of the training rows takes for a shortcut."""
    if recipe.method.treated:
        return recipe.method.treated
    phrases = recipe.method.shortcuts
    if phrases and "swap" in methods:
        return [topic_content_cue(phrases)]
    columns = [*train.text_columns, *train.label_columns]
    if splits.group_column and not recipe.method.shortcuts:
        columns.append(str(train.column(splits.group_column).name))
    encoder = "none" if phrases else DEFAULT_MODEL
    try:
        findings = findings_of(
            Rows(replace(train, frame=train.frame[columns]), splits.target), recipe.method.plan_seed, encoder
        )
    except UsageError as error:
        logger.warning("No anti-test can be built. %s", error)
        return []
    if phrases:
        return [cue_behind(phrases, (finding.shortcut for finding in findings))]
    return [finding.shortcut for finding in findings if finding.verdict == SHORTCUT][:_MOST_SUSPECTS]
