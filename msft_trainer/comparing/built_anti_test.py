"""For a comparison without an anti-test: the held-out rows, with each suspect set against its usual label."""

import hashlib
import json
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from msft_trainer.auditing.search import findings_of
from msft_trainer.checking.anti_test import observed_leaning, reversed_rows
from msft_trainer.data.output import write_json
from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.languages import DEFAULT_MODEL
from msft_trainer.runs.recipe import Recipe
from msft_trainer.runs.splits import Splits
from msft_trainer.shortcuts import Shortcut, TopicContent, Wording
from msft_trainer.shortcuts.base import Row, rows_of

logger = logging.getLogger(__name__)

_FILE = "built_anti_test.json"
_MOST_ROWS, _AUDITED_ROWS, _MOST_SUSPECTS = 2_000, 20_000, 3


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
        train = splits.tables["train"].sample(_AUDITED_ROWS, recipe.method.plan_seed)
        return cls.reversing(_suspects(recipe, splits, train, methods), splits, recipe.method.plan_seed)

    @classmethod
    def reversing(cls, suspects: list[Shortcut], splits: Splits, seed: int) -> Self | None:
        """None if there is no suspect that an edit can reverse."""
        target, held_out = splits.target, splits.tables["held_out"]
        train, table = splits.tables["train"].sample(_AUDITED_ROWS, seed), held_out.sample(_MOST_ROWS, seed)
        unedited, used = rows_of(table), list[Shortcut]()
        for suspect in suspects:
            suspect = suspect.editable(train, target.strata(target.encode(train))).fitted(train)
            leaning = observed_leaning(target, target.encode(train), suspect.holders(train))
            if leaning is None and isinstance(suspect, TopicContent):  # Its swap is against any label.
                leaning = np.zeros(len(target.names))
            if leaning is not None and (
                rows := reversed_rows(suspect, table, target, leaning, range(len(unedited)), seed)
            ):
                texts = dict(zip(table.text_columns, map(list, zip(*rows, strict=True)), strict=True))
                table, used = replace(table, frame=table.frame.assign(**texts)), [*used, suspect]
        if not used:
            return None
        rows = rows_of(table)
        edited = sum(map(tuple.__ne__, rows, unedited))
        return cls(used, table, target.encode(table), edited, [suspect.holders(held_out) for suspect in used])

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
        return [TopicContent(topic_words=phrases)]
    columns = [*train.text_columns, *train.label_columns]
    if splits.group_column and not recipe.method.shortcuts:
        columns.append(str(train.column(splits.group_column).name))
    encoder = "none" if phrases else DEFAULT_MODEL
    try:
        findings = findings_of(
            replace(train, frame=train.frame[columns]), splits.target, recipe.method.plan_seed, encoder
        )
    except UsageError as error:
        logger.warning("No anti-test can be built. %s", error)
        return []
    if phrases:
        # The audit knows what the phrases are part of: the two sides of a category, say.
        declared = {phrase.lower() for phrase in phrases}
        categories = [each.shortcut for each in findings if each.kind == "category" and declared & {*each.words}]
        return categories[:1] or [Wording(phrases=phrases)]
    return [each.shortcut for each in findings if each.verdict == "shortcut"][:_MOST_SUSPECTS]
