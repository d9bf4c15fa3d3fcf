"""Writes the tables of the docs from `results/`: `python -m benchmarks.tables`.

A page asks for a table with a line `<!-- table: name -->`, and the table follows that line.
"""

import re
from pathlib import Path

from benchmarks import (
    check_tables,
    production_tables,
    prompting_tables,
    reward_tables,
    speed_tables,
    training_tables,
    trial_tables,
)

ROOT = Path(__file__).parents[1]
PAGES = (
    ROOT / "README.md",
    *sorted((ROOT / "docs" / "explanation").glob("*-results.md")),
    ROOT / "docs/explanation/speed.md",
)
_SOURCES = (
    check_tables,
    production_tables,
    prompting_tables,
    reward_tables,
    speed_tables,
    training_tables,
    trial_tables,
)
TABLES = {name: table for source in _SOURCES for name, table in source.TABLES.items()}
_PLACE = re.compile(r"<!-- table: (\w+) -->\n(?:\|.*\n)*")


def with_current_tables(page: str) -> str:
    def filled(place: re.Match[str]) -> str:
        titles, *rows = TABLES[place[1]]()
        lines = ["|".join(["", *(f" {cell} " if cell else " " for cell in row), ""]) for row in (titles, *rows)]
        return "\n".join([f"<!-- table: {place[1]} -->", lines[0], "|---" * len(titles) + "|", *lines[1:], ""])

    return _PLACE.sub(filled, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_current_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
