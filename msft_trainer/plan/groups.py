"""The sources of groups. Each places rows that it has not seen, and saves all it needs for that."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from msft_trainer.data.table import Table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.kmeans import nearest_centres
from msft_trainer.plan.dataset_rows import read_column
from msft_trainer.plan.embedders import Embedder, Raw, Tfidf, WordEmbeddings, require_tokens
from msft_trainer.plan.texts import decode, read_texts, table_of
from msft_trainer.plan.token_rows import TokenRows
from msft_trainer.shortcuts.base import Shortcut, from_json, joint_groups
from msft_trainer.text.phrases import Phrases

MAX_GROUPS = 1_000
UNSEEN_GROUP = -1
_MIN_ROWS_PER_PHRASE = 20

Stored = tuple[dict[str, Any], dict[str, np.ndarray]]


@dataclass
class Grouping:
    kind: ClassVar[str]
    names: list[str]

    @property
    def format_version(self) -> int:
        """The first version of a saved plan that has it."""
        return 1

    def assign(self, dataset: Any, read: Callable[[Any], TokenRows]) -> np.ndarray:
        raise NotImplementedError

    def save(self, folder: Path) -> Stored:
        return dict(vars(self)), {}

    @classmethod
    def load(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray], folder: Path) -> Self:
        return cls(**settings)


@dataclass
class FoundClusters(Grouping):
    kind = "clusters"
    embedder: Embedder
    centres: np.ndarray

    @property
    def format_version(self) -> int:
        return 4 if isinstance(self.embedder, Raw) else 1

    def place(self, rows: TokenRows) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cluster and margin."""
        placed = [nearest_centres(self.embedder.embed(chunk), self.centres) for _, chunk in rows.chunks()]
        clusters, margins = zip(*placed, strict=True)
        return np.concatenate(clusters), np.concatenate(margins)

    def assign(self, dataset: Any, read: Callable[[Any], TokenRows]) -> np.ndarray:
        return self.place(read(dataset))[0]

    def save(self, folder: Path) -> Stored:
        settings = {"names": self.names, "embedder": self.embedder.name}
        return settings, {"centres": self.centres, **self.embedder.save(folder)}

    @classmethod
    def load(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray], folder: Path) -> Self:
        from msft_trainer.plan.encoder import Encoder

        embedders: list[type[Embedder]] = [WordEmbeddings, Raw, Tfidf, Encoder]
        embedder = {embedder.name: embedder for embedder in embedders}[settings["embedder"]]
        centres = arrays.pop("centres")
        return cls(settings["names"], embedder.load(arrays, folder), centres)


@dataclass
class GivenGroups(Grouping):
    kind = "column"
    column: str | None

    @classmethod
    def fit(cls, values: np.ndarray, column: str | None) -> Self:
        names = np.unique(values).tolist()
        if len(names) > MAX_GROUPS:
            raise UsageError(
                f"The groups take {len(names):,} values, and the limit is {MAX_GROUPS:,}. Is that an id column? "
                "Name a column with a few values, or leave it out to cluster the rows."
            )
        return cls(names, column)

    def number(self, values: np.ndarray) -> np.ndarray:
        numbers = {name: number for number, name in enumerate(self.names)}
        return np.array([numbers.get(value, UNSEEN_GROUP) for value in values], dtype=np.int64)

    def assign(self, dataset: Any, read: Callable[[Any], TokenRows]) -> np.ndarray:
        if self.column is None:
            raise UsageError(
                "This plan's groups were given as a list, so it cannot place new rows. "
                "Put them in a column and pass its name as PlanConfig(groups=...)."
            )
        return self.number(read_column(dataset, self.column))


