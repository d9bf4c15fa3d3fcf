"""Whether the audit's verdicts are right: `python -m benchmarks.audit_verdicts [CASE ...]`.

The cases are the Maze sets, styles planted by mixing two corpora, clean sets, and sets with a natural shortcut.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.audit_ranking import KNOWN, Names
from benchmarks.common import load, record_cases
from msft_trainer import audit

ROWS = 2_000


def mixed(strength: float) -> pd.DataFrame:
    """Film reviews go with the positive label, and the openings of Yelp reviews with the negative one."""
    films, places = load("sst2"), load("yelp_clean").query("label != '3'")
    places = places.assign(
        label=np.where(places["label"] > "3", "1", "0"),
        text=places["text"].str.lower().str.split().str[:22].str.join(" "),
    )
    labels = np.arange(ROWS) % 2
    is_film = np.random.default_rng(0).random(ROWS) < strength * labels + (1 - strength) / 2
    pools = [[iter(corpus["text"][corpus["label"] == label]) for label in "01"] for corpus in (places, films)]
    return pd.DataFrame(
        {"text": [next(pools[int(film)][y]) for film, y in zip(is_film, labels, strict=True)], "label": labels}
    )


def of_kind(kind: str) -> Names:
    return lambda finding: finding.kind == kind


CASES: dict[str, tuple[Callable[[], pd.DataFrame], Names | None]] = {
    **{name: (partial(load, name), names) for name, names in KNOWN.items() if name != "hans"},
    "emotion_author2": (partial(load, "emotion_author2"), of_kind("style")),
    **{f"mixed_{strength}": (partial(mixed, strength), of_kind("style")) for strength in (1.0, 0.8, 0.6)},
    **{name: (partial(load, name), None) for name in ("emotion_clean", "yelp_clean", "sst2")},
    "hans": (lambda: load("hans").sample(2 * ROWS, random_state=0), KNOWN["hans"]),
    "jigsaw": (lambda: load("natural/jigsaw")[:ROWS], of_kind("word_list")),
    "fever": (lambda: load("natural/fever")[: 2 * ROWS], of_kind("negation")),
    "mnli": (lambda: load("natural/mnli")[: 2 * ROWS], of_kind("negation")),
}


def measure(name: str) -> dict[str, Any]:
    rows, names_cue = CASES[name]
    findings = audit(rows()).findings
    cue = next(filter(names_cue, findings), None) if names_cue else None
    return {
        "rank": cue and cue.number,
        "verdict": cue and cue.verdict,
        "other_shortcuts": [each.title for each in findings if each.verdict == "shortcut" and each is not cue],
        "findings": [
            f"{each.verdict}, strength {each.strength:.3f}, z {each.meaning and round(each.meaning, 1)}: {each.title}"
            for each in findings
        ],
    }


if __name__ == "__main__":
    record_cases("audit_verdicts", CASES, measure)
