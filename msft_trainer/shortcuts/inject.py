"""Plants a shortcut in clean data by the formula of Shortcut Maze (Zhou et al. 2024)."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from msft_trainer.data.files import JSON_LINES, data_files
from msft_trainer.data.header import name_key
from msft_trainer.data.labels import LabelSet
from msft_trainer.data.output import written_whole
from msft_trainer.data.table import Table
from msft_trainer.data.table_writer import refuse_to_overwrite, write_table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.splits import stratified_split, text_ids
from msft_trainer.shortcuts.planted import PlantedCue
from msft_trainer.text.phrases import Phrases
from msft_trainer.validation import check_count, check_number

logger = logging.getLogger(__name__)

SPLITS = ("train", "test", "anti_test")


@dataclass
class InjectOptions:
    strength: float = field(
        default=1.0, metadata={"help": "From 0 (the cue tells nothing) to 1 (it follows the label)."}
    )
    test_strength: float | None = field(
        default=None, metadata={"help": "The strength in the test and anti-test files. By default --strength."}
    )
    test_size: float = field(default=0.2, metadata={"help": "The share of rows held out when there is no --test_file."})
    cue_column_name: str = field(default="cue", metadata={"help": "The new column: 1 with the cue and 0 without."})
    seed: int = field(default=0, metadata={"help": "Seeds the split, the rows that get the cue, and its place."})

    def __post_init__(self) -> None:
        check_number("strength", self.strength, 0, 1)
        if self.test_strength is not None:
            check_number("test_strength", self.test_strength, 0, 1)
        check_number("test_size", self.test_size, 0, 0.9, open_low=True)
        check_count("seed", self.seed, low=0)


@dataclass
class Injected:
    frames: dict[str, pd.DataFrame]
    cue_shares: pd.DataFrame
    """The share of rows with the cue, by label and split."""


def cue_probabilities(num_labels: int, strength: float) -> np.ndarray:
    """P(cue) for each label, the lowest rank first."""
    return strength * np.arange(num_labels) / (num_labels - 1) + (1 - strength) / 2


def inject(train: Table, test: Table | None, cue: PlantedCue, options: InjectOptions) -> Injected:
    """The test and the anti-test hold the same rows. They differ only in which of them have the cue."""
    label_set = LabelSet.of(train)
    for table in filter(None, (train, test)):
        if name_key(options.cue_column_name) in map(name_key, table.frame.columns):
            raise UsageError(
                f"{table.source} has a column {options.cue_column_name!r}. Pass another --cue_column_name."
            )
    _warn_of_natural_uses(train, cue)
    if test is None:
        sides = stratified_split(label_set.encode(train), options.seed, options.test_size, ids=text_ids(train.texts))
        train, test = map(train.take, sides)
    strength = options.strength if options.test_strength is None else options.test_strength
    chances = [cue_probabilities(len(label_set), value) for value in (options.strength, strength)]
    frames, shares = {}, {}
    generators = np.random.default_rng(options.seed).spawn(len(SPLITS))
    for split, table, chance, rng in zip(
        SPLITS, (train, test, test), (*chances, chances[1][::-1]), generators, strict=True
    ):
        labels, column = label_set.encode(table), table.text_columns[0]
        has_cue = _draw(labels, chance, rng)
        texts = [cue.plant(text, marked, rng) for text, marked in zip(table.frame[column], has_cue, strict=True)]
        frames[split] = table.frame.assign(**{column: texts, options.cue_column_name: has_cue.astype(int)})
        if table.label_column:
            frames[split][table.label_column] = _with_number_type(table.frame[table.label_column])
        shares[split] = pd.Series(has_cue).groupby(labels).mean().rename(dict(enumerate(label_set.names)))
    return Injected(frames, pd.DataFrame(shares).reindex(label_set.names))


def output_paths(output_dir: Path, inputs: list[Path], *, overwrite: bool) -> dict[str, Path]:
    """JSON Lines and Parquet keep their format, since their other columns may be nested. The rest become CSV."""
    suffix = data_files(inputs[0], quiet=True)[0].format
    suffix = ".jsonl" if suffix in JSON_LINES else suffix if suffix == ".parquet" else ".csv"
    paths = {split: output_dir / f"{split}{suffix}" for split in SPLITS}
    refuse_to_overwrite(inputs, paths.values())
    if not overwrite and (existing := next((path for path in paths.values() if path.exists()), None)):
        raise UsageError(f"{existing} already exists. Choose another --output_dir, or pass --overwrite_output_dir.")
    return paths


def write_splits(frames: Mapping[str, pd.DataFrame], paths: Mapping[str, Path]) -> None:
    """All of the files, or none."""
    with ExitStack() as files:
        for split, frame in frames.items():
            write_table(frame, files.enter_context(written_whole(paths[split])), for_spreadsheet=False)


def _draw(labels: np.ndarray, chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each label gets its share of cues to within a row, so that small files have the strength that was asked for."""
    has_cue = np.zeros(len(labels), dtype=bool)
    for label, chance in enumerate(chances):
        rows = rng.permutation(np.flatnonzero(labels == label))
        has_cue[rows[: int(round(chance * len(rows), 6) + rng.random())]] = True
    return has_cue


def _warn_of_natural_uses(table: Table, cue: PlantedCue) -> None:
    phrases = Phrases(cue.shortcuts or [])
    if count := sum(map(phrases.found_in, table.texts[0])):
        logger.warning("%s: %d rows hold the cue already. The cue column marks only planted ones.", table.source, count)


def _with_number_type(labels: pd.Series) -> pd.Series:
    """The reader spells labels as text. Numbers go back to being numbers where that changes no spelling."""
    with suppress(ValueError):
        if (numbers := pd.to_numeric(labels)).astype(str).tolist() == labels.tolist():
            return numbers
    return labels
