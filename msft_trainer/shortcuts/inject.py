"""Plants a shortcut in clean data by the formula of Shortcut Maze (Zhou et al. 2024)."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from msft_trainer.data.files import JSON_LINES, data_files, refuse_to_overwrite
from msft_trainer.data.header import name_key
from msft_trainer.data.labels import LabelSet
from msft_trainer.data.output import written_whole
from msft_trainer.data.planting_options import InjectOptions
from msft_trainer.data.table import Table
from msft_trainer.data.table_writer import write_table
from msft_trainer.errors import UsageError
from msft_trainer.evaluation.splits import stratified_split, text_ids
from msft_trainer.shortcuts.planted import PlantedCue
from msft_trainer.text.phrases import Phrases

logger = logging.getLogger(__name__)

SPLITS = ("train", "test", "anti_test")


@dataclass
class Injected:
    """The rows with a cue planted in them."""

    frames: dict[str, pd.DataFrame]
    """The rows of each of the `SPLITS`."""
    cue_shares: pd.DataFrame
    """The share of rows with the cue, by label and split."""


def cue_probabilities(num_labels: int, strength: float) -> np.ndarray:
    """Returns the chance of the cue for each label, the lowest rank first."""
    return strength * np.arange(num_labels) / (num_labels - 1) + (1 - strength) / 2


def inject(train: Table, test: Table | None, cue: PlantedCue, options: InjectOptions) -> Injected:
    """Returns the training rows, the test and the anti-test, with the cue planted in each.

    The test and the anti-test hold the same rows. They differ only in which of them have the cue.
    """
    label_set = LabelSet.of(train)
    _refuse_taken_column(train, options.cue_column_name)
    if test is not None:
        _refuse_taken_column(test, options.cue_column_name)
    _warn_of_natural_uses(train, cue)
    if test is None:
        labels = label_set.encode(train)
        kept, held_out = stratified_split(labels, options.seed, options.test_size, ids=text_ids(train.texts))
        test = train.take(held_out)
        train = train.take(kept)

    test_strength = options.strength if options.test_strength is None else options.test_strength
    test_chances = cue_probabilities(len(label_set), test_strength)
    tables = {"train": train, "test": test, "anti_test": test}
    chances = {
        "train": cue_probabilities(len(label_set), options.strength),
        "test": test_chances,
        "anti_test": test_chances[::-1],
    }
    generators = np.random.default_rng(options.seed).spawn(len(SPLITS))
    label_names = dict(enumerate(label_set.names))
    frames = {}
    shares = {}
    for split, rng in zip(SPLITS, generators, strict=True):
        labels = label_set.encode(tables[split])
        has_cue = _draw(labels, chances[split], rng)
        frames[split] = _planted(tables[split], cue, has_cue, options.cue_column_name, rng)
        shares[split] = pd.Series(has_cue).groupby(labels).mean().rename(label_names)
    return Injected(frames, pd.DataFrame(shares).reindex(label_set.names))


def output_paths(output_dir: Path, inputs: list[Path], *, overwrite: bool) -> dict[str, Path]:
    """Returns the file of each split, and refuses to overwrite an input, or any file unless told to."""
    suffix = _output_suffix(data_files(inputs[0], quiet=True)[0].format)
    paths = {split: output_dir / f"{split}{suffix}" for split in SPLITS}
    refuse_to_overwrite(inputs, paths.values())
    for path in paths.values():
        if path.exists() and not overwrite:
            raise UsageError(f"{path} already exists. Choose another --output_dir, or pass --overwrite_output_dir.")
    return paths


def _output_suffix(input_format: str) -> str:
    """JSON Lines and Parquet keep their format, since their other columns may be nested. The rest become CSV."""
    if input_format in JSON_LINES:
        return ".jsonl"
    if input_format == ".parquet":
        return ".parquet"
    return ".csv"


def write_splits(frames: Mapping[str, pd.DataFrame], paths: Mapping[str, Path]) -> None:
    """Writes all of the files, or none."""
    with ExitStack() as files:
        for split, frame in frames.items():
            temporary = files.enter_context(written_whole(paths[split]))
            write_table(frame, temporary, for_spreadsheet=False)


def _draw(labels: np.ndarray, chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Returns whether each row gets the cue.

    Each label gets its share of cues to within a row, so that small files have the strength that was asked for.
    """
    has_cue = np.zeros(len(labels), dtype=bool)
    for label, chance in enumerate(chances):
        rows = rng.permutation(np.flatnonzero(labels == label))
        expected = round(chance * len(rows), 6)
        count = int(expected + rng.random())  # Rounds up or down at random, so that it is right on average.
        has_cue[rows[:count]] = True
    return has_cue


def _planted(
    table: Table, cue: PlantedCue, has_cue: np.ndarray, cue_column: str, rng: np.random.Generator
) -> pd.DataFrame:
    """Returns the rows with the cue in their first text, and a column that says which of them have it."""
    frame = table.frame.copy()
    text_column = table.text_columns[0]
    texts = zip(frame[text_column], has_cue, strict=True)
    frame[text_column] = [cue.plant(text, gets_cue, rng) for text, gets_cue in texts]
    frame[cue_column] = has_cue.astype(int)
    if table.label_column:
        frame[table.label_column] = _with_number_type(frame[table.label_column])
    return frame


def _refuse_taken_column(table: Table, name: str) -> None:
    taken = {name_key(column) for column in table.frame.columns}
    if name_key(name) in taken:
        raise UsageError(f"{table.source} has a column {name!r}. Pass another --cue_column_name.")


def _warn_of_natural_uses(table: Table, cue: PlantedCue) -> None:
    phrases = Phrases(cue.shortcuts or [])
    count = sum(phrases.found_in(text) for text in table.texts[0])
    if count:
        logger.warning("%s: %d rows hold the cue already. The cue column marks only planted ones.", table.source, count)


def _with_number_type(labels: pd.Series) -> pd.Series:
    """Returns the labels, which the reader spells as text, as numbers again if that changes no spelling."""
    try:
        numbers = pd.to_numeric(labels)
    except ValueError:
        return labels
    if numbers.astype(str).tolist() == labels.tolist():
        return numbers
    return labels