@dataclass
class DeclaredGroups(Grouping):
    """One group for rows without a shortcut, one per common phrase, and one for all the rare phrases together."""

    kind = "shortcuts"
    phrase_groups: dict[str, int]
    tokenizer: Any

    @classmethod
    def fit(cls, rows: TokenRows, shortcuts: Sequence[str], tokenizer: Any) -> Self:
        if tokenizer is None:
            raise UsageError("Declared shortcuts need the tokenizer. Pass it to the Trainer as processing_class.")
        holders = Counter(_first_phrases(rows, shortcuts, tokenizer))
        if set(holders) == {None}:
            raise UsageError(f"No training row holds any of the shortcuts {list(shortcuts)}. Check their spelling.")
        groups = {
            phrase: phrase if holders[phrase] >= _MIN_ROWS_PER_PHRASE else "(rare shortcuts)" for phrase in shortcuts
        }
        names = ["(no shortcut)", *dict.fromkeys(groups.values())]
        return cls(names, {phrase: names.index(name) for phrase, name in groups.items()}, tokenizer)

    def place(self, rows: TokenRows) -> np.ndarray:
        found = _first_phrases(rows, list(self.phrase_groups), self.tokenizer)
        return np.array([0 if phrase is None else self.phrase_groups[phrase] for phrase in found], dtype=np.int64)

    def assign(self, dataset: Any, read: Callable[[Any], TokenRows]) -> np.ndarray:
        return self.place(read(dataset))

    def save(self, folder: Path) -> Stored:
        self.tokenizer.save_pretrained(folder / "tokenizer")
        return {"names": self.names, "phrase_groups": self.phrase_groups}, {}

    @classmethod
    def load(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray], folder: Path) -> Self:
        return cls(**settings, tokenizer=_saved_tokenizer(folder))


@dataclass
class ShortcutGroups(Grouping):
    """The very groups that an audit counted."""

    kind = "findings"
    shortcuts: list[Shortcut]
    tokenizer: Any

    @property
    def format_version(self) -> int:
        return 3

    @classmethod
    def fit(cls, table: Table, shortcuts: Sequence[Shortcut], tokenizer: Any) -> tuple[Self, np.ndarray, np.ndarray]:
        """With each row's group and margin."""
        fitted = [each.fitted(table) for each in shortcuts]
        given = GivenGroups.fit(values := np.array(joint_groups(fitted, table)), None)
        margins = np.array([each.sureness(table) for each in fitted], np.float32).sum(axis=0)
        return cls(given.names, fitted, tokenizer), given.number(values), margins

    def assign(self, dataset: Any, read: Callable[[Any], TokenRows]) -> np.ndarray:
        table = table_of(read_texts(dataset, read(dataset), self.tokenizer, "Grouping by cues"))
        return GivenGroups(self.names, None).number(np.array(joint_groups(self.shortcuts, table)))

    def save(self, folder: Path) -> Stored:
        self.tokenizer.save_pretrained(folder / "tokenizer")
        return {"names": self.names, "shortcuts": [each.to_json() for each in self.shortcuts]}, {}

    @classmethod
    def load(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray], folder: Path) -> Self:
        return cls(settings["names"], list(map(from_json, settings["shortcuts"])), _saved_tokenizer(folder))


GROUPINGS: dict[str, type[Grouping]] = {
    cls.kind: cls for cls in (FoundClusters, GivenGroups, DeclaredGroups, ShortcutGroups)
}


def _saved_tokenizer(folder: Path) -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder / "tokenizer")


def decoded_phrases(shortcuts: Sequence[str], tokenizer: Any) -> Phrases:
    """Matches the phrases in decoded text, where a tokenizer may have lost accents or spaced out an apostrophe."""
    encoded = tokenizer(list(shortcuts), add_special_tokens=False)["input_ids"]
    decoded = [decode(tokenizer, tokens).strip() for tokens in encoded if tokenizer.unk_token_id not in tokens]
    return Phrases(list(dict.fromkeys([*shortcuts, *filter(None, decoded)])))


def _first_phrases(rows: TokenRows, shortcuts: Sequence[str], tokenizer: Any) -> list[str | None]:
    require_tokens(rows, "Grouping by declared shortcuts")
    any_phrase = decoded_phrases(shortcuts, tokenizer)
    longest_first = {
        phrase: decoded_phrases([phrase], tokenizer) for phrase in sorted(shortcuts, key=len, reverse=True)
    }
    texts = (decode(tokenizer, tokens) for tokens in rows)
    return [
        next((name for name, phrase in longest_first.items() if phrase.found_in(text)), None)
        if any_phrase.found_in(text)
        else None
        for text in texts
    ]
