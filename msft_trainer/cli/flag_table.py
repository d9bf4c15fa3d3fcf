"""The commands' own flags, as `python -m scripts.flag_table` copies them from the real parsers."""

import json
from pathlib import Path
from typing import TypedDict

PATH = Path(__file__).with_suffix(".json")


class FlagTable(TypedDict):
    description: str
    allow_abbrev: bool
    nargs: dict[str, int | str | None]
    """By the flag's spellings, with spaces between them."""
    help: dict[str, str]
    """Of each flag that the short help shows, by its name and value."""


def flag_table(command: str) -> FlagTable:
    return json.loads(PATH.read_bytes())[command]
