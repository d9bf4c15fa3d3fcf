"""Reads the benchmarks' tab-separated files, in which a quotation mark is only a character."""

import csv
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from msft_trainer.errors import UsageError


def read_tsv(path: Path, columns: Sequence[str], labels: Collection[str]) -> list[tuple[str, ...]]:
    """The given columns of each row. The first is the label, which must be one of `labels`."""
    try:
        table = pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, usecols=list(columns), dtype=str, na_filter=False)
    except ValueError as error:
        raise UsageError(
            f"{path} is not a UTF-8, tab-separated file with the columns {', '.join(columns)} ({error}). "
            "Replace it with the published file."
        ) from error
    rows = list(table[list(columns)].itertuples(index=False, name=None))
    for line, row in enumerate(rows, start=2):
        if row[0] not in labels:
            raise UsageError(
                f"{path}, line {line}: the label is {row[0]!r}, not {' or '.join(labels)}. "
                "Replace the file with the published one."
            )
    return rows
