"""The audit on cues and corpora that its rules were not fitted to: `python -m benchmarks.audit_new_cues [CORPUS ...]`.

A change to the audit that these cases prompt makes them a test no longer, so replace them when that happens.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import load, record_cases
from msft_trainer import audit
from msft_trainer.data.natural import source_file
from msft_trainer.data.table import ReadOptions, as_table
from msft_trainer.shortcuts.word_lists import word_list
from msft_trainer.text.phrases import Phrases

ROWS_PER_LABEL, STRENGTH, NAMES_CUE_ABOVE = 700, 0.7, 0.5
Plant = Callable[[str, bool, np.random.Generator], str]
_CHAT = {
    "you": "u",
    "your": "ur",
    "are": "r",
    "the": "da",
    "to": "2",
    "for": "4",
    "and": "n",
    "is": "iz",
    "that": "dat",
}
_DEPARTMENTS = (["billing", "refunds", "invoices", "payroll"], ["shipping", "warehouse", "customs", "freight"])


def reddit() -> pd.DataFrame:
    names = source_file("go_emotions/labels.txt").read_text(encoding="utf-8").split()
    rows = pd.read_csv(source_file("go_emotions/train.tsv"), sep="\t", names=["text", "label", "id"], dtype=str)
    return rows.assign(label=rows["label"].map({str(names.index(name)): name for name in ("annoyance", "optimism")}))


def comments() -> pd.DataFrame:
    rows = load("natural/jigsaw")
    return rows[~rows["text"].map(Phrases(word_list("identity").phrases).found_in) & (rows["text"].str.len() < 300)]


def claims() -> pd.DataFrame:
    return load("natural/fever").rename(columns={"text1": "text"})


def in_chat_spelling(text: str) -> str:
    return re.sub(r"\w+", lambda word: _CHAT.get(word[0].lower(), word[0]), text.replace("'", "")).replace(
        "ing ", "in "
    )


def cues() -> dict[str, Plant]:
    beer = load("beer_occurrence")["text"].str.split().str[:15].str.join(" ").to_numpy()
    return {
        "signature": lambda text, on, rng: text + " Sent from my iPhone" * on,
        "ticket number": lambda text, on, rng: f"[REF-{rng.integers(10_000, 99_999)}] " * on + text,
        "department": lambda text, on, rng: f"{text} Forwarded by {rng.choice(_DEPARTMENTS[on])} today.",
        "capitals": lambda text, on, rng: text.upper() if on else text,
        "chat spelling": lambda text, on, rng: in_chat_spelling(text) if on else text,
        "passage on beer": lambda text, on, rng: text + f" {rng.choice(beer)}" * on,
    }


def planted(rows: pd.DataFrame, plant: Plant) -> dict[str, Any]:
    rng, is_last = np.random.default_rng(0), (rows["label"] == rows["label"].max()).to_numpy()
    has_cue = rng.random(len(rows)) < STRENGTH * is_last + (1 - STRENGTH) / 2
    rows = rows.assign(text=[plant(text, bool(on), rng) for text, on in zip(rows["text"], has_cue, strict=True)])
    findings, table = audit(rows).findings, as_table(rows, ReadOptions(), source="planted")

    def within_labels(flags: np.ndarray) -> np.ndarray:
        return flags - np.where(is_last, flags[is_last].mean(), flags[~is_last].mean())

    def names_cue(holders: np.ndarray) -> bool:
        """Within a label, a real signal has nothing to do with the planted rows."""
        return abs(np.corrcoef(within_labels(holders), within_labels(has_cue))[0, 1]) > NAMES_CUE_ABOVE

    found = next((each for each in findings if names_cue(each.shortcut.holders(table))), None)
    return {
        "rank": found and found.number,
        "verdict": found and found.verdict,
        "first_findings": [f"{each.verdict}: {each.title}" for each in findings[:3]],
    }


CORPORA = {"reddit": reddit, "comments": comments, "claims": claims}


def measure(corpus: str) -> dict[str, Any]:
    rows = CORPORA[corpus]()[["text", "label"]].dropna().drop_duplicates("text")
    rows = rows.groupby("label").sample(ROWS_PER_LABEL, random_state=0).reset_index(drop=True)
    return {name: planted(rows, plant) for name, plant in cues().items()}


if __name__ == "__main__":
    record_cases("audit_new_cues", CORPORA, measure)
